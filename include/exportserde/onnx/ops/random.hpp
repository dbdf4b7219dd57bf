// Lowerings of the operators that draw random numbers. They have PyTorch's distribution, not its values.
#pragma once

#include <string_view>

#include "exportserde/onnx/ops/searching.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// In float32, or in float64 where `dtype` is that.
template <class = void>
Val noise(Builder<>& graph, std::string_view distribution, const Shape& shape, ScalarType dtype) {
  const Val like = full(graph, shape, 0, dtype == float64 ? float64 : float32);
  return graph.op(concat({"Random", distribution, "Like"}), {like}).shaped(shape);
}

/// With the shape of the result.
Val noise(auto& c, std::string_view distribution) {
  return noise(c.graph(), distribution, c.name().ends_with("_like") ? shape_like_input(c) : c.shape(), c.dtype());
}

/// A float32 draw has 24 random bits, so three of them make up the 63 of an integer.
Val random_integers(auto& c) {
  constexpr std::int64_t piece = 1 << 21;
  const auto draws = noise(c.graph(), "Uniform", chained(shape_like_input(c), {3}), float32);
  const auto pieces = apply("BitwiseAnd", {cast(draws * piece, int64), piece - 1});
  const auto bits = reduce("Sum", pieces * c.graph().ints({1, piece, piece * piece}), {c.rank()});
  const auto low = c.number("low", 0);
  return apply("Mod", {bits, c.number("high") - low}) + low;
}

/// The result and the mask, which has `shape`. ONNX Runtime's optimizer removes a `Dropout` even in training mode.
template <class = void>
Vals dropped_out(Val x, double drop, const Shape& shape) {
  const Val is_kept = le(drop, noise(x.graph(), "Uniform", shape, float32));
  return {x * (cast(is_kept, x.dtype()) * (drop == 1 ? 0 : 1 / (1 - drop))), is_kept};
}

Vals dropout(auto& c) {
  const auto x = c.input();
  if ((c.has("train") && !c.flag("train")) || c.real("p") == 0) return {x, full(c, x.shape(), 1, boolean)};
  if (c.name().ends_with("alpha_dropout")) unsupported({"training mode"});
  if (c.name() != "feature_dropout") return dropped_out(x, c.real("p"), x.shape());
  Shape channels = x.shape().before(2);
  channels.resize(x.shape().size(), 1);
  return dropped_out(x, c.real("p"), channels);
}

/// With replacement, each draw is a place along the running sum of the weights. Without, each item gets a time that is
/// exponential at the rate of its weight, and the earliest ones win.
Val multinomial(auto& c) {
  const auto weights = c.tensor(0, float64);
  if (!c.flag("replacement")) {
    const auto times = -apply("Log", {noise(c.graph(), "Uniform", weights.shape(), float64)}) / weights;
    return top(times, -1, c.size(-1), Direction::rising)[1];
  }
  const auto sums = running_sum(weights, -1);
  const auto places = noise(c.graph(), "Uniform", c.shape(), float64) * slice(sums, -1, -1, to_the_end, 1);
  return minimum(binary_search(sums, places, Side::right), weights.size(-1) - 1);
}

template <class C>
void add_random(Table<C>& table) {
  table.add("rand rand.generator rand_like", [](C& c) { return noise(c, "Uniform"); });
  table.add("randn randn.generator randn_like", [](C& c) { return noise(c, "Normal"); });
  table.add("uniform", [](C& c) { return noise(c, "Uniform") * (c.real("to") - c.real("from")) + c.real("from"); });
  table.add("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor normal.float_float normal_functional",
            [](C& c) { return noise(c, "Normal") * c.input("std") + c.input("mean"); });
  table.add("exponential", [](C& c) { return -apply("Log", {1 - noise(c, "Uniform")}) / c.real("lambd"); });
  table.add("bernoulli bernoulli.p bernoulli.Tensor",
            [](C& c) { return lt(noise(c, "Uniform"), c.has("p") ? c.tensor("p") : c.tensor(0)); });
  table.add("randint randint.low randint_like randint_like.low_dtype", random_integers<C>);
  table.add("randperm", [](C& c) {
    return top(noise(c.graph(), "Uniform", c.shape(), float64), 0, c.size(0), Direction::rising)[1];
  });
  table.add("multinomial", multinomial<C>);
  table.add("dropout native_dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
