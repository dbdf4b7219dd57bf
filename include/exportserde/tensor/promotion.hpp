// The dtype in which PyTorch combines two others.
#pragma once

#include <utility>

#include "exportserde/tensor/dtype.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

constexpr bool is_half(ScalarType dtype) { return dtype == ScalarType::HALF || dtype == ScalarType::BFLOAT16; }
constexpr bool is_float8(ScalarType dtype) {
  return dtype >= ScalarType::FLOAT8E4M3FN && dtype <= ScalarType::FLOAT8E8M0FNU;
}
constexpr bool is_complex(ScalarType dtype) {
  return dtype >= ScalarType::COMPLEXHALF && dtype <= ScalarType::COMPLEXDOUBLE;
}

/// 0 for bool, 1 for integers, 2 for floats and 3 for complex numbers.
constexpr int dtype_category(ScalarType dtype) {
  if (dtype == ScalarType::BOOL) return 0;
  if (is_complex(dtype)) return 3;
  const bool is_unsigned = dtype == ScalarType::UINT16 || dtype == ScalarType::UINT32 || dtype == ScalarType::UINT64;
  return dtype <= ScalarType::LONG || is_unsigned ? 1 : 2;
}

/// PyTorch's `promote_types`.
inline ScalarType promoted(ScalarType a, ScalarType b) {
  if (a == b || b == ScalarType::UNKNOWN) return a;
  if (a == ScalarType::UNKNOWN) return b;
  if (dtype_category(a) < dtype_category(b)) std::swap(a, b);
  if (is_complex(a) && b == ScalarType::DOUBLE) return ScalarType::COMPLEXDOUBLE;
  if (dtype_category(a) != dtype_category(b)) return a;
  if (element_size(a) != element_size(b)) return element_size(a) > element_size(b) ? a : b;
  return dtype_category(a) == 1 ? ScalarType::SHORT : ScalarType::FLOAT;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
