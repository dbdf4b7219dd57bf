// Before 2.4: an empty list is `as_bools`, whatever the operator takes.
#pragma once

#include <optional>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/ops/higher_order.hpp"
#include "exportserde/ops/signature_table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// An empty list of a type such as `SymInt[2]` or `Tensor?[]`.
[[EXPORTSERDE_COLD]] inline Argument empty_list_of(std::string_view type) {
  if (type.starts_with("Tensor?")) return {as_optional_tensors, {}};
  if (type.starts_with("Tensor")) return {as_tensors, {}};
  if (type.starts_with("int") || type.starts_with("SymInt")) return {as_ints, {}};
  if (type.starts_with("float")) return {as_floats, {}};
  return type.starts_with("str") ? Argument{as_strings, {}} : Argument{as_bools, {}};
}

template <class = void>
[[EXPORTSERDE_COLD]] void empty_lists(Graph& graph) {
  for (Node& node : graph.nodes) {
    for (NamedArgument& input : node.inputs) {
      if (!input.arg.is(as_bools) || !input.arg.get(as_bools).empty()) continue;
      const OpSignature* signature = BuiltinSignatures<>::instance().find(op_name(node.target));
      const auto position = signature != nullptr ? signature->position(input.name) : std::nullopt;
      if (position) input.arg = empty_list_of(signature->arguments[*position].type);
      if (is_higher_order(node) && input.name.empty()) input.arg = {as_tensors, {}};
    }
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
