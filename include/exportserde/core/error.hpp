// The one exception that the library throws.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

/// An option, and a value of it that gets past a failure or a warning.
struct Remedy {
  std::string option{};  ///< A member such as `max_steps`, an argument such as `inputs`, or a pass such as `fix_sizes`.
  std::string value{};   ///< Empty where the caller has to choose it.
  std::string words{};   ///< How the library advises it, if not as `set OPTION to VALUE`.
};

/// Puts a remedy into the words of your own program. If it is empty, the library's words are used.
using Advice = std::function<std::string(const Remedy&)>;

namespace detail {

using Remedies = std::vector<Remedy>;

[[EXPORTSERDE_COLD]] inline std::string advised(std::string text, const Remedies& remedies, const Advice& advice = {}) {
  for (const Remedy& each : remedies) {
    const std::string own = each.words.empty() ? concat({"set ", each.option, " to ", each.value}) : each.words;
    text += concat({&each == remedies.data() ? "; " : " and ", advice ? advice(each) : own});
  }
  return text;
}

}  // namespace detail

/// What went wrong and where. `what()` has all of it on one line that is safe to print:
/// `models/model.json: graph.nodes[12].inputs[0].arg: unknown tag "as_foo" (at byte 5120)`.
class Error : public std::exception {
 public:
  [[EXPORTSERDE_COLD]] Error(ErrorCode code, std::string message, std::string path = {},
                             std::optional<std::size_t> offset = {}, std::vector<Remedy> remedies = {})
      : code_(code),
        cause_(std::move(message)),
        remedies_(std::move(remedies)),
        message_(detail::advised(cause_, remedies_)),
        path_(std::move(path)),
        offset_(offset),
        what_(text()) {}

  /// The kind of the failure.
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// What is wrong. Like `message`, `entry` and `path`, it may hold raw text from a file.
  [[nodiscard]] const std::string& cause() const noexcept { return cause_; }
  /// What to change to get past it, if anything would. All of them are needed together.
  [[nodiscard]] const std::vector<Remedy>& remedies() const noexcept { return remedies_; }
  /// The cause and the remedies.
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  /// The same, with the remedies in other words.
  [[nodiscard]] std::string message(const Advice& advice) const { return detail::advised(cause_, remedies_, advice); }
  /// The archive entry, if any; an entry of a nested archive is `outer!inner`.
  [[nodiscard]] const std::string& entry() const noexcept { return entry_; }
  /// The way from the root of the document to the fault, if any.
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// The position of the fault in the entry or document, in bytes.
  [[nodiscard]] std::optional<std::size_t> offset() const noexcept { return offset_; }
  /// The entry, the path, the message and the offset on one line.
  [[nodiscard]] const char* what() const noexcept override { return what_.c_str(); }

  /// The same, with the remedies in other words.
  [[nodiscard, EXPORTSERDE_COLD]] std::string text(const Advice& advice = {}) const {
    return detail::concat({shortened(entry_), entry_.empty() ? "" : ": ", shortened(path_), path_.empty() ? "" : ": ",
                           shortened(message(advice)), offset_ ? detail::concat({" (at byte ", *offset_, ")"}) : ""});
  }

  /// Names the entry, unless a place nearer to the fault has done so.
  [[EXPORTSERDE_COLD]] void set_entry(std::string_view entry) {
    if (entry_.empty()) entry_ = entry;
    what_ = text();
  }

  /// Puts a step, such as `nodes` or `[12]`, in front of the path.
  [[EXPORTSERDE_COLD]] void prepend_path(std::string_view step) {
    const bool needs_dot = !step.empty() && !path_.empty() && path_[0] != '[';
    path_ = detail::concat({step, needs_dot ? "." : "", path_});
    what_ = text();
  }

 private:
  /// A file chooses the length of its names, so long parts lose their middle.
  [[EXPORTSERDE_COLD]] static std::string shortened(std::string_view text) {
    constexpr std::size_t kept = 2000;
    if (text.size() <= 2 * kept) return printable(text);
    return printable(text.substr(0, kept)) + " ... " + printable(text.substr(text.size() - kept));
  }

  ErrorCode code_;
  std::string cause_;
  std::vector<Remedy> remedies_;
  std::string message_;
  std::string entry_;
  std::string path_;
  std::optional<std::size_t> offset_;
  std::string what_;
};

namespace detail {

[[noreturn, EXPORTSERDE_COLD]] inline void fail(ErrorCode code, Pieces message) { throw Error(code, concat(message)); }

[[noreturn, EXPORTSERDE_COLD]] inline void fail(ErrorCode code, Pieces message, Remedies remedies) {
  throw Error(code, concat(message), {}, {}, std::move(remedies));
}

/// Throws `error` anew, with `context` before its cause, and at another place. Its code and remedies stay.
[[noreturn, EXPORTSERDE_COLD]] inline void fail_again(const Error& error, Pieces context, std::string path = {},
                                                      std::optional<std::size_t> offset = {}) {
  throw Error(error.code(), concat(context) + error.cause(), std::move(path), offset, error.remedies());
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
