// Reading, writing, evaluating, simplifying and comparing expressions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/schema/program.hpp"
#include "exportserde/symbolic/expr.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// The value of each symbol, by name.
using SymbolValues = Dict<std::int64_t>;

/// Reads an `expr_str` or a key of `range_constraints`, as sympy's constructors (`Add(Symbol('s0'), Integer(1))`) or
/// infix (`s0 + 1`). Throws on anything but numbers, symbols, operators and the functions that PyTorch's sizes use.
///
///     const Expr length = parse_expr("2*s0 + 1");
template <class = void>
[[nodiscard]] Expr parse_expr(std::string_view text);

/// Reads an item of `guards_code`, as strictly. What it says of an input becomes a symbol named like
/// `L['x'].size()[0]`.
///
///     const Expr condition = parse_guard("L['x'].size()[0] != 1");
template <class = void>
[[nodiscard]] Expr parse_guard(std::string_view text);

/// The number or the parsed expression that a symbolic value of the schema holds.
///
///     const Expr rows = to_expr(value.meta->sizes.at(0));
template <class = void>
[[nodiscard]] Expr to_expr(const SymInt& value);
template <class = void>
[[nodiscard]] Expr to_expr(const SymFloat& value);
template <class = void>
[[nodiscard]] Expr to_expr(const SymBool& value);

/// Infix text in Python's syntax, such as `2*s0 + 1` or `(s1 + 1)//2`, which `parse_expr` reads back.
///
///     std::cout << to_string(value.shape.at(0));
template <class = void>
[[nodiscard]] std::string to_string(const Expr& expr);

/// sympy's constructors, which PyTorch 2.6 and later write as `expr_str`.
///
///     to_sympy(Expr(3))  // "Integer(3)"
template <class = void>
[[nodiscard]] std::string to_sympy(const Expr& expr);

/// The value, as an integer, a float or a truth value. Throws if a symbol has no value, on a division by zero, and
/// if an integer overflows 64 bits.
///
///     evaluate(parse_expr("s0 > 1"), {{"s0", 4}}).get(as_bool)  // true
template <class = void>
[[nodiscard]] SymExprHint evaluate(const Expr& expr, const SymbolValues& values = {});

/// `evaluate` for a size. Throws unless the value is an integer.
///
///     evaluate_size(parse_expr("2*s0 + 1"), {{"s0", 4}})  // 9
template <class = void>
[[nodiscard]] std::int64_t evaluate_size(const Expr& expr, const SymbolValues& values = {});

/// A range that holds every value of an integer expression while its symbols are in their `ranges`, which are usually
/// a program's `range_constraints`. It may be wider than needed, as when a symbol occurs twice.
///
///     bounds(parse_expr("2*s0"), {{"s0", {2, 64}}}).max_val  // 128
template <class = void>
[[nodiscard]] RangeConstraint bounds(const Expr& expr, const Dict<RangeConstraint>& ranges);

/// The normal form: integer arithmetic becomes a sum of products in a fixed order, with like terms collected. It has
/// the same value wherever `expr` has one, given that a symbol named like `s0` is a size and so is never negative.
/// Arithmetic on floats keeps its order. An expression that overflows or is very large comes back as it is.
///
///     simplify(parse_expr("(2*s0 + 3)//2 + s0"))  // 2*s0 + 1
template <class = void>
[[nodiscard]] Expr simplify(const Expr& expr);

/// Replaces symbols by name, all at once, and simplifies nothing. Throws if the result is deeper than an `Expr` may be.
///
///     simplify(substitute(parse_expr("s0*s1 + s0"), {{"s1", 3}}))  // 4*s0
template <class = void>
[[nodiscard]] Expr substitute(const Expr& expr, const Dict<Expr>& replacements);

/// Whether a condition always holds, never holds, or neither could be proved.
enum class Truth : std::uint8_t { no, yes, unknown };

/// Proves or refutes a condition for all values of its symbols in their `ranges`, leaving aside those at which it
/// divides by zero. A range that starts at 1 or 2 also admits 0 and 1, as PyTorch's check of the inputs does, and a
/// symbol named like `s0` is never negative. The work is bounded, and nothing is thrown.
///
///     decide(parse_expr("4*(s0//4) <= s0"), model.program.range_constraints)  // Truth::yes
template <class = void>
[[nodiscard]] Truth decide(const Expr& condition, const Dict<RangeConstraint>& ranges = {});

/// `decide` for `a == b`. The operator `==` of `Expr` compares the trees instead.
///
///     is_equal(parse_expr("s0 + s0"), parse_expr("2*s0"))  // Truth::yes
template <class = void>
[[nodiscard]] Truth is_equal(const Expr& a, const Expr& b, const Dict<RangeConstraint>& ranges = {});

/// `decide` for `a < b`.
///
///     is_less(parse_expr("s0 % 3"), 3)  // Truth::yes
template <class = void>
[[nodiscard]] Truth is_less(const Expr& a, const Expr& b, const Dict<RangeConstraint>& ranges = {});

/// `decide` for `a <= b`.
///
///     is_at_most(1, parse_expr("s0"), {{"s0", {2, 64}}})  // Truth::unknown, since the size may be 0
template <class = void>
[[nodiscard]] Truth is_at_most(const Expr& a, const Expr& b, const Dict<RangeConstraint>& ranges = {});

namespace detail {

/// The size `slope*symbol + offset`. The slope is not zero.
struct Linear {
  Expr symbol{};
  std::int64_t slope = 1;
  std::int64_t offset = 0;
};

/// The parts of a size that is linear in one symbol, however it is written. Nothing for any other size.
template <class = void>
[[nodiscard]] std::optional<Linear> linear_form(const Expr& size);

/// The axes from the outermost in memory to the innermost, if it is proved that the elements then lie with no gap and
/// no overlap. A contiguous tensor gives 0, 1, 2 and so on.
template <class = void>
[[nodiscard]] std::optional<std::vector<std::int64_t>> dense_order(std::span<const Expr> sizes,
                                                                   std::span<const Expr> strides,
                                                                   const Dict<RangeConstraint>& ranges);

/// What is proved of two lists of strides for one shape, as long as the tensor has elements.
enum class StrideMatch : std::uint8_t {
  same,                    ///< They put each element in the same place.
  different,               ///< They never do.
  different_on_long_axes,  ///< They can only do so where a dynamic axis has the length 1.
  unknown,
};

template <class = void>
[[nodiscard]] StrideMatch match_strides(std::span<const Expr> sizes, std::span<const Expr> a, std::span<const Expr> b,
                                        const Dict<RangeConstraint>& ranges);

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
