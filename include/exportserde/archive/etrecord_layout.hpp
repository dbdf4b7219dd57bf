// ExecuTorch's ETRecord: the stages of a model, and what its profiler needs to map events back to them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "exportserde/archive/api.hpp"
#include "exportserde/archive/artifact.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template <class>
DebugRecords read_debug_records(const Archive& archive, const Limits& limits) {
  detail::zip::Opener opener(limits, true, archive.origin.internal.size);
  const auto json = [&](std::string_view entry) {
    const Blob* data = archive.other_entries.find(entry);
    return data == nullptr ? Json()
                           : detail::in_entry(entry, [&] { return from_json<Json>(data->text(), {opener.limits()}); });
  };
  const auto object = [&](std::string_view entry) -> std::optional<PyValue> {
    const Blob* data = archive.other_entries.find(entry);
    if (data == nullptr) return {};
    detail::NameSet attributes;
    if (detail::zip::looks_like_zip(data->bytes()))
      return detail::pickle::read_torch_save(*data, entry, opener, attributes);
    // Up to ExecuTorch 1.2 it is a plain pickle.
    return detail::in_entry(entry, [&] { return detail::pickle::read_pickle(data->bytes(), {}, opener, attributes); });
  };
  return {json("debug_handle_map"), json("delegate_map"),        json("instruction_id_to_num_outs_map"),
          json("export_graph_id"),  object("reference_outputs"), object("representative_inputs")};
}

namespace detail {

inline constexpr std::string_view etrecord_marker = "ETRECORD_V0";

[[EXPORTSERDE_COLD]] inline ArtifactEntries etrecord_entries(const std::string& program) {
  return {program, program + "_state_dict", program + "_constants", program + "_example_inputs"};
}

/// A program is an entry beside which there is one with its state dict.
template <class = void>
[[EXPORTSERDE_COLD]] void read_etrecord(Loading<>& loading) {
  loading.take(etrecord_marker);
  Archive& archive = loading.archive();
  for (const auto& [name, data] : loading.entries()) {
    const ArtifactEntries names = etrecord_entries(name);
    if (loading.entries().contains(names.state_dict)) read_artifact_entries(names, archive.models[name], loading);
  }
  if (archive.models.empty()) fail(ErrorCode::malformed, {"the ETRecord has no program"});
  archive.origin.format = Format::etrecord;
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
