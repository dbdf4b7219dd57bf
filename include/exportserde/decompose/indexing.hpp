// The operators that read elements by index or by mask.
#pragma once

#include <cstdint>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// A list of indices as Python's subscript has it, with masks turned into coordinates.
struct Subscript {
  Ints axes;
  Proxies indices;
  Shape shape;  ///< To which the indices broadcast.

  /// Where the axes of `shape` stand in the result: in place if the indexed axes are neighbours, and else first.
  [[nodiscard]] std::int64_t place() const { return axes.back() - axes.front() + 1 == axes.count() ? axes[0] : 0; }

  /// The order that moves the axes of `shape` from the front of a result of `rank` to their place.
  template <class = void>
  [[nodiscard]] Ints result_order(std::int64_t rank) const {
    const std::int64_t count = shape.count();
    return chained(chained(axes_between(count, count + place()), axes_between(0, count)),
                   axes_between(count + place(), rank));
  }

  template <class = void>
  [[nodiscard]] Proxies expanded() const {
    Proxies all;
    for (const Proxy index : indices) all.push_back(expand(cast(index, int64), shape));
    return all;
  }
};

inline bool is_mask(Proxy index) { return index && (index.dtype() == boolean || index.dtype() == ScalarType::BYTE); }

template <class = void>
Subscript subscript_of(const Proxies& given) {
  Subscript subscript;
  std::int64_t axis = 0;
  for (const Proxy index : given) {
    if (is_mask(index) && index.rank() == 0) unsupported({"a mask with no axes"});
    const Proxy coordinates = is_mask(index) ? swap_axes(aten("nonzero", {index}), 0, 1) : Proxy();
    for (std::int64_t i = 0; i < (coordinates ? index.rank() : 1); ++i, ++axis) {
      if (index) subscript.axes.push_back(axis);
      if (index) subscript.indices.push_back(coordinates ? select(coordinates, 0, i) : index);
    }
  }
  if (subscript.axes.empty()) unsupported({"a subscript with no index"});
  subscript.shape = broadcast_shape(subscript.indices);
  return subscript;
}

template <class = void>
Proxy index(Proxy x, const Proxies& given) {
  const Subscript subscript = subscript_of(given);
  if (subscript.axes.size() == 1) return take(x, subscript.axes[0], subscript.indices[0]);
  const Proxy rows = transpose(x, chained(subscript.axes, other_axes(subscript.axes, x.rank())));
  const Proxy picked = emit("index.Tensor", {rows, subscript.expanded()});
  return transpose(picked, subscript.result_order(picked.rank()));
}

/// An index that may be negative, as a place from the start.
template <class = void>
Proxy wrapped(Proxy indices, const Expr& size) {
  return modulo(cast(indices, int64), facts_of(indices).at_least(size, 1));
}

/// The indices of a call whose mask leaves out those that are out of range, each moved into its axis.
Proxies indices_in_range(auto& c) {
  Proxies indices = c.tensors("indices");
  for (std::int64_t axis = 0; axis < indices.count(); ++axis) {
    if (indices[axis]) indices[axis] = clip(indices[axis], -c.input().size(axis), c.input().size(axis) - 1);
  }
  return indices;
}

Proxy take_along(auto& c) {
  const Proxy x = c.input();
  const Proxy indices = c.tensor("indices");
  if (!c.has("dim")) return take(flattened(x), 0, flattened(indices));
  const std::int64_t axis = c.axis();
  const auto others = [&](Proxy each) { return full(c, shape_with(each, axis, Shape(1, 1)), 0, boolean); };
  const Shape shape = broadcast_shape({others(x), others(indices)});
  const auto spread = [&](Proxy each) {
    return expand(each, shape.spliced(axis, axis + 1, Shape(1, each.size(axis))));
  };
  return gather(spread(x), axis, spread(wrapped(indices, x.size(axis))));
}

Proxy nonzero_static(auto& c) {
  const Proxy x = c.tensor(0, boolean);
  if (x.rank() == 0) return full(c, Shape{c.number("size"), 0}, 0, int64);
  const Proxy places = first_true_places(flattened(x), c.number("size"));
  Proxies coordinates;
  for (const std::int64_t axis : all_axes(x))
    coordinates.push_back(
        wrapped(whole_quotient(places, c.facts().at_least(product(x.shape().from(axis + 1)), 1)), x.size(axis)));
  return where(unsqueeze(lt(places, product(x.shape())), {1}), stack(coordinates, 1), c["fill_value"]);
}

/// 0 as often as the first count says, then 1, and so on.
Proxy repeated_indices(auto& c, Proxy counts) {
  const Expr total = c.has("output_size") ? c.number("output_size") : size_from(sum(counts, {0}));
  return marks_up_to(running_sum(cast(counts, int64), 0), total);
}

Proxy repeat_interleave(auto& c) {
  const auto [x, axis] = lines_of(c);
  if (c.has_tensor("repeats"))
    return take(x, axis, repeated_indices(c, expand(c.tensor("repeats"), Shape(1, x.size(axis)))));
  const Proxy spread = unsqueeze(x, {axis + 1});
  const Expr repeats = c.number("repeats");
  return reshape(expand(spread, shape_with(spread, axis + 1, Shape(1, repeats))),
                 shape_with(x, axis, Shape(1, x.size(axis) * repeats)));
}

template <class C>
void add_indexing(FormulaTable<C>& table) {
  table.add("index.Tensor", complex_too, [](C& c) { return index(c.input(), c.tensors("indices")); });
  table.add("_unsafe_masked_index", complex_too, [](C& c) {
    const Proxy x = c.input();
    const Proxy source = product(x.shape()) == 0 ? pad(x, Shape(x.shape().size(), 0), Shape(x.shape().size(), 1)) : x;
    return where(c.tensor("mask"), index(source, indices_in_range(c)), c.input("fill"));
  });
  table.add("index_select", complex_too, [](C& c) {
    return in_rank(take(with_an_axis(c.input()), c.axis(), with_an_axis(c.tensor("index"))), c.first_rank());
  });
  table.add("gather", complex_too, [](C& c) {
    const Proxy indices = c.tensor("index");
    if (product(indices.shape()) == 0) return full(c, indices.shape(), 0, c.dtype());
    return reshape(gather(with_an_axis(c.input()), c.axis(), with_an_axis(indices)), indices.shape());
  });
  table.add("take_along_dim", complex_too, take_along<C>);
  table.add("take", complex_too, [](C& c) { return take(flattened(c.input()), 0, c.tensor("index")); });
  table.add("masked_select", complex_too, [](C& c) {
    const Shape shape = broadcast_shape({c.input(), c.tensor("mask")});
    return take(flattened(expand(c.input(), shape)), 0, true_places(flattened(expand(c.tensor("mask"), shape))));
  });
  table.add("nonzero", has_own_layout,
            [](C& c) { return narrow(emit("nonzero", {with_an_axis(c.tensor(0, boolean))}), 1, 0, c.first_rank()); });
  table.add("nonzero_numpy where", [](C& c) {
    return aten_results("unbind.int", {swap_axes(aten("nonzero", {with_an_axis(c.tensor(0))}), 0, 1)});
  });
  table.add("nonzero_static", nonzero_static<C>);
  table.add("repeat_interleave.Tensor", [](C& c) { return cast(repeated_indices(c, c.input()), c.dtype()); });
  table.add("repeat_interleave.self_int repeat_interleave.self_Tensor", complex_too, repeat_interleave<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
