// The functions that an expression may call, by their names in sympy and in Python. No other name parses.
#pragma once

#include <array>
#include <string_view>

#include "exportserde/symbolic/expr.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

struct SymbolicFunction {
  ExprKind kind;
  std::string_view sympy;
  std::string_view python{};
};

/// The first row of a kind is the one that is printed by default.
inline constexpr auto symbolic_functions = std::to_array<SymbolicFunction>({
    {ExprKind::add, "Add"},
    {ExprKind::multiply, "Mul"},
    {ExprKind::min, "Min", "min"},
    {ExprKind::min, "Min", "torch.sym_min"},
    {ExprKind::max, "Max", "max"},
    {ExprKind::max, "Max", "torch.sym_max"},
    {ExprKind::logical_and, "And"},
    {ExprKind::logical_or, "Or"},
    {ExprKind::divide, "Rational"},
    {ExprKind::true_divide, "FloatTrueDiv"},
    {ExprKind::true_divide, "IntTrueDiv"},
    {ExprKind::floor_divide, "FloorDiv"},
    {ExprKind::floor_divide, "CleanDiv"},
    {ExprKind::modulo, "PythonMod"},
    {ExprKind::modulo, "Mod"},
    {ExprKind::power, "Pow"},
    {ExprKind::power, "PowByNatural"},
    {ExprKind::power, "FloatPow", "math.pow"},
    {ExprKind::bit_and, "BitwiseFn_bitwise_and"},
    {ExprKind::bit_or, "BitwiseFn_bitwise_or"},
    {ExprKind::bit_xor, "BitwiseFn_bitwise_xor"},
    {ExprKind::equal, "Equality"},
    {ExprKind::equal, "Eq"},
    {ExprKind::not_equal, "Unequality"},
    {ExprKind::not_equal, "Ne"},
    {ExprKind::less, "StrictLessThan"},
    {ExprKind::less, "Lt"},
    {ExprKind::less_equal, "LessThan"},
    {ExprKind::less_equal, "Le"},
    {ExprKind::greater, "StrictGreaterThan"},
    {ExprKind::greater, "Gt"},
    {ExprKind::greater_equal, "GreaterThan"},
    {ExprKind::greater_equal, "Ge"},
    {ExprKind::logical_not, "Not", "torch.sym_not"},
    {ExprKind::abs, "Abs", "abs"},
    {ExprKind::floor, "floor"},
    {ExprKind::floor, "FloorToInt", "math.floor"},
    {ExprKind::ceil, "ceiling", "ceil"},
    {ExprKind::ceil, "CeilToInt", "math.ceil"},
    {ExprKind::trunc, "TruncToInt", "trunc"},
    {ExprKind::trunc, "TruncToInt", "math.trunc"},
    {ExprKind::trunc, "TruncToInt", "torch.sym_int"},
    {ExprKind::trunc, "TruncToInt", "int"},
    {ExprKind::round, "RoundToInt", "round"},
    {ExprKind::to_float, "ToFloat", "float"},
    {ExprKind::to_float, "ToFloat", "torch.sym_float"},
    {ExprKind::where, "Where", "torch.sym_ite"},
    {ExprKind::where, "ITE"},
    {ExprKind::function, "OpaqueUnaryFn_sqrt", "sqrt"},
    {ExprKind::function, "OpaqueUnaryFn_sqrt", "math.sqrt"},
    {ExprKind::function, "OpaqueUnaryFn_sqrt", "torch._sym_sqrt"},
    {ExprKind::function, "OpaqueUnaryFn_sin", "math.sin"},
    {ExprKind::function, "OpaqueUnaryFn_cos", "math.cos"},
    {ExprKind::function, "OpaqueUnaryFn_tan", "math.tan"},
    {ExprKind::function, "OpaqueUnaryFn_sinh", "math.sinh"},
    {ExprKind::function, "OpaqueUnaryFn_cosh", "math.cosh"},
    {ExprKind::function, "OpaqueUnaryFn_tanh", "math.tanh"},
    {ExprKind::function, "OpaqueUnaryFn_asin", "math.asin"},
    {ExprKind::function, "OpaqueUnaryFn_acos", "math.acos"},
    {ExprKind::function, "OpaqueUnaryFn_atan", "math.atan"},
    {ExprKind::function, "OpaqueUnaryFn_asinh", "math.asinh"},
    {ExprKind::function, "OpaqueUnaryFn_exp", "math.exp"},
    {ExprKind::function, "OpaqueUnaryFn_log", "math.log"},
    {ExprKind::function, "OpaqueUnaryFn_log2", "math.log2"},
    {ExprKind::function, "RoundDecimal"},
    {ExprKind::function, "IsNonOverlappingAndDenseIndicator"},
});

/// By either name, or null.
constexpr const SymbolicFunction* find_symbolic_function(std::string_view name) {
  for (const SymbolicFunction& function : symbolic_functions) {
    if (function.sympy == name || (function.python == name && !name.empty())) return &function;
  }
  return nullptr;
}

/// The first row of an operation's kind.
constexpr const SymbolicFunction& default_symbolic_function(ExprKind kind) {
  for (const SymbolicFunction& function : symbolic_functions) {
    if (function.kind == kind) return function;
  }
  return symbolic_functions.back();
}

/// Python's precedence, from the loosest.
enum class Binding : std::uint8_t {
  conditional,
  logical_or,
  logical_and,
  logical_not,
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  sign,
  power,
  atom,
};

constexpr Binding tighter(Binding binding) { return static_cast<Binding>(static_cast<int>(binding) + 1); }

struct InfixOperator {
  std::string_view text;
  ExprKind kind;
  Binding binding;
};

/// An operator comes before any that its text starts with. Subtraction and shifts have the kind that they become.
inline constexpr auto infix_operators = std::to_array<InfixOperator>({
    {"or", ExprKind::logical_or, Binding::logical_or},
    {"and", ExprKind::logical_and, Binding::logical_and},
    {"**", ExprKind::power, Binding::power},
    {"*", ExprKind::multiply, Binding::product},
    {"//", ExprKind::floor_divide, Binding::product},
    {"/", ExprKind::divide, Binding::product},
    {"%", ExprKind::modulo, Binding::product},
    {"+", ExprKind::add, Binding::sum},
    {"-", ExprKind::add, Binding::sum},
    {"<<", ExprKind::multiply, Binding::shift},
    {">>", ExprKind::floor_divide, Binding::shift},
    {"==", ExprKind::equal, Binding::comparison},
    {"!=", ExprKind::not_equal, Binding::comparison},
    {"<=", ExprKind::less_equal, Binding::comparison},
    {">=", ExprKind::greater_equal, Binding::comparison},
    {"<", ExprKind::less, Binding::comparison},
    {">", ExprKind::greater, Binding::comparison},
    {"|", ExprKind::bit_or, Binding::bit_or},
    {"^", ExprKind::bit_xor, Binding::bit_xor},
    {"&", ExprKind::bit_and, Binding::bit_and},
});

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
