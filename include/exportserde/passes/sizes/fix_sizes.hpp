// Giving dynamic sizes fixed values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/sizes.hpp"
#include "exportserde/model/example_leaves.hpp"
#include "exportserde/passes/api.hpp"
#include "exportserde/passes/sizes/literals.hpp"
#include "exportserde/passes/sizes/retype.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail {

/// Finds the values of the symbols that the given sizes decide, and checks them as PyTorch checks inputs.
template <class = void>
class SizeSolver {
 public:
  SizeSolver(const ResolvedModel& model, const FixedSizes& sizes)
      : model_(&model), guards_(GuardReader<>(model).run()), ranges_(accepted_ranges(model)) {
    for (const auto& [name, shape] : sizes) add_given(name, shape);
    for (std::size_t round = 0; round < most_rounds && solve_more(); ++round) continue;
    for (const InputAxis& axis : given_) {
      if (!is_bound(axis.size, values_))
        reject({axis.label, " is ", to_string(with_values(axis.size)), "; fix the sizes that it is made of"});
      axis.check_size(values_);
    }
    for (const Port& input : model.inputs()) check_ranges(input);
  }

  [[nodiscard]] const SymbolValues& values() const { return values_; }
  [[nodiscard]] const Dict<RangeConstraint>& ranges() const { return ranges_; }
  [[nodiscard]] Expr with_values(const Expr& expr) const { return substitute(expr, replacements_); }

  /// Throws if a guard is broken. Drops those that now always hold from `guards_code`.
  void settle_guards(ExportedProgram& program, PassContext& context) const {
    NameSet settled;
    for (const Guard& guard : guards_) {
      if (!guard.condition) context.warn({"this guard is not understood, and is not checked: ", guard.text});
      if (!guard.condition || with_values(*guard.condition) == *guard.condition) continue;
      const Expr condition = with_values(*guard.condition);
      const bool is_known = is_bound(condition, SymbolValues());
      if (is_known ? evaluate(condition) == SymExprHint(as_bool, false)
                   : decide(condition, program.range_constraints) == Truth::no)
        reject({"the sizes break the guard ", guard.text});
      if (is_known) settled.insert(guard.text);
    }
    std::erase_if(program.guards_code, [&](const std::string& text) { return settled.contains(text); });
  }

 private:
  static constexpr std::size_t most_rounds = 64;

  [[noreturn]] static void reject(Pieces message) { fail(ErrorCode::invalid_argument, message); }

  void add_given(const std::string& name, const std::vector<std::optional<std::int64_t>>& shape) {
    const auto input = ranges::find(model_->inputs(), name, &Port::name);
    if (input == model_->inputs().end() || input->value == nullptr) {
      reject({"the model has no input ", quote(name), " with sizes; its inputs are ",
              join(model_->inputs(), ", ", [](const Port& each) { return each.name; })});
    }
    std::vector<InputAxis> axes = axes_of(*input);
    if (axes.size() != shape.size()) reject({quote(name), " takes ", axes.size(), " sizes, not ", shape.size()});
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (shape[i]) given_.push_back({axes[i].label, axes[i].size, *shape[i]});
    }
  }

  /// One pass over the given sizes and the guards that are equations.
  bool solve_more() {
    const std::size_t before = values_.size();
    const auto solve = [&](const Expr& size, std::int64_t given) {
      const std::size_t known = values_.size();
      solve_linear(simplify(with_values(size)), given, values_);
      if (values_.size() == known) return;
      for_each_symbol(size, [&](const std::string& name) {
        if (values_.contains(name)) replacements_[name] = values_.at(name);
      });
    };
    for (const InputAxis& axis : given_) solve(axis.size, axis.given);
    for (const Guard& guard : guards_) {
      if (!guard.condition || guard.condition->kind() != ExprKind::equal) continue;
      if (with_values(*guard.condition) != *guard.condition)
        solve(guard.condition->operands()[0] - guard.condition->operands()[1], 0);
    }
    return values_.size() != before;
  }

  void check_ranges(const Port& input) const {
    for (InputAxis& axis : axes_of(input)) {
      if (!is_bound(axis.size, values_)) continue;
      axis.given = evaluate_size(axis.size, values_);
      if (input.value->kind == ValueKind::tensor && axis.given < 0) reject({axis.label, " is negative"});
      axis.check_range(values_, ranges_);
    }
  }

  const ResolvedModel* model_;
  std::vector<Guard> guards_;
  Dict<RangeConstraint> ranges_;
  std::vector<InputAxis> given_;
  SymbolValues values_;
  Dict<Expr> replacements_;  ///< The same as `values_`.
};

