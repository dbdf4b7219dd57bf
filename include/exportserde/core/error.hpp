// The one exception that the library throws.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// The kind of a failure, for programs to act on. The text of a message may change between releases.
enum class ErrorCode : std::uint8_t {
  io,                ///< The operating system refused a read or a write, or a write would destroy something.
  malformed,         ///< The input breaks the rules of its format.
  checksum,          ///< The bytes of an archive entry do not match its CRC.
  unsupported,       ///< The input is sound, but this library or the requested target cannot express it.
  limit,             ///< The input exceeds one of the `Limits`.
  invalid_argument,  ///< The caller asked for something that is not there, or passed inconsistent data.
};

/// The name of the enumerator.
///
///     to_string(ErrorCode::limit)  // "limit"
[[nodiscard]] inline std::string to_string(ErrorCode code) {
  constexpr std::array names{"io", "malformed", "checksum", "unsupported", "limit", "invalid_argument"};
  return names.at(static_cast<std::size_t>(code));
}

/// What went wrong and where. `what()` has all of it on one line that is safe to print:
/// `models/model.json: graph.nodes[12].inputs[0].arg: unknown tag "as_foo" (at byte 5120)`.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message, std::string path = {}, std::optional<std::size_t> offset = {})
      : code_(code), message_(std::move(message)), path_(std::move(path)), offset_(offset) {
    compose();
  }

  /// The kind of the failure.
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// The cause alone. Like `entry` and `path`, it may hold raw text from a file.
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  /// The archive entry, if any; an entry of a nested archive is `outer!inner`.
  [[nodiscard]] const std::string& entry() const noexcept { return entry_; }
  /// The way from the root of the document to the fault, if any.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// The position of the fault in the entry or document, in bytes.
  [[nodiscard]] std::optional<std::size_t> offset() const noexcept { return offset_; }
  /// The entry, the path, the message and the offset on one line.
  [[nodiscard]] const char* what() const noexcept override { return what_.c_str(); }

  /// Names the entry, unless a place nearer to the fault has done so.
  void set_entry(std::string_view entry) {
    if (entry_.empty()) entry_ = entry;
    compose();
  }

  /// Puts a step, such as `nodes` or `[12]`, in front of the path.
  [[EXPORTSERDE_COLD, EXPORTSERDE_NOINLINE]] void prepend_path(std::string_view step) {
    const bool needs_dot = !step.empty() && !path_.empty() && path_[0] != '[';
    path_ = detail::concat({step, needs_dot ? "." : "", path_});
    compose();
  }

 private:
  /// A file chooses the length of its names, so long parts lose their middle.
  static std::string shortened(std::string_view text) {
    constexpr std::size_t kept = 2000;
    if (text.size() <= 2 * kept) return printable(text);
    return printable(text.substr(0, kept)) + " ... " + printable(text.substr(text.size() - kept));
  }

  [[EXPORTSERDE_COLD, EXPORTSERDE_NOINLINE]] void compose() {
    what_.clear();
    if (!entry_.empty()) what_ += shortened(entry_) + ": ";
    if (!path_.empty()) what_ += shortened(path_) + ": ";
    what_ += shortened(message_);
    if (offset_) what_ += detail::concat({" (at byte ", *offset_, ")"});
  }

  ErrorCode code_;
  std::string message_;
  std::string entry_;
  std::string path_;
  std::optional<std::size_t> offset_;
  std::string what_;
};

namespace detail {

[[noreturn, EXPORTSERDE_COLD, EXPORTSERDE_NOINLINE]] inline void fail(ErrorCode code, Pieces message) {
  throw Error(code, concat(message));
}

/// The step of a path that selects item `index` of a list.
inline std::string index_step(std::size_t index) { return concat({"[", index, "]"}); }

/// The step of a path that selects `key` of a map.
inline std::string key_step(std::string_view key) { return concat({"[", quote(key), "]"}); }

/// Runs `work`, and adds the name of an archive entry to any error from it.
template <class Work>
decltype(auto) in_entry(std::string_view entry, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.set_entry(entry);
    throw;
  }
}

/// Runs `work`, and puts `step` in front of the path of any error from it.
template <class Work>
decltype(auto) at_path(std::string_view step, Work work) {
  try {
    return work();
  } catch (Error& error) {
    error.prepend_path(step);
    throw;
  }
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
