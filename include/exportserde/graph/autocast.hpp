// Whether the dtypes that a program records can be relied on.
#pragma once

#include <string_view>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/ops/higher_order.hpp"
#include "exportserde/schema/program.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Up to PyTorch 2.7, values in and after an autocast block are described as if it were switched off.
template <class = void>
bool has_unreliable_dtypes(const ExportedProgram& program) {
  if (!is_among(std::string_view(program.torch_version).substr(0, 4), {"<=2.", "2.5.", "2.6.", "2.7."})) return false;
  bool autocasts = false;
  for_each_graph(program.graph_module.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) autocasts = autocasts || autocasts_inside(node, false);
  });
  return autocasts;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
