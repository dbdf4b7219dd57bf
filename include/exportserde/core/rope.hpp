// Output that is laid out in pieces first, and then streamed to a file, a stream or memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <ostream>
#include <vector>

#include "exportserde/core/blob.hpp"
#include "exportserde/core/file.hpp"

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
