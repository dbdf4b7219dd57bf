// Lowerings of quotients, remainders and powers, which on integers must be exact to the last bit.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "exportserde/onnx/ops/unary.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The first two arguments in the dtype of the result, or in float32 if float16 cannot hold a number among them.
std::pair<Val, Val> operands(auto& c) {
  ScalarType dtype = c.dtype();
  for (const Term& term : {c.term(0), c.term(1)}) {
    const double size = term.value || term.number.kind() > ExprKind::real ? 0 : std::abs(term.number.literal());
    if (dtype == ScalarType::HALF && size != 0 && (size < 0x1p-14 || size > largest_finite(dtype))) dtype = float32;
  }
  return {c.tensor(0, dtype), c.tensor(1, dtype)};
}

/// Whether `x` is a constant whose elements are all above 0.
template <class = void>
bool is_positive(Val x) {
  if (!x.graph().is_known(x) || !has_plain_elements(x.dtype())) return false;
  return std::ranges::all_of(elements<double>(*x->data), [](double each) { return each > 0; });
}

/// A divisor of integers with 1 in place of -1, by which the least integer cannot be divided: it stops the process.
template <class = void>
Val safe_divisor(Val b) {
  const bool is_wide = b.dtype() == int64 || b.dtype() == ScalarType::INT;
  return is_wide && !is_positive(b) ? where(eq(b, -1), 1, b) : b;
}

/// C's `a / b` of integers.
template <class = void>
Val truncated_quotient(Val a, Val b) {
  const Val divisor = safe_divisor(b);
  return divisor == b ? a / b : where(eq(b, -1), -a, a / divisor);
}

/// C's `a % b`, which has the sign of `a`. On integers, ONNX Runtime 1.26 would work it out in doubles.
template <class = void>
Val truncated_remainder(Val a, Val b) {
  return is_real(a.dtype()) ? apply("Mod", {a, b}, {{"fmod", 1}}) : a - a / safe_divisor(b) * safe_divisor(b);
}

/// Whether the quotient that leaves `rest` was rounded up towards zero.
template <class = void>
Val was_rounded_up(Val rest, Val b) {
  return is_positive(b) ? lt(rest, 0) : ~eq(rest, 0) & ~eq(lt(rest, 0), lt(b, 0));
}

/// Python's `a % b`, which has the sign of `b`.
template <class = void>
Val floor_remainder(Val a, Val b) {
  if (!is_real(a.dtype())) return apply("Mod", {a, safe_divisor(b)});
  const Val rest = truncated_remainder(a, b);
  return where(was_rounded_up(rest, b), rest + b, rest);
}

/// Python's `a // b`. Flooring the rounded quotient would be one too high for `1 // 0.1`.
template <class = void>
Val floor_quotient(Val a, Val b) {
  if (is_unsigned(a.dtype())) return a / b;
  const Val rest = truncated_remainder(a, b);
  const Val excess = cast(was_rounded_up(rest, b), a.dtype());
  if (!is_real(a.dtype())) return truncated_quotient(a, b) - excess;
  const Val result = apply("Round", {(a - rest) / b}) - excess;
  return is_positive(b) ? result : where(eq(b, 0), a / b, result);
}

Val divide(auto& c) {
  const auto [a, b] = operands(c);
  const auto mode = c.text("rounding_mode");
  if (mode == "floor" || c.name() == "floor_divide") return floor_quotient(a, b);
  if (mode == "trunc") return is_real(a.dtype()) ? truncated(a / b) : truncated_quotient(a, b);
  return c.term(1).is(1) ? a : a / b;
}

/// By repeated squaring, since runtimes go through a double, which has only 53 bits.
template <class = void>
Val integer_power(Val base, std::int64_t exponent) {
  if (exponent <= 1) return exponent == 1 ? base : full(base.graph(), base.shape(), 1, base.dtype());
  const Val even = integer_power(base * base, exponent / 2);
  return exponent % 2 == 0 ? even : even * base;
}

/// The same for a tensor of exponents. A negative one gives 0, unless the base is 1 or -1.
template <class = void>
Val integer_power(Val base, Val exponent) {
  const Val ones = full(base.graph(), exact_broadcast_shape({base, exponent}), 1, int64);
  const auto lowest_bit = [](Val x) { return apply("BitwiseAnd", {x, 1}); };
  const Vals last = loop(
      {ones, base, where(lt(exponent, 0), lowest_bit(exponent), exponent)},
      [](const Vals& state) {
        return lt(0, reduce("Sum", cast(lt(0, state[2]), int64), axes_between(0, state[2].rank())));
      },
      [&](const Vals& state) {
        return Vals{where(eq(lowest_bit(state[2]), 1), state[0] * state[1], state[0]), state[1] * state[1],
                    state[2] / 2};
      });
  return where(lt(exponent, 0) & ~eq(magnitude(base), 1), 0, last[0]);
}

Val power(auto& c) {
  const auto exponent = c.term(1);
  if (exponent.is(1)) return c.input();
  if (exponent.is(2)) return c.input() * c.input();
  if (exponent.is(0.5)) return square_root(c.input());
  const auto [a, b] = operands(c);
  const auto direct = apply("Pow", {a, b});
  if (is_real(a.dtype()) || direct->data) return direct;
  if (!exponent.value && exponent.number.integer() >= 0) return integer_power(a, fixed(exponent.number));
  return integer_power(cast(a, int64), cast(b, int64));
}

template <class C>
void add_division(Table<C>& table) {
  table.add_aliases("divide=div true_divide=div float_power=pow");
  table.add("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode floor_divide floor_divide.Scalar", divide<C>);
  table.add("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor",
            [](C& c) { return floor_remainder(c.input(0), c.input(1)); });
  table.add("fmod.Tensor fmod.Scalar", [](C& c) {
    const auto [a, b] = operands(c);
    return truncated_remainder(a, b);
  });
  table.add("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", power<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
