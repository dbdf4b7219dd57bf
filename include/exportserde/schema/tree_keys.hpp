// How the children of a tree spec are addressed, and the paths to its leaves.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/schema/codecs.hpp"
#include "exportserde/schema/program.hpp"
#include "exportserde/schema/tree_api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// A context is the container's own business, so one that is not JSON is no error: it gives null.
inline Json parsed_or_null(std::string_view text) {
  try {
    return from_json<Json>(text, {fixed_limits});
  } catch (const Error&) {
    return {};
  }
}

inline std::optional<std::vector<std::string>> names_in(const Json& list, std::size_t count) {
  const auto* items = list.get_if<Json::List>();
  if (items == nullptr || items->size() != count) return {};
  std::vector<std::string> names;
  for (const Json& item : *items) {
    if (!item.is<std::string>()) return {};
    names.push_back(item.get<std::string>());
  }
  return names;
}

}  // namespace detail

template <class>
std::optional<std::vector<std::string>> field_names(const TreeSpec& spec) {
  const std::size_t count = spec.children_spec.size();
  if (const std::string* names = spec.metadata.find(detail::namedtuple_fields_key)) {
    return detail::names_in(detail::parsed_or_null(*names), count);
  }
  // A dataclass has [fields with a child, fields that were None]; PyTorch 2.1 put the class in front.
  const Json context = detail::parsed_or_null(spec.context);
  const auto* parts = context.get_if<Json::List>();
  if (parts == nullptr || parts->size() < 2 || parts->size() > 3 || !parts->back().is<Json::List>()) return {};
  if (spec.type == detail::dict_type || spec.type == "collections.OrderedDict") return {};
  return detail::names_in((*parts)[parts->size() - 2], count);
}

template <class>
std::optional<std::vector<Json>> dict_keys(const TreeSpec& spec) {
  if (!spec.type || spec.type == detail::namedtuple_type || field_names(spec)) return {};
  const Json context = detail::parsed_or_null(spec.context);
  const Json* wrapped = context.find("dict_context");
  const auto* keys = (wrapped != nullptr ? *wrapped : context).get_if<Json::List>();
  if (keys == nullptr || keys->size() != spec.children_spec.size()) return {};
  return *keys;
}

namespace detail {

/// A dict key as Python source would have it: `"mask"`, `7` or `Side.LEFT`.
template <class = void>
std::string key_literal(const Json& key) {
  if (key.is<std::string>()) return quote(key.get<std::string>());
  if (key.is<bool>()) return key.get<bool>() ? "True" : "False";
  if (key.is_null()) return "None";
  const Json* type = key.find("fqn");
  const Json* name = key.find("name");
  if (type == nullptr || name == nullptr || !type->is<std::string>() || !name->is<std::string>()) return to_json(key);
  const auto& qualified = type->get<std::string>();
  return concat({qualified.substr(qualified.rfind(':') + 1), ".", name->get<std::string>()});
}

template <class>
std::vector<std::string> child_steps(const TreeSpec& spec) {
  std::vector<std::string> steps;
  if (const auto names = field_names(spec)) {
    for (const std::string& name : *names) steps.push_back("." + name);
  } else if (const auto keys = dict_keys(spec)) {
    for (const Json& key : *keys) steps.push_back(concat({"[", key_literal(key), "]"}));
  } else {
    for (std::size_t i = 0; i < spec.children_spec.size(); ++i) steps.push_back(index_step(i));
  }
  return steps;
}

template <class>
std::optional<std::vector<std::string>> mapping_keys(const TreeSpec& spec) {
  const auto keys = dict_keys(spec);
  if (!keys) return field_names(spec);
  std::vector<std::string> names;
  for (const Json& key : *keys) names.push_back(key.is<std::string>() ? key.get<std::string>() : key_literal(key));
  return names;
}

template <class = void>
void add_leaf_paths(const TreeSpec& spec, const std::string& path, std::vector<std::string>& paths) {
  if (path.size() > max_path_size)
    fail(ErrorCode::limit, {"a path in a tree spec is longer than ", max_path_size, " bytes"});
  if (!spec.type) paths.push_back(path);
  if (spec.children_spec.empty()) return;
  const std::vector<std::string> steps = child_steps(spec);
  for (std::size_t i = 0; i < steps.size(); ++i) add_leaf_paths(spec.children_spec[i], path + steps[i], paths);
}

}  // namespace detail

template <class>
std::vector<std::string> leaf_paths(const TreeSpec& spec) {
  std::vector<std::string> paths;
  detail::add_leaf_paths(spec, "", paths);
  return paths;
}

template <class>
std::vector<std::string> input_paths(const TreeSpec& in_spec) {
  if (in_spec.type != detail::tuple_type || in_spec.children_spec.size() != 2) return leaf_paths(in_spec);
  std::vector<std::string> paths;
  detail::add_leaf_paths(in_spec.children_spec[0], "args", paths);
  detail::add_leaf_paths(in_spec.children_spec[1], "kwargs", paths);
  return paths;
}

template <class>
std::string to_string(const TreeSpec& spec) {
  if (!spec.type) return "*";
  const auto names = field_names(spec);
  const auto keys = dict_keys(spec);
  std::string items;
  for (std::size_t i = 0; i < spec.children_spec.size(); ++i) {
    if (i != 0) items += ", ";
    if (names) items += (*names)[i] + "=";
    if (keys) items += detail::key_literal((*keys)[i]) + ": ";
    items += to_string(spec.children_spec[i]);
  }
  if (keys) items = detail::concat({"{", items, "}"});
  if (spec.type == detail::dict_type) return items;
  if (spec.type == detail::list_type) return detail::concat({"[", items, "]"});
  if (spec.type == detail::tuple_type) return detail::concat({"(", items, spec.children_spec.size() == 1 ? ",)" : ")"});
  return detail::concat({detail::is_registered_namedtuple(spec) ? spec.context : *spec.type, "(", items, ")"});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
