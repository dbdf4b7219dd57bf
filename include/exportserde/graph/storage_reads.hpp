// Whether a graph addresses the storage of a weight, and not only its elements.
#pragma once

#include <string_view>
#include <utility>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/traverse.hpp"
#include "exportserde/graph/value_names.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/ops/op_signatures.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Whether a call such as `as_strided` gets a weight or a view of one, and so may read its storage beyond its elements.
template <class = void>
bool reaches_into_storages(const Graph& graph, NameSet aliases) {
  const OpSignatures signatures;
  for (const Node& node : graph.nodes) {
    if (!uses_any(node, aliases)) continue;
    const std::string_view op = op_name(node.target);
    bool reaches = op.find(".as_strided") != std::string_view::npos || op.find(".resize") != std::string_view::npos ||
                   op.starts_with("aten.set") || op.starts_with("aten._reshape_alias") ||
                   op.find("storage_offset") != std::string_view::npos;
    for_each_subgraph(node, [&](const GraphArgument& inner) {
      NameSet inputs;
      for_each_name_in(inner.graph->inputs, inputs);
      reaches = reaches || reaches_into_storages(*inner.graph, std::move(inputs));
    });
    if (reaches) return true;
    const OpSignature* signature = signatures.find(node.target);
    if (signature != nullptr &&
        ranges::all_of(signature->results, [](const OpParameter& r) { return r.alias.empty(); }))
      continue;
    for_each_name_in(node.outputs, aliases);
  }
  return false;
}

template <class = void>
bool reaches_into_weights(const GraphModule& module) {
  NameSet values;
  for (const InputSpec& spec : module.signature.input_specs) {
    if (const auto place = weight_place(spec)) values.insert(*place->value);
  }
  return reaches_into_storages(module.graph, std::move(values));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
