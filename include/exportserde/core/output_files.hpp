// The files of one job: checked against its inputs and each other, and replaced together.
#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/atomic_file.hpp"
#include "exportserde/core/path_conflicts.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

class OutputFiles;

namespace detail {

/// What `OutputFiles::add` returns.
struct PendingFile {
  OutputFiles* group;
  AtomicFile* file;
};

}  // namespace detail

/// Outputs that replace their old files all together or not at all, and never replace an input:
///
///     OutputFiles files;
///     files.protect("model.pt2");
///     const auto graph = files.add("model.onnx"), weights = files.add("model.safetensors");
///     save_safetensors(to_onnx(model, graph).weights, weights);
///     files.commit();
///
/// Without the `commit` no file changes. A descriptor, a pipe or a device gets its bytes at once, though.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles(OutputFiles&&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  OutputFiles& operator=(OutputFiles&&) = delete;
  ~OutputFiles() = default;

  /// Names a file or a folder that the job reads, and that the outputs added from now on must leave alone. Throws `io`
  /// if it is a stream that is already an input.
  void protect(const std::filesystem::path& input) {
    detail::Location location = detail::locate(detail::without_nul(input));
    for (const detail::Location& other : inputs_) {
      if (share_a_stream(location, other))
        detail::fail(ErrorCode::io, {shown(other), " can be read only once, but is named as two inputs"});
    }
    inputs_.push_back(std::move(location));
  }

  /// Returns an `Output` for one call that writes, and writes nothing yet. Throws `io` if `path` cannot be a file, or
  /// leads to an input, into a folder that is one, or to another output. It may lead to the input `replaced`, which
  /// must be spelled as for `protect`, and which is safe to read until the `commit`.
  [[nodiscard]] detail::PendingFile add(const std::filesystem::path& path, const std::filesystem::path& replaced = {}) {
    detail::Location output = detail::locate_output(detail::without_nul(path));
    for (const detail::Location& input : inputs_) check(output, input, input.given == replaced);
    for (const auto& other : outputs_) {
      if (collide(output, other->file.target()))
        refuse(output, {"would destroy the other output, ", shown(other->file.target())});
    }
    newest_ = outputs_.emplace_back(std::make_unique<Item>(std::move(output), newest_.load())).get();
    return {this, &outputs_.back()->file};
  }

  /// Renames the files that were written, the first one last, and syncs their folders. If a rename fails, it puts back
  /// what it has replaced; the error names any file for which the file system did not allow that.
  void commit() {
    std::vector<detail::AtomicFile*> files;
    for (Item* item = newest_; item != nullptr; item = item->older) {
      if (item->file.is_open())
        detail::fail(ErrorCode::invalid_argument, {shown(item->file.target()), " was not written to its end"});
      if (item->file.awaits_rename()) files.push_back(&item->file);
    }
    replace_all(files);
    discard();
    for (const detail::AtomicFile* file : files) detail::sync_folder_of(file->target());
  }

  /// Removes the temporary files, for a process that is about to die. A signal handler may call this at any time but
  /// during `commit` and the destructor.
  void discard() const noexcept {
    for (const Item* item = newest_; item != nullptr; item = item->older) item->file.discard();
  }

 private:
  struct Item {
    Item(detail::Location target, Item* before) : file(std::move(target)), older(before) {}
    detail::AtomicFile file;
    Item* older;
  };

  static std::string shown(const detail::Location& location) {
    if (location.given == standard_input) return "the standard input";
    return location.given == standard_output ? "the standard output" : detail::path_text(location.given);
  }

  [[noreturn]] static void refuse(const detail::Location& output, detail::Pieces harm) {
    detail::fail(ErrorCode::io, {"writing to ", shown(output), " ", detail::concat(harm), "; name another output"});
  }

  static void check(const detail::Location& output, const detail::Location& input, bool may_replace) {
    if (input.is(detail::FileKind::folder) && is_inside(output, input))
      refuse(output, {"would destroy the input ", shown(input), ", a folder in which every file counts"});
    const bool is_renamed_over = may_replace && !output.name.empty();
    if (input.is(detail::FileKind::regular) && !is_renamed_over && are_one_file(output, input))
      refuse(output, {"would destroy the input, ", shown(input)});
  }

  static void replace_all(const std::vector<detail::AtomicFile*>& files) {
    for (std::size_t i = 0; i + 1 < files.size(); ++i) files[i]->back_up();
    std::size_t done = 0;
    try {
      for (; done < files.size(); ++done) files[done]->replace();
    } catch (const Error& error) {
      std::string message = error.message();
      while (done-- > 0) {
        if (!files[done]->restore()) message += "; " + shown(files[done]->target()) + " is already replaced";
      }
      throw Error(error.code(), message);
    }
  }

  std::vector<detail::Location> inputs_;
  std::vector<std::unique_ptr<Item>> outputs_;
  /// The outputs again, as a list that a signal handler can walk while it grows.
  std::atomic<Item*> newest_ = nullptr;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
