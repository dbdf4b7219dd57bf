// Lowerings of the operators that cut tensors apart, join them, or repeat or shift them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/onnx/table.hpp"
#include "exportserde/symbolic/evaluate.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// What the arguments of `slice` pick from an axis.
struct Cut {
  Expr first;
  Expr length;
};

/// A bound of a slice as a place from 0 to `size`.
template <class = void>
Expr place_of_bound(Builder<>& graph, const Expr& bound, const Expr& size) {
  if (bound == 0 || bound == to_the_end) return bound == 0 ? bound : size;
  if (graph.is_at_least(bound, 0)) return at_most(bound, size);
  Expr from_end = at_least(size + bound, 0);
  if (graph.is_at_least(-1, bound)) return from_end;
  return Expr::apply(ExprKind::where, {Expr::apply(ExprKind::less, {bound, 0}), from_end, at_most(bound, size)});
}

Cut cut_of(auto& c, const Expr& size, const Expr& recorded_length) {
  const Expr first = place_of_bound(c, c.number("start", 0), size);
  const Expr span = at_least(place_of_bound(c, c.number("end", to_the_end), size) - first, 0);
  const Expr step = c.number("step");
  return {first, corrected_size(c, recorded_length, step == 1 ? span : quotient(span - 1, step) + 1)};
}

/// A length of 1 stays as it is recorded. It is wrong only for an empty tensor, and broadcasting relies on it.
Val sliced(auto& c) {
  const auto x = c.input();
  const Expr& recorded = c.size(c.axis());
  const Expr length = recorded == 1 ? recorded : cut_of(c, x.size(c.axis()), recorded).length;
  return slice(x, c.axis(), c.number("start", 0), c.number("end", to_the_end), length, c.number("step"));
}

Val narrowed(auto& c) {
  const auto x = c.input();
  const Expr& length = c.size(c.axis());
  if (c.operand("start").is_tensor()) return gather(x, c.axis(), iota(c, length) + c.tensor("start", int64));
  const auto start = c.number("start");
  if (c.graph().is_at_least(start, 0)) return narrow(x, c.axis(), start, length);
  if (start.integer()) return narrow(x, c.axis(), x.size(c.axis()) + start, length);
  return gather(x, c.axis(), iota(c, length) + start);
}

/// `x` with `part` at the places `indices` of one axis.
template <class = void>
Val with_slices(Val x, std::int64_t axis, Val indices, Val part) {
  return scatter_elements(x, axis, expand(along(indices, axis, x.rank()), part.shape()), part);
}

/// `x` with `part` from the place `first` on.
template <class = void>
Val with_run(Val x, std::int64_t axis, const Expr& first, Val part) {
  const Expr end = first + part.size(axis);
  const Expr rest = x.graph().is_same(end, x.size(axis)) ? Expr(0) : x.size(axis) - end;
  const Val after = slice(x, axis, end, to_the_end, rest);
  return concatenate({narrow(x, axis, 0, first), part, after}, axis).with_shape(x.shape());
}

Val slice_scatter(auto& c) {
  const auto x = c.input();
  const auto axis = c.axis();
  const Cut cut = cut_of(c, x.size(axis), Shape(c.operand("src").value().shape)[axis]);
  if (cut.length == 0) return x;
  const auto part = expand(c.input("src"), shape_with(x, axis, {cut.length}));
  if (cut.length == x.size(axis)) return part;
  if (c.number("step") == 1) return with_run(x, axis, simplify(cut.first), part);
  return with_slices(x, axis, iota(c, cut.length) * c.number("step") + cut.first, part);
}

Val select_scatter(auto& c) {
  const auto x = c.input();
  const auto part = unsqueeze(expand(c.input("src"), shape_with(x, c.axis(), {})), {c.axis()});
  const auto index = c.number("index");
  if (!index.integer()) return with_slices(x, c.axis(), size_vector(c, {index}), part);
  return with_run(x, c.axis(), index.integer() < 0 ? x.size(c.axis()) + index : index, part);
}

Vals split_along(auto& c, std::int64_t axis) {
  const auto x = c.input();
  Shape lengths;
  for (std::size_t i = 0; i < c.call().results.size(); ++i) lengths.push_back(c.size(axis, i));
  return split(x, axis, lengths);
}

