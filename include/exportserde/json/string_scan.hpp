// Finding the end of a run of plain characters in a JSON string, sixteen bytes at a time.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"

#if defined(EXPORTSERDE_SSE2)
#include <emmintrin.h>
#elif defined(EXPORTSERDE_NEON)
#include <arm_neon.h>
#endif

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

/// Printable ASCII that stands for itself in a string, both when read and when written.
constexpr bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

inline constexpr std::size_t block_size = 16;

/// How many of the `block_size` characters at `block` are plain before the first that is not.
inline std::size_t plain_prefix_portable(const char* block) {
  std::size_t count = 0;
  while (count < block_size && is_plain(block[count])) ++count;
  return count;
}

// NOLINTBEGIN(portability-simd-intrinsics): the portable twin is above
inline std::size_t plain_prefix(const char* block) {
#if defined(EXPORTSERDE_SSE2)
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
  // Adding one makes DEL negative, like the bytes above it, so one signed comparison finds both ends of the range.
  const __m128i outside = _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
  const __m128i marks =
      _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
  const auto found = static_cast<unsigned>(_mm_movemask_epi8(_mm_or_si128(outside, marks)));
  return static_cast<std::size_t>(std::countr_zero(found | (1U << block_size)));
#elif defined(EXPORTSERDE_NEON)
  const uint8x16_t bytes = vld1q_u8(reinterpret_cast<const std::uint8_t*>(block));
  const uint8x16_t outside = vcgtq_u8(vsubq_u8(bytes, vdupq_n_u8(' ')), vdupq_n_u8('~' - ' '));
  const uint8x16_t marks = vorrq_u8(vceqq_u8(bytes, vdupq_n_u8('"')), vceqq_u8(bytes, vdupq_n_u8('\\')));
  // Narrowing leaves four bits for each byte.
  const uint8x8_t found = vshrn_n_u16(vreinterpretq_u16_u8(vorrq_u8(outside, marks)), 4);
  return static_cast<std::size_t>(std::countr_zero(vget_lane_u64(vreinterpret_u64_u8(found), 0))) / 4;
#else
  return plain_prefix_portable(block);
#endif
}
// NOLINTEND(portability-simd-intrinsics)

/// The first character that is not plain, or `end`.
inline const char* skip_plain(const char* at, const char* end) {
  while (static_cast<std::size_t>(end - at) >= block_size) {
    const std::size_t count = plain_prefix(at);
    if (count < block_size) return at + count;
    at += block_size;
  }
  while (at != end && is_plain(*at)) ++at;
  return at;
}

/// Whether eight characters are all plain. Each term sets the top bit of a byte for one way of not being so.
constexpr bool are_plain(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const std::uint64_t outside = word | (word + ones) | (word - ' ' * ones);
  const std::uint64_t marks = ((word ^ ('"' * ones)) - ones) | ((word ^ ('\\' * ones)) - ones);
  return ((outside | marks) & (0x80 * ones)) == 0;
}

/// As `skip_plain`, for a whole string. Most are names of a block or two, so loads overlap instead of leaving a tail.
inline std::size_t plain_length(std::string_view text) {
  const char* const start = text.data();
  const std::size_t size = text.size();
  if (size >= block_size) {
    const std::size_t last = size - block_size;
    for (std::size_t at = 0; at < last; at += block_size) {
      if (const std::size_t count = plain_prefix(start + at); count < block_size) return at + count;
    }
    return last + plain_prefix(start + last);
  }
  if (size >= 4) {
    const std::size_t half = size >= 8 ? 4 : 0;
    const auto word = [&](std::size_t at) {
      return load_le<std::uint32_t>(start + at) | std::uint64_t{load_le<std::uint32_t>(start + at + half)} << 32U;
    };
    if (are_plain(word(0)) && are_plain(word(size - half - 4))) return size;
  }
  return static_cast<std::size_t>(skip_plain(start, start + size) - start);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
