// UTF-8, extended to lone surrogates: Python strings hold those, for example in a file name that is not UTF-8.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/core/ascii.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

struct CodePoint {
  char32_t value = 0;
  std::size_t length = 0;  ///< In bytes; 0 for an invalid sequence.
};

constexpr bool is_surrogate(char32_t value) { return value >= 0xD800 && value <= 0xDFFF; }

/// The code point that two UTF-16 units stand for, if they are a pair.
constexpr std::optional<char32_t> join_surrogates(char32_t high, char32_t low) {
  if ((high & ~0x3FFU) != 0xD800 || (low & ~0x3FFU) != 0xDC00) return {};
  return 0x10000 + ((high & 0x3FFU) << 10U) + (low & 0x3FFU);
}

/// The first code point of a text that is not empty.
constexpr CodePoint decode_utf8(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < length) return {};
  char32_t value = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80) return {};
    value = (value << 6U) | (next & 0x3FU);
  }
  const bool overlong = (length == 3 && value < 0x800) || (length == 4 && value < 0x10000);
  return overlong || value > 0x10FFFF ? CodePoint{} : CodePoint{value, length};
}

/// Writes one to four bytes and returns their end.
constexpr char* encode_utf8(char32_t value, char* out) {
  if (value < 0x80) {
    *out = static_cast<char>(value);
    return out + 1;
  }
  unsigned tail = 1U + (value >= 0x800 ? 1U : 0U) + (value >= 0x10000 ? 1U : 0U);
  *out++ = static_cast<char>((0xFF80U >> tail) | (value >> (6 * tail)));
  while (tail-- > 0) *out++ = static_cast<char>(0x80U | ((value >> (6 * tail)) & 0x3FU));
  return out;
}

inline void append_utf8(std::string& to, char32_t value) {
  const std::size_t end = to.size();
  to.resize(end + 4);
  to.resize(static_cast<std::size_t>(encode_utf8(value, to.data() + end) - to.data()));
}

constexpr bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    const std::size_t length = decode_utf8(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
