// The entries that an untrusted archive may have. Each is judged by its name, as PyTorch picks a reader for it,
// whatever this library has taken it for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/archive/load.hpp"
#include "exportserde/verify/untrusted_documents.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
class EntryAllowlist {
 public:
  EntryAllowlist(const Archive& archive, const Limits& limits, PickledFileRules<>& pickles, Findings& findings)
      : archive_(&archive), limits_(limits), pickles_(&pickles), findings_(&findings) {}

  void run() {
    const Origin& origin = archive_->origin;
    if (origin.internal.entries.empty() && origin.internal.file.empty())
      return findings_->error("no-file", {}, {"the archive was made in memory; save it, and load that"});
    if (origin.format == Format::json) {
      const std::optional<std::string> transcoded = from_utf16(origin.internal.file.text());
      check_program(transcoded ? *transcoded : origin.internal.file.text(), {});
    }
    if (is_bare(origin.format)) return;
    if (!origin.internal.file.empty()) ZipRules<>(origin.internal.file.bytes(), {}, *findings_).run(limits_);
    for (const std::string& name : origin.internal.litter) {
      const std::string path = lowercase(name);
      const bool is_read =
          path.starts_with("models/") || path.starts_with("data/aotinductor/") || origin.format == Format::etrecord;
      if (is_read) findings_->error("untrusted-entry", {name}, {"the loader reads every file in this folder"});
    }
    for (const auto& entry : origin.internal.entries)
      findings_->passes("untrusted-entry", {entry.first}, [&] { check(entry.first, entry.second); });
  }

 private:
  enum class Use : std::uint8_t { unknown, data, program, torch_save, pickle };

  void check(const std::string& name, const Blob& data) {
    if (name.starts_with("data/aotinductor/"))
      return findings_->error("compiled-code", {name}, {"PyTorch loads and runs what AOTInductor has compiled"});
    const Use use = use_of(name);
    if (use == Use::unknown) fail(ErrorCode::unsupported, {"an exported program has no such entry"});
    if (use == Use::program) check_program(data.text(), {name});
    if (use == Use::torch_save || use == Use::pickle) pickles_->check(data, {name}, use == Use::pickle);
  }

  void check_program(std::string_view text, const Place& place) {
    if (!archive_->origin.internal.was_upgraded) return;
    DocumentRules<>(text, place, limits_, *pickles_, *findings_).run();
  }

  [[nodiscard]] Use use_of(const std::string& name) const {
    // With this, the extra files of an archive without a root folder would be a second archive.
    if (const std::string lower = lowercase(name);
        lower == "extra/archive_format" || lower == "extra_files/archive_format")
      return Use::unknown;
    const Dict<Blob>& entries = archive_->origin.internal.entries;
    if (archive_->origin.format == Format::etrecord) return use_in_etrecord(name);
    if (archive_->other_entries.contains(name)) return Use::unknown;
    return entries.contains("archive_format") ? use_in_package(name) : use_in_flat_archive(name);
  }

  /// An index can name any entry as the data of a weight, which PyTorch may then also read as something else.
  [[nodiscard]] Use use_in_package(std::string_view name) const {
    const auto is_numbered = [&](std::string_view prefix) {
      return name.starts_with(prefix) && std::ranges::all_of(name.substr(prefix.size()), is_digit);
    };
    if (name.starts_with(models_folder)) return Use::program;
    if (!name.starts_with("data/")) return Use::data;
    if (name.ends_with(".pt")) {
      return name.starts_with("data/sample_inputs/") || is_pickled_table(name) ? Use::torch_save : Use::unknown;
    }
    const bool is_known = name.ends_with("_config.json") || is_numbered("data/weights/weight_") ||
                          is_numbered("data/constants/tensor_") || is_numbered("data/constants/custom_obj_") ||
                          is_numbered("data/constants/opaque_obj_");
    return is_known ? Use::data : Use::unknown;
  }

  /// PyTorch prefers such a file to an index beside it, which is what this library would have read and judged.
  [[nodiscard]] bool is_pickled_table(std::string_view name) const {
    const PayloadFolder& folder = name.starts_with(weights_folder.path) ? weights_folder : constants_folder;
    if (!name.starts_with(folder.path)) return false;
    const std::string_view file = name.substr(folder.path.size());
    const std::string_view model = file.substr(0, file.rfind('.'));
    return archive_->models.contains(model) && is_pickled(folder, model, archive_->origin.internal.entries);
  }

  static Use use_in_flat_archive(std::string_view name) {
    if (name == flat_program_entry) return Use::program;
    return name.starts_with("serialized_") ? Use::torch_save : Use::data;
  }

  [[nodiscard]] Use use_in_etrecord(const std::string& name) const {
    if (name == "reference_outputs" || name == "representative_inputs") return Use::pickle;
    if (is_among(name, {etrecord_marker, "debug_handle_map", "delegate_map", "instruction_id_to_num_outs_map",
                        "export_graph_id"}))
      return Use::data;
    if (archive_->other_entries.contains(name) || name.starts_with("serialized_")) return Use::unknown;
    return name.ends_with("state_dict") || name.ends_with("constants") || name.ends_with("example_inputs")
               ? Use::torch_save
               : Use::program;
  }

  const Archive* archive_;
  Limits limits_;
  PickledFileRules<>* pickles_;
  Findings* findings_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
