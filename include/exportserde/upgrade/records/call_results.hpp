// Before 2.7, and in ExecuTorch: a higher-order call that returns a tuple of one tensor has a list as its output.
// Later it has the tensor, and `is_hop_single_tensor_return` tells it from a call that returns the tensor bare.
#pragma once

#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/ops/higher_order.hpp"
#include "exportserde/schema/graph.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

template <class = void>
[[EXPORTSERDE_COLD]] void call_results(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (!is_higher_order(node) || node.is_hop_single_tensor_return) continue;
    const bool has_one = node.outputs.size() == 1;
    node.is_hop_single_tensor_return = has_one && !node.outputs[0].is(as_tensors);
    if (!has_one || !node.outputs[0].is(as_tensors)) continue;
    const std::vector<Argument> list = std::exchange(node.outputs, {});
    for (const TensorArgument& tensor : list[0].get(as_tensors)) node.outputs.push_back({as_tensor, tensor});
  }
}

/// Whether a node returns a tuple with one item.
inline bool returns_tuple_of_one(const Node& node) {
  return is_higher_order(node) && node.outputs.size() == 1 && !node.is_hop_single_tensor_return.value_or(true);
}

/// Also gives no output to a call that returns None, and no name to a positional argument of a higher-order call:
/// that is how those releases tell.
template <class = void>
[[EXPORTSERDE_COLD]] void to_old_call_results(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.outputs.size() == 1 && node.outputs[0].is(as_none)) node.outputs.clear();
    if (returns_tuple_of_one(node) && node.outputs[0].is(as_tensor))
      node.outputs[0] = Argument{as_tensors, {node.outputs[0].get(as_tensor)}};
    if (!is_higher_order(node)) continue;
    for (NamedArgument& input : node.inputs) {
      if (input.kind == ArgumentKind::POSITIONAL) input.name.clear();
    }
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
