// Lowerings of the operators that order elements, or find the place of an extreme.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/onnx/ops/indexing.hpp"
#include "exportserde/onnx/ops/reduction.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The index of the first NaN, or else of the first `Max` or `Min`, with the axis kept.
template <class = void>
Val arg_extreme(std::string_view kind, Val x, std::int64_t axis) {
  const Val best = first_extreme(kind, x, axis);
  if (!is_real(x.dtype())) return best;
  const Val first_nan = first_extreme("Max", cast(is_nan(x), ScalarType::BYTE), axis);
  return where(gather_elements(is_nan(x), axis, first_nan), first_nan, best);
}

enum class Direction : std::uint8_t { rising, falling };

/// The first `count` elements in order, and their indices. Equal ones keep their order, and none may be a NaN.
template <class = void>
Vals top(Val x, std::int64_t axis, const Expr& count, Direction direction) {
  Builder<>& graph = x.graph();
  // ONNX Runtime 1.26 divides by the number of rows, which stops the process if that is 0, unless the count is too.
  const Expr rows = product(x.shape().before(x.index(axis)));
  const Expr taken = graph.may_be_zero(rows) ? count * at_most(rows, 1) : count;
  const Shape shape = shape_with(x, axis, {taken});
  const Attributes attributes{{"axis", x.index(axis)}, {"largest", direction == Direction::falling}};
  Vals found = graph.ops("TopK", {x, size_vector(graph, {taken})}, attributes, {{x.dtype(), shape}, {int64, shape}});
  for (Val& each : found) each = reshape(each, shape_with(x, axis, {count}));
  return found;
}

/// `top` with NaN as the largest number, as in PyTorch. It ties with infinity.
template <class = void>
Vals top_with_nans(Val x, std::int64_t axis, const Expr& count, Direction direction) {
  if (!is_real(x.dtype())) return top(x, axis, count, direction);
  const Val indices = top(where(is_nan(x), infinity, x), axis, count, direction)[1];
  return {gather_elements(x, axis, indices), indices};
}

/// Drops the axis of size 1 that a reduction has kept, unless the result has it.
Val reduced_result(auto& c, Val value, std::int64_t axis) {
  return in_result_rank(c, value.rank() > c.rank() ? squeeze(value, {axis}) : value);
}

Vals extreme_with_index(auto& c) {
  const auto x = with_an_axis(c.input());
  const std::string kind = capitalized(c.name());
  const auto index = arg_extreme(kind, x, c.axis());
  // The index is the shorter way to the value, but the folder knows only the other.
  const auto direct = reduce_extreme(kind, x, {c.axis()}, true);
  const auto value = c.needs(1) && !direct->data ? gather_elements(x, c.axis(), index) : direct;
  return {reduced_result(c, value, c.axis()), reduced_result(c, index, c.axis())};
}

Vals sorted(auto& c) {
  const auto x = with_an_axis(c.tensor(0));
  const std::int64_t axis = c.has("dim") ? c.axis() : 0;
  const Direction direction = c.flag("descending") || c.flag("largest") ? Direction::falling : Direction::rising;
  const Vals found = top_with_nans(x, axis, c.number("k", x.size(axis)), direction);
  return {in_result_rank(c, found[0]), in_result_rank(c, found[1])};
}

/// `kthvalue`, and `median`, which takes the lower of two in the middle, or else the first NaN.
Vals ranked(auto& c) {
  auto x = c.has("dim") ? with_an_axis(c.input()) : flattened(c.input());
  const std::int64_t axis = c.has("dim") ? c.axis() : 0;
  const Expr count = c.number("k", quotient(x.size(axis) + 1, 2));
  if (!c.has("dim") && c.graph().may_be_zero(x.size(0)))  // The median of no elements is NaN.
    x = pad(x, {0}, {1 - at_most(x.size(0), 1)}, std::nan(""));
  auto index = slice(top_with_nans(x, axis, at_least(count, 1), Direction::rising)[1], axis, -1, to_the_end, 1);
  if (c.name() == "median" && is_real(x.dtype())) {
    const auto largest = arg_extreme("Max", x, axis);
    index = where(is_nan(gather_elements(x, axis, largest)), largest, index);
  }
  return {reduced_result(c, gather_elements(x, axis, index), axis), reduced_result(c, index, axis)};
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
  if (c.rank() > 1) unsupported({"PyTorch records a wrong shape unless the tensor is flattened first"});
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
    const std::int64_t axis = c.has("dim") ? c.axis() : 0;
    return reduced_result(c, arg_extreme(c.name() == "argmax" ? "Max" : "Min", x, axis), axis);
  });
  table.add("max.dim min.dim", extreme_with_index<C>);
  table.add("sort sort.stable msort topk", sorted<C>);
  table.add("argsort argsort.stable", [](C& c) { return sorted(c)[1]; });
  table.add("kthvalue median median.dim", ranked<C>);
  table.add("_unique _unique2 unique_dim", unique<C>);
  table.add("unique_consecutive", unique_runs<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
