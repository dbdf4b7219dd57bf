// Deciding conditions on sizes by proof. A condition holds if its opposite contradicts what is known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/symbolic/inequalities.hpp"
#include "exportserde/symbolic/normal_form.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// Each product of atoms counts as an unknown of its own, so that a comparison is a linear inequality. What the atoms
/// mean is added as further inequalities, and each `or`, `!=`, `min` and `max` splits the proof into cases.
/// Like the `Normalizer`, it throws when it gives up.
template <class = void>
class Prover {
 public:
  explicit Prover(const Dict<RangeConstraint>& ranges) : normalizer_(ranges) {}

  /// Narrows all later answers to where an integer expression is at least `low`.
  void assume_at_least(const Expr& size, std::int64_t low) {
    const Expr normal = normalizer_.admit(size);
    if (is_integer_valued(normal)) normalizer_.known().assume(Polynomial::of(normal) - low);
  }

  Expr normal(const Expr& expr) { return normalizer_.admit(expr); }

  Truth decide(const Expr& condition) {
    const Expr normal = normalizer_.admit(condition);
    if (normal.kind() == ExprKind::boolean) return normal.literal() != 0 ? Truth::yes : Truth::no;
    if (is_impossible(negation(normal))) return Truth::yes;
    return is_impossible(normal) ? Truth::no : Truth::unknown;
  }

 private:
  using Atoms = std::vector<Expr>;

  /// One branch of a proof.
  struct Branch {
    std::vector<Polynomial> facts{};           ///< None of these is negative.
    std::vector<std::vector<Expr>> choices{};  ///< One condition of each list holds.
    std::vector<Atoms> unknowns{};             ///< The products in the facts.
  };

  static Expr negation(const Expr& condition) { return Expr::apply(ExprKind::logical_not, {condition}); }
  static Expr relation(const Expr& a, ExprKind kind, const Expr& b) { return Expr::apply(kind, {a, b}); }

  bool is_impossible(const Expr& condition) {
    Branch branch;
    assume(branch, condition);
    for (const Polynomial& fact : normalizer_.known().facts()) {
      if (!is_range(fact)) add_fact(branch, fact);
    }
    return is_impossible(std::move(branch));
  }

  /// A fact about one atom is in that atom's range already.
  static bool is_range(const Polynomial& fact) {
    const Monomial& first = fact.terms()[0];
    return first.atoms.size() == 1 && first.coefficient == 1 && fact.terms().size() == (fact.offset() == 0 ? 1U : 2U);
  }

  bool is_impossible(Branch branch) {
    if (is_contradictory(branch)) return true;
    if (branch.choices.empty()) return false;
    const std::vector<Expr> choice = std::move(branch.choices.front());
    branch.choices.erase(branch.choices.begin());
    return ranges::all_of(choice, [&](const Expr& condition) {
      normalizer_.spend(64 + 8 * branch.choices.size());
      Branch narrower = branch;
      assume(narrower, condition);
      return is_impossible(std::move(narrower));
    });
  }

  bool is_contradictory(const Branch& branch) {
    normalizer_.spend(branch.facts.size() * (4 + branch.unknowns.size() / 4));
    Inequalities<> system;
    for (const Polynomial& fact : branch.facts) {
      Inequalities<>::Row row(branch.unknowns.size() + 1);
      for (const Monomial& term : fact.terms())
        row.at(term.atoms.empty() ? 0 : place_of(branch, term.atoms) + 1) = term.coefficient;
      system.add(std::move(row));
    }
    return system.has_no_solution([&](std::size_t work) { normalizer_.spend(work); });
  }

  static std::size_t place_of(const Branch& branch, const Atoms& atoms) {
    const auto is_same = [&](const Atoms& other) { return std::is_eq(Polynomial::order(atoms, other)); };
    return static_cast<std::size_t>(ranges::find_if(branch.unknowns, is_same) - branch.unknowns.begin());
  }

