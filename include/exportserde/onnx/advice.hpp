// What a user can do about an operator that does not convert.
#pragma once

#include <string>
#include <string_view>

#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// The operators that can be refused here, and that PyTorch's decompositions turn into ones that convert.
inline constexpr std::string_view decomposed_by_pytorch = "aten.gradient aten.tensor_split";

/// Why a call was left, and what can be done about it. Either may be missing.
inline std::string with_advice(std::string_view op, const std::string& reason) {
  if (!is_listed(op.substr(0, op.rfind('.')), decomposed_by_pytorch)) return reason;
  return reason + (reason.empty() ? "" : "; ") +
         "call run_decompositions() in PyTorch before saving, which replaces it";
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
