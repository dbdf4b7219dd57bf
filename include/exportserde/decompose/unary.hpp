// The elementwise functions of one tensor.
#pragma once

#include <cmath>
#include <numbers>

#include "exportserde/decompose/terms/complex.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// Truth values in the shape of `x`, all the same.
template <class = void>
Proxy everywhere(Proxy x, const Term& truth) {
  return full(recorder_of(x), x.shape(), truth, boolean);
}

/// True for -0.0 too.
template <class = void>
Proxy has_sign_bit(Proxy x) {
  return is_real(x.dtype()) ? lt(x, 0) | lt(1 / x, 0) : lt(x, 0);
}

template <class = void>
Proxy truncated(Proxy x) {
  return is_real(x.dtype()) ? where(lt(0, x), aten("floor", {x}), aten("ceil", {x})) : x;
}

/// Near 0 it takes back the error of rounding `1 + x`.
template <class = void>
Proxy log_one_plus(Proxy x) {
  const Proxy total = 1 + x;
  return log(total) - where(lt(magnitude(x), 0.5), (total - 1 - x) / total, 0);
}

/// A product, which unlike the difference keeps its digits near 0.
template <class = void>
Proxy exp_minus_one(Proxy x) {
  return aten("tanh", {x * 0.5}) * (exp(x) + 1);
}

/// `erfc(|x|)*exp(x*x)`. With `t = 2/(2 + |x|)` that is `t*exp(p)`, where `p` is so smooth that its interpolation at 15
/// Chebyshev points of `2*t - 1` is right to nine digits. `1 - erf(x)` would have no correct digit from 4 on.
template <class = void>
Proxy scaled_error_tail(Proxy x) {
  const Proxy t = 2 / (2 + magnitude(x));
  const Proxy u = 2 * t - 1;
  Proxy p = scalar(recorder_of(x), -8.9115175582e-06, x.dtype());
  for (const double coefficient :
       {2.0713262832e-05, 4.4575918922e-05, -1.5460283095e-04, -7.5042922555e-05, 6.5791655149e-04, -1.5349322368e-04,
        -2.3392564024e-03, 1.7604067657e-03, 8.8235523568e-03, -9.8728232884e-03, -4.6895481500e-02, 4.7343310402e-02,
        6.7264322053e-01, -6.7179408406e-01}) {
    p = p * u + coefficient;
  }
  return t * exp(p);
}

Proxy round_to_decimals(auto& c) {
  const Proxy x = c.input();
  const auto decimals = static_cast<double>(c.integer("decimals"));
  const double factor = std::pow(10.0, std::abs(decimals));
  if (!is_real(x.dtype())) return x;
  return decimals < 0 ? aten("round", {x / factor}) * factor : aten("round", {x * factor}) / factor;
}

Proxy nan_to_num(auto& c) {
  const Proxy x = c.input();
  if (!is_real(x.dtype())) return x;
  const double largest = largest_finite(x.dtype());
  const Proxy numbers = where(is_nan(x), c.real("nan", 0), x);
  return where(eq(x, infinity), c.real("posinf", largest),
               where(eq(x, -infinity), c.real("neginf", -largest), numbers));
}

