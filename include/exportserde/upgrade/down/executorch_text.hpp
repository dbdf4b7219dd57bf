// A program's JSON as ExecuTorch writes it. Each difference has a step in `upgrade/` that reads it.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/traverse.hpp"
#include "exportserde/ops/argument_types.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/upgrade/edge_program.hpp"
#include "exportserde/upgrade/records/dtype_numbers.hpp"
#include "exportserde/upgrade/records/size_expressions.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

inline constexpr auto executorch_flags = std::to_array<json::FlagSpelling>({
    {.held = {"", "as_none"}, .tag = "as_none", .value = "[]"},
    {.held = {"ConstantValue", "as_bool"}, .tag = "as_int"},
});

/// Whether sympy reads the infix text as it is meant. It would compare the two sides of `==` at once, for example.
template <class = void>
[[EXPORTSERDE_COLD]] bool is_plain_arithmetic(const Expr& expr) {
  constexpr std::array kinds{ExprKind::integer, ExprKind::symbol,     ExprKind::add,          ExprKind::multiply,
                             ExprKind::power,   ExprKind::modulo,     ExprKind::floor_divide, ExprKind::less,
                             ExprKind::greater, ExprKind::less_equal, ExprKind::greater_equal};
  return ranges::find(kinds, expr.kind()) != kinds.end() && ranges::all_of(expr.operands(), is_plain_arithmetic<>);
}

/// Every node must have a name. One that gives a single value is named after that.
template <class = void>
[[EXPORTSERDE_COLD]] void name_every_node(Graph& graph) {
  NamePool taken;
  const auto take_all = [&](const auto& table) {
    for (const auto& item : table) taken.take(item.first);
  };
  for (Node& node : graph.nodes) {
    if (node.name) continue;
    if (node.outputs.size() == 1 && is_any(node.outputs[0], as_tensor, as_sym_int, as_sym_bool))
      for_each_name(node.outputs[0], [&](const std::string& name, ValueKind) { node.name = name; });
    if (node.name) continue;
    if (taken.empty()) {
      take_all(graph.tensor_values);
      take_all(graph.sym_int_values);
      take_all(graph.sym_bool_values);
      for (const Node& other : graph.nodes) taken.take(other.name.value_or(""));
    }
    node.name = taken.fresh("call");
  }
}

/// `spellings` has the infix text that a size had in the file that it came from.
template <class = void>
[[EXPORTSERDE_COLD]] std::string executorch_text(ExportedProgram program, const WriteOptions& options,
                                                 json::Dialect dialect, Dict<std::string> spellings) {
  // ExecuTorch reads constructors too, but finds the range of a size only by its infix text.
  respell_sizes(program.graph_module.graph, spellings, [](const std::string& text, const std::optional<Expr>& parsed) {
    return parsed && is_plain_arithmetic(*parsed) ? to_string(*parsed) : text;
  });
  each_dtype(program.graph_module, [](ScalarType& dtype) { dtype = static_cast<ScalarType>(to_executorch(dtype)); });
  for_each_graph(program.graph_module.graph, name_every_node<>);
  EdgeProgram edge{.graph_module = std::move(program.graph_module),
                   .opset_version = std::move(program.opset_version),
                   .schema_version = program.schema_version,
                   .verifiers = std::move(program.verifiers)};
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  for (const auto& [size, range] : program.range_constraints) {
    edge.range_constraints[size] = {range.min_val ? Json(*range.min_val) : Json(-unbounded),
                                    range.max_val ? Json(*range.max_val) : Json(unbounded)};
  }
  dialect.flags = executorch_flags;
  dialect.leading = {"Node", "name"};
  return json::Writer(options, dialect).write_document(edge);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