  /// Adds what a condition in normal form says of integers if it holds, or else if it does not. What it says of floats
  /// is left out.
  void assume(Branch& branch, const Expr& condition, bool holds = true) {
    const ExprKind kind = condition.kind();
    const auto operands = condition.operands();
    if (kind == ExprKind::logical_not) {
      assume(branch, operands[0], !holds);
    } else if (kind == (holds ? ExprKind::logical_and : ExprKind::logical_or)) {
      for (const Expr& operand : operands) assume(branch, operand, holds);
    } else if (kind == ExprKind::logical_and || kind == ExprKind::logical_or) {
      branch.choices.emplace_back();
      for (const Expr& operand : operands) branch.choices.back().push_back(holds ? operand : negation(operand));
    } else if (is_comparison(kind)) {
      compare(branch, operands[0], holds ? kind : opposite(kind), operands[1]);
    } else if (kind == ExprKind::boolean) {
      if ((condition.literal() != 0) != holds) add_fact(branch, -1);
    } else {
      compare(branch, condition, holds ? ExprKind::not_equal : ExprKind::equal, 0);
    }
  }

  static ExprKind opposite(ExprKind comparison) {
    switch (comparison) {
      case ExprKind::equal: return ExprKind::not_equal;
      case ExprKind::not_equal: return ExprKind::equal;
      case ExprKind::less: return ExprKind::greater_equal;
      case ExprKind::less_equal: return ExprKind::greater;
      case ExprKind::greater: return ExprKind::less_equal;
      default: return ExprKind::less;
    }
  }

  void compare(Branch& branch, const Expr& a, ExprKind kind, const Expr& b) {
    if (!is_integer_valued(a) || !is_integer_valued(b)) return;
    if (kind == ExprKind::not_equal)
      return branch.choices.push_back({relation(a, ExprKind::less, b), relation(a, ExprKind::greater, b)});
    const Polynomial lead = Polynomial::of(a) - Polynomial::of(b);
    if (kind == ExprKind::greater) add_fact(branch, lead - 1);
    if (kind == ExprKind::less) add_fact(branch, -lead - 1);
    if (kind == ExprKind::greater_equal || kind == ExprKind::equal) add_fact(branch, lead);
    if (kind == ExprKind::less_equal || kind == ExprKind::equal) add_fact(branch, -lead);
  }

  void add_fact(Branch& branch, const Polynomial& fact) {
    normalizer_.spend(fact.terms().size() * (8 + branch.unknowns.size()));
    branch.facts.push_back(fact);
    for (const Monomial& term : fact.terms()) {
      if (term.atoms.empty() || place_of(branch, term.atoms) < branch.unknowns.size()) continue;
      branch.unknowns.push_back(term.atoms);
      if (term.atoms.size() == 1) {
        explain_atom(branch, term.atoms[0]);
      } else {
        explain_product(branch, term.atoms);
      }
    }
  }

  void explain_atom(Branch& branch, const Expr& atom) {
    for (const Polynomial& fact : facts_about(atom)) add_fact(branch, fact);
    const auto operands = atom.operands();
    const auto equals = [&](const Expr& value) { return relation(atom, ExprKind::equal, value); };
    if (atom.kind() == ExprKind::min || atom.kind() == ExprKind::max) {
      branch.choices.emplace_back();
      for (const Expr& operand : operands) branch.choices.back().push_back(equals(operand));
    } else if (atom.kind() == ExprKind::where) {
      branch.choices.push_back({relation(operands[0], ExprKind::logical_and, equals(operands[1])),
                                relation(negation(operands[0]), ExprKind::logical_and, equals(operands[2]))});
    }
  }

  /// A fact about one factor stays true when it is multiplied by how far the others are above their least value.
  void explain_product(Branch& branch, const Atoms& atoms) {
    for (std::size_t i = 0; i < atoms.size(); ++i) {
      if (i > 0 && atoms[i] == atoms[i - 1]) continue;
      Atoms others = atoms;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
      const Polynomial rest = Polynomial::product_of(std::move(others));
      const std::int64_t low = normalizer_.known().of(rest).low;
      if (!Bounder<>::is_finite(low)) continue;
      for (const Polynomial& fact : facts_about(atoms[i])) {
        // A fact of a higher degree would lead to ever longer products.
        if (!fact.constant() && fact.terms()[0].atoms.size() == 1) add_fact(branch, fact * (rest - low));
      }
    }
  }

