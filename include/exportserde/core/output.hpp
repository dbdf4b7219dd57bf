// The places that a file can be written to: a path, a stream, or memory.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <ostream>
#include <type_traits>
#include <utility>

#include "exportserde/core/output_files.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// A path, whose file is replaced atomically; a `std::ostream`; `Bytes`, which are replaced only on success; or what
/// `OutputFiles::add` returns. A path that leads to a descriptor, such as `/dev/stdout`, writes to that descriptor.
template <class T>
concept Output =
    std::convertible_to<T, std::filesystem::path> || std::same_as<T, Bytes&> ||
    std::convertible_to<std::remove_reference_t<T>*, std::ostream*> || std::convertible_to<T, detail::PendingFile>;

namespace detail {

/// Calls `produce(write)`, which gives its `size` bytes to `write` in any number of parts.
template <class Out, class Produce>
void write_output(Out& out, std::uint64_t size, Produce produce) {
  if constexpr (std::is_same_v<Out, Bytes>) {
    Bytes all;
    all.reserve(size);
    produce([&](ByteView bytes) { append(all, bytes); });
    out = std::move(all);
  } else if constexpr (std::is_base_of_v<std::ostream, Out>) {
    produce([&](ByteView bytes) { out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)); });
    if (!out.flush()) fail(ErrorCode::io, {"cannot write to the stream"});
  } else if constexpr (std::is_convertible_v<Out, PendingFile>) {
    out.file->open();
    produce([&](ByteView bytes) { out.file->write(bytes); });
    out.file->close();
  } else {
    OutputFiles files;
    const PendingFile only = files.add(out);
    write_output(only, size, produce);
    files.commit();
  }
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
