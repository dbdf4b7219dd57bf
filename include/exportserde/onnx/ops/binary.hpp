// Lowerings of arithmetic, comparisons and choices between tensors that broadcast.
#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "exportserde/onnx/ops/unary.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Python's `a % b`, which has the sign of `b`.
template <class = void>
Val floor_remainder(Val a, Val b) {
  if (!is_real(a.dtype())) return apply("Mod", {a, b});
  const Val rest = apply("Mod", {a, b}, {{"fmod", 1}});
  return where(~eq(rest, 0) & ~eq(lt(rest, 0), lt(b, 0)), rest + b, rest);
}

/// Python's `a // b`. Flooring the rounded quotient would be one too high for `1 // 0.1`.
template <class = void>
Val floor_quotient(Val a, Val b) {
  const Val exact = (a - floor_remainder(a, b)) / b;
  return is_real(a.dtype()) ? where(eq(b, 0), a / b, apply("Round", {exact})) : exact;
}

template <class = void>
Val arctangent(Val y, Val x) {
  using std::numbers::pi;
  const Val slope = where(eq(y, 0) & ~is_nan(x), y, y / x);
  const Val angle = apply("Atan", {where(is_infinite(x) & is_infinite(y), apply("Sign", {x * y}), slope)});
  return where(has_sign_bit(x), where(has_sign_bit(y), angle - pi, angle + pi), angle);
}

template <class = void>
Val log_add_exp(Val a, Val b) {
  const Val gap = where(eq(a, b), 0, magnitude(a - b));  // Infinities that are equal have no difference.
  return maximum(a, b) + log_one_plus(apply("Exp", {-gap}));
}

/// The first two arguments in the dtype of the result, or in float32 if float16 cannot hold a number among them.
std::pair<Val, Val> operands(auto& c) {
  ScalarType dtype = c.dtype();
  for (const Term& term : {c.term(0), c.term(1)}) {
    const double size = term.value || term.number.kind() > ExprKind::real ? 0 : std::abs(term.number.literal());
    if (dtype == ScalarType::HALF && size != 0 && (size < 0x1p-14 || size > largest_finite(dtype))) dtype = float32;
  }
  return {c.tensor(0, dtype), c.tensor(1, dtype)};
}

Val add_or_subtract(auto& c) {
  auto [a, b] = operands(c);
  if (c.name() == "rsub") std::swap(a, b);
  if (c.term(1).is(0) && c.name() != "rsub") return a;
  b = b * c.number("alpha", 1);
  return c.name() == "add" ? a + b : a - b;
}

Val divide(auto& c) {
  const auto [a, b] = operands(c);
  const auto mode = c.text("rounding_mode");
  if (mode == "floor" || c.name() == "floor_divide") return floor_quotient(a, b);
  if (c.term(1).is(1) && mode.empty()) return a;
  return mode == "trunc" ? truncated(a / b) : a / b;
}

Val power(auto& c) {
  const auto exponent = c.term(1);
  if (exponent.is(1)) return c.input();
  if (exponent.is(2)) return c.input() * c.input();
  if (exponent.is(0.5)) return square_root(c.input());
  const auto [a, b] = operands(c);
  const auto result = apply("Pow", {a, b});
  if (is_real(a.dtype()) || !exponent.value) return result;
  return where(lt(b, 0) & ~eq(magnitude(a), 1), 0, result);
}

Val compare(auto& c) {
  const auto dtype = c.common_dtype(0, 1);
  const auto a = c.tensor(0, dtype);
  const auto b = c.tensor(1, dtype);
  if (c.name() == "eq") return eq(a, b);
  if (c.name() == "ne") return ~eq(a, b);
  if (c.name() == "lt") return lt(a, b);
  if (c.name() == "le") return le(a, b);
  return apply(c.name() == "gt" ? "Greater" : "GreaterOrEqual", {a, b});
}

/// `logical_and`, `bitwise_or` and their like.
Val combine_bits(auto& c) {
  const std::string type = capitalized(c.name().substr(c.name().find('_') + 1));
  return apply(c.dtype() == boolean ? type : "Bitwise" + type, {c.input(0), c.input(1)});
}

/// ONNX shifts only unsigned integers.
Val shift(auto& c) {
  const auto bits = static_cast<std::int64_t>(8 * element_size(c.dtype()));
  const auto x = c.tensor(0, int64);
  const auto count = c.tensor(1, int64);
  const auto is_too_far = lt(count, 0) | le(bits, count);
  Ints powers;
  for (unsigned i = 0; i < 64; ++i) powers.push_back(static_cast<std::int64_t>(std::uint64_t{1} << i));
  const bool goes_left = c.name() == "bitwise_left_shift";
  const auto factor = gather(c.graph().ints(powers), 0, clip(count, 0, goes_left ? 63 : 62));
  if (goes_left) return where(is_too_far, 0, x * factor);
  return where(is_too_far | eq(count, 63), -cast(lt(x, 0), int64), floor_quotient(x, factor));
}

Val clamp(auto& c) {
  auto x = c.input();
  const auto bound = [&](const char* name) { return c.has(name) ? std::optional(c.term(name)) : std::nullopt; };
  const std::optional<Term> low = bound("min");
  const std::optional<Term> high = bound("max");
  const auto is_number = [](const std::optional<Term>& term) {
    return !term || (!term->value && (term->number.kind() != ExprKind::real || !std::isnan(term->number.literal())));
  };
  if (is_number(low) && is_number(high)) return clip(x, low, high);
  if (low) x = maximum(x, c.input("min"));
  return high ? minimum(x, c.input("max")) : x;
}

