// Operators that move, cut or join the axes of a value. They keep its shape known, and add no node that changes
// nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "exportserde/core/ranges.hpp"
#include "exportserde/onnx/draft/arithmetic.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// A constant for `Reshape` that stands for `shape`: 0 copies a size of `x`, and one -1 takes what is left. Nothing is
/// left to tell that size by if another is 0.
template <class = void>
std::optional<Ints> reshape_pattern(Val x, const Shape& shape) {
  const auto is_dynamic = [](const Expr& size) { return !size.integer(); };
  const bool is_alone = ranges::count_if(shape, is_dynamic) == 1;
  Ints pattern;
  Expr copied = 1;
  for (const Expr& size : shape) {
    const std::int64_t axis = pattern.count();
    if (size.integer() && size.integer() <= 0) return {};
    const bool is_copied = !is_alone && x.has_shape() && axis < x.rank() && x.size(axis) == size;
    if (is_copied) copied = copied * size;
    pattern.push_back(size.integer().value_or(is_copied ? 0 : -1));
  }
  const auto inferred = ranges::count(pattern, -1);
  return inferred == 0 || (inferred == 1 && !x.graph().facts().may_be_zero(copied)) ? std::optional(pattern)
                                                                                    : std::nullopt;
}

template <class = void>
Val reshape(Val x, const Shape& shape) {
  Val source = x;
  while (source->type.shape != shape && source->producer != nullptr &&
         is_among(source->producer->type, {"Reshape", "Squeeze", "Unsqueeze"})) {
    source = source->producer->inputs[0];
  }
  if (source->type.shape == shape) return source;
  Builder<>& graph = x.graph();
  for (const Val from : {source, x}) {
    if (const auto pattern = reshape_pattern(from, shape))
      return graph.op("Reshape", {from, graph.ints(*pattern)}).shaped(shape);
  }
  return graph.op("Reshape", {source, size_vector(graph, shape)}, {{"allowzero", 1}}).shaped(shape);
}

/// `axes` are those of the result, in rising order.
template <class = void>
Val unsqueeze(Val x, const Ints& axes) {
  if (axes.empty()) return x;
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) shape = shape.spliced(axis, axis, Shape(1, 1));
  const bool follows_reshape = x->producer != nullptr && is_among(x->producer->type, {"Reshape", "Squeeze"});
  if (follows_reshape && reshape_pattern(x->producer->inputs[0], shape)) return reshape(x, shape);
  if (const DraftNode* earlier = made_by(x, "Unsqueeze")) {
    const Ints others = other_axes(axes, shape.count());
    Ints all = axes;
    for (const std::int64_t axis : elements<std::int64_t>(*earlier->inputs[1]->data)) all.push_back(others[axis]);
    ranges::sort(all);
    return unsqueeze(earlier->inputs[0], all);
  }
  return x.graph().op("Unsqueeze", {x, x.graph().ints(axes)}).shaped(shape);
}

/// `axes` are in rising order.
template <class = void>
Val squeeze(Val x, const Ints& axes) {
  if (axes.empty()) return x;
  Shape shape;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!has_axis(axes, axis)) shape.push_back(x.size(axis));
  }
  const DraftNode* added = made_by(x, "Unsqueeze");
  if (added != nullptr && added->inputs[0].shape() == shape) return added->inputs[0];
  return x.graph().op("Squeeze", {x, x.graph().ints(axes)}).shaped(shape);
}

template <class = void>
Val transpose(Val x, Ints order) {
  const Shape shape = reordered(x.shape(), order);
  if (const DraftNode* earlier = made_by(x, "Transpose")) {
    const Ints first = earlier->attributes[0].proto().ints;
    for (std::int64_t& axis : order) axis = first[x.index(axis)];
    x = earlier->inputs[0];
  }
  if (order == axes_between(0, x.rank())) return x;
  return x.graph().op("Transpose", {x}, {{"perm", order}}).shaped(shape);
}

