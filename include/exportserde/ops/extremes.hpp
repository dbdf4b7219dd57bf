// The ends of the range of a dtype.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "exportserde/symbolic/expr.hpp"
#include "exportserde/tensor/dtype_kinds.hpp"
#include "exportserde/tensor/narrow_float.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Expr highest(ScalarType dtype) {
  if (is_real(dtype)) return Expr::real(infinity);
  if (dtype == boolean) return 1;
  const std::size_t bits = 8 * element_size(dtype) - (is_unsigned(dtype) ? 0 : 1);
  return bits >= 63 ? (std::numeric_limits<std::int64_t>::max)() : (std::int64_t{1} << bits) - 1;
}

inline Expr lowest(ScalarType dtype) {
  if (is_real(dtype)) return Expr::real(-infinity);
  return is_unsigned(dtype) ? Expr(0) : -highest(dtype) - 1;
}

/// Of a floating dtype.
inline double largest_finite(ScalarType dtype) {
  if (is_half(dtype)) return NarrowFloat(dtype).largest();
  return dtype == float32 ? (std::numeric_limits<float>::max)() : (std::numeric_limits<double>::max)();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
