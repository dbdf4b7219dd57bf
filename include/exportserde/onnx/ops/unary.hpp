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
  return is_real(x.dtype()) ? where(lt(0, x), apply("Floor", {x}), apply("Ceil", {x})) : x;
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

/// ONNX Runtime 1.26 gives 1 for a NaN.
template <class = void>
Val error_function(Val x) {
  return where(is_nan(x), x, apply("Erf", {x}));
}

/// `1 - erf(x)` would have no correct digit from 4 on. With `t = 2/(2 + |x|)` the tail is `t*exp(p - x*x)`, where `p`
/// is so smooth that its interpolation at 15 Chebyshev points of `2*t - 1` is right to nine digits.
template <class = void>
Val complementary_error_function(Val x) {
  x = cast(x, precise_dtype(x.dtype()));
  const Val t = 2 / (2 + magnitude(x));
  const Val u = 2 * t - 1;
  Val p = scalar(x.graph(), Expr::real(-8.9115175582e-06), x.dtype());
  for (const double coefficient :
       {2.0713262832e-05, 4.4575918922e-05, -1.5460283095e-04, -7.5042922555e-05, 6.5791655149e-04, -1.5349322368e-04,
        -2.3392564024e-03, 1.7604067657e-03, 8.8235523568e-03, -9.8728232884e-03, -4.6895481500e-02, 4.7343310402e-02,
        6.7264322053e-01, -6.7179408406e-01}) {
    p = p * u + coefficient;
  }
  const Val tail = t * apply("Exp", {p - x * x});
  return where(lt(x, 0), 2 - tail, tail);
}

/// A NaN gives 0, as in PyTorch.
template <class = void>
Val sign(Val x) {
  if (is_real(x.dtype())) return where(is_nan(x), 0, apply("Sign", {x}));
  const Val direct = apply("Sign", {x});
  return is_misordered(direct) ? cast(lt(0, x), x.dtype()) - cast(lt(x, 0), x.dtype()) : direct;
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
  table.add("acos acosh asin asinh atan atanh cos cosh exp log reciprocal sigmoid sin sinh sqrt tan tanh",
            [](C& c) { return apply(capitalized(c.name()), {c.input()}); });
  table.add("ceil floor",
            [](C& c) { return is_real(c.dtype()) ? apply(capitalized(c.name()), {c.input()}) : c.input(); });
  table.add("abs", [](C& c) { return magnitude(c.input()); });
  table.add_linear("neg", [](C& c) { return -c.input(); });
  table.add("sign", [](C& c) { return sign(c.input()); });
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
  table.add("erf", [](C& c) { return error_function(c.input()); });
  table.add("erfc", [](C& c) { return complementary_error_function(c.input()); });
  table.add("special_ndtr", [](C& c) { return (1 + error_function(c.input() / std::numbers::sqrt2)) * 0.5; });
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
