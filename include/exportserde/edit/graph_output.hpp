// Writing the live nodes of a traced graph as a graph of the schema.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/builder.hpp"
#include "exportserde/trace/traced_graph.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Whom the new graph is for.
enum class Audience : std::uint8_t {
  pytorch,   ///< It keeps assertions and random draws, and no output shares memory that it did not share before.
  exporter,  ///< Only the values of the outputs count, and the assertions.
  results,   ///< Only the values of the outputs count.
};

template <class = void>
class GraphOutput {
 public:
  /// The new graph has the inputs of `old`.
  GraphOutput(const Graph& old, const OpSignatures& signatures, std::shared_ptr<Describer<>> describer,
              Audience audience)
      : audience_(audience), old_(&old), builder_(graph_, old, signatures, std::move(describer)) {
    graph_.inputs = old.inputs;
    graph_.is_single_tensor_return = old.is_single_tensor_return;
    for_each_name_in(old.inputs, [&](const std::string& name) { copy_description(old, name, graph_, name); });
  }

  /// Writes the nodes that `needed` come from, and those that are observable. Each value then has its final name.
  Graph write(std::deque<TracedNode>& nodes, const Proxies& needed, std::vector<LeftCall>& left) && {
    for (const Proxy each : needed) each->is_live = true;
    std::vector<TracedNode*> live;
    for (TracedNode& node : ranges::reversed(nodes)) {
      if (!node.is_observable && ranges::none_of(node.results, [](Proxy each) { return each && each->is_live; }))
        continue;
      for (const Proxy operand : node.operands) operand->is_live = true;
      live.push_back(&node);
    }
    const Call* origin = nullptr;
    for (TracedNode* each : ranges::reversed(live)) {
      TracedNode& node = *each;
      if (!node.is_copy && node.origin != nullptr && std::exchange(origin, node.origin) != node.origin)
        audience_ == Audience::pytorch ? builder_.stand_in_for(*node.origin->node)
                                       : builder_.stand_in_module_of(*node.origin->node);
      const Node& added = graph_.nodes.emplace_back(node.is_copy ? copied(node) : made(node));
      if (!node.why_left) continue;
      const std::string name = added.name.value_or(node.results.empty() ? "" : node.results[0]->name);
      left.push_back({std::string(node.op), name, node.origin->module_path(), *node.why_left});
    }
    return std::move(graph_);
  }

 private:
  Node copied(TracedNode& traced) {
    Node node = *traced.origin->node;
    for_each_use(node, [&, next = 0](std::string& name) mutable { name = traced.operands[next++]->name; });
    std::size_t next = 0;
    for_each_subgraph(node, [&](GraphArgument& inner) {
      if (next < traced.subgraphs.size()) *inner.graph = std::move(traced.subgraphs[next++]);
    });
    for_each_name_in(node.outputs, [&](const std::string& name) { copy_description(*old_, name, graph_, name); });
    return node;
  }

  Node made(const TracedNode& traced) {
    std::vector<NamedArgument> inputs;
    std::size_t next = 0;
    for (std::size_t i = 0; i < traced.arguments.size(); ++i) {
      const ProxyArgument& given = traced.arguments[i];
      const std::string_view type =
          traced.signature != nullptr ? std::string_view(traced.signature->arguments[i].type) : "";
      inputs.push_back({std::string(given.keyword), written(given, type, [&] { return traced.operands[next++]; })});
    }
    Node node = builder_.named_call(traced.op, std::move(inputs));
    std::vector<Argument> results;
    for (const Proxy result : traced.results) {
      if (result->name.empty()) result->name = builder_.fresh(builder_.result_stem(node, traced.results.size()));
      results.push_back(builder_.define(result->name, *result.operator->()));
    }
    return builder_.finished(std::move(node), std::move(results));
  }

  static Argument reference(Proxy value) { return value_named(value->kind, value->name); }

  /// `type` is the one that the signature declares. `next_operand` gives the value for each tensor and symbolic number.
  static Argument written(const ProxyArgument& given, std::string_view type, FunctionRef<Proxy()> next_operand) {
    if (given.kind == TracedArgument::Kind::none) return {as_none, true};
    if (given.literal) return *given.literal;
    std::vector<Argument> items;
    for (const Proxy each : given.tensors) items.push_back(each ? reference(next_operand()) : Argument(as_none, true));
    for (const Expr& each : given.numbers) {
      if (!TracedGraph<>::is_literal(each)) {
        items.push_back(reference(next_operand()));
      } else if (type.starts_with("bool") || each.kind() == ExprKind::boolean) {
        items.push_back({as_bool, each.literal() != 0});
      } else if (each.integer() && !type.starts_with("float")) {
        items.push_back({as_int, *each.integer()});
      } else {
        items.push_back({as_float, each.literal()});
      }
    }
    if (given.kind == TracedArgument::Kind::one) return items.at(0);
    return items.empty() && type.starts_with("Tensor") ? Argument(as_tensors, {}) : list_of_items(items);
  }

  Audience audience_;
  const Graph* old_;
  Graph graph_;
  GraphBuilder<> builder_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
