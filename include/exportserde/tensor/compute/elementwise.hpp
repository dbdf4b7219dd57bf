// The kernels that work on each element alone, among them the conversion of dtypes.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "exportserde/tensor/api.hpp"
#include "exportserde/tensor/cast.hpp"
#include "exportserde/tensor/compute/moves.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail::compute {

/// An operation on one or two numbers, under the name of its ATen operator. It may exist for one kind of number only.
struct Operation {
  std::string_view name;
  double (*on_reals)(double, double) = nullptr;
  std::int64_t (*on_wholes)(std::int64_t, std::int64_t) = nullptr;

  template <class T>
  [[nodiscard]] auto of() const {
    T (*function)(T, T) = nullptr;
    if constexpr (std::is_same_v<T, double>) {
      function = on_reals;
    } else {
      function = on_wholes;
    }
    if (function == nullptr) fail(ErrorCode::malformed, {name, " does not take this dtype"});
    return function;
  }
};

template <class T>
struct Arithmetic {
  static T add(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b)); }
  static T sub(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b)); }
  static T mul(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b)); }
  static T abs(T a, T /*unused*/) { return a <= 0 ? sub(0, a) : a; }
  static T maximum(T a, T b) { return a > b || std::isnan(a) ? a : b; }
  static T minimum(T a, T b) { return a < b || std::isnan(a) ? a : b; }
  static T eq(T a, T b) { return a == b ? 1 : 0; }
  static T lt(T a, T b) { return a < b ? 1 : 0; }
  static T le(T a, T b) { return a <= b ? 1 : 0; }

  // The rest are for integers.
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

/// Null if there is none of this name.
template <class = void>
const Operation* find_operation(std::string_view name) {
  using Reals = Arithmetic<double>;
  using Integers = Arithmetic<std::int64_t>;
  static constexpr auto all = std::to_array<Operation>({
      {"add", Reals::add, Integers::add},
      {"sub", Reals::sub, Integers::sub},
      {"mul", Reals::mul, Integers::mul},
      {"div", [](double a, double b) { return a / b; }, Integers::div},
      {"fmod", [](double a, double b) { return std::fmod(a, b); }, Integers::fmod},
      {"remainder", nullptr, Integers::remainder},
      {"pow", [](double a, double b) { return b == 2 ? a * a : std::pow(a, b); }, Integers::pow},
      {"maximum", Reals::maximum, Integers::maximum},
      {"minimum", Reals::minimum, Integers::minimum},
      {"eq", Reals::eq, Integers::eq},
      {"lt", Reals::lt, Integers::lt},
      {"le", Reals::le, Integers::le},
      {"abs", Reals::abs, Integers::abs},
      {"bitwise_and", nullptr, [](std::int64_t a, std::int64_t b) { return a & b; }},
      {"bitwise_or", nullptr, [](std::int64_t a, std::int64_t b) { return a | b; }},
      {"bitwise_xor", nullptr, [](std::int64_t a, std::int64_t b) { return a ^ b; }},
      {"bitwise_not", nullptr, [](std::int64_t a, std::int64_t) { return ~a; }},
      {"acos", [](double a, double) { return std::acos(a); }},
      {"acosh", [](double a, double) { return std::acosh(a); }},
      {"asin", [](double a, double) { return std::asin(a); }},
      {"asinh", [](double a, double) { return std::asinh(a); }},
      {"atan", [](double a, double) { return std::atan(a); }},
      {"atanh", [](double a, double) { return std::atanh(a); }},
      {"ceil", [](double a, double) { return std::ceil(a); }},
      {"cos", [](double a, double) { return std::cos(a); }},
      {"cosh", [](double a, double) { return std::cosh(a); }},
      {"erf", [](double a, double) { return std::erf(a); }},
      {"exp", [](double a, double) { return std::exp(a); }},
      {"floor", [](double a, double) { return std::floor(a); }},
      {"isnan", [](double a, double) { return std::isnan(a) ? 1.0 : 0.0; }},
      {"log", [](double a, double) { return std::log(a); }},
      {"round", [](double a, double) { return std::nearbyint(a); }},
      {"sigmoid", [](double a, double) { return 1 / (1 + std::exp(-a)); }},
      {"sin", [](double a, double) { return std::sin(a); }},
      {"sinh", [](double a, double) { return std::sinh(a); }},
      {"sqrt", [](double a, double) { return std::sqrt(a); }},
      {"tan", [](double a, double) { return std::tan(a); }},
      {"tanh", [](double a, double) { return std::tanh(a); }},
      // Of the logarithms of two numbers, that of their sum.
      {"logaddexp",
       [](double a,
          double
              b) { return std::isinf(a) && a == b ? a : Reals::maximum(a, b) + std::log1p(std::exp(-std::abs(a - b))); }},
  });
  const auto* found = std::ranges::find(all, name, &Operation::name);
  return found != all.end() ? found : nullptr;
}

