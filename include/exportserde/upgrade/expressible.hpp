// Refusing what an earlier version of schema 8 cannot say.
#pragma once

#include <cstddef>
#include <string_view>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/upgrade/releases.hpp"

namespace exportserde::detail {

template <class = void>
class ExpressibilityCheck {
 public:
  ExpressibilityCheck(Format format, const SchemaVersion& version) : format_(format), version_(version) {}

  /// Throws, naming the node or value, if writing the model for this version would change its results.
  void run(const Model& model) const {
    for_each_graph(model.program.graph_module.graph, [&](const Graph& graph) { check(graph); });
    for (const Dict<Tensor>* table : {&model.state_dict, &model.constants}) {
      for (const auto& [name, tensor] : *table) check(tensor.dtype, "the weight " + quote(name));
    }
  }

 private:
  void check(const Graph& graph) const {
    for (const auto& [name, meta] : graph.tensor_values) {
      if (is_lacking(later_dtypes, meta.dtype, version_)) check(meta.dtype, "the value " + quote(name));
    }
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      const Node& node = graph.nodes[i];
      const auto place = [&] {
        return concat({"node ", node.name ? quote(*node.name) : concat({i}), " (", node.target, ")"});
      };
      for (const NamedArgument& input : node.inputs) check(input.arg, place);
      for (const Argument& output : node.outputs) check(output, place);
    }
    for (const Argument& input : graph.inputs) check(input, [] { return std::string("an input of the graph"); });
    for (const Argument& output : graph.outputs) check(output, [] { return std::string("an output of the graph"); });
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

  void check(ScalarType dtype, std::string_view place) const {
    if (is_lacking(later_dtypes, dtype, version_)) refuse(place, "the dtype " + to_string(dtype));
  }

  [[noreturn]] void refuse(std::string_view place, std::string_view feature) const {
    fail(ErrorCode::unsupported, {place, " has ", feature, ", which ", to_string(format_), " lacks"});
  }

  Format format_;
  SchemaVersion version_;
};

}  // namespace exportserde::detail
