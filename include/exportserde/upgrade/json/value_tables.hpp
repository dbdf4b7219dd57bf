// Before 2.3: the descriptions of values have wrappers that later went, and lack unions that later came.
#pragma once

#include <cstdint>
#include <string>

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

template <class = void>
[[EXPORTSERDE_COLD]] void value_tables(OldProgram& old) {
  each_value(old.graph(), "tensor_values", [](Json& meta) {
    if (meta.find("meta") != nullptr) meta = take(meta, "meta");
    Json& offset = meta.at("storage_offset");
    if (offset.is<std::int64_t>()) offset = tagged("as_int", offset);
  });
  each_expression(old.graph(), [](Json& expression) {
    if (expression.is<std::string>()) expression = tagged("expr_str", expression);
    Json* hint = expression.find("hint");
    if (hint != nullptr && hint->is<std::int64_t>()) *hint = tagged("as_int", *hint);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
