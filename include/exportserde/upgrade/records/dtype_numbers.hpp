// ExecuTorch: the dtypes after bfloat16 have other numbers than in PyTorch.
#pragma once

#include <cstdint>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/schema/program.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

template <class = void>
[[EXPORTSERDE_COLD]] void each_dtype(GraphModule& module, FunctionRef<void(ScalarType&)> visit) {
  const auto in = [&](Argument& argument) {
    if (ScalarType* dtype = argument.get_if(as_scalar_type)) visit(*dtype);
  };
  const auto in_ends = [&](auto& owner) {
    for (Argument& input : owner.inputs) in(input);
    for (Argument& output : owner.outputs) in(output);
  };
  for_each_graph(module.graph, [&](Graph& graph) {
    for (auto& item : graph.tensor_values) visit(item.second.dtype);
    in_ends(graph);
    for (Node& node : graph.nodes) {
      for (NamedArgument& input : node.inputs) in(input.arg);
    }
  });
  for (InputSpec& spec : module.signature.input_specs) {
    if (auto* input = spec.get_if(user_input)) in(input->arg);
  }
  for (OutputSpec& spec : module.signature.output_specs) {
    if (auto* output = spec.get_if(user_output)) in(output->arg);
  }
  for (ModuleCallEntry& entry : module.module_call_graph) {
    if (entry.signature) in_ends(*entry.signature);
  }
}

template <class = void>
void dtype_numbers(GraphModule& module) {
  each_dtype(module, [](ScalarType& dtype) { dtype = from_executorch(static_cast<std::int64_t>(dtype)); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
