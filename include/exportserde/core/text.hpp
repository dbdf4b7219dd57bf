// Building messages, in which text from a file stays harmless text.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/utf8.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  bool is_found = false;
  for (const std::string_view each : words) is_found = is_found || each == word;
  return is_found;
}

/// Calls `function(word)` for each of `words`, which are separated by single spaces.
template <class Function>
constexpr void for_each_word(std::string_view words, Function function) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    function(word);
    words.remove_prefix(word.size() < words.size() ? word.size() + 1 : word.size());
  }
}

constexpr bool is_listed(std::string_view word, std::string_view words) {
  bool is_found = false;
  for_each_word(words, [&](std::string_view each) { is_found = is_found || each == word; });
  return is_found;
}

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
  Piece(std::string_view text) : start_(text.data()), amount_(text.size()) {}
  Piece(const std::string& text) : start_(text.data()), amount_(text.size()) {}
  Piece(const char* text) : Piece(std::string_view(text)) {}
  template <std::integral Number>
    requires(sizeof(Number) > 1)
  Piece(Number number) : start_(&signs.back()), amount_(static_cast<std::uint64_t>(number)) {
    if (number < Number{1} && number != 0) {
      start_ = &signs.front();
      amount_ = 0 - amount_;
    }
  }
  // NOLINTEND(*-explicit-*)

  /// Of a number, only the sign.
  [[nodiscard]] std::string_view text() const {
    if (is_number()) return {start_, *start_ == '-' ? 1U : 0U};
    return {start_, amount_};
  }

  [[EXPORTSERDE_NOINLINE]] void append_to(std::string& to) const {
    to += text();
    if (is_number()) to += std::to_string(amount_);
  }

 private:
  // A piece is two words, because the code that fills them in is repeated in every message.
  static constexpr std::array signs{'-', '+'};

  [[nodiscard]] bool is_number() const { return start_ == &signs.front() || start_ == &signs.back(); }

  const char* start_;     ///< For a number, one of the `signs`.
  std::uint64_t amount_;  ///< The size of a text, or the magnitude of a number.
};

using Pieces = std::initializer_list<Piece>;

[[EXPORTSERDE_NOINLINE]] inline std::string concat(Pieces pieces) {
  std::size_t size = 0;
  for (const Piece& piece : pieces) size += piece.text().size();
  std::string text;
  text.reserve(size);
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

/// `text` in double quotes, with its own quotes and backslashes escaped.
[[EXPORTSERDE_NOINLINE]] inline std::string quote(std::string_view text) {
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
///
///     std::cout << printable(node.target);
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

}  // namespace exportserde::inline EXPORTSERDE_ABI