/// An axis of a dynamic size may have to grow too, since that size may be 1.
template <class = void>
Val expand(Val x, const Shape& shape) {
  if (x.rank() > std::ssize(shape)) x = reshape(x, x.shape().from(x.rank() - std::ssize(shape)));
  if (x.shape() == shape) return x;
  Shape grown = shape;
  for (std::int64_t axis = -x.rank(); axis < 0; ++axis) {
    const Expr& own = x.size(axis);
    Expr& wanted = grown[grown.count() + axis];
    if (own != 1 && (own.integer() || x.graph().facts().is_same(own, wanted))) wanted = 1;
  }
  if (x.rank() == std::ssize(shape) && grown == Shape(shape.size(), 1)) return x;
  return x.graph().op("Expand", {x, size_vector(x.graph(), grown)}).shaped(shape);
}

template <class = void>
Val full(Builder<>& graph, const Shape& shape, const ValOrNumber& value, ScalarType dtype) {
  return expand(value_of(graph, value, dtype), shape);
}

/// 0, 1 and so on, below `count`.
template <class = void>
Val iota(Builder<>& graph, const Expr& count) {
  return graph.op("Range", {scalar(graph, 0), scalar(graph, count, int64), scalar(graph, 1)}).shaped(Shape(1, count));
}

template <class = void>
Val concatenate(Vals parts, std::int64_t axis) {
  const Val first = parts[0];
  std::erase_if(parts, [&](Val part) { return part.size(axis) == 0; });
  if (parts.size() <= 1) return parts.empty() ? first : parts[0];
  Expr total = 0;
  for (const Val part : parts) total = total + part.size(axis);
  return first.graph().op("Concat", parts, {{"axis", first.index(axis)}}).shaped(shape_with(first, axis, {total}));
}

template <class = void>
Val stack(Vals parts, std::int64_t axis) {
  for (Val& part : parts) part = unsqueeze(part, {axis});
  return concatenate(std::move(parts), axis);
}

/// Python's `x[start:end:step]` along an axis, which leaves `length` items.
template <class = void>
Val slice(Val x, std::int64_t axis, const Expr& start, const Expr& end, const Expr& length, const Expr& step = 1) {
  const bool reaches_end = end == to_the_end || end == x.size(axis) || (length.integer() && length == x.size(axis));
  if (start == 0 && step == 1 && reaches_end) return x;
  Builder<>& graph = x.graph();
  const Vals inputs{x, size_vector(graph, {start}), size_vector(graph, {end}), size_vector(graph, {x.index(axis)}),
                    step == 1 ? Val() : size_vector(graph, {step})};
  return graph.op("Slice", inputs).shaped(shape_with(x, axis, {length}));
}

/// `length` items from `start` on, which is not negative.
template <class = void>
Val narrow(Val x, std::int64_t axis, const Expr& start, const Expr& length) {
  return slice(x, axis, start, start + length, length);
}

template <class = void>
Vals split(Val x, std::int64_t axis, const Shape& lengths) {
  Builder<>& graph = x.graph();
  Vals parts;
  Types types;
  Expr start = 0;
  for (const Expr& length : lengths) {
    types.push_back({x.dtype(), shape_with(x, axis, {length})});
    if (graph.is_known(x) || lengths.size() == 1)
      parts.push_back(narrow(x, axis, std::exchange(start, start + length), length));
  }
  if (parts.size() == lengths.size()) return parts;
  return graph.ops("Split", {x, size_vector(graph, lengths)}, {{"axis", x.index(axis)}}, types);
}

/// `before` and `after` belong to the last axes. `fill` is for the mode `constant`.
template <class = void>
Val pad(Val x, Shape before, Shape after, const ValOrNumber& fill = 0, std::string_view mode = "constant") {
  if (before.count() > x.rank() || after.count() > x.rank()) fail(ErrorCode::malformed, {"a tensor has too few axes"});
  before.insert(before.begin(), x.shape().size() - before.size(), 0);
  after.insert(after.begin(), x.shape().size() - after.size(), 0);
  Shape shape = x.shape();
  for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = shape[i] + before[i] + after[i];
  const Shape amounts = chained(before, after);
  if (amounts == Shape(amounts.size(), 0)) return x;
  const Val value = mode == "constant" ? value_of(x.graph(), fill, x.dtype()) : Val();
  return x.graph().op("Pad", {x, size_vector(x.graph(), amounts), value}, {{"mode", mode}}).shaped(shape);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
