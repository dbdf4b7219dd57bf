// Giving a part of a program sizes that follow from its own inputs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/graph/accepted_ranges.hpp"
#include "exportserde/passes/sizes/retype.hpp"
#include "exportserde/symbolic/print.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// An input whose size is like `(s0 + 1)//2`, or depends on data, gets a new symbol for it, and the calls after it are
/// described anew.
template <class = void>
class SymbolRenewer {
 public:
  /// `part` still describes its values as the whole did. `describer` has the examples of the whole.
  SymbolRenewer(ExportedProgram& part, PassContext& context, const Describer<>& describer)
      : part_(&part), context_(&context), graph_(&part.graph_module.graph), describer_(describer) {}

  /// `is_inside(symbol)` says whether a call of the part brings the symbol.
  void run(const ResolvedModel& whole, const InputGuards& guards, FunctionRef<bool(const Symbol&)> is_inside) {
    lenient_ = accepted_ranges(whole);
    for (auto& item : lenient_) {
      if (item.second.min_val == assumed_minimum) item.second.min_val = 0;
    }
    change_sizes(*graph_, describer_, [&](const Expr& size) { return substitute(size, guards.equal_symbols); });
    for_each_input_size([&](const Expr& size, const std::string& spelling) {
      const std::optional<Linear> linear = linear_form(size);
      for_each_symbol(size, mentioned_);
      if (!linear) return;
      // PyTorch solves only the formulas that the whole has declared for its own inputs.
      const std::string& name = linear->symbol.name();
      const bool is_plain = size.kind() == ExprKind::symbol;
      if (name.starts_with('s') && (is_plain || part_->range_constraints.contains(to_string(size))))
        known_.insert(name);
      if (linear->slope == 1 && !spellings_.contains(name)) spellings_[name] = Expr::symbol(spelling) - linear->offset;
    });
    // PyTorch checks the inputs in order, so a formula can stay only if earlier axes show its symbols.
    NameSet shown;
    for_each_input_size([&](const Expr& size, const std::string& spelling) {
      const std::optional<Linear> linear = linear_form(size);
      if (linear && known_.contains(linear->symbol.name())) shown.insert(linear->symbol.name());
      renew(size, spelling, shown);
    });
    for (const Symbol& symbol : whole.symbols()) {
      if (!known_.contains(symbol.name) && !is_inside(symbol)) stale_.insert(symbol.name);
    }
    change_sizes(*graph_, describer_, [&](const Expr& size) { return renewed(size); });
    for_each_name_in(graph_->inputs, [&](const std::string& name) { make_dense(name, whole); });
    retype();
    prune_ranges(*part_);
    translate(guards);
  }

 private:
  /// Also passes what a guard calls the size.
  void for_each_input_size(FunctionRef<void(const Expr&, const std::string&)> function) const {
    for_each_name_in(graph_->inputs, [&](const std::string& name) {
      if (const SymInt* number = graph_->sym_int_values.find(name))
        function(to_expr(*number), concat({"L['", name, "']"}));
      const TensorMeta* meta = graph_->tensor_values.find(name);
      for (std::size_t i = 0; meta != nullptr && i < meta->sizes.size(); ++i)
        function(to_expr(meta->sizes[i]), concat({"L['", name, "'].size()[", i, "]"}));
    });
  }

  [[nodiscard]] std::string spelled(const Expr& expr) const {
    return InfixPrinter<>{.is_guard = true}.print(substitute(expr, spellings_));
  }

  /// Where later axes show all the symbols of a size, a guard keeps the relation.
  void renew(const Expr& size, const std::string& spelling, const NameSet& shown) {
    if (is_bound(size, shown) || renewed_.contains(to_string(size))) return;
    if (is_bound(size, spellings_) && spelled(size) != spelling)
      part_->guards_code.push_back(concat({spelling, " == ", spelled(size)}));
    Dict<RangeConstraint>& ranges = part_->range_constraints;
    std::string name;
    while (name.empty() || ranges.contains(name) || describer_.examples().contains(name))
      name = concat({"s", next_number_++});
    RangeConstraint range = bounds(size, ranges);
    if (range.min_val > assumed_minimum) range.min_val = (std::max)(bounds(size, lenient_).min_val, {assumed_minimum});
    range.min_val = std::max<std::int64_t>(range.min_val.value_or(0), 0);
    const std::int64_t example = is_bound(size, describer_.examples()) ? evaluate_size(size, describer_.examples()) : 2;
    describer_.examples()[name] = (std::max)(example, *range.min_val);
    ranges[name] = range;
    renewed_[to_string(size)] = Expr::symbol(name);
  }

