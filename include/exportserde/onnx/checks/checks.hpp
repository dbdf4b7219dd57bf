// Nodes that make a run fail where PyTorch would refuse it, with a message that shows the condition.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/onnx/draft/layout.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// A check is a side branch that nothing reads. It ends in a `Gather` that is out of range unless the condition holds,
/// and ONNX Runtime then reports the name of that node.
template <class = void>
class Checks {
 public:
  explicit Checks(Builder<>& graph) : graph_(&graph) {}

  /// From now on, messages show `size` as `spelling`, unless it has one.
  void spell(const Expr& size, const Expr& spelling) {
    if (const auto [item, is_new] = spellings_.try_emplace(to_string(size)); is_new) item->second = spelling;
  }

  /// A new symbol for a number of one element, or for the length of an axis, which is read when the graph runs.
  Expr measure(Val value, std::optional<std::int64_t> axis, const std::string& name) {
    const Expr symbol = graph_->facts().add_symbol(!axis && is_real(value.dtype()) ? "zuf" : "#",
                                                   axis ? RangeConstraint{.min_val = 0} : RangeConstraint{});
    SizeLowering<>(*graph_).define(
        {axis ? value : cast(value, is_real(value.dtype()) ? float64 : int64), axis, symbol});
    spell(symbol, Expr::symbol(axis ? concat({name, ".shape[", *axis, "]"}) : name));
    return symbol;
  }

  /// Checks a condition on sizes or numbers, unless it is proved.
  void require(const Expr& condition, std::string_view note = {}) {
    if (graph_->facts().decided(condition) != Truth::yes) check(condition, note);
  }

  void check(const Expr& condition, std::string_view note = {}) {
    check(SizeLowering<>(*graph_).value(without_zero_divisors(condition)),
          concat({text_of(condition), note.empty() ? "" : ": ", note}));
  }

  /// Fails unless each element of `holds` is true.
  void check(Val holds, std::string_view text) {
    constexpr std::size_t longest = 2000;
    holds = cast(holds, boolean);
    if (graph_->may_inspect(holds) && ranges::count(elements<std::int64_t>(*holds->data), 0) == 0) return;
    const Val index = where(holds, scalar(*graph_, 0), 1);
    if (is_checked(index)) return;
    const Val passed = graph_->verbatim("Gather", {graph_->ints({0}), index}, {}, {index->type})[0];
    passed->producer->check = concat({"check failed: ", printable(text.substr(0, longest))});
    checked_.push_back({index, passed->scope});
  }

  [[nodiscard]] std::string text_of(const Expr& expr) const { return to_string(spelled(expr)); }

 private:
  /// Only the latest checks are searched, which keeps the time linear.
  [[nodiscard]] bool is_checked(Val index) const {
    constexpr std::ptrdiff_t most_searched = 64;
    const auto first = checked_.end() - (std::min)(most_searched, std::ssize(checked_));
    return std::find(first, checked_.end(), std::pair(index, graph_->scope())) != checked_.end();
  }

  [[nodiscard]] Expr spelled(const Expr& expr) const {
    if (const Expr* known = spellings_.find(to_string(expr))) return *known;
    return with_operands(expr, [&](const Expr& operand, std::size_t) { return spelled(operand); });
  }

  /// A runtime may stop the whole process when it divides an integer by zero.
  [[nodiscard]] Expr without_zero_divisors(const Expr& expr) const {
    constexpr std::size_t largest_divisor = 100;
    const bool divides = expr.kind() == ExprKind::floor_divide || expr.kind() == ExprKind::modulo;
    return with_operands(expr, [&](const Expr& operand, std::size_t position) {
      Expr safe = without_zero_divisors(operand);
      if (!divides || position == 0 || graph_->facts().equality(operand, 0) == Truth::no) return safe;
      if (safe.node_count() > largest_divisor) unsupported({"a divisor is too long"});
      return Expr::apply(ExprKind::where, {Expr::apply(ExprKind::equal, {safe, 0}), 1, safe});
    });
  }

  static Expr with_operands(const Expr& expr, FunctionRef<Expr(const Expr&, std::size_t)> change) {
    std::vector<Expr> operands;
    for (const Expr& operand : expr.operands()) operands.push_back(change(operand, operands.size()));
    return operands.empty() ? expr : Expr::apply(expr.kind(), std::move(operands), expr.name());
  }

  Builder<>* graph_;
  Dict<Expr> spellings_;  ///< By the text of what they stand for.
  std::vector<std::pair<Val, const Scope*>> checked_;
};

/// ONNX Runtime starts with the last node that nothing reads. Checks thus run first if they come last, in reverse.
template <class = void>
void run_checks_first(Scope& scope) {
  const std::vector<DraftNode*> all = scope.steps;
  std::erase_if(scope.steps, [](const DraftNode* step) { return !step->check.empty(); });
  for (DraftNode* step : ranges::reversed(all)) {
    if (!step->check.empty()) scope.steps.push_back(step);
  }
  for (const DraftNode* step : scope.steps) {
    for (const auto& body : step->bodies) run_checks_first(*body.second);
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
