// Symbolic numbers while a graph runs: each is a tensor with no axes, and Python's arithmetic works on them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "exportserde/ops/promotion.hpp"
#include "exportserde/ops/shapes.hpp"
#include "exportserde/ops/traits.hpp"
#include "exportserde/tensor/compute/elementwise.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Of int64, float64 or bool.
template <class = void>
Tensor as_scalar(const Expr& literal) {
  if (literal.integer()) return compute::scalar(int64, *literal.integer());
  return compute::scalar(number_dtype(literal), literal.literal());
}

template <class = void>
Expr as_literal(const Tensor& x) {
  compute::require(x.numel() == 1, "the tensor must have one element");
  if (is_real(x.dtype)) return Expr::real(elements<double>(x)[0]);
  return x.dtype == boolean ? Expr::boolean(elements<std::int64_t>(x)[0] != 0) : Expr(elements<std::int64_t>(x)[0]);
}

template <class = void>
Expr to_literal(const SymExprHint& value) {
  if (value.is(as_int)) return value.get(as_int);
  return value.is(as_bool) ? Expr::boolean(value.get(as_bool)) : Expr::real(value.get(as_float));
}

/// What a call for which `is_size_arithmetic` holds means, on these operands.
template <class = void>
Expr size_arithmetic(std::string_view op, const Shape& operands) {
  using Named = std::pair<std::string_view, ExprKind>;
  using enum ExprKind;
  static constexpr auto kinds = std::to_array<Named>({{"add", add},
                                                      {"sum", add},
                                                      {"mul", multiply},
                                                      {"truediv", true_divide},
                                                      {"floordiv", floor_divide},
                                                      {"mod", modulo},
                                                      {"pow", power},
                                                      {"min", min},
                                                      {"max", max},
                                                      {"and_", bit_and},
                                                      {"or_", bit_or},
                                                      {"xor", bit_xor},
                                                      {"eq", equal},
                                                      {"ne", not_equal},
                                                      {"lt", less},
                                                      {"le", less_equal},
                                                      {"gt", greater},
                                                      {"ge", greater_equal},
                                                      {"not", logical_not},
                                                      {"not_", logical_not},
                                                      {"abs", abs},
                                                      {"floor", floor},
                                                      {"ceil", ceil},
                                                      {"trunc", trunc},
                                                      {"int", trunc},
                                                      {"round", round},
                                                      {"float", to_float},
                                                      {"ite", where}});
  std::string_view name = op_stem(op);
  for (const std::string_view prefix : {"_sym_", "sym_"})
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  const auto* found = std::ranges::find(kinds, name, &Named::first);
  if (found != kinds.end()) return Expr::apply(found->second, operands);
  const auto negated = [](const Expr& number) { return Expr::apply(multiply, {-1, number}); };
  if (name == "sub") return Expr::apply(add, {operands[0], negated(operands[1])});
  if (name == "neg") return negated(operands[0]);
  if (name == "pos" || op.ends_with("symbool_to_symint_guardless")) return Expr::apply(add, {operands[0], 0});
  if (name == "lshift" || name == "rshift")
    return Expr::apply(name == "lshift" ? multiply : floor_divide, {operands[0], Expr::apply(power, {2, operands[1]})});
  return Expr::apply(function, operands, concat({"OpaqueUnaryFn_", name}));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
