// Which nodes of a graph are needed.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "exportserde/core/function_ref.hpp"
#include "exportserde/graph/resolved_graph.hpp"
#include "exportserde/graph/value_names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Flags each node that is no root, and whose results neither a later live node nor the caller needs. `needed` has the
/// names that are used outside the graph. The nodes are asked about from the last to the first, and `on_needed` hears
/// of each name that the outputs or a live node use.
template <class = void>
std::vector<bool> dead_nodes(
    const Graph& graph, NameSet needed, FunctionRef<bool(std::size_t)> is_root,
    FunctionRef<void(const std::string&)> on_needed = [](const std::string&) {}) {
  for (const std::string& name : needed) on_needed(name);
  const auto need = [&](const std::string& name) {
    needed.insert(name);
    on_needed(name);
  };
  for_each_name_in(graph.outputs, need);
  std::vector<bool> is_dead(graph.nodes.size());
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    bool is_live = is_root(i);
    for_each_name_in(graph.nodes[i].outputs,
                     [&](const std::string& name) { is_live = is_live || needed.contains(name); });
    if (is_live) for_each_use(graph.nodes[i], need);
    is_dead[i] = !is_live;
  }
  return is_dead;
}

/// The tensors that a call takes, in order.
template <class = void>
std::vector<const Value*> tensor_operands(const Call& call) {
  std::vector<const Value*> all;
  for (const Operand& operand : call.arguments) {
    for (const Value* value : operand.values) {
      if (value != nullptr && value->kind == ValueKind::tensor) all.push_back(value);
    }
  }
  return all;
}

/// The tensors that the calls of a graph give. Of several results, formulas may lack those that nothing uses.
template <class = void>
std::vector<std::string> result_names(const ResolvedGraph& graph) {
  std::vector<std::string> names;
  for (const Value& value : graph.values()) {
    if (value.producer == nullptr || value.kind != ValueKind::tensor) continue;
    if (value.producer->results.size() == 1 || value.is_used()) names.emplace_back(value.name);
  }
  return names;
}

/// The values of a graph and the items of its lists, which is what a pass may spend work on.
inline std::size_t mentions_in(const ResolvedGraph& graph) {
  std::size_t count = graph.values().size() + graph.outputs().size();
  for (const Call& call : graph.calls()) {
    for (const Operand& operand : call.arguments) count += operand.is_list() ? operand.values.size() : 0;
  }
  return count;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
