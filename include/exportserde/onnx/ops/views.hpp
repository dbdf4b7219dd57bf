// Lowerings of the operators that view, copy or cast one tensor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "exportserde/onnx/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Where the result has fewer or more axes of size 1, and nothing else changes.
Val squeeze_or_reshape(auto& c) {
  const auto x = c.input();
  Ints axes = c.has("dim") ? c.axes() : axes_between(0, x.rank());
  for (const std::int64_t axis : axes) {
    if (x.size(axis).integer() || is_equal(x.size(axis), 1, c.graph().ranges()) != Truth::unknown) continue;
    c.graph().warn(concat({"squeeze keeps the dynamic axis ", axis, " of ", quote(c.operand(0).value().name),
                           " even where its size is 1, since ranks are fixed in ONNX; name the axes to remove"}));
  }
  std::erase_if(axes, [&](std::int64_t axis) { return x.size(axis) != 1; });
  return x.rank() - axes.count() == c.rank() ? squeeze(x, axes) : reshape(x, c.shape());
}

/// The recorded shape of a view, unless a size that the call leaves open depends on a corrected one.
Shape viewed_shape(auto& c) {
  const Shape own = c.input().shape();
  if (c.name().ends_with("_as")) return c.tensor("other").shape();
  if (!std::ranges::any_of(own, is_corrected<>)) return c.shape();
  if (c.name() == "ravel") return {product(own)};
  if (c.name().starts_with("atleast")) return own.count() == c.rank() ? own : c.shape();
  if (c.name() == "flatten") {
    const std::int64_t end = c.axis("end_dim") + 1;
    return own.spliced(c.axis("start_dim"), end, {product(own.between(c.axis("start_dim"), end))});
  }
  const std::int64_t first = c.name() == "unflatten" ? c.axis() : 0;
  const std::int64_t end = c.name() == "unflatten" ? first + 1 : own.count();
  Shape sizes = c.numbers(c.name() == "unflatten" ? 2 : 1);
  if (const std::size_t open = position_of(sizes, Expr(-1)); open < sizes.size())
    sizes[open] = quotient(product(own.between(first, end)), at_least(-product(sizes), 1));
  return own.spliced(first, end, sizes);
}

Val move_dims(auto& c) {
  const auto x = c.input();
  if (x.rank() == 0) return x;
  const Ints sources = c.integers("source");
  const Ints targets = c.integers("destination");
  Ints order(x.shape().size(), -1);
  for (std::size_t i = 0; i < sources.size(); ++i) order[x.index(targets[i])] = wrapped_axis(sources[i], x.rank());
  for (const std::int64_t axis : other_axes(order, x.rank())) order[position_of(order, -1)] = axis;
  return transpose(x, order);
}

/// The places along an axis that the windows of `Tensor.unfold` cover: `count` rows of `size` each.
template <class = void>
Val window_indices(Builder<>& graph, const Expr& count, const Expr& size, const Expr& step, const Expr& dilation = 1) {
  return unsqueeze(iota(graph, count) * step, {1}) + iota(graph, size) * dilation;
}

Val unfold(auto& c) {
  const auto x = c.input();
  if (x.rank() == 0) return expand(x, c.shape());
  const auto axis = c.axis("dimension");
  const auto places = window_indices(c, c.size(axis), c.number("size"), c.number("step"));
  return move_axis(gather(x, axis, places), axis + 1, -1);
}

/// The memory of the first argument, and where the view of `as_strided` starts in it.
struct Memory {
  Ints order;
  Val ordered;
  Expr offset;
};

Memory memory_of(auto& c) {
  const Value& base = c.operand(0).value();
  const Shape strides = c.strides(0);
  const std::optional<Ints> order = dense_order(base.shape, strides, c.graph().ranges());
  if (!order) unsupported({"a tensor with gaps or overlaps in its memory"});
  const Expr own_offset = to_expr(base.meta->storage_offset);
  const Expr offset = c.has("storage_offset") ? c.number("storage_offset") - own_offset : Expr(0);
  const Shape sizes = c.numbers("size");
  Expr last = offset;
  for (std::size_t i = 0; i < sizes.size(); ++i) last = last + (sizes[i] - 1) * c.numbers("stride")[i];
  // `Gather` fails on a place past the end, but would count a negative one from there.
  const bool starts_inside = own_offset == 0 || c.graph().is_at_least(offset, 0);
  if (product(sizes) != 0 && (!starts_inside || c.graph().is_at_least(last, product(base.shape))))
    unsupported({"a view that reaches outside the tensor that it is taken from"});
  return {*order, transpose(c.input(), *order), offset};
}

/// The place in memory of each element of the view.
Val strided_places(auto& c, const Expr& offset) {
  const Shape sizes = c.numbers("size");
  auto places = scalar(c, offset, int64);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    places = unsqueeze(places, {places.rank()}) + iota(c, sizes[i]) * c.numbers("stride")[i];
  }
  return places;
}

Val as_strided(auto& c) {
  const Memory memory = memory_of(c);
  const std::optional<Ints> order = dense_order(c.shape(), c.numbers("stride"), c.graph().ranges());
  if (!order || memory.offset != 0 || !c.graph().is_same(product(c.shape()), product(memory.ordered.shape())))
    return gather(flattened(memory.ordered), 0, strided_places(c, memory.offset));
  Shape sizes;
  for (const std::int64_t axis : *order) sizes.push_back(c.size(axis));
  return transpose(reshape(memory.ordered, sizes), inverse_order(*order));
}

