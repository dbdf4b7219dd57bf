// Before 2.6, and in ExecuTorch: None is `[]` and a constant bool is an `as_int`. Before 2.4, a tensor in a list of
// optional ones is a bare name.
#pragma once

#include <string>

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// Visits each argument, and each item of a list of optional tensors.
template <class = void>
[[EXPORTSERDE_COLD]] void each_optional(Json& module, Visit visit) {
  each_argument(module, [&](Json& argument) {
    visit(argument);
    if (argument.find("as_optional_tensors") == nullptr) return;
    for (Json& item : items_of(argument, "as_optional_tensors")) visit(item);
  });
}

template <class = void>
[[EXPORTSERDE_COLD]] void argument_forms(OldProgram& old) {
  each_optional(old.module(), [](Json& argument) {
    if (Json* none = argument.find("as_none")) *none = true;
    if (Json* name = argument.find("as_tensor"); name != nullptr && name->is<std::string>())
      *name = tagged("name", *name);
    if (Json* flag = argument.find("as_int"); flag != nullptr && flag->is<bool>()) argument = tagged("as_bool", *flag);
    if (Json* object = argument.find("as_custom_obj"); object != nullptr && object->find("class_fqn") == nullptr)
      fail(ErrorCode::unsupported, {"the program has a custom object, whose class is not stored before PyTorch 2.3"});
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
