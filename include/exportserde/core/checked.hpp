// Integer arithmetic that reports overflow.
#pragma once

#include <cstdint>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/error.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

[[noreturn]] inline void fail_overflow() { fail(ErrorCode::malformed, {"a number overflows 64 bits"}); }

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (add_overflows(a, b, sum)) fail_overflow();
  return sum;
}

inline std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (multiply_overflows(a, b, product)) fail_overflow();
  return product;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
