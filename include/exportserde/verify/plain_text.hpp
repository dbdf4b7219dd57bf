// Which text stays harmless where PyTorch pastes it into the Python source that it generates.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Between quotes of either kind, it cannot end the string.
inline bool is_inert_text(std::string_view text) {
  return std::ranges::none_of(
      text, [](char c) { return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\'' || c == '\\'; });
}

/// Like `__class__`. Python reads some characters from U+FE00 on as an underscore.
inline bool is_special_name(std::string_view name) {
  constexpr std::array underscores{"\uFE33", "\uFE34", "\uFE4D", "\uFE4E", "\uFE4F", "\uFF3F"};
  if (name.starts_with("__") && name.ends_with("__")) return true;
  return name.find('\xEF') != std::string_view::npos &&
         std::ranges::any_of(underscores, [&](const char* mark) { return name.find(mark) != std::string_view::npos; });
}

/// Outside quotes, it is one word. All of Python's punctuation is ASCII.
inline bool is_plain_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return is_word_character(c) || static_cast<unsigned char>(c) >= 0x80;
  });
}

/// A way from a module to a weight or a submodule. A step that is no identifier is pasted between quotes.
inline bool is_plain_path(std::string_view path) {
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = (std::min)(path.find('.', start), path.size());
    if (is_special_name(path.substr(start, end - start))) return false;
    start = end + 1;
  }
  return is_inert_text(path);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
