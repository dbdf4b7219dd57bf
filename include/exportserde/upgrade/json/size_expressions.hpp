// Before 2.6, and in ExecuTorch: size expressions are infix text, instead of sympy's constructors.
#pragma once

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

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
