// The views that only strides can express: windows, diagonals and `as_strided`. Each becomes a choice of indices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// Where only the type of a view is wanted: `values` as that view of the first argument.
Proxy typed_as_view(auto& c, Proxy values, const Shape& strides, const Expr& offset) {
  if (!c.recorder().is_inferring()) return values;
  const TensorType type{values.dtype(), values.shape(), values->type.device, {}, offset};
  return c.recorder().graph().add_value(c.layouts().strided(type, strides));
}

Proxy unfold(auto& c) {
  const Proxy x = c.input();
  if (x.rank() == 0) return expand(x, c.numbers("size"));
  const std::int64_t axis = c.axis("dimension");
  const Expr count = quotient(x.size(axis) - c.number("size"), c.number("step")) + 1;
  const Proxy windows =
      move_axis(take(x, axis, window_places(c, count, c.number("size"), c.number("step"))), axis + 1, -1);
  Shape strides = strides_of(x->type);
  strides.push_back(Expr(strides[axis]));
  strides[axis] = strides[axis] * c.number("step");
  return typed_as_view(c, windows, strides, x->type.offset);
}

/// The elements of the first argument in the order of its memory, and where the view of `as_strided` starts among them.
struct Storage {
  Ints order;
  Proxy ordered;
  Expr offset;
};

Storage storage_of(auto& c) {
  const TensorType base = c.original_type(0);
  const std::optional<Ints> order = dense_order(base.shape, strides_of(base), c.facts().ranges());
  if (!order) unsupported({"a tensor with gaps or overlaps in its memory"});
  const Expr offset = c.number("storage_offset", base.offset) - base.offset;
  const Shape sizes = c.numbers("size");
  Expr last = offset;
  for (std::size_t i = 0; i < sizes.size(); ++i) last = last + (sizes[i] - 1) * c.numbers("stride")[i];
  // An index past the end is an error, but a negative one would count from there.
  const bool starts_inside = base.offset == 0 || c.facts().is_at_least(offset, 0);
  if (product(sizes) != 0 && (!starts_inside || c.facts().is_at_least(last, product(base.shape))))
    unsupported({"a view that reaches outside the tensor that it is taken from"});
  return {*order, transpose(c.input(), *order), c.facts().normal(offset)};
}

/// The place in memory of each element of the view.
Proxy strided_places(auto& c, const Expr& offset) {
  const Shape sizes = c.numbers("size");
  Proxy places = scalar(c, offset, int64);
  for (std::size_t i = 0; i < sizes.size(); ++i)
    places = unsqueeze(places, {places.rank()}) + iota(c, sizes[i]) * c.numbers("stride")[i];
  return places;
}

Proxy as_strided(auto& c) {
  const Shape shape = c.numbers("size");
  if (c.recorder().is_inferring())
    return typed_as_view(c, full(c, shape, 0, c.dtype()), c.numbers("stride"),
                         c.number("storage_offset", c.type(0).offset));
  const Storage storage = storage_of(c);
  const std::optional<Ints> order = dense_order(shape, c.numbers("stride"), c.facts().ranges());
  if (!order || storage.offset != 0 || !c.facts().is_same(product(shape), product(storage.ordered.shape())))
    return take(flattened(storage.ordered), 0, strided_places(c, storage.offset));
  return transpose(reshape(storage.ordered, reordered(shape, *order)), inverse_order(*order));
}

/// A diagonal of two axes of a tensor.
struct Diagonal {
  Ints order;  ///< It moves the two axes last.
  Expr offset;

  /// Where it is in the two axes, once those are joined.
  template <class = void>
  [[nodiscard]] Proxy places(Recorder<>& recorder, const Expr& length, const Expr& columns) const {
    return iota(recorder, length) * (columns + 1) + (offset.integer() >= 0 ? offset : -columns * offset);
  }
};

Diagonal diagonal_in(auto& c, std::int64_t rank) {
  const Ints pair{wrapped_axis(c.integer("dim1", 0), rank), wrapped_axis(c.integer("dim2", 1), rank)};
  return {chained(other_axes(pair, rank), pair), c.integer(c.name() == "diag" ? "diagonal" : "offset", 0)};
}

Proxy diagonal(auto& c) {
  SizeFacts<>& facts = c.facts();
  const Diagonal line = diagonal_in(c, c.first_rank());
  const Proxy x = transpose(c.input(), line.order);
  const Expr down = facts.at_least(-line.offset, 0);
  const Expr right = facts.at_least(line.offset, 0);
  const Expr length = facts.at_least(facts.at_most(x.size(-2) - down, x.size(-1) - right), 0);
  const Proxy values = take(flattened(x, x.rank() - 2), -1, line.places(c, length, x.size(-1)));
  const Shape steps = strides_of(x->type).from(x.rank() - 2);
  const Shape strides = chained(strides_of(x->type).before(x.rank() - 2), Shape(1, steps[0] + steps[1]));
  return typed_as_view(c, values, strides,
                       x->type.offset + (length == 0 ? Expr(0) : down * steps[0] + right * steps[1]));
}

Proxy with_diagonal(auto& c, Proxy base, Proxy values) {
  const Diagonal line = diagonal_in(c, base.rank());
  const Proxy x = transpose(base, line.order);
  const Proxy written =
      scatter_slices(flattened(x, x.rank() - 2), -1, line.places(c, values.size(-1), x.size(-1)), values);
  return transpose(reshape(written, x.shape()), inverse_order(line.order));
}

Proxy diag_embed(auto& c, Proxy values) {
  const Diagonal line = diagonal_in(c, values.rank() + 1);
  const Expr side = values.size(-1) + c.facts().at_least(line.offset, -line.offset);
  const Shape shape = reordered(shape_with(values, -1, Shape(2, side)), inverse_order(line.order));
  return with_diagonal(c, full(c, shape, 0, c.dtype()), values);
}

template <class C>
void add_strided(FormulaTable<C>& table) {
  table.add("unfold", complex_too, unfold<C>);
  table.add("as_strided", complex_too, as_strided<C>);
  table.add("as_strided_scatter", complex_too | keeps_layout, [](C& c) {
    const Storage storage = storage_of(c);
    const Proxy written =
        scatter(flattened(storage.ordered), 0, flattened(strided_places(c, storage.offset)), flattened(c.input("src")));
    return transpose(reshape(written, storage.ordered.shape()), inverse_order(storage.order));
  });
  table.add("diagonal", complex_too, diagonal<C>);
  table.add("diagonal_scatter", complex_too | keeps_layout,
            [](C& c) { return with_diagonal(c, c.input(), c.input("src")); });
  table.add("diag_embed", complex_too, [](C& c) { return diag_embed(c, c.input()); });
  table.add("diagflat", complex_too, [](C& c) { return diag_embed(c, flattened(c.input())); });
  table.add("diag", complex_too, [](C& c) { return c.first_rank() == 1 ? diag_embed(c, c.input()) : diagonal(c); });
  table.add("trace", to_int64 | complex_too, [](C& c) { return sum(aten("diagonal", {c.input()}), {0}); });
  table.add("tril triu", complex_too, [](C& c) {
    const Proxy x = c.input();
    const Proxy offsets = iota(c, x.size(-1)) - unsqueeze(iota(c, x.size(-2)), {1});
    return where(c.name() == "tril" ? le(offsets, c["diagonal"]) : le(c["diagonal"], offsets), x,
                 scalar(c, 0, c.dtype()));
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
