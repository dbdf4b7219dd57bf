// The operators that view, copy or cast one tensor.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/decompose/terms/complex.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// Adds the factors of a size to `factors`, with those of nested products spread out.
template <class = void>
void add_factors(const Expr& size, Shape& factors) {
  if (size.kind() != ExprKind::multiply) return factors.push_back(size);
  for (const Expr& operand : size.operands()) add_factors(operand, factors);
}

/// A quotient whose divisor is not zero, so that a factor of both sides cancels.
template <class = void>
Expr cancelled_quotient(const Expr& dividend, const Expr& divisor) {
  Shape above;
  Shape below;
  add_factors(dividend, above);
  add_factors(divisor, below);
  for (Expr& factor : below) {
    const std::size_t place = position_of(above, factor);
    if (factor != 0 && place != above.size()) above[place] = factor = 1;
  }
  return quotient(product(above), product(below));
}

/// The sizes that a call gives for `count` elements, with the -1 among them worked out. `first` is their first axis in
/// the result. The size that the program records is simpler than the quotient, and is right unless `count` is clamped.
Shape with_open_size(auto& c, Shape sizes, const Expr& count, std::int64_t first = 0) {
  const std::size_t open = position_of(sizes, Expr(-1));
  if (open == sizes.size()) return sizes;
  if (c.source() != nullptr && !c.recorder().is_inferring() && !count.integer() && !is_clamped(count)) {
    sizes[open] = Shape(c.source()->out().shape).from(first)[open];
    if (c.recorder().graph().is_computable(sizes[open])) return sizes;
  }
  sizes[open] = 1;
  sizes[open] = cancelled_quotient(count, product(sizes));
  return sizes;
}

/// `atleast_2d` and its like.
template <class = void>
Proxy with_axes(Proxy x, std::int64_t count) {
  if (x.rank() >= count) return x;
  return count == 3 ? unsqueeze(in_rank(x, 2), {2}) : in_rank(x, count);
}

Proxy squeeze_ones(auto& c) {
  const Proxy x = c.input();
  Ints axes = c.has("dim") ? c.axes() : all_axes(x);
  for (const std::int64_t axis : axes) {
    if (c.source() == nullptr || x.size(axis).integer()) continue;
    c.recorder().require(Expr::apply(ExprKind::not_equal, {x.size(axis), 1}),
                         "squeeze would remove this dynamic axis, but ranks are fixed; name the axes to remove");
  }
  std::erase_if(axes, [&](std::int64_t axis) { return x.size(axis) != 1; });
  if (c.signature().op != "aten.squeeze.dims" || axes.size() != c.numbers("dim").size()) return squeeze(x, axes);
  Shape shape;
  for (const std::int64_t axis : other_axes(axes, x.rank())) shape.push_back(x.size(axis));
  return reshape(x, shape);
}

Proxy expand_to(auto& c) {
  const Proxy x = c.input();
  Shape shape = c.numbers("size");
  for (std::int64_t axis = -x.rank(); axis < 0; ++axis) {
    Expr& size = shape[shape.count() + axis];
    if (size == -1 || is_clamped(x.size(axis))) size = x.size(axis);
  }
  return expand(x, shape);
}

Proxy move_dims(auto& c) {
  const Proxy x = c.input();
  return x.rank() == 0 ? x : transpose(x, moved_order(x.rank(), c.integers("source"), c.integers("destination")));
}

/// A copy changes no value, so a graph needs none. Only its type tells the layout that the call asks for.
Proxy in_given_format(auto& c, Proxy x) {
  if (!c.recorder().is_inferring()) return x;
  const MemoryFormat* format = c.literal("memory_format", as_memory_format);
  Ints order = c.integers("dim_order");
  if (format != nullptr && *format == MemoryFormat::ContiguousFormat) order = all_axes(x);
  if (format != nullptr && (*format == MemoryFormat::ChannelsLast || *format == MemoryFormat::ChannelsLast3d))
    order = Layouts<>::channels_last(x.rank());
  const bool may_return_itself = is_view(c.signature()) && !c.flag("copy") && x == c.tensor(0);
  if (order.empty())
    return may_return_itself ? x : c.recorder().graph().add_value(c.layouts().like(x->type, {&x->type}));
  const TensorType wanted = c.layouts().dense(x->type, order);
  return may_return_itself && wanted.strides == x->type.strides ? x : c.recorder().graph().add_value(wanted);
}

Proxy convert(auto& c) {
  const Proxy x = c.tensor(0);
  const ScalarType dtype = c.has_tensor("other") ? c.type("other").dtype : c.dtype();
  const Device device = c.has_tensor("other") ? c.type("other").device
                        : c.has("device")     ? c.given_device()
                                              : x->type.device;
  if (const Layout* layout = c.literal("layout", as_layout); layout != nullptr && *layout != Layout::Strided)
    unsupported({"a tensor that is not dense"});
  const bool stays = device.type == x->type.device.type && (!device.index || device.index == x->type.device.index);
  if (dtype == boolean && is_complex(x.dtype())) return ~eq(parts(x).real, 0) | ~eq(parts(x).imag, 0);
  return in_given_format(c, stays ? cast(x, dtype) : emit("_to_copy", {x, {"dtype", dtype}, {"device", device}}));
}

