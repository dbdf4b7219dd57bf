// Giving a fresh string its text, which decoders do for every few dozen bytes.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "exportserde/core/compiler.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The same as `out = text`, where `text` is not part of `out`. Assignment allows for overlap and for growth, in a
/// chain of calls; construction does neither.
[[EXPORTSERDE_FLATTEN, EXPORTSERDE_NOINLINE]] inline void assign(std::string& out, std::string_view text) {
  std::destroy_at(&out);
  try {
    std::construct_at(&out, text.begin(), text.end());
  } catch (...) {
    std::construct_at(&out);
    throw;
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
