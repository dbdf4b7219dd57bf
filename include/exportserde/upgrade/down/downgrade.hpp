// Writing a program for an earlier release of PyTorch, or for ExecuTorch.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/upgrade/down/executorch_text.hpp"
#include "exportserde/upgrade/records/allocated_lists.hpp"
#include "exportserde/upgrade/records/call_results.hpp"
#include "exportserde/upgrade/records/scan_axes.hpp"
#include "exportserde/upgrade/releases.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// Before 2.8 an optional tensor is written as the tensor, or as None.
inline void to_plain_optionals(Graph& graph) {
  const auto unwrap = [](Argument& argument) {
    const OptionalTensorArgument* optional = argument.get_if(as_optional_tensor);
    if (optional == nullptr) return;
    argument = optional->is(as_none) ? Argument{as_none, true} : Argument{as_tensor, optional->get(as_tensor)};
  };
  for (Node& node : graph.nodes) {
    for (NamedArgument& input : node.inputs) unwrap(input.arg);
    for (Argument& output : node.outputs) unwrap(output);
  }
}

inline void warn_of_dropped_fields(const ExportedProgram& program, Format format, std::vector<std::string>& warnings) {
  const auto warn_if = [&](bool is_there, std::int64_t since, std::string_view what) {
    if (is_there && predates(program.schema_version, since))
      warnings.push_back(concat({to_string(format), " has no place for ", what, ", so that is dropped"}));
  };
  const GraphModule& module = program.graph_module;
  bool has_field_names = !module.treespec_namedtuple_fields.empty();
  for_each_tree_node(module, [&](const TreeSpec& spec) {
    has_field_names =
        has_field_names || (is_registered_namedtuple(spec) && spec.metadata.contains(namedtuple_fields_key));
  });
  warn_if(!program.guards_code.empty(), 14, "the guards on the inputs");
  warn_if(has_field_names, 7, "the field names of namedtuples");
  warn_if(!module.metadata.empty(), 0, "the metadata of the graph module");
}

/// ExecuTorch looks for the values in a submodule's signature before it has the graph, so it loads no such program.
inline void drop_submodule_signatures(GraphModule& module, std::vector<std::string>& warnings) {
  for (ModuleCallEntry& entry : module.module_call_graph) {
    if (entry.fqn.empty() || !entry.signature) continue;
    entry.signature.reset();
    warnings.push_back(
        concat({"executorch cannot load the call signature of ", quote(entry.fqn), ", so that is dropped"}));
  }
}

/// The JSON of a program that has passed the `ExpressibilityCheck`, in the version that it now claims.
template <class = void>
std::string downgraded_text(ExportedProgram program, Format format, const WriteOptions& options,
                            const Dict<std::string>& size_spellings) {
  const SchemaVersion version = program.schema_version;
  const bool is_executorch = format == Format::executorch;
  for_each_graph(program.graph_module.graph, [&](Graph& graph) {
    if (predates(version, 8)) to_plain_optionals(graph);
    if (!predates(version, 7)) return;
    to_old_call_results(graph);
    is_executorch ? to_allocation_names(graph) : to_old_scan_axes(graph);
  });
  std::vector<json::FieldName> lacking;
  for (const auto& [field, minor] : later_fields) {
    if (predates(version, minor) && !(is_executorch && field.field == "name")) lacking.push_back(field);
  }
  const bool is_terse = predates(version, 7);
  const json::Dialect dialect{.omits_unset_fields = is_terse, .has_bare_non_finite = is_terse, .lacks = lacking};
  if (is_executorch) return executorch_text(std::move(program), options, dialect, size_spellings);
  return json::Writer(options, dialect).write_document(program);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
