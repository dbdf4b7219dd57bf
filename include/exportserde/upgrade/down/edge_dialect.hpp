// Turning ExecuTorch's edge operators back into the operators of PyTorch that they stand for.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/bookkeeping.hpp"
#include "exportserde/graph/value_names.hpp"
#include "exportserde/upgrade/down/expressible.hpp"
#include "exportserde/upgrade/down/out_variants.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

inline constexpr std::string_view edge_prefix = "executorch.exir.dialects.edge.ops.";
inline constexpr std::string_view backend_prefix = "executorch.exir.dialects.backend.ops.";

inline bool is_executorch_only(const Node& node) {
  return node.target.starts_with("executorch.") || node.target == allocation_target || is_delegate(node);
}

/// Whether PyTorch could not load the program as it is.
template <class = void>
[[EXPORTSERDE_COLD]] bool needs_executorch(const ExportedProgram& program) {
  return ranges::count(program.verifiers, "EDGE") != 0 || has_node(program.graph_module.graph, &is_executorch_only);
}

/// The memory format that has this order of axes.
template <class = void>
[[EXPORTSERDE_COLD]] MemoryFormat memory_format_of(const Argument& dim_order) {
  if (dim_order.is(as_none)) return MemoryFormat::PreserveFormat;
  using Order = std::vector<std::int64_t>;
  const Order& order = dim_order.get(as_ints);
  if (std::is_sorted(order.begin(), order.end())) return MemoryFormat::ContiguousFormat;
  if (order == Order{0, 2, 3, 1}) return MemoryFormat::ChannelsLast;
  if (order == Order{0, 2, 3, 4, 1}) return MemoryFormat::ChannelsLast3d;
  fail(ErrorCode::unsupported, {"no memory format has the dim order [", join(order, ", "), "]"});
}

/// ExecuTorch replaces three operators by its own, which take an order of axes instead of a memory format.
template <class = void>
[[EXPORTSERDE_COLD]] void from_dim_order(Node& node) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> originals{{
      {"torch.ops.dim_order_ops._clone_dim_order.default", "torch.ops.aten.clone.default"},
      {"torch.ops.dim_order_ops._to_dim_order_copy.default", "torch.ops.aten._to_copy.default"},
      {"torch.ops.dim_order_ops._empty_dim_order.default", "torch.ops.aten.empty.memory_format"},
  }};
  const auto original = ranges::find_if(originals, [&](const auto& pair) { return pair.first == node.target; });
  if (original == originals.end()) fail(ErrorCode::unsupported, {"PyTorch has no such operator"});
  node.target = original->second;
  // A clone stays on its device, so there is nothing that it could wait for.
  if (original == originals.begin())
    std::erase_if(node.inputs, [](const NamedArgument& input) { return input.name == "non_blocking"; });
  for (NamedArgument& input : node.inputs) {
    if (input.name == "dim_order") input = {"memory_format", {as_memory_format, memory_format_of(input.arg)}};
  }
}

/// The operators on symbolic numbers, such as `executorch_prim.mul.Scalar`, are Python's.
inline std::string from_primitive(std::string_view name) {
  for (const char* python : {"add", "sub", "mul", "floordiv", "truediv", "mod", "neg", "eq", "lt", "le", "gt", "ge"}) {
    const std::string prefix = concat({"executorch_prim.", python, "."});
    if (name.starts_with(prefix)) return concat({"_operator.", python});
  }
  fail(ErrorCode::unsupported, {"only an ExecuTorch backend has this operator"});
}

template <class = void>
[[EXPORTSERDE_COLD]] void from_edge_call(Node& node, MemoryUnplanner<>& memory) {
  if (is_delegate(node))
    fail(ErrorCode::unsupported, {"only ExecuTorch can run a delegate; convert the program from before delegation"});
  if (node.target.starts_with(edge_prefix)) node.target.replace(0, edge_prefix.size(), "torch.ops.");
  if (node.target.starts_with(backend_prefix)) node.target = from_primitive(node.target.substr(backend_prefix.size()));
  memory.rewrite(node);
  if (node.target.starts_with("torch.ops.dim_order_ops.")) from_dim_order(node);
  if (node.target == view_target && node.inputs.size() == 2) {
    node.target = "torch.ops.aten.view_copy.default";  // What it was before memory was planned.
    node.inputs[0].name = "self";
    node.inputs[1].name = "size";
  }
  if (node.target.starts_with("executorch.")) fail(ErrorCode::unsupported, {"PyTorch has no such operator"});
}

/// Throws, with the node and the reason, unless the result computes just the same.
template <class = void>
[[EXPORTSERDE_COLD]] void to_aten_dialect(ExportedProgram& program) {
  for_each_graph(program.graph_module.graph, [](Graph& graph) {
    MemoryUnplanner<> memory(graph);
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      const std::string place = node_place(graph.nodes[i], i);
      try {
        from_edge_call(graph.nodes[i], memory);
      } catch (const Error& error) {
        fail_again(error, {place, " cannot be written for PyTorch: "});
      }
    }
    memory.finish();
  });
  drop_written_back_specs(program.graph_module);
  update_signature(program.graph_module);  // ExecuTorch leaves stale names of outputs there, which PyTorch refuses.
  program.verifiers = {"TRAINING"};        // The one that allows calls which write to their arguments.
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