Val as_strided_scatter(auto& c) {
  const Memory memory = memory_of(c);
  const auto places = flattened(strided_places(c, memory.offset));
  const auto written = scatter_elements(flattened(memory.ordered), 0, places, flattened(c.input("src")));
  return transpose(reshape(written, memory.ordered.shape()), inverse_order(memory.order));
}

std::int64_t diagonal_offset(auto& c) { return c.integer(c.name() == "diag" ? "diagonal" : "offset", 0); }

/// The places of a diagonal in the two axes, once those are moved last and joined.
Val diagonal_places(auto& c, const Expr& length, const Expr& columns) {
  const std::int64_t offset = diagonal_offset(c);
  return iota(c, length) * (columns + 1) + (offset >= 0 ? Expr(offset) : -columns * offset);
}

/// The order that moves the two axes of a diagonal last.
Ints diagonal_order(auto& c, std::int64_t rank) {
  const Ints pair{wrapped_axis(c.integer("dim1", 0), rank), wrapped_axis(c.integer("dim2", 1), rank)};
  return chained(other_axes(pair, rank), pair);
}

Val diagonal(auto& c) {
  const auto x = transpose(c.input(), diagonal_order(c, c.input().rank()));
  const Expr offset = diagonal_offset(c);
  const Expr exact = at_least(at_most(x.size(-2) + at_most(offset, 0), x.size(-1) - at_least(offset, 0)), 0);
  return gather(flattened(x, x.rank() - 2), -1, diagonal_places(c, corrected_size(c, c.size(-1), exact), x.size(-1)));
}

Val with_diagonal(auto& c, Val base, Val values) {
  const Ints order = diagonal_order(c, base.rank());
  const Val x = transpose(base, order);
  const auto places = expand(diagonal_places(c, values.size(-1), x.size(-1)), values.shape());
  return transpose(reshape(scatter_elements(flattened(x, x.rank() - 2), -1, places, values), x.shape()),
                   inverse_order(order));
}

Val diag_embed(auto& c) { return with_diagonal(c, full(c, c.shape(), 0, c.dtype()), c.input()); }

/// Keeps the first elements, and fills with zeros what PyTorch leaves undefined.
Val resize(auto& c) {
  const auto flat = flattened(c.input());
  return reshape(pad(flat, {0}, {product(c.shape()) - flat.size(0)}), c.shape());
}

template <class C>
void add_views(Table<C>& table) {
  table.add_aliases("moveaxis=movedim linalg_diagonal=diagonal");
  table.add_linear(
      "alias clone contiguous detach lift lift_fresh lift_fresh_copy positive resolve_conj resolve_neg _to_copy "
      "to.dtype to.dtype_layout to.device to.other type_as data _lazy_clone real dim_order_ops::_to_dim_order_copy "
      "dim_order_ops::_clone_dim_order prims::convert_element_type",
      [](C& c) { return c.input(); });
  table.add("conj _conj conj_physical _conj_physical", [](C& c) { return c.input(); });
  table.add_linear("copy", [](C& c) { return expand(c.input("src"), shape_like_input(c)); });
  table.add_linear(
      "view reshape _unsafe_view _reshape_alias view_as reshape_as flatten.using_ints unflatten.int ravel atleast_1d "
      "atleast_2d atleast_3d executorch.exir.memory::view",
      [](C& c) { return reshape(c.input(), viewed_shape(c)); });
  table.add_linear("squeeze squeeze.dim squeeze.dims", squeeze_or_reshape<C>);
  table.add_linear("unsqueeze", [](C& c) { return unsqueeze(c.input(), {wrapped_axis(c.integer("dim"), c.rank())}); });
  table.add_linear("expand broadcast_to", [](C& c) { return expand(c.input(), c.shape()); });
  table.add_linear("expand_as", [](C& c) { return expand(c.input(), c.tensor("other").shape()); });
  table.add_linear("permute", [](C& c) {
    Ints order = c.integers("dims");
    for (std::int64_t& axis : order) axis = wrapped_axis(axis, c.rank());
    return transpose(c.input(), order);
  });
  table.add_linear("transpose.int swapaxes swapdims",
                   [](C& c) { return swap_axes(c.input(), c.integer(1), c.integer(2)); });
  table.add_linear("t numpy_T", [](C& c) {
    const Ints axes = axes_between(0, c.rank());
    return transpose(c.input(), {axes.rbegin(), axes.rend()});
  });
  table.add_linear("mT", [](C& c) { return swap_axes(c.input(), -2, -1); });
  table.add("mH adjoint matrix_H", [](C& c) { return swap_axes(c.input(), -2, -1); });
  table.add_linear("movedim.int movedim.intlist", move_dims<C>);
  table.add_linear("unfold", unfold<C>);
  table.add_linear("as_strided", as_strided<C>);
  table.add_linear("as_strided_scatter", as_strided_scatter<C>);
  table.add_linear("diagonal", diagonal<C>);
  table.add_linear("diagonal_scatter", [](C& c) { return with_diagonal(c, c.input(), c.input("src")); });
  table.add_linear("diag_embed", diag_embed<C>);
  table.add_linear("diagflat",
                   [](C& c) { return with_diagonal(c, full(c, c.shape(), 0, c.dtype()), flattened(c.input())); });
  table.add_linear("diag", [](C& c) { return c.rank() == 1 ? diagonal(c) : diag_embed(c); });
  table.add_linear("resize resize_as", resize<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
