// Counting the calls of each operator.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "exportserde/graph/api.hpp"
#include "exportserde/ops/op_lists.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template <class>
Dict<std::size_t> count_operators(const Model& model, const std::vector<std::string>& except) {
  const detail::OperatorSet skipped(except);
  Dict<std::size_t> counts;
  for_each_graph(model.program.graph_module.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (!skipped.contains(op_name(node.target))) ++counts[op_name(node.target)];
    }
  });
  return counts;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
