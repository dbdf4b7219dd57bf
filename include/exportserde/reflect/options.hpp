// The options that all codecs share.
#pragma once

#include <string>
#include <vector>

#include "exportserde/core/limits.hpp"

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
