// Arithmetic, comparisons and choices between tensors that broadcast.
#pragma once

#include <numbers>
#include <utility>

#include "exportserde/decompose/division.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

template <class = void>
Proxy arctangent(Proxy y, Proxy x) {
  using std::numbers::pi;
  const Proxy slope = where(eq(y, 0) & ~is_nan(x), y, y / x);
  const Proxy angle = aten("atan", {where(is_infinite(x) & is_infinite(y), aten("sign", {x * y}), slope)});
  return where(has_sign_bit(x), where(has_sign_bit(y), angle - pi, angle + pi), angle);
}

template <class = void>
Proxy log_add_exp(Proxy a, Proxy b) {
  const Proxy gap = where(eq(a, b), 0, magnitude(a - b));  // Infinities that are equal have no difference.
  return maximum(a, b) + log_one_plus(exp(-gap));
}

/// Scaled by the longer side, so that no square overflows or vanishes. An infinite side wins even over a NaN.
template <class = void>
Proxy hypotenuse(Proxy a, Proxy b) {
  const Proxy longer = maximum(magnitude(a), magnitude(b));
  const Proxy ratio = where(eq(longer, 0), 0, minimum(magnitude(a), magnitude(b)) / longer);
  return where(is_infinite(a) | is_infinite(b), infinity, longer * sqrt(1 + ratio * ratio));
}

Proxy add_or_subtract(auto& c) {
  if (is_number(c[1], 0) && c.name() != "rsub") return c.input(0);
  auto [a, b] = operands(c, c.dtype());
  if (c.name() == "rsub") std::swap(a, b);
  if (!is_number(c["alpha"], 1)) b = b * c.tensor("alpha", b.dtype());
  return cast(emit(c.name() == "add" ? "add.Tensor" : "sub.Tensor", {a, b}), c.dtype());
}

Proxy multiply(auto& c) {
  if (is_number(c[0], 1) || is_number(c[1], 1)) return c.input(is_number(c[1], 1) ? 0 : 1);
  if (!is_complex(c.dtype())) {
    const auto [a, b] = operands(c, c.dtype());
    return cast(emit("mul.Tensor", {a, b}), c.dtype());
  }
  for (const int i : {0, 1}) {
    if (is_complex(c.tensor(i).dtype())) continue;
    const Proxy factor = c.tensor(i, part_dtype(c.dtype()));
    const ComplexParts<Proxy> z = parts(c.input(1 - i));
    return joined({z.real * factor, z.imag * factor});
  }
  return complex_product(parts(c.input(0)), parts(c.input(1)), [](Proxy a, Proxy b) { return a * b; });
}

Proxy shift(auto& c) {
  const auto bits = static_cast<std::int64_t>(8 * element_size(c.dtype()));
  const Proxy x = cast(c.input(0), int64);
  const Proxy count = cast(c.input(1), int64);
  const bool goes_left = c.name() == "bitwise_left_shift" || c.name() == "__lshift__";
  const std::int64_t most = goes_left ? 63 : 62;
  const std::optional<Expr> known = number_in(c[1]);
  if (known && known->integer() >= 0 && known->integer() < (std::min)(bits, most)) {
    const Proxy factor = scalar(c, std::int64_t{1} << fixed(*known), int64);
    return cast(goes_left ? x * factor : floor_quotient(x, factor), c.dtype());
  }
  const Proxy factor = take(power(2, iota(c, most + 1)), 0, clip(count, 0, most));
  const Proxy is_too_far = lt(count, 0) | le(bits, count);
  if (goes_left) return cast(where(is_too_far, 0, x * factor), c.dtype());
  return cast(where(is_too_far | eq(count, 63), -cast(lt(x, 0), int64), floor_quotient(x, factor)), c.dtype());
}

/// With a whole exponent, the result may be finite where the power is not. So it is applied in three parts.
Proxy scaled_by_power_of_two(auto& c) {
  if (is_integral(c.tensor(0).dtype()) || !is_integral(c.tensor(1).dtype())) return c.input(0) * power(2, c.input(1));
  const double farthest = c.dtype() == float64 ? 2400 : 300;
  const Proxy exponent = clip(c.input(1), -farthest, farthest);
  const Proxy third = truncated(exponent / 3);
  const Proxy factor = power(2, third);
  return c.input(0) * factor * factor * power(2, exponent - 2 * third);
}

Proxy clamp(auto& c) {
  const auto is_plain = [&](const char* name) { return !c.has_tensor(name); };
  const Proxy x = c.input();
  if (is_plain("min") && is_plain("max") && (c.name() != "clamp" || x != c.tensor(0)))
    return clip(x, c["min"], c["max"]);
  const Proxy raised = c.has("min") ? maximum(x, c.input("min")) : x;
  return c.has("max") ? minimum(raised, c.input("max")) : raised;
}

Proxy is_close(auto& c) {
  const Proxy a = c.input(0);
  const Proxy b = c.input(1);
  const Proxy gap = magnitude(a - b);
  const Proxy close = eq(a, b) | (~is_infinite(gap) & le(gap, magnitude(b) * c.real("rtol") + c.real("atol")));
  return c.flag("equal_nan") ? close | (is_nan(a) & is_nan(b)) : close;
}

/// From the nearer end, so that a weight of 1 gives the end itself.
Proxy lerp(auto& c) {
  const Proxy weight = c.input(2);
  const Proxy is_near_start = lt(magnitude(weight), 0.5);
  return where(is_near_start, c.input(0), c.input(1)) +
         where(is_near_start, weight, weight - 1) * (c.input(1) - c.input(0));
}

