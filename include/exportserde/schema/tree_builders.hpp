// Making tree specs as PyTorch would.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "exportserde/schema/codecs.hpp"
#include "exportserde/schema/tree_api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template <class>
TreeSpec tuple_spec(std::vector<TreeSpec> items) {
  return {.type = std::string(detail::tuple_type), .context = "null", .children_spec = std::move(items)};
}

template <class>
TreeSpec list_spec(std::vector<TreeSpec> items) {
  return {.type = std::string(detail::list_type), .context = "null", .children_spec = std::move(items)};
}

template <class>
TreeSpec dict_spec(Dict<TreeSpec> items) {
  TreeSpec spec{.type = std::string(detail::dict_type)};
  std::vector<std::string> keys;
  for (auto& [key, child] : items) {
    keys.push_back(key);
    spec.children_spec.push_back(std::move(child));
  }
  spec.context = to_json(keys);
  return spec;
}

template <class>
TreeSpec namedtuple_spec(std::string name, Dict<TreeSpec> fields) {
  TreeSpec spec = dict_spec(std::move(fields));
  spec.type = detail::namedtuple_type;
  spec.metadata[detail::namedtuple_fields_key] = std::exchange(spec.context, std::move(name));
  return spec;
}

template <class>
TreeSpec call_spec(std::vector<TreeSpec> args, Dict<TreeSpec> kwargs) {
  return tuple_spec({tuple_spec(std::move(args)), dict_spec(std::move(kwargs))});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
