// Reading, writing, evaluating and bounding expressions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/schema/program.hpp"
#include "exportserde/symbolic/expr.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// The value of each symbol, by name.
using SymbolValues = Dict<std::int64_t>;

/// Reads an `expr_str` or a key of `range_constraints`, as sympy's constructors (`Add(Symbol('s0'), Integer(1))`) or
/// infix (`s0 + 1`). Throws on anything but numbers, symbols, operators and the functions that PyTorch's sizes use.
template <class = void>
[[nodiscard]] Expr parse_expr(std::string_view text);

/// Reads an item of `guards_code`, as strictly. What it says of an input becomes a symbol named like
/// `L['x'].size()[0]`.
template <class = void>
[[nodiscard]] Expr parse_guard(std::string_view text);

/// The number or the parsed expression that a symbolic value of the schema holds.
template <class = void>
[[nodiscard]] Expr to_expr(const SymInt& value);
template <class = void>
[[nodiscard]] Expr to_expr(const SymFloat& value);
template <class = void>
[[nodiscard]] Expr to_expr(const SymBool& value);

/// Infix text in Python's syntax, such as `2*s0 + 1` or `(s1 + 1)//2`, which `parse_expr` reads back.
template <class = void>
[[nodiscard]] std::string to_string(const Expr& expr);

/// sympy's constructors, which PyTorch 2.6 and later write as `expr_str`.
template <class = void>
[[nodiscard]] std::string to_sympy(const Expr& expr);

/// The value, as an integer, a float or a truth value. Throws if a symbol has no value, on a division by zero, and
/// if an integer overflows 64 bits.
template <class = void>
[[nodiscard]] SymExprHint evaluate(const Expr& expr, const SymbolValues& values = {});

/// `evaluate` for a size. Throws unless the value is an integer.
template <class = void>
[[nodiscard]] std::int64_t evaluate_size(const Expr& expr, const SymbolValues& values = {});

/// A range that holds every value of an integer expression while its symbols are in their `ranges`, which are usually
/// a program's `range_constraints`. It may be wider than needed, as when a symbol occurs twice.
template <class = void>
[[nodiscard]] RangeConstraint bounds(const Expr& expr, const Dict<RangeConstraint>& ranges);

}  // namespace exportserde::inline EXPORTSERDE_ABI
