// The nesting of a module's inputs or outputs, and the string in which PyTorch stores it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/json/read.hpp"
#include "exportserde/json/write.hpp"
#include "exportserde/reflect/equal.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// A leaf, which stands for one input or output of the graph, or a container of further specs.
///
/// Two keys of `metadata` have a meaning. `namedtuple_fields` holds the field names of a namedtuple as a JSON list.
/// `context_form` is `json` where the file has something other than a string as the context, which is then that JSON
/// text. PyTorch's string has no room for other keys, so only the structured form keeps them.
struct TreeSpec {
  std::optional<std::string> type{};  ///< The container's registered name, such as `builtins.dict`; unset for a leaf.
  std::string context{};              ///< What the container needs beside its children, such as a dict's keys.
  std::vector<TreeSpec> children_spec{};
  Dict<std::string> metadata{};
  static constexpr Ids<10, 20, 30, defaulted(40)> ids{};
};

namespace detail {

inline constexpr std::string_view tuple_type = "builtins.tuple";
inline constexpr std::string_view list_type = "builtins.list";
inline constexpr std::string_view dict_type = "builtins.dict";
inline constexpr std::string_view namedtuple_type = "collections.namedtuple";
inline constexpr std::string_view namedtuple_fields_key = "namedtuple_fields";
inline constexpr std::string_view context_form_key = "context_form";
inline constexpr std::int64_t tree_spec_protocol = 1;

template <class = void>
TreeSpec tree_spec_from(const Json& node) {
  TreeSpec spec;
  if (node.get<Json::Object>().size() > 3) fail(ErrorCode::unsupported, {"a node has unknown keys"});
  if (!node.at("type").is_null()) spec.type = node.at("type").get<std::string>();
  const Json& context = node.at("context");
  if (context.is<std::string>()) {
    spec.context = context.get<std::string>();
  } else if (spec.type || !context.is_null()) {
    spec.context = to_json(context);
    spec.metadata[context_form_key] = "json";
    const Json* fields = spec.type == namedtuple_type ? context.find("fields") : nullptr;
    if (fields != nullptr) spec.metadata[namedtuple_fields_key] = to_json(*fields);
  }
  for (const Json& child : node.at("children_spec").get<Json::List>())
    spec.children_spec.push_back(tree_spec_from(child));
  return spec;
}

template <class = void>
Json tree_spec_json(const TreeSpec& spec) {
  Json::Object node;
  node["type"] = spec.type ? Json(*spec.type) : Json();
  if (spec.metadata.contains(context_form_key)) {
    node["context"] = from_json<Json>(spec.context, {fixed_limits});
  } else {
    node["context"] = spec.type || !spec.context.empty() ? Json(spec.context) : Json();
  }
  Json::List children;
  for (const TreeSpec& child : spec.children_spec) children.push_back(tree_spec_json(child));
  node["children_spec"] = std::move(children);
  return node;
}

}  // namespace detail

/// PyTorch keeps a tree spec as JSON inside a string: `[1, {"type": ..., "context": ..., "children_spec": [...]}]`.
template <>
struct StoredAs<TreeSpec> {
  using Type = std::string;

  template <class = void>
  static std::string store(const TreeSpec& spec) {
    return detail::concat({"[", detail::tree_spec_protocol, ", ", to_json(detail::tree_spec_json(spec)), "]"});
  }

  template <class = void>
  static TreeSpec load(const std::string& text) {
    try {
      const Json document = from_json<Json>(text, {detail::fixed_limits});
      const auto protocol = document.at(0).get<std::int64_t>();
      if (protocol != detail::tree_spec_protocol) detail::fail(ErrorCode::unsupported, {"unknown protocol ", protocol});
      return detail::tree_spec_from(document.at(1));
    } catch (const Error& error) {
      detail::fail(error.code(), {"invalid tree spec: ", error.message()});
    }
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
