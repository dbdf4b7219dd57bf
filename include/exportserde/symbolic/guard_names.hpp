// What the guards of a program call its inputs.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The spellings of one of `forward_arg_names`. The items of `*rest` are named `rest_0` and so on there, but are
/// `L['rest'][0]` in a guard.
inline std::vector<std::string> guard_names_of(std::string_view name) {
  std::vector<std::string> spellings{concat({"L['", name, "']"})};
  if (const std::size_t mark = name.rfind('_'); mark != std::string_view::npos)
    spellings.push_back(concat({"L['", name.substr(0, mark), "'][", name.substr(mark + 1), "]"}));
  return spellings;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
