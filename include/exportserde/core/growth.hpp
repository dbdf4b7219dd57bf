// How the output of an encoder grows.
#pragma once

#include <cstddef>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Reserves room in a string or a vector, and returns the size above `needed` to resize it to. The size grows in small
/// steps, so that its zeros are in the cache when they are overwritten. The capacity grows in large ones, since each
/// step copies everything, while pages that are never touched cost nothing.
template <class Buffer>
constexpr std::size_t reserve_ahead(Buffer& buffer, std::size_t needed) {
  constexpr std::size_t step = 8192;
  constexpr std::size_t large = std::size_t{4} << 20U;
  const std::size_t size = needed + (needed < step ? needed + 16 : step);
  if (size > buffer.capacity()) buffer.reserve(size * (size < large ? 4 : 2));
  return size;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
