// The top of a program's JSON in ExecuTorch, and reading that of its current releases straight into records.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/schema/codecs.hpp"
#include "exportserde/upgrade/json/unbounded_ranges.hpp"
#include "exportserde/upgrade/releases.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// A bound that is not there is an infinity.
struct EdgeRange {
  Json min_val{};
  Json max_val{};
  static constexpr Ids<10, 20> ids{};
};

struct EdgeProgram {
  GraphModule graph_module{};
  Dict<std::int64_t> opset_version{};
  Dict<EdgeRange> range_constraints{};
  SchemaVersion schema_version{};
  std::string dialect{};
  std::vector<std::string> verifiers{};
  static constexpr Ids<10, 20, 30, 40, 50, 60> ids{};
};

/// Gives what `upgrade_document` would lead to, in a tenth of the time. Nothing if the text is not as the current
/// releases write it, or if it has a fault, which that function then reports.
template <class = void>
[[EXPORTSERDE_COLD]] std::optional<ExportedProgram> read_edge_program(std::string_view text, const Limits& limits) {
  constexpr std::size_t header_size = 256;  // It comes last.
  if (text.find(R"("dialect")", excess_over(text.size(), header_size)) == std::string_view::npos) return {};
  try {
    EdgeProgram edge;
    std::vector<std::string> ignored;
    json::Reader(text, {limits, &ignored}, as_none.name).read_document(edge);
    const SchemaVersion version = edge.schema_version;
    if (!ignored.empty() || version.major != executorch_schema.major || is_before(version, executorch_schema))
      return {};
    ExportedProgram program{.graph_module = std::move(edge.graph_module),
                            .opset_version = std::move(edge.opset_version),
                            .schema_version = version,
                            .verifiers = std::move(edge.verifiers),
                            .torch_version = "unknown"};
    const auto bound = [](const Json& number) {
      return is_no_bound(number, true) ? std::nullopt : std::optional(number.get<std::int64_t>());
    };
    for (const auto& [size, range] : edge.range_constraints)
      program.range_constraints[size] = {bound(range.min_val), bound(range.max_val)};
    return program;
  } catch (const Error&) {
    return {};
  }
}

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
extern template std::optional<ExportedProgram> read_edge_program<>(std::string_view, const Limits&);
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
