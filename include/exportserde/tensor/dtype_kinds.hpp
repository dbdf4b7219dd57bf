// The kinds of dtypes, and the dtypes that belong with each other.
#pragma once

#include "exportserde/tensor/dtype.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline constexpr ScalarType boolean = ScalarType::BOOL;
inline constexpr ScalarType int64 = ScalarType::LONG;
inline constexpr ScalarType float32 = ScalarType::FLOAT;
inline constexpr ScalarType float64 = ScalarType::DOUBLE;

constexpr bool is_half(ScalarType dtype) { return dtype == ScalarType::HALF || dtype == ScalarType::BFLOAT16; }
constexpr bool is_float8(ScalarType dtype) {
  return dtype >= ScalarType::FLOAT8E4M3FN && dtype <= ScalarType::FLOAT8E8M0FNU;
}
constexpr bool is_complex(ScalarType dtype) {
  return dtype >= ScalarType::COMPLEXHALF && dtype <= ScalarType::COMPLEXDOUBLE;
}
constexpr bool is_real(ScalarType dtype) {
  return dtype == float32 || dtype == float64 || is_half(dtype) || is_float8(dtype);
}
constexpr bool is_unsigned(ScalarType dtype) {
  return dtype == ScalarType::BYTE || dtype == boolean || dtype == ScalarType::UINT16 || dtype == ScalarType::UINT32 ||
         dtype == ScalarType::UINT64;
}

/// Whether the elements of the dtype are real numbers that mean something by themselves, and fit a `double` or an
/// int64.
constexpr bool has_plain_elements(ScalarType dtype) {
  return !is_float8(dtype) && !is_complex(dtype) && dtype != ScalarType::UINT64;
}

/// The dtype of the two parts of a complex number; any other dtype itself.
constexpr ScalarType part_dtype(ScalarType dtype) {
  if (dtype == ScalarType::COMPLEXHALF) return ScalarType::HALF;
  if (dtype == ScalarType::COMPLEXFLOAT) return float32;
  return dtype == ScalarType::COMPLEXDOUBLE ? float64 : dtype;
}

/// The narrowest complex dtype whose parts hold `dtype`.
constexpr ScalarType complex_dtype(ScalarType dtype) {
  if (part_dtype(dtype) == ScalarType::HALF) return ScalarType::COMPLEXHALF;
  return part_dtype(dtype) == float64 ? ScalarType::COMPLEXDOUBLE : ScalarType::COMPLEXFLOAT;
}

/// What PyTorch accumulates in.
constexpr ScalarType precise_dtype(ScalarType dtype) { return is_half(dtype) || is_float8(dtype) ? float32 : dtype; }

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
