// Before 2.3: a size that depends on data is `i0`, which later releases take for an index. They call it `u0`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

using RenameWord = FunctionRef<std::string(std::string_view)>;

/// Replaces each word of an infix expression by what `rename` gives for it.
[[EXPORTSERDE_COLD]] inline std::string with_words_renamed(std::string_view text, RenameWord rename) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = ranges::count_leading(text, is_word_character);
    result += length == 0 ? std::string(1, text[0]) : rename(text.substr(0, length));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

/// Narrows `range` to what `other` allows too.
template <class = void>
[[EXPORTSERDE_COLD]] void intersect(Json& range, const Json& other) {
  const auto narrow = [&](const char* side, bool is_lower) {
    const auto* theirs = other.at(side).get_if<std::int64_t>();
    const auto* ours = range.at(side).get_if<std::int64_t>();
    if (theirs != nullptr && (ours == nullptr || (*theirs > *ours) == is_lower)) range.at(side) = *theirs;
  };
  narrow("min_val", true);
  narrow("max_val", false);
}

/// Renames symbols throughout a program. Those that become one get the range that they have in common.
template <class = void>
[[EXPORTSERDE_COLD]] void rename_symbols(OldProgram& old, RenameWord rename) {
  each_expression(old.graph(), [&](Json& expression) {
    expression.at("expr_str") = with_words_renamed(string_of(expression, "expr_str"), rename);
  });
  Json::Object& ranges = members_of(old.json, "range_constraints");
  for (auto& [key, range] : std::exchange(ranges, {})) {
    const auto [merged, is_new] = ranges.try_emplace(with_words_renamed(key, rename));
    if (is_new) merged->second = range;
    intersect(merged->second, range);
  }
}

template <class = void>
[[EXPORTSERDE_COLD]] void symbol_names(OldProgram& old) {
  rename_symbols(old, [](std::string_view word) {
    const bool is_from_data = word.size() > 1 && word[0] == 'i' && ranges::all_of(word.substr(1), is_digit);
    return is_from_data ? concat({"u", word.substr(1)}) : std::string(word);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
