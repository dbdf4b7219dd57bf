// Before 2.5, and in ExecuTorch: a program has a `dialect`, which became the list `verifiers`.
#pragma once

#include <string>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

[[EXPORTSERDE_COLD]] inline Json version_json(const SchemaVersion& version) {
  return Json::Object{{"major", version.major}, {"minor", version.minor}};
}

/// The dialect of a program from before it was stored.
template <class = void>
[[EXPORTSERDE_COLD]] std::string_view evident_dialect(Json& graph) {
  bool is_edge = false;
  each_node(graph, [&](Json& node) {
    const std::string& target = string_of(node, "target");
    is_edge = is_edge || target.starts_with("executorch.") || target == allocation_target;
  });
  return is_edge ? "EDGE" : "ATEN";
}

template <class = void>
[[EXPORTSERDE_COLD]] void program_header(OldProgram& old) {
  const Json dialect = take(old.json, "dialect");
  if (old.json.find("verifiers") == nullptr)
    put(old.json, "verifiers", Json::List(1, dialect.is_null() ? Json(evident_dialect(old.graph())) : dialect));
  if (old.is_executorch) put(old.json, "torch_version", "unknown");
  put(old.json, "schema_version", version_json(old.version));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
