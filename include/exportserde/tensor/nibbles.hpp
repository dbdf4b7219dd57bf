// Integers of one byte that need only four bits.
#pragma once

#include <cstddef>

#include "exportserde/tensor/derived.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline bool is_byte_integer(ScalarType dtype) { return dtype == ScalarType::CHAR || dtype == ScalarType::BYTE; }

template <class = void>
bool fits_nibbles(const Tensor& integers) {
  const unsigned offset = integers.dtype == ScalarType::CHAR ? 8 : 0;
  unsigned bits = 0;
  for_each_block(integers, counted_before, [&](ByteView block) {
    for (std::size_t i = 0; i < block.size() && (bits & 0xF0U) == 0; ++i)
      bits |= std::to_integer<unsigned>(block[i]) + offset;
  });
  return (bits & 0xF0U) == 0;
}

/// Each integer plus `offset`, in 8 or 4 bits. The first of two nibbles is the low half of their byte, and each run of
/// `row` integers starts a new byte.
template <class = void>
Blob packed_integers(const Tensor& integers, unsigned bits, unsigned offset, std::size_t row) {
  const std::size_t rows = row == 0 ? 0 : bytes_for(integers.numel(), integers.dtype) / row;
  return derived_blob(rows * ((row * bits + 7) / 8), [=](Write take) {
    std::size_t column = 0;
    unsigned low = 0;
    Bytes bytes;
    for_each_block(integers, counted_before, [&](ByteView block) {
      bytes.resize(block.size());
      std::byte* to = bytes.data();
      for (const std::byte each : block) {
        const unsigned value = (std::to_integer<unsigned>(each) + offset) & ((1U << bits) - 1);
        const bool is_high = bits == 4 && column % 2 == 1;
        column = column + 1 == row ? 0 : column + 1;
        if (bits == 8 || is_high || column == 0) *to++ = static_cast<std::byte>(is_high ? low | value << 4U : value);
        low = value;
      }
      take({bytes.data(), to});
    });
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
