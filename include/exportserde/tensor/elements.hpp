// The elements of a tensor as plain numbers, for folding and for casts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "exportserde/tensor/dtype_kinds.hpp"
#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Whether `elements` and `tensor_of` can hold every value of the dtype.
constexpr bool has_plain_elements(ScalarType dtype) {
  return !is_float8(dtype) && !is_complex(dtype) && dtype != ScalarType::UINT64;
}

/// A conversion that is defined for every value: a real number beyond the integers becomes the nearest of them.
template <class To, class From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && Integer<To>) {
    using Range = std::numeric_limits<std::int64_t>;
    if (std::isnan(value) || value <= -0x1p63) return static_cast<To>((Range::min)());
    return static_cast<To>(value >= 0x1p63 ? (Range::max)() : static_cast<std::int64_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `function` with a zero of the C++ type that stores the dtype.
template <class Function>
void with_storage_type(ScalarType dtype, Function function) {
  switch (dtype) {
    case ScalarType::FLOAT: return function(float{});
    case ScalarType::DOUBLE: return function(double{});
    case ScalarType::LONG: return function(std::int64_t{});
    case ScalarType::INT: return function(std::int32_t{});
    case ScalarType::SHORT: return function(std::int16_t{});
    case ScalarType::CHAR: return function(std::int8_t{});
    case ScalarType::BOOL:
    case ScalarType::BYTE: return function(std::uint8_t{});
    case ScalarType::HALF:
    case ScalarType::BFLOAT16:
    case ScalarType::UINT16: return function(std::uint16_t{});
    case ScalarType::UINT32: return function(std::uint32_t{});
    default: fail(ErrorCode::unsupported, {"cannot compute with constants of ", to_string(dtype)});
  }
}

/// In row-major order. `T` is `double` or `std::int64_t`.
template <class T>
std::vector<T> elements(const Tensor& tensor) {
  const Bytes bytes = tensor.packed();
  const HalfFormat half(tensor.dtype);
  std::vector<T> values(static_cast<std::size_t>(tensor.numel()));
  with_storage_type(tensor.dtype, [&]<class Stored>(Stored) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto stored = load_le<Stored>(&bytes[i * sizeof(Stored)]);
      values[i] = is_half(tensor.dtype) ? converted<T>(half.decode(converted<int>(stored))) : converted<T>(stored);
    }
  });
  return values;
}

/// The inverse of `elements`, which casts as PyTorch does.
template <class T>
Tensor tensor_of(ScalarType dtype, std::vector<std::int64_t> sizes, const std::vector<T>& values) {
  const HalfFormat half(dtype);
  Bytes bytes(values.size() * element_size(dtype));
  with_storage_type(dtype, [&]<class Stored>(Stored) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      auto stored = converted<Stored>(values[i]);
      if (dtype == ScalarType::BOOL) stored = values[i] != 0 ? Stored{1} : Stored{0};
      if (is_half(dtype)) stored = static_cast<Stored>(half.encode(static_cast<double>(values[i])));
      std::memcpy(&bytes[i * sizeof(Stored)], &stored, sizeof(Stored));
    }
  });
  return make_tensor(dtype, std::move(sizes), Blob(std::move(bytes)));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
