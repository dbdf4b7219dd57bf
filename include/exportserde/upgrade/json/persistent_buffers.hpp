// Before 2.3: every buffer is in the state dict, so its spec need not say so.
#pragma once

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

template <class = void>
[[EXPORTSERDE_COLD]] void persistent_buffers(OldProgram& old) {
  each_spec(old.module(), "input_specs", "buffer", [](Json& spec) {
    if (spec.find("persistent") == nullptr) put(spec, "persistent", true);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
