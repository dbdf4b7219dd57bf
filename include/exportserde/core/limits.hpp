// Bounds on what an input may cost.
#pragma once

#include <cstddef>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Reading stops with `ErrorCode::limit` when an input exceeds one of these.
struct Limits {
  /// Nesting of JSON and Thrift containers and of pickled objects. A subgraph takes seven levels.
  std::size_t max_depth = 256;
  /// Entries in one ZIP archive or folder.
  std::size_t max_entries = 1'000'000;
  /// Bytes that compressed entries may inflate to, beyond four times their compressed size, in one load.
  std::size_t max_inflated_bytes = std::size_t{512} << 20U;
  /// Memory for the lists and maps of one decoded document, and for the objects of all pickles in one load.
  std::size_t max_decoded_bytes = std::size_t{384} << 20U;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
