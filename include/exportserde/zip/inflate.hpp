// Decompressing DEFLATE (RFC 1951) into a buffer whose size is known.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/error.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::zip {

[[noreturn]] inline void fail_inflate(std::string_view cause) {
  fail(ErrorCode::malformed, {"the compressed data is damaged: ", cause});
}

/// Bits, least significant first.
class BitReader {
 public:
  explicit BitReader(ByteView bytes) : rest_(bytes) {}

  /// At least 16 bits, without taking them. Past the end they are zero.
  std::uint64_t peek() {
    if (count_ < 16) refill();
    return bits_;
  }
  void drop(unsigned count) {
    if (count > count_) fail_inflate("it ends early");
    bits_ >>= count;
    count_ -= count;
  }
  unsigned take(unsigned count) {
    const auto value = static_cast<unsigned>(peek() & ((1U << count) - 1));
    drop(count);
    return value;
  }

  void align() { drop(count_ % 8); }
  /// After `align`.
  ByteView take_bytes(std::size_t count) {
    const ByteView rest(rest_.data() - count_ / 8, rest_.size() + count_ / 8);
    if (count > rest.size()) fail_inflate("it ends early");
    *this = BitReader(rest.subspan(count));
    return rest.first(count);
  }

 private:
  void refill() {
    if (rest_.size() >= 4) {
      bits_ |= std::uint64_t{load_le<std::uint32_t>(rest_.data())} << count_;
      count_ += 32;
      rest_ = rest_.subspan(4);
      return;
    }
    for (; !rest_.empty(); rest_ = rest_.subspan(1), count_ += 8)
      bits_ |= std::to_integer<std::uint64_t>(rest_[0]) << count_;
  }

  ByteView rest_;
  std::uint64_t bits_ = 0;
  unsigned count_ = 0;
};

/// A canonical Huffman code. Short codes are looked up; long ones are found by counting.
class HuffmanCode {
 public:
  /// `lengths` has the bits of each symbol's code, or 0. Only a code with a single symbol may be incomplete.
  explicit HuffmanCode(std::span<const std::uint8_t> lengths) {
    for (const std::uint8_t length : lengths) ++counts_[length];
    std::array<unsigned, longest + 2> next_code{};
    std::array<unsigned, longest + 2> next_rank{};
    for (unsigned length = 1; length <= longest; ++length) {
      next_code[length + 1] = 2 * (next_code[length] + counts_[length]);
      next_rank[length + 1] = next_rank[length] + counts_[length];
    }
    const bool is_trivial = next_rank.back() == counts_[1] && counts_[1] <= 1;
    if (next_code.back() != 2U << longest && !is_trivial) fail_inflate("a Huffman code is invalid");

    for (unsigned symbol = 0; symbol < lengths.size(); ++symbol) {
      const unsigned length = lengths[symbol];
      if (length == 0) continue;
      ranked_[next_rank[length]++] = static_cast<std::uint16_t>(symbol);
      if (length > looked_up) continue;
      for (std::size_t at = reversed(next_code[length]++, length); at < table_.size(); at += std::size_t{1} << length) {
        table_[at] = static_cast<std::uint16_t>((symbol << 4U) | length);
      }
    }
  }

  unsigned decode(BitReader& in) const {
    const unsigned entry = table_[in.peek() % table_.size()];
    if (entry == 0) return decode_long(in);
    in.drop(entry & 15U);
    return entry >> 4U;
  }

 private:
  static constexpr unsigned longest = 15;
  static constexpr unsigned looked_up = 10;

  static unsigned reversed(unsigned code, unsigned length) {
    unsigned result = 0;
    for (; length != 0; --length, code >>= 1U) result = (result << 1U) | (code & 1U);
    return result;
  }

  unsigned decode_long(BitReader& in) const {
    unsigned beyond_shorter = 0;  // The code so far, less the codes of that length that are complete.
    unsigned rank = 0;
    for (unsigned length = 1; length <= longest; ++length) {
      beyond_shorter = 2 * beyond_shorter + in.take(1);
      if (beyond_shorter < counts_[length]) return ranked_[rank + beyond_shorter];
      beyond_shorter -= counts_[length];
      rank += counts_[length];
    }
    fail_inflate("a code has no symbol");
  }

  std::array<std::uint16_t, longest + 1> counts_{};
  std::array<std::uint16_t, 288> ranked_{};
  std::array<std::uint16_t, 1U << looked_up> table_{};
};

class Inflater {
 public:
  Inflater(ByteView compressed, std::span<std::byte> out) : in_(compressed), out_(out) {}

