// The operations on numbers, each as a loop over a block of them.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "exportserde/core/ranges.hpp"
#include "exportserde/tensor/compute/streams.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// `T` is `std::int64_t`, `double` or a vector of doubles.
template <class T>
struct Arithmetic {
  static T add(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b)); }
  static T sub(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b)); }
  static T mul(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b)); }
  static T abs(T a, T /*unused*/) { return a <= 0 ? sub(T{}, a) : a; }
  static T maximum(T a, T b) { return or_nan(a, a > b ? a : b); }
  static T minimum(T a, T b) { return or_nan(a, a < b ? a : b); }
  static T or_nan(T a, T chosen) { return a == a ? chosen : a; }  // NOLINT(*-redundant-expression)
  static T isnan(T a, T /*unused*/) { return 1 - eq(a, a); }
  static T eq(T a, T b) { return a == b ? T{} + 1 : T{}; }
  static T lt(T a, T b) { return a < b ? T{} + 1 : T{}; }
  static T le(T a, T b) { return a <= b ? T{} + 1 : T{}; }

  // These two are for floats.
  static T quotient(T a, T b) { return a / b; }
  /// A double of 2^52 and more has no fraction. The product gives a zero the sign of the number.
  static T round(T a, T /*unused*/) {
    const T whole = abs(a, a) + 0x1p52 - 0x1p52;
    return abs(a, a) < 0x1p52 ? (whole == 0 ? a * 0 : a < 0 ? -whole : whole) : a;
  }

  // The rest are for integers.
  static T bitwise_and(T a, T b) { return a & b; }
  static T bitwise_or(T a, T b) { return a | b; }
  static T bitwise_xor(T a, T b) { return a ^ b; }
  static T bitwise_not(T a, T /*unused*/) { return ~a; }
  static T div(T a, T b) {
    if (b == 0) fail(ErrorCode::invalid_argument, {"an integer is divided by zero"});
    return b == -1 ? sub(0, a) : a / b;
  }
  static T fmod(T a, T b) { return sub(a, mul(div(a, b), b)); }
  static T remainder(T a, T b) { return fmod(a, b) + (fmod(a, b) != 0 && (a < 0) != (b < 0) ? b : 0); }
  static T pow(T base, T exponent) {
    if (exponent < 0) return base == 1 || base == -1 ? pow(base, exponent & 1) : 0;
    return exponent == 0 ? 1 : mul(pow(mul(base, base), exponent / 2), exponent % 2 == 0 ? 1 : base);
  }
};

/// Replaces each number of the block by the result for it and for the number in the same place of the second operand.
template <class T>
using BlockFunction = void (*)(std::span<T>, const T*);

template <class T, auto Function>
void one_by_one(std::span<T> a, const T* b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = Function(a[i], b[i]);
}

template <auto Function>
void in_lanes(std::span<double> a, const double* b) {
  const auto apply = [a, b](std::size_t first, std::size_t bytes) {
    SomeDoubles left{};
    SomeDoubles right{};
    std::memcpy(&left, &a[first], bytes);
    std::memcpy(&right, &b[first], bytes);
    left = Function(left, right);
    std::memcpy(&a[first], &left, bytes);
  };
  constexpr std::size_t lanes = sizeof(SomeDoubles) / sizeof(double);  // NOLINT(*-sizeof-expression)
  const std::size_t whole = a.size() / lanes * lanes;
  EXPORTSERDE_UNROLL(4)
  for (std::size_t i = 0; i < whole; i += lanes) apply(i, sizeof(SomeDoubles));
  for (std::size_t i = whole; i < a.size(); ++i) apply(i, sizeof(double));
}

/// `Function` is a lambda that captures nothing.
template <class Function>
constexpr BlockFunction<double> of_first(Function /*function*/) {
  return [](std::span<double> a, const double* /*unused*/) {
    for (double& each : a) each = Function()(each);
  };
}

/// An operation on one or two numbers, under the name of its ATen operator. It may exist for one kind of number only.
struct Operation {
  std::string_view name;
  BlockFunction<double> on_reals = nullptr;
  BlockFunction<std::int64_t> on_wholes = nullptr;
  std::uint64_t steps = 16 * Meter::steps_per_element;  ///< For each element.

