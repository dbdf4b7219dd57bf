// What the bits of a number tell. Unlike those of <cmath>, these tests are constexpr, and hold under -ffast-math.
#pragma once

#include <bit>
#include <cstdint>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline constexpr std::uint64_t bits_of_infinity = 0x7FF0'0000'0000'0000;

constexpr std::uint64_t magnitude_bits(double value) { return std::bit_cast<std::uint64_t>(value) << 1U >> 1U; }
constexpr bool is_nan(double value) { return magnitude_bits(value) > bits_of_infinity; }
constexpr bool is_infinite(double value) { return magnitude_bits(value) == bits_of_infinity; }
constexpr bool is_finite_real(double value) { return magnitude_bits(value) < bits_of_infinity; }

/// The bytes in the opposite order. Compilers make one instruction of each.
constexpr std::uint16_t byte_swapped(std::uint16_t value) {
  return static_cast<std::uint16_t>(value << 8U | value >> 8U);
}
constexpr std::uint32_t byte_swapped(std::uint32_t value) {
  return value << 24U | (value & 0xFF00U) << 8U | (value >> 8U & 0xFF00U) | value >> 24U;
}
constexpr std::uint64_t byte_swapped(std::uint64_t value) {
  return std::uint64_t{byte_swapped(static_cast<std::uint32_t>(value))} << 32U |
         byte_swapped(static_cast<std::uint32_t>(value >> 32U));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
