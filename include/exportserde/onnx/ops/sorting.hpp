// Lowerings of the operators that order, search or find the place of an extreme.
#pragma once

#include <cstdint>

#include "exportserde/onnx/ops/indexing.hpp"
#include "exportserde/onnx/ops/reduction.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The index of the first largest or smallest element.
template <class = void>
Val arg_extreme(Val x, std::int64_t axis, bool is_largest, bool keeps_axis) {
  const Attributes attributes{{"axis", x.index(axis)}, {"keepdims", keeps_axis}};
  const Shape shape = shape_with(x, axis, keeps_axis ? Shape(1, 1) : Shape());
  return x.graph().op(is_largest ? "ArgMax" : "ArgMin", {x}, attributes, {int64, shape});
}

/// The `count` largest or smallest elements in order, and their indices. Equal ones keep their order.
template <class = void>
Vals top(Val x, std::int64_t axis, const Expr& count, bool is_largest) {
  const Shape shape = shape_with(x, axis, {count});
  const Attributes attributes{{"axis", x.index(axis)}, {"largest", is_largest}};
  return x.graph().ops("TopK", {x, size_vector(x.graph(), {count})}, attributes, {{x.dtype(), shape}, {int64, shape}});
}

Vals in_result_shape(auto& c, Vals values) {
  for (Val& value : values) value = reshape(value, c.shape());
  return values;
}

Vals extreme_with_index(auto& c) {
  const auto x = with_an_axis(c.input());
  const bool is_max = c.name() == "max";
  const bool keeps = c.flag("keepdim");
  return in_result_shape(
      c, {reduce_extreme(is_max ? "Max" : "Min", x, {c.axis()}, keeps), arg_extreme(x, c.axis(), is_max, keeps)});
}

Vals sorted(auto& c) {
  const auto x = with_an_axis(c.tensor(0));
  const std::int64_t axis = c.has("dim") ? c.axis() : 0;

  return in_result_shape(c, top(x, axis, c.number("k", x.size(axis)), c.flag("descending") || c.flag("largest")));
}

/// `kthvalue`, and `median`, which takes the lower of two in the middle.
Vals ranked(auto& c) {
  const auto x = c.has("dim") ? with_an_axis(c.input()) : flattened(c.input());
  const std::int64_t axis = c.has("dim") ? c.axis() : 0;
  Vals found = top(x, axis, c.number("k", quotient(x.size(axis) + 1, 2)), false);
  for (Val& each : found) each = select(each, axis, -1);
  return in_result_shape(c, found);
}

/// Counts the boundaries below each value, which takes memory for every pair of the two.
Val search_sorted(auto& c) {
  const char* const name = c.name() == "bucketize" ? "boundaries" : "sorted_sequence";
  const auto dtype = c.common_dtype(name, "self");
  auto boundaries = c.tensor(name, dtype);
  if (boundaries.rank() > 1) boundaries = unsqueeze(boundaries, {boundaries.rank() - 1});
  const auto values = unsqueeze(c.tensor("self", dtype), {c.rank()});
  const auto is_above = c.flag("right") || c.text("side") == "right" ? lt(values, boundaries) : le(values, boundaries);
  return reduce("Sum", cast(~is_above, int64), {c.rank()});
}

Vals unique(auto& c) {
  const auto x = c.input();
  const bool has_axis = c.has("dim");
  const Attributes attributes = has_axis ? Attributes{{"axis", c.axis()}} : Attributes();
  const auto found =
      c.graph().ops("Unique", {has_axis ? x : flattened(x)}, attributes, {{x.dtype()}, {int64}, {int64}, {int64}});
  const auto none = c.graph().ints({});
  const auto inverse = has_axis ? found[2] : reshape(found[2], x.shape());
  return {found[0], c.flag("return_inverse") ? inverse : none, c.flag("return_counts") ? found[3] : none};
}

/// Of the flattened tensor.
Vals unique_runs(auto& c) {
  if (c.has("dim") && c.input().rank() > 1) unsupported({"runs of whole slices"});
  const auto x = flattened(c.input());
  const auto places = iota(c, x.size(0));
  const auto is_first = eq(places, 0) | ~eq(x, gather(x, 0, maximum(places - 1, 0)));
  const auto starts = select(nonzero_coordinates(is_first), 0, 0);
  const auto runs = running_sum(cast(is_first, int64), 0) - 1;
  const auto counts = scatter_elements(full(c, starts.shape(), 0, int64), 0, runs, scalar(c, 1), "add");
  const auto none = c.graph().ints({});
  return {gather(x, 0, starts), c.flag("return_inverse") ? reshape(runs, c.input().shape()) : none,
          c.flag("return_counts") ? counts : none};
}

template <class C>
void add_sorting(Table<C>& table) {
  table.add("argmax argmin", [](C& c) {
    const auto x = c.has("dim") ? with_an_axis(c.tensor(0)) : flattened(c.tensor(0));
    return reshape(arg_extreme(x, c.has("dim") ? c.axis() : 0, c.name() == "argmax", c.flag("keepdim")), c.shape());
  });
  table.add("max.dim min.dim", extreme_with_index<C>);
  table.add("sort sort.stable msort topk", sorted<C>);
  table.add("argsort argsort.stable", [](C& c) { return sorted(c)[1]; });
  table.add("kthvalue median median.dim", ranked<C>);
  table.add("bucketize.Tensor bucketize.Scalar searchsorted.Tensor searchsorted.Scalar", search_sorted<C>);
  table.add("isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor", [](C& c) {
    const auto dtype = c.common_dtype(0, 1);
    const auto matches = eq(unsqueeze(c.tensor(0, dtype), {c.rank()}), flattened(c.tensor(1, dtype)));
    const auto found = any_or_all(matches, {c.rank()}, false, false);
    return c.flag("invert") ? ~found : found;
  });
  table.add("_unique _unique2 unique_dim", unique<C>);
  table.add("unique_consecutive", unique_runs<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
