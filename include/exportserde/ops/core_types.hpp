// The types of the results of core operators. `c` is a call in normal form, whose tensors have types.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "exportserde/ops/layouts.hpp"
#include "exportserde/ops/literals.hpp"
#include "exportserde/ops/promotion.hpp"
#include "exportserde/ops/windows.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::core_types {

inline void require(bool holds, std::string_view claim) {
  if (!holds) fail(ErrorCode::malformed, {claim});
}

/// Passes two sizes unless they are proved to differ.
void require_same(auto& c, const Expr& a, const Expr& b) {
  if (c.facts().equality(a, b) == Truth::no) throw SizeMismatch(a, b, "must be equal");
}

/// A contiguous tensor with the dtype and the device of the first argument.
TensorType resized(auto& c, const Shape& shape) { return {c.type(0).dtype, shape, c.type(0).device}; }

template <class = void>
TensorTypes with_indices(const TensorType& values) {
  TensorType indices = values;
  indices.dtype = int64;
  return {values, indices};
}

TensorTypes made(auto& c) { return {{c.given_dtype("dtype"), c.numbers("size"), c.given_device()}}; }

TensorTypes range(auto& c) {
  const Expr start = c.number("start");
  const Expr end = c.number("end");
  const Expr step = c.number("step");
  Expr length;
  if (number_dtype(start) == int64 && number_dtype(end) == int64 && number_dtype(step) == int64) {
    length = step == 1 ? end - start : -quotient(start - end, step);
  } else {
    const Expr minus_start = start.kind() == ExprKind::real ? -start : Expr::apply(ExprKind::multiply, {-1, start});
    const Expr span = start == 0 ? end : Expr::apply(ExprKind::add, {end, minus_start});
    length = Expr::apply(ExprKind::ceil, {Expr::apply(ExprKind::true_divide, {span, step})});
    if ((std::max)({start.kind(), end.kind(), step.kind()}) < ExprKind::symbol) length = evaluate_size(length);
  }
  return {{c.given_dtype("dtype"), Shape(1, length), c.given_device()}};
}

TensorTypes elementwise(auto& c) {
  const CheckedList<const TensorType*> operands = c.all_types();
  const bool is_choice = c.name() == "where";
  TensorType result{operands.back()->dtype, {}, operands.back()->device};
  for (const TensorType* operand : operands) {
    result.shape = broadcast(result.shape, operand->shape);
    if (operand->rank() != 0) result.device = operand->device;
  }
  require(operands[is_choice ? 1 : 0]->dtype == result.dtype, "the operands must have one dtype");
  if (is_among(c.name(), {"eq", "lt", "le", "isnan"})) result.dtype = boolean;
  return {c.layouts().like(result, operands)};
}

/// A new tensor with the shape of the first argument, and its order of axes.
TensorTypes copied(auto& c) { return {c.layouts().like(c.type(0), {&c.type(0)})}; }

TensorTypes same_shape(auto& c) { return {resized(c, c.type(0).shape)}; }

TensorTypes converted(auto& c) {
  TensorType result = copied(c)[0];
  result.dtype = c.given_dtype("dtype");
  if (c.has("device")) result.device = c.given_device();
  return {result};
}

TensorTypes reshaped(auto& c) {
  const Expr before = product(c.type(0).shape);
  const Expr after = product(c.numbers(1));
  if (before.integer() && after.integer()) require_same(c, before, after);
  return {c.layouts().reshaped(c.type(0), c.numbers(1))};
}

TensorTypes permuted(auto& c) {
  TensorType result = c.type(0);
  const Shape strides = reordered(strides_of(result), c.integers(1));
  result.shape = reordered(result.shape, c.integers(1));
  return {c.layouts().strided(result, strides)};
}

TensorTypes expanded(auto& c) {
  TensorType result = c.type(0);
  result.shape = c.numbers(1);
  for (std::int64_t axis = 0; axis < c.type(0).rank(); ++axis) {
    const Expr& own = c.type(0).shape[axis];
    const Expr& wanted = result.shape[axis + result.rank() - c.type(0).rank()];
    if (own.integer() && own != 1) require_same(c, own, wanted);
  }
  return {c.layouts().strided(result, Layouts<>::broadcast_strides(c.type(0), result.shape))};
}

TensorTypes sliced(auto& c) {
  TensorType result = c.type(0);
  Shape strides = strides_of(result);
  const std::int64_t axis = c.integer("dim");
  const Expr span = c.number("end") - c.number("start");
  result.shape[axis] = c.number("step") == 1 ? span : quotient(span + c.number("step") - 1, c.number("step"));
  result.offset = result.offset + c.number("start") * strides[axis];
  strides[axis] = strides[axis] * c.number("step");
  return {c.layouts().strided(result, strides)};
}

TensorTypes joined(auto& c) {
  const CheckedList<const TensorType*> parts = c.all_types();
  const std::int64_t axis = c.integer("dim");
  TensorType result{parts[0]->dtype, parts[0]->shape, parts[0]->device};
  bool are_channels_last = true;
  result.shape[axis] = 0;
  for (const TensorType* part : parts) {
    require(part->rank() == result.rank(), "the tensors to join must have one rank");
    for (const std::int64_t other : other_axes({axis}, result.rank()))
      require_same(c, part->shape[other], result.shape[other]);
    result.shape[axis] = result.shape[axis] + part->shape[axis];
    are_channels_last = are_channels_last && c.layouts().has_channels_last(*part);
  }
  return {are_channels_last ? c.layouts().in_format_of(result, *parts[0]) : result};
}

