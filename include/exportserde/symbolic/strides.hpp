// What can be proved of a tensor's place in memory from its symbolic sizes and strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/symbolic/decide.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Compares strides where they matter: while the tensor has elements, and on an axis that is longer than 1. In the
/// first case PyTorch's `max(1, s0)` is `s0`. Like the `Prover`, it throws when it gives up.
template <class = void>
class StrideProver {
 public:
  StrideProver(std::span<const Expr> sizes, const Dict<RangeConstraint>& ranges) : prover_(ranges) {
    // The work grows with the square of the rank or faster.
    if (sizes.size() > max_rank) fail_too_complex();
    for (const Expr& size : sizes) is_empty_ = is_empty_ || is_at_most(size, 0, ranges) == Truth::yes;
    if (is_empty_) return;
    for (const Expr& size : sizes) prover_.assume_at_least(size, 1);
  }

  /// Whether no step is ever taken along an axis of this size.
  bool is_trivial(const Expr& size) {
    if (is_empty_ || size.integer()) return is_empty_ || size == 1;
    return prover_.decide(Expr::apply(ExprKind::less_equal, {size, 1})) == Truth::yes;
  }

  /// Whether two strides have the same normal form. That is quick, and enough for most.
  bool look_alike(const Expr& a, const Expr& b) { return a == b || prover_.normal(a) == prover_.normal(b); }

  /// Whether two strides are equal whenever their axis, of this size, is longer than 1.
  bool agree(const Expr& size, const Expr& a, const Expr& b) {
    if (look_alike(a, b) || is_trivial(size)) return true;
    if (a.integer() && b.integer()) return false;
    Prover<> longer = prover_;
    longer.assume_at_least(size, 2);
    return longer.decide(Expr::apply(ExprKind::equal, {a, b})) == Truth::yes;
  }

  /// Whether an axis of this size is always longer than 1, and its two strides are never equal.
  bool differ(const Expr& size, const Expr& a, const Expr& b) {
    return prover_.decide(Expr::apply(ExprKind::greater, {size, 1})) == Truth::yes &&
           prover_.decide(Expr::apply(ExprKind::equal, {a, b})) == Truth::no;
  }

  /// Narrows all later answers to where an axis of this size is longer than 1, if it can be.
  void assume_long(const Expr& size) {
    if (!is_trivial(size)) prover_.assume_at_least(size, 2);
  }

 private:
  static constexpr std::size_t max_rank = 64;

  Prover<> prover_;
  bool is_empty_ = false;
};

template <class>
std::optional<std::vector<std::int64_t>> dense_order(std::span<const Expr> sizes, std::span<const Expr> strides,
                                                     const Dict<RangeConstraint>& ranges) {
  if (sizes.size() != strides.size()) return {};
  try {
    StrideProver<> prover(sizes, ranges);
    std::vector<std::size_t> left;
    std::vector<std::int64_t> trivial;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (prover.is_trivial(sizes[axis])) {
        trivial.push_back(static_cast<std::int64_t>(axis));
      } else {
        left.insert(left.begin(), axis);
      }
    }
    // From the inside out, the stride of each axis is the number of elements that the axes so far span.
    std::vector<std::int64_t> order;
    for (Expr span = 1; !left.empty();) {
      auto next = ranges::find_if(left, [&](std::size_t i) { return prover.look_alike(strides[i], span); });
      if (next == left.end())
        next = ranges::find_if(left, [&](std::size_t i) { return prover.agree(sizes[i], strides[i], span); });
      if (next == left.end()) return {};
      span = span * sizes[*next];
      order.insert(order.begin(), static_cast<std::int64_t>(*next));
      left.erase(next);
    }
    // A trivial axis may go anywhere. Behind its predecessor, it leaves a contiguous tensor in its own order.
    for (const std::int64_t axis : trivial)
      order.insert(axis == 0 ? order.begin() : ranges::find(order, axis - 1) + 1, axis);
    return order;
  } catch (const Error&) {
    return {};
  }
}

template <class>
StrideMatch match_strides(std::span<const Expr> sizes, std::span<const Expr> a, std::span<const Expr> b,
                          const Dict<RangeConstraint>& ranges) {
  if (a.size() != sizes.size() || b.size() != sizes.size()) return StrideMatch::unknown;
  if (ranges::equal(a, b)) return StrideMatch::same;
  try {
    StrideProver<> prover(sizes, ranges);
    std::vector<std::size_t> doubtful;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (!prover.agree(sizes[axis], a[axis], b[axis])) doubtful.push_back(axis);
    }
    if (doubtful.empty()) return StrideMatch::same;
    const auto differs = [&](std::size_t axis) { return prover.differ(sizes[axis], a[axis], b[axis]); };
    if (ranges::any_of(doubtful, differs)) return StrideMatch::different;
    for (const Expr& size : sizes) prover.assume_long(size);
    return ranges::any_of(doubtful, differs) ? StrideMatch::different_on_long_axes : StrideMatch::unknown;
  } catch (const Error&) {
    return StrideMatch::unknown;
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
