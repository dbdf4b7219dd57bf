// Activation functions and softmax.
#pragma once

#include <cmath>
#include <numbers>

#include "exportserde/decompose/unary.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

Proxy elu(auto& c) {
  const Proxy x = c.input();
  const double input_scale = c.name() == "celu" ? 1 / c.real("alpha") : c.real("input_scale");
  return where(lt(0, x), x, exp_minus_one(x * input_scale) * c.real("alpha")) * c.real("scale", 1);
}

Proxy smooth_ramp(auto& c) {
  const Proxy scaled = c.input() * c.real("beta");
  const Proxy smooth = maximum(scaled, 0) + log_one_plus(exp(-magnitude(scaled)));
  return where(lt(c.real("threshold"), scaled), c.input(), smooth / c.real("beta"));
}

Proxy prelu(auto& c) {
  const Proxy x = c.input();
  const Proxy weight = c.input("weight");
  if (c.name() == "_prelu_kernel") return where(lt(0, x), x, x * weight);
  const bool is_per_channel = weight.rank() == 1 && weight.size(0) != 1;
  return aten("_prelu_kernel",
              {x, is_per_channel ? along(weight, 1, x.rank()) : in_rank(weight, (std::min)(weight.rank(), x.rank()))});
}

/// Any spelling of softmax or of its logarithm. `step` is given a tensor that has an axis.
Proxy along_its_axis(auto& c, FunctionRef<Proxy(Proxy, std::int64_t)> step) {
  const Proxy x = c.flag("half_to_float") ? c.tensor(0, float32) : c.input();
  return reshape(step(with_an_axis(x), c.axis()), x.shape());
}

template <class = void>
Proxy softmax(Proxy x, std::int64_t axis) {
  return emit("_softmax", {x, axis_of(x, axis), false});
}

template <class = void>
Proxy log_softmax(Proxy x, std::int64_t axis) {
  return aten("_log_softmax", {x, axis, false});
}

template <class C>
void add_activations(FormulaTable<C>& table) {
  constexpr Traits smooth = widens | keeps_layout;
  table.add("relu", [](C& c) { return maximum(c.input(), scalar(c, 0, c.dtype())); });
  table.add("relu6", keeps_layout, [](C& c) { return clip(c.input(), 0, 6); });
  table.add("hardtanh", keeps_layout, [](C& c) {
    const auto bound = [&](const char* name) {
      if (is_real(c.dtype())) return Term(c[name]);
      const Proxy whole = c.input(name);
      return whole->number ? Term(*whole->number) : Term(whole);
    };
    return clip(c.input(), bound("min_val"), bound("max_val"));
  });
  table.add("leaky_relu", keeps_layout,
            [](C& c) { return where(lt(0, c.input()), c.input(), c.input() * c.real("negative_slope")); });
  table.add("rrelu", keeps_layout, [](C& c) {
    if (c.flag("training")) unsupported({"training mode"});
    return aten("leaky_relu", {c.input(), (c.real("lower") + c.real("upper")) / 2});
  });
  table.add("prelu _prelu_kernel", keeps_layout, prelu<C>);
  table.add("elu celu", smooth, elu<C>);
  table.add("selu", keeps_layout,
            [](C& c) { return aten("elu", {c.input(), 1.6732632423543772, 1.0507009873554805}); });
  table.add("mish", smooth, [](C& c) { return c.input() * aten("tanh", {softplus(c.input())}); });
  table.add("gelu", smooth, [](C& c) {
    const Proxy x = c.input();
    if (c.text("approximate") == "none") return x * (aten("erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
    const Proxy cubic = x + x * x * x * 0.044715;
    return x * (aten("tanh", {cubic * std::sqrt(2 / std::numbers::pi)}) + 1) * 0.5;
  });
  table.add("silu", keeps_layout, [](C& c) { return c.input() * sigmoid(c.input()); });
  table.add("hardsigmoid", smooth, [](C& c) { return clip(c.input() + 3, 0, 6) / 6; });
  table.add("hardswish", smooth, [](C& c) { return c.input() * aten("hardsigmoid", {c.input()}); });
  table.add("softplus", smooth, smooth_ramp<C>);
  table.add("log_sigmoid log_sigmoid_forward", [](C& c) { return -softplus(-c.input()); });
  table.add("threshold", keeps_layout,
            [](C& c) { return where(le(c.input(), c["threshold"]), c.input("value"), c.input()); });
  table.add("hardshrink", keeps_layout, [](C& c) { return where(le(magnitude(c.input()), c["lambd"]), 0, c.input()); });
  table.add("softshrink", keeps_layout,
            [](C& c) { return c.input() - clip(c.input(), -c.number("lambd"), c["lambd"]); });
  table.add("glu", keeps_layout, [](C& c) {
    const Proxies halves = split(c.input(), c.axis(), Shape(2, quotient(c.input().size(c.axis()), 2)));
    return halves[0] * sigmoid(halves[1]);
  });

  table.add("softmax.int _softmax special_softmax",
            [](C& c) { return along_its_axis(c, [](Proxy x, std::int64_t axis) { return softmax(x, axis); }); });
  table.add("log_softmax.int special_log_softmax",
            [](C& c) { return along_its_axis(c, [](Proxy x, std::int64_t axis) { return log_softmax(x, axis); }); });
  table.add("_log_softmax", [](C& c) {
    return along_its_axis(c, [](Proxy given, std::int64_t axis) {
      const Proxy x = cast(given, precise_dtype(given.dtype()));
      const Proxy shifted = x - peak_along(x, {axis});
      return cast(shifted - log(sum(exp(shifted), {axis}, Axes::kept)), given.dtype());
    });
  });
  // A row in which every score is minus infinity gives zeros, not NaN.
  table.add("_safe_softmax", [](C& c) {
    return along_its_axis(c, [](Proxy x, std::int64_t axis) {
      return where(all_of(eq(x, -infinity), {axis}, Axes::kept), 0, softmax(x, axis));
    });
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
