// Telling whether a text is ASCII, a word at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

constexpr bool is_ascii_portable(std::string_view text) {
  unsigned all_bits = 0;
  for (const char c : text) all_bits |= static_cast<unsigned char>(c);
  return all_bits < 0x80;
}

/// GCC does not widen the loop above at -O2.
[[gnu::always_inline]] constexpr bool is_ascii(std::string_view text) {
  if (std::is_constant_evaluated() || text.size() < 8) return is_ascii_portable(text);
  const auto word = [&](std::size_t at) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, text.data() + at, sizeof bits);
    return bits;
  };
  std::uint64_t all_bits = word(text.size() - 8);
  std::size_t at = 0;
  for (; at + 32 < text.size(); at += 32) all_bits |= word(at) | word(at + 8) | word(at + 16) | word(at + 24);
  for (; at + 8 < text.size(); at += 8) all_bits |= word(at);
  return (all_bits & 0x8080808080808080) == 0;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
