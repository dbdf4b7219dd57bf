// Refusing what an earlier version of schema 8, or ExecuTorch's schema, cannot say.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/upgrade/records/call_results.hpp"
#include "exportserde/upgrade/releases.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// How a message names the node at `index` of its graph.
inline std::string node_place(const Node& node, std::size_t index) {
  return concat({"node ", node.name ? quote(*node.name) : concat({index}), " (", node.target, ")"});
}

template <class = void>
class ExpressibilityCheck {
 public:
  ExpressibilityCheck(Format format, const SchemaVersion& version) : format_(format), version_(version) {}

  /// Throws, naming the node or value, if writing the model for this version would change its results.
  void run(const ExportedProgram& program, const Model& weights) const {
    for_each_graph(program.graph_module.graph, [&](const Graph& graph) {
      for (std::size_t i = 0; i < graph.nodes.size(); ++i) check(graph.nodes[i], i);
      check_values(graph);
    });
    check_signature(program.graph_module);
    for (const Dict<Tensor>* table : {&weights.state_dict, &weights.constants}) {
      for (const auto& [name, tensor] : *table) check(tensor.dtype, "the weight " + quote(name));
    }
  }

 private:
  void check_signature(const GraphModule& module) const {
    for (const OutputSpec& spec : module.signature.output_specs) {
      const auto* mutation = spec.get_if(parameter_mutation);
      if (mutation != nullptr && predates(version_, 14))
        refuse("the parameter " + quote(mutation->parameter_name), "an output spec of the kind parameter_mutation");
    }
    if (format_ != Format::torch_2_6) return;
    for (const Argument& input : module.graph.inputs) {
      if (input.is(as_sym_int)) refuse("an input of the graph", "the argument kind as_sym_int");
    }
  }

  void check_values(const Graph& graph) const {
    for (const auto& [name, meta] : graph.tensor_values) {
      if (lacks(meta.dtype)) check(meta.dtype, "the value " + quote(name));
    }
    for (const Argument& input : graph.inputs) check(input, [] { return std::string("an input of the graph"); });
    for (const Argument& output : graph.outputs) {
      check(output, [] { return std::string("an output of the graph"); });
      if (is_lacking(later_graph_outputs, output.tag(), version_))
        refuse("an output of the graph", concat({"the argument kind ", output.tag()}));
    }
  }

  void check(const Node& node, std::size_t index) const {
    const auto place = [&] { return node_place(node, index); };
    for (const NamedArgument& input : node.inputs) check(input.arg, place);
    for (const Argument& output : node.outputs) check(output, place);
    if (is_lacking(later_targets, node.target, version_)) refuse(place(), "a function on sizes");
    if (predates(version_, 7) && upgrade::returns_tuple_of_one(node) && !node.outputs[0].is(as_tensor) &&
        !node.outputs[0].is(as_none))
      refuse(place(), "a tuple of one result that is no tensor");
    if (format_ == Format::torch_2_6 && node.outputs.size() == 1 && node.outputs[0].is(as_none))
      for_each_subgraph(node, [&](const GraphArgument&) { refuse(place(), "a subgraph and no result"); });
  }

  template <class Place>
  void check(const Argument& argument, Place place) const {
    if (is_lacking(later_arguments, argument.tag(), version_))
      refuse(place(), concat({"the argument kind ", argument.tag()}));
    if (const ScalarType* dtype = argument.get_if(as_scalar_type)) check(*dtype, place());
    if (const auto* members = argument.get_if(as_string_to_argument)) {
      for (const auto& member : *members) check(member.second, place);
    }
  }

  [[nodiscard]] bool lacks(ScalarType dtype) const {
    return format_ == Format::executorch ? executorch_number(dtype) < 0 : is_lacking(later_dtypes, dtype, version_);
  }

  void check(ScalarType dtype, std::string_view place) const {
    if (lacks(dtype)) refuse(place, "the dtype " + to_string(dtype));
  }

  [[noreturn]] void refuse(std::string_view place, std::string_view feature) const {
    fail(ErrorCode::unsupported, {place, " has ", feature, ", which ", to_string(format_), " lacks"});
  }

  Format format_;
  SchemaVersion version_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
