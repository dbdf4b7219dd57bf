// 2.16: under the same schema number, a symbolic bool may be in a signature or among several results, and a
// higher-order call may have no results.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/value_names.hpp"
#include "exportserde/upgrade/down/expressible.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

inline bool has_no_results(const Node& node) { return is_higher_order(node) && node.outputs.empty(); }

/// The first place with a symbolic bool that only 2.16 reads there; empty if there is none.
template <class = void>
[[EXPORTSERDE_COLD]] std::string place_of_late_bool(const GraphModule& module) {
  const auto has_bool = [](const std::vector<Argument>& arguments) {
    return ranges::any_of(arguments, [](const Argument& argument) { return argument.is(as_sym_bool); });
  };
  if (has_bool(module.graph.outputs)) return "the outputs of the graph";
  for (const ModuleCallEntry& entry : module.module_call_graph) {
    if (entry.signature && (has_bool(entry.signature->inputs) || has_bool(entry.signature->outputs)))
      return "the call signature of " + quote(entry.fqn);
  }
  std::string place;
  for_each_graph(module.graph, [&](const Graph& graph) {
    for (std::size_t i = 0; i < graph.nodes.size() && place.empty(); ++i) {
      const Node& node = graph.nodes[i];
      if ((node.outputs.size() > 1 || returns_tuple_of_one(node)) && has_bool(node.outputs))
        place = "the results of " + node_place(node, i);
    }
  });
  return place;
}

template <class = void>
[[EXPORTSERDE_COLD]] bool has_forms_of_2_16(const ExportedProgram& program) {
  return !place_of_late_bool(program.graph_module).empty() || has_node(program.graph_module.graph, &has_no_results);
}

/// Earlier releases load a call without results only if it says that it returns None. The bools they cannot load.
template <class = void>
[[EXPORTSERDE_COLD]] void to_forms_before_2_16(ExportedProgram& program, Format format) {
  if (const std::string place = place_of_late_bool(program.graph_module); !place.empty()) {
    fail(ErrorCode::unsupported,
         {"there is a symbolic bool in ", place, ", which ", to_string(format), " lacks; torch-2.16 has that"});
  }
  for_each_graph(program.graph_module.graph, [](Graph& graph) {
    for (Node& node : graph.nodes) {
      if (has_no_results(node)) node.outputs.push_back({as_none, true});
    }
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
