// Following values through passes that rename or replace them.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/graph/value_names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Every pass keeps the values that the call signature of a module names, and keeps those names current. A watch is
/// such a signature, for a module whose path no Python attribute has.
inline constexpr std::string_view watch_path = "<watched>";

/// `names` are tensors of the top graph. Each stands for its contents right after the call that gives it.
template <class = void>
void watch_values(GraphModule& module, const std::vector<std::string>& names) {
  ModuleCallSignature signature;
  for (const std::string& name : names) signature.outputs.push_back(tensor_named(name));
  module.module_call_graph.push_back({std::string(watch_path), std::move(signature)});
}

/// Ends the last watch, and returns the names that its values have now.
template <class = void>
std::vector<std::string> end_watch(GraphModule& module) {
  std::vector<std::string> names;
  for_each_name_in(module.module_call_graph.back().signature->outputs,
                   [&](const std::string& name) { names.push_back(name); });
  module.module_call_graph.pop_back();
  return names;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
