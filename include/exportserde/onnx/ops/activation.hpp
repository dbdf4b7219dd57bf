// Lowerings of activation functions and softmax.
#pragma once

#include <cmath>
#include <numbers>

#include "exportserde/onnx/ops/reduction.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

Val gelu(auto& c) {
  const auto x = c.input();
  const auto form = c.text("approximate");
  if (c.graph().opset() >= 20) return apply("Gelu", {x}, {{"approximate", form}});
  if (form == "none") return x * (apply("Erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
  const auto cubic = x + x * x * x * 0.044715;
  return x * (apply("Tanh", {cubic * std::sqrt(2 / std::numbers::pi)}) + 1) * 0.5;
}

Val elu(auto& c) {
  const auto x = c.input();
  const double alpha = c.real("alpha");
  const double input_scale = c.name() == "celu" ? 1 / alpha : c.real("input_scale");
  const auto unscaled = input_scale == 1 ? apply("Elu", {x}, {{"alpha", alpha}})
                                         : where(lt(0, x), x, exp_minus_one(x * input_scale) * alpha);
  return unscaled * c.real("scale", 1);
}

Val softplus(auto& c) {
  const auto scaled = c.input() * c.real("beta");
  const auto smooth = apply("Softplus", {scaled}) / c.real("beta");
  // From 20 on, the function equals its argument to more digits than a float has.
  return c.real("threshold") >= 20 ? smooth : where(lt(c.real("threshold"), scaled), c.input(), smooth);
}

Val prelu(auto& c) {
  const auto x = c.input();
  const auto weight = c.input("weight");
  const bool is_per_channel = c.name() == "prelu" && weight.rank() == 1 && weight.size(0) != 1;
  const auto slope = is_per_channel ? along(weight, 1, x.rank()) : weight;
  return x.graph().op("PRelu", {x, x.rank() == 0 ? reshape(slope, {}) : slope}, {}, x->type);
}

/// A row in which every score is minus infinity gives zeros, not NaN.
template <class = void>
Val safe_softmax(Val x, std::int64_t axis) {
  const Val is_empty = eq(reduce_extreme("Max", x, {axis}, true), -infinity);
  return where(is_empty, 0, apply("Softmax", {x}, {{"axis", axis}}));
}

Val softmax(auto& c) {
  const auto x = with_an_axis(c.input());
  if (c.name().ends_with("log_softmax")) return in_result_rank(c, log_softmax(x, c.axis()));
  return in_result_rank(
      c, c.name() == "_safe_softmax" ? safe_softmax(x, c.axis()) : apply("Softmax", {x}, {{"axis", c.axis()}}));
}

template <class C>
void add_activations(Table<C>& table) {
  table.add("relu", [](C& c) { return is_real(c.dtype()) ? apply("Relu", {c.input()}) : maximum(c.input(), 0); });
  table.add("relu6", [](C& c) { return clip(c.input(), 0, 6); });
  table.add("hardtanh", [](C& c) { return clip(c.input(), c.number("min_val"), c.number("max_val")); });
  table.add("leaky_relu", [](C& c) { return apply("LeakyRelu", {c.input()}, {{"alpha", c.real("negative_slope")}}); });
  table.add("rrelu", [](C& c) {
    if (c.flag("training")) unsupported({"training mode"});
    return apply("LeakyRelu", {c.input()}, {{"alpha", (c.real("lower") + c.real("upper")) / 2}});
  });
  table.add("prelu _prelu_kernel", prelu<C>);
  table.add("elu celu", elu<C>);
  table.add("selu mish", [](C& c) { return apply(capitalized(c.name()), {c.input()}); });
  table.add("gelu", gelu<C>);
  table.add("silu", [](C& c) { return c.input() * apply("Sigmoid", {c.input()}); });
  table.add("hardsigmoid", [](C& c) { return apply("HardSigmoid", {c.input()}, {{"alpha", 1.0 / 6}, {"beta", 0.5}}); });
  table.add("hardswish", [](C& c) { return apply("HardSwish", {c.input()}); });
  table.add("softplus", softplus<C>);
  table.add("log_sigmoid log_sigmoid_forward", [](C& c) { return -apply("Softplus", {-c.input()}); });
  table.add("threshold",
            [](C& c) { return where(le(c.input(), c.number("threshold")), c.number("value"), c.input()); });
  table.add("hardshrink", [](C& c) { return where(le(magnitude(c.input()), c.number("lambd")), 0, c.input()); });
  table.add("softshrink", [](C& c) { return c.input() - clip(c.input(), -c.number("lambd"), c.number("lambd")); });
  table.add("glu", [](C& c) {
    const Expr& half = c.size(c.axis());
    const auto parts = split(c.input(), c.axis(), {half, half});
    return parts[0] * apply("Sigmoid", {parts[1]});
  });
  table.add("softmax.int log_softmax.int _softmax _log_softmax _safe_softmax special_softmax special_log_softmax",
            softmax<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
