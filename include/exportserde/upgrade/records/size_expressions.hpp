// Before 2.6, and in ExecuTorch: size expressions are infix text, instead of sympy's constructors.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/graph/traverse.hpp"
#include "exportserde/symbolic/api.hpp"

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
void each_size_text(Graph& top, FunctionRef<void(std::string&)> visit) {
  const auto if_symbolic = [&](auto& value) {
    if (SymExpr* expression = value.get_if(as_expr)) visit(expression->expr_str);
  };
  for_each_graph(top, [&](Graph& graph) {
    for (auto& item : graph.sym_int_values) if_symbolic(item.second);
    for (auto& item : graph.sym_bool_values) if_symbolic(item.second);
    for (auto& [name, meta] : graph.tensor_values) {
      for (SymInt& size : meta.sizes) if_symbolic(size);
      for (SymInt& stride : meta.strides) if_symbolic(stride);
      if_symbolic(meta.storage_offset);
    }
  });
}

using SpellSize = FunctionRef<std::string(const std::string& text, const std::optional<Expr>& parsed)>;

/// Replaces the text of each size by what `known` has for it. A text that is new there goes to `spell`.
template <class = void>
[[EXPORTSERDE_COLD]] void respell_sizes(Graph& top, Dict<std::string>& known, SpellSize spell) {
  each_size_text(top, [&](std::string& text) {
    const auto [item, is_new] = known.try_emplace(text);
    if (is_new) item->second = spell(text, parsed_expression(text));
    text = item->second;
  });
}

/// `spellings`, if it is given, receives the text that each expression had, by its present one.
template <class = void>
[[EXPORTSERDE_COLD]] void size_expressions(Graph& top, Dict<std::string>* spellings) {
  Dict<std::string> converted;
  respell_sizes(top, converted, [&](const std::string& text, const std::optional<Expr>& parsed) {
    std::string present = parsed ? to_sympy(*parsed) : text;
    if (spellings != nullptr) (*spellings)[present] = text;
    return present;
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
