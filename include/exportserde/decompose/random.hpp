// The operators that draw random numbers. They have PyTorch's distribution, but not its values for a seed.
#pragma once

#include <cmath>
#include <string_view>

#include "exportserde/decompose/creation.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// `op` is `rand` or `randn`. The draws are in float32, or in float64 where `dtype` is that.
template <class = void>
Proxy noise(Recorder<>& recorder, std::string_view op, const Shape& shape, ScalarType dtype) {
  return recorder.emit(dotted_op_name(op),
                       {shape, {"dtype", dtype == float64 ? float64 : float32}, {"device", recorder.device()}})[0];
}

/// The size that the call gives, or else the one that its tensors broadcast to.
Shape drawn_shape(auto& c) {
  use_given_device(c);
  Proxies tensors;
  for (const Term& argument : c.arguments()) tensors = chained(tensors, argument.tensors);
  return c.has("size") ? c.numbers("size") : broadcast_shape(tensors);
}

Proxy noise(auto& c, std::string_view op) { return noise(c.recorder(), op, drawn_shape(c), c.dtype()); }

Proxy random_integers(auto& c) {
  const Shape shape = drawn_shape(c);
  const Tracer::Arguments normal{
      c.number("low", 0), c["high"], shape, {"dtype", int64}, {"device", c.recorder().device()}};
  return cast(c.recorder().emit("aten.randint.low", normal)[0], c.dtype());
}

/// The result and the mask, which has `shape`.
template <class = void>
Proxies dropped_out(Proxy x, double drop, const Shape& shape) {
  const Proxy is_kept = le(drop, noise(recorder_of(x), "rand", shape, float32));
  return {x * (cast(is_kept, x.dtype()) * (drop == 1 ? 0 : 1 / (1 - drop))), is_kept};
}

Proxies dropout(auto& c) {
  const Proxy x = c.input();
  if ((c.has("train") && !c.flag("train")) || c.real("p") == 0)
    return c.signature().results.size() == 1 ? Proxies{x} : Proxies{x, full(c, x.shape(), true, boolean)};
  Shape shape = c.name().starts_with("feature_") ? x.shape().before(2) : x.shape();
  shape.resize(x.shape().size(), 1);
  Proxies dropped = dropped_out(x, c.real("p"), shape);
  if (!c.name().ends_with("alpha_dropout") || c.real("p") == 1) return dropped;
  // Dropped elements get the limit of SELU, and then the mean and the variance are put right.
  constexpr double limit = 1.7580993408473766;
  const double factor = 1 / std::sqrt((limit * limit * c.real("p") + 1) * (1 - c.real("p")));
  return {(where(dropped[1], x, -limit) + limit * c.real("p")) * factor};
}

/// With replacement, each draw is a place along the running sum of the weights. Without, each item gets a time that is
/// exponential at the rate of its weight, and the earliest ones win.
Proxy multinomial(auto& c) {
  const Proxy weights = c.tensor(0, float64);
  if (!c.flag("replacement")) {
    const Proxy times = -log(noise(c.recorder(), "rand", weights.shape(), float64)) / weights;
    return aten_results("topk", {times, c["num_samples"], -1, false})[1];
  }
  const Proxy sums = running_sum(weights, -1);
  const Proxy draws = noise(c.recorder(), "rand", shape_with(weights, -1, c.numbers("num_samples")), float64);
  const Proxy places = draws * narrow(sums, -1, sums.size(-1) - 1, 1);
  return minimum(aten("searchsorted.Tensor", {sums, places, {"right", true}}), weights.size(-1) - 1);
}

template <class C>
void add_random(FormulaTable<C>& table) {
  table.add("rand rand.generator rand_like", keeps_layout, [](C& c) {
    if (!is_half(c.dtype())) return cast(noise(c, "rand"), c.dtype());
    const double steps = c.dtype() == ScalarType::HALF ? 2048 : 256;  // Rounding would give 1 now and then.
    return cast(aten("floor", {noise(c, "rand") * steps}) / steps, c.dtype());
  });
  table.add("randn randn.generator randn_like", keeps_layout, [](C& c) { return cast(noise(c, "randn"), c.dtype()); });
  table.add("uniform", widens | keeps_layout,
            [](C& c) { return noise(c, "rand") * (c.real("to") - c.real("from")) + c.real("from"); });
  table.add("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor normal.float_float normal_functional", widens,
            [](C& c) { return noise(c, "randn") * c.input("std") + c.input("mean"); });
  table.add("exponential", widens | keeps_layout, [](C& c) { return -log(1 - noise(c, "rand")) / c.real("lambd"); });
  table.add("bernoulli bernoulli.p bernoulli.Tensor",
            [](C& c) { return cast(lt(noise(c, "rand"), c.has("p") ? c["p"] : c[0]), c.dtype()); });
  table.add("randint randint.low randint_like randint_like.low_dtype", keeps_layout, random_integers<C>);
  table.add("randperm", [](C& c) {
    use_given_device(c);
    return cast(sorted(noise(c.recorder(), "rand", c.numbers("n"), float64), 0)[1], dtype_or(c, int64));
  });
  table.add("multinomial", multinomial<C>);
  table.add("dropout native_dropout feature_dropout alpha_dropout feature_alpha_dropout", has_own_layout, dropout<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
