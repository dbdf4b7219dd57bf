// All that the library takes from GCC and Clang beyond the standard, each with a fallback for other compilers.
// Defining EXPORTSERDE_PORTABLE forces the fallbacks. The other macros here are internal.
#pragma once

#include <cstdint>
#include <limits>

#include "exportserde/core/version.hpp"

// NOLINTBEGIN(*-macro-*): attributes and pragmas have no other form
#if defined(__GNUC__) && !defined(EXPORTSERDE_PORTABLE)
#define EXPORTSERDE_GNU

// These stand between double brackets, where an empty one is allowed. GCC also takes all that follows a cold call for
// cold, in code of the user too, so only those public functions are marked which deal with an `Error`.
#define EXPORTSERDE_COLD gnu::cold, gnu::noinline
#define EXPORTSERDE_NOINLINE gnu::noinline
#define EXPORTSERDE_ALWAYS_INLINE gnu::always_inline
#define EXPORTSERDE_FLATTEN gnu::flatten
#define EXPORTSERDE_USED gnu::used
#define EXPORTSERDE_HIDDEN gnu::visibility("hidden")
#define EXPORTSERDE_TARGET(feature) gnu::target(feature)

#define EXPORTSERDE_UNROLL(count) EXPORTSERDE_PRAGMA(GCC unroll count)
#define EXPORTSERDE_PREFETCH(address) __builtin_prefetch(address)
#define EXPORTSERDE_CPU_SUPPORTS(feature) __builtin_cpu_supports(feature)
#define EXPORTSERDE_ASSEMBLY __asm__
#define EXPORTSERDE_THIS_FUNCTION static_cast<const char*>(__PRETTY_FUNCTION__)

#else
#include <source_location>

#define EXPORTSERDE_COLD
#define EXPORTSERDE_NOINLINE
#define EXPORTSERDE_ALWAYS_INLINE
#define EXPORTSERDE_FLATTEN

#define EXPORTSERDE_UNROLL(count)
#define EXPORTSERDE_THIS_FUNCTION std::source_location::current().function_name()
#endif

#if !defined(EXPORTSERDE_PORTABLE) && (defined(__SSE2__) || defined(_M_X64))
#define EXPORTSERDE_SSE2
#elif !defined(EXPORTSERDE_PORTABLE) && defined(__ARM_NEON)
#define EXPORTSERDE_NEON
#endif

#define EXPORTSERDE_PRAGMA(text) _Pragma(#text)

// Around code of which g++ warns wrongly.
#if defined(__GNUC__) && !defined(__clang__)
#define EXPORTSERDE_SILENCE_GCC(warning) \
  _Pragma("GCC diagnostic push") EXPORTSERDE_PRAGMA(GCC diagnostic ignored warning)
#define EXPORTSERDE_END_SILENCE _Pragma("GCC diagnostic pop")
#else
#define EXPORTSERDE_SILENCE_GCC(warning)
#define EXPORTSERDE_END_SILENCE
#endif

// For a constant that is never destroyed. Clang 16 lets a union be `constexpr` only if all of its members can.
#ifdef __clang__
#define EXPORTSERDE_IMMORTAL [[clang::no_destroy]] inline constinit const
#else
#define EXPORTSERDE_IMMORTAL inline constexpr
#endif
// NOLINTEND(*-macro-*)

namespace exportserde::inline EXPORTSERDE_ABI::detail {

namespace portable {

/// Stores the sum, and returns whether it has wrapped around.
constexpr bool add_overflows(std::int64_t a, std::int64_t b, std::int64_t& sum) {
  sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  return (a < 0) == (b < 0) && (sum < 0) != (a < 0);
}

/// The same for the product.
constexpr bool multiply_overflows(std::int64_t a, std::int64_t b, std::int64_t& product) {
  product = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  if (a == -1) return b == (std::numeric_limits<std::int64_t>::min)();
  return a != 0 && product / a != b;
}

/// The exclusive or of the two halves of the 128-bit product.
constexpr std::uint64_t folded_product(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t low = 0xFFFF'FFFF;
  const std::uint64_t first = (a >> 32U) * (b & low) + ((a & low) * (b & low) >> 32U);
  const std::uint64_t second = (a & low) * (b >> 32U) + (first & low);
  return (a * b) ^ ((a >> 32U) * (b >> 32U) + (first >> 32U) + (second >> 32U));
}

}  // namespace portable

#ifdef EXPORTSERDE_GNU

constexpr bool add_overflows(std::int64_t a, std::int64_t b, std::int64_t& sum) {
  return __builtin_add_overflow(a, b, &sum);
}
constexpr bool multiply_overflows(std::int64_t a, std::int64_t b, std::int64_t& product) {
  return __builtin_mul_overflow(a, b, &product);
}
constexpr std::uint64_t folded_product(std::uint64_t a, std::uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = static_cast<Wide>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

/// The widest word on which `|` is one instruction.
using WideWord [[gnu::vector_size(16)]] = std::uint64_t;
inline std::uint64_t joined_lanes(WideWord word) { return word[0] | word[1]; }

/// What a vector register holds: on any processor, with AVX2, and with AVX-512.
using SomeDoubles [[gnu::vector_size(16)]] = double;
using FourDoubles [[gnu::vector_size(32)]] = double;
using EightDoubles [[gnu::vector_size(64)]] = double;

#else

using portable::add_overflows;
using portable::folded_product;
using portable::multiply_overflows;

using WideWord = std::uint64_t;
inline std::uint64_t joined_lanes(WideWord word) { return word; }

using SomeDoubles = double;

#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
