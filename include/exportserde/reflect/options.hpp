// The options that all codecs share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/limits.hpp"
#include "exportserde/core/text.hpp"
#include "exportserde/reflect/ids.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// For `from_json`, `from_binary` and `from_protobuf`.
struct ReadOptions {
  Limits limits{};
  /// Unknown keys and field IDs are skipped. If this is set, it receives up to 64 of them, each once: a key as
  /// the path of its first occurrence, an ID with the name of its record.
  std::vector<std::string>* ignored = nullptr;
};

/// For `to_json`, `to_binary` and `thrift_idl`.
struct WriteOptions {
  /// Writes a record that is stored as another type, such as `TreeSpec`, as the record that it is.
  bool structured = false;
};

namespace detail {

inline constexpr std::size_t max_ignored_listed = 64;

inline void note_ignored_field(std::vector<std::string>& list, std::string_view record, std::int64_t id) {
  std::string item = concat({"field ", id, " of ", record});
  if (list.size() < max_ignored_listed && position_of(list, item) == list.size()) list.push_back(std::move(item));
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