Val is_close(auto& c) {
  const auto dtype = promoted(c.common_dtype(0, 1), float32);
  const auto a = c.tensor(0, dtype);
  const auto b = c.tensor(1, dtype);
  const auto gap = magnitude(a - b);
  const auto close = eq(a, b) | (~is_infinite(gap) & le(gap, magnitude(b) * c.real("rtol") + c.real("atol")));
  return c.flag("equal_nan") ? close | (is_nan(a) & is_nan(b)) : close;
}

template <class C>
void add_comparisons(Table<C>& table) {
  table.add_aliases(
      "greater=gt greater_equal=ge less=lt less_equal=le not_equal=ne __and__=bitwise_and __or__=bitwise_or "
      "__xor__=bitwise_xor __lshift__=bitwise_left_shift __rshift__=bitwise_right_shift clip=clamp");
  table.add(
      "eq.Tensor eq.Scalar ne.Tensor ne.Scalar lt.Tensor lt.Scalar le.Tensor le.Scalar gt.Tensor gt.Scalar ge.Tensor "
      "ge.Scalar",
      compare<C>);
  table.add("isclose", is_close<C>);
  table.add(
      "logical_and logical_or logical_xor bitwise_and.Tensor bitwise_and.Scalar bitwise_and.Scalar_Tensor "
      "bitwise_or.Tensor bitwise_or.Scalar bitwise_or.Scalar_Tensor bitwise_xor.Tensor bitwise_xor.Scalar "
      "bitwise_xor.Scalar_Tensor",
      combine_bits<C>);
  table.add(
      "bitwise_left_shift.Tensor bitwise_left_shift.Scalar bitwise_left_shift.Tensor_Scalar "
      "bitwise_left_shift.Scalar_Tensor bitwise_right_shift.Tensor bitwise_right_shift.Scalar "
      "bitwise_right_shift.Tensor_Scalar bitwise_right_shift.Scalar_Tensor",
      shift<C>);
  table.add("maximum max.other", [](C& c) { return maximum(c.input(0), c.input(1)); });
  table.add("minimum min.other", [](C& c) { return minimum(c.input(0), c.input(1)); });
  table.add("fmax",
            [](C& c) { return where(is_nan(c.input(1)) | le(c.input(1), c.input(0)), c.input(0), c.input(1)); });
  table.add("fmin",
            [](C& c) { return where(is_nan(c.input(1)) | le(c.input(0), c.input(1)), c.input(0), c.input(1)); });
  table.add("clamp clamp.Tensor clamp_min clamp_min.Tensor clamp_max clamp_max.Tensor", clamp<C>);
  table.add_linear("where.self where.ScalarSelf where.ScalarOther where.Scalar",
                   [](C& c) { return where(c.tensor(0, boolean), c.input(1), c.input(2)); });
  table.add_linear("masked_fill.Scalar masked_fill.Tensor",
                   [](C& c) { return where(c.tensor("mask"), c.input("value"), c.input()); });
  table.add("heaviside", [](C& c) { return where(eq(c.input(0), 0), c.input(1), cast(lt(0, c.input(0)), c.dtype())); });
}

template <class C>
void add_binary(Table<C>& table) {
  table.add_aliases(
      "arctan2=atan2 divide=div multiply=mul special_xlogy=xlogy subtract=sub true_divide=div float_power=pow");
  table.add_linear("add.Tensor add.Scalar sub.Tensor sub.Scalar rsub.Tensor rsub.Scalar", add_or_subtract<C>);
  table.add("mul.Tensor mul.Scalar", [](C& c) {
    const auto [a, b] = operands(c);
    return c.term(1).is(1) ? a : a * b;
  });
  table.add("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode floor_divide floor_divide.Scalar", divide<C>);
  table.add("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor",
            [](C& c) { return floor_remainder(c.input(0), c.input(1)); });
  table.add("fmod.Tensor fmod.Scalar", [](C& c) {
    const auto [a, b] = operands(c);
    return is_real(a.dtype()) ? apply("Mod", {a, b}, {{"fmod", 1}}) : a - a / b * b;
  });
  table.add("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", power<C>);
  table.add("atan2", [](C& c) { return arctangent(c.input(0), c.input(1)); });
  table.add("hypot", [](C& c) { return square_root(c.input(0) * c.input(0) + c.input(1) * c.input(1)); });
  table.add("ldexp.Tensor", [](C& c) { return c.input(0) * apply("Pow", {2, c.input(1)}); });
  table.add("copysign.Tensor copysign.Scalar",
            [](C& c) { return where(has_sign_bit(c.input(1)), -magnitude(c.input()), magnitude(c.input())); });
  table.add("logaddexp", [](C& c) { return log_add_exp(c.input(0), c.input(1)); });
  table.add("logaddexp2", [](C& c) {
    return log_add_exp(c.input(0) * std::numbers::ln2, c.input(1) * std::numbers::ln2) / std::numbers::ln2;
  });
  table.add("xlogy.Tensor xlogy.Scalar_Self xlogy.Scalar_Other", [](C& c) {
    return where(eq(c.input(0), 0) & ~is_nan(c.input(1)), 0, c.input(0) * apply("Log", {c.input(1)}));
  });
  table.add("lerp.Tensor lerp.Scalar", [](C& c) { return c.input(0) + c.input(2) * (c.input(1) - c.input(0)); });
  table.add("addcmul", [](C& c) { return c.input(0) + c.input(1) * c.number("value") * c.input(2); });
  table.add("addcdiv", [](C& c) { return c.input(0) + c.input(1) * c.number("value") / c.input(2); });
  add_comparisons(table);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
