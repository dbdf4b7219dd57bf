// Output that is laid out in pieces first, and then streamed to a file, a stream or memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <ostream>
#include <vector>

#include "exportserde/core/blob.hpp"
#include "exportserde/core/file.hpp"
#include "exportserde/core/progress.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Bytes in pieces, to be written one after another. Weights are pieces of their own, so they are never copied.
using Rope = std::vector<Blob>;

inline std::uint64_t size_of(const Rope& rope) {
  std::uint64_t size = 0;
  for (const Blob& piece : rope) size += piece.size();
  return size;
}

/// Calls `write` with parts of `bytes` that are small enough for the meter to move.
template <class Write>
void stream_bytes(ByteView bytes, Meter& meter, Write write) {
  constexpr std::size_t step = std::size_t{16} << 20U;
  while (!bytes.empty()) {
    const std::size_t size = bytes.size() < step ? bytes.size() : step;
    write(bytes.first(size));
    bytes = bytes.subspan(size);
    meter.add(size);
  }
}

template <class Write>
void stream_rope(const Rope& rope, const Progress& progress, Write write) {
  Meter meter(progress, size_of(rope));
  for (const Blob& piece : rope) stream_bytes(piece.bytes(), meter, write);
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

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
