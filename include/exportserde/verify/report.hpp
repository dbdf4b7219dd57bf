// What `verify` returns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exportserde/core/error.hpp"
#include "exportserde/core/ranges.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// How serious a finding is. Only an error fails a report.
enum class Severity : std::uint8_t { warning, error };

/// One fault that `verify` found. Its texts may hold raw text from the file; `to_string` makes them safe to print.
struct Finding {
  std::string code{};  ///< Stable, such as `undefined-value`. The manual lists them.
  Severity severity = Severity::error;
  std::string path{};  ///< An entry, or a place in a model such as `models["model"].state_dict["fc.weight"]`.
  std::string message{};
};

/// All that `verify` found.
struct Report {
  std::vector<Finding> findings{};

  /// Whether no finding is an error.
  [[nodiscard]] bool ok() const { return detail::ranges::count(findings, Severity::error, &Finding::severity) == 0; }
};

/// `error` or `warning`.
///
///     to_string(Severity::warning)  // "warning"
[[nodiscard]] inline std::string to_string(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

/// One line: `error[undefined-value] path: message`.
[[nodiscard]] inline std::string to_string(const Finding& finding) {
  return printable(detail::concat({to_string(finding.severity), "[", finding.code, "] ", finding.path,
                                   finding.path.empty() ? "" : ": ", finding.message}));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
