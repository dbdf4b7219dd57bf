// Bounds on an expression, from the ranges of its symbols.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "exportserde/core/compiler.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/symbolic/evaluate.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// Interval arithmetic on integers, in which the largest one and its negation stand for infinity.
template <class = void>
class Bounder {
 public:
  static constexpr std::int64_t infinity = (std::numeric_limits<std::int64_t>::max)();

  struct Interval {
    std::int64_t low = -infinity;
    std::int64_t high = infinity;
  };

  explicit Bounder(const Dict<RangeConstraint>& ranges) : ranges_(&ranges) {}

  static bool is_finite(std::int64_t value) { return value > -infinity && value < infinity; }
  static Interval hull(Interval a, Interval b) { return {(std::min)(a.low, b.low), (std::max)(a.high, b.high)}; }
  static Interval magnitude(Interval a) {
    return {(std::max)({a.low, -a.high, std::int64_t{0}}), (std::max)(-a.low, a.high)};
  }
  /// The range of an operation on two values of these ranges.
  static Interval combined(ExprKind kind, Interval a, Interval b) { return outward(binary(kind, a, b)); }

  [[nodiscard]] Interval declared(std::string_view key) const {
    const RangeConstraint* range = ranges_->find(key);
    if (range == nullptr) return {};
    return outward({range->min_val.value_or(-infinity), range->max_val.value_or(infinity)});
  }

  [[nodiscard]] Interval of(const Expr& expr) const {
    const ExprKind kind = expr.kind();
    const auto operands = expr.operands();
    if (is_comparison(kind)) return {0, 1};
    switch (kind) {
      case ExprKind::integer: return outward({*expr.integer(), *expr.integer()});
      case ExprKind::real:
      case ExprKind::boolean: return around(expr.literal());
      case ExprKind::symbol: return declared(expr.name());
      case ExprKind::logical_and:
      case ExprKind::logical_or:
      case ExprKind::logical_not: return {0, 1};
      case ExprKind::where: return hull(of(operands[1]), of(operands[2]));
      case ExprKind::abs: return magnitude(of(operands[0]));
      case ExprKind::power: return power(of(operands[0]), operands[1].integer().value_or(-1));
      case ExprKind::function: return {};
      default: break;
    }
    Interval result = of(operands[0]);  // Rounding stays within integer bounds.
    for (const Expr& operand : operands.subspan(1)) result = combined(kind, result, of(operand));
    return result;
  }

 private:
  /// A bound that overflowed says nothing, whichever way it went.
  static Interval outward(Interval a) {
    return {is_finite(a.low) ? a.low : -infinity, is_finite(a.high) ? a.high : infinity};
  }
  static Interval negated(Interval a) { return {-a.high, -a.low}; }
  static Interval around(double x) {
    if (std::isnan(x) || std::abs(x) >= 0x1p62) return {};
    return {static_cast<std::int64_t>(std::floor(x)), static_cast<std::int64_t>(std::ceil(x))};
  }

  static std::int64_t plus(std::int64_t a, std::int64_t b) {
    std::int64_t sum = 0;
    return !is_finite(a) || !is_finite(b) || add_overflows(a, b, sum) ? infinity : sum;
  }

  static std::int64_t times(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    if (!multiply_overflows(a, b, product)) return product;
    return (a < 0) == (b < 0) ? infinity : -infinity;
  }

  static Interval product(Interval a, Interval b) {
    const auto [low, high] =
        std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
    return outward({low, high});
  }

  static Interval power(Interval base, std::int64_t exponent) {
    if (exponent < 0 || exponent > 64) return {};
    if (exponent % 2 == 0) base = magnitude(base);
    Interval result{1, 1};
    while (exponent-- > 0) result = product(result, base);
    return result;
  }

  static Interval floor_quotient(Interval a, Interval b) {
    if (b.low > b.high) return {};
    if (b.high < 0) return floor_quotient(negated(a), negated(b));
    if (b.low <= 0) return {a.low >= 0 && b.low == 0 ? 0 : -infinity, infinity};
    return {is_finite(a.low) ? floor_divide(a.low, a.low < 0 ? b.low : b.high) : -infinity,
            is_finite(a.high) ? floor_divide(a.high, a.high < 0 ? b.high : b.low) : infinity};
  }

  static Interval binary(ExprKind kind, Interval a, Interval b) {
    switch (kind) {
      case ExprKind::add: return {plus(a.low, b.low), plus(a.high, b.high)};
      case ExprKind::multiply: return product(a, b);
      case ExprKind::min: return {(std::min)(a.low, b.low), (std::min)(a.high, b.high)};
      case ExprKind::max: return {(std::max)(a.low, b.low), (std::max)(a.high, b.high)};
      case ExprKind::floor_divide: return floor_quotient(a, b);
      case ExprKind::divide:
      case ExprKind::true_divide: return {floor_quotient(a, b).low, -floor_quotient(negated(a), b).low};
      case ExprKind::modulo:
        if (b.low >= 0) return {0, (std::min)(a.low >= 0 ? a.high : infinity, plus(b.high, -1))};
        return {plus(b.low, 1), b.high <= 0 ? 0 : plus(b.high, -1)};
      default: return {};
    }
  }

  const Dict<RangeConstraint>* ranges_;
};

}  // namespace detail

template <class>
RangeConstraint bounds(const Expr& expr, const Dict<RangeConstraint>& ranges) {
  const detail::Bounder<> bounder(ranges);
  const auto derived = bounder.of(expr);
  const auto declared = bounder.declared(to_string(expr));
  const auto if_finite = [](std::int64_t value) {
    return detail::Bounder<>::is_finite(value) ? std::optional(value) : std::nullopt;
  };
  return {if_finite((std::max)(derived.low, declared.low)), if_finite((std::min)(derived.high, declared.high))};
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
