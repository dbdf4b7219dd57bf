// The few calls to a POSIX system behind mapped input and atomic output.
#pragma once

#ifndef _WIN32

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "exportserde/core/blob.hpp"
#include "exportserde/core/error.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A path as UTF-8 with forward slashes.
inline std::string path_text(const std::filesystem::path& path) { return path.generic_string(); }

/// Whether `path` is something that a file must not replace: a folder, a pipe or a device.
inline bool is_special(const std::filesystem::path& path) {
  std::error_code absent;
  const auto status = std::filesystem::status(path, absent);
  return !absent && !std::filesystem::is_regular_file(status);
}

inline bool is_link(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_symlink(path, absent);
}

/// Where the links in `path` lead.
inline std::filesystem::path followed(const std::filesystem::path& path) {
  std::error_code absent;
  const std::filesystem::path real = std::filesystem::canonical(path, absent);
  return absent ? path : real;
}

/// An open file. Every failure throws an `io` error that names `shown_as`.
class OsFile {
 public:
  static OsFile open_for_reading(const std::filesystem::path& path) { return {path, O_RDONLY, path}; }
  static OsFile open_for_writing(const std::filesystem::path& path) { return {path, O_WRONLY, path}; }
  /// A new file at `path` that is to replace `target`, and has its permissions.
  static OsFile create(const std::filesystem::path& path, const std::filesystem::path& target) {
    OsFile file(path, O_WRONLY | O_CREAT | O_EXCL, target);
    std::error_code absent;
    const auto old = std::filesystem::status(target, absent);
    if (!absent) std::filesystem::permissions(path, old.permissions(), absent);
    return file;
  }

  OsFile(OsFile&& other) noexcept : handle_(std::exchange(other.handle_, -1)), shown_as_(std::move(other.shown_as_)) {}
  OsFile(const OsFile&) = delete;
  OsFile& operator=(const OsFile&) = delete;
  OsFile& operator=(OsFile&&) = delete;
  ~OsFile() {
    if (handle_ >= 0) ::close(handle_);
  }

  /// The whole file, or nothing if it cannot be mapped, as a pipe cannot.
  [[nodiscard]] std::optional<Blob> map() const {
    struct stat status{};
    if (::fstat(handle_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return {};
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, handle_, 0);
    if (start == MAP_FAILED) return {};
    return Blob({static_cast<const std::byte*>(start), size},
                std::shared_ptr<void>(start, [size](void* mapped) { ::munmap(mapped, size); }));
  }

  /// Returns how many bytes were read: none at the end of the file.
  [[nodiscard]] std::size_t read_some(std::span<std::byte> into) const {
    return retry("cannot read", [&] { return ::read(handle_, into.data(), into.size()); });
  }

  void write(ByteView bytes) const {
    constexpr std::size_t most = std::size_t{1} << 30U;  // macOS refuses 2 GiB at once.
    while (!bytes.empty()) {
      const std::size_t size = bytes.size() < most ? bytes.size() : most;
      bytes = bytes.subspan(retry("cannot write", [&] { return ::write(handle_, bytes.data(), size); }));
    }
  }

  /// Sends the bytes so far on their way to the disk, where the system can. A failure shows in `sync`.
  void start_sync() const {
#ifdef SYNC_FILE_RANGE_WRITE
    ::sync_file_range(handle_, 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
  }

  /// Returns once the bytes are on the disk.
  void sync() const {
    retry("cannot write", [&] { return ::fsync(handle_); });
  }

  /// Closes the file, which is at `path`, and puts it in the place of `target`.
  void close_and_rename(const std::filesystem::path& path, const std::filesystem::path& target) {
    if (::close(std::exchange(handle_, -1)) != 0 || std::rename(path.c_str(), target.c_str()) != 0) {
      fail_with_errno("cannot write");
    }
  }

 private:
  OsFile(const std::filesystem::path& path, int flags, std::filesystem::path shown_as)
      : shown_as_(std::move(shown_as)) {
    const char* const action = flags == O_RDONLY ? "cannot open" : "cannot write";
    // NOLINTNEXTLINE(*-vararg): the system's own signature
    handle_ = static_cast<int>(retry(action, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); }));
  }

  [[noreturn]] void fail_with_errno(std::string_view action) const {
    const int number = errno;
    fail(ErrorCode::io, {action, " ", shown_as_.native(), ": ", std::generic_category().message(number)});
  }

  template <class Call>
  std::size_t retry(std::string_view action, Call call) const {  // NOLINT(modernize-use-nodiscard): it throws
    while (true) {
      if (const auto result = call(); result >= 0) return static_cast<std::size_t>(result);
      if (errno != EINTR) fail_with_errno(action);
    }
  }

  int handle_ = -1;
  std::filesystem::path shown_as_;
};

inline std::uint64_t process_id() { return static_cast<std::uint64_t>(::getpid()); }

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail

#endif