  /// Spends what it takes for the elements of `sizes`.
  template <class T>
  [[nodiscard]] BlockFunction<T> on(Meter& meter, const Ints& sizes) const {
    BlockFunction<T> function = nullptr;
    if constexpr (std::is_same_v<T, double>) {
      function = on_reals;
    } else {
      function = on_wholes;
    }
    if (function == nullptr) fail(ErrorCode::malformed, {name, " does not take this dtype"});
    meter.spend(sizes, steps);
    return function;
  }
};

/// Named functions, since those of `<cmath>` are overloaded and may have no address.
struct RealFunctions {
  static double fmod(double a, double b) { return std::fmod(a, b); }
  static double pow(double a, double b) { return b == 2 ? a * a : b == 3 ? a * a * a : std::pow(a, b); }
  /// Of the logarithms of two numbers, that of their sum.
  static double logaddexp(double a, double b) {
    return std::isinf(a) && a == b ? a : Arithmetic<double>::maximum(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }
};

template <class = void>
const Operation& operation(std::string_view name) {
  using Whole = std::int64_t;
  using R = Arithmetic<SomeDoubles>;
  using W = Arithmetic<Whole>;
  using F = RealFunctions;
  constexpr std::uint64_t quick = Meter::steps_per_element;
  static constexpr auto all = std::to_array<Operation>({
      {"add", in_lanes<R::add>, one_by_one<Whole, W::add>, quick},
      {"sub", in_lanes<R::sub>, one_by_one<Whole, W::sub>, quick},
      {"mul", in_lanes<R::mul>, one_by_one<Whole, W::mul>, quick},
      {"maximum", in_lanes<R::maximum>, one_by_one<Whole, W::maximum>, quick},
      {"minimum", in_lanes<R::minimum>, one_by_one<Whole, W::minimum>, quick},
      {"eq", in_lanes<R::eq>, one_by_one<Whole, W::eq>, quick},
      {"lt", in_lanes<R::lt>, one_by_one<Whole, W::lt>, quick},
      {"le", in_lanes<R::le>, one_by_one<Whole, W::le>, quick},
      {"abs", in_lanes<R::abs>, one_by_one<Whole, W::abs>, quick},
      {"div", in_lanes<R::quotient>, one_by_one<Whole, W::div>, 2 * quick},
      {"fmod", one_by_one<double, F::fmod>, one_by_one<Whole, W::fmod>},
      {"pow", one_by_one<double, F::pow>, one_by_one<Whole, W::pow>},
      {"logaddexp", one_by_one<double, F::logaddexp>},
      {"remainder", nullptr, one_by_one<Whole, W::remainder>},
      {"bitwise_and", nullptr, one_by_one<Whole, W::bitwise_and>, quick},
      {"bitwise_or", nullptr, one_by_one<Whole, W::bitwise_or>, quick},
      {"bitwise_xor", nullptr, one_by_one<Whole, W::bitwise_xor>, quick},
      {"bitwise_not", nullptr, one_by_one<Whole, W::bitwise_not>, quick},
      {"acos", of_first([](double a) { return std::acos(a); })},
      {"acosh", of_first([](double a) { return std::acosh(a); })},
      {"asin", of_first([](double a) { return std::asin(a); })},
      {"asinh", of_first([](double a) { return std::asinh(a); })},
      {"atan", of_first([](double a) { return std::atan(a); })},
      {"atanh", of_first([](double a) { return std::atanh(a); })},
      {"ceil", of_first([](double a) { return std::ceil(a); })},
      {"cos", of_first([](double a) { return std::cos(a); })},
      {"cosh", of_first([](double a) { return std::cosh(a); })},
      {"erf", of_first([](double a) { return std::erf(a); })},
      {"exp", of_first([](double a) { return std::exp(a); })},
      {"floor", of_first([](double a) { return std::floor(a); })},
      {"isnan", in_lanes<R::isnan>, nullptr, quick},
      {"log", of_first([](double a) { return std::log(a); })},
      {"round", in_lanes<R::round>, nullptr, quick},
      {"sigmoid", of_first([](double a) { return 1 / (1 + std::exp(-a)); })},
      {"sin", of_first([](double a) { return std::sin(a); })},
      {"sinh", of_first([](double a) { return std::sinh(a); })},
      {"sqrt", of_first([](double a) { return std::sqrt(a); })},
      {"tan", of_first([](double a) { return std::tan(a); })},
      {"tanh", of_first([](double a) { return std::tanh(a); })},
  });
  const auto* found = ranges::find(all, name, &Operation::name);
  if (found == all.end()) fail(ErrorCode::unsupported, {"there is no operation ", quote(name)});
  return *found;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
