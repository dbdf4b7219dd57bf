// The string in which PyTorch stores a tree spec.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "exportserde/schema/codecs.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

inline constexpr std::int64_t tree_spec_protocol = 1;

template <class = void>
[[EXPORTSERDE_COLD]] TreeSpec tree_spec_from(const Json& node) {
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
[[EXPORTSERDE_COLD]] Json tree_spec_json(const TreeSpec& spec) {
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

template <class>
std::string StoredAs<TreeSpec>::store(const TreeSpec& spec) {
  return detail::concat({"[", detail::tree_spec_protocol, ", ", to_json(detail::tree_spec_json(spec)), "]"});
}

template <class>
TreeSpec StoredAs<TreeSpec>::load(const std::string& text) {
  try {
    const Json document = from_json<Json>(text, {detail::fixed_limits});
    const auto protocol = document.at(0).get<std::int64_t>();
    if (protocol != detail::tree_spec_protocol) detail::fail(ErrorCode::unsupported, {"unknown protocol ", protocol});
    return detail::tree_spec_from(document.at(1));
  } catch (const Error& error) {
    detail::fail_again(error, {"invalid tree spec: "});
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
