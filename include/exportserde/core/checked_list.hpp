// The list that formulas, lowerings and kernels use for shapes, axes and values. A program may be a stranger's, so
// every index is checked.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/error.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The index of the first `wanted` among `values`, or their number.
template <class Values, class T>
constexpr std::size_t position_of(const Values& values, const T& wanted) {
  std::size_t index = 0;
  while (index < values.size() && values[index] != wanted) ++index;
  return index;
}

[[noreturn, EXPORTSERDE_COLD]] inline void fail_outside(std::int64_t axis, std::size_t count) {
  fail(ErrorCode::malformed, {"the axis or index ", axis, " is outside a list of ", count});
}

/// `axis` as an index into `count` items. Throws if it is none.
inline std::size_t checked_axis(std::int64_t axis, std::size_t count) {
  if (axis < 0 || std::cmp_greater_equal(axis, count)) fail_outside(axis, count);
  return static_cast<std::size_t>(axis);
}

/// A vector that throws an `Error` for a place that it does not have. Its methods spare their user all arithmetic on
/// iterators, which nothing could check.
template <class Item>
class CheckedList : public std::vector<Item> {
  using Base = std::vector<Item>;

 public:
  using Base::Base;
  CheckedList(Base items) : Base(std::move(items)) {}  // NOLINT(*-explicit-*): the program's own lists are passed bare

  // Formulas copy and drop thousands of lists, so each of the two is compiled once.
  [[EXPORTSERDE_NOINLINE]] CheckedList(const CheckedList&) = default;
  [[EXPORTSERDE_NOINLINE]] ~CheckedList() = default;
  CheckedList() = default;
  CheckedList(CheckedList&&) noexcept = default;
  CheckedList& operator=(const CheckedList&) = default;
  CheckedList& operator=(CheckedList&&) noexcept = default;

  Item& operator[](std::integral auto index) { return Base::operator[](place(index)); }
  const Item& operator[](std::integral auto index) const { return Base::operator[](place(index)); }
  [[nodiscard]] const Item& front() const { return (*this)[0]; }
  [[nodiscard]] const Item& back() const { return (*this)[count() - 1]; }

  /// The size, as a signed number like the axes that it is compared with.
  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(this->size()); }

  /// The items from `first` on, below `last`.
  [[nodiscard]] CheckedList between(std::int64_t first, std::int64_t last) const {
    checked_axis(last, this->size() + 1);
    checked_axis(first, static_cast<std::size_t>(last) + 1);
    return CheckedList(this->begin() + first, this->begin() + last);
  }
  [[nodiscard]] CheckedList before(std::int64_t last) const { return between(0, last); }
  [[nodiscard]] CheckedList from(std::int64_t first) const { return between(first, count()); }

  /// A copy with `items` in place of those from `first` on, below `last`.
  [[nodiscard]] CheckedList spliced(std::int64_t first, std::int64_t last, const CheckedList& items) const {
    CheckedList result = before(first);
    result.insert(result.end(), items.begin(), items.end());
    const CheckedList rest = from(last);
    result.insert(result.end(), rest.begin(), rest.end());
    return result;
  }

 private:
  [[nodiscard]] std::size_t place(std::integral auto index) const {
    return checked_axis(static_cast<std::int64_t>(index), this->size());
  }
};

template <class Item>
CheckedList<Item> chained(CheckedList<Item> first, const CheckedList<Item>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

using Ints = CheckedList<std::int64_t>;

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
