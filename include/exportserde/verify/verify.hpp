// Running every rule family on an archive.
#pragma once

#include <string>

#include "exportserde/model/archive.hpp"
#include "exportserde/verify/checksums.hpp"
#include "exportserde/verify/payloads.hpp"
#include "exportserde/verify/values.hpp"

namespace exportserde {

/// Checks an archive and returns every finding; a fault in the archive never throws. It reads all weights.
template <class = void>
[[nodiscard]] Report verify(const Archive& archive) {
  Report report;
  detail::verify_checksums(archive, report);
  for (const std::string& key : archive.origin.ignored) {
    detail::add_finding(report, Severity::warning, "unknown-key", key,
                        {"a newer schema added this, and it was ignored"});
  }
  for (const auto& [name, model] : archive.models) {
    const std::string path = "models" + detail::key_step(name);
    detail::verify_values(model.program.graph_module.graph, path + ".program.graph_module.graph", report);
    if (!detail::is_bare(archive.origin.format)) detail::verify_payloads(model, path, report);
  }
  return report;
}

}  // namespace exportserde