template <class C>
void add_binary(FormulaTable<C>& table) {
  using std::numbers::ln2;
  table.add("add.Tensor add.Scalar sub.Tensor sub.Scalar rsub.Tensor rsub.Scalar", promotes | complex_too,
            add_or_subtract<C>);
  table.add("mul.Tensor mul.Scalar", promotes | complex_too, multiply<C>);
  table.add("atan2", real_math, [](C& c) { return arctangent(c.input(0), c.input(1)); });
  table.add("hypot", real_math, [](C& c) { return hypotenuse(c.input(0), c.input(1)); });
  table.add("ldexp.Tensor", real_math, scaled_by_power_of_two<C>);
  table.add("copysign.Tensor copysign.Scalar", promotes | to_real,
            [](C& c) { return magnitude(c.input()) * (1 - 2 * cast(has_sign_bit(c.input(1)), c.dtype())); });
  table.add("logaddexp", real_math, [](C& c) { return log_add_exp(c.input(0), c.input(1)); });
  table.add("logaddexp2", real_math, [](C& c) { return log_add_exp(c.input(0) * ln2, c.input(1) * ln2) / ln2; });
  table.add("xlogy.Tensor xlogy.Scalar_Self xlogy.Scalar_Other", real_math,
            [](C& c) { return where(eq(c.input(0), 0) & ~is_nan(c.input(1)), 0, c.input(0) * log(c.input(1))); });
  table.add("special_xlog1py special_xlog1py.self_scalar special_xlog1py.other_scalar", real_math, [](C& c) {
    return where(eq(c.input(0), 0) & ~is_nan(c.input(1)), 0, c.input(0) * log_one_plus(c.input(1)));
  });
  table.add("lerp.Tensor lerp.Scalar", promotes | widens, lerp<C>);
  table.add("addcmul", promotes | widens | complex_too,
            [](C& c) { return c.input(0) + c.input(1) * c.input("value") * c.input(2); });
  table.add("addcdiv", promotes | widens | complex_too,
            [](C& c) { return c.input(0) + c.input(1) * c.input("value") / c.input(2); });
  table.add("complex", [](C& c) { return joined({c.input(0), c.input(1)}); });
  table.add("polar", [](C& c) { return from_polar(c.input(0), c.input(1)); });

  table.add("eq.Tensor eq.Scalar", promotes, [](C& c) { return emit("eq.Tensor", {c.input(0), c.input(1)}); });
  table.add("lt.Tensor lt.Scalar", promotes, [](C& c) { return emit("lt.Tensor", {c.input(0), c.input(1)}); });
  table.add("le.Tensor le.Scalar", promotes, [](C& c) { return emit("le.Tensor", {c.input(0), c.input(1)}); });
  table.add("ne.Tensor ne.Scalar", promotes, [](C& c) { return ~eq(c.input(0), c.input(1)); });
  table.add("gt.Tensor gt.Scalar", promotes, [](C& c) { return lt(c.input(1), c.input(0)); });
  table.add("ge.Tensor ge.Scalar", promotes, [](C& c) { return le(c.input(1), c.input(0)); });
  table.add("isclose", real_math | keeps_layout, is_close<C>);
  table.add("maximum max.other", promotes, [](C& c) { return emit("maximum", {c.input(0), c.input(1)}); });
  table.add("minimum min.other", promotes, [](C& c) { return emit("minimum", {c.input(0), c.input(1)}); });
  table.add("fmax", promotes,
            [](C& c) { return where(is_nan(c.input(1)) | le(c.input(1), c.input(0)), c.input(0), c.input(1)); });
  table.add("fmin", promotes,
            [](C& c) { return where(is_nan(c.input(1)) | le(c.input(0), c.input(1)), c.input(0), c.input(1)); });
  table.add("clamp clamp.Tensor clamp_min clamp_min.Tensor clamp_max clamp_max.Tensor", promotes, clamp<C>);
  table.add("where.self where.ScalarSelf where.ScalarOther where.Scalar", promotes | complex_too | has_own_layout,
            [](C& c) { return emit("where.self", {c.tensor(0, boolean), c.input(1), c.input(2)}); });
  table.add("masked_fill.Scalar masked_fill.Tensor", complex_too,
            [](C& c) { return where(c.tensor("mask"), c.input("value"), c.input()); });
  table.add("heaviside", promotes,
            [](C& c) { return where(eq(c.input(0), 0), c.input(1), cast(lt(0, c.input(0)), c.dtype())); });

  table.add(
      "bitwise_and.Tensor bitwise_and.Scalar bitwise_and.Scalar_Tensor bitwise_or.Tensor bitwise_or.Scalar "
      "bitwise_or.Scalar_Tensor bitwise_xor.Tensor bitwise_xor.Scalar bitwise_xor.Scalar_Tensor",
      promotes, [](C& c) { return emit(concat({c.name(), ".Tensor"}), {c.input(0), c.input(1)}); });
  table.add("logical_and logical_or logical_xor", [](C& c) {
    return emit(concat({"bitwise", c.name().substr(c.name().find('_')), ".Tensor"}),
                {c.tensor(0, boolean), c.tensor(1, boolean)});
  });
  table.add(
      "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar bitwise_left_shift.Scalar_Tensor __lshift__.Scalar "
      "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar bitwise_right_shift.Scalar_Tensor "
      "__rshift__.Scalar",
      promotes, shift<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
