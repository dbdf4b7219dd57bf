// Writing expressions: as infix text for people, and as sympy's constructors for PyTorch.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "exportserde/core/ranges.hpp"
#include "exportserde/core/real_text.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/symbolic/functions.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

inline std::string_view sympy_class(const Expr& expr) {
  return expr.name().empty() ? default_symbolic_function(expr.kind()).sympy : std::string_view(expr.name());
}

template <class = void>
class InfixPrinter {
 public:
  /// PyTorch runs a guard as Python, with no other functions than the builtin ones and those of `math`.
  bool is_guard = false;

  /// In parentheses if it binds less tightly than its place needs.
  [[nodiscard]] std::string print(const Expr& expr, Binding needed = Binding::conditional) const {
    const Text text = spell(expr);
    return text.binding < needed ? concat({"(", text.text, ")"}) : text.text;
  }

 private:
  struct Text {
    std::string text;
    Binding binding = Binding::atom;
  };

  [[nodiscard]] Text spell(const Expr& expr) const {
    const auto operands = expr.operands();
    switch (expr.kind()) {
      case ExprKind::integer: return number(std::to_string(*expr.integer()));
      case ExprKind::real: return number(real_text(expr.literal()));
      case ExprKind::boolean: return {expr.literal() != 0 ? "True" : "False"};
      case ExprKind::symbol: return {expr.name()};
      case ExprKind::add: return sum(expr);
      case ExprKind::multiply: return product(expr);
      case ExprKind::logical_not: return {"not " + print(operands[0], Binding::logical_not), Binding::logical_not};
      case ExprKind::where:
        return {concat({print(operands[1], Binding::logical_or), " if ", print(operands[0], Binding::logical_or),
                        " else ", print(operands[2])}),
                Binding::conditional};
      default: break;
    }
    // Outside a guard, `&` and `|` would be read back as logic.
    if (!is_guard && (expr.kind() == ExprKind::bit_and || expr.kind() == ExprKind::bit_or)) return call(expr);
    const ExprKind kind = is_guard && expr.kind() == ExprKind::true_divide ? ExprKind::divide : expr.kind();
    const auto infix = ranges::find(infix_operators, kind, &InfixOperator::kind);
    return infix == infix_operators.end() ? call(expr) : operation(expr, *infix);
  }

  static Text number(const std::string& text) { return {text, text[0] == '-' ? Binding::sign : Binding::atom}; }

  [[nodiscard]] Text call(const Expr& expr) const {
    const SymbolicFunction* function = expr.kind() == ExprKind::function ? find_symbolic_function(expr.name())
                                                                         : &default_symbolic_function(expr.kind());
    std::string_view name = sympy_class(expr);
    if (expr.kind() == ExprKind::floor) name = "floor";
    if (function != nullptr && is_identifier(function->python)) name = function->python;
    for (const SymbolicFunction& each : symbolic_functions) {
      const bool is_meant = each.kind == expr.kind() && (each.kind != ExprKind::function || each.sympy == expr.name());
      if (is_guard && is_meant && each.python.starts_with("math.")) name = each.python;
    }
    return {concat({name, "(", join(expr.operands(), ", ", [&](const Expr& e) { return print(e); }), ")"})};
  }

  [[nodiscard]] Text operation(const Expr& expr, const InfixOperator& infix) const {
    const bool is_close = infix.binding >= Binding::product && expr.kind() != ExprKind::modulo;
    const Binding inner = infix.binding == Binding::product ? Binding::power : tighter(infix.binding);
    const std::string separator = is_close ? std::string(infix.text) : concat({" ", infix.text, " "});
    return {join(expr.operands(), separator, [&](const Expr& e) { return print(e, inner); }), infix.binding};
  }

  static bool has_minus(const Expr& term) {
    const bool is_product = term.kind() == ExprKind::multiply;
    const Expr& first = is_product ? term.operands()[0] : term;
    if (first.kind() == ExprKind::real) return !is_product && first.literal() < 0;
    const std::int64_t factor = first.integer().value_or(0);
    return factor < 0 && factor != (std::numeric_limits<std::int64_t>::min)();
  }

  [[nodiscard]] Text sum(const Expr& expr) const {
    std::string text;
    for (const Expr& term : expr.operands()) {
      if (text.empty()) {
        text = print(term, Binding::sum);
      } else {
        text += has_minus(term) ? " - " + print(-term, Binding::product) : " + " + print(term, Binding::product);
      }
    }
    return {text, Binding::sum};
  }

  [[nodiscard]] Text product(const Expr& expr) const {
    auto factors = expr.operands();
    const bool is_negation = factors.size() > 1 && factors[0] == Expr(-1);
    if (is_negation) factors = factors.subspan(1);
    const std::string text = join(factors, "*", [&](const Expr& e) { return print(e, Binding::sign); });
    return {is_negation ? "-" + text : text, Binding::product};
  }
};

inline std::string sympy_real(double value) {
  if (std::isinf(value)) return value < 0 ? "-oo" : "oo";
  return std::isnan(value) ? "nan" : concat({"Float('", real_text(value), "', precision=53)"});
}

}  // namespace detail

template <class>
std::string to_string(const Expr& expr) {
  return detail::InfixPrinter<>().print(expr);
}

template <class>
std::string to_sympy(const Expr& expr) {
  using detail::concat;
  const auto operands = expr.operands();
  switch (expr.kind()) {
    case ExprKind::integer: return concat({"Integer(", *expr.integer(), ")"});
    case ExprKind::real: return detail::sympy_real(expr.literal());
    case ExprKind::boolean: return expr.literal() != 0 ? "true" : "false";
    case ExprKind::symbol: {
      const std::string assumptions =
          expr.assumptions().value_or(std::string(detail::default_assumptions(expr.name())));
      return concat({"Symbol('", expr.name(), assumptions.empty() ? "'" : "', ", assumptions, ")"});
    }
    case ExprKind::divide:
      if (operands[0].integer() && operands[1].integer())
        return concat({"Rational(", *operands[0].integer(), ", ", *operands[1].integer(), ")"});
      return concat({"Mul(", to_sympy(operands[0]), ", Pow(", to_sympy(operands[1]), ", Integer(-1)))"});
    case ExprKind::where:
      return concat({"Piecewise(ExprCondPair(", to_sympy(operands[1]), ", ", to_sympy(operands[0]), "), ExprCondPair(",
                     to_sympy(operands[2]), ", true))"});
    default:
      return concat({detail::sympy_class(expr), "(",
                     detail::join(operands, ", ", [](const Expr& operand) { return to_sympy(operand); }), ")"});
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
