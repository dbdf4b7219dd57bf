// Checks size expressions, their ranges, and guards.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/schema/program.hpp"
#include "exportserde/symbolic/parse.hpp"
#include "exportserde/symbolic/print.hpp"
#include "exportserde/verify/findings.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// sympy looks a name up among its own and Python's before it makes a symbol of it, so only PyTorch's are allowed.
inline bool is_size_symbol(std::string_view name) {
  const std::size_t digits = (std::min)(name.find_first_of("0123456789"), name.size());
  const std::string_view prefix = name.substr(0, digits);
  return digits < name.size() && std::ranges::all_of(name.substr(digits), is_digit) &&
         (prefix == "s" || prefix == "u" || prefix == "i" || prefix == "f" || prefix == "zf" || prefix == "zuf");
}

template <class = void>
class SizeRules {
 public:
  SizeRules(const ExportedProgram& program, bool is_untrusted, Findings& findings)
      : program_(&program), is_untrusted_(is_untrusted), findings_(&findings) {}

  void check_program(const Place& place) {
    for (const auto& [key, range] : program_->range_constraints) {
      const Place where = place.at("range_constraints", key);
      parse(key, where);
      if (range.min_val && range.max_val && *range.min_val > *range.max_val)
        findings_->error("bad-range", where,
                         {"the minimum ", *range.min_val, " is above the maximum ", *range.max_val});
    }
    for (std::size_t i = 0; is_untrusted_ && i < program_->guards_code.size(); ++i)
      findings_->passes("untrusted-guard", place.at("guards_code", i),
                        [&] { (void)parse_guard(program_->guards_code[i]); });
  }

  void check_graph(const Graph& graph, const Place& place) {
    for (const auto& [name, meta] : graph.tensor_values) {
      const Place where = place.at("tensor_values", name);
      for (const SymInt& size : meta.sizes) check(size, where);
      for (const SymInt& stride : meta.strides) check(stride, where);
      check(meta.storage_offset, where);
    }
    for (const auto& [name, value] : graph.sym_int_values) check(value, place.at("sym_int_values", name));
    for (const auto& [name, value] : graph.sym_float_values) check(value, place.at("sym_float_values", name));
    for (const auto& [name, value] : graph.sym_bool_values) check(value, place.at("sym_bool_values", name));
  }

 private:
  /// Each distinct text is judged once: a large model repeats a few dozen of them.
  template <class Symbolic>
  void check(const Symbolic& value, const Place& place) {
    const SymExpr* text = value.get_if(as_expr);
    if (text == nullptr || !seen_.try_emplace(text->expr_str).second) return;
    const std::optional<Expr> expr = parse(text->expr_str, place);
    if (!expr || expr->kind() != ExprKind::symbol || !text->hint || !text->hint->is(as_int)) return;
    const RangeConstraint* range = program_->range_constraints.find(expr->name());
    const std::int64_t hint = text->hint->get(as_int);
    if (range != nullptr && (hint < range->min_val.value_or(hint) || hint > range->max_val.value_or(hint)))
      findings_->warning("hint-out-of-range", place,
                         {"the example value ", hint, " is outside the range of ", expr->name()});
  }

  std::optional<Expr> parse(std::string_view text, const Place& place) {
    std::optional<Expr> expr;
    findings_->passes(is_untrusted_ ? "untrusted-expression" : "bad-expression", place, [&] {
      expr = parse_expr(text);
      for_each_symbol(*expr, [&](const std::string& name) {
        if (is_untrusted_ && !is_size_symbol(name)) fail(ErrorCode::malformed, {quote(name), " is no name of a size"});
      });
    });
    return expr;
  }

  const ExportedProgram* program_;
  bool is_untrusted_;
  Findings* findings_;
  Dict<bool> seen_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
