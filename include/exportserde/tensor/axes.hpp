// Lists of axes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "exportserde/core/checked_list.hpp"
#include "exportserde/reflect/ids.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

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

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
