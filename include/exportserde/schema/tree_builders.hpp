// Making tree specs as PyTorch would. A leaf is `TreeSpec{}`.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "exportserde/schema/tree_spec.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// A Python `tuple`.
template <class = void>
[[nodiscard]] TreeSpec tuple_spec(std::vector<TreeSpec> items) {
  return {.type = std::string(detail::tuple_type), .context = "null", .children_spec = std::move(items)};
}

/// A Python `list`.
template <class = void>
[[nodiscard]] TreeSpec list_spec(std::vector<TreeSpec> items) {
  return {.type = std::string(detail::list_type), .context = "null", .children_spec = std::move(items)};
}

/// A Python `dict` with these keys, in this order.
template <class = void>
[[nodiscard]] TreeSpec dict_spec(Dict<TreeSpec> items) {
  TreeSpec spec{.type = std::string(detail::dict_type)};
  std::vector<std::string> keys;
  for (auto& [key, child] : items) {
    keys.push_back(key);
    spec.children_spec.push_back(std::move(child));
  }
  spec.context = to_json(keys);
  return spec;
}

/// `name` is the `serialized_type_name` under which the class is registered with PyTorch.
template <class = void>
[[nodiscard]] TreeSpec namedtuple_spec(std::string name, Dict<TreeSpec> fields) {
  TreeSpec spec = dict_spec(std::move(fields));
  spec.type = detail::namedtuple_type;
  spec.metadata[detail::namedtuple_fields_key] = std::exchange(spec.context, std::move(name));
  return spec;
}

/// An `in_spec`.
template <class = void>
[[nodiscard]] TreeSpec call_spec(std::vector<TreeSpec> args, Dict<TreeSpec> kwargs = {}) {
  return tuple_spec({tuple_spec(std::move(args)), dict_spec(std::move(kwargs))});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
