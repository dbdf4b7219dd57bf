// 2.1: the model's tree specs are in `call_spec`, and `in_spec` is `(args, kwargs)` only if there are keywords.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/schema/tree_api.hpp"
#include "exportserde/schema/tree_keys.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// A call with just a tuple and a dict of strings has the same spec; 2.1 itself took either call for the other.
template <class = void>
[[EXPORTSERDE_COLD]] bool has_keywords(const TreeSpec& spec) {
  const std::vector<TreeSpec>& parts = spec.children_spec;
  return parts.size() == 2 && parts[0].type == tuple_type && parts[1].type == dict_type &&
         !parts[1].children_spec.empty() && names_in(parsed_or_null(parts[1].context), parts[1].children_spec.size());
}

template <class = void>
[[EXPORTSERDE_COLD]] void root_call(OldProgram& old) {
  take(old.json, "example_inputs");
  Json signature = take(old.module(), "call_spec");
  if (signature.is_null()) return;
  std::string& in_text = string_of(signature, "in_spec");
  if (in_text.empty()) return;  // The program was made without a calling convention.
  TreeSpec in_spec = StoredAs<TreeSpec>::load(in_text);
  if (!has_keywords(in_spec)) in_text = StoredAs<TreeSpec>::store(call_spec(std::move(in_spec.children_spec)));
  put(signature, "inputs", Json::List());
  put(signature, "outputs", Json::List());
  Json::List& entries = items_of(old.module(), "module_call_graph");
  std::erase_if(entries, [](Json& entry) { return string_of(entry, "fqn").empty(); });
  entries.insert(entries.begin(), Json::Object{{"fqn", ""}, {"signature", std::move(signature)}});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
