// A caller's step from one version of an operator set to the next.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "exportserde/schema/graph.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Rewrites the calls of one operator, whose meaning changed with a version of its operator set.
struct OperatorUpgrader {
  std::string opset = "aten";
  std::int64_t version{};  ///< The first that has the new meaning.
  std::string target{};    ///< As in the older program, such as `torch.ops.aten.div.Tensor`.
  /// Returns the nodes that take the place of a call. It describes any new values in the tables of the graph, whose
  /// `nodes` it must leave alone.
  std::function<std::vector<Node>(Node call, Graph& graph)> replace{};
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
