// Walking over the names of values in nodes, graphs and modules.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/schema/program.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline Argument tensor_named(std::string name) { return {as_tensor, {std::move(name)}}; }

/// Calls `function(name)` for each value among some arguments.
template <class Arguments, class Function>
void for_each_name_in(Arguments& arguments, Function&& function) {
  for (auto& argument : arguments) for_each_name(argument, [&](auto& name, ValueKind) { function(name); });
}

/// Calls `function(name)` for each value that a node takes.
template <MaybeConst<Node> N, class Function>
void for_each_use(N& node, Function&& function) {
  for (auto& input : node.inputs) for_each_name(input.arg, [&](auto& name, ValueKind) { function(name); });
}

/// Calls `function(name)` for each value that a graph defines, in order.
template <MaybeConst<Graph> G, class Function>
void for_each_definition(G& graph, Function&& function) {
  for_each_name_in(graph.inputs, function);
  for (auto& node : graph.nodes) for_each_name_in(node.outputs, function);
}

/// Calls `function(name)` for each value that the kept call signature of a submodule refers to.
template <MaybeConst<GraphModule> M, class Function>
void for_each_preserved_name(M& module, Function&& function) {
  for (auto& entry : module.module_call_graph) {
    if (!entry.signature) continue;
    for_each_name_in(entry.signature->inputs, function);
    for_each_name_in(entry.signature->outputs, function);
  }
}

/// Calls `function` with a pointer to each member of `Graph` that is a table of values.
template <class Function>
void for_each_table(Function function) {
  function(&Graph::tensor_values);
  function(&Graph::sym_int_values);
  function(&Graph::sym_float_values);
  function(&Graph::sym_bool_values);
  function(&Graph::custom_obj_values);
}

template <class = void>
std::vector<std::string> tensor_names(const Argument& argument) {
  std::vector<std::string> names;
  for_each_name(argument, [&](const std::string& name, ValueKind kind) {
    if (kind == ValueKind::tensor) names.push_back(name);
  });
  return names;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
