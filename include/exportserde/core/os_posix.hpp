// The few calls to a POSIX system behind mapped input and atomic output.
#pragma once

#include <span>

#ifndef _WIN32

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <cerrno>
#include <charconv>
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
#include "exportserde/core/file_facts.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A path as UTF-8 with forward slashes.
[[EXPORTSERDE_NOINLINE]] inline std::string path_text(const std::filesystem::path& path) {
  return path.generic_string();
}

inline bool is_link(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_symlink(path, absent);
}

[[noreturn, EXPORTSERDE_COLD]] inline void fail_with_errno(std::string_view action, const std::filesystem::path& path) {
  const int number = errno;
  fail(ErrorCode::io, {action, " ", path.native(), ": ", std::generic_category().message(number)});
}

inline FileFacts facts_from(const struct stat& status) {
  FileKind kind = FileKind::device;
  if (S_ISREG(status.st_mode)) kind = FileKind::regular;
  if (S_ISDIR(status.st_mode)) kind = FileKind::folder;
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) kind = FileKind::pipe;
#ifdef __APPLE__
  const timespec& written = status.st_mtimespec;
  const timespec& touched = status.st_ctimespec;
#else
  const timespec& written = status.st_mtim;
  const timespec& touched = status.st_ctim;
#endif
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
  };
  return {kind,
          static_cast<std::uint64_t>(status.st_dev),
          status.st_ino,
          status.st_nlink,
          static_cast<std::uint64_t>(status.st_size),
          nanoseconds(written),
          nanoseconds(touched)};
}

inline std::optional<FileFacts> facts_of(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(facts_from(status)) : std::nullopt;
}

/// The number of a descriptor of this process, if `name` is one. Its folder must be spelled without links.
inline std::optional<int> descriptor_named(const std::filesystem::path& name) {
  const std::string digits = name.filename().native();
  int number = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (fault != std::errc{} || end != digits.data() + digits.size()) return {};
  for (const char* own : {"/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"}) {
    std::error_code absent;
    if (name.parent_path() == own || name.parent_path() == std::filesystem::canonical(own, absent)) return number;
  }
  return {};
}

/// Follows links one by one, since `/dev/stdout` is a link whose second step is a descriptor and no name of a file.
inline Location locate(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  Location location{.given = path, .facts = facts_of(path)};
  // The system has the say on loops, and on links that it does not let this user follow.
  if (!location.facts && (errno != ENOENT || path.empty())) fail_with_errno("cannot open", path);
  std::error_code failure;
  fs::path name = path;
  for (int links = 0; links <= most_links; ++links) {
    const fs::path as_given = name.has_parent_path() ? name.parent_path() : ".";
    const fs::path real = fs::canonical(as_given, failure);
    const fs::path& folder = failure ? as_given : real;  // A folder above the current one may be closed to this user.
    name = folder / name.filename();
    location.descriptor = descriptor_named(name);
    if (struct stat status{}; location.descriptor && ::fstat(*location.descriptor, &status) == 0)
      location.facts = facts_from(status);
    const bool is_of_any_process = folder.filename() == "fd" && folder.native().starts_with("/proc/");
    if (location.descriptor || is_of_any_process) return location;
    if (!is_link(name)) break;
    name = folder / fs::read_symlink(name, failure);
  }
  if (!location.facts || location.is(FileKind::regular)) location.name = name;
  return location;
}

/// An open file. Every failure throws an `io` error that names `shown_as`.
class OsFile {
 public:
  static OsFile open_for_reading(const std::filesystem::path& path) {
    return {"cannot open", path, [&] { return open_path(path, O_RDONLY); }};
  }

  /// A descriptor, which keeps its offset and its flags. Anything else is opened for appending: a pipe, a device, or a
  /// descriptor of another process.
  static OsFile open_in_place(const Location& target) {
    const auto open = [&] {
      if (!target.descriptor) return open_path(target.given, O_WRONLY | O_APPEND);
      return ::fcntl(*target.descriptor, F_DUPFD_CLOEXEC, 0);  // NOLINT(*-vararg): the system's own signature
    };
    return {"cannot open", target.given, open};
  }

  /// A new file at `path` that is to replace `target`. At no moment can anyone open it who cannot open that.
  static OsFile create(const std::filesystem::path& path, const Location& target) {
    struct stat old{};
    const bool replaces = ::stat(target.name.c_str(), &old) == 0;
    const mode_t mode = replaces ? old.st_mode & S_IRWXU : 0666;
    OsFile file("cannot write", target.given, [&] { return open_path(path, O_WRONLY | O_CREAT | O_EXCL, mode); });
    if (replaces) file.take_access_of(target.name, old);
    return file;
  }

  OsFile(OsFile&& other) noexcept : handle_(std::exchange(other.handle_, -1)), shown_as_(std::move(other.shown_as_)) {}
  OsFile(const OsFile&) = delete;
  OsFile& operator=(const OsFile&) = delete;
  OsFile& operator=(OsFile&&) = delete;
  ~OsFile() {
    if (handle_ >= 0) ::close(handle_);
  }

