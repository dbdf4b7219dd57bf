// The ranges to which the sizes of a program's inputs are held when it runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/guards.hpp"
#include "exportserde/ops/traits.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Export assumes that each dynamic size is at least this, and PyTorch holds no caller to such a minimum.
inline constexpr std::int64_t assumed_minimum = 2;

/// Export takes an integer among the inputs for a size, and so simplifies `max(n, 0)` to `n`. PyTorch runs the calls
/// themselves, but a formula has only that description. A negative number is thus safe only as an element's value.
inline bool must_not_be_negative(const Value& input) {
  const auto takes_any = [](const Call* user) {
    return user->signature != nullptr &&
           (user->signature->is_pointwise || is_listed(op_stem(user->op), "fill full_like masked_fill scalar_tensor"));
  };
  return input.kind == ValueKind::sym_int && input.expr.kind() == ExprKind::symbol &&
         input.expr.name().starts_with('s') && !ranges::all_of(input.users, takes_any);
}

/// Lowers each minimum that follows only from that assumption about other sizes. A decoder's mask has the minimum 4,
/// as the sum of the past and the new tokens, and a prompt of one token is still to work.
template <class = void>
class MinimumWaiver {
 public:
  explicit MinimumWaiver(const ResolvedModel& model)
      : accepted_(model.model().program.range_constraints),
        guards_(GuardAnalysis<>(model).run()),
        joined_(joined_ranges(accepted_, guards_.equal_symbols)) {
    for (const Guard& guard : guards_.narrowing) {
      if (guard.condition) add_relation(simplify(substitute(*guard.condition, guards_.equal_symbols)));
    }
  }

  /// A minimum is out of all later proofs once it is waived, so that two equal sizes do not vouch for each other.
  Dict<RangeConstraint> run() && {
    std::vector<std::pair<std::string, Expr>> implied;
    for (const auto& [key, range] : accepted_) {
      if (range.min_val <= assumed_minimum || !key_is_about_inputs(key)) continue;
      const Expr size = simplify(substitute(parse_expr(key), guards_.equal_symbols));
      if (is_implied(size, *range.min_val)) implied.push_back({key, size});
    }
    for (const auto& [key, size] : implied) {
      const bool holds_anyway = decide(claim(size, *accepted_[key].min_val), joined_) == Truth::yes;
      if (!holds_anyway) accepted_[key].min_val = assumed_minimum;
    }
    return std::move(accepted_);
  }

 private:
  static constexpr std::size_t most_relations = 32;

  static NameSet symbols_of(const Expr& expr) {
    NameSet names;
    for_each_symbol(expr, names);
    return names;
  }

  static bool key_is_about_inputs(const std::string& key) {
    return ranges::all_of(symbols_of(parse_expr(key)),
                          [](const std::string& name) { return is_symbol_of_kind(name, {"s"}); });
  }

  /// Only a guard that bounds one size by others passes the assumption on. `size != 2` is the program's own demand.
  void add_relation(const Expr& condition) {
    const bool is_bound = is_comparison(condition.kind()) && condition.kind() != ExprKind::not_equal;
    if (is_bound && symbols_of(condition).size() > 1) relations_[to_string(condition)] = condition;
  }

  bool is_implied(const Expr& size, std::int64_t least) {
    if (size.kind() != ExprKind::symbol) return follows_from_ranges(claim(size, least), joined_);
    if (waived_.contains(size.name())) return true;
    RangeConstraint& own = joined_[size.name()];
    const auto whole = std::exchange(own.min_val, 0);
    if (follows_from_ranges(claim(size, whole.value_or(least)), joined_)) return waived_.insert(size.name());
    own.min_val = whole;
    return false;
  }

  /// That `size >= least` wherever the relations hold that bear on it.
  [[nodiscard]] Expr claim(const Expr& size, std::int64_t least) const {
    const NameSet own = symbols_of(size);
    std::vector<Expr> cases{Expr::apply(ExprKind::greater_equal, {size, least})};
    for (const auto& item : relations_) {
      const bool bears = has_symbol_in(item.second, own) || has_symbol_in(item.second, waived_);
      if (bears && cases.size() <= most_relations) cases.push_back(Expr::apply(ExprKind::logical_not, {item.second}));
    }
    return Expr::apply(ExprKind::logical_or, cases);
  }

  Dict<RangeConstraint> accepted_;
  InputGuards guards_;
  Dict<RangeConstraint> joined_;
  Dict<Expr> relations_;  ///< By their text.
  NameSet waived_;
};

/// The program's ranges, with the minimum 2 in the place of each that only the assumption leads to.
template <class = void>
Dict<RangeConstraint> accepted_ranges(const ResolvedModel& model) {
  constexpr std::ptrdiff_t most_proofs = 1000;
  const Dict<RangeConstraint>& ranges = model.model().program.range_constraints;
  const auto count = ranges::count_if(ranges, [](const auto& item) { return item.second.min_val > assumed_minimum; });
  return count == 0 || count > most_proofs ? ranges : MinimumWaiver<>(model).run();
}

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
extern template Dict<RangeConstraint> accepted_ranges(const ResolvedModel&);
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
