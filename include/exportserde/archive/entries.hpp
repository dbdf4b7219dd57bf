// The entries of an archive by their path below its root, however it was zipped or unpacked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/archive/options.hpp"
#include "exportserde/core/dict.hpp"
#include "exportserde/core/file.hpp"
#include "exportserde/model/archive.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// What a file manager leaves behind.
[[EXPORTSERDE_COLD]] inline bool is_litter(std::string_view path) {
  const std::string_view name = base_name(path);
  return name == ".DS_Store" || name == "Thumbs.db" || name == "desktop.ini" ||
         (concat({"/", path}).find("/__MACOSX/") != std::string::npos && name.starts_with("._"));
}

/// The folder, with its final slash, that holds the entry by which an archive is known. Nothing if there is none.
[[EXPORTSERDE_COLD]] inline std::optional<std::string> find_root(const Dict<Blob>& files) {
  std::vector<std::string_view> roots;
  for (const auto& file : files) {
    const std::string_view path = file.first;
    const std::string_view name = base_name(path);
    if (name == "archive_format" || name == "serialized_exported_program.json" || name == "ETRECORD_V0") {
      roots.push_back(path.substr(0, path.size() - name.size()));
    }
  }
  if (roots.empty()) return {};
  const std::string_view root =
      *std::min_element(roots.begin(), roots.end(), [](auto a, auto b) { return a.size() < b.size(); });
  for (const std::string_view other : roots) {
    if (!other.starts_with(root))
      fail(ErrorCode::unsupported, {"there are several archives here: ", quote(root), " and ", quote(other)});
  }
  return std::string(root);
}

/// The files without litter and without `root` in front. One outside the root keeps its path, with a warning.
[[EXPORTSERDE_COLD]] inline Dict<Blob> below_root(const Dict<Blob>& files, std::string_view root, Origin& origin) {
  Dict<Blob> entries;
  for (const auto& [path, data] : files) {
    const bool is_inside = path.starts_with(root);
    const std::string name = is_inside ? path.substr(root.size()) : "outside/" + path;
    // An extra file may have any name, and AppleDouble files also lie beside the file that they describe.
    const bool is_extra = name.starts_with("extra/") || name.starts_with("extra_files/");
    const bool is_apple_double = base_name(path).starts_with("._") && data.size() >= 4 &&
                                 text_of(unchecked_bytes(data)).starts_with(std::string_view("\0\5\26\7", 4));
    if (is_apple_double || (is_litter(path) && (!is_extra || !is_utf8(data.text())))) {
      origin.internal.litter[name] = data;
      continue;
    }
    if (!is_inside)
      origin.warnings.push_back(concat({quote(path), " is outside the archive's folder; it is kept as ", quote(name)}));
    const auto [entry, is_new] = entries.try_emplace(name);
    if (!is_new) fail(ErrorCode::malformed, {"two entries stand for ", quote(name)});
    entry->second = data;
  }
  return entries;
}

/// The files below a folder, by name. Links are refused: one could put any file of this machine into the output.
template <class = void>
[[EXPORTSERDE_COLD]] Dict<Blob> read_folder(const std::filesystem::path& folder, const LoadOptions& options) {
  namespace fs = std::filesystem;
  std::set<fs::path> paths;
  std::size_t count = 0;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (++count > options.limits.max_entries) continue;  // The refusal needs their number.
      const fs::file_status status = entry.symlink_status();
      if (is_link(entry.path()) || !(fs::is_regular_file(status) || fs::is_directory(status))) {
        fail(ErrorCode::unsupported, {quote(path_text(entry.path())), " is a link or a special file"});
      }
      if (fs::is_regular_file(status)) paths.insert(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, {"cannot read ", path_text(folder), ": ", error.code().message()});
  }
  if (count > options.limits.max_entries) throw over_entry_limit("the folder", options.limits.max_entries, count);
  Dict<Blob> files;
  for (const fs::path& path : paths) files[path_text(path.lexically_relative(folder))] = read_file(path, options.copy);
  return files;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
