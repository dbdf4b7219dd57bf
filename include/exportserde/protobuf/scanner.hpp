// The tokens of a Protocol Buffers message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/protobuf/wire.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::protobuf {

struct FieldKey {
  std::uint64_t id = 0;
  WireType wire = WireType::varint;
};

/// A cursor over one message or packed list, which never reads past its end.
class Scanner {
 public:
  explicit Scanner(ByteView document) : document_(document), end_(document.size()) {}

  [[nodiscard]] bool at_end() const { return at_ == end_; }
  /// Of the whole document.
  [[nodiscard]] std::size_t unread() const { return document_.size() - at_; }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto next = std::to_integer<std::uint64_t>(take(1)[0]);
      if (shift == 63 && next > 1) fail({"a number exceeds 64 bits"});
      value |= (next & 0x7FU) << shift;
      if (next < 0x80) return value;
    }
  }

  FieldKey key() {
    const std::uint64_t both = varint();
    if (both >> 3U == 0) fail({"a field has the number 0"});
    return {both >> 3U, static_cast<WireType>(both & 7U)};
  }

  ByteView take(std::uint64_t size) {
    if (size > end_ - at_) fail({"the data is truncated: ", size, " bytes are needed, but ", end_ - at_, " remain"});
    return document_.subspan(std::exchange(at_, at_ + size), size);
  }

  /// Passes over a length and that many bytes, and returns a cursor over those.
  Scanner delimited() {
    const std::size_t size = take(varint()).size();
    Scanner inner = *this;
    inner.end_ = at_;
    inner.at_ = at_ - size;
    return inner;
  }

  void skip(WireType wire) {
    switch (wire) {
      case WireType::varint: varint(); break;
      case WireType::fixed64: take(8); break;
      case WireType::delimited: delimited(); break;
      case WireType::fixed32: take(4); break;
      default: fail({"unknown wire type ", static_cast<unsigned>(wire)});
    }
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail(Pieces message) const {
    throw Error(ErrorCode::malformed, concat(message), {}, at_);
  }
  [[noreturn, EXPORTSERDE_COLD]] void refuse(const Error& error) const { fail_again(error, {}, {}, at_); }

 private:
  ByteView document_;
  std::size_t at_ = 0;
  std::size_t end_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::protobuf