TensorTypes padded(auto& c) {
  Shape shape = c.type(0).shape;
  const Shape amounts = c.numbers("pad");
  for (std::int64_t i = 0; i < amounts.count(); ++i)
    shape[shape.count() - 1 - i / 2] = shape[shape.count() - 1 - i / 2] + amounts[i];
  return {c.layouts().in_format_of(resized(c, shape), c.type(0))};
}

TensorTypes indexed(auto& c) {
  const std::int64_t end = c.tensors("indices").count();
  const CheckedList<const TensorType*> indices = c.all_types().from(1);
  return {resized(c, c.type(0).shape.spliced(end - indices.count(), end, indices[0]->shape))};
}

TensorTypes gathered(auto& c) {
  require(c.type("index").rank() == c.type(0).rank(), "the indices must have the rank of the tensor");
  return {resized(c, c.type("index").shape)};
}

TensorTypes nonzero(auto& c) {
  const TensorType result{int64, Shape{c.new_data_size(), c.type(0).rank()}, c.type(0).device};
  return {c.layouts().dense(result, {1, 0})};
}

TensorTypes reduced(auto& c) {
  const Ints axes = c.integers("dim");
  TensorType result = resized(c, {});
  for (std::int64_t axis = 0; const Expr& size : c.type(0).shape) {
    const bool is_reduced = has_axis(axes, axis++);
    if (!is_reduced || c.flag("keepdim")) result.shape.push_back(is_reduced ? 1 : size);
  }
  if (c.name().starts_with("arg")) result.dtype = int64;
  return {result};
}

TensorTypes topk(auto& c) {
  const std::int64_t axis = c.integer("dim");
  return with_indices(resized(c, c.type(0).shape.spliced(axis, axis + 1, c.numbers("k"))));
}

TensorTypes unique(auto& c) {
  const TensorType& x = c.type(0);
  const Shape count(1, c.new_data_size());
  if (!c.has("dim")) return {resized(c, count), {int64, x.shape, x.device}, {int64, count, x.device}};
  const std::int64_t axis = c.integer("dim");
  return {resized(c, x.shape.spliced(axis, axis + 1, count)),
          {int64, Shape(1, x.shape[axis]), x.device},
          {int64, count, x.device}};
}

/// Of two batches of matrices. `inner` is the axis of the second, from the end, that matches the first one's last.
TensorType pairwise(auto& c, std::int64_t inner) {
  const Shape& a = c.type(0).shape;
  const Shape& b = c.type(1).shape;
  require_same(c, a.back(), b[b.count() - inner]);
  const Shape batch = broadcast(a.before(a.count() - 2), b.before(b.count() - 2));
  return resized(c, chained(batch, Shape{a[a.count() - 2], b[b.count() - 3 + inner]}));
}

TensorTypes convolved(auto& c) {
  const TensorType& x = c.type(0);
  const TensorType& weight = c.type("weight");
  const Window window = convolution_window(c);
  const bool is_transposed = c.flag("transposed");
  require(x.rank() == weight.rank(), "the input and the weight of a convolution must have one rank");
  require_same(c, x.shape[1], is_transposed ? weight.shape[0] : weight.shape[1] * c.number("groups"));
  Shape shape{x.shape[0], is_transposed ? weight.shape[1] * c.number("groups") : weight.shape[0]};
  for (std::int64_t i = 0; i < window.rank(); ++i) {
    const Expr& size = x.shape[i + 2];
    shape.push_back(is_transposed ? transposed_window_count(window, i, size, c.numbers("output_padding")[i])
                                  : window_count(window, i, size));
  }
  return {c.layouts().in_format_of(resized(c, shape), c.layouts().has_channels_last(weight) ? weight : x)};
}

TensorTypes pooled(auto& c) {
  const Window window = pooling_window(c);
  Shape shape = c.type(0).shape;
  require(shape.count() == window.rank() + 2, "a pooling takes a batch with channels");
  for (std::int64_t i = 0; i < window.rank(); ++i) shape[i + 2] = window_count(window, i, shape[i + 2]);
  return {c.layouts().in_format_of(resized(c, shape), c.type(0))};
}

TensorTypes sampled(auto& c) {
  const Shape& grid = c.type("grid").shape;
  require(grid.count() == c.type(0).rank(), "the grid must have the rank of the input");
  return {resized(c, chained(c.type(0).shape.before(2), grid.between(1, grid.count() - 1)))};
}

TensorTypes in_parts(auto& c) {
  const TensorType& z = c.type(0);
  Shape strides = strides_of(z);
  for (Expr& stride : strides) stride = stride * 2;
  const TensorType result{part_dtype(z.dtype), chained(z.shape, Shape(1, 2)), z.device, {}, z.offset * 2};
  return {c.layouts().strided(result, chained(strides, Shape(1, 1)))};
}

TensorTypes from_parts(auto& c) {
  const TensorType& x = c.type(0);
  require_same(c, x.shape.back(), 2);
  Shape strides = strides_of(x).before(x.rank() - 1);
  for (Expr& stride : strides) stride = quotient(stride, 2);
  const TensorType result{complex_dtype(x.dtype), x.shape.before(x.rank() - 1), x.device, {}, quotient(x.offset, 2)};
  return {c.layouts().strided(result, strides)};
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::core_types
