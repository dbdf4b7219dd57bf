// 2.1: `equality_constraints` lists the axes of inputs that must have one size. Later they share a symbol.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/symbol_names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// The symbol that is the size of an axis, given as `[input, index]`; empty if the size is anything else.
[[EXPORTSERDE_COLD]] inline std::string axis_symbol(Json& graph, const Json& axis) {
  const Json& sizes = graph.at("tensor_values").at(axis.at(0).get<std::string>()).at("sizes");
  const Json* expression = sizes.at(static_cast<std::size_t>(axis.at(1).get<std::int64_t>())).find("as_expr");
  if (expression == nullptr) return {};
  const auto& text = expression->at("expr_str").get<std::string>();
  constexpr std::size_t longest = 32;  // The symbol is about to be copied into any number of expressions.
  return text.size() <= longest && is_identifier(text) ? text : std::string();
}

template <class = void>
[[EXPORTSERDE_COLD]] void equal_sizes(OldProgram& old) {
  const Json pairs = take(old.json, "equality_constraints");
  if (pairs.is_null()) return;
  Dict<std::string> same_as;  // A forest, whose paths get shorter with each search.
  const auto representative = [&](std::string_view symbol) {
    std::string name(symbol);
    while (std::string* parent = same_as.find(name)) {
      if (const std::string* grandparent = same_as.find(*parent)) *parent = *grandparent;
      name = *parent;
    }
    return name;
  };
  for (const Json& pair : pairs.get<Json::List>()) {
    const std::string first = representative(axis_symbol(old.graph(), pair.at(0)));
    const std::string second = representative(axis_symbol(old.graph(), pair.at(1)));
    if (first.empty() != second.empty()) {
      old.warn({"the constraint that the axes ", to_json(pair), " have one size is dropped: only one is a symbol"});
    } else if (first != second) {
      same_as[second] = first;
    }
  }
  if (!same_as.empty()) rename_symbols(old, representative);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
