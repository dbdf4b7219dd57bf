// One form for programs that differ only in their names, their metadata and the spelling of their arguments.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/bookkeeping.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/ops/binding.hpp"
#include "exportserde/passes/api.hpp"
#include "exportserde/symbolic/api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
class Canonicalizer {
 public:
  Canonicalizer(ExportedProgram& program, const OpSignatures& signatures)
      : program_(&program), signatures_(&signatures) {}

  void run() {
    GraphModule& module = program_->graph_module;
    module.metadata.clear();
    for_each_graph(module.graph, [&](Graph& graph) {
      rewrite_nodes(graph);
      rewrite_sizes(graph);
    });
    rewrite_ranges();
  }

 private:
  void rewrite_nodes(Graph& graph) {
    Renaming renaming;
    for_each_definition(graph, [&](const std::string& name) {
      const std::size_t number = renaming.names.size();
      renaming.names[name] = concat({"v", number});
    });
    rename_values(program_->graph_module, graph, renaming);
    std::size_t subgraphs = 0;
    for (Node& node : graph.nodes) {
      node.metadata.clear();
      node.name.reset();
      for_each_subgraph(node, [&](GraphArgument& subgraph) { subgraph.name = concat({"graph", subgraphs++}); });
      const BoundNode bound = bind_node(node, signatures_->find(node.target));
      if (bound.signature != nullptr) {
        node.inputs = written_arguments(bound);
      } else if (op_name(node.target).starts_with("higher_order.")) {
        for (NamedArgument& input : node.inputs)
          input.kind = input.kind.value_or(input.name.empty() ? ArgumentKind::POSITIONAL : ArgumentKind::KEYWORD);
      }
    }
  }

  void rewrite_sizes(Graph& graph) {
    const auto rewrite = [&](auto& value) {
      SymExpr* text = value.get_if(as_expr);
      if (text == nullptr) return;
      if (!rewritten_.contains(text->expr_str)) rewritten_[text->expr_str] = to_sympy(renamed(to_expr(value), true));
      text->expr_str = rewritten_.at(text->expr_str);
    };
    for_each_definition(graph, [&](const std::string& name) {
      if (SymInt* value = graph.sym_int_values.find(name)) rewrite(*value);
      if (SymFloat* value = graph.sym_float_values.find(name)) rewrite(*value);
      if (SymBool* value = graph.sym_bool_values.find(name)) rewrite(*value);
      if (TensorMeta* meta = graph.tensor_values.find(name)) {
        for (SymInt& size : meta->sizes) rewrite(size);
        for (SymInt& stride : meta->strides) rewrite(stride);
        rewrite(meta->storage_offset);
      }
    });
  }

  /// Symbols are numbered as they first occur. The letters stay, since they say what kind of symbol it is.
  Expr renamed(const Expr& expr, bool sorts) {
    if (expr.kind() == ExprKind::symbol) {
      const std::string prefix = expr.name().substr(0, expr.name().find_first_of("0123456789"));
      if (!symbols_.contains(expr.name())) symbols_[expr.name()] = concat({prefix, counts_[prefix]++});
      return Expr::symbol(symbols_.at(expr.name()), expr.assumptions());
    }
    if (expr.operands().empty()) return expr;
    std::vector<std::pair<std::string, Expr>> keyed;
    for (const Expr& operand : expr.operands()) {
      const Expr part = renamed(operand, sorts);
      keyed.push_back({to_sympy(part), part});
    }
    if (sorts && expr.kind() >= ExprKind::add && expr.kind() <= ExprKind::max)
      ranges::sort_by(keyed, [](const auto& item) { return std::string_view(item.first); });
    if (sorts && expr.kind() == ExprKind::add && keyed[0].second.integer())
      std::rotate(keyed.begin(), keyed.begin() + 1, keyed.end());
    std::vector<Expr> operands;
    for (auto& item : keyed) operands.push_back(std::move(item.second));
    return Expr::apply(expr.kind(), std::move(operands), expr.name());
  }

  /// Keeps the ranges of the symbols that are in use, in the order of their keys.
  void rewrite_ranges() {
    std::vector<std::pair<std::string, RangeConstraint>> ranges;
    for (const auto& [key, range] : program_->range_constraints) {
      const Expr expr = parse_expr(key);
      if (is_bound(expr, symbols_)) ranges.push_back({to_string(renamed(expr, false)), range});
    }
    ranges::sort_by(ranges, [](const auto& item) { return std::string_view(item.first); });
    program_->range_constraints.clear();
    for (const auto& [key, range] : ranges) program_->range_constraints[key] = range;
  }

  ExportedProgram* program_;
  const OpSignatures* signatures_;
  Dict<std::string> symbols_;
  Dict<std::size_t> counts_;
  Dict<std::string> rewritten_;
};

}  // namespace detail

template <class Deferred>
bool canonicalize(Model& model, const OpSignatures& signatures) {
  // Unless the type depends on the parameter, Clang compiles the comparison for everyone.
  using Program = std::conditional_t<std::is_void_v<Deferred>, ExportedProgram, void>;
  Program program = model.program;
  detail::Canonicalizer<>(program, signatures).run();
  if (program == model.program) return false;
  model.program = std::move(program);
  return true;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
