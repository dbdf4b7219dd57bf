// Before 2.5, and in ExecuTorch: a program has a `dialect`, which became the list `verifiers`.
#pragma once

#include <utility>

#include "exportserde/upgrade/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

inline Json version_json(const SchemaVersion& version) {
  return Json::Object{{"major", version.major}, {"minor", version.minor}};
}

template <class = void>
void program_header(OldProgram& old) {
  const Json dialect = take(old.json, "dialect");
  if (old.json.find("verifiers") == nullptr)
    put(old.json, "verifiers", Json::List(1, dialect.is_null() ? "ATEN" : dialect));
  if (old.is_executorch) put(old.json, "torch_version", "unknown");
  put(old.json, "schema_version", version_json(old.version));
}

template <class = void>
void to_executorch_header(Json& program) {
  Json verifiers = take(program, "verifiers");
  put(program, "dialect", "");
  put(program, "verifiers", std::move(verifiers));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
