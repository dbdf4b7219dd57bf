// Lowerings of the operators that read elements by index or by mask.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "exportserde/onnx/ops/slicing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The coordinates of the elements that are not zero: a row for each axis.
template <class = void>
Val nonzero_coordinates(Val x) {
  return measured(x.graph().op("NonZero", {cast(x, boolean)}, {}, {int64}), {x.rank(), 0}, 1);
}

/// A list of indices as Python's subscript has it, with masks turned into coordinates.
struct Subscript {
  Ints axes;
  Vals indices;
  Shape shape;  ///< To which the indices broadcast.

  /// Where the axes of `shape` stand in the result: in place if the indexed axes are neighbours, and else first.
  [[nodiscard]] std::int64_t place() const { return axes.back() - axes.front() + 1 == axes.count() ? axes[0] : 0; }

  /// The order that moves the axes of `shape` from the front of a result of `rank` to their place.
  [[nodiscard]] Ints result_order(std::int64_t rank) const {
    const std::int64_t count = shape.count();
    return chained(chained(axes_between(count, count + place()), axes_between(0, count)),
                   axes_between(count + place(), rank));
  }
};

/// The indices with a last axis that has one for each indexed axis.
template <class = void>
Val index_tuples(const Subscript& subscript) {
  Vals parts;
  for (const Val index : subscript.indices) parts.push_back(expand(cast(index, int64), subscript.shape));
  return stack(parts, subscript.shape.count());
}

Subscript subscript_of(auto& c) {
  Subscript subscript;
  std::int64_t axis = 0;
  for (const Val index : c.tensors("indices")) {
    const bool is_mask = index && (index.dtype() == boolean || index.dtype() == ScalarType::BYTE);
    if (is_mask && index.rank() == 0) unsupported({"a mask with no axes"});
    for (std::int64_t i = 0; i < (is_mask ? index.rank() : 1); ++i, ++axis) {
      if (index) subscript.axes.push_back(axis);
      if (index) subscript.indices.push_back(is_mask ? select(nonzero_coordinates(index), 0, i) : index);
    }
  }
  if (subscript.axes.empty()) unsupported({"a subscript with no index"});
  subscript.shape = exact_broadcast_shape(subscript.indices);
  return subscript;
}

Val index(auto& c) {
  const auto x = c.input();
  const Subscript subscript = subscript_of(c);
  if (subscript.axes.size() == 1) return gather(x, subscript.axes[0], subscript.indices[0]);
  const auto rows = transpose(x, chained(subscript.axes, other_axes(subscript.axes, x.rank())));
  const Shape shape = chained(subscript.shape, rows.shape().from(subscript.axes.count()));
  const auto picked = c.graph().op("GatherND", {rows, index_tuples(subscript)}).shaped(shape);
  return transpose(picked, subscript.result_order(picked.rank()));
}

Val gather_along(auto& c) {
  auto x = c.input();
  auto indices = c.tensor(c.name() == "gather" ? "index" : "indices");

  if (!c.has("dim")) return gather(flattened(x), 0, flattened(indices));
  if (c.name() == "take_along_dim") {
    Shape wide = c.shape();
    wide[x.index(c.axis())] = x.size(c.axis());
    x = expand(x, wide);
    indices = expand(indices, c.shape());
  }
  return in_result_rank(c, gather_elements(with_an_axis(x), c.axis(), with_an_axis(indices)));
}

Val masked_select(auto& c) {
  const Shape shape = exact_broadcast_shape({c.input(), c.tensor("mask")});
  const auto places = select(nonzero_coordinates(flattened(expand(c.tensor("mask"), shape))), 0, 0);
  return gather(flattened(expand(c.input(), shape)), 0, places);
}

/// For each of `count` places, how many of the rising `marks` are not after it.
template <class = void>
Val marks_up_to(Val marks, const Expr& count) {
  Builder<>& graph = marks.graph();
  const Val tally = scatter_elements(full(graph, {count + 1}, 0, int64), 0, marks, scalar(graph, 1), "add");
  return narrow(running_sum(tally, 0), 0, 0, count);
}

/// 0 as often as the first count says, then 1, and so on.
template <class = void>
Val repeated_indices(Val counts) {
  const Val ends = running_sum(cast(counts, int64), 0);
  const Expr total = counts.graph().new_size("total", concat({ends->id}));
  SizeLowering<>(counts.graph()).define({reduce("Sum", cast(counts, int64), {0}), {}, total});
  return marks_up_to(ends, total);
}

Val repeat_interleave(auto& c) {
  const auto x = c.has("dim") ? with_an_axis(c.input()) : flattened(c.input());
  const std::int64_t axis = c.has("dim") ? c.axis() : 0;
  if (c.operand("repeats").is_tensor()) {
    return gather(x, axis, repeated_indices(expand(c.tensor("repeats"), {x.size(axis)})));
  }
  const auto spread = unsqueeze(x, {axis + 1});
  const Expr repeats = c.number("repeats");
  return reshape(expand(spread, shape_with(spread, axis + 1, {repeats})),
                 shape_with(x, axis, {x.size(axis) * repeats}));
}

template <class C>
void add_indexing(Table<C>& table) {
  table.add_aliases("_unsafe_index=index argwhere=nonzero");
  table.add_linear("index.Tensor", index<C>);
  table.add_linear("index_select", [](C& c) {
    return in_result_rank(c, gather(with_an_axis(c.input()), c.axis(), with_an_axis(c.tensor("index"))));
  });
  table.add_linear("gather take_along_dim", gather_along<C>);
  table.add_linear("take", [](C& c) { return gather(flattened(c.input()), 0, c.tensor("index")); });
  table.add_linear("masked_select", masked_select<C>);
  table.add("nonzero", [](C& c) {
    const auto rows = transpose(nonzero_coordinates(with_an_axis(c.tensor(0))), {1, 0});
    return narrow(rows, 1, 0, c.tensor(0).rank());
  });
  table.add("nonzero_numpy where", [](C& c) {
    Vals rows;
    const auto all = nonzero_coordinates(with_an_axis(c.tensor(0)));
    for (std::size_t i = 0; i < c.call().results.size(); ++i) rows.push_back(select(all, 0, i));
    return rows;
  });
  table.add("repeat_interleave.Tensor", [](C& c) { return repeated_indices(c.tensor(0)); });
  table.add_linear("repeat_interleave.self_int repeat_interleave.self_Tensor", repeat_interleave<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
