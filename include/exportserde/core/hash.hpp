// A seeded string hash, so that a file cannot choose names that collide.
#pragma once

#include <cstdint>
#include <string_view>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline std::uint64_t hash(std::string_view text, std::uint64_t seed) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  std::uint64_t state = folded_product(seed + text.size(), golden_ratio);
  std::uint64_t tail = 0;
  if (text.size() >= 8) {
    tail = load_le<std::uint64_t>(text.data() + text.size() - 8);
    for (; text.size() > 8; text.remove_prefix(8)) {
      state = folded_product(state ^ load_le<std::uint64_t>(text.data()), golden_ratio);
    }
  } else {
    for (const char c : text) tail = (tail << 8U) | static_cast<unsigned char>(c);
  }
  return folded_product(state ^ tail, golden_ratio);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