  /// Polynomials that are never negative, by the range and the meaning of an atom.
  std::vector<Polynomial> facts_about(const Expr& atom) {
    normalizer_.spend(8 * atom.node_count());
    const ExprKind kind = atom.kind();
    const Polynomial self = Polynomial::of(atom);
    std::vector<Polynomial> facts;
    const auto [low, high] = normalizer_.known().of_atom(atom);
    // A bound near the limit of 64 bits says little, and would overflow in a product.
    const auto is_modest = [](std::int64_t bound) { return bound > -modest && bound < modest; };
    if (is_modest(low)) facts.push_back(self - low);
    if (is_modest(high)) facts.push_back(high - self);
    if (kind == ExprKind::min || kind == ExprKind::max) {
      for (const Expr& operand : atom.operands())
        facts.push_back((self - Polynomial::of(operand)) * (kind == ExprKind::max ? 1 : -1));
    }
    if (kind != ExprKind::floor_divide && kind != ExprKind::modulo) return facts;
    const Polynomial a = Polynomial::of(atom.operands()[0]);
    const Polynomial b = Polynomial::of(atom.operands()[1]);
    // Nothing may follow from a divisor that can be zero, since an `or` or an `if` may skip the division there.
    if (!normalizer_.known().is_never_negative(b - 1)) return facts;
    const Polynomial rest = a - b * (kind == ExprKind::modulo ? normalizer_.quotient(a, b) : self);
    facts.insert(facts.end(), {rest, b - 1 - rest});
    if (kind == ExprKind::modulo) facts.insert(facts.end(), {self - rest, rest - self});
    return facts;
  }

  static constexpr std::int64_t modest = std::int64_t{1} << 48;

  Normalizer<> normalizer_;
};

/// Compares two numbers or integer symbols by their ranges alone, which is all that there is to know of them.
template <class = void>
Truth compare_leaves(const Expr& a, ExprKind kind, const Expr& b, const Dict<RangeConstraint>& ranges) {
  using Interval = Bounder<>::Interval;
  const KnownRanges<> known(ranges);
  const auto range = [&](const Expr& leaf) {
    if (a == b) return Interval{0, 0};
    if (leaf.integer()) return Interval{*leaf.integer(), *leaf.integer()};
    Interval each = known.of_atom(leaf);
    if (!Bounder<>::is_finite(each.low)) --each.low;  // One integer lies below the one that stands for infinity.
    return each;
  };
  const Interval x = range(a);
  const Interval y = range(b);
  const auto truth = [](bool always, bool never) { return always ? Truth::yes : never ? Truth::no : Truth::unknown; };
  if (kind == ExprKind::less) return truth(x.high < y.low, x.low >= y.high);
  if (kind == ExprKind::less_equal) return truth(x.high <= y.low, x.low > y.high);
  return truth(x.high <= y.low && y.high <= x.low, x.high < y.low || y.high < x.low);
}

template <class = void>
Truth decide_comparison(const Expr& a, ExprKind kind, const Expr& b, const Dict<RangeConstraint>& ranges) {
  const auto is_leaf = [](const Expr& side) { return side.operands().empty() && is_integer_valued(side); };
  if (is_leaf(a) && is_leaf(b)) return compare_leaves(a, kind, b, ranges);
  try {
    return Prover<>(ranges).decide(Expr::apply(kind, {a, b}));
  } catch (const Error&) {
    return Truth::unknown;
  }
}

}  // namespace detail

template <class>
Truth decide(const Expr& condition, const Dict<RangeConstraint>& ranges) {
  try {
    return detail::Prover<>(ranges).decide(condition);
  } catch (const Error&) {
    return Truth::unknown;
  }
}

template <class>
Truth is_equal(const Expr& a, const Expr& b, const Dict<RangeConstraint>& ranges) {
  return detail::decide_comparison(a, ExprKind::equal, b, ranges);
}

template <class>
Truth is_less(const Expr& a, const Expr& b, const Dict<RangeConstraint>& ranges) {
  return detail::decide_comparison(a, ExprKind::less, b, ranges);
}

template <class>
Truth is_at_most(const Expr& a, const Expr& b, const Dict<RangeConstraint>& ranges) {
  return detail::decide_comparison(a, ExprKind::less_equal, b, ranges);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
