// Reading the arguments of a call that are numbers, lists of numbers or axes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/ops/shapes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// An argument's name or position. It is two words, so that it is passed in registers.
class Key {
 public:
  // NOLINTBEGIN(*-explicit-*): keys are written bare
  Key(const char* text) : Key(std::string_view(text)) {}
  Key(std::string_view text) : start_(text.data()), amount_(text.size()) {}
  Key(int index) : amount_(static_cast<std::size_t>(index)) {}
  // NOLINTEND(*-explicit-*)

  /// Empty for a position.
  [[nodiscard]] std::string_view name() const { return {start_, start_ != nullptr ? amount_ : 0}; }
  [[nodiscard]] std::size_t position() const { return amount_; }

 private:
  const char* start_ = nullptr;
  std::size_t amount_;
};

/// `Self` has `has(key)`, which is false for `None` too; `numbers(key)`, which is then empty; and `first_rank()`.
/// These and their like in `Self` are out of line, since hundreds of formulas call them.
template <class Self>
class LiteralReader {
 public:
  [[nodiscard, EXPORTSERDE_NOINLINE]] Expr number(Key key) const {
    const Shape all = self().numbers(key);
    if (all.size() != 1) fail(ErrorCode::malformed, {"the argument ", quote(key.name()), " must be one number"});
    return all[0];
  }
  [[nodiscard, EXPORTSERDE_NOINLINE]] Expr number(Key key, const Expr& fallback) const {
    return self().has(key) ? number(key) : fallback;
  }

  [[nodiscard, EXPORTSERDE_NOINLINE]] std::int64_t integer(Key key) const { return whole(number(key)); }
  [[nodiscard, EXPORTSERDE_NOINLINE]] std::int64_t integer(Key key, std::int64_t fallback) const {
    return whole(number(key, fallback));
  }
  [[nodiscard]] Ints integers(Key key) const {
    Ints all;
    for (const Expr& each : self().numbers(key)) all.push_back(whole(each));
    return all;
  }

  [[nodiscard, EXPORTSERDE_NOINLINE]] double real(Key key) const { return number(key).literal(); }
  [[nodiscard, EXPORTSERDE_NOINLINE]] double real(Key key, double fallback) const {
    return self().has(key) ? real(key) : fallback;
  }
  [[nodiscard, EXPORTSERDE_NOINLINE]] bool flag(Key key) const { return real(key, 0) != 0; }

  /// A list with an item for each of `count` axes, where one item stands for all and none for `fallback`.
  [[nodiscard]] Ints per_axis(Key key, std::int64_t count, const Ints& fallback) const {
    Ints items = integers(key);
    if (items.empty()) items = fallback;
    if (items.size() == 1 && count >= 0) items = Ints(static_cast<std::size_t>(count), items[0]);
    if (items.count() != count) fail(ErrorCode::malformed, {quote(key.name()), " needs ", count, " items"});
    for (const std::int64_t item : items) {  // Sums and products of a few of them must not overflow.
      if (!std::in_range<std::int32_t>(item)) unsupported({item, " in ", quote(key.name())});
    }
    return items;
  }

  /// An axis of the first argument, counted from the front.
  [[nodiscard, EXPORTSERDE_NOINLINE]] std::int64_t axis(Key key = "dim") const {
    return wrapped_axis(integer(key), self().first_rank());
  }

  /// Axes of the first argument, in rising order. A scalar has none.
  [[nodiscard]] Ints axes(Key key = "dim") const {
    Ints items = self().first_rank() == 0 ? Ints() : integers(key);
    for (std::int64_t& item : items) item = wrapped_axis(item, self().first_rank());
    ranges::sort(items);
    if (std::adjacent_find(items.begin(), items.end()) != items.end())
      fail(ErrorCode::malformed, {"an axis is named twice"});
    return items;
  }

  /// The axes of a reduction, which takes all of them unless it names some.
  [[nodiscard]] Ints reduced_axes(Key key = "dim") const {
    return self().numbers(key).empty() ? axes_between(0, self().first_rank()) : axes(key);
  }

 private:
  friend Self;
  LiteralReader() = default;

  [[nodiscard]] const Self& self() const { return static_cast<const Self&>(*this); }

  static std::int64_t whole(const Expr& number) {
    return number.kind() == ExprKind::boolean ? static_cast<std::int64_t>(number.literal()) : fixed(number);
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
