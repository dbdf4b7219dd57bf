// The expression tree of a symbolic size, a symbolic scalar or a guard.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/checked.hpp"
#include "exportserde/core/function_ref.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/symbolic/symbol_names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// The kind of a leaf or an operation in an `Expr`. Operations mean what they do in Python. As in sympy, `a - b` is the
/// sum of `a` and the product of -1 and `b`.
enum class ExprKind : std::uint8_t {
  // No operands.
  integer,
  real,
  boolean,
  symbol,
  // One or more.
  add,
  multiply,
  min,
  max,
  logical_and,
  logical_or,
  // Two.
  divide,       ///< Exact, as in sympy: `s0/2` is an integer when `s0` is even.
  true_divide,  ///< In floating point.
  floor_divide,
  modulo,
  power,
  bit_and,
  bit_or,
  bit_xor,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  // One.
  logical_not,
  abs,
  floor,
  ceil,
  trunc,
  round,
  to_float,
  // Three: a condition, the value if it holds, and the value if not.
  where,
  /// Another function that PyTorch knows, such as `OpaqueUnaryFn_sqrt`. `Expr::name` says which.
  function,
};

/// A size, a number or a condition that may have symbols, as an immutable tree. Copies are cheap, and an integer takes
/// no allocation.
class Expr {
 public:
  Expr() = default;
  template <std::integral Whole>
    requires(!std::same_as<Whole, bool>)
  Expr(Whole number) : integer_(static_cast<std::int64_t>(number)) {}  // NOLINT(*-explicit-*): sizes are written bare

  /// A float literal.
  static Expr real(double number) { return {ExprKind::real, {.real = number}}; }
  /// `True` or `False`.
  static Expr boolean(bool truth) { return {ExprKind::boolean, {.real = truth ? 1.0 : 0.0}}; }
  /// `assumptions` are sympy's keyword arguments. Without them, `to_sympy` takes PyTorch's for a name of this kind.
  static Expr symbol(std::string name, std::optional<std::string> assumptions = {}) {
    return {ExprKind::symbol, {.name = std::move(name), .assumptions = std::move(assumptions)}};
  }
  /// An operation, with no simplification. `name` is sympy's class, where several have the same meaning.
  /// Throws if the number of operands is wrong or the tree is deeper than 256.
  static Expr apply(ExprKind kind, std::vector<Expr> operands, std::string name = {});

  /// Which literal or operation this is, or that it is a symbol.
  [[nodiscard]] ExprKind kind() const { return kind_; }
  /// The operands of an operation. A literal or a symbol has none.
  [[nodiscard]] std::span<const Expr> operands() const { return body().operands; }
  /// The name of a symbol or a function.
  [[nodiscard]] const std::string& name() const { return body().name; }
  /// sympy's keyword arguments for a symbol, if it was given any.
  [[nodiscard]] const std::optional<std::string>& assumptions() const { return body().assumptions; }
  /// The value of an integer literal; nothing for any other expression.
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    return kind_ == ExprKind::integer ? std::optional(integer_) : std::nullopt;
  }
  /// The value of an integer, real or boolean literal. Throws for any other expression.
  [[nodiscard]] double literal() const {
    if (kind_ > ExprKind::boolean)
      detail::fail(ErrorCode::invalid_argument, {"expected a number, found a symbolic one"});
    return kind_ == ExprKind::integer ? static_cast<double>(integer_) : body().real;
  }
  /// The number of leaves and operations.
  [[nodiscard]] std::size_t node_count() const { return body().node_count; }

  /// Compares the trees, not the values: `a + b` differs from `b + a`.
  friend bool operator==(const Expr& a, const Expr& b) {
    if (a.kind_ != b.kind_ || a.integer_ != b.integer_) return false;
    if (a.body_ == b.body_) return true;
    const bool is_named = a.kind_ == ExprKind::symbol || a.kind_ == ExprKind::function;
    return (!is_named || a.name() == b.name()) && a.body().real == b.body().real &&
           a.body().operands == b.body().operands;
  }

 private:
  struct Body {
    double real = 0;
    std::string name{};
    std::optional<std::string> assumptions{};
    std::vector<Expr> operands{};
    std::size_t height = 0;
    std::size_t node_count = 1;
  };

  Expr(ExprKind kind, Body parts) : kind_(kind), body_(std::make_shared<const Body>(std::move(parts))) {}

  [[nodiscard]] const Body& body() const {
    static const Body none;
    return body_ ? *body_ : none;
  }

  ExprKind kind_ = ExprKind::integer;
  std::int64_t integer_ = 0;
  std::shared_ptr<const Body> body_;
};

