// Writing an archive in any format that can be written.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "exportserde/archive/bare_layout.hpp"
#include "exportserde/archive/pt2_layout.hpp"
#include "exportserde/archive/save_checks.hpp"

namespace exportserde {
namespace detail {

inline Saving plan_saving(const Origin& origin, const SaveOptions& options) {
  const Format format = options.format.value_or(origin.format);
  if (is_bare(format)) return {options, format, {}};
  // Patch releases and nightly builds have minor versions of their own, which a plain copy keeps.
  const SchemaVersion release = schema_of(format);
  const bool keeps_own =
      !options.format && origin.schema_version.major == release.major && is_before(origin.schema_version, release);
  return {options, format, keeps_own ? origin.schema_version : release};
}

/// The bytes of the file. All that can be refused is refused here, before any output is touched.
template <class = void>
Rope lay_out(const Archive& archive, Saving& saving) {
  if (archive.models.empty()) fail(ErrorCode::invalid_argument, {"the archive has no model"});
  check_nothing_ignored(archive.origin, saving);
  for (const auto& item : archive.models) warn_of_tree_metadata(item.second.program, saving);
  if (is_bare(saving.format)) return write_bare(archive, saving);
  for (const auto& item : archive.models) check_weights_present(item.second, saving);
  return write_pt2(archive, saving);
}

}  // namespace detail

/// Writes to a path, a `std::ostream`, or `Bytes`, and returns any warnings. The same archive always gives the same
/// bytes. A file is replaced atomically, so after a failure the old one is whole, even if the archive came from it.
template <detail::Output Output>
std::vector<std::string> save(const Archive& archive, Output&& output, const SaveOptions& options = {}) {
  detail::Saving saving = detail::plan_saving(archive.origin, options);
  detail::write_rope(detail::lay_out(archive, saving), std::forward<Output>(output), options.progress);
  return std::move(saving.warnings);
}

}  // namespace exportserde