  [[nodiscard]] Expr renewed(const Expr& size) const {
    if (const Expr* symbol = renewed_.empty() ? nullptr : renewed_.find(to_string(size))) return *symbol;
    if (renewed_.empty() || size.operands().empty()) return size;
    std::vector<Expr> operands;
    for (const Expr& operand : size.operands()) operands.push_back(renewed(operand));
    return Expr::apply(size.kind(), std::move(operands), size.name());
  }

  /// An input keeps the order of its axes in memory, but no gaps.
  void make_dense(const std::string& name, const ResolvedModel& whole) {
    TensorMeta* meta = graph_->tensor_values.find(name);
    const Value& old = whole.graph().value(name);
    if (meta == nullptr || old.producer == nullptr || meta->layout != Layout::Strided) return;
    const TensorType type{meta->dtype, shape_of(meta->sizes), meta->device};
    const Shape strides = shape_of(old.meta->strides);
    SizeFacts<> facts(part_->range_constraints);
    const auto order =
        strides.size() == old.shape.size() ? dense_order(old.shape, strides, facts.ranges()) : std::nullopt;
    *meta = describer_.meta(order ? Layouts<>(facts).dense(type, *order) : type);
  }

  void retype() {
    Retyper<> retyper(*part_, *context_, describer_);
    for (const Node& node : graph_->nodes) {
      if (!has_stale_result(node)) continue;
      std::string reason = "it has no formula";
      Recorder<>::attempt(
          [&] {
            retyper.retype(*graph_, node,
                           [&](const Expr& recorded, const Expr&) { return !has_symbol_in(recorded, stale_); });
          },
          &reason);
      if (has_stale_result(node)) refuse(concat({op_name(node.target), " (", node.name.value_or(""), "): ", reason}));
    }
    for (const std::string& symbol : described_symbols(*graph_)) {
      if (stale_.contains(symbol)) refuse(concat({"no input shows ", symbol}));
    }
  }

  [[noreturn]] static void refuse(std::string_view reason) {
    fail(ErrorCode::unsupported, {"cannot describe the part by the sizes of its own inputs: ", reason},
         {{"fix_sizes", "", "fix the dynamic sizes first"}});
  }

  [[nodiscard]] bool has_stale_result(const Node& node) const {
    Graph described;
    for_each_name_in(node.outputs, [&](const std::string& name) { copy_description(*graph_, name, described, name); });
    return ranges::any_of(described_symbols(described), [&](const std::string& name) { return stale_.contains(name); });
  }

  void translate(const InputGuards& guards) {
    for (const Guard& guard : guards.narrowing) {
      const Expr condition = substitute(guard.condition.value_or(Expr()), guards.equal_symbols);
      const bool is_spelled = guard.condition && is_bound(condition, spellings_);
      const bool may_bear = guard.condition ? has_symbol_in(condition, mentioned_) : !mentioned_.empty();
      if (is_spelled) part_->guards_code.push_back(spelled(condition));
      if (!is_spelled && may_bear)
        context_->warn({"this guard cannot be stated for the new inputs, and is dropped: ", guard.text});
    }
  }

  ExportedProgram* part_;
  PassContext* context_;
  Graph* graph_;
  Describer<> describer_;
  Dict<RangeConstraint> lenient_;  ///< The old ranges, with the sizes 0 and 1 wherever PyTorch accepts those.
  NameSet mentioned_;              ///< The old symbols in the sizes of the inputs.
  NameSet known_;                  ///< Those of them that can be solved for.
  NameSet stale_;
  Dict<Expr> renewed_;    ///< By the text of the old size.
  Dict<Expr> spellings_;  ///< By symbol.
  std::size_t next_number_ = 0;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
