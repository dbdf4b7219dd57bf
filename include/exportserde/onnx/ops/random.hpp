// Lowerings of the operators that draw random numbers. They have PyTorch's distribution, not its values.
#pragma once

#include <string_view>

#include "exportserde/onnx/ops/sorting.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// In float32, or in float64 where the result has that.
Val noise(auto& c, std::string_view distribution, const Shape& shape) {
  const auto like = full(c, shape, 0, c.dtype() == float64 ? float64 : float32);
  return c.graph().op(concat({"Random", distribution, "Like"}), {like}).shaped(shape);
}

Val random_integers(auto& c) {
  const auto low = c.number("low", 0);
  const auto scaled = cast(noise(c, "Uniform", c.shape()), float64) * (c.number("high") - low);
  return cast(apply("Floor", {scaled}), int64) + low;
}

Vals dropout(auto& c) {
  const auto x = c.input();
  const double drop = c.real("p");
  if ((c.has("train") && !c.flag("train")) || drop == 0) return {x, full(c, x.shape(), 1, boolean)};
  if (drop == 1) return {x * 0, full(c, x.shape(), 0, boolean)};
  if (c.name().ends_with("alpha_dropout")) unsupported({"training mode"});
  if (c.name() == "feature_dropout") {
    const auto draws = noise(c, "Uniform", sizes_between(x.shape(), 0, 2));
    return {x * unsqueeze(cast(le(drop, draws), x.dtype()) / (1 - drop), axes_between(2, x.rank()))};
  }
  const Vals inputs{x, scalar(c, Expr::real(drop), float32), scalar(c, 1, boolean)};
  return c.graph().ops("Dropout", inputs, {}, {x->type, {boolean, x.shape()}});
}

/// Each item gets a time that is exponential at the rate of its weight, and the earliest ones win.
Val multinomial(auto& c) {
  const auto weights = c.tensor(0, float32);
  const Expr& count = c.size(-1);
  const auto speeds = [&](Val rates, const Shape& shape) {
    return rates / -apply("Log", {noise(c, "Uniform", shape)});
  };
  if (!c.flag("replacement")) return top(speeds(weights, weights.shape()), -1, count, true)[1];
  const auto rows = unsqueeze(weights, {weights.rank() - 1});
  return arg_extreme(speeds(rows, shape_with(rows, -2, {count})), -1, true, false);
}

template <class C>
void add_random(Table<C>& table) {
  table.add("rand rand.generator rand_like", [](C& c) { return noise(c, "Uniform", c.shape()); });
  table.add("randn randn.generator randn_like", [](C& c) { return noise(c, "Normal", c.shape()); });
  table.add("uniform",
            [](C& c) { return noise(c, "Uniform", c.shape()) * (c.real("to") - c.real("from")) + c.real("from"); });
  table.add("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor normal.float_float normal_functional",
            [](C& c) { return noise(c, "Normal", c.shape()) * c.input("std") + c.input("mean"); });
  table.add("exponential", [](C& c) { return -apply("Log", {1 - noise(c, "Uniform", c.shape())}) / c.real("lambd"); });
  table.add("bernoulli bernoulli.p bernoulli.Tensor",
            [](C& c) { return lt(noise(c, "Uniform", c.shape()), c.has("p") ? c.tensor("p") : c.tensor(0)); });
  table.add("randint randint.low randint_like randint_like.low_dtype", random_integers<C>);
  table.add("randperm", [](C& c) { return top(noise(c, "Uniform", c.shape()), 0, c.size(0), true)[1]; });
  table.add("multinomial", multinomial<C>);
  table.add("dropout native_dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
