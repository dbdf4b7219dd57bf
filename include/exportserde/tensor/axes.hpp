// Lists of axes, and windows that slide along them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/core/checked.hpp"
#include "exportserde/core/checked_list.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// `first`, `first + 1` and so on, below `last`.
template <class = void>
Ints axes_between(std::int64_t first, std::int64_t last) {
  Ints axes;
  for (std::int64_t axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

inline bool has_axis(const Ints& axes, std::int64_t axis) { return position_of(axes, axis) != axes.size(); }

/// An axis of `rank` that counts from the end if it is negative. Throws if there is no such axis.
inline std::int64_t axis_from_start(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) fail(ErrorCode::malformed, {"a tensor of rank ", rank, " has no axis ", axis});
  return axis < 0 ? axis + rank : axis;
}

/// The same as PyTorch's operators have it, where a scalar takes the axes 0 and -1.
inline std::int64_t wrapped_axis(std::int64_t axis, std::int64_t rank) {
  return axis_from_start(axis, rank > 0 ? rank : 1);
}

/// The axes of `rank` that are not among `axes`.
template <class = void>
Ints other_axes(const Ints& axes, std::int64_t rank) {
  Ints others = axes_between(0, rank);
  std::erase_if(others, [&](std::int64_t axis) { return has_axis(axes, axis); });
  return others;
}

/// The order of axes in which two have changed places.
template <class = void>
Ints swapped_order(std::int64_t rank, std::int64_t a, std::int64_t b) {
  Ints order = axes_between(0, rank);
  if (rank != 0) std::swap(order[axis_from_start(a, rank)], order[axis_from_start(b, rank)]);
  return order;
}

/// The order in which axis `from[i]` is at `to[i]`, and the others fill the gaps.
template <class = void>
Ints moved_order(std::int64_t rank, Ints from, const Ints& to) {
  Ints order(static_cast<std::size_t>(rank), -1);
  for (std::size_t i = 0; i < from.size(); ++i)
    order[axis_from_start(to[i], rank)] = from[i] = axis_from_start(from[i], rank);
  const Ints others = other_axes(from, rank);
  for (std::size_t next = 0; std::int64_t& axis : order) axis = axis < 0 ? others[next++] : axis;
  return order;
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

/// The sliding window of a convolution or a pooling. Each member has an item for each spatial axis.
struct Window {
  Ints kernel{};
  Ints stride{};
  Ints dilation{};
  Ints before{};
  Ints after{};

  [[nodiscard]] std::int64_t rank() const { return kernel.count(); }
  /// How many elements it spans along an axis.
  [[nodiscard]] std::int64_t reach(std::int64_t i) const {
    return checked_add(checked_multiply(kernel[i] - 1, dilation[i]), 1);
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
