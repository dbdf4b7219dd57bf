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

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A path as UTF-8 with forward slashes, on every system.
inline std::string path_text(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

/// The contents of a file: mapped where that is possible, unless `copy` is set.
template <class = void>
Blob read_file(const std::filesystem::path& path, bool copy = false) {
  const OsFile file = OsFile::open_for_reading(path);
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
/// A link is followed and the old file's permissions are kept. A device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& target)
      : target_(followed(target)),
        temporary_(is_special(target) ? std::filesystem::path() : temporary_beside(target_)),
        file_(temporary_.empty() ? OsFile::open_for_writing(target) : OsFile::create(temporary_, target)) {
    std::error_code absent;
    const auto old = std::filesystem::status(target_, absent);
    if (!absent && !temporary_.empty()) std::filesystem::permissions(temporary_, old.permissions(), absent);
  }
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
    file_.close();
    std::error_code error;
    std::filesystem::rename(temporary_, target_, error);
    if (error) fail(ErrorCode::io, {"cannot write ", path_text(target_), ": ", error.message()});
    temporary_.clear();
  }

 private:
  static constexpr std::size_t batch_size = std::size_t{1} << 16U;
  static constexpr std::size_t sync_step = std::size_t{16} << 20U;

  static bool is_special(const std::filesystem::path& path) {
    std::error_code absent;
    const auto status = std::filesystem::status(path, absent);
    return !absent && !std::filesystem::is_regular_file(status);
  }

  static std::filesystem::path followed(const std::filesystem::path& path) {
    std::error_code absent;
    const std::filesystem::path real = std::filesystem::canonical(path, absent);
    return absent ? path : real;
  }

  static std::filesystem::path temporary_beside(const std::filesystem::path& target) {
    static std::atomic<unsigned> count = 0;
    const auto now = std::filesystem::file_time_type::clock::now().time_since_epoch().count();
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
