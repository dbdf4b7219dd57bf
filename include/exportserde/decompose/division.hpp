// Quotients, remainders and powers, which on integers must be exact to the last bit.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "exportserde/decompose/unary.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// The first two arguments in `dtype`, or in float32 if float16 cannot hold a number among them.
std::pair<Proxy, Proxy> operands(auto& c, ScalarType dtype) {
  for (const int i : {0, 1}) {
    const Shape& given = c[i].numbers;
    const double size = given.empty() || given[0].kind() > ExprKind::real ? 0 : std::abs(given[0].literal());
    if (dtype == ScalarType::HALF && size != 0 && (size < 0x1p-14 || size > largest_finite(dtype))) dtype = float32;
  }
  return {c.tensor(0, dtype), c.tensor(1, dtype)};
}

template <class = void>
bool is_positive(Proxy x) {
  const std::optional<Expr> number = number_in(x);
  return number && (number->kind() == ExprKind::real ? number->literal() > 0 : facts_of(x).is_at_least(*number, 1));
}

/// Whether the quotient that leaves `rest` was rounded up towards zero.
template <class = void>
Proxy was_rounded_up(Proxy rest, Proxy b) {
  return is_positive(b) ? lt(rest, 0) : ~eq(rest, 0) & ~eq(lt(rest, 0), lt(b, 0));
}

/// Python's `a // b`. Flooring the rounded quotient would be one too high for `1 // 0.1`.
template <class = void>
Proxy floor_quotient(Proxy a, Proxy b) {
  if (is_unsigned(a.dtype())) return whole_quotient(a, b);
  const Proxy rest = emit("fmod.Tensor", {a, b});
  const Proxy excess = cast(was_rounded_up(rest, b), a.dtype());
  if (!is_real(a.dtype())) return whole_quotient(a, b) - excess;
  const Proxy result = aten("round", {(a - rest) / b}) - excess;
  return is_positive(b) ? result : where(eq(b, 0), a / b, result);
}

/// The square of the divisor's length may overflow, so it divides by the length twice.
template <class = void>
Proxy complex_quotient(Proxy a, Proxy b) {
  const Proxy length = magnitude(b);
  const ComplexParts<Proxy> z = parts(b);
  return a * joined({z.real / length / length, -z.imag / length / length});
}

Proxy divide(auto& c) {
  const std::string_view mode = c.name() == "floor_divide" ? "floor" : c.text("rounding_mode");
  const ScalarType dtype = mode.empty() && is_integral(c.dtype()) ? float32 : c.dtype();
  if (is_number(c[1], 1) && c.has_tensor(0) && (mode.empty() || is_integral(dtype))) return c.tensor(0, dtype);
  if (is_complex(dtype)) {
    if (is_complex(c.tensor(1).dtype())) return complex_quotient(c.input(0), c.input(1));
    const Proxy divisor = c.tensor(1, part_dtype(dtype));
    return joined({parts(c.input(0)).real / divisor, parts(c.input(0)).imag / divisor});
  }
  const auto [a, b] = operands(c, dtype);
  if (mode == "floor") return cast(floor_quotient(a, b), dtype);
  if (is_integral(dtype)) return emit("div.Tensor_mode", {a, b, "trunc"});
  const Proxy result = emit("div.Tensor", {a, b});
  return cast(mode.empty() ? result : truncated(result), dtype);
}

/// By repeated squaring, since an engine may go through a double, which has only 53 bits.
template <class = void>
Proxy integer_power(Proxy base, std::int64_t exponent) {
  if (exponent <= 1) return exponent == 1 ? base : full(recorder_of(base), base.shape(), 1, base.dtype());
  const Proxy even = integer_power(base * base, exponent / 2);
  return exponent % 2 == 0 ? even : even * base;
}

Proxy raise(auto& c) {
  const ScalarType dtype = c.name() == "float_power" ? promoted(c.dtype(), float64) : c.dtype();
  const Proxy base = c.tensor(0, dtype);
  if (is_number(c[1], 1)) return base;
  if (is_number(c[1], 2)) return base * base;
  if (is_complex(dtype)) unsupported({"on complex numbers"});
  if (is_number(c[1], 0.5)) return sqrt(base);
  const std::optional<Expr> exponent = number_in(c[1]);
  if (is_integral(dtype) && exponent && exponent->integer() >= 0) return integer_power(base, fixed(*exponent));
  const auto [a, b] = operands(c, dtype);
  return cast(emit("pow.Tensor_Tensor", {a, b}), dtype);
}

template <class C>
void add_division(FormulaTable<C>& table) {
  table.add("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode", promotes | complex_too, divide<C>);
  table.add("floor_divide floor_divide.Scalar", promotes | keeps_layout, divide<C>);
  table.add("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", promotes, [](C& c) {
    const auto [a, b] = operands(c, c.dtype());
    if (is_integral(a.dtype())) return emit("remainder.Tensor", {a, b});
    const Proxy rest = emit("fmod.Tensor", {a, b});
    return cast(where(was_rounded_up(rest, b), rest + b, rest), c.dtype());
  });
  table.add("fmod.Tensor fmod.Scalar", promotes, [](C& c) {
    const auto [a, b] = operands(c, c.dtype());
    return cast(emit("fmod.Tensor", {a, b}), c.dtype());
  });
  table.add(
      "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar float_power.Tensor_Tensor float_power.Tensor_Scalar "
      "float_power.Scalar",
      promotes | complex_too, raise<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
