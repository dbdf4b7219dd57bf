// What `verify` finds in a fixture after a change.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "exportserde/verify.hpp"

#include "support/archives.hpp"

namespace support {

/// The distinct codes in alphabetical order, each warning with a `?` behind it.
inline std::string codes(const es::Archive& archive, const es::VerifyOptions& options = {}) {
  std::set<std::string> all;
  for (const es::Finding& finding : es::verify(archive, options).findings)
    all.insert(finding.code + (finding.severity == es::Severity::warning ? "?" : ""));
  return es::detail::join(all, " ");
}

inline std::string codes_after(std::string_view name, const std::function<void(es::Archive&)>& change,
                               const es::VerifyOptions& options = {}) {
  es::Archive archive = load(name);
  change(archive);
  return codes(archive, options);
}

inline es::GraphModule& module_of(es::Archive& archive) { return archive.model().program.graph_module; }

/// Replaces the first delegate by what `change` makes of it.
inline void change_delegate(es::Archive& archive, const std::function<void(es::Delegate&)>& change) {
  es::Node& node = node_with(archive, "call_delegate");
  es::Delegate delegate = es::read_delegate(node);
  change(delegate);
  es::write_delegate(node, delegate);
}

}  // namespace support
