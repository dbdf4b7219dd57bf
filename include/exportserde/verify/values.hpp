// Rule family: each value is defined once, and before it is used.
#pragma once

#include <cstddef>
#include <string>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/verify/report.hpp"

namespace exportserde::detail {

template <class = void>
void verify_values(const Graph& graph, const std::string& path, Report& report) {
  Dict<bool> defined;
  const auto define = [&](const Argument& argument, auto place) {
    for_each_name(argument, [&](const std::string& name, ValueKind) {
      if (!defined.try_emplace(name).second)
        add_finding(report, Severity::error, "redefined-value", place(), {quote(name), " is defined twice"});
    });
  };
  const auto use = [&](const Argument& argument, auto place) {
    for_each_name(argument, [&](const std::string& name, ValueKind) {
      if (!defined.contains(name))
        add_finding(report, Severity::error, "undefined-value", place(),
                    {quote(name), " is used but not defined before"});
    });
  };

  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    define(graph.inputs[i], [&] { return concat({path, ".inputs[", i, "]"}); });
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    const Node& node = graph.nodes[n];
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const auto place = [&] { return concat({path, ".nodes[", n, "].inputs[", i, "].arg"}); };
      use(node.inputs[i].arg, place);
      if (const GraphArgument* subgraph = node.inputs[i].arg.get_if(as_graph))
        verify_values(*subgraph->graph, place() + ".as_graph.graph", report);
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i)
      define(node.outputs[i], [&] { return concat({path, ".nodes[", n, "].outputs[", i, "]"}); });
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    use(graph.outputs[i], [&] { return concat({path, ".outputs[", i, "]"}); });
}

}  // namespace exportserde::detail
