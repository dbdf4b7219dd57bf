// Lowerings of the elementwise functions of one tensor.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "exportserde/onnx/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

template <class = void>
Val is_nan(Val x) {
  return is_real(x.dtype()) ? apply("IsNaN", {x}) : full(x.graph(), x.shape(), 0, boolean);
}

template <class = void>
Val is_infinite(Val x) {
  return is_real(x.dtype()) ? eq(magnitude(x), infinity) : full(x.graph(), x.shape(), 0, boolean);
}

/// True for -0.0 too.
template <class = void>
Val has_sign_bit(Val x) {
  return is_real(x.dtype()) ? lt(x, 0) | lt(1 / x, 0) : lt(x, 0);
}

template <class = void>
Val truncated(Val x) {
  return is_real(x.dtype()) ? where(lt(x, 0), apply("Ceil", {x}), apply("Floor", {x})) : x;
}

/// Near 0 it takes back the error of rounding `1 + x`.
template <class = void>
Val log_one_plus(Val x) {
  const Val sum = 1 + x;
  return apply("Log", {sum}) - where(lt(magnitude(x), 0.5), (sum - 1 - x) / sum, 0);
}

/// A product, which unlike the difference keeps its digits near 0.
template <class = void>
Val exp_minus_one(Val x) {
  return apply("Tanh", {x * 0.5}) * (apply("Exp", {x}) + 1);
}

/// The largest finite value of a real dtype.
inline double largest_finite(ScalarType dtype) {
  if (is_half(dtype)) return HalfFormat(dtype).decode(HalfFormat(dtype).encode(infinity) - 1);
  return dtype == float32 ? (std::numeric_limits<float>::max)() : (std::numeric_limits<double>::max)();
}

Val round_to_decimals(auto& c) {
  const auto x = c.input();
  const auto decimals = static_cast<double>(c.integer("decimals", 0));
  const double factor = std::pow(10.0, std::abs(decimals));
  if (!is_real(x.dtype())) return x;
  return decimals < 0 ? apply("Round", {x / factor}) * factor : apply("Round", {x * factor}) / factor;
}

Val nan_to_num(auto& c) {
  auto x = c.input();
  if (!is_real(x.dtype())) return x;
  const double largest = largest_finite(x.dtype());
  const auto numbers = where(is_nan(x), c.real("nan", 0), x);
  return where(eq(x, infinity), c.real("posinf", largest),
               where(eq(x, -infinity), c.real("neginf", -largest), numbers));
}

template <class C>
void add_unary(Table<C>& table) {
  using std::numbers::pi;
  table.add_aliases(
      "absolute=abs arccos=acos arccosh=acosh arcsin=asin arcsinh=asinh arctan=atan arctanh=atanh fix=trunc "
      "negative=neg sgn=sign special_erf=erf special_erfc=erfc special_exp2=exp2 special_expit=sigmoid "
      "special_expm1=expm1 special_log1p=log1p special_logit=logit special_round=round special_sinc=sinc");
  table.add("acos acosh asin asinh atan atanh cos cosh erf exp log reciprocal sigmoid sin sinh sqrt tan tanh",
            [](C& c) { return apply(capitalized(c.name()), {c.input()}); });
  table.add("ceil floor",
            [](C& c) { return is_real(c.dtype()) ? apply(capitalized(c.name()), {c.input()}) : c.input(); });
  table.add("abs", [](C& c) { return magnitude(c.input()); });
  table.add_linear("neg", [](C& c) { return -c.input(); });
  table.add("sign", [](C& c) { return where(is_nan(c.input()), 0, apply("Sign", {c.input()})); });
  table.add("round round.decimals", round_to_decimals<C>);
  table.add("trunc", [](C& c) { return truncated(c.input()); });
  table.add("frac", [](C& c) { return c.input() - truncated(c.input()); });
  table.add("square", [](C& c) { return c.input() * c.input(); });
  table.add("rsqrt", [](C& c) { return apply("Reciprocal", {square_root(c.input())}); });
  table.add("exp2", [](C& c) { return apply("Pow", {2, c.input()}); });
  table.add("expm1", [](C& c) { return exp_minus_one(c.input()); });
  table.add("log1p", [](C& c) { return log_one_plus(c.input()); });
  table.add("log2", [](C& c) { return apply("Log", {c.input()}) / std::numbers::ln2; });
  table.add("log10", [](C& c) { return apply("Log", {c.input()}) / std::numbers::ln10; });
  table.add("erfc", [](C& c) { return 1 - apply("Erf", {c.input()}); });
  table.add("special_ndtr", [](C& c) { return (1 + apply("Erf", {c.input() / std::numbers::sqrt2})) * 0.5; });
  table.add("deg2rad", [](C& c) { return c.input() * (pi / 180); });
  table.add("rad2deg", [](C& c) { return c.input() * (180 / pi); });
  table.add("sinc", [](C& c) { return where(eq(c.input(), 0), 1, apply("Sin", {c.input() * pi}) / (c.input() * pi)); });
  table.add("logit", [](C& c) {
    const auto x = c.has("eps") ? clip(c.input(), c.real("eps"), 1 - c.real("eps")) : c.input();
    return apply("Log", {x / (1 - x)});
  });
  table.add("angle", [](C& c) { return where(lt(c.input(), 0), pi, where(is_nan(c.input()), c.input(), 0)); });
  table.add("nan_to_num", nan_to_num<C>);
  table.add("isnan", [](C& c) { return is_nan(c.tensor(0)); });
  table.add("isinf", [](C& c) { return is_infinite(c.tensor(0)); });
  table.add("isfinite", [](C& c) { return ~(is_nan(c.tensor(0)) | is_infinite(c.tensor(0))); });
  table.add("isposinf", [](C& c) { return is_infinite(c.tensor(0)) & lt(0, c.tensor(0)); });
  table.add("isneginf", [](C& c) { return is_infinite(c.tensor(0)) & lt(c.tensor(0), 0); });
  table.add("signbit", [](C& c) { return has_sign_bit(c.tensor(0)); });
  table.add("logical_not", [](C& c) { return ~c.tensor(0, boolean); });
  table.add("bitwise_not", [](C& c) { return c.dtype() == boolean ? ~c.input() : apply("BitwiseNot", {c.input()}); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
