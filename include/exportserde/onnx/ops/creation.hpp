// Lowerings of the operators that make a tensor from numbers.
#pragma once

#include <numbers>

#include "exportserde/onnx/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// `count` evenly spaced doubles. As in PyTorch, each half counts from its own end, so that both ends are exact.
template <class = void>
Val evenly_spaced(Builder<>& graph, const Term& first, const Term& last, const Expr& count) {
  const Val start = value_of(graph, first, float64);
  const Val end = value_of(graph, last, float64);
  if (count == 1) return unsqueeze(start, {0});
  const Val step = (end - start) / at_least(count - 1, 1);
  const Val places = iota(graph, count);
  return where(lt(places, at_least(quotient(count, 2), 1)), start + cast(places, float64) * step,
               end - cast((count - 1) - places, float64) * step);
}

/// The result's own length counts, so that no rounding in a runtime's `Range` can add an item.
Val arange(auto& c) {
  const auto start = c.number("start", 0);
  const auto step = c.number("step", 1);
  const auto given = [&](const Expr& number) { return scalar(c, number).dtype(); };
  const auto dtype = c.dtype() != int64 && (is_real(given(start)) || is_real(given(step))) ? float64 : int64;
  const Expr& length = c.size(0);
  if (SizeLowering<>(c).is_computable(length) && dtype == float64) return cast(iota(c, length), dtype) * step + start;
  const auto end = c.number("end");
  if (is_real(given(end)) && dtype == int64) return iota(c, length) * step + start;
  const auto range = [&](const Expr& first, const Expr& last, const Expr& by) {
    return c.graph()
        .op("Range", {scalar(c, first, dtype), scalar(c, last, dtype), scalar(c, by, dtype)})
        .shaped(c.shape());
  };
  if (dtype == float64 || (c.graph().is_at_least(start, 0) && c.graph().is_at_least(step, 0)))
    return range(start, end, step);
  // ONNX Runtime 1.26 turns a `Gather` at a `Range` into a `Slice`, to which a negative bound means something else.
  return start - range(0, start - end, -step);
}

Val window(auto& c) {
  const Expr& length = c.size(0);
  const bool is_periodic = !c.has("periodic") || c.flag("periodic");
  const auto angle = cast(iota(c, length), float64) * (2 * std::numbers::pi) / (is_periodic ? length : length - 1);
  const auto cosine = [&](int times) { return apply("Cos", {angle * times}); };
  Val values = 0.42 - 0.5 * cosine(1) + 0.08 * cosine(2);
  if (c.name() == "hann_window") values = 0.5 - 0.5 * cosine(1);
  if (c.name() == "hamming_window") values = c.real("alpha", 0.54) - c.real("beta", 0.46) * cosine(1);
  return where(eq(scalar(c, length, int64), 1), 1, values);
}

/// That of the first argument, unless the call has one for the size.
Shape filled_shape(auto& c) {
  return c.name().ends_with("_like") || c.name() == "fill" || c.name() == "zero" ? shape_like_input(c) : c.shape();
}

template <class C>
void add_creation(Table<C>& table) {
  table.add_linear(
      "zeros zeros_like new_zeros zero empty.memory_format empty_like empty_strided empty_permuted new_empty "
      "new_empty_strided _efficientzerotensor memory::alloc",
      [](C& c) { return full(c, filled_shape(c), 0, c.dtype()); });
  table.add("ones ones_like new_ones", [](C& c) { return full(c, filled_shape(c), 1, c.dtype()); });
  table.add_linear("full full_like new_full", [](C& c) { return expand(c.input("fill_value"), filled_shape(c)); });
  table.add_linear("fill.Scalar fill.Tensor", [](C& c) { return expand(c.input("value"), filled_shape(c)); });
  table.add_linear("scalar_tensor", [](C& c) { return c.input(); });
  table.add("arange arange.start arange.start_step", arange<C>);
  table.add("linspace linspace.Tensor_Tensor linspace.Tensor_Scalar linspace.Scalar_Tensor",
            [](C& c) { return evenly_spaced(c, c.input("start"), c.input("end"), c.size(0)); });
  table.add("logspace", [](C& c) {
    return apply("Pow", {c.real("base"), evenly_spaced(c, c.term("start"), c.term("end"), c.size(0))});
  });
  table.add("eye eye.m", [](C& c) { return eq(unsqueeze(iota(c, c.size(0)), {1}), iota(c, c.size(1))); });
  table.add("one_hot", [](C& c) {
    const auto x = c.tensor(0);
    return eq(unsqueeze(x, {x.rank()}), iota(c, c.size(-1)));
  });
  table.add(
      "hann_window hann_window.periodic hamming_window hamming_window.periodic hamming_window.periodic_alpha "
      "hamming_window.periodic_alpha_beta blackman_window blackman_window.periodic",
      window<C>);
  table.add("_local_scalar_dense item is_nonzero", [](C& c) { return reshape(c.input(), {}); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
