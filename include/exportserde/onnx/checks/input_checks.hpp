// The checks of the sizes of a model's inputs: axes that must agree, ranges and guards.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/graph/accepted_ranges.hpp"
#include "exportserde/onnx/checks/checks.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// The runtime itself checks dtypes, ranks and fixed sizes. The graph's facts must have the accepted ranges.
template <class = void>
class InputChecks {
 public:
  /// `guards` are all that `GuardAnalysis` finds.
  InputChecks(Builder<>& graph, Checks<>& checks, const InputGuards& guards)
      : graph_(&graph), checks_(&checks), guards_(&guards) {}

  /// `value` is what the program calls `input`.
  void add_input(const Value& value, Val input) {
    if (value.kind == ValueKind::sym_int) add_axis(value.expr, input, {});
    for (std::int64_t axis = 0; const Expr& size : value.shape) add_axis(size, input, axis++);
  }

  void run() {
    for (const auto& [text, axes] : by_size_) {
      if (axes[0].size.kind() != ExprKind::symbol) check_formula(axes[0]);
      if (axes.size() > 1) check_equal(axes);
    }
    for (const auto& item : by_size_) {
      for (const Axis& axis : item.second) checks_->spell(axis.size, axis.name);
    }
    for (const auto& [key, range] : joined_ranges(graph_->facts().ranges(), guards_->equal_symbols)) {
      if (!key.starts_with('#') && !guards_->equal_symbols.contains(key)) check_range(key, range);
    }
    for (const Guard& guard : guards_->narrowing) check_guard(guard);
  }

 private:
  struct Axis {
    Expr size{};      ///< As the program has it.
    Expr measured{};  ///< A symbol for what the caller gives.
    Expr name{};
  };

  static Expr compare(const Expr& a, ExprKind kind, const Expr& b) { return Expr::apply(kind, {a, b}); }

  [[nodiscard]] Expr joined(const Expr& expr) const { return simplify(substitute(expr, guards_->equal_symbols)); }
  [[nodiscard]] bool is_computable(const Expr& expr) const { return SizeLowering<>(*graph_).is_computable(expr); }

  void add_axis(const Expr& size, Val input, std::optional<std::int64_t> axis) {
    if (size.integer()) return;
    const Expr measured = checks_->measure(input, axis, input->name);
    const Expr name = Expr::symbol(checks_->text_of(measured));
    by_size_[to_string(joined(size))].push_back({size, measured, name});
    if (size.kind() == ExprKind::symbol) checks_->spell(size, name);
    if (!axis && size.kind() == ExprKind::symbol) numbers_[size.name()] = measured;
  }

  /// A size such as `2*s0 + 1` either is where the graph reads `s0`, or must agree with the axis where it does.
  void check_formula(const Axis& axis) {
    const Expr size = joined(axis.size);
    const std::optional<Linear> linear = linear_form(size);
    const SizeSource* source = linear ? graph_->size_frames().back().find(linear->symbol.name()) : nullptr;
    if (source == nullptr || joined(source->expr) != size) {
      if (is_computable(size)) checks_->require(compare(axis.measured, ExprKind::equal, size));
      return;
    }
    const Expr multiple = axis.name - linear->offset;
    checks_->spell(linear->symbol,
                   linear->slope == 1 ? multiple : compare(multiple, ExprKind::floor_divide, linear->slope));
    checks_->require(compare(axis.measured, ExprKind::greater_equal, linear->offset));
    checks_->require(
        compare(compare(axis.measured - linear->offset, ExprKind::modulo, linear->slope), ExprKind::equal, 0));
  }

  /// One check serves all axes of a size, since a decoder has dozens.
  void check_equal(const std::vector<Axis>& axes) {
    Shape others;
    for (const Axis& axis : axes) others.push_back(axis.measured);
    checks_->check(eq(size_vector(*graph_, others.before(1)), size_vector(*graph_, others.from(1))),
                   join(axes, " == ", [](const Axis& axis) { return axis.name.name(); }));
  }

  /// The range of a symbol is one of the facts, so nothing may be proved from them here.
  void check_range(const std::string& key, const RangeConstraint& range) {
    if (range.min_val <= assumed_minimum && !range.max_val) return;
    const Expr size = parse_expr(key);
    if (!is_computable(size)) return;
    const auto check = [&](const Expr& condition) {
      size.kind() == ExprKind::symbol ? checks_->check(condition) : checks_->require(condition);
    };
    if (range.min_val > assumed_minimum) check(compare(size, ExprKind::greater_equal, *range.min_val));
    if (range.max_val) check(compare(size, ExprKind::less_equal, *range.max_val));
  }

  void check_guard(const Guard& guard) {
    try {
      if (!guard.condition) unsupported({"it is not understood"});
      const Expr condition = substitute(*guard.condition, numbers_);
      if (graph_->facts().decided(joined(condition)) != Truth::yes) checks_->check(condition, guard.message);
    } catch (const Error& error) {
      fail(error.code(),
           {"the ONNX model cannot check the guard ", quote(guard.text), ": ", error.message(),
            "; only a model that checks nothing can be written"},
           {{"runtime_checks", "false"}});
    }
  }

  Builder<>* graph_;
  Checks<>* checks_;
  const InputGuards* guards_;
  Dict<Expr> numbers_;               ///< For the symbol of each integer input, one that is not taken to be a size.
  Dict<std::vector<Axis>> by_size_;  ///< By the text of their size, in the first of each set of equal symbols.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
