// ExecuTorch: an out variant that writes to a list of tensors names the node that allocates them, which is no value.
// In memory it has the list itself, so that every name that a graph uses is defined.
#pragma once

#include <cstddef>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/schema/planned_memory.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

inline bool allocates_list(const Node& node) {
  return node.target == allocation_target && !node.inputs.empty() && node.inputs[0].name == "alloc_list";
}

template <class = void>
[[EXPORTSERDE_COLD]] void allocated_lists(Graph& graph) {
  Dict<Node*> unused;
  Node* unnamed = nullptr;  // Before 1.0 nodes have no names, and an allocation comes right before its use.
  for (Node& node : graph.nodes) {
    if (allocates_list(node)) (node.name ? unused[*node.name] : unnamed) = &node;
    for (NamedArgument& input : node.inputs) {
      const TensorArgument* tensor = input.arg.get_if(as_tensor);
      if (tensor == nullptr || graph.tensor_values.contains(tensor->name)) continue;
      Node** named = unused.find(tensor->name);
      Node* allocation = std::exchange(named != nullptr ? *named : unnamed, nullptr);
      if (allocation == nullptr) continue;
      allocation->name = tensor->name;
      input.arg = {as_tensors, tensor_outputs(*allocation)};
    }
  }
}

/// The first node to take a whole allocated list is the one that fills it.
template <class = void>
[[EXPORTSERDE_COLD]] void to_allocation_names(Graph& graph) {
  Dict<Node*> unused;  // By the first tensor.
  std::size_t count = 0;
  for (Node& node : graph.nodes) {
    if (allocates_list(node)) {
      // ExecuTorch numbers allocations as it loads them, whatever names the file has.
      if (!node.name) node.name = count == 0 ? "alloc" : concat({"alloc_", count});
      if (const auto tensors = tensor_outputs(node); !tensors.empty()) unused[tensors[0].name] = &node;
    }
    if (node.target == allocation_target) ++count;
    for (NamedArgument& input : node.inputs) {
      const auto* list = input.arg.get_if(as_tensors);
      Node** found = list != nullptr && !list->empty() ? unused.find(list->front().name) : nullptr;
      const Node* allocation = found != nullptr ? std::exchange(*found, nullptr) : nullptr;
      if (allocation == nullptr || *list != tensor_outputs(*allocation)) continue;
      input.arg = {as_tensor, {*allocation->name}};
    }
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