/// Export describes each value as if no dynamic size were 0 or 1, where a slice may be shorter and `squeeze` may bite.
template <class = void>
void retype_for_small_sizes(Graph& graph, Retyper<>& retyper) {
  NameSet changed;
  const auto stays = [&](const Expr& recorded, const Expr& inferred) {
    return !inferred.integer() || !recorded.integer() || recorded == inferred;
  };
  for (const Node& node : graph.nodes) {
    try {
      for (const std::string& name : retyper.retype(graph, node, stays)) changed.insert(name);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::unsupported && (!uses_any(node, changed) || names_in(node.outputs).empty()))
        continue;
      fail_again(error, {"at these sizes, ", op_name(node.target), " (", node.name.value_or(""), "): "});
    }
  }
}

/// A number among the inputs that has one value is now an argument that export has fixed.
template <class = void>
void fix_number_inputs(GraphModule& module) {
  Graph fixed;
  for (std::size_t i = 0; i < module.graph.inputs.size(); ++i) {
    Argument& input = module.graph.inputs[i];
    if (!input.is(as_sym_int) || !input.get(as_sym_int).is(as_name)) continue;
    const std::string name = input.get(as_sym_int).get(as_name);
    put_literals(module.graph, input);
    if (!input.is(as_int)) continue;
    fixed.sym_int_values[name] = {as_int, input.get(as_int)};
    module.signature.input_specs.at(i) = {constant_input, {name, {as_int, input.get(as_int)}}};
  }
  for (Node& node : module.graph.nodes) {
    for (NamedArgument& input : node.inputs) put_literals(fixed, input.arg);
  }
  prune_tables(module.graph);
}

/// The range of `s0 + s1` becomes that of `s1 + 3`.
template <class = void>
void fix_ranges(Dict<RangeConstraint>& ranges, const SizeSolver<>& solver) {
  for (const auto& [key, range] : std::exchange(ranges, {})) {
    const Expr old = parse_expr(key);
    const Expr now = solver.with_values(old);
    if (now == old) ranges[key] = range;
    if (now != old && !is_bound(now, SymbolValues()) && simplify(now).kind() != ExprKind::symbol)
      ranges[to_string(simplify(now))] = range;
  }
}

template <class = void>
bool has_fitting_examples(const ResolvedModel& model, const SymbolValues& values) {
  const std::optional<std::vector<PyValue>> leaves = example_leaves(model.model());
  if (!leaves || leaves->size() != model.inputs().size()) return values.empty();
  for (std::size_t i = 0; i < leaves->size(); ++i) {
    const PyValue& leaf = (*leaves)[i];
    const Ints sizes =
        leaf.is(as_tensor) ? Ints(leaf.get(as_tensor).sizes) : Ints(1, leaf.is(as_int) ? leaf.get(as_int) : 0);
    const std::vector<InputAxis> axes = axes_of(model.inputs()[i]);
    for (std::size_t k = 0; k < axes.size() && k < sizes.size(); ++k) {
      if (!axes[k].size.integer() && is_bound(axes[k].size, values) && evaluate_size(axes[k].size, values) != sizes[k])
        return false;
    }
  }
  return true;
}

}  // namespace detail

template <class>
std::vector<std::string> fix_sizes(Model& model, const FixedSizes& sizes, const OpSignatures& signatures,
                                   const Dict<Formula>& decompositions) {
  const ResolvedModel resolved = resolve(model, signatures);
  const detail::SizeSolver<> solver(resolved, sizes);
  if (solver.values().empty()) return {};
  detail::PassContext context{signatures, decompositions};
  ExportedProgram program = model.program;
  GraphModule& module = program.graph_module;
  program.range_constraints = solver.ranges();  // With fewer symbols, nothing may show any more that one is assumed.
  solver.settle_guards(program, context);
  detail::Describer<> describer(module.graph);
  for (const auto& [name, value] : solver.values()) describer.examples()[name] = value;
  detail::change_sizes(module.graph, describer, [&](const Expr& size) { return solver.with_values(size); });
  detail::fix_ranges(program.range_constraints, solver);
  if (detail::ranges::any_of(solver.values(), [](const auto& item) { return item.second < 2; })) {
    detail::Retyper<> retyper(program, context, describer);
    for_each_graph(module.graph, [&](Graph& graph) { detail::retype_for_small_sizes(graph, retyper); });
  }
  for (const auto& [name, meta] : module.graph.tensor_values) {
    if (detail::ranges::any_of(meta.sizes, [](const SymInt& size) { return size.is(as_int) && size.get(as_int) < 0; }))
      detail::fail(ErrorCode::invalid_argument,
                   {"at these sizes, ", detail::quote(name), " would have a negative size"});
  }
  detail::use_literals(module, module.graph);
  detail::fix_number_inputs(module);
  detail::update_signature(module);
  if (model.example_inputs && !detail::has_fitting_examples(resolved, solver.values())) {
    context.warn({"the example inputs have other sizes, and are dropped"});
    model.example_inputs.reset();
  }
  model.program = std::move(program);
  return context.warnings;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
