// ExecuTorch: the dtypes after bfloat16 have other numbers than in PyTorch.
#pragma once

#include <cstdint>

#include "exportserde/core/compiler.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

template <class = void>
[[EXPORTSERDE_COLD]] void each_dtype(Json& module, Visit visit) {
  each_value(module.at("graph"), "tensor_values", [&](Json& meta) { visit(meta.at("dtype")); });
  each_argument(module, [&](Json& argument) {
    if (Json* dtype = argument.find("as_scalar_type")) visit(*dtype);
  });
}

template <class = void>
[[EXPORTSERDE_COLD]] void dtype_numbers(OldProgram& old) {
  each_dtype(old.module(), [](Json& dtype) { dtype = static_cast<int>(from_executorch(dtype.get<std::int64_t>())); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