namespace detail {

inline constexpr std::size_t max_expr_height = 256;

constexpr bool takes_operands(ExprKind kind, std::size_t count) {
  if (kind < ExprKind::add) return false;
  if (kind < ExprKind::divide || kind == ExprKind::function) return count >= 1;
  if (kind < ExprKind::logical_not) return count == 2;
  return count == (kind == ExprKind::where ? 3 : 1);
}

constexpr bool is_comparison(ExprKind kind) { return kind >= ExprKind::equal && kind <= ExprKind::greater_equal; }

/// A flat sum or product of two, with their integers folded into one. That comes last in a sum, first in a product.
inline Expr combined(ExprKind kind, const Expr& a, const Expr& b) {
  const bool is_sum = kind == ExprKind::add;
  const std::int64_t neutral = is_sum ? 0 : 1;
  std::int64_t constant = neutral;
  std::vector<Expr> parts;
  for (const Expr* side : {&a, &b}) {
    for (const Expr& part : side->kind() == kind ? side->operands() : std::span(side, 1)) {
      if (const auto number = part.integer()) {
        constant = is_sum ? checked_add(constant, *number) : checked_multiply(constant, *number);
      } else {
        parts.push_back(part);
      }
    }
  }
  if (parts.empty() || (!is_sum && constant == 0)) return constant;
  if (constant != neutral) parts.emplace(is_sum ? parts.end() : parts.begin(), constant);
  return parts.size() == 1 ? parts[0] : Expr::apply(kind, std::move(parts));
}

}  // namespace detail

inline Expr Expr::apply(ExprKind kind, std::vector<Expr> operands, std::string name) {
  if (!detail::takes_operands(kind, operands.size())) {
    detail::fail(ErrorCode::malformed,
                 {name.empty() ? "the operation" : name, " does not take ", operands.size(), " operands"});
  }
  Body parts{.name = std::move(name), .operands = std::move(operands)};
  for (const Expr& operand : parts.operands) {
    parts.height = (std::max)(parts.height, operand.body().height + 1);
    parts.node_count += operand.node_count();
  }
  if (parts.height > detail::max_expr_height) detail::fail(ErrorCode::limit, {"an expression is nested too deeply"});
  return {kind, std::move(parts)};
}

/// Arithmetic that folds integers, and throws if those overflow.
///
///     const Expr length = 2 * Expr::symbol("s0") + 1;
inline Expr operator+(const Expr& a, const Expr& b) { return detail::combined(ExprKind::add, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return detail::combined(ExprKind::multiply, a, b); }
inline Expr operator-(const Expr& a) { return a.kind() == ExprKind::real ? Expr::real(-a.literal()) : Expr(-1) * a; }
inline Expr operator-(const Expr& a, const Expr& b) { return a + -b; }

/// Calls `function(name)` for each occurrence of a symbol, from left to right.
///
///     for_each_symbol(expr, [](const std::string& name) { std::cout << name; });
template <class Function>
void for_each_symbol(const Expr& expr, Function&& function) {
  if (expr.kind() == ExprKind::symbol) function(expr.name());
  for (const Expr& operand : expr.operands()) for_each_symbol(operand, function);
}

namespace detail {

inline bool has_symbol(const Expr& expr, FunctionRef<bool(const std::string& name)> test) {
  if (expr.kind() == ExprKind::symbol) return test(expr.name());
  return ranges::any_of(expr.operands(), [&](const Expr& operand) { return has_symbol(operand, test); });
}

bool has_symbol_in(const Expr& expr, const auto& names) {
  return has_symbol(expr, [&](const std::string& name) { return names.contains(name); });
}

/// Whether `names` has every symbol of the expression.
bool is_bound(const Expr& expr, const auto& names) {
  return !has_symbol(expr, [&](const std::string& name) { return !names.contains(name); });
}

}  // namespace detail

}  // namespace exportserde::inline EXPORTSERDE_ABI
