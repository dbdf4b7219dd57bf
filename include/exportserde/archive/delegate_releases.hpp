// Making the delegates of an archive fit the release of ExecuTorch that is named, whose loader refuses unknown keys.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/delegates.hpp"
#include "exportserde/archive/saving.hpp"
#include "exportserde/graph/value_names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// ExecuTorch 1.6 writes them also where they have their defaults.
template <class = void>
bool has_keys_of_1_6(const Node& node, const Limits& limits) {
  bool found = false;
  json::for_each_member(delegate_text(node), limits, [&](std::string_view key, std::string_view) {
    found = key == "scratch_specs" || key == "share_handle_across_calls";
    return !found;
  });
  return found;
}

/// Rewrites the delegates that have keys which the release lacks, and no others. Returns whether there were any.
template <class = void>
bool fit_delegates(Model& model, const Limits& limits, Saving& saving, std::size_t depth = 0) {
  const bool is_for_1_5 = is_before(saving.schema_version, executorch_1_6_schema);
  bool has_changed = false;
  const auto fit = [&](Node& node) {
    Delegate delegate = read_counted_delegate(node, limits, depth);
    if (is_for_1_5 && needs_1_6(delegate)) {
      fail(ErrorCode::unsupported, {"the delegate has scratch buffers or shares its handle, which ExecuTorch 1.5 "
                                    "lacks; write the format executorch-1.6"});
    }
    std::vector<std::string> unknown = std::exchange(delegate.ignored, {});
    for (const auto& item : std::exchange(delegate.other_keys, {})) unknown.push_back(item.first);
    check_nothing_ignored(unknown, saving);
    const bool has_changed_inside = fit_delegates(delegate.original, limits, saving, depth + 1);
    if (!has_changed_inside && unknown.empty() && !(is_for_1_5 && has_keys_of_1_6(node, limits))) return;
    for (std::string& warning : write_delegate(node, delegate)) saving.warnings.push_back(std::move(warning));
    has_changed = true;
  };
  for_each_graph(model.program.graph_module.graph, [&](Graph& graph) {
    for (Node& node : graph.nodes) {
      if (is_delegate(node) && !node.inputs.empty()) at_path(node.inputs[0].name, [&] { fit(node); });
    }
  });
  return has_changed;
}

/// The archive to write in the place of this one, if any. A copy in the file's own format carries its delegates as
/// they are.
template <class = void>
std::optional<Archive> with_fitting_delegates(const Archive& archive, Saving& saving) {
  if (saving.format != Format::executorch || !saving.options.format) return {};
  if (!has_node(only_model(archive, saving).program.graph_module.graph, &is_delegate)) return {};
  Archive fitted = archive;
  fit_delegates(fitted.model(), with_ledger(saving.options.limits, archive.origin.internal.size), saving);
  return fitted;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