template <class = void>
const Operation& operation(std::string_view name) {
  const Operation* found = find_operation(name);
  if (found == nullptr) fail(ErrorCode::unsupported, {"there is no operation ", quote(name)});
  return *found;
}

/// A tensor with no axes.
template <class T>
Tensor scalar(ScalarType dtype, T number) {
  return tensor_of(dtype, {}, std::vector<T>{number});
}

/// Applies an operation to two tensors, which broadcast. The result has the dtype of the first, or is bool.
template <class = void>
Tensor mapped(Meter& meter, std::string_view name, const Tensor& a, const Tensor& b) {
  if (is_complex(a.dtype) && is_among(name, {"add", "sub"}))
    return from_parts(meter, mapped(meter, name, in_parts(a), in_parts(b)));
  const Ints sizes = broadcast_sizes(a.sizes, b.sizes);
  return with_number_type(is_real(b.dtype) ? b.dtype : a.dtype, [&]<class T>(T) {
    const auto function = operation(name).template of<T>();
    std::vector<T> values = numbers<T>(meter, expanded(a, sizes));
    const std::vector<T> others = numbers<T>(meter, b.numel() == 1 ? b : expanded(b, sizes));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = function(values[i], others[others.size() == 1 ? 0 : i]);
    return tensor_of(is_among(name, {"eq", "lt", "le", "isnan"}) ? boolean : a.dtype, sizes, values);
  });
}

/// The same for an operation on one number.
template <class = void>
Tensor mapped(Meter& meter, std::string_view name, const Tensor& x) {
  return mapped(meter, x.dtype == boolean && name == "bitwise_not" ? "eq" : name, x, scalar(int64, 0));
}

/// A complex number becomes a real one by losing its imaginary part, and is true unless both parts are zero.
template <class = void>
Tensor cast(Meter& meter, const Tensor& x, ScalarType dtype) {
  if (x.dtype == dtype) return x;
  const std::int64_t rank = rank_of(x);
  if (is_complex(x.dtype)) {
    const Tensor parts = cast(meter, in_parts(x), part_dtype(dtype));
    if (is_complex(dtype)) return from_parts(meter, parts);
    const Tensor real = sliced(parts, rank, 0, 1);
    return reshaped(meter, dtype == boolean ? mapped(meter, "add", real, sliced(parts, rank, 1, 2)) : real, x.sizes);
  }
  if (is_complex(dtype)) {
    const Tensor real = reshaped(meter, cast(meter, x, part_dtype(dtype)), chained(sizes_of(x), Ints(1, 1)));
    return from_parts(meter, padded(meter, real, rank, 0, 1, scalar(real.dtype, 0)));
  }
  if (is_quick_cast(x.dtype, dtype)) {
    const std::size_t size = meter.admit(x.sizes) * element_size(dtype);
    const Loan all = DerivedSource<>(size, cast_recipe(x, dtype)).borrow();
    return make_tensor(dtype, x.sizes, Blob(all.bytes, all.owner));
  }
  return with_number_type(x.dtype, [&]<class T>(T) { return tensor_of(dtype, x.sizes, numbers<T>(meter, x)); });
}

}  // namespace detail::compute

template <class>
Tensor to_dtype(const Tensor& tensor, ScalarType dtype, const Limits& limits) {
  detail::check_readable(tensor);
  detail::packed_size(tensor, limits);
  detail::compute::Meter unbounded(detail::endless, detail::endless);
  const Tensor converted = detail::compute::cast(unbounded, tensor, dtype);
  const bool is_new = converted.is_contiguous() && dtype != tensor.dtype;
  Tensor result = is_new ? converted : make_tensor(dtype, tensor.sizes, Blob(converted.packed(detail::counted_before)));
  result.device = tensor.device;
  return result;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
