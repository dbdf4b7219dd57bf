// Byte strings, views of them, and little-endian numbers inside them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

static_assert(std::endian::native == std::endian::little, "exportserde: only little-endian machines are supported");

/// Bytes that are owned. JSON has them in base64.
using Bytes = std::vector<std::byte>;
/// Bytes that something else owns.
using ByteView = std::span<const std::byte>;

namespace detail {

/// The bytes of `count` items. `std::as_bytes` needs a span of them, which is much to compile for each type.
template <class Item>
ByteView bytes_at(const Item* items, std::size_t count) {
  return {reinterpret_cast<const std::byte*>(items), count * sizeof(Item)};
}

}  // namespace detail

/// The same memory, seen as bytes.
///
///     const Archive copy = load(bytes_of(text));
inline ByteView bytes_of(std::string_view text) { return detail::bytes_at(text.data(), text.size()); }
inline ByteView bytes_of(std::span<const unsigned char> data) { return detail::bytes_at(data.data(), data.size()); }
template <class Allocator>
ByteView bytes_of(const std::vector<char, Allocator>& data) {
  return detail::bytes_at(data.data(), data.size());
}

/// The same memory, seen as characters.
///
///     std::cout << printable(text_of(bytes));
inline std::string_view text_of(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

namespace detail {

template <class Number>
Number load_le(const void* from) {
  Number number{};
  std::memcpy(&number, from, sizeof number);
  return number;
}

inline void append(Bytes& to, ByteView bytes) {
  if (bytes.empty()) return;
  const std::size_t end = to.size();
  to.resize(end + bytes.size());
  std::memcpy(to.data() + end, bytes.data(), bytes.size());
}

template <class Number>
void append_le(Bytes& to, Number number) {
  append(to, bytes_at(&number, 1));
}

/// Reserves room in the output of an encoder, and returns the size above `needed` to resize it to. That grows in small
/// steps, so that its zeros are in the cache when they are overwritten. The capacity grows in large ones, since each
/// step copies everything, while pages that are never touched cost nothing.
template <class Buffer>
constexpr std::size_t reserve_ahead(Buffer& buffer, std::size_t needed) {
  constexpr std::size_t step = 8192;
  constexpr std::size_t large = std::size_t{4} << 20U;
  const std::size_t size = needed + (needed < step ? needed + 16 : step);
  if (size > buffer.capacity()) buffer.reserve(size * (size < large ? 4 : 2));
  return size;
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