/// Its indices need not rise, so its parts may overlap.
Vals split_at_indices(auto& c, std::int64_t axis) {
  if (!c.has("indices")) return split_along(c, axis);
  const Shape ends = chained(c.numbers("indices"), {to_the_end});
  Vals parts;
  for (std::size_t i = 0; i < ends.size(); ++i) {
    parts.push_back(slice(c.input(), axis, i == 0 ? Expr(0) : ends[i - 1], ends[i], c.size(axis, i)));
  }
  return parts;
}

Vals unbind(auto& c) {
  Vals parts;
  for (std::size_t i = 0; i < c.call().results.size(); ++i) parts.push_back(select(c.input(), c.axis(), i));
  return parts;
}

/// PyTorch lets an empty vector stand among tensors of any shape.
Val join_tensors(auto& c) {
  const bool is_stack = c.name() == "stack";
  Vals parts;
  for (const Val part : c.tensors(0)) {
    if (is_stack || part.shape() != Shape(1, 0)) parts.push_back(cast(part, c.dtype()));
  }
  const std::int64_t axis = wrapped_axis(c.integer("dim"), c.rank());
  return is_stack ? stack(parts, axis) : concatenate(parts, axis);
}

/// `hstack` and its like, which first give each part the rank of the result.
Val join_raised(auto& c) {
  const auto name = c.name();
  const std::int64_t axis = name == "dstack" ? 2 : static_cast<std::int64_t>(name != "vstack" && c.rank() > 1);
  Vals parts;
  for (const Val part : c.tensors(0)) {
    Shape shape = part.shape();
    if (shape.size() <= 1 && (name == "vstack" || name == "dstack")) shape.insert(shape.begin(), 1);
    shape.resize(c.shape().size(), 1);
    parts.push_back(reshape(cast(part, c.dtype()), shape));
  }
  return concatenate(parts, axis);
}

Vals meshgrid(auto& c) {
  Vals grids = c.tensors(0);
  std::int64_t i = 0;
  for (Val& grid : grids) {
    const std::int64_t axis = c.text("indexing") == "xy" && c.rank() > 1 && i < 2 ? 1 - i : i;
    grid = expand(along(flattened(grid), axis, c.rank()), c.shape());
    ++i;
  }
  return grids;
}

Val cartesian_product(auto& c) {
  Vals columns = c.tensors(0);
  Shape grid;
  for (const Val column : columns) grid.push_back(column.size(0));
  std::int64_t i = 0;
  for (Val& column : columns) column = expand(along(column, i++, grid.count()), grid);
  return reshape(stack(columns, grid.count()), c.shape());
}

Val block_diagonal(auto& c) {
  Vals rows;
  Expr before = 0;
  for (const Val each : c.tensors(0)) {
    const Val block = unsqueeze(cast(each, c.dtype()), axes_between(0, 2 - each.rank()));
    rows.push_back(pad(block, {before}, {c.size(1) - before - block.size(1)}));
    before = before + block.size(1);
  }
  return concatenate(rows, 0);
}

Val tile(auto& c) {
  const auto x = unsqueeze(c.input(), axes_between(0, c.rank() - c.input().rank()));
  Shape repeats = c.numbers(1);
  if (repeats.size() < x.shape().size()) repeats.insert(repeats.begin(), x.shape().size() - repeats.size(), 1);
  if (repeats == Shape(repeats.size(), 1)) return x;
  Shape shape = x.shape();
  for (std::size_t i = 0; i < repeats.size(); ++i) shape[i] = shape[i] * repeats[i];
  return c.graph().op("Tile", {x, size_vector(c, repeats)}).shaped(shape);
}

template <class = void>
Val rolled(Val x, std::int64_t axis, const Expr& shift) {
  const Expr size = x.size(axis);
  if (size == 0 || shift == 0) return x;
  const Expr cut = combine(ExprKind::modulo, -shift, at_least(size, 1));
  if (cut == 0) return x;
  return concatenate({slice(x, axis, cut, to_the_end, size - cut), narrow(x, axis, 0, cut)}, axis)
      .with_shape(x.shape());
}

Val roll(auto& c) {
  auto x = c.input();
  const Shape shifts = c.numbers("shifts");
  const Ints axes = c.integers("dims");
  if (axes.empty()) return reshape(rolled(flattened(x), 0, shifts[0]), x.shape());
  for (std::size_t i = 0; i < axes.size(); ++i) x = rolled(x, axes[i], shifts[i]);
  return x;
}

