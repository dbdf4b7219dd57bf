// Standard, padded base64.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/core/bytes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline constexpr std::string_view base64_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

inline std::string encode_base64(ByteView bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  std::size_t written = 0;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const std::byte byte : bytes) {
    pending = (pending << 8U) | std::to_integer<std::uint32_t>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text[written++] = base64_alphabet[(pending >> (bits - 6)) & 63U];
  }
  if (bits != 0) text[written] = base64_alphabet[(pending << (6 - bits)) & 63U];
  return text;
}

/// Nothing if `text` is not base64.
inline std::optional<Bytes> decode_base64(std::string_view text) {
  static constexpr auto values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(64);
    for (std::uint8_t i = 0; i < 64; ++i) table[static_cast<unsigned char>(base64_alphabet[i])] = i;
    return table;
  }();
  if (text.size() % 4 != 0) return {};
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);
  Bytes bytes(text.size() * 3 / 4);
  std::size_t written = 0;
  std::uint32_t pending = 0;
  unsigned bits = 0;
  for (const char c : text) {
    const std::uint32_t value = values[static_cast<unsigned char>(c)];
    if (value == 64) return {};
    pending = (pending << 6U) | value;
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes[written++] = static_cast<std::byte>(pending >> bits);
    }
  }
  return bytes;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
