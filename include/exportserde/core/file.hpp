// Reading a file by mapping it, and replacing one atomically.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "exportserde/core/blob.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/core/os_posix.hpp"
#include "exportserde/core/os_windows.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The system would take such a path to end early. It is most likely the contents of a file, in a `std::string`.
inline std::filesystem::path without_nul(const std::filesystem::path& path) {
  if (path.native().find(std::filesystem::path::value_type{}) != std::string::npos)
    fail(ErrorCode::invalid_argument, {"a path holds a NUL character; pass the contents of a file as bytes_of(text)"});
  return path;
}

/// The contents of a file: mapped where that is possible, unless `copy` is set.
template <class = void>
Blob read_file(const std::filesystem::path& path, bool copy = false) {
  const OsFile file = OsFile::open_for_reading(without_nul(path));
  if (const auto mapped = copy ? std::nullopt : file.map()) return *mapped;
  std::error_code unknown_size;
  const std::uintmax_t expected = std::filesystem::file_size(path, unknown_size);
  Bytes bytes(unknown_size ? 4096 : expected + 1);
  std::size_t size = 0;
  while (const std::size_t count = file.read_some(std::span(bytes).subspan(size))) {
    size += count;
    if (size == bytes.size()) bytes.resize(2 * size);
  }
  bytes.resize(size);
  return Blob(std::move(bytes));
}

/// Writes beside the target and renames on `commit`, so the target is always whole: the old file or the new one.
/// A link is followed. A device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& target)
      : target_(is_special(target) ? std::filesystem::path() : followed(without_nul(target))),
        temporary_(target_.empty() ? target_ : temporary_beside(target_)),
        file_(temporary_.empty() ? OsFile::open_for_writing(target) : OsFile::create(temporary_, target)) {}
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile(AtomicFile&&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile() {
    std::error_code ignored;
    if (!temporary_.empty()) std::filesystem::remove(temporary_, ignored);
  }

  void write(ByteView bytes) {
    if (pending_.size() + bytes.size() > batch_size) flush();
    if (bytes.size() > batch_size) {
      file_.write(bytes);
    } else {
      append(pending_, bytes);
    }
    unsent_ += bytes.size();
    if (unsent_ < sync_step || temporary_.empty()) return;
    file_.start_sync();  // The disk works while the next bytes are checked and copied.
    unsent_ = 0;
  }

  /// Returns once all is on the disk, so that a `commit` after it has only to rename.
  void sync() {
    flush();
    if (!temporary_.empty()) file_.sync();
  }

  void commit() {
    sync();
    if (temporary_.empty()) return;
    file_.close_and_rename(temporary_, target_);
    temporary_.clear();
  }

 private:
  static constexpr std::size_t batch_size = std::size_t{1} << 16U;
  static constexpr std::size_t sync_step = std::size_t{16} << 20U;

  static std::filesystem::path temporary_beside(const std::filesystem::path& target) {
    static std::atomic<unsigned> count = 0;
    const auto now =
        static_cast<std::uint64_t>(std::filesystem::file_time_type::clock::now().time_since_epoch().count());
    return target.parent_path() / concat({".exportserde-", process_id(), "-", now, "-", count++, ".tmp"});
  }

  void flush() {
    file_.write(pending_);
    pending_.clear();
  }

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  OsFile file_;
  Bytes pending_;
  std::size_t unsent_ = 0;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