Val flip(auto& c, const Ints& axes) {
  auto x = c.input();
  for (const std::int64_t axis : axes) x = reverse(x, axis);
  return x;
}

Val rotate(auto& c) {
  const Ints axes = c.per_axis("dims", 2, {0, 1});
  const std::int64_t turns = floor_modulo(c.integer("k"), 4);
  if (turns % 2 == 0) return flip(c, turns == 0 ? Ints() : axes);
  return swap_axes(flip(c, {axes[turns == 1 ? 1 : 0]}), axes[0], axes[1]);
}

Val difference(auto& c) {
  if (c.integer("n") == 0) return c.input();
  Vals parts{c.optional("prepend"), c.input(), c.optional("append")};
  std::erase(parts, Val());
  auto x = concatenate(parts, c.axis());
  const Expr exact = at_least(x.size(c.axis()) - c.number("n"), 0);
  for (std::int64_t left = c.integer("n"); left > 0 && x.size(c.axis()) != 0; --left) {
    const Expr length = x.size(c.axis()) - 1;
    const auto later = slice(x, c.axis(), 1, to_the_end, length);
    x = apply(c.dtype() == boolean ? "Xor" : "Sub", {later, slice(x, c.axis(), 0, -1, length)});
  }
  return x.with_shape(shape_with(x, c.axis(), {corrected_size(c, c.size(c.axis()), exact)}));
}

template <class C>
void add_slicing(Table<C>& table) {
  table.add_aliases(
      "concat=cat concatenate=cat row_stack=vstack unsafe_chunk=chunk unsafe_split=split "
      "unsafe_split_with_sizes=split_with_sizes");
  table.add_linear("slice.Tensor", sliced<C>);
  table.add_linear("narrow narrow.Tensor", narrowed<C>);
  table.add_linear("select.int", [](C& c) { return select(c.input(), c.axis(), c.number("index")); });
  table.add_linear("slice_scatter", slice_scatter<C>);
  table.add_linear("select_scatter", select_scatter<C>);
  table.add_linear("split.Tensor split.sizes split_with_sizes chunk", [](C& c) { return split_along(c, c.axis()); });
  table.add_linear("tensor_split.sections tensor_split.indices", [](C& c) { return split_at_indices(c, c.axis()); });
  table.add_linear("vsplit.int vsplit.array", [](C& c) { return split_at_indices(c, 0); });
  table.add_linear("hsplit.int hsplit.array", [](C& c) { return split_at_indices(c, c.rank() == 1 ? 0 : 1); });
  table.add_linear("dsplit.int dsplit.array", [](C& c) { return split_at_indices(c, 2); });
  table.add_linear("unbind.int", unbind<C>);
  table.add_linear("cat stack", join_tensors<C>);
  table.add_linear("hstack vstack dstack column_stack", join_raised<C>);
  table.add("meshgrid meshgrid.indexing", meshgrid<C>);
  table.add("broadcast_tensors", [](C& c) {
    auto all = c.tensors(0);
    const Shape shape = exact_broadcast_shape(all);
    for (Val& each : all) each = expand(each, shape);
    return all;
  });
  table.add("atleast_1d.Sequence atleast_2d.Sequence atleast_3d.Sequence", [](C& c) {
    auto all = c.tensors(0);
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = reshape(all[i], c.shape(i));
    return all;
  });
  table.add("cartesian_prod", cartesian_product<C>);
  table.add_linear("block_diag", block_diagonal<C>);
  table.add_linear("repeat tile", tile<C>);
  table.add_linear("roll", roll<C>);
  table.add_linear("fft_fftshift fft_ifftshift", [](C& c) {
    auto x = c.input();
    for (const std::int64_t axis : c.reduced_axes()) {
      const Expr half = quotient(x.size(axis), 2);
      x = rolled(x, axis, c.name() == "fft_fftshift" ? half : -half);
    }
    return x;
  });
  table.add_linear("flip", [](C& c) { return flip(c, c.axes("dims")); });
  table.add_linear("fliplr flipud", [](C& c) { return flip(c, {c.name() == "fliplr" ? 1 : 0}); });
  table.add_linear("rot90", rotate<C>);
  table.add("diff", difference<C>);
  table.add_linear("tril triu", [](C& c) {
    const Vals inputs{c.input(), scalar(c, c.number("diagonal"), int64)};
    return c.graph().op("Trilu", inputs, {{"upper", c.name() == "triu"}}, inputs[0]->type);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
