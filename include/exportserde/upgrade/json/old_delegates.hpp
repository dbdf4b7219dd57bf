// ExecuTorch before 1.1: a delegate's program may lack node names, and its named data has alignments by buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/upgrade/json/document.hpp"
#include "exportserde/upgrade/json/program_header.hpp"
#include "exportserde/upgrade/releases.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// The name of the value that a node is, or null if it gives none or several.
template <class = void>
[[EXPORTSERDE_COLD]] const Json* sole_value_name(Json& node) {
  const Json::List& outputs = items_of(node, "outputs");
  if (outputs.size() != 1) return nullptr;
  if (const Json* tensor = outputs[0].find("as_tensor")) return tensor->find("name");
  const Json* number = outputs[0].find("as_sym_int");
  if (number == nullptr) number = outputs[0].find("as_sym_bool");
  return number != nullptr ? number->find("as_name") : nullptr;
}

/// From 1.0 every node must have a name, which is its first key. Returns whether any lacked one.
template <class = void>
[[EXPORTSERDE_COLD]] bool name_nodes(Json& root) {
  bool has_changed = false;
  each_graph(root, [&](Json& graph) {
    NamePool taken;
    add_value_names(graph, taken);
    for (Json& node : items_of(graph, "nodes")) {
      if (node.find("name") != nullptr) taken.take(string_of(node, "name"));
    }
    for (Json& node : items_of(graph, "nodes")) {
      Json name = take(node, "name");
      if (name.is_null()) {
        const Json* value = sole_value_name(node);
        name = value != nullptr ? *value : Json(taken.fresh("call"));
        has_changed = true;
      }
      Json named = tagged("name", std::move(name));
      for (auto& [key, member] : node.get<Json::Object>()) put(named, key, std::move(member));
      node = std::move(named);
    }
  });
  return has_changed;
}

/// Returns whether the store had the old form.
template <class = void>
[[EXPORTSERDE_COLD]] bool renew_named_data(Json& store) {
  Json::List& buffers = items_of(store, "buffers");
  if (buffers.empty() || !buffers[0].is<Json::Object>()) return false;
  const auto renew_entries = [&](Json& entries) {
    for (auto& item : entries.get<Json::Object>()) {
      const Json& buffer = store.at("buffers").at(static_cast<std::size_t>(item.second.get<std::int64_t>()));
      const auto alignment = buffer.at("alignment").get<std::int64_t>();
      item.second = Json::Object{{"buffer_index", item.second}, {"alignment", alignment}, {"tensor_layout", {}}};
    }
  };
  renew_entries(store.at("pte_data"));
  for (auto& file : members_of(store, "external_data")) renew_entries(file.second);
  for (Json& buffer : buffers) buffer = take(buffer, "buffer");
  return true;
}

/// Rewrites the delegates that ExecuTorch 1.5 cannot read, and no others. Returns whether there were any.
template <class = void>
[[EXPORTSERDE_COLD]] bool renew_delegates(Json& graph, const Limits& limits, std::size_t depth) {
  // Each level is a whole document again, so the time and the stack that they take multiply.
  constexpr std::size_t deepest = 16;
  bool has_changed = false;
  each_node(graph, [&](Json& node) {
    if (string_of(node, "target") != delegate_target || items_of(node, "inputs").empty()) return;
    if (depth == deepest)
      fail(ErrorCode::limit, {"delegates of an old release are nested more than ", deepest, " deep"});
    std::string& text = string_of(items_of(node, "inputs")[0].at("arg"), "as_string");
    Json delegate = read_document(text, limits);
    Json& program = delegate.at("original_module");
    Json& inner = program.at("graph_module").at("graph");
    bool is_old = name_nodes(inner);
    is_old = renew_delegates(inner, limits, depth + 1) || is_old;
    if (Json* stored = delegate.find("named_data_store")) {
      Json store = read_document(stored->get<std::string>(), limits);
      if (renew_named_data(store)) {
        *stored = to_json(store);
        is_old = true;
      }
    }
    if (!is_old) return;
    put(program, "schema_version", version_json(executorch_schema));
    text = to_json(delegate);
    has_changed = true;
  });
  return has_changed;
}

template <class = void>
[[EXPORTSERDE_COLD]] void old_delegates(OldProgram& old) {
  if (is_before(old.version, executorch_schema)) renew_delegates(old.graph(), old.opener->limits(), 0);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
