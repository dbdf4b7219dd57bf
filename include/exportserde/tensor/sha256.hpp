// SHA-256 (FIPS 180-4) of bytes and of a tensor's elements.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "exportserde/core/bits.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/tensor/api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

class Sha256 {
 public:
  void add(ByteView bytes) {
    while (!bytes.empty()) {
      const std::size_t filled = size_ % pending_.size();
      const std::size_t count = bytes.size() < pending_.size() - filled ? bytes.size() : pending_.size() - filled;
      std::memcpy(&pending_[filled], bytes.data(), count);
      size_ += count;
      bytes = bytes.subspan(count);
      if (size_ % pending_.size() == 0) compress();
    }
  }

  [[nodiscard]] std::string finish() && {
    Bytes trailer(1 + (119 - size_ % 64) % 64);
    trailer[0] = std::byte{0x80};
    append_le(trailer, byte_swapped(size_ * 8));
    add(trailer);
    std::string digest;
    for (const std::uint32_t word : state_) append_hex(digest, word, 8);
    return digest;
  }

 private:
  void compress() {
    // The fractions of the cube roots of the first 64 primes.
    static constexpr std::array<std::uint32_t, 64> constants{
        0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
        0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
        0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
        0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
        0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
        0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
        0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
        0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
    std::array<std::uint32_t, 64> words{};
    for (std::size_t i = 0; i < 16; ++i) words[i] = byte_swapped(load_le<std::uint32_t>(&pending_[4 * i]));
    for (std::size_t i = 16; i < 64; ++i) {
      const std::uint32_t older = words[i - 15];
      const std::uint32_t newer = words[i - 2];
      words[i] = words[i - 16] + (std::rotr(older, 7) ^ std::rotr(older, 18) ^ (older >> 3U)) + words[i - 7] +
                 (std::rotr(newer, 17) ^ std::rotr(newer, 19) ^ (newer >> 10U));
    }
    std::array<std::uint32_t, 8> working = state_;
    EXPORTSERDE_UNROLL(8)
    for (std::size_t i = 0; i < 64; ++i) {
      const auto [a, b, c, d, e, f, g, h] = working;
      const std::uint32_t first =
          h + (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25)) + (g ^ (e & (f ^ g))) + constants[i] + words[i];
      const std::uint32_t second = (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + ((a & b) | (c & (a | b)));
      working = {first + second, a, b, c, d + first, e, f, g};
    }
    for (std::size_t i = 0; i < 8; ++i) state_[i] += working[i];
  }

  // The fractions of the square roots of the first 8 primes.
  std::array<std::uint32_t, 8> state_{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                      0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  std::array<std::byte, 64> pending_{};
  std::uint64_t size_ = 0;
};

}  // namespace detail

template <class>
std::string sha256(ByteView bytes) {
  detail::Sha256 hash;
  hash.add(bytes);
  return std::move(hash).finish();
}

template <class>
std::string sha256(const Tensor& tensor, const Limits& limits) {
  detail::Sha256 hash;
  detail::for_each_block(tensor, limits, [&](ByteView block) { hash.add(block); });
  return std::move(hash).finish();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
