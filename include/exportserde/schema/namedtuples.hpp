// Keeping the field names of namedtuples the same in the tree specs and in the table of their graph module.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/schema/codecs.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
template <class>
void GraphModule::after_read() {
  // Any number of specs may name one namedtuple, and each gets a copy of its fields.
  constexpr std::size_t most_copied = std::size_t{16} << 20U;
  std::size_t copied = 0;
  detail::for_each_tree_node(*this, [&](TreeSpec& spec) {
    const NamedTupleDef* known = treespec_namedtuple_fields.find(spec.context);
    if (known == nullptr || !detail::is_registered_namedtuple(spec)) return;
    if (const std::string* own = spec.metadata.find(detail::namedtuple_fields_key)) {
      if (from_json<std::vector<std::string>>(*own, {detail::fixed_limits}) != known->field_names)
        detail::fail_namedtuple_conflict(spec, *known);
    } else if (known->field_names.size() == spec.children_spec.size()) {
      copied += (spec.metadata[detail::namedtuple_fields_key] = to_json(known->field_names)).size();
      if (copied > most_copied)
        detail::fail(ErrorCode::limit, {"the field names of namedtuples exceed ", most_copied, " bytes"});
    }
  });
}

template <class>
std::optional<GraphModule> GraphModule::before_write() const {
  Dict<NamedTupleDef> table = detail::namedtuple_table(*this);
  if (table.size() == treespec_namedtuple_fields.size()) return {};
  GraphModule completed = *this;
  completed.treespec_namedtuple_fields = std::move(table);
  return completed;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