template <class C>
void add_unary(FormulaTable<C>& table) {
  using std::numbers::ln10;
  using std::numbers::ln2;
  using std::numbers::pi;
  using std::numbers::sqrt2;
  table.add("ceil floor round", [](C& c) { return is_real(c.dtype()) ? c.emit({c.input()}) : c.input(); });
  table.add("round.decimals special_round", widens | keeps_layout, round_to_decimals<C>);
  table.add("trunc", [](C& c) { return truncated(c.input()); });
  table.add("frac", [](C& c) { return c.input() - truncated(c.input()); });
  table.add("abs", complex_too, [](C& c) {
    const Proxy x = c.input();
    if (is_complex(x.dtype())) return aten("hypot", {parts(x).real, parts(x).imag});
    return is_unsigned(x.dtype()) ? x : c.emit({x});
  });
  table.add("neg", complex_too, [](C& c) { return c.input() * -1; });
  table.add("sign sgn", [](C& c) {
    const Proxy x = c.input();
    const Proxy is_positive = cast(lt(0, x), x.dtype());
    return is_unsigned(x.dtype()) ? is_positive : is_positive - cast(lt(x, 0), x.dtype());
  });
  table.add("square", complex_too, [](C& c) { return aten("pow.Tensor_Scalar", {c.input(), 2}); });
  table.add("nan_to_num", nan_to_num<C>);
  table.add("angle", to_real | complex_too, [](C& c) {
    const Proxy x = c.input();
    if (is_complex(x.dtype())) return aten("atan2", {parts(x).imag, parts(x).real});
    return where(lt(x, 0), pi, where(is_nan(x), x, 0));
  });

  table.add("acos acosh asin asinh atan atanh cos cosh erf log sigmoid sin sinh sqrt tan tanh", to_real,
            [](C& c) { return c.emit({c.input()}); });
  table.add("exp", to_real | complex_too, [](C& c) {
    const Proxy x = c.input();
    return is_complex(x.dtype()) ? from_polar(exp(parts(x).real), parts(x).imag) : c.emit({x});
  });
  table.add("reciprocal", to_real | complex_too, [](C& c) { return 1 / c.input(); });
  table.add("rsqrt", to_real, [](C& c) { return aten("reciprocal", {sqrt(c.input())}); });
  table.add("exp2", to_real, [](C& c) { return power(2, c.input()); });
  table.add("expm1", real_math, [](C& c) { return exp_minus_one(c.input()); });
  table.add("log1p", real_math, [](C& c) { return log_one_plus(c.input()); });
  table.add("log2", real_math, [](C& c) { return log(c.input()) / ln2; });
  table.add("log10", real_math, [](C& c) { return log(c.input()) / ln10; });
  table.add("deg2rad", to_real, [](C& c) { return c.input() * (pi / 180); });
  table.add("rad2deg", to_real, [](C& c) { return c.input() * (180 / pi); });
  table.add("sinc", real_math,
            [](C& c) { return where(eq(c.input(), 0), 1, aten("sin", {c.input() * pi}) / (c.input() * pi)); });
  table.add("logit", real_math, [](C& c) {
    const Proxy x = c.has("eps") ? clip(c.input(), c.real("eps"), 1 - c.real("eps")) : c.input();
    return log(x / (1 - x));
  });
  table.add("special_entr", real_math, [](C& c) {
    const Proxy x = c.input();
    return where(lt(x, 0), -infinity, where(eq(x, 0), 0, -x * log(x)));
  });

  table.add("erfc", real_math, [](C& c) {
    const Proxy x = c.input();
    const Proxy tail = scaled_error_tail(x) * exp(-(x * x));
    return where(lt(x, 0), 2 - tail, tail);
  });
  table.add("special_erfcx", real_math, [](C& c) {
    const Proxy x = c.input();
    const Proxy tail = scaled_error_tail(x);
    return where(lt(x, 0), 2 * exp(x * x) - tail, tail);
  });
  table.add("special_ndtr", real_math | keeps_layout,
            [](C& c) { return (1 + aten("erf", {c.input() / sqrt2})) * 0.5; });
  table.add("special_log_ndtr", real_math, [](C& c) {
    const Proxy t = c.input() / sqrt2;
    const Proxy half_tail = scaled_error_tail(t) * 0.5;
    return where(lt(t, 0), log(half_tail) - t * t, log_one_plus(-half_tail * exp(-(t * t))));
  });

  table.add("isnan", [](C& c) { return is_real(c.dtype()) ? c.emit({c.input()}) : everywhere(c.input(), false); });
  table.add("isinf", [](C& c) {
    return is_real(c.dtype()) ? eq(magnitude(c.input()), infinity) : everywhere(c.input(), false);
  });
  table.add("isfinite",
            [](C& c) { return is_real(c.dtype()) ? lt(magnitude(c.input()), infinity) : everywhere(c.input(), true); });
  table.add("isposinf", [](C& c) { return is_infinite(c.input()) & lt(0, c.input()); });
  table.add("isneginf", [](C& c) { return is_infinite(c.input()) & lt(c.input(), 0); });
  table.add("isreal", complex_too | keeps_layout, [](C& c) { return eq(parts(c.input()).imag, 0); });
  table.add("signbit", [](C& c) { return has_sign_bit(c.input()); });
  table.add("logical_not", [](C& c) { return ~c.tensor(0, boolean); });
  table.add("bitwise_not", [](C& c) { return c.emit({c.input()}); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