  [[nodiscard]] FileFacts facts() const {
    struct stat status{};
    retry("cannot read", [&] { return ::fstat(handle_, &status); });
    return facts_from(status);
  }

  /// A process may have as few as 256 descriptors, and most of those are not the library's to take.
  [[nodiscard]] bool may_stay_open() const { return handle_ < 128; }

  /// The whole file, or nothing if it cannot be mapped, as a pipe cannot, or if a part of it has been read.
  [[nodiscard]] std::optional<Blob> map() const {
    struct stat status{};
    if (::fstat(handle_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return {};
    if (::lseek(handle_, 0, SEEK_CUR) != 0) return {};
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, handle_, 0);
    if (start == MAP_FAILED) return {};
    return Blob({static_cast<const std::byte*>(start), size},
                std::shared_ptr<void>(start, [size](void* mapped) { ::munmap(mapped, size); }));
  }

  /// Returns how many bytes were read: none at the end of the file.
  [[nodiscard]] std::size_t read_some(std::span<std::byte> into) const {
    return retry("cannot read", [&] { return ::read(handle_, into.data(), into.size()); }, POLLIN);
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

  /// A network file system may report a failed write only now.
  void close() {
    if (::close(std::exchange(handle_, -1)) != 0) fail_with_errno("cannot write", shown_as_);
  }

 private:
  template <class Open>
  OsFile(std::string_view action, std::filesystem::path shown_as, Open open) : shown_as_(std::move(shown_as)) {
    handle_ = static_cast<int>(retry(action, open));
  }

  static int open_path(const std::filesystem::path& path, int flags, mode_t mode = 0) {
    return ::open(path.c_str(), flags | O_CLOEXEC, mode);  // NOLINT(*-vararg): the system's own signature
  }

  /// Gives the file the owner, group and rights of `old`, as far as this user may. Where the group stays another one,
  /// that group and everyone else get only the rights that both had.
  void take_access_of(const std::filesystem::path& path, const struct stat& old) const {
    const bool has_group =
        ::fchown(handle_, old.st_uid, old.st_gid) == 0 || ::fchown(handle_, static_cast<uid_t>(-1), old.st_gid) == 0;
    const unsigned common = old.st_mode & (old.st_mode >> 3U) & S_IRWXO;
    if (!take_access_list_of(path, has_group)) return;
    const unsigned rights = has_group ? old.st_mode & 0777U : (old.st_mode & 0700U) | (common << 3U) | common;
    ::fchmod(handle_, static_cast<mode_t>(rights));  // It has 16 bits on macOS.
  }

  /// Replaces the access control list that the folder has handed down. Returns false if the old file has one that
  /// cannot be taken over, so that its mode does not tell who may read it.
  [[nodiscard]] bool take_access_list_of([[maybe_unused]] const std::filesystem::path& path,
                                         [[maybe_unused]] bool has_group) const {
#ifdef __linux__
    constexpr const char* key = "system.posix_acl_access";
    Bytes list(std::size_t{1} << 16U);  // The most that an attribute holds.
    const auto size = ::getxattr(path.c_str(), key, list.data(), list.size());
    if (size > 0) return has_group && ::fsetxattr(handle_, key, list.data(), static_cast<std::size_t>(size), 0) == 0;
    ::fremovexattr(handle_, key);
#endif
    return true;
  }

  /// An inherited descriptor may be one that does not block, so this waits for `event` where it must.
  template <class Call>
  // NOLINTNEXTLINE(modernize-use-nodiscard): it throws
  std::size_t retry(std::string_view action, Call call, short event = POLLOUT) const {
    while (true) {
      if (const auto result = call(); result >= 0) return static_cast<std::size_t>(result);
      if (errno == EAGAIN && handle_ >= 0) {
        pollfd ready{handle_, event, 0};
        ::poll(&ready, 1, -1);
      } else if (errno != EINTR) {
        fail_with_errno(action, shown_as_);
      }
    }
  }

  int handle_ = -1;
  std::filesystem::path shown_as_;
};

/// Puts the file at `path` in the place of `target`.
inline void rename_over(const std::filesystem::path& path, const Location& target) {
  if (std::rename(path.c_str(), target.name.c_str()) != 0) fail_with_errno("cannot write", target.given);
}

/// Makes a rename outlast a loss of power, unless the folder cannot be read or its file system has no such call.
inline void sync_folder_of(const Location& target) {
  // NOLINTNEXTLINE(*-vararg): the system's own signature
  const int folder = ::open(target.name.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  const bool has_failed = ::fsync(folder) != 0 && errno == EIO;
  ::close(folder);
  if (has_failed) fail(ErrorCode::io, {target.given.native(), " is written, but its folder cannot be synced"});
}

/// A signal handler may call this.
inline void remove_file(const std::filesystem::path& path) noexcept { ::unlink(path.c_str()); }

inline std::uint64_t process_id() { return static_cast<std::uint64_t>(::getpid()); }

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail

#endif
