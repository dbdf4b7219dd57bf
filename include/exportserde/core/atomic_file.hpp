// Replacing one file so that it is always whole: the old one or the new one.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "exportserde/core/file.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Writes to a temporary file beside the target, which `replace` renames. A descriptor, a pipe or a device is written
/// in place. The calls come in the order `open`, `write`, `close`, `replace`.
class AtomicFile {
 public:
  explicit AtomicFile(Location target)
      : target_(std::move(target)), temporary_(is_in_place() ? target_.name : temporary_beside(target_.name)) {}
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile(AtomicFile&&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile() { discard(); }

  [[nodiscard]] const Location& target() const { return target_; }
  [[nodiscard]] bool is_in_place() const { return target_.name.empty(); }
  [[nodiscard]] bool is_open() const { return file_.has_value(); }
  [[nodiscard]] bool awaits_rename() const { return awaits_rename_; }

  void open() { file_.emplace(is_in_place() ? OsFile::open_in_place(target_) : OsFile::create(temporary_, target_)); }

  void write(ByteView bytes) {
    if (pending_.size() + bytes.size() > batch_size) flush();
    if (bytes.size() > batch_size) {
      file_->write(bytes);
    } else {
      append(pending_, bytes);
    }
    unsent_ += bytes.size();
    if (unsent_ < sync_step || is_in_place()) return;
    file_->start_sync();  // The disk works while the next bytes are checked and copied.
    unsent_ = 0;
  }

  /// Returns once all is on the disk.
  void close() {
    flush();
    if (!is_in_place()) file_->sync();
    file_->close();
    file_.reset();
    awaits_rename_ = !is_in_place();
  }

  /// Gives the old file a second name, if the file system can, so that `restore` can bring it back.
  void back_up() {
    std::filesystem::path backup = temporary_beside(target_.name);
    std::error_code failure;
    std::filesystem::create_hard_link(target_.name, backup, failure);
    if (!failure) backup_ = std::move(backup);
  }

  void replace() {
    rename_over(temporary_, target_);
    awaits_rename_ = false;
  }

  /// Undoes `replace`, and returns whether it could.
  bool restore() {
    std::error_code failure;
    if (backup_.empty()) return !target_.facts && std::filesystem::remove(target_.name, failure);
    std::filesystem::rename(backup_, target_.name, failure);
    return !failure;
  }

  /// Removes the temporary file and the backup, where they still exist. A signal handler may call this.
  void discard() const noexcept {
    if (!temporary_.empty()) remove_file(temporary_);
    if (!backup_.empty()) remove_file(backup_);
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
    file_->write(pending_);
    pending_.clear();
  }

  Location target_;
  std::filesystem::path temporary_;
  std::filesystem::path backup_;
  std::optional<OsFile> file_;
  Bytes pending_;
  std::size_t unsent_ = 0;
  bool awaits_rename_ = false;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
