// Generated from include/ by tools/scripts/amalgamate.py. Do not edit.
//
// MIT License
//
// Copyright (c) 2026 The exportserde authors
//
// Permission is hereby granted, free of charge, to any person obtaining a copy
// of this software and associated documentation files (the "Software"), to deal
// in the Software without restriction, including without limitation the rights
// to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
// copies of the Software, and to permit persons to whom the Software is
// furnished to do so, subject to the following conditions:
//
// The above copyright notice and this permission notice shall be included in all
// copies or substantial portions of the Software.
//
// THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
// IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
// FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
// AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
// LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
// OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
// SOFTWARE.
#pragma once

// exportserde: reads, writes, verifies, edits and converts PyTorch exported programs, with no Python and no libtorch.
// SPDX-License-Identifier: MIT

// The parts, in the order in which they build on each other.
// clang-format off

// ---- exportserde/core.hpp
// Errors, limits, containers, bytes and files.

// ---- exportserde/core/base64.hpp
// Standard, padded base64.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// ---- exportserde/core/bytes.hpp
// Byte strings, views of them, and little-endian numbers inside them.

#include <bit>
#include <cstring>
#include <span>
#include <vector>

namespace exportserde {

static_assert(std::endian::native == std::endian::little, "exportserde: only little-endian machines are supported");

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

/// The same memory, seen as bytes.
inline ByteView bytes_of(std::string_view text) { return std::as_bytes(std::span(text.data(), text.size())); }

/// The same memory, seen as characters.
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
  append(to, std::as_bytes(std::span(&number, 1)));
}

}  // namespace detail
}  // namespace exportserde

namespace exportserde::detail {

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

}  // namespace exportserde::detail

// ---- exportserde/core/blob.hpp
// Shared, immutable bytes that may live in a mapped file and are checked when first read.

#include <memory>
#include <utility>

namespace exportserde {
namespace detail {

/// Where the bytes of a `Blob` come from. Every member may be called from several threads.
class BlobSource {
 public:
  BlobSource() = default;
  BlobSource(const BlobSource&) = delete;
  BlobSource(BlobSource&&) = delete;
  BlobSource& operator=(const BlobSource&) = delete;
  BlobSource& operator=(BlobSource&&) = delete;
  virtual ~BlobSource() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual ByteView unchecked_bytes() const = 0;
  [[nodiscard]] virtual ByteView bytes() const { return unchecked_bytes(); }
  /// Throws if the bytes are damaged, even where `bytes()` was told not to look.
  virtual void check() const {}
  /// The CRC-32 that `bytes()` guarantees, if there is one.
  [[nodiscard]] virtual std::optional<std::uint32_t> crc() const { return {}; }
};

class MemorySource final : public BlobSource {
 public:
  MemorySource(ByteView bytes, std::shared_ptr<const void> owner) : bytes_(bytes), owner_(std::move(owner)) {}
  [[nodiscard]] std::size_t size() const override { return bytes_.size(); }
  [[nodiscard]] ByteView unchecked_bytes() const override { return bytes_; }

 private:
  ByteView bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace detail

/// A tensor's storage or an archive's entry. Copies share the bytes and keep them alive, mapped files included.
class Blob {
 public:
  Blob() = default;
  explicit Blob(Bytes bytes) : Blob(owning(std::move(bytes))) {}
  explicit Blob(std::string text) : Blob(owning(std::move(text))) {}
  /// Refers to `bytes` without copying them. They must stay unchanged for as long as `owner` lives, or, with no
  /// owner, for as long as the blob and its copies do.
  Blob(ByteView bytes, std::shared_ptr<const void> owner)
      : source_(std::make_shared<detail::MemorySource>(bytes, std::move(owner))) {}
  explicit Blob(std::shared_ptr<const detail::BlobSource> source) : source_(std::move(source)) {}

  /// Known without reading the bytes.
  [[nodiscard]] std::size_t size() const { return source_ ? source_->size() : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// The first call inflates a compressed entry and checks its CRC; damaged bytes throw and are never handed out.
  [[nodiscard]] ByteView bytes() const { return source_ ? source_->bytes() : ByteView{}; }
  [[nodiscard]] std::string_view text() const { return text_of(bytes()); }

  /// The same for copies of one blob, and different for any other: tensors with the same source share memory.
  [[nodiscard]] const detail::BlobSource* source() const { return source_.get(); }

  /// Compares the bytes.
  friend bool operator==(const Blob& a, const Blob& b) {
    return a.source_ == b.source_ || (a.size() == b.size() && a.text() == b.text());
  }

 private:
  template <class Container>
  static Blob owning(Container container) {
    const auto owner = std::make_shared<const Container>(std::move(container));
    return {std::as_bytes(std::span(*owner)), owner};
  }

  std::shared_ptr<const detail::BlobSource> source_;
};

namespace detail {

/// The bytes of a blob that is a container with checksums of its own, so that opening it need not read all of it.
inline ByteView unchecked_bytes(const Blob& blob) {
  return blob.empty() ? ByteView{} : blob.source()->unchecked_bytes();
}

}  // namespace detail
}  // namespace exportserde

// ---- exportserde/core/box.hpp
// A value on the heap, for types that contain themselves.

namespace exportserde {

/// Holds one `T`, which may be incomplete where the box is declared. Copies are deep, and codecs see only the `T`.
/// A box that was moved from may only be assigned to or destroyed.
// It owns a raw pointer and has no constexpr member: Clang would instantiate those before `T` is complete.
template <class T>
class Box {
 public:
  using value_type = T;

  Box() : value_(new T{}) {}
  Box(const T& value) : value_(new T(value)) {}        // NOLINT(*-explicit-*): a box stands for its value
  Box(T&& value) : value_(new T(std::move(value))) {}  // NOLINT(*-explicit-*)
  Box(const Box& other) : value_(new T(*other)) {}
  Box(Box&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
  ~Box() { delete value_; }

  Box& operator=(const Box& other) {
    if (this != &other) *this = Box(other);
    return *this;
  }
  Box& operator=(Box&& other) noexcept {
    delete std::exchange(value_, std::exchange(other.value_, nullptr));
    return *this;
  }

  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_; }
  const T* operator->() const { return value_; }

  friend bool operator==(const Box& a, const Box& b) { return *a == *b; }

 private:
  T* value_;
};

}  // namespace exportserde

// ---- exportserde/core/checked.hpp
// Integer arithmetic that reports overflow.

// ---- exportserde/core/error.hpp
// The one exception that the library throws.

#include <exception>

// ---- exportserde/core/text.hpp
// Building messages, in which text from a file stays harmless text.

#include <concepts>
#include <initializer_list>

// ---- exportserde/core/utf8.hpp
// UTF-8, extended to lone surrogates: Python strings hold those, for example in a file name that is not UTF-8.

namespace exportserde::detail {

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
  unsigned all_bits = 0;
  for (const char c : text) all_bits |= static_cast<unsigned char>(c);
  if (all_bits < 0x80) return true;
  while (!text.empty()) {
    const std::size_t length = decode_utf8(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace exportserde::detail

namespace exportserde {
namespace detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Whether `text` is an ASCII name such as `layer_1`.
constexpr bool is_identifier(std::string_view text) {
  for (const char c : text) {
    if (!is_word_character(c)) return false;
  }
  return !text.empty() && !is_digit(text[0]);
}

constexpr char hex_digit(std::uint64_t value) { return std::string_view("0123456789abcdef")[value & 0xFU]; }

inline void append_hex(std::string& to, std::uint64_t value, unsigned digits) {
  while (digits-- > 0) to += hex_digit(value >> (4 * digits));
}

/// Whether a terminal would obey `c` rather than show it: controls, line breaks and changes of direction.
constexpr bool is_invisible(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0x61C || (c >= 0x200B && c <= 0x200F) ||
         (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069) || is_surrogate(c);
}

/// A part of a message: text or an integer. It refers to its text, so it lives only as an argument.
class Piece {
 public:
  // NOLINTBEGIN(*-explicit-*): pieces are written as a braced list
  Piece(std::string_view text) : text_(text) {}
  Piece(const std::string& text) : text_(text) {}
  Piece(const char* text) : text_(text) {}
  template <std::integral Number>
    requires(sizeof(Number) > 1)
  Piece(Number number) : magnitude_(static_cast<std::uint64_t>(number)), is_number_(true) {
    if (number < Number{1} && number != 0) {
      text_ = "-";
      magnitude_ = 0 - magnitude_;
    }
  }
  // NOLINTEND(*-explicit-*)

  void append_to(std::string& to) const {
    to += text_;
    if (is_number_) to += std::to_string(magnitude_);
  }

 private:
  std::string_view text_;
  std::uint64_t magnitude_ = 0;
  bool is_number_ = false;
};

using Pieces = std::initializer_list<Piece>;

[[gnu::noinline]] inline std::string concat(Pieces pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

/// `text` in double quotes, with its own quotes and backslashes escaped.
[[gnu::noinline]] inline std::string quote(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

/// The texts that `spell` gives for each item, with `separator` between them.
template <class Range, class Spell>
std::string join(const Range& items, std::string_view separator, Spell spell) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    first = false;
    Piece(spell(item)).append_to(text);
  }
  return text;
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  return join(items, separator, [](const auto& item) { return item; });
}

}  // namespace detail

/// `text` on one line and safe for a terminal: control characters and invalid UTF-8 become escapes such as `\x1b`.
inline std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [value, length] = detail::decode_utf8(text);
    if (length != 0 && !detail::is_invisible(value)) {
      out += text.substr(0, length);
    } else if (length > 1) {
      detail::append_hex(out += "\\u", value, 4);
    } else {
      detail::append_hex(out += "\\x", static_cast<unsigned char>(text[0]), 2);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return out;
}

}  // namespace exportserde

namespace exportserde {

enum class ErrorCode : std::uint8_t {
  io,                ///< The operating system refused a read or a write.
  malformed,         ///< The input breaks the rules of its format.
  checksum,          ///< The bytes of an archive entry do not match its CRC.
  unsupported,       ///< The input is sound, but this library or the requested target cannot express it.
  limit,             ///< The input exceeds one of the `Limits`.
  invalid_argument,  ///< The caller asked for something that is not there, or passed inconsistent data.
};

/// What went wrong and where. `what()` has all of it on one line that is safe to print:
/// `models/model.json: graph.nodes[12].inputs[0].arg: unknown tag "as_foo" (at byte 5120)`.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message, std::string path = {}, std::optional<std::size_t> offset = {})
      : code_(code), message_(std::move(message)), path_(std::move(path)), offset_(offset) {
    compose();
  }

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// The cause alone. Like `entry` and `path`, it may hold raw text from a file.
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  /// The archive entry, if any; an entry of a nested archive is `outer!inner`.
  [[nodiscard]] const std::string& entry() const noexcept { return entry_; }
  /// The way from the root of the document to the fault, if any.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// The position of the fault in the entry or document, in bytes.
  [[nodiscard]] std::optional<std::size_t> offset() const noexcept { return offset_; }
  [[nodiscard]] const char* what() const noexcept override { return what_.c_str(); }

  /// Names the entry, unless a place nearer to the fault has done so.
  void set_entry(std::string_view entry) {
    if (entry_.empty()) entry_ = entry;
    compose();
  }

  /// Puts a step, such as `nodes` or `[12]`, in front of the path.
  [[gnu::cold, gnu::noinline]] void prepend_path(std::string_view step) {
    const bool needs_dot = !step.empty() && !path_.empty() && path_[0] != '[';
    path_ = detail::concat({step, needs_dot ? "." : "", path_});
    compose();
  }

 private:
  /// A file chooses the length of its names, so long parts lose their middle.
  static std::string shortened(std::string_view text) {
    constexpr std::size_t kept = 2000;
    if (text.size() <= 2 * kept) return printable(text);
    return printable(text.substr(0, kept)) + " ... " + printable(text.substr(text.size() - kept));
  }

  [[gnu::cold, gnu::noinline]] void compose() {
    what_.clear();
    if (!entry_.empty()) what_ += shortened(entry_) + ": ";
    if (!path_.empty()) what_ += shortened(path_) + ": ";
    what_ += shortened(message_);
    if (offset_) what_ += detail::concat({" (at byte ", *offset_, ")"});
  }

  ErrorCode code_;
  std::string message_;
  std::string entry_;
  std::string path_;
  std::optional<std::size_t> offset_;
  std::string what_;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(ErrorCode code, Pieces message) {
  throw Error(code, concat(message));
}

/// The step of a path that selects item `index` of a list.
inline std::string index_step(std::size_t index) { return concat({"[", index, "]"}); }

/// The step of a path that selects `key` of a map.
inline std::string key_step(std::string_view key) { return concat({"[", quote(key), "]"}); }

/// Runs `work`, and adds the name of an archive entry to any error from it.
template <class Work>
decltype(auto) in_entry(std::string_view entry, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.set_entry(entry);
    throw;
  }
}

/// Runs `work`, and puts `step` in front of the path of any error from it.
template <class Work>
decltype(auto) at_path(std::string_view step, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.prepend_path(step);
    throw;
  }
}

}  // namespace detail
}  // namespace exportserde

namespace exportserde::detail {

[[noreturn]] inline void fail_overflow() { fail(ErrorCode::malformed, {"a number overflows 64 bits"}); }

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail_overflow();
  return sum;
}

inline std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_overflow();
  return product;
}

}  // namespace exportserde::detail

// ---- exportserde/core/dict.hpp
// A map from strings that keeps its insertion order, as Python's dict does.

// ---- exportserde/core/hash.hpp
// A seeded string hash, so that a file cannot choose names that collide.

namespace exportserde::detail {

inline std::uint64_t folded_product(std::uint64_t a, std::uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = static_cast<Wide>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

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

}  // namespace exportserde::detail

namespace exportserde {
namespace detail {

/// The hash table of a large `Dict`: positions of its items, found by open addressing.
class DictIndex {
 public:
  [[nodiscard]] bool has_room_for(std::size_t count) const { return 2 * count <= slots_.size(); }
  [[nodiscard]] bool empty() const { return slots_.empty(); }
  void clear() { slots_.clear(); }

  /// Forgets every position and makes room for well over `count`.
  void reset(std::size_t count) {
    slots_.assign(std::bit_ceil(4 * count), 0);
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data());  // The system randomises addresses.
  }

  /// The slot for `key`: the one whose position satisfies `matches`, or else a free one.
  template <class Matches>
  [[nodiscard]] std::size_t probe(std::string_view key, Matches matches) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = hash(key, seed_) & mask;
    while (!is_free(slot) && !matches(position(slot))) slot = (slot + 1) & mask;
    return slot;
  }

  [[nodiscard]] bool is_free(std::size_t slot) const { return slots_[slot] == 0; }
  [[nodiscard]] std::size_t position(std::size_t slot) const { return slots_[slot] - 1; }
  void set(std::size_t slot, std::size_t position) { slots_[slot] = static_cast<std::uint32_t>(position + 1); }

 private:
  std::vector<std::uint32_t> slots_;
  std::uint64_t seed_ = 0;
};

}  // namespace detail

/// Items are `std::pair<std::string, Value>` in one array. Lookup and insertion take constant time, erasure linear
/// time, and both changes invalidate references. Change a key only through `rename`, never through an iterator.
template <class Value>
class Dict {
 public:
  using mapped_type = Value;
  using value_type = std::pair<std::string, Value>;

  // Declared here and defined below, so that `Value` may be incomplete until a dict is used.
  Dict() noexcept;
  Dict(const Dict&);
  Dict(Dict&&) noexcept;
  Dict& operator=(const Dict&);
  Dict& operator=(Dict&&) noexcept;
  ~Dict();

  Dict(std::initializer_list<value_type> items) {
    for (const auto& [key, value] : items) (*this)[key] = value;
  }

  [[nodiscard]] value_type* begin() { return items_.data(); }
  [[nodiscard]] value_type* end() { return begin() + size(); }
  [[nodiscard]] const value_type* begin() const { return items_.data(); }
  [[nodiscard]] const value_type* end() const { return begin() + size(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] bool contains(std::string_view key) const { return position_of(key) != size(); }

  /// The value of `key`, or null.
  [[nodiscard]] Value* find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }
  [[nodiscard]] const Value* find(std::string_view key) const {
    const std::size_t position = position_of(key);
    return position == size() ? nullptr : &items_[position].second;
  }

  /// The value of `key`. Throws if there is none.
  [[nodiscard]] Value& at(std::string_view key) { return const_cast<Value&>(std::as_const(*this).at(key)); }
  [[nodiscard]] const Value& at(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) detail::fail(ErrorCode::invalid_argument, {"there is no ", detail::quote(key)});
    return *value;
  }

  /// The value of `key`, which is appended if it is new.
  Value& operator[](std::string_view key) { return try_emplace(key).first->second; }

  /// Appends `key` with a default value unless it is there. Returns its item, and whether that is new.
  std::pair<value_type*, bool> try_emplace(std::string_view key) {
    if (size() >= searched_linearly && !index_.has_room_for(size() + 1)) rebuild_index();
    const std::size_t slot = index_.empty() ? 0 : slot_of(key);
    const std::size_t position = index_.empty() ? search(key) : position_in(slot);
    if (position != size()) return {&items_[position], false};
    if (size() == items_.capacity()) {
      items_.emplace_back(std::string(key), Value{});  // Copies the key first: it may point into the array.
    } else {
      items_.emplace_back().first.append(key);
    }
    if (!index_.empty()) index_.set(slot, position);
    return {&items_.back(), true};
  }

  /// Removes every item for which `condition(key, value)` holds, in one pass. Returns how many those were.
  template <class Condition>
  std::size_t erase_if(Condition condition) {
    const std::size_t erased = std::erase_if(items_, [&](auto& item) { return condition(item.first, item.second); });
    if (erased != 0) rebuild_index();
    return erased;
  }

  /// Returns whether `key` was there.
  bool erase(std::string_view key) {
    const std::size_t position = position_of(key);
    if (position == size()) return false;
    items_.erase(items_.begin() + static_cast<std::ptrdiff_t>(position));
    rebuild_index();
    return true;
  }

  /// Gives an item another key and keeps its place. Throws if `to` is taken; returns whether `from` was there.
  bool rename(std::string_view from, std::string_view to) {
    const std::size_t position = position_of(from);
    if (position == size()) return false;
    if (from != to && contains(to)) detail::fail(ErrorCode::invalid_argument, {detail::quote(to), " is taken"});
    items_[position].first = to;
    rebuild_index();
    return true;
  }

  void reserve(std::size_t count) { items_.reserve(count); }
  void clear() {
    items_.clear();
    index_.clear();
  }

  /// Equal dicts have equal items in the same order.
  friend bool operator==(const Dict& a, const Dict& b) { return a.items_ == b.items_; }

 private:
  static constexpr std::size_t searched_linearly = 8;

  [[nodiscard]] std::size_t search(std::string_view key) const {
    std::size_t position = 0;
    while (position != size() && items_[position].first != key) ++position;
    return position;
  }
  [[nodiscard]] std::size_t slot_of(std::string_view key) const {
    return index_.probe(key, [&](std::size_t position) { return items_[position].first == key; });
  }
  [[nodiscard]] std::size_t position_in(std::size_t slot) const {
    return index_.is_free(slot) ? size() : index_.position(slot);
  }
  /// Where `key` is, or `size()`.
  [[nodiscard]] std::size_t position_of(std::string_view key) const {
    return index_.empty() ? search(key) : position_in(slot_of(key));
  }

  void rebuild_index() {
    index_.clear();
    if (size() < searched_linearly) return;
    index_.reset(size());
    for (std::size_t i = 0; i < size(); ++i) {
      index_.set(index_.probe(items_[i].first, [](std::size_t) { return false; }), i);
    }
  }

  std::vector<value_type> items_;
  detail::DictIndex index_;
};

template <class Value>
Dict<Value>::Dict() noexcept = default;
template <class Value>
Dict<Value>::Dict(const Dict&) = default;
template <class Value>
Dict<Value>::Dict(Dict&&) noexcept = default;
template <class Value>
Dict<Value>& Dict<Value>::operator=(const Dict&) = default;
template <class Value>
Dict<Value>& Dict<Value>::operator=(Dict&&) noexcept = default;
template <class Value>
Dict<Value>::~Dict() = default;

}  // namespace exportserde

// ---- exportserde/core/file.hpp
// Reading a file by mapping it, and replacing one atomically.

#include <atomic>
#include <chrono>
#include <filesystem>
#include <system_error>

// ---- exportserde/core/os_posix.hpp
// The few calls to a POSIX system behind mapped input and atomic output.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace exportserde::detail {

/// An open file. Every failure throws an `io` error that names `shown_as`.
class OsFile {
 public:
  static OsFile open_for_reading(const std::filesystem::path& path) { return {path, O_RDONLY, path}; }
  static OsFile open_for_writing(const std::filesystem::path& path) { return {path, O_WRONLY, path}; }
  /// Fails if `path` exists.
  static OsFile create(const std::filesystem::path& path, const std::filesystem::path& shown_as) {
    return {path, O_WRONLY | O_CREAT | O_EXCL, shown_as};
  }

  OsFile(OsFile&& other) noexcept : handle_(std::exchange(other.handle_, -1)), shown_as_(std::move(other.shown_as_)) {}
  OsFile(const OsFile&) = delete;
  OsFile& operator=(const OsFile&) = delete;
  OsFile& operator=(OsFile&&) = delete;
  ~OsFile() {
    if (handle_ >= 0) ::close(handle_);
  }

  /// The whole file, or nothing if it cannot be mapped, as a pipe cannot.
  [[nodiscard]] std::optional<Blob> map() const {
    struct stat status{};
    if (::fstat(handle_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return {};
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, handle_, 0);
    if (start == MAP_FAILED) return {};
    return Blob({static_cast<const std::byte*>(start), size},
                std::shared_ptr<void>(start, [size](void* mapped) { ::munmap(mapped, size); }));
  }

  /// Returns how many bytes were read: none at the end of the file.
  [[nodiscard]] std::size_t read_some(std::span<std::byte> into) const {
    return retry("cannot read", [&] { return ::read(handle_, into.data(), into.size()); });
  }

  void write(ByteView bytes) const {
    constexpr std::size_t most = std::size_t{1} << 30U;  // macOS refuses 2 GiB at once.
    while (!bytes.empty()) {
      const std::size_t size = bytes.size() < most ? bytes.size() : most;
      bytes = bytes.subspan(retry("cannot write", [&] { return ::write(handle_, bytes.data(), size); }));
    }
  }

  /// Returns once the bytes are on the disk.
  void sync() const {
    retry("cannot write", [&] { return ::fsync(handle_); });
  }

  void close() {
    if (::close(std::exchange(handle_, -1)) != 0) fail_with_errno("cannot write");
  }

 private:
  OsFile(const std::filesystem::path& path, int flags, std::filesystem::path shown_as)
      : shown_as_(std::move(shown_as)) {
    const char* const action = flags == O_RDONLY ? "cannot open" : "cannot write";
    // NOLINTNEXTLINE(*-vararg): the system's own signature
    handle_ = static_cast<int>(retry(action, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); }));
  }

  [[noreturn]] void fail_with_errno(std::string_view action) const {
    const int number = errno;
    fail(ErrorCode::io, {action, " ", shown_as_.native(), ": ", std::generic_category().message(number)});
  }

  template <class Call>
  std::size_t retry(std::string_view action, Call call) const {  // NOLINT(modernize-use-nodiscard): it throws
    while (true) {
      if (const auto result = call(); result >= 0) return static_cast<std::size_t>(result);
      if (errno != EINTR) fail_with_errno(action);
    }
  }

  int handle_ = -1;
  std::filesystem::path shown_as_;
};

inline std::uint64_t process_id() { return static_cast<std::uint64_t>(::getpid()); }

}  // namespace exportserde::detail

namespace exportserde::detail {

/// A path as UTF-8 with forward slashes, on every system.
inline std::string path_text(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

/// The contents of a file: mapped where that is possible, unless `copy` is set.
inline Blob read_file(const std::filesystem::path& path, bool copy = false) {
  const OsFile file = OsFile::open_for_reading(path);
  if (const auto mapped = copy ? std::nullopt : file.map()) return *mapped;
  std::error_code unknown_size;
  const std::uintmax_t expected = std::filesystem::file_size(path, unknown_size);
  Bytes bytes(unknown_size ? 4096 : expected + 1);
  std::size_t size = 0;
  while (const std::size_t count = file.read_some(std::span(bytes).subspan(size))) {
    size += count;
    if (size == bytes.size()) bytes.resize(2 * size);
  }
  bytes.resize(size);
  return Blob(std::move(bytes));
}

/// Writes beside the target and renames on `commit`, so the target is always whole: the old file or the new one.
/// A link is followed and the old file's permissions are kept. A device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& target)
      : target_(followed(target)),
        temporary_(is_special(target) ? std::filesystem::path() : temporary_beside(target_)),
        file_(temporary_.empty() ? OsFile::open_for_writing(target) : OsFile::create(temporary_, target)) {
    std::error_code absent;
    const auto old = std::filesystem::status(target_, absent);
    if (!absent && !temporary_.empty()) std::filesystem::permissions(temporary_, old.permissions(), absent);
  }
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile(AtomicFile&&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile() {
    std::error_code ignored;
    if (!temporary_.empty()) std::filesystem::remove(temporary_, ignored);
  }

  void write(ByteView bytes) {
    if (pending_.size() + bytes.size() > batch_size) flush();
    if (bytes.size() > batch_size) {
      file_.write(bytes);
    } else {
      append(pending_, bytes);
    }
  }

  void commit() {
    flush();
    if (temporary_.empty()) return;
    file_.sync();
    file_.close();
    std::error_code error;
    std::filesystem::rename(temporary_, target_, error);
    if (error) fail(ErrorCode::io, {"cannot write ", path_text(target_), ": ", error.message()});
    temporary_.clear();
  }

 private:
  static constexpr std::size_t batch_size = std::size_t{1} << 16U;

  static bool is_special(const std::filesystem::path& path) {
    std::error_code absent;
    const auto status = std::filesystem::status(path, absent);
    return !absent && !std::filesystem::is_regular_file(status);
  }

  static std::filesystem::path followed(const std::filesystem::path& path) {
    std::error_code absent;
    const std::filesystem::path real = std::filesystem::canonical(path, absent);
    return absent ? path : real;
  }

  static std::filesystem::path temporary_beside(const std::filesystem::path& target) {
    static std::atomic<unsigned> count = 0;
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    return target.parent_path() / concat({".exportserde-", process_id(), "-", now, "-", count++, ".tmp"});
  }

  void flush() {
    file_.write(pending_);
    pending_.clear();
  }

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  OsFile file_;
  Bytes pending_;
};

}  // namespace exportserde::detail

// ---- exportserde/core/limits.hpp
// Bounds on what an input may cost.

namespace exportserde {

/// Reading stops with `ErrorCode::limit` when an input exceeds one of these.
struct Limits {
  /// Nesting of JSON and Thrift containers and of pickled objects. A subgraph takes seven levels.
  std::size_t max_depth = 256;
  /// Entries in one ZIP archive or folder.
  std::size_t max_entries = 1'000'000;
  /// Bytes that compressed entries may inflate to, beyond four times their compressed size, in one load.
  std::size_t max_inflated_bytes = std::size_t{512} << 20U;
  /// Memory for the lists and maps of one decoded document, or for the objects of one pickle.
  std::size_t max_decoded_bytes = std::size_t{384} << 20U;
};

}  // namespace exportserde

// ---- exportserde/core/real_text.hpp
// Floating-point numbers as Python spells them.

#include <charconv>
#include <version>

#ifndef __cpp_lib_to_chars
#include <locale>
#include <sstream>
#endif

namespace exportserde::detail {

/// Python's `repr`: the shortest digits that read back the same, as in `2.0`, `0.0001`, `1e-05`, `1e+16` and `inf`.
template <class Real>
std::string real_text(Real value) {
  std::array<char, 32> room{};
  const char* const end =
      std::to_chars(room.data(), room.data() + room.size(), value, std::chars_format::scientific).ptr;
  const std::string_view scientific(room.data(), static_cast<std::size_t>(end - room.data()));
  const std::size_t mark = scientific.find('e');
  if (mark == std::string_view::npos) return std::string(scientific.ends_with("inf") ? scientific : "nan");

  std::size_t exponent = 0;
  std::from_chars(room.data() + mark + 2, end, exponent);
  const bool is_small = scientific[mark + 1] == '-';
  if (exponent > (is_small ? 4U : 15U)) return std::string(scientific);

  std::string digits;
  for (const char c : scientific.substr(0, mark)) {
    if (c != '-' && c != '.') digits += c;
  }
  std::string text = scientific[0] == '-' ? "-" : "";
  if (is_small) return text.append("0.").append(exponent - 1, '0').append(digits);
  if (digits.size() < exponent + 2) digits.resize(exponent + 2, '0');
  return text.append(digits, 0, exponent + 1).append(".").append(digits, exponent + 1);
}

/// The value of a decimal number, or nothing if `text` is not one or a double cannot hold it.
inline std::optional<double> parse_real(std::string_view text) {
  double value = 0;
#ifdef __cpp_lib_to_chars
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return {};
#else  // libc++ before 20 has no from_chars for doubles, and its streams call a subnormal number a failure.
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  const bool failed = !(stream >> value) && (value == 0 || value > 1 || value < -1);
  if (failed || !stream.eof()) return {};
#endif
  return value;
}

}  // namespace exportserde::detail

// ---- exportserde/core/rope.hpp
// Output that is laid out in pieces first, and then streamed to a file, a stream or memory.

#include <functional>
#include <ostream>

namespace exportserde {

/// Told how many bytes of a long job are done. It may throw to cancel the job.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

namespace detail {

/// Bytes in pieces, to be written one after another. Weights are pieces of their own, so they are never copied.
using Rope = std::vector<Blob>;

inline std::uint64_t size_of(const Rope& rope) {
  std::uint64_t size = 0;
  for (const Blob& piece : rope) size += piece.size();
  return size;
}

template <class Write>
void stream_rope(const Rope& rope, const Progress& progress, Write write) {
  constexpr std::size_t step = std::size_t{16} << 20U;
  const std::uint64_t total = size_of(rope);
  std::uint64_t done = 0;
  for (const Blob& piece : rope) {
    for (ByteView rest = piece.bytes(); !rest.empty();) {
      const std::size_t size = rest.size() < step ? rest.size() : step;
      write(rest.first(size));
      rest = rest.subspan(size);
      done += size;
      if (progress) progress(done, total);
    }
  }
}

template <class = void>
void write_rope(const Rope& rope, const std::filesystem::path& path, const Progress& progress = {}) {
  AtomicFile file(path);
  stream_rope(rope, progress, [&](ByteView bytes) { file.write(bytes); });
  file.commit();
}

template <class = void>
void write_rope(const Rope& rope, std::ostream& out, const Progress& progress = {}) {
  stream_rope(rope, progress, [&](ByteView bytes) { out << text_of(bytes); });
  if (!out.flush()) fail(ErrorCode::io, {"cannot write to the stream"});
}

template <class = void>
Bytes joined(const Rope& rope, const Progress& progress = {}) {
  Bytes all;
  all.reserve(size_of(rope));
  stream_rope(rope, progress, [&](ByteView bytes) { append(all, bytes); });
  return all;
}

/// Replaces the contents of `out`, and only on success.
template <class = void>
void write_rope(const Rope& rope, Bytes& out, const Progress& progress = {}) {
  out = joined(rope, progress);
}

/// A place that `write_rope` can write to: a path, a `std::ostream`, or `Bytes`.
template <class T>
concept Output = requires(const Rope& rope, T&& out) { write_rope(rope, std::forward<T>(out)); };

}  // namespace detail
}  // namespace exportserde

// ---- exportserde/core/version.hpp
// The version of the library. The build files read it from here.

// NOLINTBEGIN(*-macro-*): macros, so that the preprocessor can test them
#define EXPORTSERDE_VERSION_MAJOR 0
#define EXPORTSERDE_VERSION_MINOR 1
#define EXPORTSERDE_VERSION_PATCH 0
#define EXPORTSERDE_VERSION "0.1.0"
// NOLINTEND(*-macro-*)

// ---- exportserde/reflect.hpp
// Annotated records, tagged unions, equality and schema evolution.

// ---- exportserde/reflect/cells.hpp
// The storage of a union.

#include <type_traits>

namespace exportserde::detail {

struct Vacant {};

/// Room for one of the types; its owner knows which. `std::variant` nests one union for each type, which for the 31
/// of `Argument` costs seconds of compile time in every file that uses it. This nests one for every eight.
template <class A = Vacant, class B = Vacant, class C = Vacant, class D = Vacant, class E = Vacant, class F = Vacant,
          class G = Vacant, class H = Vacant, class... Rest>
union Cells {  // NOLINT(*-special-member-functions)
  constexpr Cells() : vacant() {}
  constexpr ~Cells() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted

  Vacant vacant;
  A a;
  B b;
  C c;
  D d;
  E e;
  F f;
  G g;
  H h;
  std::conditional_t<sizeof...(Rest) == 0, Vacant, Cells<Rest...>> rest;
};

/// The place of the value at `I`, alive or not.
template <std::size_t I, class AnyCells>
constexpr auto& cell(AnyCells& cells) {
  if constexpr (I == 0) return cells.a;
  if constexpr (I == 1) return cells.b;
  if constexpr (I == 2) return cells.c;
  if constexpr (I == 3) return cells.d;
  if constexpr (I == 4) return cells.e;
  if constexpr (I == 5) return cells.f;
  if constexpr (I == 6) return cells.g;
  if constexpr (I == 7) return cells.h;
  if constexpr (I >= 8) return cell<I - 8>(cells.rest);
}

/// Constant evaluation wants the unions around a cell alive before a value is made in it.
template <class AnyCells>
constexpr void open_cell(AnyCells& cells, std::size_t index) {
  if constexpr (!std::is_same_v<decltype(cells.rest), Vacant>) {
    if (std::is_constant_evaluated() && index >= 8) open_cell(*std::construct_at(&cells.rest), index - 8);
  }
}

}  // namespace exportserde::detail

// ---- exportserde/reflect/equal.hpp
// Deep equality of annotated values.

// ---- exportserde/reflect/kinds.hpp
// The kinds of type that codecs know, and the two ways to extend them.

// ---- exportserde/reflect/record.hpp
// The fields of a record, as a compile-time list that codecs walk.

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <boost/pfr/core.hpp>

// ---- exportserde/reflect/ids.hpp
// The annotation that makes a plain aggregate a record.

namespace exportserde {
namespace detail {

struct FieldId {
  constexpr FieldId(int number) : value(number) {}  // NOLINT(*-explicit-*): `Ids<10, 20>` lists plain numbers
  int value;
  bool is_defaulted = false;
};

/// The largest ID: Thrift keeps them in 16 signed bits.
inline constexpr int max_id = 32767;

/// The index of the first `wanted` among `values`, or their number.
template <class Values, class T>
constexpr std::size_t position_of(const Values& values, const T& wanted) {
  std::size_t index = 0;
  while (index < values.size() && values[index] != wanted) ++index;
  return index;
}

template <class T, std::size_t N>
constexpr bool are_distinct(const std::array<T, N>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (position_of(values, values[i]) != i) return false;
  }
  return true;
}

}  // namespace detail

/// Marks a field that input may leave out. The member then keeps its initializer.
constexpr detail::FieldId defaulted(int id) {
  detail::FieldId field(id);
  field.is_defaulted = true;
  return field;
}

/// One ID for each member, in the order of the members. IDs key the binary encodings; names key JSON.
///
///     struct Device {
///       std::string type{};
///       std::optional<std::int64_t> index{};
///       static constexpr Ids<10, defaulted(20)> ids{};
///     };
template <detail::FieldId... Fields>
struct Ids {
  static constexpr std::array<int, sizeof...(Fields)> values{Fields.value...};
  static constexpr std::array<bool, sizeof...(Fields)> are_defaulted{Fields.is_defaulted...};
};

namespace detail {

template <class T>
inline constexpr bool is_ids = false;
template <FieldId... Fields>
inline constexpr bool is_ids<Ids<Fields...>> = true;

}  // namespace detail

/// An aggregate with a static member `ids`.
template <class T>
concept Record = detail::is_ids<std::remove_cv_t<decltype(T::ids)>>;

}  // namespace exportserde

// ---- exportserde/reflect/names.hpp
// Names of types, members and enumerators, read from the compiler's description of a function.

namespace exportserde::detail {

/// A string that can be a template argument.
template <std::size_t Size>
struct FixedString {
  constexpr FixedString() = default;
  constexpr FixedString(const char (&literal)[Size + 1]) {  // NOLINT(*-explicit-*,*-c-arrays): as in `Tag<"name">`
    for (std::size_t i = 0; i < Size; ++i) characters[i] = literal[i];
  }
  [[nodiscard]] constexpr std::string_view view() const { return {characters.data(), Size}; }

  std::array<char, Size + 1> characters{};
};

template <std::size_t N>
FixedString(const char (&)[N]) -> FixedString<N - 1>;  // NOLINT(*-c-arrays)

/// The parts, which have `Size` characters in all, as one string.
template <std::size_t Size>
constexpr FixedString<Size> fixed_string(std::initializer_list<std::string_view> parts) {
  FixedString<Size> text;
  std::size_t size = 0;
  for (const std::string_view part : parts) {
    for (const char c : part) text.characters[size++] = c;
  }
  return text;
}

/// Ends in the spelling of the template argument, then punctuation.
template <auto Value>
constexpr const char* spell_value() {
  return static_cast<const char*>(__PRETTY_FUNCTION__);
}
template <class T>
constexpr const char* spell_type() {
  return static_cast<const char*>(__PRETTY_FUNCTION__);
}

constexpr std::string_view last_word(std::string_view text) {
  const auto is_part = [](char c) { return is_word_character(c) || static_cast<unsigned char>(c) >= 0x80; };
  while (!is_part(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (is_part(text[start - 1])) --start;
  return text.substr(start);
}

/// Room for a `T` that is never constructed: only the addresses of its members are used.
template <class T>
union Specimen {  // NOLINT(*-special-member-functions)
  constexpr Specimen() : nothing() {}
  constexpr ~Specimen() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted
  char nothing;
  T value;
};
template <class T>
inline constexpr Specimen<T> specimen{};

/// Clang before 18 takes the address of a member as a template argument only inside a class.
template <class Member>
struct Address {
  const Member* pointer;
};
template <class Member>
constexpr Address<Member> address_of(const Member& member) {
  return {&member};
}

// PFR has names of its own from Boost 1.84, but not for types in an unnamed namespace; this way serves both.
template <class T, std::size_t I>
inline constexpr auto stored_member_name = [] {
  constexpr auto name = last_word(spell_value<address_of(boost::pfr::get<I>(specimen<T>.value))>());
  return fixed_string<name.size()>({name});
}();

template <class T, std::size_t I>
inline constexpr std::string_view member_name = stored_member_name<T, I>.view();

/// The name of a class or an enum, without its namespace and its template arguments.
template <class T>
inline constexpr std::string_view type_name = [] {
  std::string_view text = spell_type<T>();
  text.remove_suffix(1);
  for (int open = 0; text.back() == '>' || open > 0; text.remove_suffix(1)) {
    if (text.back() == '>') ++open;
    if (text.back() == '<') --open;
  }
  return last_word(text);
}();

/// The name of an enumerator, or nothing for a value that has none.
template <auto Value>
constexpr std::string_view enumerator_name() {
  const std::string_view word = last_word(spell_value<Value>());
  return is_digit(word[0]) ? std::string_view() : word;
}

}  // namespace exportserde::detail

namespace exportserde {
namespace detail {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

/// Member `I` of record `T`.
template <class T, std::size_t I>
struct Field {
  using Type = std::remove_cvref_t<decltype(boost::pfr::get<I>(std::declval<T&>()))>;
  static constexpr std::size_t index = I;
  static constexpr std::string_view name = member_name<T, I>;
  static constexpr int id = T::ids.values[I];
  static constexpr bool is_defaulted = T::ids.are_defaulted[I];
  static constexpr bool is_required = !is_defaulted && !is_optional<Type>;

  static constexpr Type& of(T& record) { return boost::pfr::get<I>(record); }
  static constexpr const Type& of(const T& record) { return boost::pfr::get<I>(record); }
};

template <std::size_t N>
constexpr bool are_in_range(const std::array<int, N>& ids) {
  for (const int id : ids) {
    if (id < 1 || id > max_id) return false;
  }
  return true;
}

template <class T>
constexpr bool has_an_id_for_each_member() {
  if constexpr (std::is_aggregate_v<T>) return boost::pfr::tuple_size_v<T> == T::ids.values.size();
  return true;
}

/// Instantiated for its diagnostics alone, so that a mistake is one error with none in its wake.
template <class T>
void check_record() {
  static_assert(std::is_aggregate_v<T>, "exportserde: a record must be an aggregate, with no constructors");
  static_assert(has_an_id_for_each_member<T>(), "exportserde: a record needs exactly one ID for each member");
  static_assert(are_distinct(T::ids.values), "exportserde: two members of a record have the same ID");
  static_assert(are_in_range(T::ids.values), "exportserde: an ID must be between 1 and 32767");
}

template <class T>
constexpr std::size_t count_fields() {
  if constexpr (std::is_aggregate_v<T> && has_an_id_for_each_member<T>() && are_distinct(T::ids.values) &&
                are_in_range(T::ids.values)) {
    return T::ids.values.size();
  } else {
    if (!std::is_constant_evaluated()) check_record<T>();
    return 0;
  }
}

template <Record T>
inline constexpr std::size_t field_count = count_fields<T>();

template <class T, std::size_t... I>
constexpr auto make_fields(std::index_sequence<I...> /*unused*/) {
  return boost::hana::basic_tuple<Field<T, I>...>{};
}

/// A Hana tuple with one `Field` for each member.
template <Record T>
inline constexpr auto fields = make_fields<T>(std::make_index_sequence<field_count<T>>{});

/// Returns `function(field...)`.
template <Record T, class Function>
constexpr decltype(auto) with_fields(Function function) {
  return boost::hana::unpack(fields<T>, function);
}

template <Record T>
inline constexpr auto member_names =
    with_fields<T>([]<class... F>(F...) { return std::array<std::string_view, sizeof...(F)>{F::name...}; });

template <Record T>
inline constexpr auto required_members =
    with_fields<T>([]<class... F>(F...) { return std::array<bool, sizeof...(F)>{F::is_required...}; });

}  // namespace detail

/// Calls `function(field)` for each member of `T`, in order. A field has the constants `name`, `id`, `index`,
/// `is_defaulted` and `is_required`, the member's `Type`, and `of(record)`, which gives the member itself.
template <Record T, class Function>
constexpr void for_each_field(Function function) {
  detail::with_fields<T>([&](auto... field) { (function(field), ...); });
}

}  // namespace exportserde

// ---- exportserde/reflect/union.hpp
// Unions whose alternatives are addressed by tag, since several may have the same type.

namespace exportserde {

/// Names an alternative, in C++ and in JSON: `inline constexpr Tag<"as_int"> as_int;`.
template <detail::FixedString Name>
struct Tag {
  static constexpr std::string_view name = Name.view();
};

/// One alternative of a union: its tag, the type of its value, and its ID.
template <auto TagValue, class Value, int Id>
struct Case {
  using Type = Value;
  static constexpr auto tag = TagValue;
  static constexpr std::string_view name = tag.name;
  static constexpr int id = Id;
};

namespace detail {
struct UnionAccess;
}

/// Holds exactly one of its cases: the first, unless told otherwise. Derive from it to name the union.
///
///     struct SymInt : Union<Case<as_expr, SymExpr, 10>, Case<as_int, std::int64_t, 20>> {
///       using Union::Union;
///     };
///     SymInt size{as_int, 3};
template <class... Cases>
class Union {
  static constexpr std::array<std::string_view, sizeof...(Cases)> names_{Cases::name...};
  static constexpr std::array<int, sizeof...(Cases)> ids_{Cases::id...};

  static constexpr boost::hana::basic_tuple<Cases...> cases_{};
  static constexpr std::make_index_sequence<sizeof...(Cases)> indices_{};

  template <std::size_t I>
  using CaseAt = std::remove_cvref_t<decltype(boost::hana::at_c<I>(cases_))>;

  template <class T>
  static constexpr std::size_t find() {
    static_assert(((Cases::name == T::name) || ...), "exportserde: the union has no case with this tag");
    return detail::position_of(names_, T::name) % names_.size();
  }
  template <class T>
  static constexpr std::size_t index_of = find<T>();
  template <class T>
  using ValueOf = typename CaseAt<index_of<T>>::Type;

 public:
  constexpr Union() { construct<0>(); }
  template <detail::FixedString Name>
  constexpr Union(Tag<Name> /*tag*/, ValueOf<Tag<Name>> value) {
    construct<index_of<Tag<Name>>>(std::move(value));
  }
  constexpr Union(const Union& other) { copy_from(other, indices_); }
  constexpr Union(Union&& other) noexcept { move_from(other, indices_); }
  constexpr ~Union() { destroy(indices_); }

  constexpr Union& operator=(const Union& other) {
    *this = Union(other);
    return *this;
  }
  constexpr Union& operator=(Union&& other) noexcept {
    Union taken(std::move(other));  // It may be a part of this one.
    destroy(indices_);
    move_from(taken, indices_);
    return *this;
  }

  /// The name of the case that is held.
  [[nodiscard]] constexpr std::string_view tag() const { return names_[index_]; }

  template <class T>
  [[nodiscard]] constexpr bool is(T /*tag*/) const {
    return index_ == index_of<T>;
  }

  /// The value, or null if another case is held.
  template <class T>
  [[nodiscard]] constexpr ValueOf<T>* get_if(T /*tag*/) {
    return index_ == index_of<T> ? &detail::cell<index_of<T>>(cells_) : nullptr;
  }
  template <class T>
  [[nodiscard]] constexpr const ValueOf<T>* get_if(T /*tag*/) const {
    return index_ == index_of<T> ? &detail::cell<index_of<T>>(cells_) : nullptr;
  }

  /// The value. Throws if another case is held.
  template <class T>
  [[nodiscard]] constexpr ValueOf<T>& get(T wanted) {
    return const_cast<ValueOf<T>&>(std::as_const(*this).get(wanted));
  }
  template <class T>
  [[nodiscard]] constexpr const ValueOf<T>& get(T wanted) const {
    const auto* value = get_if(wanted);
    if (value == nullptr) detail::fail(ErrorCode::invalid_argument, {"expected ", T::name, ", found ", tag()});
    return *value;
  }

 private:
  friend detail::UnionAccess;

  /// Instantiated for its diagnostics alone. In the class's own body, a mistake would bring more errors in its wake.
  static void check_cases() {
    static_assert(detail::are_distinct(ids_), "exportserde: two cases of a union have the same ID");
    static_assert(detail::are_distinct(names_), "exportserde: two cases of a union have the same tag");
    static_assert(((Cases::id >= 1 && Cases::id <= detail::max_id) && ...),
                  "exportserde: an ID must be between 1 and 32767");
  }

  template <std::size_t I, class... Arguments>
  constexpr auto& construct(Arguments&&... arguments) {
    (void)&check_cases;
    detail::open_cell(cells_, I);
    auto& value = *std::construct_at(&detail::cell<I>(cells_), std::forward<Arguments>(arguments)...);
    index_ = I;
    return value;
  }

  // Each of these three is compiled once for a union, however many records and containers hold it.
  template <std::size_t... I>
  [[gnu::noinline]] constexpr void copy_from(const Union& other, std::index_sequence<I...> /*unused*/) {
    (void)((other.index_ == I && (construct<I>(detail::cell<I>(other.cells_)), true)) || ...);
  }
  template <std::size_t... I>
  [[gnu::noinline]] constexpr void move_from(Union& other, std::index_sequence<I...> /*unused*/) noexcept {
    (void)((other.index_ == I && (construct<I>(std::move(detail::cell<I>(other.cells_))), true)) || ...);
  }
  template <std::size_t... I>
  [[gnu::noinline]] constexpr void destroy(std::index_sequence<I...> /*unused*/) noexcept {
    (void)((index_ == I && (std::destroy_at(&detail::cell<I>(cells_)), true)) || ...);
    index_ = sizeof...(I);
  }

  detail::Cells<typename Cases::Type...> cells_;
  std::uint16_t index_ = sizeof...(Cases);
};

namespace detail {

template <class... Cases>
Union<Cases...> union_base(const Union<Cases...>&);

template <class U>
using UnionBase = decltype(union_base(std::declval<const U&>()));

/// What codecs need of a union: its cases by position.
struct UnionAccess {
  template <class U>
  static constexpr const auto& names = UnionBase<U>::names_;
  template <class U>
  static constexpr const auto& ids = UnionBase<U>::ids_;
  template <class U, std::size_t I>
  using CaseAt = typename UnionBase<U>::template CaseAt<I>;

  template <class... Cases>
  static constexpr std::size_t index(const Union<Cases...>& value) {
    return value.index_;
  }
  template <class U>
  static constexpr auto& cells(U& value) {
    return static_cast<std::conditional_t<std::is_const_v<U>, const UnionBase<U>, UnionBase<U>>&>(value).cells_;
  }
  template <std::size_t I, class... Cases>
  static constexpr auto& emplace(Union<Cases...>& value) {
    value.destroy(value.indices_);
    return value.template construct<I>();
  }
};

}  // namespace detail

/// A class derived from `Union`.
template <class T>
concept TaggedUnion = requires { typename detail::UnionBase<T>; };

namespace detail {

/// Case `I` of union `U`, with the constants of its `Case`.
template <class U, std::size_t I>
struct Alternative : UnionAccess::CaseAt<U, I> {
  static constexpr std::size_t index = I;

  /// The value of a union that holds this case.
  static constexpr auto& of(U& value) { return cell<I>(UnionAccess::cells(value)); }
  static constexpr const auto& of(const U& value) { return cell<I>(UnionAccess::cells(value)); }
  /// Makes a union hold this case, with a default value.
  static constexpr auto& emplace(U& value) { return UnionAccess::emplace<I>(value); }
};

template <TaggedUnion U>
inline constexpr std::size_t case_count = UnionAccess::names<U>.size();

template <TaggedUnion U>
constexpr std::size_t held_index(const U& value) {
  return UnionAccess::index(value);
}

/// Returns `function(alternative...)`.
template <TaggedUnion U, class Function>
constexpr decltype(auto) with_cases(Function function) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
    return function(Alternative<U, I>{}...);
  }(std::make_index_sequence<case_count<U>>{});
}

/// Calls `function(alternative)` for the case at `index`.
template <TaggedUnion U, class Function>
constexpr void with_case(std::size_t index, Function function) {
  with_cases<U>([&](auto... each) { (void)((index == each.index && (function(each), true)) || ...); });
}

}  // namespace detail

/// Calls `function(alternative)` for each case of `U`, in order. An alternative has the constants `tag`, `name`, `id`
/// and `index`, and the value's `Type`.
template <TaggedUnion U, class Function>
constexpr void for_each_case(Function function) {
  detail::with_cases<U>([&](auto... each) { (function(each), ...); });
}

}  // namespace exportserde

namespace exportserde {

/// Specialise this to store a type as another one, in every format.
///
///     template <> struct exportserde::StoredAs<Colour> {
///       using Type = std::string;
///       static std::string store(const Colour& colour);
///       static Colour load(const std::string& text);  // may throw Error
///     };
///
/// A record that is stored as something other than a record or map has two forms. Readers take both, and
/// `WriteOptions::structured` chooses which is written.
template <class T>
struct StoredAs {};

namespace detail {

template <class T>
concept Stored = requires { typename StoredAs<T>::Type; };

/// A record may have `void after_read()`, which runs once its fields are filled.
template <class T>
concept HasAfterRead = requires(T& record) { record.after_read(); };

/// A record may have `std::optional<T> before_write() const`, which gives a record to write in its place, if any.
template <class T>
concept HasBeforeWrite = requires(const T& record) {
  { record.before_write() } -> std::same_as<std::optional<T>>;
};

/// Calls `write` with the record, or with what its before-write step puts in its place.
template <Record T, class Write>
constexpr void with_prepared(const T& record, Write write) {
  if constexpr (HasBeforeWrite<T>) {
    const std::optional<T> replacement = record.before_write();
    write(replacement ? *replacement : record);
  } else {
    write(record);
  }
}

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T, class... Candidates>
concept OneOf = (std::same_as<T, Candidates> || ...);

template <class T>
concept Integer = std::integral<T> && !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;
template <class T>
concept Real = OneOf<T, float, double>;
template <class T>
concept Enum = std::is_enum_v<T>;
template <class T>
concept Optional = is_optional<T> && !is_optional<typename T::value_type>;
template <class T>
concept Boxed = is_instance<T, Box>;
template <class T>
concept List = is_instance<T, std::vector> && !std::same_as<T, Bytes>;
template <class T>
concept Map = is_instance<T, Dict>;

/// A record that `WriteOptions::structured` writes as itself rather than as its stored type.
template <class T>
concept HasTwoForms = Stored<T> && Record<T> && !Record<typename StoredAs<T>::Type> &&
                      !TaggedUnion<typename StoredAs<T>::Type> && !Map<typename StoredAs<T>::Type>;

template <class>
inline constexpr bool never = false;

/// The last branch of every codec.
template <class T>
void reject_type() {
  static_assert(never<T>,
                "exportserde: unsupported member type; use bool, a number, an enum, std::string, Bytes, std::optional, "
                "std::vector, Dict, Box, a Union or a record with ids, or specialise StoredAs");
}

}  // namespace detail
}  // namespace exportserde

namespace exportserde {

/// Whether two values hold the same data. Unlike `==` on doubles, a NaN equals a NaN and `0.0` differs from `-0.0`,
/// so a value always equals its copy. The order of a `Dict` counts.
template <class T>
constexpr bool equal(const T& a, const T& b) {
  if constexpr (detail::Real<T>) {
    const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
    return bits(a) == bits(b) || (__builtin_isnan(a) && __builtin_isnan(b));
  } else if constexpr (Record<T>) {
    return detail::with_fields<T>([&](auto... field) { return (exportserde::equal(field.of(a), field.of(b)) && ...); });
  } else if constexpr (TaggedUnion<T>) {
    bool same = false;
    if (detail::held_index(a) != detail::held_index(b)) return false;
    detail::with_case<T>(detail::held_index(a), [&](auto held) { same = exportserde::equal(held.of(a), held.of(b)); });
    return same;
  } else if constexpr (detail::Optional<T>) {
    return a && b ? exportserde::equal(*a, *b) : a.has_value() == b.has_value();
  } else if constexpr (detail::Boxed<T>) {
    return exportserde::equal(*a, *b);
  } else if constexpr (detail::List<T> || detail::Map<T>) {
    if (a.size() != b.size()) return false;
    auto other = b.begin();
    for (const auto& item : a) {
      if (!exportserde::equal<typename T::value_type>(item, *other++)) return false;
    }
    return true;
  } else if constexpr (detail::is_instance<T, std::pair>) {
    return a.first == b.first && exportserde::equal(a.second, b.second);
  } else if constexpr (detail::Stored<T> && !std::equality_comparable<T>) {
    return exportserde::equal(StoredAs<T>::store(a), StoredAs<T>::store(b));
  } else {
    return a == b;
  }
}

/// `equal` for records and unions. For records in a namespace of your own, add `using exportserde::operator==;` there.
template <class T>
  requires Record<T> || TaggedUnion<T>
constexpr bool operator==(const T& a, const T& b) {
  return exportserde::equal(a, b);
}

}  // namespace exportserde

// ---- exportserde/reflect/evolution.hpp
// Whether one version of a schema can read what another wrote, decided at compile time.

namespace exportserde {
namespace detail {

class Compatibility {
 public:
  template <class New, class Old>
  constexpr bool reads() {
    if constexpr (std::is_same_v<New, Old>) {
      return true;
    } else if constexpr (Boxed<Old>) {
      return reads<New, typename Old::value_type>();
    } else if constexpr (Boxed<New>) {
      return reads<typename New::value_type, Old>();
    } else if constexpr (Optional<New> && Optional<Old>) {
      return reads<typename New::value_type, typename Old::value_type>();
    } else if constexpr (Optional<New>) {
      return reads<typename New::value_type, Old>();
    } else if constexpr (Stored<Old>) {
      if constexpr (HasTwoForms<Old> && HasTwoForms<New>) {
        if (!reads_record<New, Old>()) return false;
      }
      return reads<New, typename StoredAs<Old>::Type>();
    } else if constexpr (HasTwoForms<New> && Record<Old>) {
      return reads_record<New, Old>();
    } else if constexpr (Stored<New>) {
      return reads<typename StoredAs<New>::Type, Old>();
    } else {
      return reads_same_kind<New, Old>();
    }
  }

 private:
  template <class New, class Old>
  constexpr bool reads_same_kind() {
    if constexpr (Record<New> && Record<Old>) {
      return reads_record<New, Old>();
    } else if constexpr (TaggedUnion<New> && TaggedUnion<Old>) {
      return is_met_again<New, Old>() || with_cases<Old>([&](auto... old) { return (has_case<New>(old) && ...); });
    } else if constexpr (List<New> && List<Old>) {
      return reads<typename New::value_type, typename Old::value_type>();
    } else if constexpr (Map<New> && Map<Old>) {
      return reads<typename New::mapped_type, typename Old::mapped_type>();
    } else if constexpr (Integer<New> && Integer<Old>) {
      return sizeof(New) == sizeof(Old) && std::is_signed_v<New> == std::is_signed_v<Old>;
    } else if constexpr (Enum<New> && Enum<Old>) {
      return reads<std::underlying_type_t<New>, std::underlying_type_t<Old>>();
    } else {
      return std::is_same_v<New, double> && std::is_same_v<Old, float>;
    }
  }

  template <class New, class Old>
  constexpr bool reads_record() {
    return is_met_again<New, Old>() ||
           with_fields<New>([&](auto... field) { return (finds_field<Old>(field) && ...); });
  }

  template <class Old, class F>
  constexpr bool finds_field(F field) {
    return with_fields<Old>([&]<class... O>(O... old) {
      const bool existed = ((O::id == F::id || O::name == F::name) || ...);
      return existed ? (is_same_member(field, old) || ...) : !F::is_required;
    });
  }

  template <class New, class C>
  constexpr bool has_case(C old) {
    return with_cases<New>([&](auto... each) { return (is_same_member(each, old) || ...); });
  }

  /// JSON goes by the name and the binary encoding by the ID, so both must stay.
  template <class NewMember, class OldMember>
  constexpr bool is_same_member(NewMember /*unused*/, OldMember /*unused*/) {
    if constexpr (NewMember::id == OldMember::id && NewMember::name == OldMember::name) {
      return reads<typename NewMember::Type, typename OldMember::Type>();
    } else {
      return false;
    }
  }

  /// Ends the descent into a recursive type: a pair that is being compared already has no new fault to show.
  template <class New, class Old>
  constexpr bool is_met_again() {
    const std::string_view identity = spell_type<void(New*, Old*)>();
    if (position_of(met_, identity) != met_.size()) return true;
    met_.push_back(identity);
    return false;
  }

  std::vector<std::string_view> met_;
};

}  // namespace detail

/// Whether `New` can read everything that `Old` writes, as JSON and as binary. It can after a field is removed, made
/// optional, or added as optional or `defaulted`, and after a union gains a case. It cannot after an ID is reused,
/// moved or retyped, a field is renamed or becomes required, a required field is added, or a union loses a case.
///
///     static_assert(exportserde::can_read<v2::Config, v1::Config>);
template <class New, class Old>
inline constexpr bool can_read = [] { return detail::Compatibility().reads<New, Old>(); }();

}  // namespace exportserde

// ---- exportserde/reflect/options.hpp
// The options that all codecs share.

namespace exportserde {

struct ReadOptions {
  Limits limits{};
  /// Unknown keys and field IDs are skipped. If this is set, it receives up to 64 of them, each once: a key as
  /// the path of its first occurrence, an ID with the name of its record.
  std::vector<std::string>* ignored = nullptr;
};

struct WriteOptions {
  /// Writes a record that is stored as another type, such as `TreeSpec`, as the record that it is.
  bool structured = false;
};

namespace detail {
inline constexpr std::size_t max_ignored_listed = 64;
}

}  // namespace exportserde

// ---- exportserde/reflect/visit.hpp
// Exhaustive dispatch on the tag of a union.

namespace exportserde {
namespace detail {

/// With `T` void, it handles every tag.
template <class T, class Function>
struct Handler {
  static constexpr bool handles(std::string_view name) {
    if constexpr (std::is_void_v<T>) {
      return true;
    } else {
      return name == T::name;
    }
  }
  Function function;
};

template <class... Handlers>
constexpr std::size_t first_handler(std::string_view name) {
  const std::array<bool, sizeof...(Handlers)> matches{Handlers::handles(name)...};
  std::size_t index = 0;
  while (index < matches.size() && !matches[index]) ++index;
  return index;
}

template <class U, class... Handlers>
constexpr bool handles_every_case() {
  for (const std::string_view name : UnionAccess::names<U>) {
    if (first_handler<Handlers...>(name) == sizeof...(Handlers)) return false;
  }
  return true;
}

template <class U, class Handler>
constexpr bool handles_some_case() {
  for (const std::string_view name : UnionAccess::names<U>) {
    if (Handler::handles(name)) return true;
  }
  return false;
}

/// Stands in for the result of a rejected `visit`, so that no second error follows.
struct AnyResult {
  template <class T>
  operator T() const;  // NOLINT(*-explicit-*)
};

template <class Each, class U, class... Handlers>
constexpr decltype(auto) call_handler(U& value, boost::hana::basic_tuple<Handlers...>& handlers) {
  auto& function = boost::hana::at_c<first_handler<Handlers...>(Each::name)>(handlers).function;
  if constexpr (std::is_invocable_v<decltype(function)>) {
    return function();
  } else {
    return function(Each::of(value));
  }
}

template <class Result, std::size_t I, class U, class Handlers>
constexpr Result dispatch(U& value, Handlers& handlers) {
  using Plain = std::remove_const_t<U>;
  if constexpr (I + 1 < case_count<Plain>) {
    if (held_index(value) != I) return dispatch<Result, I + 1>(value, handlers);
  }
  return call_handler<Alternative<Plain, I>>(value, handlers);
}

}  // namespace detail

/// The handler of one tag for `visit`. `function` takes the value, or nothing.
template <detail::FixedString Name, class Function>
constexpr auto on(Tag<Name> /*tag*/, Function function) {
  return detail::Handler<Tag<Name>, Function>{std::move(function)};
}

/// The handler of all remaining tags for `visit`. `function` takes any of their values, or nothing.
template <class Function>
constexpr auto otherwise(Function function) {
  return detail::Handler<void, Function>{std::move(function)};
}

/// Calls the first handler of the tag that `value` holds. The result has the type that the first case's handler
/// returns. A tag without a handler does not compile.
///
///     visit(size, on(as_int, [](std::int64_t n) { return std::to_string(n); }),
///                 on(as_expr, [](const SymExpr& e) { return e.expr_str; }));
template <class U, class... Tags, class... Functions>
  requires TaggedUnion<std::remove_cvref_t<U>>
constexpr decltype(auto) visit(U&& value, detail::Handler<Tags, Functions>... handlers) {
  using Plain = std::remove_cvref_t<U>;
  constexpr bool is_exhaustive = detail::handles_every_case<Plain, decltype(handlers)...>();
  static_assert(is_exhaustive, "exportserde: visit must handle every tag of the union; add on(...) or otherwise(...)");
  static_assert((detail::handles_some_case<Plain, decltype(handlers)>() && ...),
                "exportserde: the union has no case with this tag");
  if constexpr (is_exhaustive) {
    auto all = boost::hana::make_basic_tuple(std::move(handlers)...);
    using Result = decltype(detail::call_handler<detail::Alternative<Plain, 0>>(value, all));
    return detail::dispatch<Result, 0>(value, all);
  } else {
    return detail::AnyResult{};
  }
}

}  // namespace exportserde

// ---- exportserde/json.hpp
// JSON for any annotated type.

// ---- exportserde/json/keys.hpp
// Member names with the punctuation that Python writes around them, made at compile time.

namespace exportserde::detail::json {

template <class Member>
inline constexpr auto stored_key = fixed_string<Member::name.size() + 6>({", \"", Member::name, "\": "});

/// `, "name": ` for a field or a case; without the comma if it comes first.
template <class Member, bool IsFirst>
inline constexpr std::string_view key_text = stored_key<Member>.view().substr(IsFirst ? 2 : 0);

}  // namespace exportserde::detail::json

// ---- exportserde/json/path.hpp
// The path of a position in a JSON text. It is worked out from the text after a failure, so success pays nothing.

namespace exportserde::detail::json {

/// The path, such as `graph.nodes[12].metadata["a b"]`, of the value that follows `before`.
inline std::string path_after(std::string_view before) {
  struct Level {
    bool is_list = false;
    std::size_t index = 0;
    bool has_key = false;
    std::string_view key{};
  };
  std::vector<Level> levels;
  for (std::size_t at = 0; at < before.size(); ++at) {
    const char c = before[at];
    if (c == '{' || c == '[') levels.push_back({.is_list = c == '['});
    if (levels.empty()) continue;
    Level& level = levels.back();
    if (c == '}' || c == ']') {
      levels.pop_back();
    } else if (c == ',') {
      ++level.index;
      level.has_key = false;
    } else if (c == '"') {
      const std::size_t start = ++at;
      while (at < before.size() && before[at] != '"') at += before[at] == '\\' ? 2U : 1U;
      if (level.has_key || at >= before.size()) continue;
      level.has_key = true;
      level.key = before.substr(start, at - start);
    }
  }

  std::string path;
  for (const Level& level : levels) {
    if (level.is_list) {
      path += index_step(level.index);
    } else if (level.has_key && is_identifier(level.key)) {
      path += concat({path.empty() ? "" : ".", level.key});
    } else if (level.has_key) {
      path += concat({"[\"", level.key, "\"]"});
    }
  }
  return path;
}

}  // namespace exportserde::detail::json

// ---- exportserde/json/read.hpp
// Reading JSON in one pass, straight into annotated types.

#include <limits>

// ---- exportserde/json/scanner.hpp
// The tokens of a JSON text, as Python reads it.

// ---- exportserde/json/text_buffer.hpp
// A growing text that is written through a bare pointer.

// ---- exportserde/json/string_scan.hpp
// Finding the end of a run of plain characters in a JSON string, sixteen bytes at a time.

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

namespace exportserde::detail::json {

/// Printable ASCII that stands for itself in a string, both when read and when written.
constexpr bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

inline constexpr std::size_t block_size = 16;

/// How many of the `block_size` characters at `block` are plain before the first that is not.
inline std::size_t plain_prefix_portable(const char* block) {
  std::size_t count = 0;
  while (count < block_size && is_plain(block[count])) ++count;
  return count;
}

// NOLINTBEGIN(portability-simd-intrinsics): the portable twin is above
inline std::size_t plain_prefix(const char* block) {
#if defined(__SSE2__)
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
  // Adding one makes DEL negative, like the bytes above it, so one signed comparison finds both ends of the range.
  const __m128i outside = _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
  const __m128i marks =
      _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
  const auto found = static_cast<unsigned>(_mm_movemask_epi8(_mm_or_si128(outside, marks)));
  return static_cast<std::size_t>(std::countr_zero(found | (1U << block_size)));
#elif defined(__ARM_NEON)
  const uint8x16_t bytes = vld1q_u8(reinterpret_cast<const std::uint8_t*>(block));
  const uint8x16_t outside = vcgtq_u8(vsubq_u8(bytes, vdupq_n_u8(' ')), vdupq_n_u8('~' - ' '));
  const uint8x16_t marks = vorrq_u8(vceqq_u8(bytes, vdupq_n_u8('"')), vceqq_u8(bytes, vdupq_n_u8('\\')));
  // Narrowing leaves four bits for each byte.
  const uint8x8_t found = vshrn_n_u16(vreinterpretq_u16_u8(vorrq_u8(outside, marks)), 4);
  return static_cast<std::size_t>(std::countr_zero(vget_lane_u64(vreinterpret_u64_u8(found), 0))) / 4;
#else
  return plain_prefix_portable(block);
#endif
}
// NOLINTEND(portability-simd-intrinsics)

/// The first character that is not plain, or `end`.
inline const char* skip_plain(const char* at, const char* end) {
  while (static_cast<std::size_t>(end - at) >= block_size) {
    const std::size_t count = plain_prefix(at);
    if (count < block_size) return at + count;
    at += block_size;
  }
  while (at != end && is_plain(*at)) ++at;
  return at;
}

}  // namespace exportserde::detail::json

namespace exportserde::detail::json {

class TextBuffer {
 public:
  /// A place with room for `count` characters at the end of the text. `grow_to` keeps what was written there.
  char* room_for(std::size_t count) {
    if (text_.size() - size_ < count) [[unlikely]] {
      expand(count);
    }
    return text_.data() + size_;
  }
  void grow_to(const char* end) { size_ = static_cast<std::size_t>(end - text_.data()); }

  void append(char c) {
    *room_for(1) = c;
    ++size_;
  }
  void append(std::string_view text) {
    std::memcpy(room_for(text.size()), text.data(), text.size());
    size_ += text.size();
  }

  /// Appends plain characters from `at` on, and returns the first that is not plain, or `end`.
  const char* append_plain(const char* at, const char* end) {
    while (static_cast<std::size_t>(end - at) >= block_size) {
      std::memcpy(room_for(block_size), at, block_size);
      const std::size_t count = plain_prefix(at);
      if (count < block_size) {
        size_ += count;
        return at + count;
      }
      size_ += block_size;
      at += block_size;
    }
    char* out = room_for(block_size);
    while (at != end && is_plain(*at)) *out++ = *at++;
    grow_to(out);
    return at;
  }

  void clear() { size_ = 0; }
  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }
  [[nodiscard]] std::string release() && {
    text_.resize(size_);
    return std::move(text_);
  }

 private:
  /// The string grows geometrically by itself; small steps keep the zeros that it writes in the cache.
  [[gnu::noinline]] void expand(std::size_t count) { text_.resize(size_ + count + (size_ < 8192 ? size_ + 64 : 8192)); }

  std::string text_;
  std::size_t size_ = 0;
};

}  // namespace exportserde::detail::json

namespace exportserde::detail::json {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// A cursor that never reads past the end of its text. Every member but `take_exactly` first skips white space.
class Scanner {
 public:
  Scanner(std::string_view text, const Limits& limits)
      : start_(text.data()), at_(start_), end_(start_ + text.size()), max_depth_(limits.max_depth) {
    take_exactly(byte_order_mark);
  }

  /// The next character, or NUL at the end.
  char peek() {
    if (at_ != end_ && static_cast<unsigned char>(*at_) > ' ') [[likely]] {
      return *at_;
    }
    return skip_space();
  }

  /// Where the next token starts.
  const char* position() {
    peek();
    return at_;
  }

  /// Takes `text` if it comes next. With a constant, this is one or two wide comparisons.
  [[gnu::always_inline]] bool take_exactly(std::string_view text) {
    if (remaining() < text.size() || std::memcmp(at_, text.data(), text.size()) != 0) return false;
    at_ += text.size();
    return true;
  }

  bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  /// Takes the `{` or `[` of a container, which `close` or `more` ends.
  [[gnu::noinline]] void open(char bracket) {
    if (!take(bracket)) fail_expecting(bracket == '{' ? "an object" : "a list");
    if (++depth_ > max_depth_) fail_too_deep();
  }

  /// Takes the `}` or `]` of a container if it comes next.
  bool close(char bracket) {
    if (!take(bracket)) return false;
    --depth_;
    return true;
  }

  /// After an item: takes a comma and returns true, or closes the container.
  [[gnu::noinline]] bool more(char bracket) {
    if (take_exactly(", ")) return true;
    if (close(bracket)) return false;
    if (!take(',')) fail_expecting(bracket == '}' ? "',' or '}'" : "',' or ']'");
    return true;
  }

  /// A member's name and its colon. The view lasts until the next string is read.
  [[gnu::noinline]] std::string_view key() {
    const std::string_view name = string();
    if (!take_exactly(": ") && !take(':')) fail_expecting("':'");
    return name;
  }

  /// The view lasts until the next string is read.
  [[gnu::noinline]] std::string_view string() {
    if (!take('"')) fail_expecting("a string");
    const char* const first = at_;
    const char* const stop = skip_plain(first, end_);
    if (stop == end_ || *stop != '"') return escaped_string(stop);
    at_ = stop + 1;
    return {first, stop};
  }

  [[gnu::noinline]] bool null() { return peek() == 'n' && take_exactly("null"); }

  [[gnu::noinline]] bool boolean() {
    peek();
    if (take_exactly("false")) return false;
    if (!take_exactly("true")) fail_expecting("true or false");
    return true;
  }

  template <class Integer>
  [[gnu::noinline]] Integer integer() {
    if constexpr (sizeof(Integer) >= 4) {  // Most numbers are short and positive, and need no check of their range.
      const char* at = position();
      const char* const last = remaining() > 9 ? at + 9 : at;
      Integer value = 0;
      while (at != last && is_digit(*at)) value = value * 10 + static_cast<Integer>(*at++ - '0');
      if (at != at_ && (*at == ',' || *at == '}' || *at == ']') && (*at_ != '0' || at == at_ + 1)) {
        at_ = at;
        return value;
      }
    }
    return any_integer<Integer>();
  }

  /// Also takes `NaN`, `Infinity` and `-Infinity`, bare or in quotes.
  [[gnu::noinline]] double real() {
    const char* const first = position();
    const bool is_quoted = take('"');
    if (const std::optional<double> value = non_finite(); value && (!is_quoted || take_exactly("\""))) return *value;
    at_ = first;
    const std::optional<double> value = parse_real(number("a number").text);
    if (!value) fail_at(first, {"the number is out of the range of a double"});
    return *value;
  }

  /// Whether the next token is a number with no fraction or exponent.
  bool at_integer() {
    const char* const first = position();
    const bool result = !non_finite() && number("a value").is_integer;
    at_ = first;
    return result;
  }

  /// Checks one value and passes over it.
  [[gnu::noinline]] void skip_value() {
    const char c = peek();
    if (c == '{' || c == '[') {
      const char bracket = c == '{' ? '}' : ']';
      open(c);
      for (bool go = !close(bracket); go; go = more(bracket)) {
        if (c == '{') key();
        skip_value();
      }
    } else if (c == '"') {
      string();
    } else if (c == 't' || c == 'f') {
      boolean();
    } else if (!null() && !non_finite()) {
      number("a value");
    }
  }

  void expect_end() {
    if (position() != end_) fail_expecting("the end of the text");
  }

  [[nodiscard]] std::string path_at(const char* where) const { return path_after({start_, where}); }

  [[noreturn, gnu::cold]] void fail_at(const char* where, Pieces message, ErrorCode code = ErrorCode::malformed) const {
    throw Error(code, concat(message), path_at(where), static_cast<std::size_t>(where - start_));
  }

 private:
  struct Number {
    std::string_view text;
    bool is_integer;
  };

  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - at_); }

  [[gnu::noinline]] char skip_space() {
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t')) ++at_;
    return at_ == end_ ? '\0' : *at_;
  }

  [[noreturn, gnu::cold]] void fail_expecting(std::string_view expected) const {
    if (at_ == end_) fail_at(at_, {"the JSON is truncated: expected ", expected});
    const char* stop = at_ + 1;
    while (stop != end_ && stop - at_ < 24 && *stop != ',' && *stop != '}' && *stop != '\n') ++stop;
    fail_at(at_, {"expected ", expected, ", found ", std::string_view(at_, stop)});
  }

  [[noreturn, gnu::cold]] void fail_too_deep() const {
    fail_at(at_ - 1, {"the nesting exceeds the limit max_depth of ", max_depth_}, ErrorCode::limit);
  }

  std::optional<double> non_finite() {
    if (take_exactly("NaN")) return std::numeric_limits<double>::quiet_NaN();
    if (take_exactly("Infinity")) return std::numeric_limits<double>::infinity();
    if (take_exactly("-Infinity")) return -std::numeric_limits<double>::infinity();
    return {};
  }

  [[gnu::noinline]] Number number(std::string_view expected) {
    const char* const first = position();
    const auto digits = [&] {
      const char* const before = at_;
      while (at_ != end_ && is_digit(*at_)) ++at_;
      if (at_ != before) return;
      if (at_ != end_) at_ = first;
      fail_expecting(expected);
    };
    take_exactly("-");
    if (!take_exactly("0")) digits();
    const char* const whole_end = at_;
    if (take_exactly(".")) digits();
    if (take_exactly("e") || take_exactly("E")) {
      if (!take_exactly("+")) take_exactly("-");
      digits();
    }
    return {{first, at_}, at_ == whole_end};
  }

  template <class Integer>
  [[gnu::noinline]] Integer any_integer() {
    const auto [text, is_integer] = number("an integer");
    const char* const first = at_ - text.size();
    if (!is_integer) fail_at(first, {"expected an integer, found ", text});
    Integer value = 0;
    if (std::from_chars(first, at_, value).ec != std::errc{})
      fail_at(first, {"the integer ", text, " is out of range"});
    return value;
  }

  /// The rest of a string that is plain from `at_` up to `at`.
  [[gnu::noinline]] std::string_view escaped_string(const char* at) {
    unescaped_.clear();
    unescaped_.append({at_, at});
    for (; at != end_ && *at != '"'; at = unescaped_.append_plain(at, end_)) {
      at = *at == '\\' ? unescape(at) : copy_character(at);
    }
    if (at == end_) fail_at(at_ - 1, {"the JSON is truncated: a string does not end"});
    at_ = at + 1;
    return unescaped_.view();
  }

  const char* copy_character(const char* at) {
    const auto [value, length] = decode_utf8({at, end_});
    if (length == 0 || is_surrogate(value)) fail_at(at, {"the text is not valid UTF-8"});
    if (value < ' ') fail_at(at, {"a control character in a string must be escaped"});
    unescaped_.append({at, length});
    return at + length;
  }

  const char* unescape(const char* at) {
    if (at + 1 == end_) return end_;
    char c = at[1];
    switch (c) {
      case '"':
      case '\\':
      case '/': break;
      case 'n': c = '\n'; break;
      case 't': c = '\t'; break;
      case 'r': c = '\r'; break;
      case 'b': c = '\b'; break;
      case 'f': c = '\f'; break;
      default: return unescape_code_point(at);
    }
    unescaped_.append(c);
    return at + 2;
  }

  /// The value of the `\uXXXX` at `at`, if there is one.
  [[nodiscard]] std::optional<char32_t> code_unit(const char* at) const {
    std::uint16_t unit = 0;
    if (end_ - at < 6 || at[0] != '\\' || at[1] != 'u' || std::from_chars(at + 2, at + 6, unit, 16).ptr != at + 6)
      return {};
    return unit;
  }

  const char* unescape_code_point(const char* at) {
    const std::optional<char32_t> high = code_unit(at);
    if (!high) fail_at(at, {"invalid escape in a string"});
    const std::optional<char32_t> pair = join_surrogates(*high, code_unit(at + 6).value_or(0));
    unescaped_.grow_to(encode_utf8(pair.value_or(*high), unescaped_.room_for(4)));
    return at + (pair ? 12 : 6);
  }

  const char* start_;
  const char* at_;
  const char* end_;
  std::size_t depth_ = 0;
  std::size_t max_depth_;
  TextBuffer unescaped_;
};

}  // namespace exportserde::detail::json

// ---- exportserde/json/value.hpp
// JSON of no fixed shape.

#include <variant>

namespace exportserde {

/// Any JSON value, for `from_json` and `to_json`: the context of a `TreeSpec`, say, or a node's `custom` metadata.
/// It holds one of `std::nullptr_t`, `bool`, `std::int64_t`, `double`, `std::string`, `List` and `Object`.
class Json {
 public:
  using List = std::vector<Json>;
  using Object = Dict<Json>;

  Json() : value_(nullptr) {}
  // NOLINTBEGIN(*-explicit-*): values are written as literals
  Json(std::nullptr_t) : Json() {}
  template <detail::OneOf<bool, double> T>
  Json(T value) : value_(value) {}
  template <detail::Integer T>
  Json(T value) : value_(static_cast<std::int64_t>(value)) {}
  Json(std::string text) : value_(std::move(text)) {}
  Json(std::string_view text) : value_(std::string(text)) {}
  Json(const char* text) : value_(std::string(text)) {}
  Json(List items) : value_(std::move(items)) {}
  Json(Object members) : value_(std::move(members)) {}
  // NOLINTEND(*-explicit-*)

  template <class T>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<T>(value_);
  }
  [[nodiscard]] bool is_null() const { return is<std::nullptr_t>(); }

  /// The value, or null if it has another type.
  template <class T>
  [[nodiscard]] T* get_if() {
    return std::get_if<T>(&value_);
  }
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&value_);
  }

  /// The value. Throws if it has another type.
  template <class T>
  [[nodiscard]] T& get() {
    return const_cast<T&>(std::as_const(*this).get<T>());
  }
  template <class T>
  [[nodiscard]] const T& get() const {
    const T* value = get_if<T>();
    if (value == nullptr) detail::fail(ErrorCode::malformed, {"expected ", Json(T{}).kind(), ", found ", kind()});
    return *value;
  }

  /// The member `key`, or null if there is none or this is no object.
  [[nodiscard]] Json* find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).find(key)); }
  [[nodiscard]] const Json* find(std::string_view key) const {
    return is<Object>() ? get<Object>().find(key) : nullptr;
  }

  /// The member `key`. Throws if there is none.
  [[nodiscard]] Json& at(std::string_view key) { return const_cast<Json&>(std::as_const(*this).at(key)); }
  [[nodiscard]] const Json& at(std::string_view key) const {
    const Json* member = get<Object>().find(key);
    if (member == nullptr) detail::fail(ErrorCode::malformed, {"missing key ", detail::quote(key)});
    return *member;
  }

  /// The item at `index`. Throws if there is none.
  [[nodiscard]] const Json& at(std::size_t index) const {
    if (index >= get<List>().size()) detail::fail(ErrorCode::malformed, {"the list has no item ", index});
    return get<List>()[index];
  }

  friend bool operator==(const Json& a, const Json& b) { return a.value_ == b.value_; }

 private:
  [[nodiscard]] const char* kind() const {
    return std::array{
        "null", "a boolean", "an integer", "a real number", "a string", "a list", "an object"}[value_.index()];
  }

  std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, List, Object> value_;
};

}  // namespace exportserde

namespace exportserde {
namespace detail::json {

class Reader {
 public:
  Reader(std::string_view text, const ReadOptions& options)
      : in_(text, options.limits), options_(options), memory_left_(options.limits.max_decoded_bytes) {}

  template <class T>
  void read_document(T& out) {
    read(out);
    in_.expect_end();
  }

 private:
  using Names = std::span<const std::string_view>;

  /// A record that is being read.
  struct Members {
    Names names;
    std::span<const bool> required;
    std::span<const bool> seen;
    const char* start;
  };

  /// In place of a field's index: every key so far was where it was expected.
  static constexpr std::size_t expected = ~std::size_t{0};

  template <class T>
  void read(T& out) {
    if constexpr (Stored<T>) {
      read_stored(out);
    } else if constexpr (std::is_same_v<T, bool>) {
      out = in_.boolean();
    } else if constexpr (Integer<T>) {
      out = in_.integer<T>();
    } else if constexpr (Enum<T>) {
      out = static_cast<T>(in_.integer<std::underlying_type_t<T>>());
    } else if constexpr (Real<T>) {
      out = read_real<T>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      read_string(out);
    } else if constexpr (std::is_same_v<T, Bytes>) {
      read_bytes(out);
    } else if constexpr (Optional<T>) {
      in_.null() ? out.reset() : read(out.emplace(typename T::value_type{}));
    } else if constexpr (Boxed<T>) {
      charge(sizeof(*out));
      read(*out);
    } else if constexpr (List<T>) {
      read_list(out);
    } else if constexpr (Map<T>) {
      read_map(out);
    } else if constexpr (Record<T>) {
      read_record(out);
    } else if constexpr (TaggedUnion<T>) {
      read_union(out);
    } else if constexpr (std::is_same_v<T, Json>) {
      read_any(out);
    } else {
      reject_type<T>();
    }
  }

  template <class T>
  T read_real() {
    const char* const start = in_.position();
    const double value = in_.real();
    const auto narrowed = static_cast<T>(value);
    if (__builtin_isinf(narrowed) && !__builtin_isinf(value))
      in_.fail_at(start, {"the number is too large for a float"});
    return narrowed;
  }

  [[gnu::noinline]] void read_string(std::string& out) {
    out.clear();
    out.append(in_.string());
  }

  void read_bytes(Bytes& out) {
    const char* const start = in_.position();
    std::optional<Bytes> bytes = decode_base64(in_.string());
    if (!bytes) in_.fail_at(start, {"the string is not base64"});
    out = std::move(*bytes);
  }

  template <class Item>
  [[gnu::noinline]] void read_list(std::vector<Item>& out) {
    out.clear();
    in_.open('[');
    if (in_.close(']')) return;
    out.reserve(sizeof(Item) <= 128 ? 4 : 1);
    charge(out.capacity() * sizeof(Item));
    do {
      if (out.size() == out.capacity()) charge(out.size() * sizeof(Item));
      if constexpr (std::is_same_v<Item, bool>) {
        out.push_back(in_.boolean());
      } else {
        read(out.emplace_back());
      }
    } while (in_.more(']'));
  }

  template <class Value>
  [[gnu::noinline]] void read_map(Dict<Value>& out) {
    constexpr std::size_t item_size = sizeof(typename Dict<Value>::value_type);
    out.clear();
    in_.open('{');
    if (in_.close('}')) return;
    out.reserve(4);
    charge(4 * item_size);
    do {
      if (out.size() >= 4) charge(2 * item_size);
      const char* const start = in_.position();
      const auto [item, is_new] = out.try_emplace(in_.key());
      if (!is_new) fail_duplicate(start, item->first);
      read(item->second);
    } while (in_.more('}'));
  }

  /// Each field is first expected in its place and with Python's spacing, which takes one comparison for its key.
  /// Whatever else comes goes through `next_field`, which all records share.
  template <class T>
  [[gnu::noinline]] void read_record(T& out) {
    std::array<bool, field_count<T>> seen{};
    const Members members{member_names<T>, required_members<T>, seen, open_object()};
    std::size_t found = expected;
    std::size_t count = 0;
    with_fields<T>([&]<class... F>(F...) {
      do {
        ((found == F::index ||
                  (found == expected && count == F::index && in_.take_exactly(key_text < F, F::index == 0 >))
              ? (read(F::of(out)), seen[F::index] = true, void(++count))
              : void()),
         ...);
        if (count == sizeof...(F) && in_.close('}')) break;
      } while ((found = next_field(members, found == expected && count == 0)) != sizeof...(F));
    });
    if constexpr (HasAfterRead<T>) blaming(members.start, [&] { out.after_read(); });
  }

  [[gnu::noinline]] const char* open_object() {
    const char* const start = in_.position();
    in_.open('{');
    return start;
  }

  /// Reads up to the value of the next known field and returns its index, or else ends the record.
  [[gnu::noinline]] std::size_t next_field(const Members& members, bool is_first) {
    const std::size_t count = members.names.size();
    for (bool go = is_first ? !in_.close('}') : in_.more('}'); go; go = in_.more('}')) {
      const char* const start = in_.position();
      const std::string_view key = in_.key();
      const std::size_t index = position_of(members.names, key);
      if (index != count && members.seen[index]) fail_duplicate(start, key);
      if (index != count) return index;
      note_ignored(members.names, key);
      in_.skip_value();
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (members.required[i] && !members.seen[i])
        in_.fail_at(members.start, {"missing key ", quote(members.names[i])});
    }
    return count;
  }

  template <class T>
  [[gnu::noinline]] void read_union(T& out) {
    const char* const start = open_object();
    std::size_t index = 0;
    const bool is_expected = with_cases<T>(
        [&]<class... C>(C...) { return ((in_.take_exactly(key_text<C, true>) && (index = C::index, true)) || ...); });
    if (!is_expected) index = read_tag(start, UnionAccess::names<T>);
    with_case<T>(index, [&](auto alternative) { read(alternative.emplace(out)); });
    if (!in_.close('}') && in_.more('}')) fail_not_one_tag(start);
  }

  [[gnu::noinline]] std::size_t read_tag(const char* start, Names names) {
    if (in_.peek() == '}') fail_not_one_tag(start);
    const std::string_view key = in_.key();
    const std::size_t index = position_of(names, key);
    if (index == names.size()) in_.fail_at(start, {"unknown tag ", quote(key)});
    return index;
  }

  template <class T>
  void read_stored(T& out) {
    using Form = typename StoredAs<T>::Type;
    if constexpr (HasTwoForms<T>) {
      if (in_.peek() == '{') return read_record(out);
    }
    const char* const start = in_.position();
    Form stored{};
    read(stored);
    blaming(start, [&] { out = StoredAs<T>::load(std::move(stored)); });
  }

  template <std::same_as<Json> T>
  void read_any(T& out) {
    const char c = in_.peek();
    if (c == '{') {
      read((out = Json::Object()).template get<Json::Object>());
    } else if (c == '[') {
      read((out = Json::List()).template get<Json::List>());
    } else if (c == '"') {
      out = in_.string();
    } else if (c == 't' || c == 'f') {
      out = in_.boolean();
    } else if (in_.null()) {
      out = nullptr;
    } else if (in_.at_integer()) {
      out = in_.integer<std::int64_t>();
    } else {
      out = in_.real();
    }
  }

  /// Runs a step of the user's, and places its errors at the value that begins at `start`.
  template <class Step>
  void blaming(const char* start, Step step) {
    try {
      step();
    } catch (const Error& error) {
      in_.fail_at(start, {error.path(), error.path().empty() ? "" : ": ", error.message()}, error.code());
    }
  }

  void charge(std::size_t bytes) {
    if (bytes > memory_left_) [[unlikely]] {
      fail_too_large();
    }
    memory_left_ -= bytes;
  }

  void note_ignored(Names record, std::string_view key) {
    if (options_.ignored == nullptr || ignored_.size() == max_ignored_listed) return;
    if (ignored_.try_emplace(concat({record.empty() ? "" : record.front(), ".", key})).second) {
      options_.ignored->push_back(in_.path_at(in_.position()));
    }
  }

  [[noreturn, gnu::cold]] void fail_duplicate(const char* start, std::string_view key) const {
    in_.fail_at(start, {"duplicate key ", quote(key)});
  }
  [[noreturn, gnu::cold]] void fail_not_one_tag(const char* start) const {
    in_.fail_at(start, {"a union must have exactly one key"});
  }
  [[noreturn, gnu::cold]] void fail_too_large() {
    in_.fail_at(in_.position(), {"the data exceeds the limit max_decoded_bytes of ", options_.limits.max_decoded_bytes},
                ErrorCode::limit);
  }

  Scanner in_;
  ReadOptions options_;
  std::size_t memory_left_;
  Dict<bool> ignored_;
};

}  // namespace detail::json

/// Reads any annotated type from JSON, in any key order and spacing, after an optional byte order mark.
/// Throws an `Error` with the path and offset of the first fault.
template <class T>
[[nodiscard]] T from_json(std::string_view text, const ReadOptions& options = {}) {
  T value{};
  detail::json::Reader(text, options).read_document(value);
  return value;
}

}  // namespace exportserde

// ---- exportserde/json/write.hpp
// Writing annotated types as JSON, byte for byte as Python's `json.dumps` does.

namespace exportserde {
namespace detail::json {

struct FieldName {
  std::string_view record;
  std::string_view field;
};

/// How to write for a reader that knows an earlier version of a schema.
struct Dialect {
  bool omits_unset_fields = false;     ///< Instead of `null`.
  bool has_bare_non_finite = false;    ///< `Infinity` instead of `"Infinity"`.
  std::span<const FieldName> lacks{};  ///< Defaulted fields to leave out.
};

class Writer {
 public:
  explicit Writer(const WriteOptions& options, const Dialect& dialect = {}) : options_(options), dialect_(dialect) {}

  template <class T>
  std::string write_document(const T& value) && {
    try {
      write(value);
    } catch (Error& error) {
      error.prepend_path(path_after(out_.view()));
      throw;
    }
    return std::move(out_).release();
  }

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (Stored<T>) {
      write_stored(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      value ? out_.append("true") : out_.append("false");
    } else if constexpr (Integer<T>) {
      write_integer(value);
    } else if constexpr (Enum<T>) {
      write_integer(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (Real<T>) {
      write_real(value, dialect_.has_bare_non_finite);
    } else if constexpr (std::is_same_v<T, std::string>) {
      write_string(value);
    } else if constexpr (std::is_same_v<T, Bytes>) {
      write_string(encode_base64(value));
    } else if constexpr (Optional<T>) {
      value ? write(*value) : out_.append("null");
    } else if constexpr (Boxed<T>) {
      write(*value);
    } else if constexpr (List<T> || Map<T>) {
      write_items(value);
    } else if constexpr (Record<T>) {
      write_record(value);
    } else if constexpr (TaggedUnion<T>) {
      write_union(value);
    } else if constexpr (std::is_same_v<T, Json>) {
      write_any(value);
    } else {
      reject_type<T>();
    }
  }

  template <class T>
  [[gnu::noinline]] void write_integer(T value) {
    constexpr std::size_t longest = 20;
    char* const at = out_.room_for(longest);
    out_.grow_to(std::to_chars(at, at + longest, value).ptr);
  }

  template <class T>
  [[gnu::noinline]] void write_real(T value, bool bare_non_finite) {
    if (__builtin_isfinite(value)) return out_.append(real_text(value));
    const std::string_view infinity = value > 0 ? "Infinity" : "-Infinity";
    const std::string_view word = __builtin_isnan(value) ? "NaN" : infinity;
    bare_non_finite ? out_.append(word) : write_string(word);
  }

  [[gnu::noinline]] void write_string(std::string_view text) {
    out_.append('"');
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); (at = out_.append_plain(at, end)) != end;) at += write_escape({at, end});
    out_.append('"');
  }

  /// Escapes the first character of `text` and returns its length.
  std::size_t write_escape(std::string_view text) {
    switch (text[0]) {
      case '"': out_.append("\\\""); return 1;
      case '\\': out_.append("\\\\"); return 1;
      case '\n': out_.append("\\n"); return 1;
      case '\t': out_.append("\\t"); return 1;
      case '\r': out_.append("\\r"); return 1;
      case '\b': out_.append("\\b"); return 1;
      case '\f': out_.append("\\f"); return 1;
      default: break;
    }
    const auto [value, length] = decode_utf8(text);
    if (length == 0) fail(ErrorCode::invalid_argument, {"the string is not valid UTF-8"});
    if (value >= 0x10000) write_code_unit(0xD800 + ((value - 0x10000) >> 10U));
    write_code_unit(value >= 0x10000 ? 0xDC00 + (value & 0x3FFU) : value);
    return length;
  }

  void write_code_unit(char32_t unit) {
    out_.append("\\u");
    for (const unsigned shift : {12U, 8U, 4U, 0U}) out_.append(hex_digit(unit >> shift));
  }

  template <class T>
  [[gnu::noinline]] void write_items(const T& items) {
    out_.append(Map<T> ? '{' : '[');
    bool is_first = true;
    for (const typename T::value_type& item : items) {
      if (!std::exchange(is_first, false)) out_.append(", ");
      if constexpr (Map<T>) {
        write_string(item.first);
        out_.append(": ");
        write(item.second);
      } else {
        write(item);
      }
    }
    out_.append(Map<T> ? '}' : ']');
  }

  template <class T>
  [[gnu::noinline]] void write_record(const T& value) {
    with_prepared(value, [&](const T& record) {
      out_.append('{');
      bool is_first = true;
      for_each_field<T>([&]<class F>(F) {
        if constexpr (F::is_defaulted) {
          if (is_left_out<T, F>(F::of(record))) return;
        }
        std::exchange(is_first, false) ? out_.append(key_text<F, true>) : out_.append(key_text<F, false>);
        write(F::of(record));
      });
      out_.append('}');
    });
  }

  template <class T, class F>
  [[nodiscard]] bool is_left_out(const typename F::Type& member) const {
    if constexpr (Optional<typename F::Type>) {
      if (dialect_.omits_unset_fields && !member) return true;
    }
    for (const FieldName& lacking : dialect_.lacks) {
      if (lacking.field == F::name && lacking.record == type_name<T>) return true;
    }
    return false;
  }

  template <class T>
  [[gnu::noinline]] void write_union(const T& value) {
    static constexpr auto keys = with_cases<T>([]<class... C>(C...) { return std::array{key_text<C, true>...}; });
    out_.append('{');
    out_.append(keys[held_index(value)]);
    with_case<T>(held_index(value), [&](auto held) { write(held.of(value)); });
    out_.append('}');
  }

  template <class T>
  void write_stored(const T& value) {
    using Form = typename StoredAs<T>::Type;
    if constexpr (HasTwoForms<T>) {
      if (options_.structured) return write_record(value);
    }
    write<Form>(StoredAs<T>::store(value));
  }

  /// A non-finite number is bare here: in quotes it would come back as a string.
  template <std::same_as<Json> T>
  void write_any(const T& value) {
    const auto write_if = [&](const auto* held) { return held != nullptr && (write(*held), true); };
    if (const auto* real = value.template get_if<double>()) return write_real(*real, true);
    if (write_if(value.template get_if<std::string>()) || write_if(value.template get_if<Json::Object>()) ||
        write_if(value.template get_if<Json::List>()) || write_if(value.template get_if<std::int64_t>()) ||
        write_if(value.template get_if<bool>())) {
      return;
    }
    out_.append("null");
  }

  WriteOptions options_;
  Dialect dialect_;
  TextBuffer out_;
};

}  // namespace detail::json

/// Writes any annotated type as PyTorch does: on one line, in ASCII, with every field in declaration order, enums as
/// numbers, bytes in base64, and non-finite numbers as the strings `"Infinity"`, `"-Infinity"` and `"NaN"`.
template <class T>
[[nodiscard]] std::string to_json(const T& value, const WriteOptions& options = {}) {
  return detail::json::Writer(options).write_document(value);
}

}  // namespace exportserde

// ---- exportserde/thrift.hpp
// Thrift's compact protocol and IDL for any annotated type.

// ---- exportserde/thrift/idl.hpp
// Describing annotated types in Thrift's interface definition language.

// ---- exportserde/thrift/wire.hpp
// The types of Thrift's compact protocol, and which one carries each C++ type.

namespace exportserde::detail::thrift {

/// A bool field keeps its value in its type, so `boolean` doubles as true.
enum class Wire : std::uint8_t {
  stop,
  boolean,
  bool_false,
  i8,
  i16,
  i32,
  i64,
  real,
  binary,
  list,
  set,
  map,
  record,
  uuid
};

constexpr std::string_view wire_name(Wire wire) {
  constexpr std::array<std::string_view, 14> names{"stop",   "bool",   "bool", "i8",  "i16", "i32",    "i64",
                                                   "double", "string", "list", "set", "map", "struct", "uuid"};
  const auto index = static_cast<std::size_t>(wire);
  return index < names.size() ? names[index] : "an unknown type";
}

/// Thrift has only signed integers. An unsigned one takes the next size up; `uint64_t` keeps its bits in an `i64`.
template <class T>
constexpr Wire wire_of(bool structured = false) {
  if constexpr (Stored<T>) {
    return HasTwoForms<T> && structured ? Wire::record : wire_of<typename StoredAs<T>::Type>(structured);
  } else if constexpr (std::is_same_v<T, bool>) {
    return Wire::boolean;
  } else if constexpr (Integer<T>) {
    constexpr int bits = std::numeric_limits<T>::digits;
    if (bits < 16) return bits < 8 ? Wire::i8 : Wire::i16;
    return bits < 32 ? Wire::i32 : Wire::i64;
  } else if constexpr (Enum<T>) {
    return Wire::i32;
  } else if constexpr (Real<T>) {
    return Wire::real;
  } else if constexpr (OneOf<T, std::string, Bytes>) {
    return Wire::binary;
  } else if constexpr (Optional<T> || Boxed<T>) {
    return wire_of<typename T::value_type>(structured);
  } else if constexpr (List<T>) {
    return Wire::list;
  } else if constexpr (Map<T>) {
    return Wire::map;
  } else {
    return Wire::record;
  }
}

/// The last branch of the binary codec: Thrift can leave out a field, but nothing else.
template <class T>
void reject_value() {
  if constexpr (Optional<T>) {
    static_assert(never<T>, "exportserde: in the binary encoding only a member of a record can be optional");
  } else {
    reject_type<T>();
  }
}

}  // namespace exportserde::detail::thrift

namespace exportserde {
namespace detail::thrift {

class IdlWriter {
 public:
  explicit IdlWriter(const WriteOptions& options) : structured_(options.structured) {}

  /// How a field of type `T` is declared. The types that this names are defined first.
  template <class T>
  std::string spell() {
    if constexpr (Stored<T>) {
      if constexpr (HasTwoForms<T>) {
        if (structured_) return define<T>();
      }
      return spell<typename StoredAs<T>::Type>();
    } else if constexpr (Record<T> || TaggedUnion<T> || Enum<T>) {
      return define<T>();
    } else if constexpr (Boxed<T>) {
      return spell<typename T::value_type>();
    } else if constexpr (List<T>) {
      return concat({"list<", spell<typename T::value_type>(), ">"});
    } else if constexpr (Map<T>) {
      return concat({"map<string, ", spell<typename T::mapped_type>(), ">"});
    } else if constexpr (std::is_same_v<T, Bytes>) {
      return "binary";
    } else {
      if constexpr (wire_of<T>() == Wire::record || Optional<T>) reject_value<T>();
      return std::string(wire_name(wire_of<T>()));
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  template <class T>
  std::string define() {
    const std::string_view identity = spell_type<T>();
    if (const std::string* known = names_.find(identity)) return *known;
    std::string name(type_name<T>);
    if (const int count = ++uses_[name]; count > 1) name += concat({"_", count});
    names_[identity] = name;

    std::string body;
    if constexpr (Record<T>) {
      const T defaults{};
      for_each_field<T>([&]<class F>(F) { body += field<F>(F::of(defaults)); });
    } else if constexpr (TaggedUnion<T>) {
      for_each_case<T>([&]<class C>(C) { body += member<typename C::Type>(C::id, "", C::name) + ";\n"; });
    } else {
      body = enumerators<T>(std::make_index_sequence<128>{});
    }
    const char* const keyword = Record<T> ? "struct " : "union ";
    text_ += concat({text_.empty() ? "" : "\n", Enum<T> ? "enum " : keyword, name, " {\n", body, "}\n"});
    return name;
  }

  template <class F>
  std::string field(const typename F::Type& initial) {
    using Type = typename F::Type;
    if constexpr (Optional<Type>) {
      return member<typename Type::value_type>(F::id, "optional ", F::name) + ";\n";
    } else {
      const std::optional<std::string> value = F::is_defaulted ? constant(initial) : std::nullopt;
      return concat({member<Type>(F::id, F::is_required ? "required " : "", F::name), value ? " = " : "",
                     value.value_or(""), ";\n"});
    }
  }

  /// A box becomes a reference, which Thrift's C++ generator needs to break the same recursion.
  template <class T>
  std::string member(int id, std::string_view requiredness, std::string_view name) {
    return concat({"  ", id, ": ", requiredness, spell<T>(), Boxed<T> ? " & " : " ", name});
  }

  /// A default in Thrift's syntax, for a scalar, a plain string or an empty container.
  template <class T>
  static std::optional<std::string> constant(const T& value) {
    if constexpr (Stored<T>) {
      return {};
    } else if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (Integer<T> || Enum<T>) {
      return concat({static_cast<std::int64_t>(value)});
    } else if constexpr (Real<T>) {
      if (__builtin_isfinite(value)) return real_text(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      if (printable(value) == value) return quote(value);
    } else if constexpr (List<T> || Map<T>) {
      if (value.empty()) return List<T> ? "[]" : "{}";
    }
    return {};
  }

  template <class T, std::size_t... Value>
  static std::string enumerators(std::index_sequence<Value...> /*unused*/) {
    std::string text;
    if constexpr (requires { T{0}; }) {  // Without a fixed underlying type, most numbers are no value of the enum.
      std::size_t value = 0;
      for (const std::string_view name : {enumerator_name<static_cast<T>(Value)>()...}) {
        if (!name.empty()) text += concat({"  ", name, " = ", value, ",\n"});
        ++value;
      }
    }
    return text;
  }

  bool structured_;
  Dict<std::string> names_;
  Dict<int> uses_;
  std::string text_;
};

}  // namespace detail::thrift

/// The Thrift IDL of `Types` and of all that they contain, describing what `to_binary` writes with the same options.
/// An enum lists its enumerators from 0 to 127.
template <class... Types>
[[nodiscard]] std::string thrift_idl(const WriteOptions& options = {}) {
  detail::thrift::IdlWriter writer(options);
  (writer.spell<Types>(), ...);
  return writer.text();
}

}  // namespace exportserde

// ---- exportserde/thrift/read.hpp
// Reading annotated types from Thrift's compact protocol.

// ---- exportserde/thrift/scanner.hpp
// The tokens of Thrift's compact protocol.

namespace exportserde::detail::thrift {

struct FieldHeader {
  int id = 0;
  Wire wire = Wire::stop;
};

struct ContainerHeader {
  std::size_t size = 0;
  Wire key = Wire::stop;
  Wire item = Wire::stop;
};

/// A cursor that never reads past the end of its bytes, and believes no length that they could not hold.
class Scanner {
 public:
  constexpr Scanner(ByteView bytes, const Limits& limits) : bytes_(bytes), max_depth_(limits.max_depth) {}

  [[nodiscard]] constexpr std::size_t offset() const { return at_; }
  [[nodiscard]] constexpr std::size_t remaining() const { return bytes_.size() - at_; }

  constexpr void enter() {
    if (++depth_ > max_depth_) fail({"the nesting exceeds the limit max_depth of ", max_depth_}, ErrorCode::limit);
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
  constexpr bool next(FieldHeader& field) {
    const unsigned head = byte();
    if (head == 0) return false;
    const std::int64_t id = head >= 16 ? field.id + std::int64_t{head >> 4U} : zigzag();
    if (!std::in_range<std::int16_t>(id)) fail_id(id);
    field = {static_cast<int>(id), static_cast<Wire>(head & 15U)};
    return true;
  }

  constexpr ContainerHeader list() {
    const unsigned head = byte();
    return {.size = checked_size(head >= 0xF0 ? varint() : head >> 4U), .item = static_cast<Wire>(head & 15U)};
  }

  constexpr ContainerHeader map() {
    const std::size_t size = checked_size(varint());
    const unsigned head = size == 0 ? 0 : byte();
    return {size, static_cast<Wire>(head >> 4U), static_cast<Wire>(head & 15U)};
  }

  constexpr void skip_field(Wire wire) {
    if (wire != Wire::boolean && wire != Wire::bool_false) skip(wire);
  }

  [[noreturn, gnu::cold]] void fail(Pieces message, ErrorCode code = ErrorCode::malformed) const {
    throw Error(code, concat(message), {}, at_);
  }

 private:
  [[noreturn, gnu::cold]] void fail_truncated() const { fail({"the data is truncated"}); }
  [[noreturn, gnu::cold]] void fail_id(std::int64_t id) const { fail({"the field ID ", id, " exceeds 16 bits"}); }
  [[noreturn, gnu::cold]] void fail_size(std::uint64_t size) const {
    fail({"the data is truncated: a length of ", size, " is declared, but ", remaining(), " bytes remain"});
  }

  [[nodiscard]] constexpr std::size_t checked_size(std::uint64_t size) const {
    if (size > remaining()) fail_size(size);
    return size;
  }

  [[gnu::noinline]] constexpr std::uint64_t long_varint(unsigned first) {
    std::uint64_t value = first & 0x7FU;
    for (unsigned shift = 7;; shift += 7) {
      const std::uint64_t next = byte();
      if (shift == 63 && next > 1) fail({"a number exceeds 64 bits"});
      value |= (next & 0x7FU) << shift;
      if (next < 0x80) return value;
    }
  }

  constexpr void skip(Wire wire) {
    switch (wire) {
      case Wire::boolean:
      case Wire::bool_false:
      case Wire::i8: byte(); break;
      case Wire::i16:
      case Wire::i32:
      case Wire::i64: varint(); break;
      case Wire::real: real(); break;
      case Wire::uuid: at_ += checked_size(16); break;
      case Wire::binary: binary(); break;
      case Wire::list:
      case Wire::set: skip_items(list(), false); break;
      case Wire::map: skip_items(map(), true); break;
      case Wire::record:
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

}  // namespace exportserde::detail::thrift

namespace exportserde {
namespace detail::thrift {

class Reader {
 public:
  constexpr Reader(ByteView bytes, const ReadOptions& options)
      : in_(bytes, options.limits), options_(options), memory_left_(options.limits.max_decoded_bytes) {}

  /// Nothing tells the type of a whole document, so a record with two forms is known by the stop byte that ends it.
  template <class T>
  constexpr void read_document(T& out, bool ends_in_stop) {
    read(out, wire_of<T>(ends_in_stop && HasTwoForms<T>));
    if (in_.remaining() != 0) in_.fail({in_.remaining(), " bytes follow the end of the data"});
  }

 private:
  using Names = std::span<const std::string_view>;

  /// A bool is in the header of its field, but follows in a container.
  enum class Place : std::uint8_t { field, container };

  template <class T>
  constexpr void read(T& out, Wire wire, Place place = Place::container) {
    if constexpr (Stored<T>) {
      read_stored(out, wire, place);
    } else if constexpr (Boxed<T>) {
      charge(1, sizeof(*out));
      read(*out, wire, place);
    } else if constexpr (std::is_same_v<T, bool>) {
      if (wire != Wire::bool_false) expect(Wire::boolean, wire);
      out = place == Place::field ? wire == Wire::boolean : in_.boolean();
    } else {
      expect(wire_of<T>(), wire);
      read_value(out);
    }
  }

  template <class T>
  constexpr void read_value(T& out) {
    if constexpr (Integer<T>) {
      out = read_integer<T>();
    } else if constexpr (Enum<T>) {
      out = static_cast<T>(narrow<std::underlying_type_t<T>>(narrow<std::int32_t>(in_.zigzag())));
    } else if constexpr (Real<T>) {
      const double value = in_.real();
      out = static_cast<T>(value);
      if (__builtin_isinf(out) && !__builtin_isinf(value)) in_.fail({"the number is too large for a float"});
    } else if constexpr (std::is_same_v<T, std::string>) {
      out.clear();
      out.append(text());
    } else if constexpr (std::is_same_v<T, Bytes>) {
      const ByteView bytes = in_.binary();
      out.assign(bytes.begin(), bytes.end());
    } else if constexpr (List<T>) {
      read_list(out);
    } else if constexpr (Map<T>) {
      read_map(out);
    } else if constexpr (Record<T>) {
      read_record(out);
    } else if constexpr (TaggedUnion<T>) {
      read_union(out);
    } else if (!std::is_constant_evaluated()) {
      reject_value<T>();
    }
  }

  template <class T>
  constexpr T read_integer() {
    if constexpr (wire_of<T>() == Wire::i8) {
      return static_cast<T>(in_.byte());
    } else if constexpr (sizeof(T) == 8) {
      return static_cast<T>(in_.zigzag());
    } else {
      return narrow<T>(in_.zigzag());
    }
  }

  template <class T>
  [[nodiscard]] constexpr T narrow(std::int64_t value) const {
    if (!std::in_range<T>(value)) fail_range(value);
    return static_cast<T>(value);
  }

  [[gnu::noinline]] std::string_view text() {
    const std::string_view text = text_of(in_.binary());
    if (!is_utf8(text)) in_.fail({"the string is not valid UTF-8"});
    return text;
  }

  template <class Item>
  [[gnu::noinline]] constexpr void read_list(std::vector<Item>& out) {
    const ContainerHeader header = in_.list();
    charge(header.size, sizeof(Item));
    out.clear();
    out.reserve(header.size);
    in_.enter();
    std::size_t index = 0;
    try {
      for (; index < header.size; ++index) {
        if constexpr (std::is_same_v<Item, bool>) {
          bool item = false;
          read(item, header.item);
          out.push_back(item);
        } else {
          read(out.emplace_back(), header.item);
        }
      }
    } catch (Error& error) {
      error.prepend_path(index_step(index));
      throw;
    }
    in_.leave();
  }

  template <class Value>
  [[gnu::noinline]] void read_map(Dict<Value>& out) {
    const ContainerHeader header = in_.map();
    charge(header.size, sizeof(typename Dict<Value>::value_type));
    out.clear();
    out.reserve(header.size);
    in_.enter();
    for (std::size_t i = 0; i < header.size; ++i) {
      expect(Wire::binary, header.key);
      const auto [item, is_new] = out.try_emplace(text());
      if (!is_new) in_.fail({"duplicate key ", quote(item->first)});
      try {
        read(item->second, header.item);
      } catch (Error& error) {
        error.prepend_path(key_step(item->first));
        throw;
      }
    }
    in_.leave();
  }

  template <class T>
  [[gnu::noinline]] constexpr void read_record(T& out) {
    std::array<bool, field_count<T>> seen{};
    for_each_field<T>([&]<class F>(F) {
      if constexpr (Optional<typename F::Type>) F::of(out).reset();  // Absence is how an unset one is written.
    });
    in_.enter();
    for (FieldHeader header; in_.next(header);) {
      bool is_known = false;
      try {
        is_known = with_fields<T>([&]<class... F>(F...) {
          return ((header.id == F::id && (read_field(F::of(out), header.wire, seen[F::index]), true)) || ...);
        });
      } catch (Error& error) {
        error.prepend_path(member_names<T>[position_of(T::ids.values, header.id)]);
        throw;
      }
      if (!is_known) ignore(type_name<T>, header);
    }
    in_.leave();
    for_each_field<T>([&]<class F>(F) {
      if (F::is_required && !seen[F::index]) fail_missing(F::name, F::id);
    });
    if constexpr (HasAfterRead<T>) out.after_read();
  }

  template <class T>
  constexpr void read_field(T& out, Wire wire, bool& seen) {
    if (std::exchange(seen, true)) fail_repeated();
    if constexpr (Optional<T>) {
      read(out.emplace(typename T::value_type{}), wire, Place::field);
    } else {
      read(out, wire, Place::field);
    }
  }

  template <class T>
  [[gnu::noinline]] constexpr void read_union(T& out) {
    in_.enter();
    FieldHeader header;
    if (!in_.next(header)) fail_not_one_field();
    const std::size_t index = position_of(UnionAccess::ids<T>, header.id);
    if (index == case_count<T>) in_.fail({"unknown union member with ID ", header.id});
    try {
      with_case<T>(index, [&](auto alternative) { read(alternative.emplace(out), header.wire, Place::field); });
    } catch (Error& error) {
      error.prepend_path(UnionAccess::names<T>[index]);
      throw;
    }
    if (in_.next(header)) fail_not_one_field();
    in_.leave();
  }

  template <class T>
  constexpr void read_stored(T& out, Wire wire, Place place) {
    if constexpr (HasTwoForms<T>) {
      if (wire == Wire::record) return read_record(out);
    }
    typename StoredAs<T>::Type stored{};
    read(stored, wire, place);
    out = StoredAs<T>::load(std::move(stored));
  }

  constexpr void expect(Wire expected, Wire found) const {
    if (expected != found) fail_wire(expected, found);
  }

  constexpr void charge(std::size_t count, std::size_t size) {
    if (count * size > memory_left_) fail_too_large();
    memory_left_ -= count * size;
  }

  [[gnu::noinline]] constexpr void ignore(std::string_view record, FieldHeader header) {
    in_.skip_field(header.wire);
    if (options_.ignored != nullptr) note_ignored(record, header.id);
  }

  void note_ignored(std::string_view record, int id) const {
    std::vector<std::string>& list = *options_.ignored;
    std::string item = concat({"field ", id, " of ", record});
    if (list.size() < max_ignored_listed && position_of(list, item) == list.size()) list.push_back(std::move(item));
  }

  [[noreturn, gnu::cold]] void fail_wire(Wire expected, Wire found) const {
    in_.fail({"wrong wire type: expected ", wire_name(expected), ", found ", wire_name(found)});
  }
  [[noreturn, gnu::cold]] void fail_range(std::int64_t value) const {
    in_.fail({"the integer ", value, " is out of range"});
  }
  [[noreturn, gnu::cold]] void fail_missing(std::string_view name, int id) const {
    in_.fail({"missing field ", quote(name), " with ID ", id});
  }
  [[noreturn, gnu::cold]] void fail_repeated() const { in_.fail({"the field occurs twice"}); }
  [[noreturn, gnu::cold]] void fail_not_one_field() const { in_.fail({"a union must have exactly one field"}); }
  [[noreturn, gnu::cold]] void fail_too_large() const {
    in_.fail({"the data exceeds the limit max_decoded_bytes of ", options_.limits.max_decoded_bytes}, ErrorCode::limit);
  }

  Scanner in_;
  ReadOptions options_;
  std::size_t memory_left_;
};

}  // namespace detail::thrift

/// Reads any annotated type from Thrift's compact protocol. Unknown fields of a record are skipped; an unknown member
/// of a union is an error, since there would be no value. Throws an `Error` with the path and offset of a fault.
template <class T>
[[nodiscard]] constexpr T from_binary(ByteView bytes, const ReadOptions& options = {}) {
  T value{};
  detail::thrift::Reader(bytes, options).read_document(value, !bytes.empty() && bytes.back() == std::byte{0});
  return value;
}

}  // namespace exportserde

// ---- exportserde/thrift/write.hpp
// Writing annotated types in Thrift's compact protocol.

namespace exportserde {
namespace detail::thrift {

class Writer {
 public:
  constexpr explicit Writer(const WriteOptions& options) : structured_(options.structured) {}

  template <class T>
  constexpr Bytes write_document(const T& value) && {
    write(value);
    out_.resize(size_);
    return std::move(out_);
  }

 private:
  template <class T>
  constexpr void write(const T& value) {
    if constexpr (Stored<T>) {
      if constexpr (HasTwoForms<T>) {
        if (structured_) return write_record(value);
      }
      write<typename StoredAs<T>::Type>(StoredAs<T>::store(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      put(value ? Wire::boolean : Wire::bool_false);
    } else if constexpr (Integer<T>) {
      wire_of<T>() == Wire::i8 ? put(value) : put_signed(static_cast<std::int64_t>(value));
    } else if constexpr (Enum<T>) {
      write_enum(static_cast<std::int64_t>(value));
    } else if constexpr (Real<T>) {
      const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
      for (unsigned shift = 0; shift < 64; shift += 8) put(bits >> shift);
    } else if constexpr (OneOf<T, std::string, Bytes>) {
      write_binary(value);
    } else if constexpr (Boxed<T>) {
      write(*value);
    } else if constexpr (List<T>) {
      write_list(value);
    } else if constexpr (Map<T>) {
      write_map(value);
    } else if constexpr (Record<T>) {
      write_record(value);
    } else if constexpr (TaggedUnion<T>) {
      write_union(value);
    } else if (!std::is_constant_evaluated()) {
      reject_value<T>();
    }
  }

  constexpr void write_enum(std::int64_t value) {
    if (!std::in_range<std::int32_t>(value))
      fail(ErrorCode::invalid_argument, {"the enum value ", value, " exceeds 32 bits"});
    put_signed(value);
  }

  template <class T>
  [[gnu::noinline]] constexpr void write_binary(const T& data) {
    if constexpr (std::is_same_v<T, std::string>) {
      if (!is_utf8(data)) fail(ErrorCode::invalid_argument, {"the string is not valid UTF-8"});
    }
    put_size(data.size());
    if (std::is_constant_evaluated()) {
      for (const auto byte : data) put(byte);
    } else if (!data.empty()) {
      std::memcpy(room_for(data.size()), data.data(), data.size());
      size_ += data.size();
    }
  }

  template <class Item>
  [[gnu::noinline]] constexpr void write_list(const std::vector<Item>& items) {
    put_nibbles(items.size() < 15 ? items.size() : 15, wire_of<Item>(structured_));
    if (items.size() >= 15) put_size(items.size());
    std::size_t index = 0;
    try {
      for (; index < items.size(); ++index) write<Item>(items[index]);
    } catch (Error& error) {
      error.prepend_path(index_step(index));
      throw;
    }
  }

  template <class Value>
  [[gnu::noinline]] void write_map(const Dict<Value>& items) {
    put_size(items.size());
    if (!items.empty()) put_nibbles(static_cast<std::size_t>(Wire::binary), wire_of<Value>(structured_));
    for (const auto& [key, value] : items) {
      try {
        write_binary(key);
        write(value);
      } catch (Error& error) {
        error.prepend_path(key_step(key));
        throw;
      }
    }
  }

  template <class T>
  [[gnu::noinline]] constexpr void write_record(const T& value) {
    with_prepared(value, [&](const T& record) {
      int last_id = 0;
      try {
        for_each_field<T>([&]<class F>(F) {
          if constexpr (!Optional<typename F::Type>) {
            write_field(last_id, F::id, F::of(record));
          } else if (const auto& member = F::of(record)) {
            write_field(last_id, F::id, *member);
          }
        });
      } catch (Error& error) {
        error.prepend_path(member_names<T>[position_of(T::ids.values, last_id)]);
        throw;
      }
      put(Wire::stop);
    });
  }

  template <class T>
  [[gnu::noinline]] constexpr void write_union(const T& value) {
    int last_id = 0;
    try {
      with_case<T>(held_index(value), [&](auto held) { write_field(last_id, held.id, held.of(value)); });
    } catch (Error& error) {
      error.prepend_path(value.tag());
      throw;
    }
    put(Wire::stop);
  }

  template <class T>
  constexpr void write_field(int& last_id, int id, const T& value) {
    if constexpr (wire_of<T>() == Wire::boolean) {
      if (wire_of<T>(structured_) == Wire::boolean) return put_header(last_id, id, take_bool(value));
    }
    put_header(last_id, id, wire_of<T>(structured_));
    write(value);
  }

  /// The byte of anything that is written as a bool: in a field, the header holds it.
  template <class T>
  constexpr Wire take_bool(const T& value) {
    write(value);
    return static_cast<Wire>(out_[--size_]);
  }

  constexpr void put_header(int& last_id, int id, Wire wire) {
    const int step = id - std::exchange(last_id, id);
    const bool is_short = step > 0 && step <= 15;
    put_nibbles(is_short ? static_cast<std::size_t>(step) : 0, wire);
    if (!is_short) put_signed(id);
  }

  constexpr void put_size(std::size_t size) {
    if (!std::in_range<std::int32_t>(size)) fail(ErrorCode::unsupported, {"Thrift cannot hold a length of ", size});
    put_varint(size);
  }
  constexpr void put_signed(std::int64_t value) {
    put_varint((static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? ~std::uint64_t{0} : 0));
  }
  constexpr void put_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) put(value | 0x80U);
    put(value);
  }
  constexpr void put_nibbles(std::size_t high, Wire low) { put((high << 4U) | static_cast<std::size_t>(low)); }

  template <class T>
  constexpr void put(T byte) {
    *room_for(1) = static_cast<std::byte>(byte);
    ++size_;
  }

  constexpr std::byte* room_for(std::size_t count) {
    if (out_.size() - size_ < count) [[unlikely]] {
      expand(count);
    }
    return out_.data() + size_;
  }
  /// The vector grows geometrically by itself; small steps keep the zeros that it writes in the cache.
  [[gnu::noinline]] constexpr void expand(std::size_t count) {
    const std::size_t size = size_ + count + (size_ < 8192 ? size_ + 16 : 8192);
    // With libstdc++ 12, Clang cannot evaluate a `resize` that value-initializes.
    std::is_constant_evaluated() ? out_.resize(size, std::byte{}) : out_.resize(size);
  }

  Bytes out_;
  std::size_t size_ = 0;
  bool structured_;
};

}  // namespace detail::thrift

/// Writes any annotated type in Thrift's compact protocol, keyed by its IDs. An unset optional is left out.
template <class T>
[[nodiscard]] constexpr Bytes to_binary(const T& value, const WriteOptions& options = {}) {
  return detail::thrift::Writer(options).write_document(value);
}

}  // namespace exportserde

// ---- exportserde/zip.hpp
// ZIP archives.

// ---- exportserde/zip/crc32.hpp
// CRC-32 as ZIP uses it, with the processor's help where there is any.

#if defined(__x86_64__)
#include <wmmintrin.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace exportserde::detail::zip {

/// Multiplies a remainder by x. The coefficient of x^0 is the top bit.
constexpr std::uint32_t crc_shift(std::uint32_t remainder) {
  return (remainder >> 1U) ^ ((remainder & 1U) != 0 ? 0xEDB88320 : 0);
}

/// Row `n` has the effect of each byte when `n` more follow it.
inline const auto& crc_tables() {
  static const auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> rows{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte;
      for (auto& row : rows) {
        for (int bit = 0; bit < 8; ++bit) remainder = crc_shift(remainder);
        row[byte] = remainder;
      }
    }
    return rows;
  }();
  return tables;
}

/// Like the faster twins below, this advances the raw remainder, without the inversions that `crc32` adds.
inline std::uint32_t crc_update_portable(std::uint32_t remainder, ByteView bytes) {
  const auto& tables = crc_tables();
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const std::uint64_t word = load_le<std::uint64_t>(bytes.data()) ^ remainder;
    remainder = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) remainder ^= tables[7 - i][(word >> (8 * i)) & 0xFFU];
  }
  for (const std::byte byte : bytes) {
    remainder = tables[0][(remainder ^ std::to_integer<std::uint32_t>(byte)) & 0xFFU] ^ (remainder >> 8U);
  }
  return remainder;
}

#if defined(__x86_64__)
// NOLINTBEGIN(portability-simd-intrinsics): the portable twin is above

/// x^n modulo the polynomial, placed for a carry-less multiplication of bit-reversed operands.
constexpr long long crc_power(int n) {
  std::uint32_t remainder = 0x80000000;
  while (n-- > 0) remainder = crc_shift(remainder);
  return static_cast<long long>(remainder) * 2;
}

/// Moves 128 bits forward by `Distance` bits of the message, keeping their effect, and adds the bits found there.
template <int Distance>
[[gnu::target("pclmul")]] inline __m128i crc_fold(__m128i earlier, __m128i later) {
  constexpr long long for_first_half = crc_power(Distance + 32);
  constexpr long long for_second_half = crc_power(Distance - 32);
  const __m128i powers = _mm_set_epi64x(for_second_half, for_first_half);
  return _mm_xor_si128(_mm_xor_si128(_mm_clmulepi64_si128(earlier, powers, 0x00), later),
                       _mm_clmulepi64_si128(earlier, powers, 0x11));
}

/// Folds the message down to 16 bytes with the same remainder, in four lanes to hide the latency of multiplying.
[[gnu::target("pclmul")]] inline std::uint32_t crc_update_hardware(std::uint32_t remainder, ByteView bytes) {
  if (bytes.size() < 128) return crc_update_portable(remainder, bytes);
  const auto lane = [&](std::size_t i) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes.data()) + i); };
  __m128i a = _mm_xor_si128(lane(0), _mm_cvtsi32_si128(static_cast<int>(remainder)));
  __m128i b = lane(1);
  __m128i c = lane(2);
  __m128i d = lane(3);
  for (bytes = bytes.subspan(64); bytes.size() >= 64; bytes = bytes.subspan(64)) {
    if (bytes.size() > 4096) __builtin_prefetch(&bytes[4096]);  // The processor's own stops at each page.
    a = crc_fold<512>(a, lane(0));
    b = crc_fold<512>(b, lane(1));
    c = crc_fold<512>(c, lane(2));
    d = crc_fold<512>(d, lane(3));
  }
  std::array<std::byte, 16> folded{};
  _mm_storeu_si128(reinterpret_cast<__m128i*>(folded.data()), crc_fold<128>(crc_fold<128>(crc_fold<128>(a, b), c), d));
  return crc_update_portable(crc_update_portable(0, folded), bytes);
}

inline bool has_crc_hardware() { return __builtin_cpu_supports("pclmul"); }

// NOLINTEND(portability-simd-intrinsics)
#elif defined(__aarch64__) && (defined(__linux__) || defined(__ARM_FEATURE_CRC32))

inline std::uint32_t crc_update_hardware(std::uint32_t remainder, ByteView bytes) {
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    // Assembly, because GCC and Clang hide the intrinsic behind different flags.
    asm(".arch_extension crc\n\tcrc32x %w0, %w0, %x1" : "+r"(remainder) : "r"(load_le<std::uint64_t>(bytes.data())));
  }
  return crc_update_portable(remainder, bytes);
}

inline bool has_crc_hardware() {
#if defined(__ARM_FEATURE_CRC32)
  return true;
#else
  return (::getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
#endif
}

#else

inline std::uint32_t crc_update_hardware(std::uint32_t remainder, ByteView bytes) {
  return crc_update_portable(remainder, bytes);
}
inline bool has_crc_hardware() { return false; }

#endif

/// The CRC of `bytes`, or of a longer message whose earlier part has the CRC `previous`.
inline std::uint32_t crc32(ByteView bytes, std::uint32_t previous = 0) {
  return ~(has_crc_hardware() ? crc_update_hardware(~previous, bytes) : crc_update_portable(~previous, bytes));
}

}  // namespace exportserde::detail::zip

// ---- exportserde/zip/directory.hpp
// The central directory of a ZIP archive.

#include <algorithm>

// ---- exportserde/zip/format.hpp
// The constants of the ZIP format (PKWARE's APPNOTE) that the reader and the writer share.

namespace exportserde::detail::zip {

inline constexpr std::uint32_t local_signature = 0x04034B50;
inline constexpr std::uint32_t central_signature = 0x02014B50;
inline constexpr std::uint32_t end_signature = 0x06054B50;
inline constexpr std::uint32_t end64_signature = 0x06064B50;
inline constexpr std::uint32_t locator_signature = 0x07064B50;

// Without the names, extra fields and comments that follow.
inline constexpr std::size_t local_size = 30;
inline constexpr std::size_t central_size = 46;
inline constexpr std::size_t end_size = 22;
inline constexpr std::size_t end64_size = 56;
inline constexpr std::size_t locator_size = 20;

inline constexpr std::uint16_t stored = 0;
inline constexpr std::uint16_t deflated = 8;

inline constexpr std::uint16_t encrypted_flag = 0x0001;
inline constexpr std::uint16_t descriptor_flag = 0x0008;
inline constexpr std::uint16_t utf8_flag = 0x0800;

inline constexpr std::uint16_t zip64_extra_id = 0x0001;
/// In a 32-bit size or offset: the real one is in the ZIP64 extra field.
inline constexpr std::uint32_t see_zip64 = 0xFFFFFFFF;

}  // namespace exportserde::detail::zip

namespace exportserde::detail::zip {

/// An entry as the central directory describes it. The views point into the archive.
struct Entry {
  std::string_view name{};
  std::uint16_t flags = 0;
  std::uint16_t method = 0;
  std::uint32_t crc = 0;
  std::uint64_t compressed_size = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  ///< Of the local header.
  std::uint64_t limit = 0;   ///< Where the next entry, or the directory, begins.
  std::uint32_t attributes = 0;
  ByteView extra{};
};

/// `size` bytes at `offset`. Throws if they are not all there.
inline ByteView part(ByteView bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    fail(ErrorCode::malformed, {"the ZIP archive is truncated or damaged: a record reaches past its end"});
  }
  return bytes.subspan(offset, size);
}

template <class Number>
Number number_at(ByteView bytes, std::uint64_t offset) {
  return load_le<Number>(part(bytes, offset, sizeof(Number)).data());
}

inline bool looks_like_zip(ByteView bytes) {
  return text_of(bytes).starts_with("PK\3\4") || text_of(bytes).starts_with("PK\5\6");
}

/// The data of the extra field `id`, or nothing.
inline ByteView find_extra(ByteView extra, std::uint16_t id) {
  while (extra.size() >= 4) {
    const std::size_t size = number_at<std::uint16_t>(extra, 2);
    if (size > extra.size() - 4) break;
    if (number_at<std::uint16_t>(extra, 0) == id) return extra.subspan(4, size);
    extra = extra.subspan(4 + size);
  }
  return {};
}

struct DirectoryPlace {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::uint64_t end_record = 0;  ///< Where the ZIP64 end record begins, or else the plain one.
};

inline DirectoryPlace find_directory(ByteView archive) {
  constexpr std::size_t longest_tail = end_size + 0xFFFF;
  const std::size_t tail = archive.size() > longest_tail ? archive.size() - longest_tail : 0;
  const std::size_t found = archive.size() < end_size
                                ? std::string_view::npos
                                : text_of(archive).substr(tail).rfind("PK\5\6", archive.size() - tail - end_size);
  if (found == std::string_view::npos)
    fail(ErrorCode::malformed, {"the ZIP archive is truncated: its directory is missing"});
  const std::size_t end = tail + found;
  if (end >= locator_size && number_at<std::uint32_t>(archive, end - locator_size) == locator_signature) {
    const auto end64 = number_at<std::uint64_t>(archive, end - locator_size + 8);
    const ByteView record = part(archive, end64, end64_size);
    if (number_at<std::uint32_t>(record, 0) != end64_signature)
      fail(ErrorCode::malformed, {"the ZIP64 end record is damaged"});
    return {number_at<std::uint64_t>(record, 32), number_at<std::uint64_t>(record, 40),
            number_at<std::uint64_t>(record, 48), end64};
  }
  if (number_at<std::uint16_t>(archive, end + 4) != 0)
    fail(ErrorCode::unsupported, {"the ZIP archive is split into several files"});
  return {number_at<std::uint16_t>(archive, end + 10), number_at<std::uint32_t>(archive, end + 12),
          number_at<std::uint32_t>(archive, end + 16), end};
}

/// Reads one record from the front of `records`, and removes it.
inline Entry take_entry(ByteView& records) {
  const auto u16 = [&](std::size_t at) { return number_at<std::uint16_t>(records, at); };
  const auto u32 = [&](std::size_t at) { return number_at<std::uint32_t>(records, at); };
  if (u32(0) != central_signature)
    fail(ErrorCode::malformed, {"the ZIP directory is damaged or the archive is truncated"});
  Entry entry{.name = text_of(part(records, central_size, u16(28))),
              .flags = u16(8),
              .method = u16(10),
              .crc = u32(16),
              .compressed_size = u32(20),
              .size = u32(24),
              .offset = u32(42),
              .attributes = u32(38),
              .extra = part(records, central_size + u16(28), u16(30))};
  const ByteView wide = find_extra(entry.extra, zip64_extra_id);
  std::size_t taken = 0;
  for (std::uint64_t* number : {&entry.size, &entry.compressed_size, &entry.offset}) {
    if (*number == see_zip64 && !wide.empty()) *number = number_at<std::uint64_t>(wide, 8 * taken++);
  }
  records = records.subspan(part(records, 0, central_size + u16(28) + u16(30) + u16(32)).size());
  return entry;
}

/// Gives each entry its `limit`, and throws if two share bytes: so a small archive cannot stand for a huge one.
template <class = void>
void set_limits(std::vector<Entry>& entries, std::uint64_t directory_offset) {
  std::vector<Entry*> by_offset;
  by_offset.reserve(entries.size());
  for (Entry& entry : entries) by_offset.push_back(&entry);
  std::sort(by_offset.begin(), by_offset.end(), [](const Entry* a, const Entry* b) { return a->offset > b->offset; });
  std::uint64_t limit = directory_offset;
  for (Entry* entry : by_offset) {
    const std::uint64_t room = entry->offset < limit ? limit - entry->offset : 0;
    if (room < local_size || room - local_size < entry->compressed_size) {
      in_entry(entry->name, [] { fail(ErrorCode::malformed, {"the entry overlaps the next one, or is truncated"}); });
    }
    entry->limit = limit;
    limit = entry->offset;
  }
}

/// The entries in the order of the directory. It reads nothing but the end of the archive.
template <class = void>
std::vector<Entry> read_directory(ByteView archive, const Limits& limits) {
  const DirectoryPlace place = find_directory(archive);
  std::vector<Entry> entries;
  for (ByteView records = part(archive, place.offset, place.size); !records.empty();) {
    if (entries.size() == limits.max_entries) {
      fail(ErrorCode::limit, {"the archive exceeds the limit max_entries of ", limits.max_entries});
    }
    entries.push_back(take_entry(records));
  }
  if (entries.size() != place.count) {
    fail(ErrorCode::malformed, {"the ZIP directory has ", entries.size(), " entries, but declares ", place.count});
  }
  set_limits(entries, place.offset);
  return entries;
}

/// The stored or compressed bytes of an entry, behind its local header.
inline ByteView entry_data(ByteView archive, const Entry& entry) {
  const ByteView local = part(archive, entry.offset, entry.limit - entry.offset);
  const std::size_t name_size = number_at<std::uint16_t>(local, 26);
  if (number_at<std::uint32_t>(local, 0) != local_signature ||
      text_of(part(local, local_size, name_size)) != entry.name) {
    fail(ErrorCode::malformed, {"the local header does not match the ZIP directory"});
  }
  return part(local, local_size + name_size + number_at<std::uint16_t>(local, 28), entry.compressed_size);
}

}  // namespace exportserde::detail::zip

// ---- exportserde/zip/inflate.hpp
// Decompressing DEFLATE (RFC 1951) into a buffer whose size is known.

namespace exportserde::detail::zip {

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
  Bytes bytes(size);
  Inflater(compressed, bytes).run();
  return bytes;
}

}  // namespace exportserde::detail::zip

// ---- exportserde/zip/read.hpp
// Opening a ZIP archive as blobs that are located, inflated and checked when first read.

#include <mutex>

namespace exportserde::detail::zip {

class EntrySource final : public BlobSource {
 public:
  EntrySource(Blob archive, const Entry& entry, std::string shown_as, bool checks_on_access)
      : archive_(std::move(archive)),
        entry_(entry),
        shown_as_(std::move(shown_as)),
        checks_on_access_(checks_on_access) {}

  [[nodiscard]] std::size_t size() const override { return entry_.size; }

  [[nodiscard]] ByteView unchecked_bytes() const override {
    if (is_located_) return bytes_;
    const std::scoped_lock lock(mutex_);
    if (!is_located_) in_entry(shown_as_, [&] { locate(); });
    is_located_ = true;
    return bytes_;
  }

  [[nodiscard]] ByteView bytes() const override {
    if (checks_on_access_) check();
    return unchecked_bytes();
  }

  void check() const override {
    if (!is_checked_ && crc32(unchecked_bytes()) != entry_.crc) {
      in_entry(shown_as_, [] { fail(ErrorCode::checksum, {"the data is damaged: it does not match its CRC"}); });
    }
    is_checked_ = true;
  }

  [[nodiscard]] std::optional<std::uint32_t> crc() const override {
    return checks_on_access_ ? std::optional(entry_.crc) : std::nullopt;
  }

 private:
  void locate() const {
    bytes_ = entry_data(detail::unchecked_bytes(archive_), entry_);
    if (entry_.method == stored) return;
    inflated_ = inflate(bytes_, entry_.size);
    bytes_ = inflated_;
  }

  Blob archive_;
  Entry entry_;
  std::string shown_as_;
  bool checks_on_access_;

  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_located_ = false;
  mutable std::atomic<bool> is_checked_ = false;
  mutable ByteView bytes_;
  mutable Bytes inflated_;
};

/// An entry's name in UTF-8 and with forward slashes, whatever tool wrote it. Names that are not UTF-8 are in the
/// format's old default, code page 437.
inline std::string portable_name(std::string_view name) {
  constexpr std::u16string_view upper_half =
      u"\u00c7\u00fc\u00e9\u00e2\u00e4\u00e0\u00e5\u00e7\u00ea\u00eb\u00e8\u00ef\u00ee\u00ec\u00c4\u00c5"
      u"\u00c9\u00e6\u00c6\u00f4\u00f6\u00f2\u00fb\u00f9\u00ff\u00d6\u00dc\u00a2\u00a3\u00a5\u20a7\u0192"
      u"\u00e1\u00ed\u00f3\u00fa\u00f1\u00d1\u00aa\u00ba\u00bf\u2310\u00ac\u00bd\u00bc\u00a1\u00ab\u00bb"
      u"\u2591\u2592\u2593\u2502\u2524\u2561\u2562\u2556\u2555\u2563\u2551\u2557\u255d\u255c\u255b\u2510"
      u"\u2514\u2534\u252c\u251c\u2500\u253c\u255e\u255f\u255a\u2554\u2569\u2566\u2560\u2550\u256c\u2567"
      u"\u2568\u2564\u2565\u2559\u2558\u2552\u2553\u256b\u256a\u2518\u250c\u2588\u2584\u258c\u2590\u2580"
      u"\u03b1\u00df\u0393\u03c0\u03a3\u03c3\u00b5\u03c4\u03a6\u0398\u03a9\u03b4\u221e\u03c6\u03b5\u2229"
      u"\u2261\u00b1\u2265\u2264\u2320\u2321\u00f7\u2248\u00b0\u2219\u00b7\u221a\u207f\u00b2\u25a0\u00a0";
  const bool is_legacy = !is_utf8(name);
  std::string text;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_legacy && byte >= 0x80) {
      append_utf8(text, upper_half[byte - 0x80U]);
    } else {
      text += c == '\\' ? '/' : c;
    }
  }
  return text;
}

/// Opens the archives of one load, nested ones too, against one budget of inflated bytes.
class Opener {
 public:
  explicit Opener(const Limits& limits = {}, bool checks_on_access = true)
      : limits_(limits), inflation_left_(limits.max_inflated_bytes), checks_on_access_(checks_on_access) {}

  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// The files of an archive by name, without its folders. `outer` names the entry that holds it, if one does.
  template <class = void>
  Dict<Blob> open(const Blob& archive, std::string_view outer = {}) {
    Dict<Blob> files;
    for (const Entry& entry : in_entry(outer, [&] { return read_directory(unchecked_bytes(archive), limits_); })) {
      const std::string name = portable_name(entry.name);
      if (name.ends_with('/') && entry.size == 0) continue;
      const std::string shown_as = outer.empty() ? name : concat({outer, "!", name});
      in_entry(shown_as, [&] {
        admit(entry);
        if (files.contains(name)) fail(ErrorCode::malformed, {"the archive has two entries with this name"});
      });
      files[name] = Blob(std::make_shared<const EntrySource>(archive, entry, shown_as, checks_on_access_));
    }
    return files;
  }

 private:
  void admit(const Entry& entry) {
    if ((entry.flags & encrypted_flag) != 0) fail(ErrorCode::unsupported, {"the entry is encrypted"});
    if (entry.method != stored && entry.method != deflated) {
      fail(ErrorCode::unsupported,
           {"the entry has compression method ", entry.method, "; zip it again with deflate or none"});
    }
    if (entry.method == stored && entry.size != entry.compressed_size) {
      fail(ErrorCode::malformed, {"the entry is not compressed, but has two different sizes"});
    }
    const std::uint64_t allowed = 4 * entry.compressed_size;
    const std::uint64_t excess = entry.size > allowed ? entry.size - allowed : 0;
    if (excess > inflation_left_) {
      fail(ErrorCode::limit, {"inflating to ", entry.size, " bytes exceeds the limit max_inflated_bytes of ",
                              limits_.max_inflated_bytes});
    }
    inflation_left_ -= excess;
  }

  Limits limits_;
  std::size_t inflation_left_;
  bool checks_on_access_;
};

}  // namespace exportserde::detail::zip

// ---- exportserde/zip/write.hpp
// Laying out a ZIP archive as a list of blobs, so that payloads stream to the output without being copied.

namespace exportserde::detail::zip {

/// Writes stored entries whose data starts at a multiple of 64 bytes. The same entries always give the same bytes.
class Writer {
 public:
  /// `root` is put in front of every name.
  explicit Writer(std::string root = {}) : root_(std::move(root)) {}

  [[nodiscard]] bool contains(std::string_view name) const { return names_.contains(name); }

  void add(std::string_view name, std::string text) { add(name, Blob(std::move(text))); }
  void add(std::string_view name, const Blob& data) { add(name, Rope{data}); }
  void add(std::string_view name, const Rope& data) {
    const std::string full_name = concat({root_, name});
    if (full_name.size() > 0xFFFF) fail(ErrorCode::unsupported, {"the entry name ", quote(name), " is too long"});
    if (!names_.try_emplace(name).second)
      fail(ErrorCode::invalid_argument, {"two entries would be named ", quote(name)});
    const Item item{full_name, crc_of(data), size_of(data), size_};
    add_central_record(item);
    push(Blob(local_header(item)));
    for (const Blob& piece : data) push(piece);
  }

  [[nodiscard]] Rope finish() && {
    Bytes tail = std::move(directory_);
    const std::uint64_t count = names_.size();
    const std::uint64_t directory_size = tail.size();
    if (count >= 0xFFFF || size_ + directory_size >= see_zip64) {
      put(tail, end64_signature, std::uint64_t{end64_size - 12}, zip64_version, zip64_version, std::uint64_t{0}, count,
          count, directory_size, size_);
      put(tail, locator_signature, std::uint32_t{0}, size_ + directory_size, std::uint32_t{1});
    }
    const auto short_count = static_cast<std::uint16_t>(count < 0xFFFF ? count : 0xFFFF);
    put(tail, end_signature, std::uint32_t{0}, short_count, short_count, narrow(directory_size), narrow(size_), none);
    push(Blob(std::move(tail)));
    return std::move(pieces_);
  }

 private:
  struct Item {
    std::string_view name;
    std::uint32_t crc;
    std::uint64_t size;
    std::uint64_t offset;
  };

  static constexpr std::size_t alignment = 64;
  static constexpr std::uint16_t none = 0;
  static constexpr std::uint16_t plain_version = 20;
  static constexpr std::uint16_t zip64_version = 45;
  static constexpr std::uint16_t first_of_1980 = 0x21;  // The earliest date that the format has.
  static constexpr std::uint16_t padding_id = 0x4246;   // "FB", as PyTorch marks its padding.

  template <class... Numbers>
  static void put(Bytes& to, Numbers... numbers) {
    (append_le(to, numbers), ...);
  }

  static std::uint32_t narrow(std::uint64_t number) {
    return number < see_zip64 ? static_cast<std::uint32_t>(number) : see_zip64;
  }

  /// A payload that brings its CRC along is not read here. It is checked against that CRC when it is written.
  static std::uint32_t crc_of(const Rope& data) {
    if (data.size() == 1 && !data[0].empty()) {
      if (const std::optional<std::uint32_t> known = data[0].source()->crc()) return *known;
    }
    std::uint32_t crc = 0;
    for (const Blob& piece : data) crc = crc32(piece.bytes(), crc);
    return crc;
  }

  static Bytes zip64_extra(const Item& item, bool with_offset) {
    Bytes numbers;
    if (item.size >= see_zip64) put(numbers, item.size, item.size);
    if (with_offset && item.offset >= see_zip64) put(numbers, item.offset);
    Bytes extra;
    if (!numbers.empty()) put(extra, zip64_extra_id, static_cast<std::uint16_t>(numbers.size()));
    append(extra, numbers);
    return extra;
  }

  /// The fields that the local header and the central record have in common.
  static void put_description(Bytes& to, const Item& item, std::size_t extra_size) {
    const bool is_wide = item.size >= see_zip64 || item.offset >= see_zip64;
    put(to, is_wide ? zip64_version : plain_version, utf8_flag, stored, none, first_of_1980, item.crc,
        narrow(item.size), narrow(item.size), static_cast<std::uint16_t>(item.name.size()),
        static_cast<std::uint16_t>(extra_size));
  }

  static Bytes local_header(const Item& item) {
    Bytes extra = zip64_extra(item, false);
    const std::uint64_t unpadded = item.offset + local_size + item.name.size() + extra.size() + 4;
    const auto padding = static_cast<std::uint16_t>((alignment - unpadded % alignment) % alignment);
    put(extra, padding_id, padding);
    extra.resize(extra.size() + padding);
    Bytes header;
    put(header, local_signature);
    put_description(header, item, extra.size());
    append(header, bytes_of(item.name));
    append(header, extra);
    return header;
  }

  void add_central_record(const Item& item) {
    const Bytes extra = zip64_extra(item, true);
    put(directory_, central_signature, zip64_version);
    put_description(directory_, item, extra.size());
    put(directory_, none, none, none, std::uint32_t{0}, narrow(item.offset));  // No comment, disk or attributes.
    append(directory_, bytes_of(item.name));
    append(directory_, extra);
  }

  void push(Blob piece) {
    size_ += piece.size();
    pieces_.push_back(std::move(piece));
  }

  std::string root_;
  Dict<bool> names_;
  Rope pieces_;
  Bytes directory_;
  std::uint64_t size_ = 0;
};

}  // namespace exportserde::detail::zip

// ---- exportserde/schema.hpp
// PyTorch's export schema 8.20, and tree specs.

// ---- exportserde/schema/graph.hpp
// Graphs, their nodes and the arguments of those, as in PyTorch's export schema.

// ---- exportserde/schema/tensor_meta.hpp
// What PyTorch's export schema says about a tensor: its dtype, device, and sizes that may be symbolic.

// ---- exportserde/schema/tags.hpp
// The tags of the unions in PyTorch's export schema.

namespace exportserde {

// Of arguments, constants and sizes.
inline constexpr Tag<"as_bool"> as_bool;
inline constexpr Tag<"as_bools"> as_bools;
inline constexpr Tag<"as_complex"> as_complex;
inline constexpr Tag<"as_custom_obj"> as_custom_obj;
inline constexpr Tag<"as_device"> as_device;
inline constexpr Tag<"as_expr"> as_expr;
inline constexpr Tag<"as_float"> as_float;
inline constexpr Tag<"as_float_lists"> as_float_lists;
inline constexpr Tag<"as_floats"> as_floats;
inline constexpr Tag<"as_graph"> as_graph;
inline constexpr Tag<"as_int"> as_int;
inline constexpr Tag<"as_int_lists"> as_int_lists;
inline constexpr Tag<"as_ints"> as_ints;
inline constexpr Tag<"as_layout"> as_layout;
inline constexpr Tag<"as_memory_format"> as_memory_format;
inline constexpr Tag<"as_name"> as_name;
inline constexpr Tag<"as_nested_tensors"> as_nested_tensors;
inline constexpr Tag<"as_none"> as_none;
inline constexpr Tag<"as_operator"> as_operator;
inline constexpr Tag<"as_optional_tensor"> as_optional_tensor;
inline constexpr Tag<"as_optional_tensors"> as_optional_tensors;
inline constexpr Tag<"as_scalar_type"> as_scalar_type;
inline constexpr Tag<"as_string"> as_string;
inline constexpr Tag<"as_string_to_argument"> as_string_to_argument;
inline constexpr Tag<"as_strings"> as_strings;
inline constexpr Tag<"as_sym_bool"> as_sym_bool;
inline constexpr Tag<"as_sym_bools"> as_sym_bools;
inline constexpr Tag<"as_sym_float"> as_sym_float;
inline constexpr Tag<"as_sym_floats"> as_sym_floats;
inline constexpr Tag<"as_sym_int"> as_sym_int;
inline constexpr Tag<"as_sym_ints"> as_sym_ints;
inline constexpr Tag<"as_tensor"> as_tensor;
inline constexpr Tag<"as_tensors"> as_tensors;

// Of the inputs and outputs in a signature.
inline constexpr Tag<"buffer"> buffer;
inline constexpr Tag<"buffer_mutation"> buffer_mutation;
inline constexpr Tag<"constant_input"> constant_input;
inline constexpr Tag<"custom_obj"> custom_obj;
inline constexpr Tag<"gradient_to_parameter"> gradient_to_parameter;
inline constexpr Tag<"gradient_to_user_input"> gradient_to_user_input;
inline constexpr Tag<"loss_output"> loss_output;
inline constexpr Tag<"parameter"> parameter;
inline constexpr Tag<"parameter_mutation"> parameter_mutation;
inline constexpr Tag<"tensor_constant"> tensor_constant;
inline constexpr Tag<"token"> token;
inline constexpr Tag<"user_input"> user_input;
inline constexpr Tag<"user_input_mutation"> user_input_mutation;
inline constexpr Tag<"user_output"> user_output;

}  // namespace exportserde

namespace exportserde {

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size): PyTorch's names, and room for its later values
enum class ScalarType : std::int32_t {
  UNKNOWN = 0,
  BYTE = 1,
  CHAR = 2,
  SHORT = 3,
  INT = 4,
  LONG = 5,
  HALF = 6,
  FLOAT = 7,
  DOUBLE = 8,
  COMPLEXHALF = 9,
  COMPLEXFLOAT = 10,
  COMPLEXDOUBLE = 11,
  BOOL = 12,
  BFLOAT16 = 13,
  UINT16 = 28,
  FLOAT8E4M3FN = 29,
  FLOAT8E5M2 = 30,
  FLOAT8E4M3FNUZ = 31,
  FLOAT8E5M2FNUZ = 32,
  FLOAT8E8M0FNU = 33,
  UINT32 = 34,
  UINT64 = 35,
};

enum class Layout : std::int32_t {
  Unknown = 0,
  SparseCoo = 1,
  SparseCsr = 2,
  SparseCsc = 3,
  SparseBsr = 4,
  SparseBsc = 5,
  _mkldnn = 6,
  Strided = 7,
};

enum class MemoryFormat : std::int32_t {
  Unknown = 0,
  ContiguousFormat = 1,
  ChannelsLast = 2,
  ChannelsLast3d = 3,
  PreserveFormat = 4,
};
// NOLINTEND(readability-identifier-naming, performance-enum-size)

/// A label only: a file that names `cuda` opens on any machine.
struct Device {
  std::string type{};
  std::optional<std::int64_t> index{};
  static constexpr Ids<10, defaulted(20)> ids{};
};

struct SymExprHint : Union<Case<as_int, std::int64_t, 10>, Case<as_bool, bool, 20>, Case<as_float, double, 30>> {
  using Union::Union;
};

/// An expression over size symbols, and its value for the example inputs.
struct SymExpr {
  std::string expr_str{};
  std::optional<SymExprHint> hint{};
  static constexpr Ids<10, defaulted(20)> ids{};
};

struct SymInt : Union<Case<as_expr, SymExpr, 10>, Case<as_int, std::int64_t, 20>> {
  using Union::Union;
};

struct SymFloat : Union<Case<as_expr, SymExpr, 10>, Case<as_float, double, 20>> {
  using Union::Union;
};

struct SymBool : Union<Case<as_expr, SymExpr, 10>, Case<as_bool, bool, 20>> {
  using Union::Union;
};

struct TensorMeta {
  ScalarType dtype{};
  std::vector<SymInt> sizes{};
  bool requires_grad{};
  Device device{};
  std::vector<SymInt> strides{};
  SymInt storage_offset{as_int, 0};
  Layout layout = Layout::Strided;
  static constexpr Ids<10, 20, 30, 40, 50, 60, 70> ids{};
};

}  // namespace exportserde

namespace exportserde {

struct Graph;

/// The name of a value in `Graph::sym_int_values`, or a literal that stands beside such names in a list.
struct SymIntArgument : Union<Case<as_name, std::string, 10>, Case<as_int, std::int64_t, 20>> {
  using Union::Union;
};

struct SymFloatArgument : Union<Case<as_name, std::string, 10>, Case<as_float, double, 20>> {
  using Union::Union;
};

struct SymBoolArgument : Union<Case<as_name, std::string, 10>, Case<as_bool, bool, 20>> {
  using Union::Union;
};

struct TensorArgument {
  std::string name{};
  static constexpr Ids<10> ids{};
};

struct TokenArgument {
  std::string name{};
  static constexpr Ids<10> ids{};
};

struct OptionalTensorArgument : Union<Case<as_tensor, TensorArgument, 20>, Case<as_none, bool, 10>> {
  using Union::Union;
};

/// A subgraph of a higher-order call, such as a branch of `cond`.
struct GraphArgument {
  std::string name{};
  Box<Graph> graph{};
  static constexpr Ids<10, 20> ids{};
};

struct CustomObjArgument {
  std::string name{};
  std::string class_fqn{};
  static constexpr Ids<10, 20> ids{};
};

struct ComplexValue {
  double real{};
  double imag{};
  static constexpr Ids<10, 20> ids{};
};

/// A literal, a reference to values by name, or a subgraph. PyTorch writes `None` as `{as_none, true}`.
// clang-format off
struct Argument : Union<Case<as_none, bool, 10>,
                        Case<as_tensor, TensorArgument, 20>,
                        Case<as_tensors, std::vector<TensorArgument>, 30>,
                        Case<as_int, std::int64_t, 50>,
                        Case<as_ints, std::vector<std::int64_t>, 70>,
                        Case<as_float, double, 80>,
                        Case<as_floats, std::vector<double>, 90>,
                        Case<as_string, std::string, 100>,
                        Case<as_strings, std::vector<std::string>, 101>,
                        Case<as_sym_int, SymIntArgument, 110>,
                        Case<as_sym_ints, std::vector<SymIntArgument>, 120>,
                        Case<as_scalar_type, ScalarType, 130>,
                        Case<as_memory_format, MemoryFormat, 140>,
                        Case<as_layout, Layout, 150>,
                        Case<as_device, Device, 160>,
                        Case<as_bool, bool, 170>,
                        Case<as_bools, std::vector<bool>, 180>,
                        Case<as_sym_bool, SymBoolArgument, 182>,
                        Case<as_sym_bools, std::vector<SymBoolArgument>, 184>,
                        Case<as_graph, GraphArgument, 200>,
                        Case<as_optional_tensors, std::vector<OptionalTensorArgument>, 190>,
                        Case<as_custom_obj, CustomObjArgument, 210>,
                        Case<as_operator, std::string, 220>,
                        Case<as_sym_float, SymFloatArgument, 230>,
                        Case<as_sym_floats, std::vector<SymFloatArgument>, 240>,
                        Case<as_optional_tensor, OptionalTensorArgument, 250>,
                        Case<as_complex, ComplexValue, 260>,
                        Case<as_nested_tensors, std::vector<std::vector<TensorArgument>>, 270>,
                        Case<as_int_lists, std::vector<std::vector<std::int64_t>>, 280>,
                        Case<as_string_to_argument, Dict<Argument>, 290>,
                        Case<as_float_lists, std::vector<std::vector<double>>, 300>> {
  using Union::Union;
};
// clang-format on

// NOLINTNEXTLINE(readability-identifier-naming, performance-enum-size): as the enums of tensor_meta.hpp
enum class ArgumentKind : std::int32_t { UNKNOWN = 0, POSITIONAL = 1, KEYWORD = 2 };

struct NamedArgument {
  std::string name{};  ///< From the operator's signature; empty for the arguments of a higher-order call.
  Argument arg{};
  std::optional<ArgumentKind> kind{};
  static constexpr Ids<10, 20, defaulted(30)> ids{};
};

/// One call. Arguments that have their default value are usually left out.
struct Node {
  std::string target{};
  std::vector<NamedArgument> inputs{};
  std::vector<Argument> outputs{};
  Dict<std::string> metadata{};
  std::optional<bool> is_hop_single_tensor_return{};
  std::optional<std::string> name{};
  static constexpr Ids<10, 20, 30, 40, defaulted(50), defaulted(60)> ids{};
};

/// Calls in the order in which they run, and a table that describes the values of each kind.
struct Graph {
  std::vector<Argument> inputs{};
  std::vector<Argument> outputs{};
  std::vector<Node> nodes{};
  Dict<TensorMeta> tensor_values{};
  Dict<SymInt> sym_int_values{};
  Dict<SymBool> sym_bool_values{};
  bool is_single_tensor_return = false;  ///< A subgraph returns its one tensor itself, not in a tuple.
  Dict<CustomObjArgument> custom_obj_values{};
  Dict<SymFloat> sym_float_values{};
  static constexpr Ids<10, 20, 30, 40, 50, 60, defaulted(70), defaulted(80), defaulted(90)> ids{};
};

}  // namespace exportserde

// ---- exportserde/schema/nested.hpp
// A caller's nested values, and their conversion to and from the flat lists of a graph.

// ---- exportserde/schema/tree_keys.hpp
// How the children of a tree spec are addressed, and the paths to its leaves.

// ---- exportserde/schema/tree_spec.hpp
// The nesting of a module's inputs or outputs, and the string in which PyTorch stores it.

namespace exportserde {

/// A leaf, which stands for one input or output of the graph, or a container of further specs.
///
/// Two keys of `metadata` have a meaning. `namedtuple_fields` holds the field names of a namedtuple as a JSON list.
/// `context_form` is `json` where the file has something other than a string as the context, which is then that JSON
/// text. PyTorch's string has no room for other keys, so only the structured form keeps them.
struct TreeSpec {
  std::optional<std::string> type{};  ///< The container's registered name, such as `builtins.dict`; unset for a leaf.
  std::string context{};              ///< What the container needs beside its children, such as a dict's keys.
  std::vector<TreeSpec> children_spec{};
  Dict<std::string> metadata{};
  static constexpr Ids<10, 20, 30, defaulted(40)> ids{};
};

namespace detail {

inline constexpr std::string_view tuple_type = "builtins.tuple";
inline constexpr std::string_view list_type = "builtins.list";
inline constexpr std::string_view dict_type = "builtins.dict";
inline constexpr std::string_view namedtuple_type = "collections.namedtuple";
inline constexpr std::string_view namedtuple_fields_key = "namedtuple_fields";
inline constexpr std::string_view context_form_key = "context_form";
inline constexpr std::int64_t tree_spec_protocol = 1;

template <class = void>
TreeSpec tree_spec_from(const Json& node) {
  TreeSpec spec;
  if (node.get<Json::Object>().size() > 3) fail(ErrorCode::unsupported, {"a node has unknown keys"});
  if (!node.at("type").is_null()) spec.type = node.at("type").get<std::string>();
  const Json& context = node.at("context");
  if (context.is<std::string>()) {
    spec.context = context.get<std::string>();
  } else if (spec.type || !context.is_null()) {
    spec.context = to_json(context);
    spec.metadata[context_form_key] = "json";
    const Json* fields = spec.type == namedtuple_type ? context.find("fields") : nullptr;
    if (fields != nullptr) spec.metadata[namedtuple_fields_key] = to_json(*fields);
  }
  for (const Json& child : node.at("children_spec").get<Json::List>())
    spec.children_spec.push_back(tree_spec_from(child));
  return spec;
}

template <class = void>
Json tree_spec_json(const TreeSpec& spec) {
  Json::Object node;
  node["type"] = spec.type ? Json(*spec.type) : Json();
  if (spec.metadata.contains(context_form_key)) {
    node["context"] = from_json<Json>(spec.context);
  } else {
    node["context"] = spec.type || !spec.context.empty() ? Json(spec.context) : Json();
  }
  Json::List children;
  for (const TreeSpec& child : spec.children_spec) children.push_back(tree_spec_json(child));
  node["children_spec"] = std::move(children);
  return node;
}

}  // namespace detail

/// PyTorch keeps a tree spec as JSON inside a string: `[1, {"type": ..., "context": ..., "children_spec": [...]}]`.
template <>
struct StoredAs<TreeSpec> {
  using Type = std::string;

  template <class = void>
  static std::string store(const TreeSpec& spec) {
    return detail::concat({"[", detail::tree_spec_protocol, ", ", to_json(detail::tree_spec_json(spec)), "]"});
  }

  template <class = void>
  static TreeSpec load(const std::string& text) {
    try {
      const Json document = from_json<Json>(text);
      const auto protocol = document.at(0).get<std::int64_t>();
      if (protocol != detail::tree_spec_protocol) detail::fail(ErrorCode::unsupported, {"unknown protocol ", protocol});
      return detail::tree_spec_from(document.at(1));
    } catch (const Error& error) {
      detail::fail(error.code(), {"invalid tree spec: ", error.message()});
    }
  }
};

}  // namespace exportserde

namespace exportserde {
namespace detail {

/// A context is the container's own business, so one that is not JSON is no error: it gives null.
template <class = void>
Json parsed_or_null(std::string_view text) {
  try {
    return from_json<Json>(text);
  } catch (const Error&) {
    return {};
  }
}

template <class = void>
std::optional<std::vector<std::string>> names_in(const Json& list, std::size_t count) {
  const auto* items = list.get_if<Json::List>();
  if (items == nullptr || items->size() != count) return {};
  std::vector<std::string> names;
  for (const Json& item : *items) {
    if (!item.is<std::string>()) return {};
    names.push_back(item.get<std::string>());
  }
  return names;
}

}  // namespace detail

/// The name of each child of a namedtuple or a dataclass. Nothing for another spec, or if the file lacks the names.
template <class = void>
[[nodiscard]] std::optional<std::vector<std::string>> field_names(const TreeSpec& spec) {
  const std::size_t count = spec.children_spec.size();
  if (const std::string* names = spec.metadata.find(detail::namedtuple_fields_key)) {
    return detail::names_in(detail::parsed_or_null(*names), count);
  }
  // A dataclass has [fields with a child, fields that were None]; PyTorch 2.1 put the class in front.
  const Json context = detail::parsed_or_null(spec.context);
  const auto* parts = context.get_if<Json::List>();
  if (parts == nullptr || parts->size() < 2 || parts->size() > 3 || !parts->back().is<Json::List>()) return {};
  if (spec.type == detail::dict_type || spec.type == "collections.OrderedDict") return {};
  return detail::names_in((*parts)[parts->size() - 2], count);
}

/// The key of each child of a mapping: a dict of any kind, or a class that flattens like one, such as Hugging Face's
/// outputs. Keys are usually strings or integers. Nothing for another spec.
template <class = void>
[[nodiscard]] std::optional<std::vector<Json>> dict_keys(const TreeSpec& spec) {
  if (!spec.type || spec.type == detail::namedtuple_type || field_names(spec)) return {};
  const Json context = detail::parsed_or_null(spec.context);
  const Json* wrapped = context.find("dict_context");
  const auto* keys = (wrapped != nullptr ? *wrapped : context).get_if<Json::List>();
  if (keys == nullptr || keys->size() != spec.children_spec.size()) return {};
  return *keys;
}

[[nodiscard]] inline std::size_t leaf_count(const TreeSpec& spec) {
  std::size_t count = spec.type ? 0 : 1;
  for (const TreeSpec& child : spec.children_spec) count += leaf_count(child);
  return count;
}

namespace detail {

/// A dict key as Python source would have it: `"mask"`, `7` or `Side.LEFT`.
template <class = void>
std::string key_literal(const Json& key) {
  if (key.is<std::string>()) return quote(key.get<std::string>());
  if (key.is<bool>()) return key.get<bool>() ? "True" : "False";
  if (key.is_null()) return "None";
  const Json* type = key.find("fqn");
  const Json* name = key.find("name");
  if (type == nullptr || name == nullptr || !type->is<std::string>() || !name->is<std::string>()) return to_json(key);
  const auto& qualified = type->get<std::string>();
  return concat({qualified.substr(qualified.rfind(':') + 1), ".", name->get<std::string>()});
}

/// The step from a spec to each of its children: `.name`, `["key"]` or `[0]`.
template <class = void>
std::vector<std::string> child_steps(const TreeSpec& spec) {
  std::vector<std::string> steps;
  if (const auto names = field_names(spec)) {
    for (const std::string& name : *names) steps.push_back("." + name);
  } else if (const auto keys = dict_keys(spec)) {
    for (const Json& key : *keys) steps.push_back(concat({"[", key_literal(key), "]"}));
  } else {
    for (std::size_t i = 0; i < spec.children_spec.size(); ++i) steps.push_back(index_step(i));
  }
  return steps;
}

/// One long key above many leaves would otherwise take memory out of all proportion to the file.
inline constexpr std::size_t max_path_size = 4096;

template <class = void>
void add_leaf_paths(const TreeSpec& spec, const std::string& path, std::vector<std::string>& paths) {
  if (path.size() > max_path_size)
    fail(ErrorCode::limit, {"a path in a tree spec is longer than ", max_path_size, " bytes"});
  if (!spec.type) paths.push_back(path);
  if (spec.children_spec.empty()) return;
  const std::vector<std::string> steps = child_steps(spec);
  for (std::size_t i = 0; i < steps.size(); ++i) add_leaf_paths(spec.children_spec[i], path + steps[i], paths);
}

}  // namespace detail

/// The way to each leaf, in the order of the graph's values: `[0]["a"]`, `.logits`, or empty for a lone leaf.
template <class = void>
[[nodiscard]] std::vector<std::string> leaf_paths(const TreeSpec& spec) {
  std::vector<std::string> paths;
  detail::add_leaf_paths(spec, "", paths);
  return paths;
}

/// `leaf_paths` for an `in_spec`, with its two halves named: `args[0]["a"]`, `kwargs["mask"]`.
template <class = void>
[[nodiscard]] std::vector<std::string> input_paths(const TreeSpec& in_spec) {
  if (in_spec.type != detail::tuple_type || in_spec.children_spec.size() != 2) return leaf_paths(in_spec);
  std::vector<std::string> paths;
  detail::add_leaf_paths(in_spec.children_spec[0], "args", paths);
  detail::add_leaf_paths(in_spec.children_spec[1], "kwargs", paths);
  return paths;
}

/// The spec as a Python expression with `*` for each leaf: `((*, {"a": *}), Span(start=*, end=*))`.
template <class = void>
[[nodiscard]] std::string to_string(const TreeSpec& spec) {
  if (!spec.type) return "*";
  const auto names = field_names(spec);
  const auto keys = dict_keys(spec);
  std::string items;
  for (std::size_t i = 0; i < spec.children_spec.size(); ++i) {
    if (i != 0) items += ", ";
    if (names) items += (*names)[i] + "=";
    if (keys) items += detail::key_literal((*keys)[i]) + ": ";
    items += to_string(spec.children_spec[i]);
  }
  if (keys) items = detail::concat({"{", items, "}"});
  if (spec.type == detail::dict_type) return items;
  if (spec.type == detail::list_type) return detail::concat({"[", items, "]"});
  if (spec.type == detail::tuple_type) return detail::concat({"(", items, spec.children_spec.size() == 1 ? ",)" : ")"});
  const bool is_named = spec.type == detail::namedtuple_type && !spec.metadata.contains(detail::context_form_key);
  return detail::concat({is_named ? spec.context : *spec.type, "(", items, ")"});
}

}  // namespace exportserde

namespace exportserde {

/// A leaf of any type, a sequence, or a mapping. A mapping stands for a dict, a dataclass or a namedtuple; a key
/// that is no string is spelled as in a path (`7`, `Side.LEFT`).
template <class Leaf>
class Nested {
 public:
  using Sequence = std::vector<Nested>;
  using Mapping = Dict<Nested>;

  /// An empty sequence.
  Nested() = default;
  Nested(Leaf value) : leaf_(std::move(value)) {}  // NOLINT(*-explicit-*): leaves are written bare
  static Nested sequence(Sequence items) {
    Nested nested;
    nested.items_ = std::move(items);
    return nested;
  }
  static Nested mapping(Mapping members) {
    Nested nested;
    nested.members_ = std::move(members);
    nested.is_mapping_ = true;
    return nested;
  }

  [[nodiscard]] bool is_leaf() const { return leaf_.has_value(); }
  [[nodiscard]] bool is_mapping() const { return is_mapping_; }
  /// Empty unless this is a sequence.
  [[nodiscard]] const Sequence& items() const { return items_; }
  /// Empty unless this is a mapping.
  [[nodiscard]] const Mapping& members() const { return members_; }

  // These three throw if there is no such part.
  [[nodiscard]] const Leaf& leaf() const {
    if (!leaf_) detail::fail(ErrorCode::invalid_argument, {"expected a leaf, found a container"});
    return *leaf_;
  }
  const Nested& operator[](std::string_view key) const { return members_.at(key); }
  const Nested& operator[](std::size_t index) const {
    if (index >= items_.size()) detail::fail(ErrorCode::invalid_argument, {"there is no item ", index});
    return items_[index];
  }

 private:
  std::optional<Leaf> leaf_;
  Sequence items_;
  Mapping members_;
  bool is_mapping_ = false;
};

namespace detail {

template <class = void>
std::optional<std::vector<std::string>> mapping_keys(const TreeSpec& spec) {
  const auto keys = dict_keys(spec);
  if (!keys) return field_names(spec);
  std::vector<std::string> names;
  for (const Json& key : *keys) names.push_back(key.is<std::string>() ? key.get<std::string>() : key_literal(key));
  return names;
}

template <class Leaf>
void flatten_into(const TreeSpec& spec, const Nested<Leaf>& value, const std::string& path, std::vector<Leaf>& leaves) {
  const auto mismatch = [&](Pieces message) { throw Error(ErrorCode::invalid_argument, concat(message), path); };
  if (!spec.type && !value.is_leaf()) mismatch({"expected a leaf, found a container"});
  if (!spec.type) return leaves.push_back(value.leaf());
  if (value.is_leaf()) mismatch({"expected ", to_string(spec), ", found a leaf"});

  const auto keys = mapping_keys(spec);
  const std::size_t count = spec.children_spec.size();
  const std::vector<std::string> steps = child_steps(spec);
  if (value.is_mapping()) {
    if (!keys) return mismatch({"expected ", to_string(spec), ", found a mapping"});
    for (std::size_t i = 0; i < count; ++i) {
      if (!value.members().contains((*keys)[i])) mismatch({"missing key ", quote((*keys)[i])});
      flatten_into(spec.children_spec[i], value[(*keys)[i]], path + steps[i], leaves);
    }
    if (value.members().size() == count) return;
    for (const auto& member : value.members()) {
      if (position_of(*keys, member.first) == count) mismatch({"unexpected key ", quote(member.first)});
    }
  } else {
    if (keys && count != 0 && spec.type != namedtuple_type)
      mismatch({"expected ", to_string(spec), ", found a sequence"});
    if (value.items().size() != count) mismatch({"expected ", count, " items, found ", value.items().size()});
    for (std::size_t i = 0; i < count; ++i) flatten_into(spec.children_spec[i], value[i], path + steps[i], leaves);
  }
}

template <class Leaf>
Nested<Leaf> unflatten_from(const TreeSpec& spec, std::vector<Leaf>& leaves, std::size_t& next) {
  if (!spec.type) return Nested<Leaf>(std::move(leaves[next++]));
  typename Nested<Leaf>::Sequence items;
  for (const TreeSpec& child : spec.children_spec) items.push_back(unflatten_from(child, leaves, next));
  const auto keys = mapping_keys(spec);
  if (!keys) return Nested<Leaf>::sequence(std::move(items));
  typename Nested<Leaf>::Mapping members;
  for (std::size_t i = 0; i < items.size(); ++i) members[(*keys)[i]] = std::move(items[i]);
  if (members.size() != items.size()) fail(ErrorCode::unsupported, {"two keys are spelled alike in ", to_string(spec)});
  return Nested<Leaf>::mapping(std::move(members));
}

}  // namespace detail

/// The leaves of `value` in the order of `spec`. Keys match in any order, and a namedtuple also takes a sequence.
/// Throws, with the path, where the two differ in shape.
template <class Leaf>
[[nodiscard]] std::vector<Leaf> flatten(const TreeSpec& spec, const Nested<Leaf>& value) {
  std::vector<Leaf> leaves;
  detail::flatten_into(spec, value, "", leaves);
  return leaves;
}

/// The inverse of `flatten`. Throws unless there is one value for each leaf.
template <class Leaf>
[[nodiscard]] Nested<Leaf> unflatten(const TreeSpec& spec, std::vector<Leaf> leaves) {
  if (leaves.size() != leaf_count(spec)) {
    detail::fail(ErrorCode::invalid_argument,
                 {to_string(spec), " has ", leaf_count(spec), " leaves, not ", leaves.size()});
  }
  std::size_t next = 0;
  return detail::unflatten_from(spec, leaves, next);
}

}  // namespace exportserde

// ---- exportserde/schema/packaging.hpp
// The records of PyTorch's export schema that describe the rest of a package: payloads and compiled code.

namespace exportserde {

struct PayloadMeta {
  std::string path_name{};
  bool is_param{};
  bool use_pickle{};  ///< For a tensor subclass or a custom object.
  std::optional<TensorMeta> tensor_meta{};
  static constexpr Ids<10, 20, 30, 40> ids{};
};

/// The index of a model's weights, or of its constants, by name.
struct PayloadConfig {
  Dict<PayloadMeta> config{};
  static constexpr Ids<10> ids{};
};

struct AOTInductorModelPickleData {
  std::string library_basename{};
  std::vector<std::string> input_names{};
  std::vector<std::string> output_names{};
  std::optional<std::int64_t> floating_point_input_dtype{};
  std::optional<std::int64_t> floating_point_output_dtype{};
  std::optional<bool> aot_inductor_model_is_cpu{};
  static constexpr Ids<1, 2, 3, defaulted(4), defaulted(5), defaulted(6)> ids{};
};

struct ExternKernelNode {
  std::string name{};
  Node node{};
  static constexpr Ids<10, 20> ids{};
};

struct ExternKernelNodes {
  std::vector<ExternKernelNode> nodes{};
  static constexpr Ids<10> ids{};
};

}  // namespace exportserde

// ---- exportserde/schema/program.hpp
// The root of PyTorch's export schema.

// ---- exportserde/schema/signature.hpp
// What each input and output of a graph stands for, as in PyTorch's export schema.

namespace exportserde {

struct UserInputSpec {
  Argument arg{};
  static constexpr Ids<10> ids{};
};

// clang-format off
struct ConstantValue : Union<Case<as_none, bool, 10>,
                             Case<as_int, std::int64_t, 20>,
                             Case<as_float, double, 30>,
                             Case<as_string, std::string, 40>,
                             Case<as_bool, bool, 50>> {
  using Union::Union;
};
// clang-format on

/// An input that must have the value that it had at export.
struct InputToConstantInputSpec {
  std::string name{};
  ConstantValue value{};
  static constexpr Ids<10, 20> ids{};
};

struct InputToParameterSpec {
  TensorArgument arg{};
  std::string parameter_name{};
  static constexpr Ids<10, 20> ids{};
};

/// The data of a buffer that is not persistent is among the constants, not in the state dict.
struct InputToBufferSpec {
  TensorArgument arg{};
  std::string buffer_name{};
  bool persistent{};
  static constexpr Ids<10, 20, 30> ids{};
};

struct InputToTensorConstantSpec {
  TensorArgument arg{};
  std::string tensor_constant_name{};
  static constexpr Ids<10, 20> ids{};
};

struct InputToCustomObjSpec {
  CustomObjArgument arg{};
  std::string custom_obj_name{};
  static constexpr Ids<10, 20> ids{};
};

struct InputTokenSpec {
  TokenArgument arg{};
  static constexpr Ids<10> ids{};
};

// clang-format off
struct InputSpec : Union<Case<user_input, UserInputSpec, 10>,
                         Case<parameter, InputToParameterSpec, 20>,
                         Case<buffer, InputToBufferSpec, 30>,
                         Case<tensor_constant, InputToTensorConstantSpec, 40>,
                         Case<custom_obj, InputToCustomObjSpec, 50>,
                         Case<token, InputTokenSpec, 70>,
                         Case<constant_input, InputToConstantInputSpec, 60>> {
  using Union::Union;
};
// clang-format on

struct UserOutputSpec {
  Argument arg{};
  static constexpr Ids<10> ids{};
};

struct LossOutputSpec {
  TensorArgument arg{};
  static constexpr Ids<10> ids{};
};

struct BufferMutationSpec {
  TensorArgument arg{};
  std::string buffer_name{};
  static constexpr Ids<10, 20> ids{};
};

struct ParameterMutationSpec {
  TensorArgument arg{};
  std::string parameter_name{};
  static constexpr Ids<10, 20> ids{};
};

struct GradientToParameterSpec {
  TensorArgument arg{};
  std::string parameter_name{};
  static constexpr Ids<10, 20> ids{};
};

struct GradientToUserInputSpec {
  TensorArgument arg{};
  std::string user_input_name{};
  static constexpr Ids<10, 20> ids{};
};

struct UserInputMutationSpec {
  TensorArgument arg{};
  std::string user_input_name{};
  static constexpr Ids<10, 20> ids{};
};

struct OutputTokenSpec {
  TokenArgument arg{};
  static constexpr Ids<10> ids{};
};

// clang-format off
struct OutputSpec : Union<Case<user_output, UserOutputSpec, 10>,
                          Case<loss_output, LossOutputSpec, 20>,
                          Case<buffer_mutation, BufferMutationSpec, 30>,
                          Case<gradient_to_parameter, GradientToParameterSpec, 40>,
                          Case<gradient_to_user_input, GradientToUserInputSpec, 50>,
                          Case<user_input_mutation, UserInputMutationSpec, 60>,
                          Case<token, OutputTokenSpec, 70>,
                          Case<parameter_mutation, ParameterMutationSpec, 80>> {
  using Union::Union;
};
// clang-format on

/// Parallel to the inputs and outputs of the graph.
struct GraphSignature {
  std::vector<InputSpec> input_specs{};
  std::vector<OutputSpec> output_specs{};
  static constexpr Ids<10, 20> ids{};
};

}  // namespace exportserde

namespace exportserde {

/// Inclusive bounds of a size; an unset one is no bound.
struct RangeConstraint {
  std::optional<std::int64_t> min_val{};
  std::optional<std::int64_t> max_val{};
  static constexpr Ids<10, 20> ids{};
};

struct ModuleCallSignature {
  std::vector<Argument> inputs{};
  std::vector<Argument> outputs{};
  TreeSpec in_spec{};  ///< A tuple of the positional arguments and the keyword arguments.
  TreeSpec out_spec{};
  std::optional<std::vector<std::string>> forward_arg_names{};
  static constexpr Ids<10, 20, 30, 40, defaulted(50)> ids{};
};

/// A module of the original model. The root has an empty `fqn` and always a signature.
struct ModuleCallEntry {
  std::string fqn{};
  std::optional<ModuleCallSignature> signature{};
  static constexpr Ids<10, defaulted(30)> ids{};
};

struct NamedTupleDef {
  std::vector<std::string> field_names{};
  static constexpr Ids<10> ids{};
};

struct GraphModule {
  Graph graph{};
  GraphSignature signature{};
  std::vector<ModuleCallEntry> module_call_graph{};
  Dict<std::string> metadata{};
  Dict<NamedTupleDef> treespec_namedtuple_fields{};
  static constexpr Ids<10, 50, 60, defaulted(40), defaulted(70)> ids{};

  /// Copies field names from `treespec_namedtuple_fields` into the tree specs.
  template <class = void>
  void after_read();
  /// Adds field names that only the tree specs have to `treespec_namedtuple_fields`. Throws if the two disagree.
  template <class = void>
  [[nodiscard]] std::optional<GraphModule> before_write() const;
};

/// By default, the version of the schema that these records follow.
struct SchemaVersion {
  std::int64_t major = 8;
  std::int64_t minor = 20;
  static constexpr Ids<10, 20> ids{};
};

struct ExportedProgram {
  GraphModule graph_module{};
  Dict<std::int64_t> opset_version{};
  Dict<RangeConstraint> range_constraints{};  ///< By symbol, or by an expression such as `2*s0`.
  SchemaVersion schema_version{};
  std::vector<std::string> verifiers{};
  std::string torch_version = "<=2.4";
  std::vector<std::string> guards_code{};  ///< Python source, which PyTorch runs and this library never does.
  static constexpr Ids<10, 20, 30, 60, defaulted(70), defaulted(80), defaulted(90)> ids{};
};

namespace detail {

/// Calls `function` with every node of every tree spec of a graph module, parents first.
template <class Module, class Function>
void for_each_tree_node(Module& module, Function function) {
  const auto walk = [&](const auto& self, auto& spec) -> void {
    function(spec);
    for (auto& child : spec.children_spec) self(self, child);
  };
  for (auto& entry : module.module_call_graph) {
    if (!entry.signature) continue;
    walk(walk, entry.signature->in_spec);
    walk(walk, entry.signature->out_spec);
  }
}

/// Whether `spec` is a namedtuple that is known by its registered name, which is then its context.
inline bool is_registered_namedtuple(const TreeSpec& spec) {
  return spec.type == namedtuple_type && !spec.metadata.contains(context_form_key);
}

[[noreturn]] inline void fail_namedtuple_conflict(const TreeSpec& spec, const NamedTupleDef& known) {
  fail(ErrorCode::invalid_argument,
       {"the namedtuple ", quote(spec.context), " has the fields ", spec.metadata.at(namedtuple_fields_key),
        " in a tree spec, but ", to_json(known.field_names), " in treespec_namedtuple_fields"});
}

}  // namespace detail

template <class>
void GraphModule::after_read() {
  detail::for_each_tree_node(*this, [&](TreeSpec& spec) {
    const NamedTupleDef* known = treespec_namedtuple_fields.find(spec.context);
    if (known == nullptr || !detail::is_registered_namedtuple(spec)) return;
    if (const std::string* own = spec.metadata.find(detail::namedtuple_fields_key)) {
      if (from_json<std::vector<std::string>>(*own) != known->field_names)
        detail::fail_namedtuple_conflict(spec, *known);
    } else if (known->field_names.size() == spec.children_spec.size()) {
      spec.metadata[detail::namedtuple_fields_key] = to_json(known->field_names);
    }
  });
}

template <class>
std::optional<GraphModule> GraphModule::before_write() const {
  Dict<NamedTupleDef> table = treespec_namedtuple_fields;
  detail::for_each_tree_node(*this, [&](const TreeSpec& spec) {
    const std::string* own = spec.metadata.find(detail::namedtuple_fields_key);
    if (own == nullptr || !detail::is_registered_namedtuple(spec)) return;
    const auto names = from_json<std::vector<std::string>>(*own);
    const auto [known, is_new] = table.try_emplace(spec.context);
    if (is_new) known->second.field_names = names;
    if (known->second.field_names != names) detail::fail_namedtuple_conflict(spec, known->second);
  });
  if (table.size() == treespec_namedtuple_fields.size()) return {};
  GraphModule completed = *this;
  completed.treespec_namedtuple_fields = std::move(table);
  return completed;
}

}  // namespace exportserde

// ---- exportserde/schema/tree_builders.hpp
// Making tree specs as PyTorch would. A leaf is `TreeSpec{}`.

namespace exportserde {

template <class = void>
[[nodiscard]] TreeSpec tuple_spec(std::vector<TreeSpec> items) {
  return {.type = std::string(detail::tuple_type), .context = "null", .children_spec = std::move(items)};
}

template <class = void>
[[nodiscard]] TreeSpec list_spec(std::vector<TreeSpec> items) {
  return {.type = std::string(detail::list_type), .context = "null", .children_spec = std::move(items)};
}

template <class = void>
[[nodiscard]] TreeSpec dict_spec(Dict<TreeSpec> items) {
  TreeSpec spec{.type = std::string(detail::dict_type)};
  std::vector<std::string> keys;
  for (auto& [key, child] : items) {
    keys.push_back(key);
    spec.children_spec.push_back(std::move(child));
  }
  spec.context = to_json(keys);
  return spec;
}

/// `name` is the `serialized_type_name` under which the class is registered with PyTorch.
template <class = void>
[[nodiscard]] TreeSpec namedtuple_spec(std::string name, Dict<TreeSpec> fields) {
  TreeSpec spec = dict_spec(std::move(fields));
  spec.type = detail::namedtuple_type;
  spec.metadata[detail::namedtuple_fields_key] = std::exchange(spec.context, std::move(name));
  return spec;
}

/// An `in_spec`.
template <class = void>
[[nodiscard]] TreeSpec call_spec(std::vector<TreeSpec> args, Dict<TreeSpec> kwargs = {}) {
  return tuple_spec({tuple_spec(std::move(args)), dict_spec(std::move(kwargs))});
}

}  // namespace exportserde

// ---- exportserde/tensor.hpp
// Tensors as views of shared storages.

// ---- exportserde/tensor/device.hpp
// Devices as PyTorch spells them.

namespace exportserde {

/// `cpu` or `cuda:0`.
[[nodiscard]] inline std::string to_string(const Device& device) {
  return device.index ? detail::concat({device.type, ":", *device.index}) : device.type;
}

/// The inverse of `to_string`. Throws unless the text is a name with an optional index.
[[nodiscard]] inline Device parse_device(std::string_view text) {
  Device device{.type = std::string(text.substr(0, text.find(':')))};
  bool is_valid = detail::is_identifier(device.type);
  if (device.type.size() < text.size()) {
    const std::string_view digits = text.substr(device.type.size() + 1);
    std::uint32_t index = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), index);
    is_valid = is_valid && error == std::errc{} && end == digits.data() + digits.size();
    device.index = index;
  }
  if (!is_valid)
    detail::fail(ErrorCode::invalid_argument, {detail::quote(text), " is not a device such as cpu or cuda:0"});
  return device;
}

}  // namespace exportserde

// ---- exportserde/tensor/dtype.hpp
// The names and sizes of PyTorch's element types, and their C++ counterparts.

namespace exportserde {
namespace detail {

struct DtypeInfo {
  ScalarType dtype;
  std::string_view name;
  std::size_t size;
  std::string_view storage_class{};  ///< Its name in pickles. Later dtypes have none, and use an untyped storage.
};

inline constexpr std::array<DtypeInfo, 21> dtypes{{
    {ScalarType::BYTE, "uint8", 1, "ByteStorage"},
    {ScalarType::CHAR, "int8", 1, "CharStorage"},
    {ScalarType::SHORT, "int16", 2, "ShortStorage"},
    {ScalarType::INT, "int32", 4, "IntStorage"},
    {ScalarType::LONG, "int64", 8, "LongStorage"},
    {ScalarType::HALF, "float16", 2, "HalfStorage"},
    {ScalarType::FLOAT, "float32", 4, "FloatStorage"},
    {ScalarType::DOUBLE, "float64", 8, "DoubleStorage"},
    {ScalarType::COMPLEXHALF, "complex32", 4},
    {ScalarType::COMPLEXFLOAT, "complex64", 8, "ComplexFloatStorage"},
    {ScalarType::COMPLEXDOUBLE, "complex128", 16, "ComplexDoubleStorage"},
    {ScalarType::BOOL, "bool", 1, "BoolStorage"},
    {ScalarType::BFLOAT16, "bfloat16", 2, "BFloat16Storage"},
    {ScalarType::UINT16, "uint16", 2},
    {ScalarType::FLOAT8E4M3FN, "float8_e4m3fn", 1},
    {ScalarType::FLOAT8E5M2, "float8_e5m2", 1},
    {ScalarType::FLOAT8E4M3FNUZ, "float8_e4m3fnuz", 1},
    {ScalarType::FLOAT8E5M2FNUZ, "float8_e5m2fnuz", 1},
    {ScalarType::FLOAT8E8M0FNU, "float8_e8m0fnu", 1},
    {ScalarType::UINT32, "uint32", 4},
    {ScalarType::UINT64, "uint64", 8},
}};

constexpr const DtypeInfo* find_dtype(ScalarType dtype) {
  for (const DtypeInfo& info : dtypes) {
    if (info.dtype == dtype) return &info;
  }
  return nullptr;
}

inline const DtypeInfo& dtype_info(ScalarType dtype) {
  const DtypeInfo* info = find_dtype(dtype);
  if (info == nullptr) fail(ErrorCode::unsupported, {"unknown dtype ", static_cast<int>(dtype)});
  return *info;
}

template <class T>
constexpr ScalarType dtype_of() {
  static_assert(Integer<T> || OneOf<T, bool, float, double>, "exportserde: no dtype has this element type");
  constexpr bool is_signed = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return ScalarType::BOOL;
  if (Real<T>) return sizeof(T) == 4 ? ScalarType::FLOAT : ScalarType::DOUBLE;
  if (sizeof(T) == 1) return is_signed ? ScalarType::CHAR : ScalarType::BYTE;
  if (sizeof(T) == 2) return is_signed ? ScalarType::SHORT : ScalarType::UINT16;
  if (sizeof(T) == 4) return is_signed ? ScalarType::INT : ScalarType::UINT32;
  return is_signed ? ScalarType::LONG : ScalarType::UINT64;
}

}  // namespace detail

/// In bytes. Throws for a dtype that is not known.
[[nodiscard]] inline std::size_t element_size(ScalarType dtype) { return detail::dtype_info(dtype).size; }

/// The name after `torch.`, such as `float32`; `dtype(99)` for one that is not known.
[[nodiscard]] inline std::string to_string(ScalarType dtype) {
  const detail::DtypeInfo* info = detail::find_dtype(dtype);
  return info != nullptr ? std::string(info->name) : detail::concat({"dtype(", static_cast<int>(dtype), ")"});
}

/// The inverse of `to_string`.
[[nodiscard]] inline std::optional<ScalarType> parse_dtype(std::string_view name) {
  for (const detail::DtypeInfo& info : detail::dtypes) {
    if (info.name == name) return info.dtype;
  }
  return {};
}

}  // namespace exportserde

// ---- exportserde/tensor/meta.hpp
// Between a tensor and its description in the schema.

// ---- exportserde/tensor/tensor.hpp
// A tensor: a strided view of a shared storage.

namespace exportserde {

/// Copies are cheap and share the storage, which stays valid after the archive that it came from is gone.
/// Tensors whose storages are copies of one blob are saved as views of one storage.
struct Tensor {
  ScalarType dtype = ScalarType::FLOAT;
  std::vector<std::int64_t> sizes{};
  std::vector<std::int64_t> strides{};  ///< In elements.
  std::int64_t storage_offset = 0;      ///< In elements.
  Device device{.type = "cpu"};
  bool requires_grad = false;
  bool is_parameter = false;
  /// Unset for a meta or fake tensor, which has no data, and for a tensor subclass.
  std::optional<Blob> storage{};
  /// The `torch.save` file of a tensor subclass. It is carried through as it is.
  std::optional<Blob> pickled{};

  [[nodiscard]] bool has_data() const { return storage.has_value(); }
  /// The number of elements. Throws if a size is negative or the product overflows.
  [[nodiscard]] std::int64_t numel() const;
  /// Whether the elements lie in row-major order without gaps.
  [[nodiscard]] bool is_contiguous() const;

  // These throw if there is no data, if the view leaves its storage, or if the storage is damaged.

  /// The elements in place, with no promise of alignment. Throws unless the tensor is contiguous.
  [[nodiscard]] ByteView bytes() const;
  /// A copy of the elements in row-major order. It may exceed the storage by `limits.max_decoded_bytes` at most.
  [[nodiscard]] Bytes packed(const Limits& limits = {}) const;
  /// `packed`, as numbers. Throws unless `T` is the C++ type of the dtype.
  template <class T>
  [[nodiscard]] std::vector<T> values() const;

  /// Compares the descriptions and the bytes of the whole storages.
  friend bool operator==(const Tensor&, const Tensor&) = default;
};

namespace detail {

inline std::int64_t count_elements(std::span<const std::int64_t> sizes) {
  bool is_empty = false;
  for (const std::int64_t size : sizes) {
    if (size < 0) fail(ErrorCode::malformed, {"a tensor has the negative size ", size});
    is_empty = is_empty || size == 0;
  }
  std::int64_t count = is_empty ? 0 : 1;
  for (const std::int64_t size : sizes) count = checked_multiply(count, size);
  return count;
}

inline std::vector<std::int64_t> contiguous_strides(std::span<const std::int64_t> sizes) {
  std::vector<std::int64_t> strides(sizes.size(), 1);
  for (std::size_t i = sizes.size(); i > 1; --i) {
    strides[i - 2] = checked_multiply(strides[i - 1], sizes[i - 1] > 1 ? sizes[i - 1] : 1);
  }
  return strides;
}

inline std::size_t bytes_for(std::int64_t count, ScalarType dtype) {
  return static_cast<std::size_t>(checked_multiply(count, static_cast<std::int64_t>(element_size(dtype))));
}

/// Throws unless the view is well formed and, if there is a storage, stays inside it. Reads no data.
inline void check_view(const Tensor& tensor) {
  if (tensor.strides.size() != tensor.sizes.size()) {
    fail(ErrorCode::malformed,
         {"the tensor has ", tensor.sizes.size(), " sizes but ", tensor.strides.size(), " strides"});
  }
  if (tensor.storage_offset < 0) fail(ErrorCode::malformed, {"the tensor has a negative storage offset"});
  if (tensor.numel() == 0) return;
  std::int64_t end = checked_add(tensor.storage_offset, 1);
  for (std::size_t i = 0; i < tensor.sizes.size(); ++i) {
    if (tensor.strides[i] < 0) fail(ErrorCode::malformed, {"the tensor has a negative stride"});
    end = checked_add(end, checked_multiply(tensor.sizes[i] - 1, tensor.strides[i]));
  }
  if (tensor.storage && bytes_for(end, tensor.dtype) > tensor.storage->size()) {
    fail(ErrorCode::malformed,
         {"the tensor needs ", bytes_for(end, tensor.dtype), " bytes, but its storage has ", tensor.storage->size()});
  }
}

/// The storage from the tensor's first element on.
inline ByteView checked_data(const Tensor& tensor) {
  if (tensor.pickled) fail(ErrorCode::unsupported, {"the tensor is of a subclass, whose data only PyTorch can read"});
  if (!tensor.storage) fail(ErrorCode::unsupported, {"the tensor has no data: it is a meta or fake tensor"});
  check_view(tensor);
  return tensor.numel() == 0 ? ByteView{}
                             : tensor.storage->bytes().subspan(bytes_for(tensor.storage_offset, tensor.dtype));
}

/// The size of `packed()`. Zero strides let a few bytes stand for any number of elements, hence the limit.
inline std::size_t packed_size(const Tensor& tensor, const Limits& limits) {
  const std::size_t size = bytes_for(tensor.numel(), tensor.dtype);
  const std::size_t stored = tensor.storage ? tensor.storage->size() : 0;
  if (size > stored && size - stored > limits.max_decoded_bytes) {
    fail(ErrorCode::limit, {"expanding the tensor to ", size, " bytes exceeds the limit max_decoded_bytes of ",
                            limits.max_decoded_bytes});
  }
  return size;
}

/// Calls `take` with the elements in row-major order, in runs that are as long as the strides allow.
template <class Take>
void for_each_run(const Tensor& tensor, const Limits& limits, Take take) {
  const ByteView data = checked_data(tensor);
  if (packed_size(tensor, limits) == 0) return;
  struct Axis {
    std::size_t size;
    std::size_t step;
    std::size_t index;
  };
  std::vector<Axis> axes;  // Innermost first.
  std::size_t run = element_size(tensor.dtype);
  for (std::size_t i = tensor.sizes.size(); i-- > 0;) {
    const auto size = static_cast<std::size_t>(tensor.sizes[i]);
    if (size == 1) continue;
    const std::size_t step = bytes_for(tensor.strides[i], tensor.dtype);
    if (axes.empty() && step == run) {
      run *= size;
    } else {
      axes.push_back({size, step, 0});
    }
  }
  for (std::size_t offset = 0;;) {
    take(data.subspan(offset, run));
    auto axis = axes.begin();
    for (; axis != axes.end() && ++axis->index == axis->size; ++axis) {
      offset -= (axis->size - 1) * axis->step;
      axis->index = 0;
    }
    if (axis == axes.end()) return;
    offset += axis->step;
  }
}

}  // namespace detail

inline std::int64_t Tensor::numel() const { return detail::count_elements(sizes); }

inline bool Tensor::is_contiguous() const {
  if (strides.size() != sizes.size()) return false;
  if (numel() == 0) return true;
  std::int64_t expected = 1;
  for (std::size_t i = sizes.size(); i-- > 0; expected *= sizes[i]) {
    if (sizes[i] != 1 && strides[i] != expected) return false;
  }
  return true;
}

inline ByteView Tensor::bytes() const {
  const ByteView data = detail::checked_data(*this);
  if (!is_contiguous()) detail::fail(ErrorCode::invalid_argument, {"the tensor is not contiguous; use packed()"});
  return data.first(detail::bytes_for(numel(), dtype));
}

inline Bytes Tensor::packed(const Limits& limits) const {
  detail::checked_data(*this);
  Bytes copy(detail::packed_size(*this, limits));
  std::byte* to = copy.data();
  detail::for_each_run(*this, limits, [&](ByteView run) {
    std::memcpy(to, run.data(), run.size());
    to += run.size();
  });
  return copy;
}

template <class T>
std::vector<T> Tensor::values() const {
  if (dtype != detail::dtype_of<T>()) {
    detail::fail(ErrorCode::invalid_argument,
                 {"the tensor is ", to_string(dtype), ", not ", to_string(detail::dtype_of<T>())});
  }
  const Bytes copy = packed();
  std::vector<T> numbers(copy.size() / sizeof(T));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    numbers[i] = static_cast<T>(detail::load_le<Stored>(&copy[i * sizeof(T)]));
  }
  return numbers;
}

/// A contiguous CPU tensor over `data`. Throws unless that has exactly the bytes of the elements.
[[nodiscard]] inline Tensor make_tensor(ScalarType dtype, std::vector<std::int64_t> sizes, Blob data) {
  const std::size_t needed = detail::bytes_for(detail::count_elements(sizes), dtype);
  if (needed != data.size()) {
    detail::fail(ErrorCode::invalid_argument, {"a ", to_string(dtype), " tensor of sizes [", detail::join(sizes, ", "),
                                               "] has ", needed, " bytes, not ", data.size()});
  }
  std::vector<std::int64_t> strides = detail::contiguous_strides(sizes);
  return {.dtype = dtype, .sizes = std::move(sizes), .strides = std::move(strides), .storage = std::move(data)};
}

/// A contiguous CPU tensor with a copy of `values`: `make_tensor<float>({2, 2}, {1, 0, 0, 1})`.
template <class T>
[[nodiscard]] Tensor make_tensor(std::vector<std::int64_t> sizes, const std::vector<T>& values) {
  Bytes data;
  data.reserve(values.size() * sizeof(T));
  for (const T value : values) detail::append_le(data, value);
  return make_tensor(detail::dtype_of<T>(), std::move(sizes), Blob(std::move(data)));
}

}  // namespace exportserde

namespace exportserde::detail {

template <class = void>
TensorMeta meta_of(const Tensor& tensor) {
  TensorMeta meta{.dtype = tensor.dtype,
                  .requires_grad = tensor.requires_grad,
                  .device = tensor.device,
                  .storage_offset = {as_int, tensor.storage_offset}};
  for (const std::int64_t size : tensor.sizes) meta.sizes.emplace_back(as_int, size);
  for (const std::int64_t stride : tensor.strides) meta.strides.emplace_back(as_int, stride);
  return meta;
}

/// A number, or the example value of an expression.
inline std::int64_t example_value(const SymInt& size) {
  if (const auto* number = size.get_if(as_int)) return *number;
  const SymExpr& expression = size.get(as_expr);
  const auto* hint = expression.hint ? expression.hint->get_if(as_int) : nullptr;
  if (hint == nullptr) fail(ErrorCode::unsupported, {"the size ", quote(expression.expr_str), " has no known value"});
  return *hint;
}

/// A tensor of that description, with no data.
template <class = void>
Tensor tensor_like(const TensorMeta& meta) {
  Tensor tensor{.dtype = meta.dtype,
                .storage_offset = example_value(meta.storage_offset),
                .device = meta.device,
                .requires_grad = meta.requires_grad};
  for (const SymInt& size : meta.sizes) tensor.sizes.push_back(example_value(size));
  for (const SymInt& stride : meta.strides) tensor.strides.push_back(example_value(stride));
  return tensor;
}

}  // namespace exportserde::detail

// ---- exportserde/tensor/sha256.hpp
// SHA-256 (FIPS 180-4) of bytes and of a tensor's elements.

namespace exportserde {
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
    append_le(trailer, __builtin_bswap64(size_ * 8));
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
    for (std::size_t i = 0; i < 16; ++i) words[i] = __builtin_bswap32(load_le<std::uint32_t>(&pending_[4 * i]));
    for (std::size_t i = 16; i < 64; ++i) {
      const std::uint32_t older = words[i - 15];
      const std::uint32_t newer = words[i - 2];
      words[i] = words[i - 16] + (std::rotr(older, 7) ^ std::rotr(older, 18) ^ (older >> 3U)) + words[i - 7] +
                 (std::rotr(newer, 17) ^ std::rotr(newer, 19) ^ (newer >> 10U));
    }
    std::array<std::uint32_t, 8> working = state_;
#pragma GCC unroll 8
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

/// The digest in lower-case hexadecimal.
[[nodiscard]] inline std::string sha256(ByteView bytes) {
  detail::Sha256 hash;
  hash.add(bytes);
  return std::move(hash).finish();
}

/// The digest of `tensor.packed(limits)`, without making that copy.
[[nodiscard]] inline std::string sha256(const Tensor& tensor, const Limits& limits = {}) {
  detail::Sha256 hash;
  detail::for_each_run(tensor, limits, [&](ByteView run) { hash.add(run); });
  return std::move(hash).finish();
}

}  // namespace exportserde

// ---- exportserde/symbolic.hpp
// Symbolic sizes and guards as expression trees: parsing, printing, evaluation and bounds.

// ---- exportserde/symbolic/bounds.hpp
// Bounds on an expression, from the ranges of its symbols.

#include <cmath>

// ---- exportserde/symbolic/evaluate.hpp
// The value of an expression, with Python's rounding and with overflow reported.

#include <compare>
#include <numeric>

// ---- exportserde/symbolic/print.hpp
// Writing expressions: as infix text for people, and as sympy's constructors for PyTorch.

// ---- exportserde/symbolic/functions.hpp
// The functions that an expression may call, by their names in sympy and in Python. No other name parses.

// ---- exportserde/symbolic/expr.hpp
// The expression tree of a symbolic size, a symbolic scalar or a guard.

namespace exportserde {

/// Operations mean what they do in Python. As in sympy, `a - b` is the sum of `a` and the product of -1 and `b`.
enum class ExprKind : std::uint8_t {
  // No operands.
  integer,
  real,
  boolean,
  symbol,
  // One or more.
  add,
  multiply,
  min,
  max,
  logical_and,
  logical_or,
  // Two.
  divide,       ///< Exact, as in sympy: `s0/2` is an integer when `s0` is even.
  true_divide,  ///< In floating point.
  floor_divide,
  modulo,
  power,
  bit_and,
  bit_or,
  bit_xor,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  // One.
  logical_not,
  abs,
  floor,
  ceil,
  trunc,
  round,
  to_float,
  // Three: a condition, the value if it holds, and the value if not.
  where,
  /// Another function that PyTorch knows, such as `OpaqueUnaryFn_sqrt`. `Expr::name` says which.
  function,
};

/// An immutable tree. Copies are cheap, and an integer takes no allocation.
class Expr {
 public:
  Expr() = default;
  template <std::integral Whole>
    requires(!std::same_as<Whole, bool>)
  Expr(Whole number) : integer_(static_cast<std::int64_t>(number)) {}  // NOLINT(*-explicit-*): sizes are written bare

  static Expr real(double number) { return {ExprKind::real, {.real = number}}; }
  static Expr boolean(bool truth) { return {ExprKind::boolean, {.real = truth ? 1.0 : 0.0}}; }
  /// `assumptions` are sympy's keyword arguments. Without them, `to_sympy` takes PyTorch's for a name of this kind.
  static Expr symbol(std::string name, std::optional<std::string> assumptions = {}) {
    return {ExprKind::symbol, {.name = std::move(name), .assumptions = std::move(assumptions)}};
  }
  /// An operation, with no simplification. `name` is sympy's class, where several have the same meaning.
  /// Throws if the number of operands is wrong or the tree is deeper than 256.
  static Expr apply(ExprKind kind, std::vector<Expr> operands, std::string name = {});

  [[nodiscard]] ExprKind kind() const { return kind_; }
  [[nodiscard]] std::span<const Expr> operands() const { return body().operands; }
  /// Of a symbol or a function.
  [[nodiscard]] const std::string& name() const { return body().name; }
  [[nodiscard]] const std::optional<std::string>& assumptions() const { return body().assumptions; }
  /// The value of an integer literal; nothing for any other expression.
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    return kind_ == ExprKind::integer ? std::optional(integer_) : std::nullopt;
  }
  /// The value of a literal of any kind.
  [[nodiscard]] double literal() const {
    return kind_ == ExprKind::integer ? static_cast<double>(integer_) : body().real;
  }
  /// The number of leaves and operations.
  [[nodiscard]] std::size_t node_count() const { return body().node_count; }

  /// Compares the trees, not the values: `a + b` differs from `b + a`.
  friend bool operator==(const Expr& a, const Expr& b) {
    if (a.kind_ != b.kind_ || a.integer_ != b.integer_) return false;
    if (a.body_ == b.body_) return true;
    const bool is_named = a.kind_ == ExprKind::symbol || a.kind_ == ExprKind::function;
    return (!is_named || a.name() == b.name()) && a.literal() == b.literal() && a.body().operands == b.body().operands;
  }

 private:
  struct Body {
    double real = 0;
    std::string name{};
    std::optional<std::string> assumptions{};
    std::vector<Expr> operands{};
    std::size_t height = 0;
    std::size_t node_count = 1;
  };

  Expr(ExprKind kind, Body parts) : kind_(kind), body_(std::make_shared<const Body>(std::move(parts))) {}

  [[nodiscard]] const Body& body() const {
    static const Body none;
    return body_ ? *body_ : none;
  }

  ExprKind kind_ = ExprKind::integer;
  std::int64_t integer_ = 0;
  std::shared_ptr<const Body> body_;
};

namespace detail {

inline constexpr std::size_t max_expr_height = 256;

constexpr bool takes_operands(ExprKind kind, std::size_t count) {
  if (kind < ExprKind::add) return false;
  if (kind < ExprKind::divide || kind == ExprKind::function) return count >= 1;
  if (kind < ExprKind::logical_not) return count == 2;
  return count == (kind == ExprKind::where ? 3 : 1);
}

constexpr bool is_comparison(ExprKind kind) { return kind >= ExprKind::equal && kind <= ExprKind::greater_equal; }

/// A flat sum or product of two, with their integers folded into one. That comes last in a sum, first in a product.
inline Expr combined(ExprKind kind, const Expr& a, const Expr& b) {
  const bool is_sum = kind == ExprKind::add;
  const std::int64_t neutral = is_sum ? 0 : 1;
  std::int64_t constant = neutral;
  std::vector<Expr> parts;
  for (const Expr* side : {&a, &b}) {
    for (const Expr& part : side->kind() == kind ? side->operands() : std::span(side, 1)) {
      if (const auto number = part.integer()) {
        constant = is_sum ? checked_add(constant, *number) : checked_multiply(constant, *number);
      } else {
        parts.push_back(part);
      }
    }
  }
  if (parts.empty() || (!is_sum && constant == 0)) return constant;
  if (constant != neutral) parts.emplace(is_sum ? parts.end() : parts.begin(), constant);
  return parts.size() == 1 ? parts[0] : Expr::apply(kind, std::move(parts));
}

}  // namespace detail

inline Expr Expr::apply(ExprKind kind, std::vector<Expr> operands, std::string name) {
  if (!detail::takes_operands(kind, operands.size())) {
    detail::fail(ErrorCode::malformed,
                 {name.empty() ? "the operation" : name, " does not take ", operands.size(), " operands"});
  }
  Body parts{.name = std::move(name), .operands = std::move(operands)};
  for (const Expr& operand : parts.operands) {
    parts.height = std::max(parts.height, operand.body().height + 1);
    parts.node_count += operand.node_count();
  }
  if (parts.height > detail::max_expr_height) detail::fail(ErrorCode::limit, {"an expression is nested too deeply"});
  return {kind, std::move(parts)};
}

// Arithmetic that folds integers, and throws if those overflow.
inline Expr operator+(const Expr& a, const Expr& b) { return detail::combined(ExprKind::add, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return detail::combined(ExprKind::multiply, a, b); }
inline Expr operator-(const Expr& a) { return a.kind() == ExprKind::real ? Expr::real(-a.literal()) : Expr(-1) * a; }
inline Expr operator-(const Expr& a, const Expr& b) { return a + -b; }

/// Calls `function(name)` for each occurrence of a symbol, from left to right.
template <class Function>
void for_each_symbol(const Expr& expr, Function&& function) {
  if (expr.kind() == ExprKind::symbol) function(expr.name());
  for (const Expr& operand : expr.operands()) for_each_symbol(operand, function);
}

}  // namespace exportserde

namespace exportserde::detail {

struct SymbolicFunction {
  ExprKind kind;
  std::string_view sympy;
  std::string_view python{};
};

/// The first row of a kind is the one that is printed by default.
inline constexpr auto symbolic_functions = std::to_array<SymbolicFunction>({
    {ExprKind::add, "Add"},
    {ExprKind::multiply, "Mul"},
    {ExprKind::min, "Min", "min"},
    {ExprKind::min, "Min", "torch.sym_min"},
    {ExprKind::max, "Max", "max"},
    {ExprKind::max, "Max", "torch.sym_max"},
    {ExprKind::logical_and, "And"},
    {ExprKind::logical_or, "Or"},
    {ExprKind::divide, "Rational"},
    {ExprKind::true_divide, "FloatTrueDiv"},
    {ExprKind::true_divide, "IntTrueDiv"},
    {ExprKind::floor_divide, "FloorDiv"},
    {ExprKind::floor_divide, "CleanDiv"},
    {ExprKind::modulo, "PythonMod"},
    {ExprKind::modulo, "Mod"},
    {ExprKind::power, "Pow"},
    {ExprKind::power, "PowByNatural"},
    {ExprKind::power, "FloatPow", "math.pow"},
    {ExprKind::bit_and, "BitwiseFn_bitwise_and"},
    {ExprKind::bit_or, "BitwiseFn_bitwise_or"},
    {ExprKind::bit_xor, "BitwiseFn_bitwise_xor"},
    {ExprKind::equal, "Equality"},
    {ExprKind::equal, "Eq"},
    {ExprKind::not_equal, "Unequality"},
    {ExprKind::not_equal, "Ne"},
    {ExprKind::less, "StrictLessThan"},
    {ExprKind::less, "Lt"},
    {ExprKind::less_equal, "LessThan"},
    {ExprKind::less_equal, "Le"},
    {ExprKind::greater, "StrictGreaterThan"},
    {ExprKind::greater, "Gt"},
    {ExprKind::greater_equal, "GreaterThan"},
    {ExprKind::greater_equal, "Ge"},
    {ExprKind::logical_not, "Not", "torch.sym_not"},
    {ExprKind::abs, "Abs", "abs"},
    {ExprKind::floor, "floor"},
    {ExprKind::floor, "FloorToInt", "math.floor"},
    {ExprKind::ceil, "ceiling", "ceil"},
    {ExprKind::ceil, "CeilToInt", "math.ceil"},
    {ExprKind::trunc, "TruncToInt", "trunc"},
    {ExprKind::trunc, "TruncToInt", "math.trunc"},
    {ExprKind::trunc, "TruncToInt", "torch.sym_int"},
    {ExprKind::trunc, "TruncToInt", "int"},
    {ExprKind::round, "RoundToInt", "round"},
    {ExprKind::to_float, "ToFloat", "float"},
    {ExprKind::to_float, "ToFloat", "torch.sym_float"},
    {ExprKind::where, "Where", "torch.sym_ite"},
    {ExprKind::where, "ITE"},
    {ExprKind::function, "OpaqueUnaryFn_sqrt", "sqrt"},
    {ExprKind::function, "OpaqueUnaryFn_sqrt", "math.sqrt"},
    {ExprKind::function, "OpaqueUnaryFn_sqrt", "torch._sym_sqrt"},
    {ExprKind::function, "OpaqueUnaryFn_sin", "math.sin"},
    {ExprKind::function, "OpaqueUnaryFn_cos", "math.cos"},
    {ExprKind::function, "OpaqueUnaryFn_tan", "math.tan"},
    {ExprKind::function, "OpaqueUnaryFn_sinh", "math.sinh"},
    {ExprKind::function, "OpaqueUnaryFn_cosh", "math.cosh"},
    {ExprKind::function, "OpaqueUnaryFn_tanh", "math.tanh"},
    {ExprKind::function, "OpaqueUnaryFn_asin", "math.asin"},
    {ExprKind::function, "OpaqueUnaryFn_acos", "math.acos"},
    {ExprKind::function, "OpaqueUnaryFn_atan", "math.atan"},
    {ExprKind::function, "OpaqueUnaryFn_asinh", "math.asinh"},
    {ExprKind::function, "OpaqueUnaryFn_exp", "math.exp"},
    {ExprKind::function, "OpaqueUnaryFn_log", "math.log"},
    {ExprKind::function, "OpaqueUnaryFn_log2", "math.log2"},
    {ExprKind::function, "RoundDecimal"},
    {ExprKind::function, "IsNonOverlappingAndDenseIndicator"},
});

/// By either name, or null.
constexpr const SymbolicFunction* find_symbolic_function(std::string_view name) {
  for (const SymbolicFunction& function : symbolic_functions) {
    if (function.sympy == name || (function.python == name && !name.empty())) return &function;
  }
  return nullptr;
}

/// The first row of an operation's kind.
constexpr const SymbolicFunction& default_symbolic_function(ExprKind kind) {
  for (const SymbolicFunction& function : symbolic_functions) {
    if (function.kind == kind) return function;
  }
  return symbolic_functions.back();
}

/// Python's precedence, from the loosest.
enum class Binding : std::uint8_t {
  conditional,
  logical_or,
  logical_and,
  logical_not,
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  sign,
  power,
  atom,
};

constexpr Binding tighter(Binding binding) { return static_cast<Binding>(static_cast<int>(binding) + 1); }

struct InfixOperator {
  std::string_view text;
  ExprKind kind;
  Binding binding;
};

/// An operator comes before any that its text starts with. Subtraction and shifts have the kind that they become.
inline constexpr auto infix_operators = std::to_array<InfixOperator>({
    {"or", ExprKind::logical_or, Binding::logical_or},
    {"and", ExprKind::logical_and, Binding::logical_and},
    {"**", ExprKind::power, Binding::power},
    {"*", ExprKind::multiply, Binding::product},
    {"//", ExprKind::floor_divide, Binding::product},
    {"/", ExprKind::divide, Binding::product},
    {"%", ExprKind::modulo, Binding::product},
    {"+", ExprKind::add, Binding::sum},
    {"-", ExprKind::add, Binding::sum},
    {"<<", ExprKind::multiply, Binding::shift},
    {">>", ExprKind::floor_divide, Binding::shift},
    {"==", ExprKind::equal, Binding::comparison},
    {"!=", ExprKind::not_equal, Binding::comparison},
    {"<=", ExprKind::less_equal, Binding::comparison},
    {">=", ExprKind::greater_equal, Binding::comparison},
    {"<", ExprKind::less, Binding::comparison},
    {">", ExprKind::greater, Binding::comparison},
    {"|", ExprKind::bit_or, Binding::bit_or},
    {"^", ExprKind::bit_xor, Binding::bit_xor},
    {"&", ExprKind::bit_and, Binding::bit_and},
});

}  // namespace exportserde::detail

namespace exportserde {
namespace detail {

inline std::string_view sympy_class(const Expr& expr) {
  return expr.name().empty() ? default_symbolic_function(expr.kind()).sympy : std::string_view(expr.name());
}

template <class = void>
class InfixPrinter {
 public:
  /// In parentheses if it binds less tightly than its place needs.
  static std::string print(const Expr& expr, Binding needed = Binding::conditional) {
    const Text text = spell(expr);
    return text.binding < needed ? concat({"(", text.text, ")"}) : text.text;
  }

 private:
  struct Text {
    std::string text;
    Binding binding = Binding::atom;
  };

  static Text spell(const Expr& expr) {
    const auto operands = expr.operands();
    switch (expr.kind()) {
      case ExprKind::integer: return number(std::to_string(*expr.integer()));
      case ExprKind::real: return number(real_text(expr.literal()));
      case ExprKind::boolean: return {expr.literal() != 0 ? "True" : "False"};
      case ExprKind::symbol: return {expr.name()};
      case ExprKind::add: return sum(expr);
      case ExprKind::multiply: return product(expr);
      case ExprKind::logical_not: return {"not " + print(operands[0], Binding::logical_not), Binding::logical_not};
      case ExprKind::where:
        return {concat({print(operands[1], Binding::logical_or), " if ", print(operands[0], Binding::logical_or),
                        " else ", print(operands[2])}),
                Binding::conditional};
      case ExprKind::bit_and:  // `&` and `|` would be read back as logic.
      case ExprKind::bit_or: return call(expr);
      default: break;
    }
    const auto infix = std::ranges::find(infix_operators, expr.kind(), &InfixOperator::kind);
    return infix == infix_operators.end() ? call(expr) : operation(expr, *infix);
  }

  static Text number(const std::string& text) { return {text, text[0] == '-' ? Binding::sign : Binding::atom}; }

  static Text call(const Expr& expr) {
    const SymbolicFunction* function = expr.kind() == ExprKind::function ? find_symbolic_function(expr.name())
                                                                         : &default_symbolic_function(expr.kind());
    std::string_view name = sympy_class(expr);
    if (expr.kind() == ExprKind::floor) name = "floor";
    if (function != nullptr && is_identifier(function->python)) name = function->python;
    return {concat({name, "(", join(expr.operands(), ", ", [](const Expr& e) { return print(e); }), ")"})};
  }

  static Text operation(const Expr& expr, const InfixOperator& infix) {
    const bool is_close = infix.binding >= Binding::product && expr.kind() != ExprKind::modulo;
    const Binding inner = infix.binding == Binding::product ? Binding::power : tighter(infix.binding);
    const std::string separator = is_close ? std::string(infix.text) : concat({" ", infix.text, " "});
    return {join(expr.operands(), separator, [&](const Expr& e) { return print(e, inner); }), infix.binding};
  }

  static bool has_minus(const Expr& term) {
    const bool is_product = term.kind() == ExprKind::multiply;
    const Expr& first = is_product ? term.operands()[0] : term;
    if (first.kind() == ExprKind::real) return !is_product && first.literal() < 0;
    const std::int64_t factor = first.integer().value_or(0);
    return factor < 0 && factor != std::numeric_limits<std::int64_t>::min();
  }

  static Text sum(const Expr& expr) {
    std::string text;
    for (const Expr& term : expr.operands()) {
      if (text.empty()) {
        text = print(term, Binding::sum);
      } else {
        text += has_minus(term) ? " - " + print(-term, Binding::product) : " + " + print(term, Binding::product);
      }
    }
    return {text, Binding::sum};
  }

  static Text product(const Expr& expr) {
    auto factors = expr.operands();
    const bool is_negation = factors.size() > 1 && factors[0] == Expr(-1);
    if (is_negation) factors = factors.subspan(1);
    const std::string text = join(factors, "*", [](const Expr& e) { return print(e, Binding::sign); });
    return {is_negation ? "-" + text : text, Binding::product};
  }
};

/// PyTorch's symbols are sizes (`s0`), integers from data (`u0`, once `i0`) or floats (`zf0`, `zuf0`).
inline std::string_view default_assumptions(std::string_view name) {
  const std::string_view prefix = name.substr(0, name.find_first_of("0123456789"));
  if (prefix == "zf" || prefix == "zuf" || prefix == "f") return "";
  return prefix == "u" || prefix == "i" ? "integer=True" : "positive=True, integer=True";
}

inline std::string sympy_real(double value) {
  if (std::isinf(value)) return value < 0 ? "-oo" : "oo";
  return std::isnan(value) ? "nan" : concat({"Float('", real_text(value), "', precision=53)"});
}

}  // namespace detail

/// Infix text in Python's syntax, such as `2*s0 + 1` or `(s1 + 1)//2`, which `parse_expr` reads back.
template <class = void>
[[nodiscard]] std::string to_string(const Expr& expr) {
  return detail::InfixPrinter<>::print(expr);
}

/// sympy's constructors, which PyTorch 2.6 and later write as `expr_str`.
template <class = void>
[[nodiscard]] std::string to_sympy(const Expr& expr) {
  using detail::concat;
  const auto operands = expr.operands();
  switch (expr.kind()) {
    case ExprKind::integer: return concat({"Integer(", *expr.integer(), ")"});
    case ExprKind::real: return detail::sympy_real(expr.literal());
    case ExprKind::boolean: return expr.literal() != 0 ? "true" : "false";
    case ExprKind::symbol: {
      const std::string assumptions =
          expr.assumptions().value_or(std::string(detail::default_assumptions(expr.name())));
      return concat({"Symbol('", expr.name(), assumptions.empty() ? "'" : "', ", assumptions, ")"});
    }
    case ExprKind::divide:
      if (operands[0].integer() && operands[1].integer())
        return concat({"Rational(", *operands[0].integer(), ", ", *operands[1].integer(), ")"});
      return concat({"Mul(", to_sympy(operands[0]), ", Pow(", to_sympy(operands[1]), ", Integer(-1)))"});
    case ExprKind::where:
      return concat({"Piecewise(ExprCondPair(", to_sympy(operands[1]), ", ", to_sympy(operands[0]), "), ExprCondPair(",
                     to_sympy(operands[2]), ", true))"});
    default:
      return concat({detail::sympy_class(expr), "(",
                     detail::join(operands, ", ", [](const Expr& operand) { return to_sympy(operand); }), ")"});
  }
}

}  // namespace exportserde

namespace exportserde {

/// The value of each symbol, by name.
using SymbolValues = Dict<std::int64_t>;

namespace detail {

[[noreturn]] inline void fail_division() { fail(ErrorCode::invalid_argument, {"division by zero"}); }

/// Python's `a // b`.
inline std::int64_t floor_divide(std::int64_t a, std::int64_t b) {
  if (b == 0) fail_division();
  if (b == -1) return checked_multiply(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Python's `a % b`.
inline std::int64_t floor_modulo(std::int64_t a, std::int64_t b) {
  if (b == 0) fail_division();
  const std::int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// A fraction in lowest terms, which is how sympy computes, or else a float.
struct Quantity {
  std::int64_t numerator = 0;
  std::int64_t denominator = 1;
  std::optional<double> real{};
  bool is_truth = false;

  static Quantity of_real(double value) { return {.real = value}; }
  static Quantity of_truth(bool value) { return {.numerator = value ? 1 : 0, .is_truth = true}; }
  static Quantity fraction(std::int64_t above, std::int64_t below) {
    if (below == 1) return {above};
    if (below < 0) return fraction(checked_multiply(above, -1), checked_multiply(below, -1));
    const std::int64_t common = std::gcd(floor_modulo(above, below), below);
    return {above / common, below / common};
  }

  [[nodiscard]] bool is_whole() const { return !real && denominator == 1; }
  [[nodiscard]] double to_real() const {
    return real.value_or(static_cast<double>(numerator) / static_cast<double>(denominator));
  }
  [[nodiscard]] bool holds() const { return to_real() != 0; }
};

template <class = void>
class Evaluator {
 public:
  explicit Evaluator(const SymbolValues& values) : values_(&values) {}

  [[nodiscard]] Quantity value(const Expr& expr) const {
    const auto operands = expr.operands();
    switch (expr.kind()) {
      case ExprKind::integer: return {*expr.integer()};
      case ExprKind::real: return Quantity::of_real(expr.literal());
      case ExprKind::boolean: return Quantity::of_truth(expr.literal() != 0);
      case ExprKind::symbol: return symbol(expr.name());
      case ExprKind::where: return value(operands[value(operands[0]).holds() ? 1 : 2]);
      case ExprKind::logical_and: return logic(operands, false);
      case ExprKind::logical_or: return logic(operands, true);
      case ExprKind::function: return function(expr);
      default: break;
    }
    Quantity result = value(operands[0]);
    if (expr.kind() >= ExprKind::logical_not) return unary(expr.kind(), result);
    for (const Expr& operand : operands.subspan(1)) result = binary(expr.kind(), result, value(operand));
    return result;
  }

 private:
  [[nodiscard]] Quantity symbol(const std::string& name) const {
    const std::int64_t* known = values_->find(name);
    if (known == nullptr) fail(ErrorCode::invalid_argument, {quote(name), " has no value"});
    return {*known};
  }

  /// Stops at the first operand that is `decisive`, as a guard relies on before it divides.
  [[nodiscard]] Quantity logic(std::span<const Expr> operands, bool decisive) const {
    for (const Expr& operand : operands) {
      if (value(operand).holds() == decisive) return Quantity::of_truth(decisive);
    }
    return Quantity::of_truth(!decisive);
  }

  [[nodiscard]] Quantity function(const Expr& expr) const {
    using Function = std::pair<std::string_view, double (*)(double)>;
    static constexpr auto known = std::to_array<Function>({{"sqrt", [](double x) { return std::sqrt(x); }},
                                                           {"sin", [](double x) { return std::sin(x); }},
                                                           {"cos", [](double x) { return std::cos(x); }},
                                                           {"tan", [](double x) { return std::tan(x); }},
                                                           {"sinh", [](double x) { return std::sinh(x); }},
                                                           {"cosh", [](double x) { return std::cosh(x); }},
                                                           {"tanh", [](double x) { return std::tanh(x); }},
                                                           {"asin", [](double x) { return std::asin(x); }},
                                                           {"acos", [](double x) { return std::acos(x); }},
                                                           {"atan", [](double x) { return std::atan(x); }},
                                                           {"asinh", [](double x) { return std::asinh(x); }},
                                                           {"exp", [](double x) { return std::exp(x); }},
                                                           {"log", [](double x) { return std::log(x); }},
                                                           {"log2", [](double x) { return std::log2(x); }}});
    for (const auto& [name, compute] : known) {
      if (expr.operands().size() == 1 && expr.name() == concat({"OpaqueUnaryFn_", name}))
        return Quantity::of_real(compute(value(expr.operands()[0]).to_real()));
    }
    fail(ErrorCode::unsupported, {"the function ", expr.name(), " cannot be evaluated"});
  }

  static Quantity whole(double value) {
    if (std::isnan(value) || value < -0x1p63 || value >= 0x1p63) fail_overflow();
    return {static_cast<std::int64_t>(value)};
  }

  static Quantity rounded(ExprKind kind, const Quantity& a) {
    const double x = a.to_real();
    if (a.is_whole()) return {a.numerator};
    if (kind == ExprKind::round) return whole(x - std::remainder(x, 1.0));  // Halves go to the even neighbour.
    const bool goes_up = kind == ExprKind::ceil || (kind == ExprKind::trunc && x < 0);
    if (a.real) return whole(goes_up ? std::ceil(x) : std::floor(x));
    return {floor_divide(a.numerator, a.denominator) + (goes_up ? 1 : 0)};
  }

  static Quantity unary(ExprKind kind, const Quantity& a) {
    if (kind == ExprKind::logical_not) return Quantity::of_truth(!a.holds());
    if (kind == ExprKind::to_float) return Quantity::of_real(a.to_real());
    if (kind == ExprKind::abs) return binary(ExprKind::multiply, a, {a.to_real() < 0 ? -1 : 1});
    return rounded(kind, a);
  }

  static std::partial_ordering order(const Quantity& a, const Quantity& b) {
    if (a.real || b.real) return a.to_real() <=> b.to_real();
    return checked_multiply(a.numerator, b.denominator) <=> checked_multiply(b.numerator, a.denominator);
  }

  static Quantity binary(ExprKind kind, const Quantity& a, const Quantity& b) {
    switch (kind) {
      case ExprKind::equal: return Quantity::of_truth(std::is_eq(order(a, b)));
      case ExprKind::not_equal: return Quantity::of_truth(std::is_neq(order(a, b)));
      case ExprKind::less: return Quantity::of_truth(std::is_lt(order(a, b)));
      case ExprKind::less_equal: return Quantity::of_truth(std::is_lteq(order(a, b)));
      case ExprKind::greater: return Quantity::of_truth(std::is_gt(order(a, b)));
      case ExprKind::greater_equal: return Quantity::of_truth(std::is_gteq(order(a, b)));
      case ExprKind::min: return std::is_lt(order(b, a)) ? b : a;
      case ExprKind::max: return std::is_gt(order(b, a)) ? b : a;
      case ExprKind::bit_and:
      case ExprKind::bit_or:
      case ExprKind::bit_xor: return bitwise(kind, a, b);
      default: break;
    }
    const bool is_real =
        a.real || b.real || kind == ExprKind::true_divide || (kind == ExprKind::power && !b.is_whole());
    return is_real ? Quantity::of_real(inexact(kind, a.to_real(), b.to_real())) : exact(kind, a, b);
  }

  static Quantity bitwise(ExprKind kind, const Quantity& a, const Quantity& b) {
    if (!a.is_whole() || !b.is_whole()) fail(ErrorCode::invalid_argument, {"a bitwise operand is no integer"});
    std::int64_t bits = a.numerator ^ b.numerator;
    if (kind == ExprKind::bit_and) bits = a.numerator & b.numerator;
    if (kind == ExprKind::bit_or) bits = a.numerator | b.numerator;
    return {.numerator = bits, .is_truth = a.is_truth && b.is_truth};
  }

  static double inexact(ExprKind kind, double a, double b) {
    if (kind == ExprKind::add) return a + b;
    if (kind == ExprKind::multiply) return a * b;
    if (kind == ExprKind::power) return std::pow(a, b);
    if (b == 0) fail_division();
    if (kind == ExprKind::divide || kind == ExprKind::true_divide) return a / b;
    double rest = std::fmod(a, b);
    if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
    return kind == ExprKind::modulo ? rest : std::round((a - rest) / b);
  }

  static Quantity exact(ExprKind kind, const Quantity& a, const Quantity& b) {
    if (kind == ExprKind::power) return power(a, b.numerator);
    const std::int64_t below = checked_multiply(a.denominator, b.denominator);
    if (kind == ExprKind::multiply) return Quantity::fraction(checked_multiply(a.numerator, b.numerator), below);
    const std::int64_t left = checked_multiply(a.numerator, b.denominator);
    const std::int64_t right = checked_multiply(b.numerator, a.denominator);
    if (kind == ExprKind::add) return Quantity::fraction(checked_add(left, right), below);
    if (kind == ExprKind::divide) return Quantity::fraction(left, right);
    if (kind == ExprKind::modulo) return Quantity::fraction(floor_modulo(left, right), below);
    return {floor_divide(left, right)};
  }

  static Quantity power(const Quantity& base, std::int64_t exponent) {
    if (exponent < 0)
      return power(Quantity::fraction(base.denominator, base.numerator), checked_multiply(exponent, -1));
    if (exponent == 0) return {1};
    const Quantity root = power(base, exponent / 2);
    const Quantity square = exact(ExprKind::multiply, root, root);
    return exponent % 2 == 0 ? square : exact(ExprKind::multiply, square, base);
  }

  const SymbolValues* values_;
};

}  // namespace detail

/// The value, as an integer, a float or a truth value. Throws if a symbol has no value, on a division by zero, and
/// if an integer overflows 64 bits.
template <class = void>
[[nodiscard]] SymExprHint evaluate(const Expr& expr, const SymbolValues& values = {}) {
  try {
    const detail::Quantity result = detail::Evaluator<>(values).value(expr);
    if (result.is_truth) return {as_bool, result.holds()};
    return result.is_whole() ? SymExprHint(as_int, result.numerator) : SymExprHint(as_float, result.to_real());
  } catch (const Error& error) {
    detail::fail(error.code(), {"cannot evaluate ", to_string(expr), ": ", error.message()});
  }
}

/// `evaluate` for a size. Throws unless the value is an integer.
template <class = void>
[[nodiscard]] std::int64_t evaluate_size(const Expr& expr, const SymbolValues& values = {}) {
  const SymExprHint result = evaluate(expr, values);
  if (!result.is(as_int)) detail::fail(ErrorCode::invalid_argument, {to_string(expr), " is no integer"});
  return result.get(as_int);
}

}  // namespace exportserde

namespace exportserde {
namespace detail {

/// Interval arithmetic on integers, in which the largest one and its negation stand for infinity.
template <class = void>
class Bounder {
 public:
  static constexpr std::int64_t infinity = std::numeric_limits<std::int64_t>::max();

  struct Interval {
    std::int64_t low = -infinity;
    std::int64_t high = infinity;
  };

  explicit Bounder(const Dict<RangeConstraint>& ranges) : ranges_(&ranges) {}

  static bool is_finite(std::int64_t value) { return value > -infinity && value < infinity; }

  [[nodiscard]] Interval declared(std::string_view key) const {
    const RangeConstraint* range = ranges_->find(key);
    if (range == nullptr) return {};
    return outward({range->min_val.value_or(-infinity), range->max_val.value_or(infinity)});
  }

  [[nodiscard]] Interval of(const Expr& expr) const {
    const ExprKind kind = expr.kind();
    const auto operands = expr.operands();
    if (is_comparison(kind)) return {0, 1};
    switch (kind) {
      case ExprKind::integer: return outward({*expr.integer(), *expr.integer()});
      case ExprKind::real:
      case ExprKind::boolean: return around(expr.literal());
      case ExprKind::symbol: return declared(expr.name());
      case ExprKind::logical_and:
      case ExprKind::logical_or:
      case ExprKind::logical_not: return {0, 1};
      case ExprKind::where: return hull(of(operands[1]), of(operands[2]));
      case ExprKind::abs: return magnitude(of(operands[0]));
      case ExprKind::power: return power(of(operands[0]), operands[1].integer().value_or(-1));
      case ExprKind::function: return {};
      default: break;
    }
    Interval result = of(operands[0]);  // Rounding stays within integer bounds.
    for (const Expr& operand : operands.subspan(1)) result = outward(binary(kind, result, of(operand)));
    return result;
  }

 private:
  /// A bound that overflowed says nothing, whichever way it went.
  static Interval outward(Interval a) {
    return {is_finite(a.low) ? a.low : -infinity, is_finite(a.high) ? a.high : infinity};
  }
  static Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
  static Interval negated(Interval a) { return {-a.high, -a.low}; }
  static Interval magnitude(Interval a) {
    return {std::max({a.low, -a.high, std::int64_t{0}}), std::max(-a.low, a.high)};
  }
  static Interval around(double x) {
    if (std::isnan(x) || std::abs(x) >= 0x1p62) return {};
    return {static_cast<std::int64_t>(std::floor(x)), static_cast<std::int64_t>(std::ceil(x))};
  }

  static std::int64_t plus(std::int64_t a, std::int64_t b) {
    std::int64_t sum = 0;
    return !is_finite(a) || !is_finite(b) || __builtin_add_overflow(a, b, &sum) ? infinity : sum;
  }

  static std::int64_t times(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    if (!__builtin_mul_overflow(a, b, &product)) return product;
    return (a < 0) == (b < 0) ? infinity : -infinity;
  }

  static Interval product(Interval a, Interval b) {
    const auto [low, high] =
        std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
    return outward({low, high});
  }

  static Interval power(Interval base, std::int64_t exponent) {
    if (exponent < 0 || exponent > 64) return {};
    if (exponent % 2 == 0) base = magnitude(base);
    Interval result{1, 1};
    while (exponent-- > 0) result = product(result, base);
    return result;
  }

  static Interval floor_quotient(Interval a, Interval b) {
    if (b.low > b.high) return {};
    if (b.high < 0) return floor_quotient(negated(a), negated(b));
    if (b.low <= 0) return {a.low >= 0 && b.low == 0 ? 0 : -infinity, infinity};
    return {is_finite(a.low) ? floor_divide(a.low, a.low < 0 ? b.low : b.high) : -infinity,
            is_finite(a.high) ? floor_divide(a.high, a.high < 0 ? b.high : b.low) : infinity};
  }

  static Interval binary(ExprKind kind, Interval a, Interval b) {
    switch (kind) {
      case ExprKind::add: return {plus(a.low, b.low), plus(a.high, b.high)};
      case ExprKind::multiply: return product(a, b);
      case ExprKind::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
      case ExprKind::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
      case ExprKind::floor_divide: return floor_quotient(a, b);
      case ExprKind::divide:
      case ExprKind::true_divide: return {floor_quotient(a, b).low, -floor_quotient(negated(a), b).low};
      case ExprKind::modulo:
        if (b.low >= 0) return {0, std::min(a.low >= 0 ? a.high : infinity, plus(b.high, -1))};
        return {plus(b.low, 1), b.high <= 0 ? 0 : plus(b.high, -1)};
      default: return {};
    }
  }

  const Dict<RangeConstraint>* ranges_;
};

}  // namespace detail

/// A range that holds every value of an integer expression while its symbols are in their `ranges`, which are usually
/// a program's `range_constraints`. It may be wider than needed, as when a symbol occurs twice.
template <class = void>
[[nodiscard]] RangeConstraint bounds(const Expr& expr, const Dict<RangeConstraint>& ranges) {
  const detail::Bounder<> bounder(ranges);
  const auto derived = bounder.of(expr);
  const auto declared = bounder.declared(to_string(expr));
  const auto if_finite = [](std::int64_t value) {
    return detail::Bounder<>::is_finite(value) ? std::optional(value) : std::nullopt;
  };
  return {if_finite(std::max(derived.low, declared.low)), if_finite(std::min(derived.high, declared.high))};
}

}  // namespace exportserde

// ---- exportserde/symbolic/parse.hpp
// Reading size expressions and guards. PyTorch runs both as Python; the grammar here admits arithmetic only.

namespace exportserde {
namespace detail {

/// The words, numbers and strings of a line of Python.
class ExprScanner {
 public:
  explicit ExprScanner(std::string_view text) : text_(text) {}

  [[noreturn]] void reject(Pieces cause, ErrorCode code = ErrorCode::malformed) const {
    fail(code, {concat(cause), " at character ", position_ + 1, " of ", quote(text_)});
  }

  /// What is left, after any spaces.
  std::string_view rest() {
    while (position_ < text_.size() && text_[position_] == ' ') ++position_;
    return text_.substr(position_);
  }

  bool sees(std::string_view token) {
    const std::string_view left = rest();
    if (!left.starts_with(token)) return false;
    return !is_word_character(token.back()) || left.size() == token.size() || !is_word_character(left[token.size()]);
  }

  bool accept(std::string_view token) {
    const bool is_there = sees(token);
    if (is_there) position_ += token.size();
    return is_there;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject({"expected ", quote(token)});
  }

  bool sees_number() { return !rest().empty() && is_digit(rest()[0]); }

  std::string_view word() {
    const std::string_view left = rest();
    const auto size = static_cast<std::size_t>(std::ranges::find_if_not(left, is_word_character) - left.begin());
    if (!is_identifier(left.substr(0, size)) || left.starts_with("__")) reject({"expected a name or a number"});
    position_ += size;
    return left.substr(0, size);
  }

  Expr number(bool is_negative = false) {
    const std::string_view left = rest();
    std::size_t size = 0;
    const auto continues = [&](char c) {
      return is_word_character(c) || c == '.' || ((c == '-' || c == '+') && size != 0 && left[size - 1] == 'e');
    };
    while (size < left.size() && continues(left[size])) ++size;
    const std::string digits = concat({is_negative ? "-" : "", left.substr(0, size)});
    const bool is_whole = std::ranges::all_of(left.substr(0, size), is_digit);
    std::int64_t whole = 0;
    const auto real = parse_real(digits);
    if (!sees_number() || !real) reject({"expected a number"});
    if (is_whole && std::from_chars(digits.data(), digits.data() + digits.size(), whole).ec != std::errc{})
      reject({"a number overflows 64 bits"});
    position_ += size;
    return is_whole ? Expr(whole) : Expr::real(*real);
  }

  std::int64_t integer() {
    const auto whole = number(accept("-")).integer();
    if (!whole) reject({"expected an integer"});
    return *whole;
  }

  /// PyTorch pastes a guard into a string literal, so a string may hold no quote of either kind and no escape.
  std::string_view string() {
    expect("'");
    const std::size_t start = position_;
    while (position_ < text_.size() && text_[position_] != '\'') {
      const char c = text_[position_];
      if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < 0x20) reject({"a string holds a special character"});
      ++position_;
    }
    expect("'");
    return text_.substr(start, position_ - 1 - start);
  }

  [[nodiscard]] std::size_t size() const { return text_.size(); }

 private:
  std::string_view text_;
  std::size_t position_ = 0;
};

template <class = void>
class ExprParser {
 public:
  ExprParser(std::string_view text, bool is_guard) : in_(text), is_guard_(is_guard) {}

  Expr parse() {
    Expr expr = expression();
    if (!in_.rest().empty()) in_.reject({"unexpected text"});
    return expr;
  }

 private:
  using Operands = std::vector<Expr>;

  /// An expression of operators that bind at least as tightly as `loosest`.
  Expr expression(Binding loosest = Binding::conditional) {
    if (++depth_ > max_expr_height) in_.reject({"the expression is nested too deeply"}, ErrorCode::limit);
    Expr left = prefixed();
    for (const InfixOperator* next = next_operator(); next != nullptr && next->binding >= loosest;
         next = next_operator()) {
      left = next->binding == Binding::comparison ? comparisons(left) : operation(left, *next);
    }
    if (loosest == Binding::conditional && in_.accept("if")) {
      const Expr condition = expression(Binding::logical_or);
      in_.expect("else");
      left = Expr::apply(ExprKind::where, {condition, left, expression()});
    }
    --depth_;
    return left;
  }

  const InfixOperator* next_operator() {
    const std::string_view rest = in_.rest();
    if (rest.empty() || rest[0] == ')' || rest[0] == ',') return nullptr;
    for (const InfixOperator& candidate : infix_operators) {
      if (in_.sees(candidate.text)) return &candidate;
    }
    return nullptr;
  }

  /// sympy prints its logic with the bitwise operators, and divides exactly.
  [[nodiscard]] ExprKind meaning(ExprKind kind) const {
    if (is_guard_) return kind == ExprKind::divide ? ExprKind::true_divide : kind;
    if (kind == ExprKind::bit_and) return ExprKind::logical_and;
    return kind == ExprKind::bit_or ? ExprKind::logical_or : kind;
  }

  Expr operation(const Expr& left, const InfixOperator& first) {
    const ExprKind kind = meaning(first.kind);
    const bool is_flat = takes_operands(kind, 3) && first.binding != Binding::shift;
    const bool absorbs_sign = kind == ExprKind::multiply && left.kind() == kind && left.operands().size() == 2;
    Operands operands = absorbs_sign ? Operands{left.operands()[0], left.operands()[1]} : Operands{left};
    const InfixOperator* next = &first;
    do {
      in_.expect(next->text);
      const Expr right = expression(kind == ExprKind::power ? Binding::sign : tighter(next->binding));
      if (next->binding == Binding::shift) {
        operands.push_back(power_of_two(right));
      } else {
        operands.push_back(next->text == "-" ? -right : right);
      }
      next = next_operator();
    } while (is_flat && next != nullptr && next->kind == first.kind && next->binding == first.binding);
    return Expr::apply(kind, std::move(operands));
  }

  /// `a < b <= c` is `a < b and b <= c`.
  Expr comparisons(Expr left) {
    Operands links;
    for (const InfixOperator* next = next_operator(); next != nullptr && next->binding == Binding::comparison;
         next = next_operator()) {
      in_.expect(next->text);
      Expr right = expression(tighter(Binding::comparison));
      links.push_back(Expr::apply(next->kind, {left, right}));
      left = std::move(right);
    }
    return links.size() == 1 ? links[0] : in_proportion(Expr::apply(ExprKind::logical_and, std::move(links)));
  }

  /// A form that uses an operand twice could, when nested, double the tree with each few characters.
  Expr in_proportion(Expr expr) {
    if (expr.node_count() > 4 * in_.size()) in_.reject({"the expression is too large"}, ErrorCode::limit);
    return expr;
  }

  static Expr power_of_two(const Expr& exponent) { return Expr::apply(ExprKind::power, {2, exponent}, "PowByNatural"); }

  Expr prefixed() {
    if (in_.accept("not")) return Expr::apply(ExprKind::logical_not, {expression(Binding::logical_not)});
    if (in_.accept("-")) return -expression(Binding::sign);
    if (in_.accept("+")) return expression(Binding::sign);
    if (!is_guard_ && in_.accept("~")) return Expr::apply(ExprKind::logical_not, {expression(Binding::sign)});
    if (in_.sees_number()) return in_.number();
    if (!in_.accept("(")) return named();
    Expr inner = expression();
    in_.expect(")");
    return inner;
  }

  Expr named() {
    std::string name(in_.word());
    if (is_guard_ && name == "L") return source();
    if (is_guard_ && in_.accept(".")) name += concat({".", in_.word()});
    if (in_.accept("(")) {
      Expr result = call(name);
      in_.expect(")");
      return result;
    }
    if (name == "True" || name == "true") return Expr::boolean(true);
    if (name == "False" || name == "false") return Expr::boolean(false);
    if (name == "oo" || name == "int_oo" || name == "inf" || name == "math.inf")
      return Expr::real(std::numeric_limits<double>::infinity());
    if (name == "nan" || name == "math.nan") return not_a_number();
    if (is_guard_) in_.reject({"unknown name ", quote(name)});
    return Expr::symbol(std::move(name));
  }

  static Expr not_a_number() { return Expr::real(std::numeric_limits<double>::quiet_NaN()); }

  /// An input, or one of its sizes, strides or its offset. It becomes a symbol that is named by its text.
  Expr source() {
    std::string text = "L";
    while (true) {
      if (in_.accept("[")) {
        text += in_.sees("'") ? concat({"['", in_.string(), "']"}) : concat({"[", in_.integer(), "]"});
        in_.expect("]");
      } else if (in_.accept(".")) {
        const std::string_view attribute = in_.word();
        text += concat({".", attribute});
        if ((attribute == "size" || attribute == "stride" || attribute == "storage_offset") && in_.accept("(")) {
          in_.expect(")");
          text += "()";
        }
      } else {
        return Expr::symbol(std::move(text));
      }
    }
  }

  Expr call(const std::string& name) {
    if (name == "Integer") return in_.integer();
    if (name == "Symbol") return symbol();
    if (name == "Float") return real();
    if (name == "Piecewise") return piecewise();
    const SymbolicFunction* function = find_symbolic_function(name);
    if (function == nullptr) return abbreviation(name);
    Operands all = operands();
    if (name == "round" && all.size() == 2) return Expr::apply(ExprKind::function, std::move(all), "RoundDecimal");
    return Expr::apply(function->kind, std::move(all), std::string(function->sympy));
  }

  Operands operands(std::size_t count = 0) {
    Operands all{expression()};
    while (in_.accept(",")) all.push_back(expression());
    if (count != 0 && all.size() != count) in_.reject({"expected ", count, " operands"});
    return all;
  }

  /// A function that stands for a few others.
  Expr abbreviation(const std::string& name) {
    const auto floor_divide = [](const Expr& a, const Expr& b) { return Expr::apply(ExprKind::floor_divide, {a, b}); };
    if (name == "Identity") return operands(1)[0];
    if (name == "TruncToFloat") return Expr::apply(ExprKind::to_float, {Expr::apply(ExprKind::trunc, operands(1))});
    if (name == "ModularIndexing") {
      const Operands all = operands(3);
      return Expr::apply(ExprKind::modulo, {floor_divide(all[0], all[1]), all[2]});
    }
    if (name != "CeilDiv" && name != "LShift" && name != "RShift") in_.reject({"unknown function ", quote(name)});
    const Operands all = operands(2);
    if (name == "CeilDiv") return -floor_divide(-all[0], all[1]);
    return name == "LShift" ? all[0] * power_of_two(all[1]) : floor_divide(all[0], power_of_two(all[1]));
  }

  Expr symbol() {
    const std::string_view name = in_.string();
    if (!is_identifier(name) || name.starts_with("__")) in_.reject({"the name of a symbol is no identifier"});
    std::string assumptions;
    while (in_.accept(",")) {
      assumptions += concat({assumptions.empty() ? "" : ", ", in_.word()});
      in_.expect("=");
      const bool holds = in_.accept("True");
      if (!holds) in_.expect("False");
      assumptions += holds ? "=True" : "=False";
    }
    return Expr::symbol(std::string(name), std::move(assumptions));
  }

  Expr real() {
    std::string_view digits = in_.string();
    if (digits.starts_with('+')) digits.remove_prefix(1);
    const auto value = parse_real(digits);
    if (!value) in_.reject({"expected a number"});
    if (in_.accept(",")) {
      in_.expect("precision");
      in_.expect("=");
      if (in_.integer() > 1024) in_.reject({"the precision is too high"}, ErrorCode::limit);
    }
    return Expr::real(*value);
  }

  Expr piecewise() {
    std::vector<Operands> pieces;
    do {
      in_.accept("ExprCondPair");
      in_.expect("(");
      pieces.push_back(operands(2));
      in_.expect(")");
    } while (in_.accept(","));
    Expr result = not_a_number();
    for (std::size_t i = pieces.size(); i-- > 0;) {
      const Operands& piece = pieces[i];
      result = piece[1] == Expr::boolean(true) ? piece[0] : Expr::apply(ExprKind::where, {piece[1], piece[0], result});
    }
    return result;
  }

  ExprScanner in_;
  bool is_guard_;
  std::size_t depth_ = 0;
};

}  // namespace detail

/// Reads an `expr_str` or a key of `range_constraints`, as sympy's constructors (`Add(Symbol('s0'), Integer(1))`) or
/// infix (`s0 + 1`). Throws on anything but numbers, symbols, operators and the functions that PyTorch's sizes use.
template <class = void>
[[nodiscard]] Expr parse_expr(std::string_view text) {
  return detail::ExprParser<>(text, false).parse();
}

/// Reads an item of `guards_code`, as strictly. What it says of an input becomes a symbol named like
/// `L['x'].size()[0]`.
template <class = void>
[[nodiscard]] Expr parse_guard(std::string_view text) {
  return detail::ExprParser<>(text, true).parse();
}

/// The number or the parsed expression that a symbolic value of the schema holds.
template <class = void>
[[nodiscard]] Expr to_expr(const SymInt& value) {
  return value.is(as_int) ? Expr(value.get(as_int)) : parse_expr(value.get(as_expr).expr_str);
}
template <class = void>
[[nodiscard]] Expr to_expr(const SymFloat& value) {
  return value.is(as_float) ? Expr::real(value.get(as_float)) : parse_expr(value.get(as_expr).expr_str);
}
template <class = void>
[[nodiscard]] Expr to_expr(const SymBool& value) {
  return value.is(as_bool) ? Expr::boolean(value.get(as_bool)) : parse_expr(value.get(as_expr).expr_str);
}

}  // namespace exportserde

// ---- exportserde/pickle.hpp
// The payloads of `torch.save`, as data.

// ---- exportserde/pickle/machine.hpp
// Running a pickle's opcodes into a graph of plain cells. Nothing is imported and nothing is called.

#include <deque>
#include <map>

// ---- exportserde/pickle/opcodes.hpp
// The opcodes of Python's binary pickle protocols, 2 to 5, that build data.

namespace exportserde::detail::pickle {

enum class Op : std::uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  bytes4 = 'B',
  bytes1 = 'C',
  real = 'G',
  int4 = 'J',
  int1 = 'K',
  int2 = 'M',
  none = 'N',
  persistent_id = 'Q',
  reduce = 'R',
  text4 = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  get1 = 'h',
  get4 = 'j',
  put1 = 'q',
  put4 = 'r',
  set_item = 's',
  tuple = 't',
  set_items = 'u',
  empty_dict = '}',
  protocol = 0x80,
  new_object = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  new_true = 0x88,
  new_false = 0x89,
  long1 = 0x8A,
  long4 = 0x8B,
  text1 = 0x8C,
  text8 = 0x8D,
  bytes8 = 0x8E,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

}  // namespace exportserde::detail::pickle

namespace exportserde::detail::pickle {

enum class Kind : std::uint8_t {
  none,
  boolean,
  integer,
  big_integer,
  real,
  text,
  bytes,
  tuple,
  list,
  dict,
  global,
  persistent,
  call,
  new_object
};

/// One object. Cells refer to each other freely, so they may be shared or form a cycle.
struct Cell {
  Kind kind = Kind::none;
  std::int64_t number = 0;       ///< A bool, an integer, or the bits of a float.
  std::string_view text{};       ///< A string, bytes, a big integer, or the name of a global.
  std::string_view module{};     ///< Of a global.
  std::vector<Cell*> items{};    ///< Of a tuple, or appended to a list or an object.
  std::vector<Cell*> entries{};  ///< Keys and values in turn.
  Cell* callable = nullptr;
  Cell* args = nullptr;  ///< The tuple of a call or of a persistent ID.
  Cell* state = nullptr;
};

/// Counts the memory that one pickle takes.
class Budget {
 public:
  explicit Budget(const Limits& limits) : total_(limits.max_decoded_bytes), left_(total_) {}
  void charge(std::size_t bytes) {
    if (bytes > left_) fail(ErrorCode::limit, {"the pickle exceeds the limit max_decoded_bytes of ", total_});
    left_ -= bytes;
  }

 private:
  std::size_t total_;
  std::size_t left_;
};

template <class = void>
class Machine {
 public:
  Machine(ByteView pickle, Budget& budget) : rest_(pickle), size_(pickle.size()), budget_(&budget) {}

  /// The root object. Cells live as long as the machine, and their texts as long as the pickle.
  const Cell& run() {
    std::size_t start = 0;
    try {
      for (Op op{}; (op = number<Op>()) != Op::stop; start = offset()) step(op);
      return *pop();
    } catch (const Error& error) {
      throw Error(error.code(), error.message(), {}, start);
    }
  }

  /// How many bytes have been read.
  [[nodiscard]] std::size_t offset() const { return size_ - rest_.size(); }

 private:
  void step(Op op) {
    switch (op) {
      case Op::protocol: take(1); break;
      case Op::frame: take(8); break;
      case Op::mark: open_mark(); break;
      case Op::pop: pop(); break;
      case Op::pop_mark: pop_marked(); break;

      case Op::none: push({}); break;
      case Op::new_true: push({Kind::boolean, 1}); break;
      case Op::new_false: push({Kind::boolean, 0}); break;
      case Op::int1: push({Kind::integer, number<std::uint8_t>()}); break;
      case Op::int2: push({Kind::integer, number<std::uint16_t>()}); break;
      case Op::int4: push({Kind::integer, number<std::int32_t>()}); break;
      case Op::long1: push_long(sized<std::uint8_t>()); break;
      case Op::long4: push_long(sized<std::uint32_t>()); break;
      case Op::real: push({Kind::real, static_cast<std::int64_t>(__builtin_bswap64(number<std::uint64_t>()))}); break;
      case Op::text1: push_text(sized<std::uint8_t>()); break;
      case Op::text4: push_text(sized<std::uint32_t>()); break;
      case Op::text8: push_text(sized<std::uint64_t>()); break;
      case Op::bytes1: push({.kind = Kind::bytes, .text = sized<std::uint8_t>()}); break;
      case Op::bytes4: push({.kind = Kind::bytes, .text = sized<std::uint32_t>()}); break;
      case Op::bytes8: push({.kind = Kind::bytes, .text = sized<std::uint64_t>()}); break;

      case Op::empty_list: push({Kind::list}); break;
      case Op::empty_dict: push({Kind::dict}); break;
      case Op::empty_tuple: push({Kind::tuple}); break;
      case Op::tuple1: push({.kind = Kind::tuple, .items = pop_many(1)}); break;
      case Op::tuple2: push({.kind = Kind::tuple, .items = pop_many(2)}); break;
      case Op::tuple3: push({.kind = Kind::tuple, .items = pop_many(3)}); break;
      case Op::tuple: push({.kind = Kind::tuple, .items = pop_marked()}); break;
      case Op::append: add_to(Kind::list, pop_many(1)); break;
      case Op::appends: add_to(Kind::list, pop_marked()); break;
      case Op::set_item: add_to(Kind::dict, pop_many(2)); break;
      case Op::set_items: add_to(Kind::dict, pop_marked()); break;

      case Op::global: read_global(); break;
      case Op::stack_global: pop_global(); break;
      case Op::persistent_id: push({.kind = Kind::persistent, .args = pop_a(Kind::tuple, "a tuple")}); break;
      case Op::reduce: push_object(Kind::call); break;
      case Op::new_object: push_object(Kind::new_object); break;
      case Op::build: set_state(); break;

      case Op::put1: remember(number<std::uint8_t>()); break;
      case Op::put4: remember(number<std::uint32_t>()); break;
      case Op::memoize: remember(memo_.size()); break;
      case Op::get1: recall(number<std::uint8_t>()); break;
      case Op::get4: recall(number<std::uint32_t>()); break;
      default: fail(ErrorCode::unsupported, {"unknown pickle opcode ", static_cast<unsigned>(op)});
    }
  }

  [[noreturn]] static void damaged(std::string_view cause) {
    fail(ErrorCode::malformed, {"the pickle is damaged: ", cause});
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) damaged("it is truncated");
    return text_of(std::exchange(rest_, rest_.subspan(count)).first(count));
  }
  template <class Number>
  Number number() {
    return load_le<Number>(take(sizeof(Number)).data());
  }
  template <class Length>
  std::string_view sized() {
    return take(number<Length>());
  }
  std::string_view line() {
    const std::string_view text = take(text_of(rest_).find('\n'));
    take(1);
    if (!is_utf8(text)) damaged("a name is not valid UTF-8");
    return text;
  }

  void push(Cell cell) {
    budget_->charge(sizeof(Cell) + 4 * sizeof(void*));
    stack_.push_back(&cells_.emplace_back(std::move(cell)));
  }
  [[nodiscard]] std::size_t available() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }
  Cell& top() {
    if (available() == 0) damaged("the stack is empty");
    return *stack_.back();
  }
  Cell* pop() {
    Cell* const cell = &top();
    stack_.pop_back();
    return cell;
  }
  Cell* pop_a(Kind kind, std::string_view name) {
    if (top().kind != kind) damaged(concat({"expected ", name}));
    return pop();
  }
  std::vector<Cell*> pop_many(std::size_t count) {
    if (available() < count) damaged("the stack is empty");
    std::vector<Cell*> cells(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return cells;
  }
  void open_mark() {
    budget_->charge(2 * sizeof(std::size_t));
    marks_.push_back(stack_.size());
  }
  std::vector<Cell*> pop_marked() {
    if (marks_.empty()) damaged("a mark is missing");
    std::vector<Cell*> cells = pop_many(available());
    marks_.pop_back();
    return cells;
  }

  void push_text(std::string_view text) {
    if (!is_utf8(text)) damaged("a string is not valid UTF-8");
    push({.kind = Kind::text, .text = text});
  }
  void push_long(std::string_view digits) {
    if (digits.size() > 8) return push({.kind = Kind::big_integer, .text = digits});
    std::int64_t value = !digits.empty() && static_cast<signed char>(digits.back()) < 0 ? -1 : 0;
    std::memcpy(&value, digits.data(), digits.size());
    push({Kind::integer, value});
  }
  void read_global() {
    const std::string_view module = line();
    push({.kind = Kind::global, .text = line(), .module = module});
  }
  void pop_global() {
    const std::string_view name = pop_a(Kind::text, "a name")->text;
    push({.kind = Kind::global, .text = name, .module = pop_a(Kind::text, "a module")->text});
  }
  void push_object(Kind kind) {
    Cell* const args = pop_a(Kind::tuple, "a tuple of arguments");
    push({.kind = kind, .callable = pop(), .args = args});
  }

  static bool is_object(const Cell& cell) { return cell.kind == Kind::call || cell.kind == Kind::new_object; }

  void add_to(Kind container, const std::vector<Cell*>& cells) {
    Cell& target = top();
    if (target.kind != container && !is_object(target)) damaged("items are added to something that takes none");
    if (container == Kind::dict && cells.size() % 2 != 0) damaged("a key has no value");
    std::vector<Cell*>& list = container == Kind::dict ? target.entries : target.items;
    list.insert(list.end(), cells.begin(), cells.end());
  }
  void set_state() {
    Cell* const state = pop();
    if (!is_object(top()) || top().state != nullptr) damaged("a state is set on something that takes none");
    top().state = state;
  }

  void remember(std::size_t slot) {
    budget_->charge(8 * sizeof(void*));
    memo_[slot] = &top();
  }
  void recall(std::size_t slot) {
    const auto found = memo_.find(slot);
    if (found == memo_.end()) damaged("it refers to an object that it has not stored");
    budget_->charge(4 * sizeof(void*));
    stack_.push_back(found->second);
  }

  ByteView rest_;
  std::size_t size_;
  Budget* budget_;
  std::deque<Cell> cells_;
  std::vector<Cell*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::size_t, Cell*> memo_;
};

}  // namespace exportserde::detail::pickle

// ---- exportserde/pickle/read.hpp
// Reading a pickle, or a whole `torch.save` file, as a tree of values.

// ---- exportserde/pickle/rebuild.hpp
// Recognising the calls with which PyTorch pickles a plain tensor, and Python its bytes.

// ---- exportserde/pickle/value.hpp
// Python objects as data: what a pickle would build, with nothing imported or called.

namespace exportserde {

inline constexpr Tag<"as_big_int"> as_big_int;
inline constexpr Tag<"as_bytes"> as_bytes;
inline constexpr Tag<"as_dict"> as_dict;
inline constexpr Tag<"as_global"> as_global;
inline constexpr Tag<"as_instance"> as_instance;
inline constexpr Tag<"as_list"> as_list;
inline constexpr Tag<"as_storage"> as_storage;
inline constexpr Tag<"as_tuple"> as_tuple;

struct PyItem;
struct PyInstance;

/// A class, function or constant that Python would import.
struct PyGlobal {
  std::string module{};
  std::string name{};
  static constexpr Ids<10, 20> ids{};
};

/// A storage that is no part of a plain tensor, such as that of a quantized one.
struct PyStorage {
  PyGlobal type{};
  std::string location{};
  std::int64_t count{};  ///< In elements of `type`.
  Blob data{};
  static constexpr Ids<10, 20, 30, 40> ids{};
};

/// Any pickled object. `as_big_int` has the little-endian two's complement of an integer beyond 64 bits.
// clang-format off
struct PyValue : Union<Case<as_none, bool, 10>,
                       Case<as_bool, bool, 20>,
                       Case<as_int, std::int64_t, 30>,
                       Case<as_big_int, Bytes, 40>,
                       Case<as_float, double, 50>,
                       Case<as_string, std::string, 60>,
                       Case<as_bytes, Bytes, 70>,
                       Case<as_tensor, Tensor, 80>,
                       Case<as_tuple, std::vector<PyValue>, 90>,
                       Case<as_list, std::vector<PyValue>, 100>,
                       Case<as_dict, std::vector<PyItem>, 110>,
                       Case<as_global, PyGlobal, 120>,
                       Case<as_storage, PyStorage, 130>,
                       Case<as_instance, Box<PyInstance>, 140>> {
  using Union::Union;
};
// clang-format on

struct PyItem {
  PyValue key{};
  PyValue value{};
  static constexpr Ids<10, 20> ids{};
};

/// The recipe for an object of any other class: a namedtuple, a dataclass, an `OrderedDict`, an enum member.
struct PyInstance {
  PyValue callable{};  ///< Nearly always a `PyGlobal`.
  std::vector<PyValue> args{};
  bool calls_new = false;          ///< `callable.__new__(callable, *args)` rather than `callable(*args)`.
  std::vector<PyValue> items{};    ///< Appended next.
  std::vector<PyItem> entries{};   ///< Then assigned by key.
  std::optional<PyValue> state{};  ///< Set last; usually a dict of the attributes.
  static constexpr Ids<10, 20, 30, 40, 50, 60> ids{};
};

/// Calls `function` with a value and then with all that it contains, in the order of the pickle.
template <class Value, class Function>
  requires std::is_same_v<std::remove_const_t<Value>, PyValue>
void for_each_part(Value& value, Function&& function) {
  const auto in_list = [&](auto& items) {
    for (Value& item : items) for_each_part(item, function);
  };
  const auto in_dict = [&](auto& entries) {
    for (auto& entry : entries) {
      for_each_part(entry.key, function);
      for_each_part(entry.value, function);
    }
  };
  function(value);
  if (auto* items = value.get_if(as_tuple)) in_list(*items);
  if (auto* items = value.get_if(as_list)) in_list(*items);
  if (auto* entries = value.get_if(as_dict)) in_dict(*entries);
  if (auto* boxed = value.get_if(as_instance)) {
    auto& instance = **boxed;
    for_each_part(instance.callable, function);
    in_list(instance.args);
    in_list(instance.items);
    in_dict(instance.entries);
    if (instance.state) for_each_part(*instance.state, function);
  }
}

namespace detail {

/// The entries of a dict, or of an instance of a class such as `OrderedDict`; else null.
template <class = void>
const std::vector<PyItem>* entries_of(const PyValue& value) {
  if (const auto* instance = value.get_if(as_instance)) return &(*instance)->entries;
  return value.get_if(as_dict);
}

/// `module.name` of a global; else empty.
template <class = void>
std::string global_name(const PyValue& value) {
  const PyGlobal* global = value.get_if(as_global);
  return global != nullptr ? concat({global->module, ".", global->name}) : std::string();
}

}  // namespace detail
}  // namespace exportserde

namespace exportserde::detail::pickle {

/// The dtype of a typed storage class, such as `torch.FloatStorage`.
inline std::optional<ScalarType> storage_dtype(const PyGlobal& type) {
  for (const DtypeInfo& info : dtypes) {
    if (type.module == "torch" && !type.name.empty() && type.name == info.storage_class) return info.dtype;
  }
  return {};
}

/// Turns a recipe into the value that it would make, where that is plain data. Any other recipe stays as it is, and
/// so does a tensor with more to it than `Tensor` holds, such as a conjugate view.
template <class = void>
class Rebuilder {
 public:
  /// `dropped` receives the names of Python attributes on plain tensors, which `Tensor` does not keep.
  explicit Rebuilder(Dict<bool>& dropped) : dropped_(&dropped) {}

  std::optional<PyValue> rebuild(const PyInstance& call) {
    if (call.calls_new || call.state || !call.items.empty() || !call.entries.empty()) return {};
    const std::string name = global_name(call.callable);
    if (name == "_codecs.encode" && call.args.size() == 2) return latin1_bytes(call.args);
    if (name == "__builtin__.bytes" && call.args.empty()) return PyValue{as_bytes, {}};
    std::optional<Tensor> made = tensor(name, call.args);
    if (!made) return {};
    return PyValue{as_tensor, std::move(*made)};
  }

 private:
  using Args = std::span<const PyValue>;

  std::optional<Tensor> tensor(std::string_view name, Args args) {
    if (name == "torch._utils._rebuild_tensor_v2" && args.size() == 6) return view(args);
    if (name == "torch._utils._rebuild_tensor_v3" && args.size() == 7) return view(args);
    if (name == "torch._utils._rebuild_parameter" && args.size() == 3) return as_parameter(args);
    if (name == "torch._utils._rebuild_parameter_with_state" && args.size() == 4)
      return dropping(args[3], as_parameter(args));
    if (name == "torch._utils._rebuild_meta_tensor_no_storage" && args.size() == 4) return meta_tensor(args);
    if (name == "torch._export.serde.serialize._reconstruct_fake_tensor" && args.size() == 2) return fake_tensor(args);
    if (name == "torch._tensor._rebuild_from_type_v2" && args.size() == 4 && global_name(args[1]) == "torch.Tensor") {
      return dropping(args[3], tensor(global_name(args[0]), args[2].get(as_tuple)));
    }
    return {};
  }

  static std::optional<PyValue> latin1_bytes(Args args) {
    if (!args[0].is(as_string) || !args[1].is(as_string) || args[1].get(as_string) != "latin1") return {};
    Bytes bytes;
    for (std::string_view text = args[0].get(as_string); !text.empty();) {
      const auto [value, length] = decode_utf8(text);
      if (value > 0xFF) return {};
      bytes.push_back(static_cast<std::byte>(value));
      text.remove_prefix(length);
    }
    return PyValue{as_bytes, std::move(bytes)};
  }

  static std::vector<std::int64_t> integers(const PyValue& tuple) {
    const auto* size = tuple.get_if(as_instance);
    const bool is_size = size != nullptr && global_name((*size)->callable) == "torch.Size" && (*size)->args.size() == 1;
    std::vector<std::int64_t> numbers;
    for (const PyValue& item : (is_size ? (*size)->args[0] : tuple).get(as_tuple)) numbers.push_back(item.get(as_int));
    return numbers;
  }

  static std::optional<ScalarType> named_dtype(const PyValue& value) {
    const PyGlobal& global = value.get(as_global);
    return global.module == "torch" ? parse_dtype(global.name) : std::nullopt;
  }

  static std::optional<Tensor> view(Args args) {
    const PyStorage& storage = args[0].get(as_storage);
    const std::optional<ScalarType> dtype = args.size() == 7 ? named_dtype(args[6]) : storage_dtype(storage.type);
    if (!dtype) return {};
    return Tensor{.dtype = *dtype,
                  .sizes = integers(args[2]),
                  .strides = integers(args[3]),
                  .storage_offset = args[1].get(as_int),
                  .device = parse_device(storage.location),
                  .requires_grad = args[4].get(as_bool),
                  .storage = storage.data};
  }

  static std::optional<Tensor> meta_tensor(Args args) {
    const std::optional<ScalarType> dtype = named_dtype(args[0]);
    if (!dtype) return {};
    return Tensor{.dtype = *dtype,
                  .sizes = integers(args[1]),
                  .strides = integers(args[2]),
                  .device = {.type = "meta"},
                  .requires_grad = args[3].get(as_bool)};
  }

  static std::optional<Tensor> fake_tensor(Args args) {
    const auto meta = from_json<TensorMeta>(text_of(args[0].get(as_bytes)));
    for (const SymInt& size : meta.sizes) {
      if (!size.is(as_int)) return {};
    }
    Tensor made = tensor_like(meta);
    made.is_parameter = args[1].get(as_bool);
    return made;
  }

  static std::optional<Tensor> as_parameter(Args args) {
    if (!args[0].is(as_tensor)) return {};
    Tensor made = args[0].get(as_tensor);
    made.is_parameter = true;
    made.requires_grad = args[1].get(as_bool);
    return made;
  }

  std::optional<Tensor> dropping(const PyValue& state, std::optional<Tensor> made) {
    if (!made || !state.is(as_dict)) return {};
    for (const PyItem& attribute : state.get(as_dict)) {
      const std::string& name = attribute.key.get(as_string);
      if (!name.starts_with("_dynamo_")) dropped_->try_emplace(name);  // Those are the tracer's own notes.
    }
    return made;
  }

  Dict<bool>* dropped_;
};

}  // namespace exportserde::detail::pickle

namespace exportserde::detail::pickle {

/// Copies cells into a tree. A shared cell is copied for each use, against the budget; a cycle ends at the depth limit.
template <class = void>
class TreeBuilder {
 public:
  /// `storages` has the data that persistent IDs name, by key.
  TreeBuilder(const Dict<Blob>& storages, const Limits& limits, Budget& budget, Dict<bool>& dropped_attributes)
      : storages_(&storages), max_depth_(limits.max_depth), budget_(&budget), rebuilder_(dropped_attributes) {}

  PyValue build(const Cell& cell, std::size_t depth = 0) {
    if (depth > max_depth_) {
      fail(ErrorCode::limit, {"an object contains itself, or the nesting exceeds the limit max_depth of ", max_depth_});
    }
    budget_->charge(sizeof(PyValue) + cell.text.size() + cell.module.size());
    const ByteView bytes = bytes_of(cell.text);
    switch (cell.kind) {
      case Kind::none: return {as_none, true};
      case Kind::boolean: return {as_bool, cell.number != 0};
      case Kind::integer: return {as_int, cell.number};
      case Kind::big_integer: return {as_big_int, {bytes.begin(), bytes.end()}};
      case Kind::real: return {as_float, std::bit_cast<double>(cell.number)};
      case Kind::text: return {as_string, std::string(cell.text)};
      case Kind::bytes: return {as_bytes, {bytes.begin(), bytes.end()}};
      case Kind::tuple: return {as_tuple, list(cell.items, depth)};
      case Kind::list: return {as_list, list(cell.items, depth)};
      case Kind::dict: return {as_dict, dict(cell.entries, depth)};
      case Kind::global: return {as_global, {std::string(cell.module), std::string(cell.text)}};
      case Kind::persistent: return storage(list(cell.args->items, depth));
      default: return instance(cell, depth);
    }
  }

 private:
  std::vector<PyValue> list(const std::vector<Cell*>& cells, std::size_t depth) {
    std::vector<PyValue> values;
    for (const Cell* cell : cells) values.push_back(build(*cell, depth + 1));
    values.shrink_to_fit();
    return values;
  }

  std::vector<PyItem> dict(const std::vector<Cell*>& cells, std::size_t depth) {
    std::vector<PyItem> items;
    for (std::size_t i = 0; i < cells.size(); i += 2)
      items.push_back({build(*cells[i], depth + 1), build(*cells[i + 1], depth + 1)});
    items.shrink_to_fit();
    return items;
  }

  /// A persistent ID is `("storage", class, key, location, count)`.
  [[nodiscard]] PyValue storage(const std::vector<PyValue>& id) const {
    if (id.size() != 5 || !id[0].is(as_string) || id[0].get(as_string) != "storage" || !id[1].is(as_global) ||
        !id[2].is(as_string) || !id[3].is(as_string) || !id[4].is(as_int)) {
      fail(ErrorCode::unsupported, {"the pickle has a persistent ID that is not a storage"});
    }
    const Blob* data = storages_->find(id[2].get(as_string));
    if (data == nullptr) fail(ErrorCode::malformed, {"the storage ", quote(id[2].get(as_string)), " is missing"});
    return {as_storage, {id[1].get(as_global), id[3].get(as_string), id[4].get(as_int), *data}};
  }

  PyValue instance(const Cell& cell, std::size_t depth) {
    budget_->charge(sizeof(PyInstance));
    PyInstance recipe{.callable = build(*cell.callable, depth + 1),
                      .args = list(cell.args->items, depth),
                      .calls_new = cell.kind == Kind::new_object,
                      .items = list(cell.items, depth),
                      .entries = dict(cell.entries, depth)};
    if (cell.state != nullptr) recipe.state = build(*cell.state, depth + 1);
    try {
      if (std::optional<PyValue> plain = rebuilder_.rebuild(recipe)) return std::move(*plain);
    } catch (const Error& error) {
      fail(ErrorCode::malformed, {"wrong arguments for ", global_name(recipe.callable), ": ", error.message()});
    }
    return {as_instance, std::move(recipe)};
  }

  const Dict<Blob>* storages_;
  std::size_t max_depth_;
  Budget* budget_;
  Rebuilder<> rebuilder_;
};

/// The object in a pickle. The names of attributes that were dropped from tensors are added to `dropped_attributes`.
template <class = void>
PyValue read_pickle(ByteView pickle, const Dict<Blob>& storages, const Limits& limits, Dict<bool>& dropped_attributes) {
  Budget budget(limits);
  Machine<> machine(pickle, budget);
  return TreeBuilder<>(storages, limits, budget, dropped_attributes).build(machine.run());
}

/// Throws unless the `byteorder` entry of an archive, if it has one, says `little`.
inline void check_byte_order(const Blob* marker) {
  if (marker != nullptr && !marker->text().starts_with("little")) {
    fail(ErrorCode::unsupported,
         {"the data is big-endian, or its byteorder entry is damaged; only little-endian data is read"});
  }
}

/// The object in a `torch.save` file, which errors call `name`. Its tensors refer to the file and copy nothing.
template <class = void>
PyValue read_torch_save(const Blob& file, std::string_view name, zip::Opener& opener, Dict<bool>& dropped_attributes) {
  return in_entry(name, [&] {
    if (!zip::looks_like_zip(unchecked_bytes(file))) fail(ErrorCode::malformed, {"this is not a torch.save archive"});
    const Dict<Blob> files = opener.open(file, name);
    const std::string first = files.empty() ? std::string() : files.begin()->first;
    const std::string root = first.substr(0, first.find('/') + 1);
    const Blob* pickle = files.find(root + "data.pkl");
    if (pickle == nullptr) fail(ErrorCode::malformed, {"the torch.save archive has no data.pkl"});
    check_byte_order(files.find(root + "byteorder"));
    const std::string folder = root + "data/";
    Dict<Blob> storages;
    for (const auto& [path, data] : files) {
      if (path.starts_with(folder)) storages[path.substr(folder.size())] = data;
    }
    return in_entry(concat({name, "!", root, "data.pkl"}),
                    [&] { return read_pickle(pickle->bytes(), storages, opener.limits(), dropped_attributes); });
  });
}

}  // namespace exportserde::detail::pickle

// ---- exportserde/pickle/storages.hpp
// Deciding which tensors are written as views of one storage.

namespace exportserde::detail {

/// The same for tensors that may share a stored storage. PyTorch gives each storage one dtype and one device when it
/// loads, so memory that is seen in two ways is written twice.
inline std::string storage_identity(const Blob& data, std::string_view type, std::string_view device) {
  return concat({reinterpret_cast<std::uintptr_t>(data.source()), " ", type, " ", device});
}

/// A storage filled up with zeros to a whole number of elements, as PyTorch demands.
inline Rope whole_elements(const Blob& data, ScalarType dtype) {
  const std::size_t spare = data.size() % element_size(dtype);
  return spare == 0 ? Rope{data} : Rope{data, Blob(Bytes(element_size(dtype) - spare))};
}

}  // namespace exportserde::detail

// ---- exportserde/pickle/write.hpp
// Writing values as a `torch.save` file: pickle protocol 2, and the storages beside it.

namespace exportserde::detail::pickle {

template <class = void>
class Writer {
 public:
  Rope write_file(const PyValue& root) && {
    put(Op::protocol, std::uint8_t{2});
    write(root);
    put(Op::stop);
    zip::Writer file("archive/");
    file.add("data.pkl", Blob(std::move(out_)));
    file.add("byteorder", "little");
    for (std::size_t key = 0; key < storages_.size(); ++key) file.add(concat({"data/", key}), storages_[key]);
    file.add("version", "3\n");
    return std::move(file).finish();
  }

 private:
  void write(const PyValue& value) {
    visit(value, on(as_none, [&] { put(Op::none); }), on(as_bool, [&](bool flag) { write_bool(flag); }),
          on(as_int, [&](std::int64_t number) { write_integer(number); }),
          on(as_big_int, [&](const Bytes& digits) { write_long(digits); }),
          on(as_float, [&](double real) { put(Op::real, __builtin_bswap64(std::bit_cast<std::uint64_t>(real))); }),
          on(as_string, [&](const std::string& text) { write_text(text); }),
          on(as_bytes, [&](const Bytes& bytes) { write_bytes(bytes); }),
          on(as_tensor, [&](const Tensor& tensor) { write_shared(tensor); }),
          on(as_tuple, [&](const auto& items) { write_tuple(items); }),
          on(as_list, [&](const auto& items) { put(Op::empty_list), add_items(items); }),
          on(as_dict, [&](const auto& entries) { put(Op::empty_dict), add_entries(entries); }),
          on(as_global, [&](const PyGlobal& global) { write_global(global.module, global.name); }),
          on(as_storage, [&](const PyStorage& storage) { write_storage(storage, {storage.data}); }),
          on(as_instance, [&](const Box<PyInstance>& instance) { write_instance(*instance); }));
  }

  template <class... Numbers>
  void put(Op op, Numbers... numbers) {
    append_le(out_, op);
    (append_le(out_, numbers), ...);
  }

  void put_sized(Op op, ByteView bytes) {
    if (!std::in_range<std::int32_t>(bytes.size())) fail(ErrorCode::unsupported, {"a pickled string exceeds 2 GiB"});
    put(op, static_cast<std::uint32_t>(bytes.size()));
    append(out_, bytes);
  }

  void write_bool(bool flag) { put(flag ? Op::new_true : Op::new_false); }

  void write_integer(std::int64_t number) {
    if (std::in_range<std::uint8_t>(number)) return put(Op::int1, static_cast<std::uint8_t>(number));
    if (std::in_range<std::int32_t>(number)) return put(Op::int4, static_cast<std::int32_t>(number));
    put(Op::long1, std::uint8_t{8}, number);
  }

  void write_long(ByteView digits) {
    if (digits.size() > 0xFF) return put_sized(Op::long4, digits);
    put(Op::long1, static_cast<std::uint8_t>(digits.size()));
    append(out_, digits);
  }

  void write_text(std::string_view text) {
    if (!is_utf8(text)) fail(ErrorCode::invalid_argument, {"the string ", quote(text), " is not valid UTF-8"});
    put_sized(Op::text4, bytes_of(text));
  }

  /// Protocol 2 has no bytes; Python writes a call that encodes a string.
  void write_bytes(ByteView bytes) {
    std::string text;
    for (const std::byte byte : bytes) append_utf8(text, std::to_integer<char32_t>(byte));
    call("_codecs", "encode", [&] {
      write_text(text);
      write_text("latin1");
    });
  }

  void write_global(std::string_view module, std::string_view name) {
    const std::string lines = concat({module, "\n", name, "\n"});
    if (lines.find('\n') != module.size() || name.find('\n') != std::string_view::npos) {
      fail(ErrorCode::invalid_argument, {"the name of a pickled global has a line break: ", quote(lines)});
    }
    put(Op::global);
    append(out_, bytes_of(lines));
  }

  template <class WriteItems>
  void tuple(WriteItems write_items) {
    put(Op::mark);
    write_items();
    put(Op::tuple);
  }

  template <class WriteArgs>
  void call(std::string_view module, std::string_view name, WriteArgs write_args) {
    write_global(module, name);
    tuple(write_args);
    put(Op::reduce);
  }

  void write_tuple(const std::vector<PyValue>& items) {
    tuple([&] {
      for (const PyValue& item : items) write(item);
    });
  }

  void write_integers(const std::vector<std::int64_t>& numbers) {
    tuple([&] {
      for (const std::int64_t number : numbers) write_integer(number);
    });
  }

  void add_items(const std::vector<PyValue>& items) {
    for (const PyValue& item : items) {
      write(item);
      put(Op::append);
    }
  }

  void add_entries(const std::vector<PyItem>& entries) {
    for (const PyItem& entry : entries) {
      write(entry.key);
      write(entry.value);
      put(Op::set_item);
    }
  }

  void write_instance(const PyInstance& instance) {
    write(instance.callable);
    write_tuple(instance.args);
    put(instance.calls_new ? Op::new_object : Op::reduce);
    add_items(instance.items);
    add_entries(instance.entries);
    if (!instance.state) return;
    write(*instance.state);
    put(Op::build);
  }

  void write_storage(const PyStorage& storage, const Rope& data) {
    const auto [key, is_new] =
        storage_keys_.try_emplace(storage_identity(storage.data, storage.type.name, storage.location));
    if (is_new) {
      key->second = storages_.size();
      storages_.push_back(data);
    }
    tuple([&, number = key->second] {
      write_text("storage");
      write_global(storage.type.module, storage.type.name);
      write_text(concat({number}));
      write_text(storage.location);
      write_integer(storage.count);
    });
    put(Op::persistent_id);
  }

  /// Equal views of one storage become one Python object, which is what ties weights.
  void write_shared(const Tensor& tensor) {
    if (tensor.pickled)
      fail(ErrorCode::invalid_argument, {"a pickled tensor subclass cannot be a part of another pickle"});
    check_view(tensor);
    if (!tensor.storage || tensor.storage->empty()) return write_tensor(tensor);
    const std::string view = concat({to_json(meta_of(tensor)), tensor.is_parameter ? "parameter" : ""});
    const auto [slot, is_new] = memo_.try_emplace(storage_identity(*tensor.storage, view, ""));
    if (!is_new) return put(Op::get4, slot->second);
    slot->second = static_cast<std::uint32_t>(memo_.size());
    write_tensor(tensor);
    put(Op::put4, slot->second);
  }

  void write_tensor(const Tensor& tensor) {
    if (!tensor.storage && tensor.device.type != "meta") {
      return call("torch._export.serde.serialize", "_reconstruct_fake_tensor", [&] {
        write_bytes(bytes_of(to_json(meta_of(tensor))));
        write_bool(tensor.is_parameter);
      });
    }
    if (!tensor.is_parameter) return write_view(tensor, tensor.requires_grad);
    call("torch._utils", "_rebuild_parameter", [&] {
      write_view(tensor, false);
      write_bool(tensor.requires_grad);
      write_no_hooks();
    });
  }

  void write_no_hooks() {
    call("collections", "OrderedDict", [] {});
  }

  void write_view(const Tensor& tensor, bool requires_grad) {
    const DtypeInfo& dtype = dtype_info(tensor.dtype);
    const auto write_shape = [&] {
      write_integers(tensor.sizes);
      write_integers(tensor.strides);
      write_bool(requires_grad);
    };
    if (!tensor.storage) {
      return call("torch._utils", "_rebuild_meta_tensor_no_storage", [&] {
        write_global("torch", dtype.name);
        write_shape();
      });
    }
    const bool is_typed = !dtype.storage_class.empty();
    const Rope data = is_typed ? whole_elements(*tensor.storage, tensor.dtype) : Rope{*tensor.storage};
    const PyStorage storage{
        is_typed ? PyGlobal{"torch", std::string(dtype.storage_class)} : PyGlobal{"torch.storage", "UntypedStorage"},
        to_string(tensor.device), static_cast<std::int64_t>(size_of(data) / (is_typed ? dtype.size : 1)),
        *tensor.storage};
    call("torch._utils", is_typed ? "_rebuild_tensor_v2" : "_rebuild_tensor_v3", [&] {
      write_storage(storage, data);
      write_integer(tensor.storage_offset);
      write_shape();
      write_no_hooks();
      if (!is_typed) write_global("torch", dtype.name);
    });
  }

  Bytes out_;
  std::vector<Rope> storages_;
  Dict<std::size_t> storage_keys_;
  Dict<std::uint32_t> memo_;
};

/// A file that `torch.load` reads. It refers to the storages of `root` and copies none.
template <class = void>
Rope write_torch_save(const PyValue& root) {
  return Writer<>().write_file(root);
}

}  // namespace exportserde::detail::pickle

// ---- exportserde/model.hpp
// Models and archives in memory.

// ---- exportserde/model/archive.hpp
// The contents of one file: its models and whatever was stored beside them.

// ---- exportserde/model/format.hpp
// The kinds of file that hold exported programs.

namespace exportserde {

/// An archive as a release of PyTorch or ExecuTorch writes it, or a bare program without its weights.
enum class Format : std::uint8_t {
  json,
  thrift,
  executorch,
  etrecord,
  torch_2_1,
  torch_2_2,
  torch_2_3,
  torch_2_4,
  torch_2_5,
  torch_2_6,
  torch_2_7,
  torch_2_8,
  torch_2_9,
  torch_2_10,
  torch_2_11,
  torch_2_12,
  torch_2_13,
  torch_2_14,
};

namespace detail {

inline constexpr std::array<std::string_view, 18> format_names{
    "json",      "thrift",     "executorch", "etrecord",   "torch-2.1",  "torch-2.2",
    "torch-2.3", "torch-2.4",  "torch-2.5",  "torch-2.6",  "torch-2.7",  "torch-2.8",
    "torch-2.9", "torch-2.10", "torch-2.11", "torch-2.12", "torch-2.13", "torch-2.14"};

inline constexpr Format newest_torch = Format::torch_2_14;

constexpr bool is_torch(Format format) { return format >= Format::torch_2_1; }
constexpr bool is_bare(Format format) { return format == Format::json || format == Format::thrift; }

}  // namespace detail

/// `torch-2.14`, `executorch`, `etrecord`, `json` or `thrift`.
[[nodiscard]] constexpr std::string_view to_string(Format format) {
  return detail::format_names.at(static_cast<std::size_t>(format));
}

/// The inverse of `to_string`.
[[nodiscard]] constexpr std::optional<Format> parse_format(std::string_view name) {
  const std::size_t index = detail::position_of(detail::format_names, name);
  return index < detail::format_names.size() ? std::optional(static_cast<Format>(index)) : std::nullopt;
}

}  // namespace exportserde

// ---- exportserde/model/model.hpp
// One exported program with its weights and example inputs.

namespace exportserde {

/// The arguments with which the model was exported.
struct ExampleInputs {
  std::vector<PyValue> args{};
  Dict<PyValue> kwargs{};
  static constexpr Ids<10, 20> ids{};
};

/// A constant that is no tensor. Its pickle is carried through as it is.
struct CustomObject {
  bool is_opaque = false;  ///< A Python object, rather than one of a TorchScript class.
  Blob pickle{};
  static constexpr Ids<10, 20> ids{};
};

struct Model {
  ExportedProgram program{};
  Dict<Tensor> state_dict{};  ///< Parameters and persistent buffers.
  Dict<Tensor> constants{};   ///< Tensor attributes and the other buffers.
  Dict<CustomObject> custom_objects{};
  std::optional<ExampleInputs> example_inputs{};
  static constexpr Ids<10, 20, 30, 40, 50> ids{};
};

/// Calls `function` with each tensor among example inputs, in order.
template <class Inputs, class Function>
  requires std::is_same_v<std::remove_const_t<Inputs>, ExampleInputs>
void for_each_tensor(Inputs& inputs, Function function) {
  const auto if_tensor = [&](auto& value) {
    if (auto* tensor = value.get_if(as_tensor)) function(*tensor);
  };
  for (auto& value : inputs.args) for_each_part(value, if_tensor);
  for (auto& keyword : inputs.kwargs) for_each_part(keyword.second, if_tensor);
}

namespace detail {

/// Where the signature says that the data of a graph input is.
struct WeightPlace {
  const std::string* value;  ///< The name in the graph.
  const std::string* name;
  bool is_in_state_dict;
};

/// Nothing for an input that is no parameter, buffer or tensor constant.
template <class = void>
std::optional<WeightPlace> weight_place(const InputSpec& spec) {
  using Result = std::optional<WeightPlace>;
  return visit(spec, on(parameter, [](const auto& s) { return Result({&s.arg.name, &s.parameter_name, true}); }),
               on(buffer, [](const auto& s) { return Result({&s.arg.name, &s.buffer_name, s.persistent}); }),
               on(tensor_constant, [](const auto& s) { return Result({&s.arg.name, &s.tensor_constant_name, false}); }),
               otherwise([] { return Result(); }));
}

inline const Tensor* find_weight(const Model& model, const WeightPlace& place) {
  return (place.is_in_state_dict ? model.state_dict : model.constants).find(*place.name);
}

/// The call signature of the whole model, or null.
template <class Program>
auto* root_signature(Program& program) {
  auto& entries = program.graph_module.module_call_graph;
  for (auto& entry : entries) {
    if (entry.fqn.empty() && entry.signature) return &*entry.signature;
  }
  return decltype(&*entries[0].signature){};
}

}  // namespace detail
}  // namespace exportserde

namespace exportserde {

/// What `load` found. An archive that was made in memory has the defaults.
struct Origin {
  /// Among releases that write the same format, the newest.
  Format format = detail::newest_torch;
  /// As in the file. The programs in memory always follow the current schema.
  SchemaVersion schema_version{};
  /// Keys or fields of a newer schema that were skipped. `save` refuses to lose them unless it is told to.
  std::vector<std::string> ignored{};
  std::vector<std::string> warnings{};
  /// The whole file, and each of its entries, for `verify`. A folder has entries but no file.
  Blob file{};
  Dict<Blob> entries{};
};

struct Archive {
  Dict<Model> models{};
  /// The `extra_files` of `torch.export.save`.
  Dict<std::string> extra_files{};
  /// Entries that this library does not interpret, such as compiled code, by their path below the root folder.
  Dict<Blob> other_entries{};
  Origin origin{};

  /// The only model, or else the one named `model`. Throws if there is neither.
  [[nodiscard]] const Model& model() const { return models.size() == 1 ? models.begin()->second : model("model"); }
  [[nodiscard]] Model& model() { return const_cast<Model&>(std::as_const(*this).model()); }

  /// Throws if there is no such model.
  [[nodiscard]] const Model& model(std::string_view name) const {
    if (const Model* found = models.find(name)) return *found;
    const std::string names = detail::join(models, ", ", [](const auto& item) { return detail::quote(item.first); });
    detail::fail(ErrorCode::invalid_argument, {"there is no model named ", detail::quote(name), "; the archive has ",
                                               names.empty() ? "none" : names});
  }
  [[nodiscard]] Model& model(std::string_view name) { return const_cast<Model&>(std::as_const(*this).model(name)); }
};

}  // namespace exportserde

// ---- exportserde/graph.hpp
// Looking into graphs.

// ---- exportserde/graph/traverse.hpp
// Walking over the value names in an argument, and over the subgraphs of a graph.

namespace exportserde {

/// Which table of its graph describes a value.
enum class ValueKind : std::uint8_t { tensor, sym_int, sym_float, sym_bool, object };

namespace detail {

template <class T>
constexpr ValueKind symbol_kind() {
  if (std::is_same_v<T, SymIntArgument>) return ValueKind::sym_int;
  return std::is_same_v<T, SymFloatArgument> ? ValueKind::sym_float : ValueKind::sym_bool;
}

template <class Part, class Function>
void names_in_part(Part& part, Function& function) {
  using T = std::remove_const_t<Part>;
  if constexpr (std::is_same_v<T, TensorArgument>) {
    function(part.name, ValueKind::tensor);
  } else if constexpr (std::is_same_v<T, CustomObjArgument>) {
    function(part.name, ValueKind::object);
  } else if constexpr (OneOf<T, SymIntArgument, SymFloatArgument, SymBoolArgument>) {
    if (auto* name = part.get_if(as_name)) function(*name, symbol_kind<T>());
  } else if constexpr (TaggedUnion<T>) {
    with_case<T>(held_index(part), [&](auto held) { names_in_part(held.of(part), function); });
  } else if constexpr (Map<T>) {
    for (auto& item : part) names_in_part(item.second, function);
  } else if constexpr (List<T>) {
    if constexpr (std::is_class_v<typename T::value_type>) {
      for (auto& item : part) names_in_part(item, function);
    }
  }
}

template <class A, class Function>
void subgraphs_in(A& argument, Function& function) {
  if (auto* subgraph = argument.get_if(as_graph)) function(*subgraph);
  if (auto* members = argument.get_if(as_string_to_argument)) {
    for (auto& member : *members) subgraphs_in(member.second, function);
  }
}

template <class T, class Plain>
concept MaybeConst = std::is_same_v<std::remove_const_t<T>, Plain>;

}  // namespace detail

/// Calls `function(name, kind)` for each value that an argument refers to, in order. It does not enter subgraphs,
/// which have names of their own. Unless the argument is const, `function` may change the name.
template <detail::MaybeConst<Argument> A, class Function>
void for_each_name(A& argument, Function function) {
  detail::names_in_part(argument, function);
}

/// Calls `function(GraphArgument&)` for each subgraph that a node takes.
template <detail::MaybeConst<Node> N, class Function>
void for_each_subgraph(N& node, Function function) {
  for (auto& input : node.inputs) detail::subgraphs_in(input.arg, function);
}

/// Calls `function(graph)` for a graph and then for its subgraphs, to any depth.
template <detail::MaybeConst<Graph> G, class Function>
void for_each_graph(G& graph, Function&& function) {
  function(graph);
  for (auto& node : graph.nodes) {
    for_each_subgraph(node, [&](auto& subgraph) { for_each_graph(*subgraph.graph, function); });
  }
}

}  // namespace exportserde

// ---- exportserde/upgrade.hpp
// Between the current schema and those of other releases.

// ---- exportserde/upgrade/expressible.hpp
// Refusing what an earlier version of schema 8 cannot say.

// ---- exportserde/upgrade/releases.hpp
// Which schema each release of PyTorch writes, and when each part of the schema came.

namespace exportserde::detail {

struct Release {
  Format format;
  SchemaVersion schema;
};

inline constexpr std::array<Release, 6> releases{{
    {Format::torch_2_9, {8, 14}},
    {Format::torch_2_10, {8, 15}},
    {Format::torch_2_11, {8, 15}},
    {Format::torch_2_12, {8, 20}},
    {Format::torch_2_13, {8, 20}},
    {Format::torch_2_14, {8, 20}},
}};

constexpr bool is_before(const SchemaVersion& a, const SchemaVersion& b) {
  return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

inline std::string version_text(const SchemaVersion& version) { return concat({version.major, ".", version.minor}); }

inline SchemaVersion schema_of(Format format) {
  for (const Release& release : releases) {
    if (release.format == format) return release.schema;
  }
  fail(ErrorCode::unsupported, {"cannot write ", to_string(format)});
}

/// The newest of the releases with the first schema that has all of `version`.
constexpr Format release_for(const SchemaVersion& version) {
  const Release* best = nullptr;
  for (const Release& release : releases) {
    if (is_before(release.schema, version)) continue;
    if (best == nullptr || !is_before(best->schema, release.schema)) best = &release;
  }
  return best != nullptr ? best->format : newest_torch;
}

/// A part of the schema, and the minor version of schema 8 that first had it.
template <class Part>
struct Since {
  Part part;
  std::int64_t minor;
};

inline constexpr std::array<Since<json::FieldName>, 1> later_fields{{{{"Node", "name"}, 20}}};

inline constexpr std::array<Since<std::string_view>, 4> later_arguments{{
    {"as_int_lists", 15},
    {"as_string_to_argument", 15},
    {"as_nested_tensors", 20},
    {"as_float_lists", 20},
}};

inline constexpr std::array<Since<ScalarType>, 3> later_dtypes{{
    {ScalarType::FLOAT8E8M0FNU, 20},
    {ScalarType::UINT32, 20},
    {ScalarType::UINT64, 20},
}};

template <class Table, class Part>
constexpr bool is_lacking(const Table& table, const Part& part, const SchemaVersion& version) {
  for (const auto& row : table) {
    if (row.part == part) return version.minor < row.minor;
  }
  return false;
}

}  // namespace exportserde::detail

namespace exportserde::detail {

template <class = void>
class ExpressibilityCheck {
 public:
  ExpressibilityCheck(Format format, const SchemaVersion& version) : format_(format), version_(version) {}

  /// Throws, naming the node or value, if writing the model for this version would change its results.
  void run(const Model& model) const {
    for_each_graph(model.program.graph_module.graph, [&](const Graph& graph) { check(graph); });
    for (const Dict<Tensor>* table : {&model.state_dict, &model.constants}) {
      for (const auto& [name, tensor] : *table) check(tensor.dtype, "the weight " + quote(name));
    }
  }

 private:
  void check(const Graph& graph) const {
    for (const auto& [name, meta] : graph.tensor_values) {
      if (is_lacking(later_dtypes, meta.dtype, version_)) check(meta.dtype, "the value " + quote(name));
    }
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      const Node& node = graph.nodes[i];
      const auto place = [&] {
        return concat({"node ", node.name ? quote(*node.name) : concat({i}), " (", node.target, ")"});
      };
      for (const NamedArgument& input : node.inputs) check(input.arg, place);
      for (const Argument& output : node.outputs) check(output, place);
    }
    for (const Argument& input : graph.inputs) check(input, [] { return std::string("an input of the graph"); });
    for (const Argument& output : graph.outputs) check(output, [] { return std::string("an output of the graph"); });
  }

  template <class Place>
  void check(const Argument& argument, Place place) const {
    if (is_lacking(later_arguments, argument.tag(), version_))
      refuse(place(), concat({"the argument kind ", argument.tag()}));
    if (const ScalarType* dtype = argument.get_if(as_scalar_type)) check(*dtype, place());
    if (const auto* members = argument.get_if(as_string_to_argument)) {
      for (const auto& member : *members) check(member.second, place);
    }
  }

  void check(ScalarType dtype, std::string_view place) const {
    if (is_lacking(later_dtypes, dtype, version_)) refuse(place, "the dtype " + to_string(dtype));
  }

  [[noreturn]] void refuse(std::string_view place, std::string_view feature) const {
    fail(ErrorCode::unsupported, {place, " has ", feature, ", which ", to_string(format_), " lacks"});
  }

  Format format_;
  SchemaVersion version_;
};

}  // namespace exportserde::detail

// ---- exportserde/passes.hpp
// Transformations of a model. Each is a plain function that returns whether it changed anything.

// ---- exportserde/passes/plain_containers.hpp
// Replacing the container classes of a model's inputs and outputs with tuples and dicts.

namespace exportserde {
namespace detail::plain {

/// What a container becomes. Without `keys` it is a tuple.
struct Replacement {
  std::optional<std::vector<Json>> keys{};
};

inline bool is_known_to_torch(std::string_view type) {
  return type == tuple_type || type == list_type || type == dict_type || type == "collections.OrderedDict" ||
         type == "collections.deque" || type == "torch.Size" || type.starts_with("torch.return_types.") ||
         type.starts_with("torch.fx.immutable_collections.");
}

/// Nothing for a leaf, or for a container that any process with PyTorch can rebuild.
template <class = void>
std::optional<Replacement> replacement_of(const TreeSpec& spec) {
  if (!spec.type) return {};
  if (spec.type == namedtuple_type) return Replacement{};
  std::optional<std::vector<Json>> keys = dict_keys(spec);
  bool has_enum = false;
  for (std::size_t i = 0; keys && i < keys->size(); ++i) {
    if (const Json* name = (*keys)[i].find("name")) {
      (*keys)[i] = Json(*name);
      has_enum = true;
    }
  }
  if (is_known_to_torch(*spec.type) && !has_enum) return {};
  if (const auto names = field_names(spec)) keys.emplace(names->begin(), names->end());
  return Replacement{std::move(keys)};
}

template <class = void>
bool rewrite_spec(TreeSpec& spec) {
  bool changed = false;
  for (TreeSpec& child : spec.children_spec) changed = rewrite_spec(child) || changed;
  const std::optional<Replacement> replacement = replacement_of(spec);
  if (!replacement) return changed;
  spec = tuple_spec(std::move(spec.children_spec));
  if (!replacement->keys) return true;
  Dict<bool> seen;
  for (const Json& key : *replacement->keys) {
    if (seen.try_emplace(to_json(key)).second) continue;
    fail(ErrorCode::unsupported, {"two keys of a container would both become ", to_json(key)});
  }
  spec.type = dict_type;
  spec.context = to_json(*replacement->keys);
  return true;
}

template <class = void>
PyValue python_key(const Json& key) {
  if (const auto* text = key.get_if<std::string>()) return {as_string, *text};
  if (const auto* number = key.get_if<std::int64_t>()) return {as_int, *number};
  if (const auto* number = key.get_if<double>()) return {as_float, *number};
  if (const auto* truth = key.get_if<bool>()) return {as_bool, *truth};
  if (!key.is_null()) fail(ErrorCode::unsupported, {"the key ", to_json(key), " has no plain form"});
  return {as_none, true};
}

/// The attribute `name` of a pickled object, which keeps them in a dict, or in a pair of dicts if it has slots.
template <class = void>
PyValue* attribute(PyValue& state, std::string_view name) {
  if (auto* parts = state.get_if(as_tuple)) {
    for (PyValue& part : *parts) {
      if (PyValue* found = attribute(part, name)) return found;
    }
  }
  if (auto* entries = state.get_if(as_dict)) {
    for (PyItem& entry : *entries) {
      if (entry.key.is(as_string) && entry.key.get(as_string) == name) return &entry.value;
    }
  }
  return nullptr;
}

/// The parts of a pickled container in the order of its spec, as far as they can be found.
template <class = void>
std::vector<PyValue*> parts_of(const TreeSpec& spec, PyValue& value) {
  std::vector<PyValue*> parts;
  const auto add_items = [&](std::vector<PyValue>& items) {
    for (PyValue& item : items) parts.push_back(&item);
  };
  const auto add_entries = [&](std::vector<PyItem>& entries) {
    for (PyItem& entry : entries) parts.push_back(&entry.value);
  };
  if (auto* items = value.get_if(as_tuple)) add_items(*items);
  if (auto* items = value.get_if(as_list)) add_items(*items);
  if (auto* entries = value.get_if(as_dict)) add_entries(*entries);
  if (!value.is(as_instance)) return parts;
  PyInstance& instance = *value.get(as_instance);
  const auto names = field_names(spec);
  if (spec.type == namedtuple_type) {
    add_items(instance.args);
  } else if (names && instance.state) {
    for (const std::string& name : *names) {
      if (PyValue* found = attribute(*instance.state, name)) parts.push_back(found);
    }
  } else {
    add_items(instance.items);
    add_entries(instance.entries);
  }
  return parts;
}

template <class = void>
bool has_replacement(const TreeSpec& spec) {
  for (const TreeSpec& child : spec.children_spec) {
    if (has_replacement(child)) return true;
  }
  return replacement_of(spec).has_value();
}

template <class = void>
void rewrite_example(const TreeSpec& spec, PyValue& value) {
  if (!has_replacement(spec)) return;
  const std::vector<PyValue*> parts = parts_of(spec, value);
  if (parts.size() != spec.children_spec.size()) {
    fail(ErrorCode::unsupported, {"the example inputs do not show the members of ", to_string(spec),
                                  "; leave the example inputs out (--no-example-inputs)"});
  }
  for (std::size_t i = 0; i < parts.size(); ++i) rewrite_example(spec.children_spec[i], *parts[i]);
  const std::optional<Replacement> replacement = replacement_of(spec);
  if (!replacement) return;
  std::vector<PyValue> items;
  std::vector<PyItem> entries;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (replacement->keys) {
      entries.push_back({python_key((*replacement->keys)[i]), std::move(*parts[i])});
    } else {
      items.push_back(std::move(*parts[i]));
    }
  }
  value = replacement->keys ? PyValue(as_dict, std::move(entries)) : PyValue(as_tuple, std::move(items));
}

/// The specs of the keyword arguments by name.
template <class = void>
Dict<const TreeSpec*> keyword_specs(const TreeSpec& in_spec) {
  Dict<const TreeSpec*> specs;
  const TreeSpec& keywords = in_spec.children_spec[1];
  for (const Json& key : dict_keys(keywords).value_or(Json::List())) {
    const TreeSpec* spec = &keywords.children_spec[specs.size()];
    specs[key.get<std::string>()] = spec;
  }
  return specs;
}

template <class = void>
void rewrite_examples(const TreeSpec& in_spec, ExampleInputs& inputs) {
  const std::vector<TreeSpec>& positional = in_spec.children_spec[0].children_spec;
  for (std::size_t i = 0; i < positional.size() && i < inputs.args.size(); ++i) {
    rewrite_example(positional[i], inputs.args[i]);
  }
  for (const auto& [name, spec] : keyword_specs(in_spec)) {
    if (PyValue* value = inputs.kwargs.find(name)) rewrite_example(*spec, *value);
  }
}

/// Guards name an input by its Python path, as in `L['sample'].values.size()[0] >= 2`. Those paths change too.
template <class = void>
class GuardRewriter {
 public:
  explicit GuardRewriter(const ModuleCallSignature& signature) {
    const std::vector<TreeSpec>& positional = signature.in_spec.children_spec[0].children_spec;
    const auto names = signature.forward_arg_names.value_or(std::vector<std::string>());
    for (std::size_t i = 0; i < positional.size() && i < names.size(); ++i) {
      roots_[concat({"L['", names[i], "']"})] = &positional[i];
      // The items of `*rest` are named `rest_0`, `rest_1` and so on.
      if (const std::size_t mark = names[i].rfind('_'); mark != std::string::npos) {
        roots_[concat({"L['", names[i].substr(0, mark), "'][", names[i].substr(mark + 1), "]"})] = &positional[i];
      }
    }
    for (const auto& [name, spec] : keyword_specs(signature.in_spec)) {
      roots_[concat({"L['", name, "']"})] = roots_[concat({"L['kwargs']['", name, "']"})] = spec;
    }
  }

  [[nodiscard]] std::string rewrite(std::string_view rest) const {
    std::string text;
    while (!rest.empty()) {
      const TreeSpec* spec = rest.starts_with("L['") ? take_root(rest, text) : nullptr;
      if (spec == nullptr) move_over(1, rest, text);
      while (spec != nullptr) spec = take_step(*spec, rest, text);
    }
    return text;
  }

 private:
  static void move_over(std::size_t count, std::string_view& rest, std::string& text) {
    text += rest.substr(0, count);
    rest.remove_prefix(count);
  }

  const TreeSpec* take_root(std::string_view& rest, std::string& text) const {
    const std::string_view near = rest.substr(0, max_path_size);
    const std::size_t first = near.find(']') + 1;
    for (const std::size_t size : {first, near.find(']', first) + 1}) {
      if (const auto* spec = roots_.find(rest.substr(0, size))) return move_over(size, rest, text), *spec;
    }
    return nullptr;
  }

  /// The length of the step to child `index` at the start of `rest`, or 0.
  static std::size_t step_size(std::string_view rest, std::size_t index, const Json* key) {
    if (key == nullptr) return rest.starts_with(index_step(index)) ? index_step(index).size() : 0;
    const std::string literal = key_literal(*key);
    if (rest.starts_with(concat({"[<", literal, ":"})) && rest.find(">]") != std::string_view::npos) {
      return rest.find(">]") + 2;  // An enum member.
    }
    const std::string* name = key->get_if<std::string>();
    const std::string subscript = name != nullptr ? concat({"['", *name, "']"}) : concat({"[", literal, "]"});
    if (rest.starts_with(subscript)) return subscript.size();
    if (name == nullptr || !rest.starts_with("." + *name)) return 0;
    return rest.size() > name->size() + 1 && is_word_character(rest[name->size() + 1]) ? 0 : name->size() + 1;
  }

  static const TreeSpec* take_step(const TreeSpec& spec, std::string_view& rest, std::string& text) {
    std::optional<std::vector<Json>> keys = dict_keys(spec);
    if (const auto names = field_names(spec)) keys.emplace(names->begin(), names->end());
    const std::optional<Replacement> replacement = replacement_of(spec);
    for (std::size_t i = 0; i < spec.children_spec.size(); ++i) {
      std::size_t size = step_size(rest, i, keys ? &(*keys)[i] : nullptr);
      if (size == 0 && spec.type == namedtuple_type) size = step_size(rest, i, nullptr);
      if (size == 0) continue;
      const bool is_subscript_already = rest[0] == '[' && rest[1] != '<';
      if (!replacement || is_subscript_already) {
        text += rest.substr(0, size);
      } else {
        text += replacement->keys ? concat({"['", (*replacement->keys)[i].get<std::string>(), "']"}) : index_step(i);
      }
      rest.remove_prefix(size);
      return &spec.children_spec[i];
    }
    return nullptr;
  }

  Dict<const TreeSpec*> roots_;
};

}  // namespace detail::plain

/// Lets PyTorch load a model without the classes of its inputs and outputs. A dataclass, a Hugging Face output or a
/// `defaultdict` becomes a dict, an enum key its name, and a namedtuple or any other class a tuple. Example inputs
/// and guards follow. Returns whether anything changed; after an error, nothing has.
template <class = void>
bool make_containers_plain(Model& model) {
  namespace plain = detail::plain;
  GraphModule& module = model.program.graph_module;
  std::vector<ModuleCallEntry> entries = module.module_call_graph;
  bool changed = false;
  for (ModuleCallEntry& entry : entries) {
    if (!entry.signature) continue;
    changed = plain::rewrite_spec(entry.signature->in_spec) || changed;
    changed = plain::rewrite_spec(entry.signature->out_spec) || changed;
  }
  if (!changed) return false;

  const ModuleCallSignature* root = detail::root_signature(model.program);
  if (root != nullptr && root->in_spec.children_spec.size() == 2) {
    std::optional<ExampleInputs> inputs = model.example_inputs;
    if (inputs) plain::rewrite_examples(root->in_spec, *inputs);
    const plain::GuardRewriter<> guards(*root);
    std::vector<std::string> code;
    for (const std::string& guard : model.program.guards_code) code.push_back(guards.rewrite(guard));
    model.program.guards_code = std::move(code);
    model.example_inputs = std::move(inputs);
  }
  module.module_call_graph = std::move(entries);
  module.treespec_namedtuple_fields.clear();
  return true;
}

}  // namespace exportserde

// ---- exportserde/archive.hpp
// Loading and saving.

// ---- exportserde/archive/bare_layout.hpp
// A bare program, without its weights: JSON or Thrift.

// ---- exportserde/archive/program_json.hpp
// A program's JSON, in the dialect of the release that wrote it or is to read it.

// ---- exportserde/archive/loading.hpp
// What the readers of all layouts share during one load.

// ---- exportserde/archive/options.hpp
// The options of `load` and `save`.

namespace exportserde {

struct LoadOptions {
  Limits limits{};
  /// Checks the CRC of each entry when it is first read. `verify` checks them either way.
  bool check_crc = true;
  /// Reads the file into memory instead of mapping it, so that it may change or vanish afterwards.
  bool copy = false;
  bool example_inputs = true;
};

struct SaveOptions {
  /// By default the format that the archive came from if that can be written, and else the newest of its family.
  std::optional<Format> format{};
  bool example_inputs = true;
  /// Writes `in_spec` and `out_spec` as nested records. No released PyTorch reads those.
  bool structured_treespec = false;
  /// Saves even though the keys in `Origin::ignored` are lost.
  bool drop_ignored = false;
  Progress progress{};
};

}  // namespace exportserde

namespace exportserde::detail {

/// Builds an `Archive` from entries. Those that no reader takes are carried through.
template <class = void>
class Loading {
 public:
  explicit Loading(const LoadOptions& options) : options_(options), opener_(options.limits, options.check_crc) {}

  [[nodiscard]] const LoadOptions& options() const { return options_; }
  [[nodiscard]] zip::Opener& opener() { return opener_; }
  [[nodiscard]] Archive& archive() { return archive_; }
  [[nodiscard]] const Dict<Blob>& entries() const { return archive_.origin.entries; }

  void warn(Pieces message) { archive_.origin.warnings.push_back(concat(message)); }

  /// An entry, or null.
  const Blob* take_if_there(std::string_view name) {
    const Blob* entry = entries().find(name);
    if (entry != nullptr) taken_.try_emplace(name);
    return entry;
  }

  const Blob& take(std::string_view name) {
    const Blob* entry = take_if_there(name);
    if (entry == nullptr) fail(ErrorCode::malformed, {"the entry ", quote(name), " is missing"});
    return *entry;
  }

  /// Takes every entry below `folder` as an extra file.
  void take_extra_files(std::string_view folder) {
    for (const auto& [name, data] : entries()) {
      if (name.starts_with(folder)) archive_.extra_files[name.substr(folder.size())] = take(name).text();
    }
  }

  /// Returns `read(options)` for the document in `entry`, and notes the keys that it ignored.
  template <class Read>
  auto decode(std::string_view entry, Read read) {
    std::vector<std::string> ignored;
    auto value = in_entry(entry, [&] { return read(ReadOptions{options_.limits, &ignored}); });
    for (const std::string& key : ignored)
      archive_.origin.ignored.push_back(concat({entry, entry.empty() ? "" : ": ", key}));
    return value;
  }

  /// The object in a `torch.save` file.
  PyValue unpickle(const Blob& file, std::string_view entry) {
    return pickle::read_torch_save(file, entry, opener_, dropped_attributes_);
  }

  [[nodiscard]] Archive finish() && {
    for (const auto& [name, data] : entries()) {
      if (!taken_.contains(name)) archive_.other_entries[name] = data;
    }
    if (!dropped_attributes_.empty()) {
      warn({"Python attributes of tensors are not kept: ",
            join(dropped_attributes_, ", ", [](const auto& item) { return item.first; })});
    }
    return std::move(archive_);
  }

 private:
  LoadOptions options_;
  zip::Opener opener_;
  Archive archive_;
  Dict<bool> taken_;
  Dict<bool> dropped_attributes_;
};

}  // namespace exportserde::detail

// ---- exportserde/archive/saving.hpp
// What the writers of all layouts share during one save.

namespace exportserde::detail {

struct Saving {
  SaveOptions options;
  Format format;
  SchemaVersion schema_version;
  std::vector<std::string> warnings{};

  void warn(Pieces message) { warnings.push_back(concat(message)); }
};

}  // namespace exportserde::detail

namespace exportserde::detail {

struct VersionOnly {
  SchemaVersion schema_version{};
  static constexpr Ids<60> ids{};
};

/// Throws unless programs of this version are read.
inline void check_version(const SchemaVersion& version) {
  constexpr SchemaVersion ours;
  if (version.major != ours.major) {
    fail(ErrorCode::unsupported, {"the program has schema version ", version_text(version),
                                  ", but this library reads version ", version_text(ours)});
  }
}

/// Notes the version that a program had in its file, and gives it the current one.
template <class = void>
void adopt_version(ExportedProgram& program, Loading<>& loading) {
  check_version(program.schema_version);
  SchemaVersion& noted = loading.archive().origin.schema_version;
  if (loading.archive().models.empty() || is_before(noted, program.schema_version)) noted = program.schema_version;
  program.schema_version = {};
}

/// Reads the program in `entry`. The version is at the end of the text, so it is looked for only after a failure.
template <class = void>
ExportedProgram read_program(std::string_view text, std::string_view entry, Loading<>& loading) {
  return loading.decode(entry, [&](const ReadOptions& options) {
    ExportedProgram program;
    try {
      program = from_json<ExportedProgram>(text, options);
    } catch (const Error&) {
      std::optional<SchemaVersion> version;
      try {
        version = from_json<VersionOnly>(text, {options.limits}).schema_version;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error says more
      }
      if (version) check_version(*version);
      throw;
    }
    adopt_version(program, loading);
    return program;
  });
}

/// The JSON of a model's program for the release that is being written.
template <class = void>
std::string write_program(const Model& model, const Saving& saving) {
  const SchemaVersion& version = saving.schema_version;
  const WriteOptions options{.structured = saving.options.structured_treespec};
  if (version == model.program.schema_version) return to_json(model.program, options);

  ExpressibilityCheck<>(saving.format, version).run(model);
  std::vector<json::FieldName> lacking;
  for (const auto& [field, minor] : later_fields) {
    if (version.minor < minor) lacking.push_back(field);
  }
  ExportedProgram program = model.program;
  program.schema_version = version;
  return json::Writer(options, {.lacks = lacking}).write_document(program);
}

}  // namespace exportserde::detail

// ---- exportserde/archive/wrong_file.hpp
// Saying what a file is when it holds no exported program.

// ---- exportserde/archive/entries.hpp
// The entries of an archive by their path below its root, however it was zipped or unpacked.

namespace exportserde::detail {

inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// What a file manager leaves behind.
inline bool is_litter(std::string_view path) {
  const std::string_view name = base_name(path);
  return name == ".DS_Store" || name == "Thumbs.db" || name == "desktop.ini" ||
         (path.starts_with("__MACOSX/") && name.starts_with("._"));
}

/// The folder, with its final slash, that holds the entry by which an archive is known. Nothing if there is none.
template <class = void>
std::optional<std::string> find_root(const Dict<Blob>& files) {
  std::vector<std::string_view> roots;
  for (const auto& file : files) {
    const std::string_view path = file.first;
    const std::string_view name = base_name(path);
    if (name == "archive_format" || name == "serialized_exported_program.json" || name == "ETRECORD_V0") {
      roots.push_back(path.substr(0, path.size() - name.size()));
    }
  }
  if (roots.empty()) return {};
  const std::string_view root =
      *std::min_element(roots.begin(), roots.end(), [](auto a, auto b) { return a.size() < b.size(); });
  for (const std::string_view other : roots) {
    if (!other.starts_with(root))
      fail(ErrorCode::unsupported, {"there are several archives here: ", quote(root), " and ", quote(other)});
  }
  return std::string(root);
}

/// The files without litter and without `root` in front. One outside the root keeps its path, with a warning.
template <class = void>
Dict<Blob> below_root(const Dict<Blob>& files, std::string_view root, std::vector<std::string>& warnings) {
  Dict<Blob> entries;
  for (const auto& [path, data] : files) {
    const bool is_inside = path.starts_with(root);
    const std::string name = is_inside ? path.substr(root.size()) : "outside/" + path;
    // An extra file may have any name, and AppleDouble files also lie beside the file that they describe.
    const bool is_extra = name.starts_with("extra/") || name.starts_with("extra_files/");
    const bool is_apple_double = base_name(path).starts_with("._") && data.size() >= 4 &&
                                 text_of(unchecked_bytes(data)).starts_with(std::string_view("\0\5\26\7", 4));
    if (is_apple_double || (is_litter(path) && (!is_extra || !is_utf8(data.text())))) continue;
    if (!is_inside)
      warnings.push_back(concat({quote(path), " is outside the archive's folder; it is kept as ", quote(name)}));
    const auto [entry, is_new] = entries.try_emplace(name);
    if (!is_new) fail(ErrorCode::malformed, {"two entries stand for ", quote(name)});
    entry->second = data;
  }
  return entries;
}

/// The files below a folder, by name. Links are refused: one could put any file of this machine into the output.
template <class = void>
Dict<Blob> read_folder(const std::filesystem::path& folder, const LoadOptions& options) {
  namespace fs = std::filesystem;
  std::vector<fs::path> paths;
  std::size_t count = 0;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (++count > options.limits.max_entries)
        fail(ErrorCode::limit, {"the folder exceeds the limit max_entries of ", options.limits.max_entries});
      const fs::file_status status = entry.symlink_status();
      if (fs::is_regular_file(status)) {
        paths.push_back(entry.path());
      } else if (!fs::is_directory(status)) {
        fail(ErrorCode::unsupported, {quote(path_text(entry.path())), " is a link or a special file"});
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, {"cannot read ", path_text(folder), ": ", error.code().message()});
  }
  std::sort(paths.begin(), paths.end());
  Dict<Blob> files;
  for (const fs::path& path : paths) files[path_text(path.lexically_relative(folder))] = read_file(path, options.copy);
  return files;
}

}  // namespace exportserde::detail

namespace exportserde::detail {

[[noreturn]] inline void fail_wrong_file(std::string_view what_it_is) {
  fail(ErrorCode::unsupported, {"not an exported program: this is ", what_it_is});
}

inline std::string_view without_leading_space(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  return start == std::string_view::npos ? std::string_view() : text.substr(start);
}

/// For a file that is neither a ZIP archive nor a bare program.
inline std::string_view describe_file(std::string_view bytes) {
  using namespace std::string_view_literals;
  struct Signature {
    std::size_t offset;
    std::string_view magic;
    std::string_view meaning;
  };
  static constexpr std::array<Signature, 10> signatures{{
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
      {4, "ET1", "an ExecuTorch .pte file, which is for its runtime; save the program with exir.save instead"},
      {8, "{\"", "a safetensors file, which has weights but no graph"},
      {0, "GGUF", "a GGUF file"},
      {0, "\x80\x02\x8a\x0a", "a torch.save checkpoint in the format before PyTorch 1.6; use torch.export.save"},
      {0, "\x80", "a Python pickle"},
      {0, "\x1f\x8b", "a gzip file; unpack it first"},
      {0, "7z\xbc\xaf", "a 7-Zip archive; unpack it first"},
      {257, "ustar", "a tar archive; unpack it first"},
      {0, "\0\0\0\0\0\0\0\0"sv, "a file that begins with zeros, as an interrupted download leaves it"},
  }};
  if (without_leading_space(bytes).empty()) return "an empty file";
  if (without_leading_space(bytes).starts_with('<')) return "an HTML or XML page, as a failed download leaves it";
  for (const auto& [offset, magic, meaning] : signatures) {
    if (bytes.size() >= offset && bytes.substr(offset).starts_with(magic)) return meaning;
  }
  if (std::string_view("PK\3\4").starts_with(bytes)) return "a truncated ZIP archive";
  return "neither a ZIP archive nor a program in JSON or Thrift";
}

/// For a ZIP archive or a folder without the entry by which an exported program is known.
template <class = void>
std::string describe_files(const Dict<Blob>& files) {
  const auto find = [&](std::string_view ending) {
    return std::find_if(files.begin(), files.end(), [&](const auto& file) { return file.first.ends_with(ending); });
  };
  if (files.empty()) return "an empty archive or folder";
  if (find("constants.pkl") != files.end()) return "a TorchScript module, from torch.jit.save";
  if (find("data.pkl") != files.end()) return "a torch.save checkpoint, which has no graph; use torch.export.save";
  if (const auto* inner = find(".pt2"); inner != files.end())
    return concat({"a container of ", quote(inner->first), "; open that file itself"});
  return "an archive or folder with neither archive_format nor serialized_exported_program.json";
}

}  // namespace exportserde::detail

namespace exportserde::detail {

/// The UTF-8 of a text that has the byte order mark of UTF-16, as a redirection in Windows PowerShell writes it.
inline std::optional<std::string> from_utf16(std::string_view bytes) {
  const bool is_big = bytes.starts_with("\xFE\xFF");
  if ((!is_big && !bytes.starts_with("\xFF\xFE")) || bytes.size() % 2 != 0) return {};
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto value = at < bytes.size() ? load_le<std::uint16_t>(&bytes[at]) : std::uint16_t{0};
    return is_big ? __builtin_bswap16(value) : value;
  };
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    const std::optional<char32_t> pair = join_surrogates(unit(at), unit(at + 2));
    append_utf8(text, pair.value_or(unit(at)));
    if (pair) at += 2;
  }
  return text;
}

template <class = void>
void read_bare(const Blob& file, Loading<>& loading) {
  constexpr char first_thrift_byte = '\xAC';  // Field 10, a struct: `graph_module`.
  const std::optional<std::string> transcoded = from_utf16(file.text());
  const std::string_view text = transcoded ? *transcoded : file.text();
  Archive& archive = loading.archive();
  ExportedProgram program;
  if (text.starts_with(first_thrift_byte)) {
    archive.origin.format = Format::thrift;
    program = loading.decode(
        "", [&](const ReadOptions& options) { return from_binary<ExportedProgram>(file.bytes(), options); });
    adopt_version(program, loading);
  } else if (without_leading_space(text).starts_with('{')) {
    archive.origin.format = Format::json;
    program = read_program(text, "", loading);
  } else {
    fail_wrong_file(describe_file(text));
  }
  archive.models["model"].program = std::move(program);
}

template <class = void>
Rope write_bare(const Archive& archive, const Saving& saving) {
  if (archive.models.size() != 1) {
    fail(ErrorCode::invalid_argument,
         {to_string(saving.format), " holds one program, but the archive has ", archive.models.size()});
  }
  const ExportedProgram& program = archive.model().program;
  const WriteOptions options{.structured = saving.options.structured_treespec};
  return {saving.format == Format::json ? Blob(to_json(program, options)) : Blob(to_binary(program, options))};
}

}  // namespace exportserde::detail

// ---- exportserde/archive/example_inputs.hpp
// Example inputs as a `torch.save` file of `(args, kwargs)`, or as no bytes at all when there are none.

namespace exportserde::detail {

template <class = void>
std::optional<ExampleInputs> read_example_inputs(const Blob* file, std::string_view entry, Loading<>& loading) {
  if (file == nullptr || file->empty() || !loading.options().example_inputs) return {};
  PyValue root = loading.unpickle(*file, entry);
  if (root.is(as_none)) return {};
  return in_entry(entry, [&] {
    std::vector<PyValue>* pair = root.get_if(as_tuple);
    const auto wrong_shape = [] { fail(ErrorCode::malformed, {"the example inputs are not a pair (args, kwargs)"}); };
    if (pair == nullptr || pair->size() != 2) wrong_shape();
    PyValue& args = pair->front();
    const PyValue& kwargs = pair->back();
    if (!args.is(as_tuple) && !args.is(as_list)) wrong_shape();
    ExampleInputs inputs{.args = std::move(args.is(as_tuple) ? args.get(as_tuple) : args.get(as_list))};
    if (kwargs.is(as_none)) return inputs;
    const std::vector<PyItem>* keywords = entries_of(kwargs);
    if (keywords == nullptr) wrong_shape();
    for (const PyItem& keyword : *keywords) {
      if (!keyword.key.is(as_string)) wrong_shape();
      inputs.kwargs[keyword.key.get(as_string)] = keyword.value;
    }
    return inputs;
  });
}

template <class = void>
Rope write_example_inputs(const Model& model, const Saving& saving) {
  if (!model.example_inputs || !saving.options.example_inputs) return {};
  std::vector<PyItem> keywords;
  for (const auto& [name, value] : model.example_inputs->kwargs) keywords.push_back({{as_string, name}, value});
  const PyValue root{as_tuple, {{as_tuple, model.example_inputs->args}, {as_dict, std::move(keywords)}}};
  return at_path("example_inputs", [&] { return pickle::write_torch_save(root); });
}

}  // namespace exportserde::detail

// ---- exportserde/archive/load.hpp
// Opening a file of any kind that holds exported programs.

// ---- exportserde/archive/pt2_layout.hpp
// The PT2 archive: one root folder with `models/`, `data/`, `extra/` and a few markers.

// ---- exportserde/archive/raw_payloads.hpp
// Weights as PyTorch stores them from 2.9: one entry for each storage, and an index in JSON for each model.

namespace exportserde::detail {

/// Where one of a model's two tables is stored.
struct PayloadFolder {
  std::string_view path;
  std::string_view index_ending;
  std::string_view tensor_prefix;

  [[nodiscard]] std::string index_of(std::string_view model) const { return concat({path, model, index_ending}); }
};

inline constexpr PayloadFolder weights_folder{"data/weights/", "_weights_config.json", "weight_"};
inline constexpr PayloadFolder constants_folder{"data/constants/", "_constants_config.json", "tensor_"};
inline constexpr std::string_view custom_prefix = "custom_obj_";
inline constexpr std::string_view opaque_prefix = "opaque_obj_";

template <class = void>
Tensor read_raw_tensor(const PayloadMeta& payload, const Blob& data) {
  if (!payload.tensor_meta) fail(ErrorCode::malformed, {"the tensor has no tensor_meta"});
  Tensor tensor = tensor_like(*payload.tensor_meta);
  tensor.is_parameter = payload.is_param;
  if (payload.use_pickle) {
    tensor.pickled = data;
  } else if (payload.tensor_meta->layout != Layout::Strided) {
    fail(ErrorCode::unsupported, {"the tensor's layout is not strided"});
  } else if (!data.empty() || (tensor.numel() == 0 && tensor.device.type != "meta")) {
    tensor.storage = data;
  }
  return tensor;
}

/// Reads one index. A custom object can only be among the constants, for which `objects` is set.
template <class = void>
Dict<Tensor> read_raw_payloads(const PayloadFolder& folder, std::string_view model, Dict<CustomObject>* objects,
                               Loading<>& loading) {
  const std::string entry = folder.index_of(model);
  const Blob& text = loading.take(entry);
  const auto index =
      loading.decode(entry, [&](const ReadOptions& options) { return from_json<PayloadConfig>(text.text(), options); });
  Dict<Tensor> tensors;
  for (const auto& [name, payload] : index.config) {
    try {
      const Blob& data = loading.take(concat({folder.path, payload.path_name}));
      const bool is_opaque = payload.path_name.starts_with(opaque_prefix);
      if (objects != nullptr && (is_opaque || payload.path_name.starts_with(custom_prefix))) {
        (*objects)[name] = {is_opaque, data};
      } else {
        tensors[name] = read_raw_tensor(payload, data);
      }
    } catch (Error& error) {
      error.prepend_path("config" + key_step(name));
      error.set_entry(entry);
      throw;
    }
  }
  return tensors;
}

/// Writes the payloads of one folder, for all the models of an archive.
template <class = void>
class RawPayloadWriter {
 public:
  /// Names in `carried` are left to those entries.
  RawPayloadWriter(const PayloadFolder& folder, const Dict<Blob>& carried, zip::Writer& out)
      : folder_(folder), carried_(&carried), out_(&out) {}

  void write(std::string_view model, const Dict<Tensor>& tensors, const Dict<CustomObject>& objects) {
    PayloadConfig index;
    for (const auto& item : tensors) {
      const Tensor& tensor = item.second;
      const std::string path = at_path(key_step(item.first), [&] { return write_tensor(tensor); });
      index.config[item.first] = {path, tensor.is_parameter, tensor.pickled.has_value(), meta_of(tensor)};
    }
    for (const auto& [name, object] : objects) {
      if (tensors.contains(name))
        fail(ErrorCode::invalid_argument, {quote(name), " is both a tensor and a custom object"});
      index.config[name] = {add(object.is_opaque ? opaque_prefix : custom_prefix, {object.pickle}), false, true, {}};
    }
    out_->add(folder_.index_of(model), to_json(index));
  }

 private:
  std::string write_tensor(const Tensor& tensor) {
    if (tensor.pickled) return add_once(*tensor.pickled, "pickle", "", {*tensor.pickled});
    check_view(tensor);
    // PyTorch takes the shape of an empty entry from the first tensor that names it, so each gets its own.
    if (!tensor.storage || tensor.storage->empty()) return add(folder_.tensor_prefix, {});
    return add_once(*tensor.storage, to_string(tensor.dtype), to_string(tensor.device),
                    whole_elements(*tensor.storage, tensor.dtype));
  }

  std::string add_once(const Blob& source, std::string_view type, std::string_view device, const Rope& data) {
    const auto [known, is_new] = paths_.try_emplace(storage_identity(source, type, device));
    if (is_new) known->second = add(folder_.tensor_prefix, data);
    return known->second;
  }

  std::string add(std::string_view prefix, const Rope& data) {
    std::size_t& count = counts_[prefix];
    while (carried_->contains(concat({folder_.path, prefix, count}))) ++count;
    std::string name = concat({prefix, count++});
    out_->add(concat({folder_.path, name}), data);
    return name;
  }

  PayloadFolder folder_;
  const Dict<Blob>* carried_;
  zip::Writer* out_;
  Dict<std::string> paths_;
  Dict<std::size_t> counts_;
};

}  // namespace exportserde::detail

namespace exportserde::detail {

inline constexpr std::string_view models_folder = "models/";
inline constexpr std::string_view model_ending = ".json";
inline constexpr std::string_view extra_folder = "extra/";

inline std::string sample_inputs_entry(std::string_view model) { return concat({"data/sample_inputs/", model, ".pt"}); }

/// The text of a marker entry, without what an editor adds around it.
inline std::string_view marker_text(const Blob& entry) {
  const std::string_view text = without_leading_space(entry.text());
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

template <class = void>
void read_pt2_markers(Loading<>& loading) {
  for (const auto& [entry, expected] : {std::pair{"archive_format", "pt2"}, std::pair{"archive_version", "0"}}) {
    const std::string_view found = marker_text(loading.take(entry));
    if (found != expected)
      fail(ErrorCode::unsupported, {entry, " is ", quote(found), ", but only ", quote(expected), " is read"});
  }
  pickle::check_byte_order(loading.take_if_there("byteorder"));
  for (const char* entry : {".data/version", "version", ".data/serialization_id"}) loading.take_if_there(entry);
}

template <class = void>
Model read_pt2_model(const std::string& name, Loading<>& loading) {
  const std::string entry = concat({models_folder, name, model_ending});
  Model model{.program = read_program(loading.take(entry).text(), entry, loading)};
  model.state_dict = read_raw_payloads(weights_folder, name, nullptr, loading);
  model.constants = read_raw_payloads(constants_folder, name, &model.custom_objects, loading);
  const std::string inputs = sample_inputs_entry(name);
  model.example_inputs = read_example_inputs(loading.take_if_there(inputs), inputs, loading);
  return model;
}

template <class = void>
void read_pt2(Loading<>& loading) {
  read_pt2_markers(loading);
  Archive& archive = loading.archive();
  bool has_compiled_code = false;
  for (const auto& entry : loading.entries()) {
    const std::string& path = entry.first;
    has_compiled_code = has_compiled_code || path.starts_with("data/aotinductor/");
    if (!path.starts_with(models_folder) || !path.ends_with(model_ending)) continue;
    const std::string name =
        path.substr(models_folder.size(), path.size() - models_folder.size() - model_ending.size());
    archive.models[name] = read_pt2_model(name, loading);
  }
  if (archive.models.empty()) {
    fail_wrong_file(has_compiled_code ? "a package with compiled code only, from AOTInductor"
                                      : "a package without models/model.json");
  }
  loading.take_extra_files(extra_folder);
  archive.origin.format = release_for(archive.origin.schema_version);
}

template <class = void>
Rope write_pt2(const Archive& archive, Saving& saving) {
  zip::Writer out("archive/");
  RawPayloadWriter<> weights(weights_folder, archive.other_entries, out);
  RawPayloadWriter<> constants(constants_folder, archive.other_entries, out);
  for (const auto& item : archive.models) {
    const std::string& name = item.first;
    const Model& model = item.second;
    const std::string entry = concat({models_folder, name, model_ending});
    std::string text = in_entry(entry, [&] { return write_program(model, saving); });
    at_path("state_dict", [&] { weights.write(name, model.state_dict, {}); });
    at_path("constants", [&] { constants.write(name, model.constants, model.custom_objects); });
    out.add(entry, std::move(text));
    out.add(sample_inputs_entry(name), write_example_inputs(model, saving));
  }
  for (const auto& [name, data] : archive.other_entries) out.add(name, data);
  for (const auto& [name, text] : archive.extra_files) out.add(concat({extra_folder, name}), text);
  out.add("archive_format", "pt2");
  out.add("archive_version", "0");
  out.add(".data/version", "6\n");
  out.add("byteorder", "little");
  return std::move(out).finish();
}

}  // namespace exportserde::detail

namespace exportserde {
namespace detail {

template <class = void>
void read_entries(const Dict<Blob>& files, Loading<>& loading) {
  const std::optional<std::string> root = find_root(files);
  if (!root) fail_wrong_file(describe_files(files));
  Origin& origin = loading.archive().origin;
  origin.entries = below_root(files, *root, origin.warnings);
  read_pt2(loading);
}

}  // namespace detail

/// Loads an archive or a bare program from memory, which its tensors go on sharing. The kind is told by the content.
/// Weights are not read, and nothing in the file is ever executed. Throws an `Error` that names the place of a fault.
template <class = void>
[[nodiscard]] Archive load(const Blob& file, const LoadOptions& options = {}) {
  detail::Loading<> loading(options);
  loading.archive().origin.file = file;
  if (detail::zip::looks_like_zip(file.bytes())) {
    detail::read_entries(loading.opener().open(file), loading);
  } else {
    detail::read_bare(file, loading);
  }
  return std::move(loading).finish();
}

/// Loads from a copy of `bytes`. To avoid the copy, pass a `Blob`.
template <class = void>
[[nodiscard]] Archive load(ByteView bytes, const LoadOptions& options = {}) {
  return load(Blob(Bytes(bytes.begin(), bytes.end())), options);
}

/// Loads a file, or the folder of an unpacked archive. The file is mapped: it may be renamed, deleted or saved over
/// while tensors refer to it, but another program must not write into it (see `LoadOptions::copy`).
template <class = void>
[[nodiscard]] Archive load(const std::filesystem::path& path, const LoadOptions& options = {}) {
  std::error_code absent;
  if (!std::filesystem::is_directory(path, absent)) return load(detail::read_file(path, options.copy), options);
  detail::Loading<> loading(options);
  detail::read_entries(detail::read_folder(path, options), loading);
  return std::move(loading).finish();
}

}  // namespace exportserde

// ---- exportserde/archive/save.hpp
// Writing an archive in any format that can be written.

// ---- exportserde/archive/save_checks.hpp
// What `save` refuses to lose, and what it warns of.

namespace exportserde::detail {

template <class = void>
void check_nothing_ignored(const Origin& origin, const Saving& saving) {
  if (origin.ignored.empty() || saving.options.drop_ignored) return;
  fail(ErrorCode::unsupported, {"saving would lose what a newer schema added: ", join(origin.ignored, ", "),
                                "; allow that with drop_ignored (--drop-ignored)"});
}

template <class = void>
void warn_of_tree_metadata(const ExportedProgram& program, Saving& saving) {
  if (saving.options.structured_treespec) return;
  for_each_tree_node(program.graph_module, [&](const TreeSpec& spec) {
    for (const auto& item : spec.metadata) {
      if (item.first == namedtuple_fields_key || item.first == context_form_key) continue;
      saving.warn({"only a structured tree spec keeps the metadata ", quote(item.first)});
    }
  });
}

/// PyTorch cannot load a model that lacks a weight, and gives zeros for one that has no data.
template <class = void>
void check_weights_present(const Model& model, Saving& saving) {
  std::size_t fakes = 0;
  for (const InputSpec& spec : model.program.graph_module.signature.input_specs) {
    const std::optional<WeightPlace> place = weight_place(spec);
    if (!place) continue;
    const Tensor* tensor = find_weight(model, *place);
    if (tensor == nullptr) {
      fail(ErrorCode::invalid_argument, {"the program needs the weight ", quote(*place->name), ", which its ",
                                         place->is_in_state_dict ? "state_dict lacks" : "constants lack"});
    }
    if (!tensor->storage && !tensor->pickled && tensor->device.type != "meta") ++fakes;
  }
  if (fakes != 0) saving.warn({fakes, " weights have no data; PyTorch 2.9 and later load such weights as zeros"});
}

}  // namespace exportserde::detail

namespace exportserde {
namespace detail {

inline Saving plan_saving(const Origin& origin, const SaveOptions& options) {
  const Format format = options.format.value_or(origin.format);
  if (is_bare(format)) return {options, format, {}};
  // Patch releases and nightly builds have minor versions of their own, which a plain copy keeps.
  const SchemaVersion release = schema_of(format);
  const bool keeps_own =
      !options.format && origin.schema_version.major == release.major && is_before(origin.schema_version, release);
  return {options, format, keeps_own ? origin.schema_version : release};
}

/// The bytes of the file. All that can be refused is refused here, before any output is touched.
template <class = void>
Rope lay_out(const Archive& archive, Saving& saving) {
  if (archive.models.empty()) fail(ErrorCode::invalid_argument, {"the archive has no model"});
  check_nothing_ignored(archive.origin, saving);
  for (const auto& item : archive.models) warn_of_tree_metadata(item.second.program, saving);
  if (is_bare(saving.format)) return write_bare(archive, saving);
  for (const auto& item : archive.models) check_weights_present(item.second, saving);
  return write_pt2(archive, saving);
}

}  // namespace detail

/// Writes to a path, a `std::ostream`, or `Bytes`, and returns any warnings. The same archive always gives the same
/// bytes. A file is replaced atomically, so after a failure the old one is whole, even if the archive came from it.
template <detail::Output Output>
std::vector<std::string> save(const Archive& archive, Output&& output, const SaveOptions& options = {}) {
  detail::Saving saving = detail::plan_saving(archive.origin, options);
  detail::write_rope(detail::lay_out(archive, saving), std::forward<Output>(output), options.progress);
  return std::move(saving.warnings);
}

}  // namespace exportserde

// ---- exportserde/verify.hpp
// Checking an archive.

// ---- exportserde/verify/checksums.hpp
// Rule family: every entry matches its CRC.

// ---- exportserde/verify/report.hpp
// What `verify` returns.

namespace exportserde {

enum class Severity : std::uint8_t { warning, error };

/// Its texts may hold raw text from the file; `to_string` makes them safe to print.
struct Finding {
  std::string code{};  ///< Stable, such as `undefined-value`. The manual lists them.
  Severity severity = Severity::error;
  std::string path{};  ///< An entry, or a place in a model such as `models["model"].state_dict["fc.weight"]`.
  std::string message{};
};

struct Report {
  std::vector<Finding> findings{};

  /// Whether no finding is an error.
  [[nodiscard]] bool ok() const {
    for (const Finding& finding : findings) {
      if (finding.severity == Severity::error) return false;
    }
    return true;
  }
};

[[nodiscard]] constexpr std::string_view to_string(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

/// One line: `error[undefined-value] path: message`.
[[nodiscard]] inline std::string to_string(const Finding& finding) {
  return printable(detail::concat({to_string(finding.severity), "[", finding.code, "] ", finding.path,
                                   finding.path.empty() ? "" : ": ", finding.message}));
}

namespace detail {

inline void add_finding(Report& report, Severity severity, std::string_view code, std::string path, Pieces message) {
  report.findings.push_back({std::string(code), severity, std::move(path), concat(message)});
}

}  // namespace detail
}  // namespace exportserde

namespace exportserde::detail {

template <class = void>
void verify_checksums(const Archive& archive, Report& report) {
  Dict<bool> reported;
  const auto check = [&](const Blob& data) {
    try {
      if (data.source() != nullptr) data.source()->check();
    } catch (const Error& error) {
      if (reported.try_emplace(error.entry()).second)
        add_finding(report, Severity::error, "checksum", error.entry(), {error.message()});
    }
  };
  const auto check_tensor = [&](const Tensor& tensor) {
    check(tensor.storage.value_or(tensor.pickled.value_or(Blob())));
  };

  for (const auto& entry : archive.origin.entries) check(entry.second);
  // These come from the entries above, or else from nested archives with checksums of their own.
  for (const auto& [name, model] : archive.models) {
    for (const auto& weight : model.state_dict) check_tensor(weight.second);
    for (const auto& weight : model.constants) check_tensor(weight.second);
    if (model.example_inputs) for_each_tensor(*model.example_inputs, check_tensor);
  }
}

}  // namespace exportserde::detail

// ---- exportserde/verify/payloads.hpp
// Rule family: each weight that a program needs is there, and each view lies inside its storage.

namespace exportserde::detail {

template <class = void>
void verify_view(const Tensor& tensor, const std::string& path, Report& report) {
  try {
    dtype_info(tensor.dtype);
    check_view(tensor);
  } catch (const Error& error) {
    add_finding(report, Severity::error, "bad-view", path, {error.message()});
  }
}

template <class = void>
void verify_weights(const Dict<Tensor>& weights, const std::string& table, Report& report) {
  for (const auto& [name, tensor] : weights) {
    const std::string path = table + key_step(name);
    verify_view(tensor, path, report);
    if (tensor.storage || tensor.pickled) continue;
    if (tensor.device.type == "meta") {
      add_finding(report, Severity::warning, "meta-weight", path, {"the weight is on the meta device and has no data"});
    } else {
      add_finding(report, Severity::error, "no-data", path,
                  {"the weight is empty or fake; PyTorch would load it as zeros"});
    }
  }
}

template <class = void>
void verify_payloads(const Model& model, const std::string& path, Report& report) {
  verify_weights(model.state_dict, path + ".state_dict", report);
  verify_weights(model.constants, path + ".constants", report);
  if (model.example_inputs) {
    std::size_t index = 0;
    for_each_tensor(*model.example_inputs, [&](const Tensor& tensor) {
      verify_view(tensor, path + ".example_inputs" + index_step(index++), report);
    });
  }
  for (const InputSpec& spec : model.program.graph_module.signature.input_specs) {
    const std::optional<WeightPlace> place = weight_place(spec);
    if (!place || find_weight(model, *place) != nullptr) continue;
    add_finding(report, Severity::error, "missing-weight",
                concat({path, place->is_in_state_dict ? ".state_dict" : ".constants"}),
                {"the signature needs ", quote(*place->name), ", which is not there"});
  }
}

}  // namespace exportserde::detail

// ---- exportserde/verify/values.hpp
// Rule family: each value is defined once, and before it is used.

namespace exportserde::detail {

template <class = void>
void verify_values(const Graph& graph, const std::string& path, Report& report) {
  Dict<bool> defined;
  const auto define = [&](const Argument& argument, auto place) {
    for_each_name(argument, [&](const std::string& name, ValueKind) {
      if (!defined.try_emplace(name).second)
        add_finding(report, Severity::error, "redefined-value", place(), {quote(name), " is defined twice"});
    });
  };
  const auto use = [&](const Argument& argument, auto place) {
    for_each_name(argument, [&](const std::string& name, ValueKind) {
      if (!defined.contains(name))
        add_finding(report, Severity::error, "undefined-value", place(),
                    {quote(name), " is used but not defined before"});
    });
  };

  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    define(graph.inputs[i], [&] { return concat({path, ".inputs[", i, "]"}); });
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    const Node& node = graph.nodes[n];
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const auto place = [&] { return concat({path, ".nodes[", n, "].inputs[", i, "].arg"}); };
      use(node.inputs[i].arg, place);
      if (const GraphArgument* subgraph = node.inputs[i].arg.get_if(as_graph))
        verify_values(*subgraph->graph, place() + ".as_graph.graph", report);
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i)
      define(node.outputs[i], [&] { return concat({path, ".nodes[", n, "].outputs[", i, "]"}); });
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    use(graph.outputs[i], [&] { return concat({path, ".outputs[", i, "]"}); });
}

}  // namespace exportserde::detail

// ---- exportserde/verify/verify.hpp
// Running every rule family on an archive.

namespace exportserde {

/// Checks an archive and returns every finding; a fault in the archive never throws. It reads all weights.
template <class = void>
[[nodiscard]] Report verify(const Archive& archive) {
  Report report;
  detail::verify_checksums(archive, report);
  for (const std::string& key : archive.origin.ignored) {
    detail::add_finding(report, Severity::warning, "unknown-key", key,
                        {"a newer schema added this, and it was ignored"});
  }
  for (const auto& [name, model] : archive.models) {
    const std::string path = "models" + detail::key_step(name);
    detail::verify_values(model.program.graph_module.graph, path + ".program.graph_module.graph", report);
    if (!detail::is_bare(archive.origin.format)) detail::verify_payloads(model, path, report);
  }
  return report;
}

}  // namespace exportserde
// clang-format on