  void run() {
    for (bool is_last = false; !is_last;) {
      is_last = in_.take(1) == 1;
      switch (in_.take(2)) {
        case 0: stored_block(); break;
        case 1: fixed_block(); break;
        case 2: dynamic_block(); break;
        default: fail_inflate("a block has an unknown type");
      }
    }
    if (size_ != out_.size()) fail_inflate("it is shorter than declared");
  }

 private:
  std::byte* claim(std::size_t count) {
    if (count > out_.size() - size_) fail_inflate("it is longer than declared");
    size_ += count;
    return out_.data() + (size_ - count);
  }

  void stored_block() {
    in_.align();
    const unsigned size = in_.take(16);
    if ((size ^ in_.take(16)) != 0xFFFF) fail_inflate("a block's length does not match its complement");
    const ByteView bytes = in_.take_bytes(size);
    if (size != 0) std::memcpy(claim(size), bytes.data(), size);
  }

  void fixed_block() {
    static const std::array<HuffmanCode, 2> codes = [] {
      std::array<std::uint8_t, 288> literals{};
      std::array<std::uint8_t, 32> distances{};
      literals.fill(8);
      for (std::size_t i = 144; i < 280; ++i) literals[i] = i < 256 ? 9 : 7;
      distances.fill(5);
      return std::array{HuffmanCode(literals), HuffmanCode(distances)};
    }();
    symbols(codes[0], codes[1]);
  }

  void dynamic_block() {
    const unsigned literal_count = 257 + in_.take(5);
    const unsigned total = literal_count + 1 + in_.take(5);
    const unsigned meta_count = 4 + in_.take(4);
    if (literal_count > 286 || total - literal_count > 30) fail_inflate("a block has too many symbols");

    constexpr std::array<std::uint8_t, 19> order{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    std::array<std::uint8_t, order.size()> meta_lengths{};
    for (unsigned i = 0; i < meta_count; ++i) meta_lengths[order[i]] = static_cast<std::uint8_t>(in_.take(3));
    const HuffmanCode meta(meta_lengths);

    std::array<std::uint8_t, 286 + 30> lengths{};
    for (unsigned count = 0; count < total;) {
      const unsigned symbol = meta.decode(in_);
      unsigned repeats = repeats_of(symbol);
      if (repeats > total - count || (symbol == 16 && count == 0)) fail_inflate("a run of code lengths is invalid");
      const std::uint8_t literal = symbol < 16 ? static_cast<std::uint8_t>(symbol) : 0;
      for (; repeats != 0; --repeats, ++count) lengths[count] = symbol == 16 ? lengths[count - 1] : literal;
    }
    const std::span<const std::uint8_t> all(lengths.data(), total);
    symbols(HuffmanCode(all.first(literal_count)), HuffmanCode(all.subspan(literal_count)));
  }

  unsigned repeats_of(unsigned symbol) {
    switch (symbol) {
      case 16: return 3 + in_.take(2);
      case 17: return 3 + in_.take(3);
      case 18: return 11 + in_.take(7);
      default: return 1;
    }
  }

  /// Lengths and distances come in groups of `1 << group_bits` symbols, each group with one more extra bit.
  unsigned with_extra_bits(unsigned symbol, unsigned group_bits) {
    const unsigned group = 1U << group_bits;
    if (symbol < 2 * group) return symbol;
    const unsigned extra = (symbol >> group_bits) - 1;
    return ((group + (symbol & (group - 1))) << extra) + in_.take(extra);
  }

  void symbols(const HuffmanCode& literals, const HuffmanCode& distances) {
    for (unsigned symbol = 0; (symbol = literals.decode(in_)) != 256;) {
      if (symbol < 256) {
        *claim(1) = static_cast<std::byte>(symbol);
        continue;
      }
      if (symbol > 285) fail_inflate("a length is invalid");
      const std::size_t length = symbol == 285 ? 258 : 3 + with_extra_bits(symbol - 257, 2);
      const unsigned distance_symbol = distances.decode(in_);
      const std::size_t distance = 1 + with_extra_bits(distance_symbol, 1);
      if (distance_symbol > 29 || distance > size_) fail_inflate("a distance is invalid");
      std::byte* const to = claim(length);
      const std::byte* const from = to - distance;
      if (distance >= length) {
        std::memcpy(to, from, length);
      } else {
        for (std::size_t i = 0; i < length; ++i) to[i] = from[i];
      }
    }
  }

  BitReader in_;
  std::span<std::byte> out_;
  std::size_t size_ = 0;
};

/// Throws unless `compressed` holds exactly `size` bytes.
inline Bytes inflate(ByteView compressed, std::size_t size) {
  constexpr std::size_t best_ratio = 1032;  // Two bits for 258 bytes.
  if (size / best_ratio > compressed.size()) fail_inflate("it is far too short for its size");
  Bytes bytes(size);
  Inflater(compressed, bytes).run();
  return bytes;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::zip
