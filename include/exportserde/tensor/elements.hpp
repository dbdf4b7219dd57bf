// The elements of a tensor as plain numbers, for kernels and for casts.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "exportserde/tensor/dtype_kinds.hpp"
#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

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
    case ScalarType::UINT32: return function(std::uint32_t{});
    default: break;
  }
  if (is_complex(dtype) || dtype == ScalarType::UINT64 || dtype == ScalarType::FLOAT8E8M0FNU)
    fail(ErrorCode::unsupported, {"cannot compute with elements of ", to_string(dtype)});
  element_size(dtype) == 1 ? function(std::uint8_t{}) : function(std::uint16_t{});
}

/// In row-major order. `T` is `double` or `std::int64_t`.
template <class T>
std::vector<T> elements(const Tensor& tensor, const Limits& limits = {}) {
  check_readable(tensor);
  const NarrowFloat format(tensor.dtype);
  const bool is_narrow = precise_dtype(tensor.dtype) != tensor.dtype;
  std::vector<T> values(packed_size(tensor, limits) / element_size(tensor.dtype));
  T* next = values.data();
  with_storage_type(tensor.dtype, [&]<class Stored>(Stored) {
    for_each_block(tensor, limits, [&](ByteView block) {
      T* const to = std::exchange(next, next + block.size() / sizeof(Stored));
      for (std::size_t i = 0; i < block.size() / sizeof(Stored); ++i) {
        const auto stored = load_le<Stored>(block.data() + i * sizeof(Stored));
        to[i] = converted<T>(stored);
        if constexpr (std::is_unsigned_v<Stored>) {
          if (is_narrow) to[i] = converted<T>(format.decode(stored));
        }
      }
    });
  });
  return values;
}

/// The inverse of `elements`, which casts as PyTorch does.
template <class T>
Tensor tensor_of(ScalarType dtype, std::vector<std::int64_t> sizes, const std::vector<T>& values) {
  const NarrowFloat format(dtype);
  const bool is_narrow = precise_dtype(dtype) != dtype;
  Bytes bytes(values.size() * element_size(dtype));
  with_storage_type(dtype, [&]<class Stored>(Stored) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      auto stored = converted<Stored>(values[i]);
      if constexpr (std::is_unsigned_v<Stored>) {
        if (dtype == boolean) stored = values[i] != 0 ? Stored{1} : Stored{0};
        if (is_narrow) stored = static_cast<Stored>(format.encode(static_cast<double>(values[i])));
      }
      std::memcpy(&bytes[i * sizeof(Stored)], &stored, sizeof(Stored));
    }
  });
  return make_tensor(dtype, std::move(sizes), Blob(std::move(bytes)));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
