// The escapes of two characters, and copying text that is full of them a block at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string_view>

#include "exportserde/json/string_scan.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

class CharacterMap {
 public:
  constexpr CharacterMap(std::string_view from, std::string_view to) {
    for (std::size_t i = 0; i < from.size(); ++i) table_[static_cast<unsigned char>(from[i])] = to[i];
  }
  /// NUL for a character that is not mapped.
  constexpr char operator()(char c) const { return table_[static_cast<unsigned char>(c)]; }

 private:
  std::array<char, 256> table_{};
};

inline constexpr CharacterMap escape_letter{"\"\\\n\t\r\b\f", "\"\\ntrbf"};
inline constexpr CharacterMap escaped_character{"\"\\ntrbf/", "\"\\\n\t\r\b\f/"};

/// Where a copy has got to.
struct Copied {
  const char* from;
  char* to;
};

/// The most that one call below is given, so that the room for its output stays small.
inline constexpr std::size_t run_size = 2048;

/// Decodes the start of `text` into as much room at `to`. What it leaves is for the code that takes one character at a
/// time: all from the first quote, `\u` or character that is not ASCII, and the last block.
inline Copied unescape_run(std::string_view text, char* to) {
  const char* from = text.data();
  for (const char* const end = from + text.size(); static_cast<std::size_t>(end - from) > block_size;) {
    std::memcpy(to, from, block_size);
    const std::size_t count = plain_prefix(from);
    if (count == block_size) {  // A branch, so that the next block need not wait for the count.
      from += block_size;
      to += block_size;
      continue;
    }
    from += count;
    to += count;
    const char meant = escaped_character(from[1]);
    if (*from != '\\' || meant == '\0') break;
    *to++ = meant;
    from += 2;
  }
  return {from, to};
}

/// The reverse, into twice as much room.
inline Copied escape_run(std::string_view text, char* to) {
  const char* from = text.data();
  for (const char* const end = from + text.size(); static_cast<std::size_t>(end - from) >= block_size;) {
    std::memcpy(to, from, block_size);
    const std::size_t count = plain_prefix(from);
    if (count == block_size) {
      from += block_size;
      to += block_size;
      continue;
    }
    from += count;
    to += count;
    const char letter = escape_letter(*from);
    if (letter == '\0') break;
    *to++ = '\\';
    *to++ = letter;
    ++from;
  }
  return {from, to};
}

/// Something for each of the last few strings that had escapes, since most nodes repeat the stack trace of the one
/// before. The place of the first escape tells the kinds of metadata apart well enough.
template <class T>
class RecentStrings {
 public:
  T& with_first_escape_at(std::size_t position) { return slots_[position % slots_.size()]; }

 private:
  std::array<T, 4> slots_{};
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
