// What a user can do about an operator that does not convert.
#pragma once

#include <string_view>

#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// The operators without a decomposition here that PyTorch's own turns into ones that convert.
inline constexpr std::string_view decomposed_by_pytorch = "aten.gradient";

inline std::string_view advice_on(std::string_view op) {
  const bool helps = is_listed(op.substr(0, op.rfind('.')), decomposed_by_pytorch);
  return helps ? "call run_decompositions() in PyTorch before saving, which replaces it" : "";
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
