// Before 2.6, and in ExecuTorch: size expressions are infix text, instead of sympy's constructors.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// An expression that cannot be parsed stays as it is. Judging it is left to `verify`.
template <class = void>
[[EXPORTSERDE_COLD]] std::optional<Expr> parsed_expression(std::string_view text) {
  try {
    return parse_expr(text);
  } catch (const Error&) {
    return {};
  }
}

template <class = void>
[[EXPORTSERDE_COLD]] void size_expressions(OldProgram& old) {
  Dict<std::string> converted;
  each_expression(old.graph(), [&](Json& expression) {
    std::string& text = string_of(expression, "expr_str");
    const auto [known, is_new] = converted.try_emplace(text);
    if (is_new) {
      const std::optional<Expr> parsed = parsed_expression(text);
      known->second = parsed ? to_sympy(*parsed) : text;
      if (old.is_executorch) old.size_spellings[known->second] = text;
    }
    text = known->second;
  });
}

/// Whether sympy reads the infix text as it is meant. It would compare the two sides of `==` at once, for example.
template <class = void>
[[EXPORTSERDE_COLD]] bool is_plain_arithmetic(const Expr& expr) {
  constexpr std::array kinds{ExprKind::integer, ExprKind::symbol,     ExprKind::add,          ExprKind::multiply,
                             ExprKind::power,   ExprKind::modulo,     ExprKind::floor_divide, ExprKind::less,
                             ExprKind::greater, ExprKind::less_equal, ExprKind::greater_equal};
  return std::ranges::find(kinds, expr.kind()) != kinds.end() &&
         std::ranges::all_of(expr.operands(), is_plain_arithmetic<>);
}

/// ExecuTorch reads constructors too, but finds the range of a size only by its infix text.
template <class = void>
[[EXPORTSERDE_COLD]] void to_infix_expressions(Json& graph, const Dict<std::string>& spellings) {
  Dict<std::string> converted;
  each_expression(graph, [&](Json& expression) {
    std::string& text = string_of(expression, "expr_str");
    const auto [known, is_new] = converted.try_emplace(text);
    if (const std::string* original = spellings.find(text)) {
      known->second = *original;
    } else if (is_new) {
      const std::optional<Expr> parsed = parsed_expression(text);
      known->second = parsed && is_plain_arithmetic(*parsed) ? to_string(*parsed) : text;
    }
    text = known->second;
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
