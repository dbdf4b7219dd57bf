// The tokens of Thrift's compact protocol.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/core/limits.hpp"
#include "exportserde/thrift/wire.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::thrift {

struct FieldHeader {
  int id = 0;
  CompactType wire = CompactType::stop;
};

struct ContainerHeader {
  std::size_t size = 0;
  CompactType key = CompactType::stop;
  CompactType item = CompactType::stop;
};

/// A cursor that never reads past the end of its bytes, and believes no length that they could not hold.
class Scanner {
 public:
  constexpr Scanner(ByteView bytes, const Limits& limits) : bytes_(bytes), max_depth_(limits.max_depth) {}

  [[nodiscard]] constexpr std::size_t offset() const { return at_; }
  [[nodiscard]] constexpr std::size_t remaining() const { return bytes_.size() - at_; }

  [[nodiscard]] std::string_view ahead() const { return text_of(bytes_.subspan(at_)); }
  /// Passes over the first `count` bytes of `ahead`.
  constexpr void pass(std::size_t count) { at_ += count; }

  constexpr void enter() {
    if (++depth_ > max_depth_) fail_too_deep();
  }
  constexpr void leave() { --depth_; }

  constexpr unsigned byte() {
    if (remaining() == 0) fail_truncated();
    return std::to_integer<unsigned>(bytes_[at_++]);
  }

  constexpr std::uint64_t varint() {
    const unsigned first = byte();
    return first < 0x80 ? first : long_varint(first);
  }

  constexpr std::int64_t zigzag() {
    const std::uint64_t value = varint();
    return static_cast<std::int64_t>((value >> 1U) ^ (0 - (value & 1U)));
  }

  constexpr double real() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64; shift += 8) bits |= std::uint64_t{byte()} << shift;
    return std::bit_cast<double>(bits);
  }

  /// A bool outside a field. Writers use 2 for false, and the specification once said 0.
  constexpr bool boolean() {
    const unsigned value = byte();
    if (value > 2) fail({"expected a bool, found the byte ", value});
    return value == 1;
  }

  constexpr ByteView binary() {
    const std::size_t size = checked_size(varint());
    return bytes_.subspan(std::exchange(at_, at_ + size), size);
  }

  /// Moves `field` on to the next one. Returns false at the end of the record.
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr bool next(FieldHeader& field) {
    const unsigned head = byte();
    if (head == 0) return false;
    const int stepped = field.id + static_cast<int>(head >> 4U);
    field = {head >= 16 && stepped <= max_id ? stepped : far_id(head, stepped), static_cast<CompactType>(head & 15U)};
    return true;
  }

  /// The ID of the field after `field`, if its header is one byte long. Otherwise it is one that no field has.
  [[nodiscard]] constexpr int near_id(const FieldHeader& field) const {
    const unsigned head = remaining() != 0 ? std::to_integer<unsigned>(bytes_[at_]) : 0;
    return head >= 16 ? field.id + static_cast<int>(head >> 4U) : max_id + 1;
  }

  constexpr bool take_stop() {
    if (remaining() == 0 || bytes_[at_] != std::byte{0}) return false;
    ++at_;
    return true;
  }

  constexpr ContainerHeader list() {
    const unsigned head = byte();
    return {.size = checked_size(head >= 0xF0 ? varint() : head >> 4U), .item = static_cast<CompactType>(head & 15U)};
  }

  constexpr ContainerHeader map() {
    const std::size_t size = checked_size(varint());
    const unsigned head = size == 0 ? 0 : byte();
    return {size, static_cast<CompactType>(head >> 4U), static_cast<CompactType>(head & 15U)};
  }

  constexpr void skip_field(CompactType wire) {
    if (wire != CompactType::boolean && wire != CompactType::bool_false) skip(wire);
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail(Pieces message) const {
    throw Error(ErrorCode::malformed, concat(message), {}, at_);
  }
  [[noreturn, EXPORTSERDE_COLD]] void refuse(const Error& error) const { fail_again(error, {}, {}, at_); }

 private:
  [[noreturn, EXPORTSERDE_COLD]] void fail_truncated() const { fail({"the data is truncated"}); }
  [[noreturn, EXPORTSERDE_COLD]] void fail_size(std::uint64_t size) const {
    fail({"the data is truncated: a length of ", size, " is declared, but ", remaining(), " bytes remain"});
  }

  [[nodiscard]] constexpr std::size_t checked_size(std::uint64_t size) const {
    if (size > remaining()) fail_size(size);
    return size;
  }

  [[EXPORTSERDE_NOINLINE]] constexpr int far_id(unsigned head, int stepped) {
    const std::int64_t id = head >= 16 ? stepped : zigzag();
    if (!std::in_range<std::int16_t>(id)) fail({"the field ID ", id, " exceeds 16 bits"});
    return static_cast<int>(id);
  }

  [[EXPORTSERDE_NOINLINE]] constexpr std::uint64_t long_varint(unsigned first) {
    std::uint64_t value = first & 0x7FU;
    for (unsigned shift = 7;; shift += 7) {
      const std::uint64_t next = byte();
      if (shift == 63 && next > 1) fail({"a number exceeds 64 bits"});
      value |= (next & 0x7FU) << shift;
      if (next < 0x80) return value;
    }
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_too_deep() const { refuse(over_depth_limit(max_depth_)); }

  constexpr void skip(CompactType wire) {
    switch (wire) {
      case CompactType::boolean:
      case CompactType::bool_false:
      case CompactType::i8: byte(); break;
      case CompactType::i16:
      case CompactType::i32:
      case CompactType::i64: varint(); break;
      case CompactType::real: real(); break;
      case CompactType::uuid: at_ += checked_size(16); break;
      case CompactType::binary: binary(); break;
      case CompactType::list:
      case CompactType::set: skip_items(list(), false); break;
      case CompactType::map: skip_items(map(), true); break;
      case CompactType::record:
        enter();
        for (FieldHeader field; next(field);) skip_field(field.wire);
        leave();
        break;
      default: fail({"unknown wire type ", static_cast<unsigned>(wire)});
    }
  }

  constexpr void skip_items(ContainerHeader header, bool has_keys) {
    enter();
    for (std::size_t i = 0; i < header.size; ++i) {
      if (has_keys) skip(header.key);
      skip(header.item);
    }
    leave();
  }

  ByteView bytes_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::size_t max_depth_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::thrift
