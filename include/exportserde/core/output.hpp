// The places that a file can be written to: a path, a stream, or memory.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <ostream>
#include <type_traits>
#include <utility>

#include "exportserde/core/file.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// A path, whose file is replaced atomically; a `std::ostream`; or `Bytes`, which are replaced only on success.
template <class T>
concept Output = std::convertible_to<T, std::filesystem::path> || std::same_as<T, Bytes&> ||
                 std::convertible_to<std::remove_reference_t<T>*, std::ostream*>;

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
  } else {
    AtomicFile file(out);
    produce([&](ByteView bytes) { file.write(bytes); });
    file.commit();
  }
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
