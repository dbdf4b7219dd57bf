// Checking an archive or a file.
#pragma once

#include <optional>
#include <string>

#include "exportserde/archive/api.hpp"
#include "exportserde/verify/options.hpp"
#include "exportserde/verify/report.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class File>
concept Loadable = requires(const File& file) { exportserde::load(file); };

}  // namespace detail

/// Checks an archive, its delegates included, and returns every finding; a fault in the archive never throws. It
/// reads each weight once, and otherwise takes time that is linear in the size of the programs. With `untrusted`, the
/// pickles and entries that it judges are those of the loaded file, so save an edited archive and verify that.
///
///     for (const Finding& finding : verify(archive).findings) std::cerr << finding << '\n';
template <class = void>
[[nodiscard]] Report verify(const Archive& archive, const VerifyOptions& options = {});

/// Loads and checks a file: a path, bytes, a `Blob` or an artifact. One that does not load has the finding
/// `unreadable`. It throws only if the system cannot read it.
template <detail::Loadable File>
[[nodiscard]] Report verify(const File& file, const VerifyOptions& options = {}) {
  std::optional<Archive> archive;
  try {
    archive = load(file, {.limits = options.limits});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    return {{{.code = "unreadable", .message = error.what()}}};
  }
  return verify(*archive, options);
}

/// The text that `exportserde verify --json` prints: `{"ok": false, "findings": [{"code": ...}]}`.
///
///     std::cout << to_json(verify("upload.pt2", {.untrusted = true}));
template <class = void>
[[nodiscard]] std::string to_json(const Report& report);

}  // namespace exportserde::inline EXPORTSERDE_ABI
