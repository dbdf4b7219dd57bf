// Reading a file by mapping it, and finding where one is to be written.
#pragma once

#include <cstddef>
#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include "exportserde/core/blob.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/core/function_ref.hpp"
#include "exportserde/core/os_posix.hpp"
#include "exportserde/core/os_windows.hpp"
#include "exportserde/core/ranges.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The system would take such a path to end early. It is most likely the contents of a file, in a `std::string`.
inline std::filesystem::path without_nul(const std::filesystem::path& path) {
  if (path.native().find(std::filesystem::path::value_type{}) != std::string::npos)
    fail(ErrorCode::invalid_argument, {"a path holds a NUL character; pass the contents of a file as bytes_of(text)"});
  return path;
}

/// Calls `read_some(room)` until it reads nothing.
inline Bytes read_to_end(std::size_t first_room, FunctionRef<std::size_t(std::span<std::byte>)> read_some) {
  Bytes bytes(first_room);
  std::size_t size = 0;
  while (const std::size_t count = read_some(ranges::span_of(bytes).subspan(size))) {
    size += count;
    if (size == bytes.size()) bytes.resize(2 * size);
  }
  bytes.resize(size);
  return bytes;
}

[[noreturn, EXPORTSERDE_COLD]] inline void fail_changed(const std::filesystem::path& path) {
  fail(ErrorCode::io, {"the input ", path_text(path),
                       " has changed while it was in use; wait until it is written, "
                       "and start again"});
}

/// A mapping shows whatever is written to its file later, so this remembers how the file was.
class MappedSource final : public MemorySource {
 public:
  MappedSource(Blob mapping, OsFile file, const std::filesystem::path& path, const FileFacts& facts)
      : MemorySource(mapping.bytes(), nullptr), mapping_(std::move(mapping)), shown_as_(path), facts_(facts) {
    std::error_code unknown;
    if (file.may_stay_open()) file_.emplace(std::move(file));
    if (!file_) path_ = std::filesystem::absolute(path, unknown);
  }

  void check_unchanged() const override {
    if (was_written(facts_, file_ ? file_->facts() : facts_of(path_))) fail_changed(shown_as_);
  }

  [[nodiscard]] std::optional<FilePlace> place() const override { return FilePlace{this}; }
  /// As it was given. It may lead to another file by now.
  [[nodiscard]] const std::filesystem::path& path() const { return shown_as_; }
  [[nodiscard]] const FileFacts& facts() const { return facts_; }

 private:
  Blob mapping_;
  std::optional<OsFile> file_;  ///< It follows a rename. Without it, the file is found by `path_`.
  std::filesystem::path path_;
  std::filesystem::path shown_as_;
  FileFacts facts_;
};

/// The contents of a file: mapped where that is possible, unless `copy` is set.
template <class = void>
Blob read_file(const std::filesystem::path& path, bool copy = false) {
  OsFile file = path == standard_input ? OsFile::open_in_place({.given = path, .descriptor = 0})
                                       : OsFile::open_for_reading(without_nul(path));
  const FileFacts facts = file.facts();
  if (const auto mapped = copy ? std::nullopt : file.map())
    return BlobAccess::make(std::make_shared<const MappedSource>(*mapped, std::move(file), path, facts));
  Bytes bytes = read_to_end(facts.size == 0 ? 4096 : facts.size + 1,
                            [&](std::span<std::byte> room) { return file.read_some(room); });
  if (was_written(facts, file.facts())) fail_changed(path);
  return Blob(std::move(bytes));
}

/// What is left of a stream.
inline Blob read_stream(std::istream& stream) {
  if (!stream) fail(ErrorCode::io, {"cannot read the stream, which has failed already"});
  try {
    return Blob(read_to_end(4096, [&](std::span<std::byte> room) {
      return static_cast<std::size_t>(stream.rdbuf()->sgetn(reinterpret_cast<char*>(room.data()), std::ssize(room)));
    }));
  } catch (const std::ios_base::failure& failure) {
    fail(ErrorCode::io, {"cannot read the stream: ", failure.code().message()});
  }
}

/// Where an output goes. Throws for a path at which no file can be written, before any work is spent on it.
inline Location locate_output(const std::filesystem::path& path) {
  Location output = locate(path);
  const auto refuse = [&](std::errc cause) {
    fail(ErrorCode::io, {"cannot write ", path_text(path), ": ", std::make_error_code(cause).message()});
  };
  if (output.is(FileKind::folder)) refuse(std::errc::is_a_directory);
  if (output.descriptor && !output.facts) refuse(std::errc::bad_file_descriptor);
  if (!output.name.empty() && !facts_of(output.name.parent_path())) refuse(std::errc::no_such_file_or_directory);
  return output;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
