// Writing an archive in any format that can be written.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/archive/api.hpp"
#include "exportserde/archive/bare_layout.hpp"
#include "exportserde/archive/delegate_releases.hpp"
#include "exportserde/archive/etrecord_layout.hpp"
#include "exportserde/archive/flat_layout.hpp"
#include "exportserde/archive/pt2_layout.hpp"
#include "exportserde/archive/saving.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

constexpr bool is_written(Format format) {
  return format != Format::etrecord && (!is_torch(format) || format >= Format::torch_2_6);
}

/// The format that a file came in if that is written, and else the newest of its family.
constexpr Format default_format(Format origin) {
  if (is_written(origin)) return origin;
  return is_torch(origin) ? newest_torch : Format::executorch;
}

/// An entry that meant nothing in the layout that it came from must not become a part of the one that is written.
inline void check_carried_entries(const Dict<Blob>& carried, Format format) {
  for (const auto& item : carried) {
    const std::string& name = item.first;
    const bool is_read = format >= Format::torch_2_8
                             ? (name.starts_with(models_folder) && name.ends_with(model_ending)) ||
                                   name.starts_with(extra_folder) ||
                                   (format == Format::torch_2_8 && name.ends_with(weights_folder.index_ending))
                             : name == "archive_format" || name == "serialized_state_dict.json" ||
                                   name.starts_with(flat_extra_folder) || name == etrecord_marker;
    if (is_read)
      fail(ErrorCode::unsupported,
           {"the entry ", quote(name), " would be read as a part of a ", to_string(format), " archive"});
  }
}

/// A plain copy keeps the minor version of a patch release or a nightly build of PyTorch, and that of an ExecuTorch
/// after 1.5, whose delegates it carries.
inline SchemaVersion version_to_write(const Origin& origin, const SaveOptions& options, Format format) {
  const SchemaVersion release = schema_of(format);
  const SchemaVersion& own = origin.schema_version;
  if (options.format || is_bare(format) || own.major != release.major) return release;
  return (is_torch(format) ? is_before(own, release) : is_before(release, own)) ? own : release;
}

inline void warn_of_tree_metadata(const ExportedProgram& program, Saving& saving) {
  if (saving.options.structured_treespec) return;
  for_each_tree_node(program.graph_module, [&](const TreeSpec& spec) {
    for (const auto& item : spec.metadata) {
      if (item.first == namedtuple_fields_key || item.first == context_form_key) continue;
      saving.warn({"only a structured tree spec keeps the metadata ", quote(item.first)});
    }
  });
}

inline void warn_of_layout(const Archive& archive, Saving& saving) {
  if (is_bare(saving.format) && (!archive.extra_files.empty() || !archive.other_entries.empty()))
    saving.warn({"a bare program has no extra files or other entries"});
  if (saving.format >= Format::torch_2_8 && archive.models.size() == 1 && !archive.models.contains("model"))
    saving.warn(
        {"torch.export.load finds only a model that is named \"model\", not ", quote(archive.models.begin()->first)});
}

/// Throws for what can be refused without laying the file out.
template <class = void>
Saving plan_saving(const Archive& archive, const SaveOptions& options) {
  const Origin& origin = archive.origin;
  const Format asked = options.format.value_or(default_format(origin.format));
  const Format format = asked == Format::executorch_1_6 ? Format::executorch : asked;  // Only the version differs.
  if (!is_written(format)) {
    fail(ErrorCode::unsupported, {to_string(format), " is only read; the formats that are written are torch-2.6 to ",
                                  to_string(newest_torch), ", executorch, executorch-1.6, json and thrift"});
  }
  if (archive.models.empty()) fail(ErrorCode::invalid_argument, {"the archive has no model"});
  Saving saving{options, format, version_to_write(origin, options, asked), origin.internal.size_spellings};
  if (format < Format::torch_2_8) only_model(archive, saving);
  check_nothing_ignored(origin.ignored, saving);
  warn_of_layout(archive, saving);
  if (!is_bare(format)) saving.carried = without_stale_code(archive, saving);
  check_carried_entries(saving.carried, format);
  for (const auto& item : archive.models) {
    warn_of_tree_metadata(item.second.program, saving);
    if (!is_bare(format)) check_weights_present(item.second, saving);
  }
  return saving;
}

/// The bytes of the file. All that can be refused is refused by now, before any output is touched.
template <class = void>
Rope lay_out(const Archive& archive, Saving& saving) {
  if (is_bare(saving.format)) return write_bare(archive, saving);
  Rope file = saving.format >= Format::torch_2_8 ? write_pt2(archive, saving) : write_flat(archive, saving);
  Expansion<> expansion;
  for (const Blob& piece : file) expansion.add(piece);
  expansion.check(saving.options.limits);
  return file;
}

template <class>
std::vector<std::string> write_archive(const Archive& archive, const Sink& output, const SaveOptions& options) {
  Saving saving = plan_saving(archive, options);
  const std::optional<Archive> fitted = with_fitting_delegates(archive, saving);
  write_rope(lay_out(fitted ? *fitted : archive, saving), output, options.progress);
  return std::move(saving.warnings);
}

}  // namespace detail

template <class>
std::vector<std::string> save(const Archive& archive, SerializedArtifact& output, const SaveOptions& options) {
  detail::Saving saving = detail::plan_saving(archive, options);
  const std::optional<Archive> fitted = detail::with_fitting_delegates(archive, saving);
  if (detail::is_bare(saving.format))
    detail::fail(ErrorCode::invalid_argument,
                 {"an artifact is for a release, and not in the format ", to_string(saving.format)});
  detail::ArtifactRopes parts =
      detail::write_artifact(detail::only_model(fitted ? *fitted : archive, saving), "exported_program", saving);
  if (!archive.extra_files.empty() || !archive.other_entries.empty())
    saving.warn({"an artifact has no extra files or other entries"});
  output = {Blob(std::move(parts.program)), Blob(detail::joined(parts.state_dict)),
            Blob(detail::joined(parts.constants)), Blob(detail::joined(parts.example_inputs))};
  return std::move(saving.warnings);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
