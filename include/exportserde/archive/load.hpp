// Opening a file of any kind that holds exported programs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "exportserde/archive/api.hpp"
#include "exportserde/archive/bare_layout.hpp"
#include "exportserde/archive/entries.hpp"
#include "exportserde/archive/etrecord_layout.hpp"
#include "exportserde/archive/flat_layout.hpp"
#include "exportserde/archive/pt2_layout.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
void read_entries(const Dict<Blob>& files, Loading<>& loading) {
  const std::optional<std::string> root = find_root(files);
  if (!root) fail_wrong_file(describe_files(files));
  for (const auto& [name, data] : files) {
    if (name.ends_with(".json")) loading.opener().ledger().json_size += data.size();
  }
  Origin& origin = loading.archive().origin;
  origin.internal.entries = below_root(files, *root, origin);
  if (origin.internal.entries.contains("archive_format")) return read_pt2(loading);
  origin.internal.entries.contains(etrecord_marker) ? read_etrecord(loading) : read_flat(loading);
}

}  // namespace detail

template <class>
Archive load(const Blob& file, const LoadOptions& options) {
  detail::Loading<> loading(options, detail::size_on_disk(file));
  loading.archive().origin.internal.file = file;
  detail::while_unchanged(file, [&] {
    if (!detail::zip::looks_like_zip(file.bytes())) return detail::read_bare(file, loading);
    detail::read_entries(loading.opener().open(file), loading);
  });
  return std::move(loading).finish();
}

template <class>
Archive load(ByteView bytes, const LoadOptions& options) {
  return load(Blob(Bytes(bytes.begin(), bytes.end())), options);
}

template <class>
Archive load(std::istream& stream, const LoadOptions& options) {
  return load(detail::read_stream(stream), options);
}

template <class>
Archive load(std::istream&& stream, const LoadOptions& options) {
  return load(stream, options);
}

template <class>
Archive load(const SerializedArtifact& artifact, const LoadOptions& options) {
  detail::Loading<> loading(options, detail::size_of({artifact.exported_program, artifact.state_dict,
                                                      artifact.constants, artifact.example_inputs}));
  detail::read_artifact(artifact, {"exported_program", "state_dict", "constants", "example_inputs"},
                        loading.archive().models["model"], loading);
  Archive archive = std::move(loading).finish();
  archive.origin.format = archive.origin.writer;
  const detail::ArtifactEntries names = detail::flat_entries();
  archive.origin.internal.entries = {{names.program, artifact.exported_program},
                                     {names.state_dict, artifact.state_dict},
                                     {names.constants, artifact.constants},
                                     {names.example_inputs, artifact.example_inputs},
                                     {"version", Blob(detail::version_text(archive.origin.schema_version))}};
  return archive;
}

template <class>
Archive load(const std::filesystem::path& path, const LoadOptions& options) {
  std::error_code absent;
  if (!std::filesystem::is_directory(detail::without_nul(path), absent))
    return load(detail::read_file(path, options.copy), options);
  const Dict<Blob> files = detail::read_folder(path, options);
  std::uint64_t size = 0;
  for (const auto& file : files) size += file.second.size();
  detail::Loading<> loading(options, size);
  detail::read_entries(files, loading);
  for (const auto& file : files) detail::check_unchanged(file.second);
  return std::move(loading).finish();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
