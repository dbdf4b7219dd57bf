// The path of a position in a JSON text. It is worked out from the text after a failure, so success pays nothing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/error.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

/// A container that is open at some position, and where in it that position is.
struct Level {
  bool is_list = false;
  std::size_t index = 0;
  bool has_key = false;
  std::string_view key{};
};

[[EXPORTSERDE_COLD]] inline std::vector<Level> levels_after(std::string_view before) {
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

  return levels;
}

/// The path, such as `graph.nodes[12].metadata["a b"]`, of the value that follows `before`.
[[EXPORTSERDE_COLD]] inline std::string path_after(std::string_view before) {
  std::string path;
  for (const Level& level : levels_after(before)) {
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

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
