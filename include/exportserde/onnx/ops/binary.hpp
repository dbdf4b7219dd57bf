// Lowerings of arithmetic, comparisons and choices between tensors that broadcast.
#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "exportserde/onnx/ops/division.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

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

/// Scaled by the longer side, so that no square overflows or vanishes. An infinite side wins even over a NaN.
template <class = void>
Val hypotenuse(Val a, Val b) {
  const Val longer = maximum(magnitude(a), magnitude(b));
  const Val ratio = where(eq(longer, 0), 0, minimum(magnitude(a), magnitude(b)) / longer);
  return where(is_infinite(a) | is_infinite(b), infinity, longer * square_root(1 + ratio * ratio));
}

Val add_or_subtract(auto& c) {
  auto [a, b] = operands(c);
  if (c.name() == "rsub") std::swap(a, b);
  if (c.term(1).is(0) && c.name() != "rsub") return a;
  b = b * c.number("alpha", 1);
  return c.name() == "add" ? a + b : a - b;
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
  table.add_aliases("arctan2=atan2 multiply=mul special_xlogy=xlogy subtract=sub");
  table.add_linear("add.Tensor add.Scalar sub.Tensor sub.Scalar rsub.Tensor rsub.Scalar", add_or_subtract<C>);
  table.add("mul.Tensor mul.Scalar", [](C& c) {
    const auto [a, b] = operands(c);
    return c.term(1).is(1) ? a : a * b;
  });
  table.add("atan2", [](C& c) { return arctangent(c.input(0), c.input(1)); });
  table.add("hypot", [](C& c) { return hypotenuse(c.input(0), c.input(1)); });
  table.add("ldexp.Tensor", [](C& c) { return c.input(0) * apply("Pow", {2, c.input(1)}); });
  table.add("copysign.Tensor copysign.Scalar",
            [](C& c) { return magnitude(c.input()) * (1 - 2 * cast(has_sign_bit(c.input(1)), c.dtype())); });
  table.add("logaddexp", [](C& c) { return log_add_exp(c.input(0), c.input(1)); });
  table.add("logaddexp2", [](C& c) {
    return log_add_exp(c.input(0) * std::numbers::ln2, c.input(1) * std::numbers::ln2) / std::numbers::ln2;
  });
  table.add("xlogy.Tensor xlogy.Scalar_Self xlogy.Scalar_Other", [](C& c) {
    return where(eq(c.input(0), 0) & ~is_nan(c.input(1)), 0, c.input(0) * apply("Log", {c.input(1)}));
  });
  table.add("lerp.Tensor lerp.Scalar", [](C& c) {
    // From the nearer end, so that a weight of 1 gives the end itself.
    const auto weight = c.input(2);
    const auto is_near_start = lt(magnitude(weight), 0.5);
    return where(is_near_start, c.input(0), c.input(1)) +
           where(is_near_start, weight, weight - 1) * (c.input(1) - c.input(0));
  });
  table.add("addcmul", [](C& c) { return c.input(0) + c.input(1) * c.number("value") * c.input(2); });
  table.add("addcdiv", [](C& c) { return c.input(0) + c.input(1) * c.number("value") / c.input(2); });
  add_comparisons(table);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
