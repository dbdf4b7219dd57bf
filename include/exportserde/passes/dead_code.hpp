// Removing calls that have no effect on what a model returns or changes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "exportserde/model/model.hpp"
#include "exportserde/passes/api.hpp"
#include "exportserde/passes/effects.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
bool remove_dead_nodes(GraphModule& module, Graph& graph, const OpSignatures& signatures) {
  bool changed = false;
  for (Node& node : graph.nodes) {
    for_each_subgraph(node,
                      [&](GraphArgument& inner) { changed |= remove_dead_nodes(module, *inner.graph, signatures); });
  }
  AliasGroups<> groups(graph, signatures);
  Dict<bool> needed;
  const auto need = [&](const std::string& name) { needed[name] = groups.of(name).is_read = true; };
  const auto is_seen_later = [&](const std::string& name) {
    return groups.of(name).is_read || groups.of(name).has_input;
  };
  for_each_name_in(graph.outputs, need);
  if (&graph == &module.graph) for_each_preserved_name(module, need);

  std::vector<bool> is_dead(graph.nodes.size());
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const Effects& effects = groups.effects(i);
    bool is_live = effects.is_observable || std::ranges::any_of(effects.written, is_seen_later);
    for_each_name_in(graph.nodes[i].outputs,
                     [&](const std::string& name) { is_live = is_live || needed.contains(name); });
    if (is_live) for_each_use(graph.nodes[i], need);
    is_dead[i] = !is_live;
  }
  return erase_nodes(graph, is_dead) || changed;
}

}  // namespace detail

template <class>
bool remove_dead_code(Model& model, const OpSignatures& signatures) {
  return detail::remove_dead_nodes(model.program.graph_module, model.program.graph_module.graph, signatures);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
