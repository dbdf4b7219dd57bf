// Arithmetic on axes, sizes and shapes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "exportserde/ops/checked_list.hpp"
#include "exportserde/reflect/ids.hpp"
#include "exportserde/symbolic/api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Write one of a single size as `Shape(1, 3)`. Inside a template, Clang 19 takes `Shape{3}` for three sizes.
using Shape = CheckedList<Expr>;

/// The end of a slice that has none.
inline constexpr std::int64_t to_the_end = (std::numeric_limits<std::int64_t>::max)();

[[noreturn]] inline void unsupported(Pieces what) { fail(ErrorCode::unsupported, what); }

/// `first`, `first + 1` and so on, below `last`.
template <class = void>
Ints axes_between(std::int64_t first, std::int64_t last) {
  Ints axes;
  for (std::int64_t axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

inline bool has_axis(const Ints& axes, std::int64_t axis) { return position_of(axes, axis) != axes.size(); }

/// An axis of `rank` that counts from the end if it is negative. As in PyTorch, a scalar takes the axes 0 and -1.
inline std::int64_t wrapped_axis(std::int64_t axis, std::int64_t rank) {
  const std::int64_t count = std::max<std::int64_t>(rank, 1);
  return static_cast<std::int64_t>(checked_axis(axis < 0 ? axis + count : axis, static_cast<std::size_t>(count)));
}

/// The axes of `rank` that are not among `axes`.
template <class = void>
Ints other_axes(const Ints& axes, std::int64_t rank) {
  Ints others = axes_between(0, rank);
  std::erase_if(others, [&](std::int64_t axis) { return has_axis(axes, axis); });
  return others;
}

/// The order that undoes a transposition.
template <class = void>
Ints inverse_order(const Ints& order) {
  Ints inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<std::int64_t>(i);
  return inverse;
}

/// The items at the places that `order` lists. Throws unless it lists each once.
template <class Item>
CheckedList<Item> reordered(const CheckedList<Item>& items, const Ints& order) {
  if (order.size() != items.size() || !other_axes(order, items.count()).empty())
    fail(ErrorCode::malformed, {"the axes ", join(order, ", "), " are no order of ", items.size(), " axes"});
  CheckedList<Item> result;
  for (const std::int64_t axis : order) result.push_back(items[axis]);
  return result;
}

/// The value of a size that may not be dynamic.
template <class = void>
std::int64_t fixed(const Expr& size) {
  if (!size.integer()) unsupported({"it needs a fixed number in place of ", to_string(size)});
  return *size.integer();
}

template <class = void>
Expr product(const Shape& sizes) {
  Expr result = 1;
  for (const Expr& size : sizes) result = result * size;
  return result;
}

/// An operation on two sizes, which is evaluated if both are numbers.
template <class = void>
Expr combine(ExprKind kind, const Expr& a, const Expr& b) {
  const Expr result = Expr::apply(kind, {a, b});
  return a.integer() && b.integer() ? Expr(evaluate_size(result)) : result;
}

template <class = void>
Expr quotient(const Expr& a, const Expr& b) {
  return b == 1 ? a : combine(ExprKind::floor_divide, a, b);
}

template <class = void>
std::string shape_text(const Shape& shape) {
  return concat({"[", join(shape, ", ", [](const Expr& size) { return to_string(size); }), "]"});
}

/// Whether a size has a minimum or a maximum in it, as the length of a slice may.
inline bool is_clamped(const Expr& size) {
  return size.kind() == ExprKind::min || size.kind() == ExprKind::max ||
         std::ranges::any_of(size.operands(), is_clamped);
}

/// Where two sizes are dynamic, PyTorch has guarded that they are equal, and this takes the simpler.
template <class = void>
Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::int64_t i = 0; i < b.count(); ++i) {
    Expr& size = a[a.count() - b.count() + i];
    if (size == b[i] || b[i] == 1) continue;
    if (size != 1 && size.integer() && b[i].integer())
      fail(ErrorCode::malformed, {"the sizes ", *size.integer(), " and ", *b[i].integer(), " do not broadcast"});
    if (size == 1 || b[i].integer() || is_clamped(size)) size = b[i];
  }
  return a;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