/// PyTorch gives the result the strides of the target, gaps included, unless that repeats its elements.
Proxy copy_into(auto& c) {
  const TensorType& target = c.type(0);
  Proxy source = c.input("src");
  if (source->type.device != target.device)
    source = emit("_to_copy", {source, {"dtype", c.dtype()}, {"device", target.device}});
  const Proxy result = expand(source, target.shape);
  if (!c.recorder().is_inferring()) return result;
  const bool repeats = position_of(target.strides, Expr(0)) != target.strides.size();
  return c.recorder().graph().add_value(repeats ? c.layouts().like(target, {&target}) : target);
}

template <class C>
void add_views(FormulaTable<C>& table) {
  table.add("view reshape _unsafe_view _reshape_alias", complex_too | has_own_layout,
            [](C& c) { return reshape(c.input(), with_open_size(c, c.numbers(1), product(c.input().shape()))); });
  table.add("view_as reshape_as", complex_too, [](C& c) { return reshape(c.input(), c.tensor("other").shape()); });
  table.add("flatten.using_ints", complex_too, [](C& c) {
    const Shape shape = with_an_axis(c.input()).shape();
    const std::int64_t end = c.axis("end_dim") + 1;
    return reshape(c.input(),
                   shape.spliced(c.axis("start_dim"), end, Shape(1, product(shape.between(c.axis("start_dim"), end)))));
  });
  table.add("unflatten.int", complex_too, [](C& c) {
    const Proxy x = c.input();
    return reshape(x, shape_with(x, c.axis(), with_open_size(c, c.numbers("sizes"), x.size(c.axis()), c.axis())));
  });
  table.add("ravel", complex_too, [](C& c) { return flattened(c.input()); });
  table.add("atleast_1d atleast_2d atleast_3d", complex_too | has_own_layout,
            [](C& c) { return with_axes(c.input(), spatial_rank(c.name())); });
  table.add("atleast_1d.Sequence atleast_2d.Sequence atleast_3d.Sequence", complex_too | has_own_layout, [](C& c) {
    Proxies all = c.tensors(0);
    for (Proxy& each : all) each = with_axes(each, spatial_rank(c.name()));
    return all;
  });
  table.add("squeeze squeeze.dim squeeze.dims", complex_too, squeeze_ones<C>);
  table.add("unsqueeze", complex_too, [](C& c) {
    const std::int64_t axis = wrapped_axis(c.integer("dim"), c.first_rank() + 1);
    return reshape(c.input(), c.input().shape().spliced(axis, axis, Shape(1, 1)));
  });
  table.add("expand broadcast_to", complex_too, expand_to<C>);
  table.add("expand_as", complex_too, [](C& c) { return expand(c.input(), c.tensor("other").shape()); });
  table.add("broadcast_tensors", complex_too | has_own_layout, [](C& c) {
    Proxies all = c.tensors(0);
    const Shape shape = broadcast_shape(all);
    for (Proxy& each : all) each = expand(each, shape);
    return all;
  });

  table.add("alias detach lift lift_fresh positive resolve_conj resolve_neg data _lazy_clone",
            complex_too | has_own_layout, [](C& c) { return c.input(); });
  table.add(
      "clone contiguous _to_copy to.dtype to.dtype_layout to.device to.other type_as "
      "dim_order_ops::_to_dim_order_copy dim_order_ops::_clone_dim_order prims::convert_element_type",
      complex_too | has_own_layout, convert<C>);
  table.add("chalf", complex_too | keeps_layout, [](C& c) { return c.tensor(0, ScalarType::COMPLEXHALF); });
  table.add("copy", complex_too | has_own_layout, copy_into<C>);
  // It keeps the first elements, and fills with zeros what PyTorch leaves undefined.
  table.add("resize resize_as", complex_too, [](C& c) {
    const Shape shape = c.has("size") ? c.numbers("size") : c.tensor(1).shape();
    return reshape(with_length(flattened(c.input()), 0, product(shape)), shape);
  });

  table.add("view_as_real", complex_too, [](C& c) { return c.emit({c.input()}); });
  table.add("view_as_complex",
            [](C& c) { return c.emit({c.recorder().is_inferring() ? c.input() : packed(c.input())}); });
  table.add("real", complex_too, [](C& c) { return is_complex(c.dtype()) ? parts(c.input()).real : c.input(); });
  table.add("imag", complex_too, [](C& c) { return parts(c.input()).imag; });
  table.add("conj _conj conj_physical _conj_physical", complex_too,
            [](C& c) { return c.recorder().is_inferring() ? c.input() : conjugate(c.input()); });

  table.add("permute", complex_too, [](C& c) {
    Ints order = c.integers("dims");
    for (std::int64_t& axis : order) axis = wrapped_axis(axis, c.first_rank());
    return transpose(c.input(), order);
  });
  table.add("transpose.int swapaxes swapdims", complex_too,
            [](C& c) { return swap_axes(c.input(), c.integer(1), c.integer(2)); });
  table.add("t numpy_T", complex_too, [](C& c) {
    const Ints axes = all_axes(c.input());
    return transpose(c.input(), {axes.rbegin(), axes.rend()});
  });
  table.add("mT", complex_too, [](C& c) { return mirrored(c.input()); });
  table.add("mH adjoint matrix_H", complex_too, [](C& c) { return aten("conj", {mirrored(c.input())}); });
  table.add("movedim.int movedim.intlist", complex_too, move_dims<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
