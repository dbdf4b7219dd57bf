// The tokens of a JSON text, as Python reads it.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "exportserde/core/budget.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/core/limits.hpp"
#include "exportserde/core/real_text.hpp"
#include "exportserde/core/utf8.hpp"
#include "exportserde/json/escapes.hpp"
#include "exportserde/json/path.hpp"
#include "exportserde/json/text_buffer.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// A cursor that never reads past the end of its text. Every member but `take_exactly` first skips white space.
class Scanner {
 public:
  Scanner(std::string_view text, const Limits& limits)
      : start_(text.data()), at_(start_), end_(start_ + text.size()), max_depth_(limits.max_depth) {
    take_exactly(byte_order_mark);
  }

  /// The next character, or NUL at the end.
  [[EXPORTSERDE_ALWAYS_INLINE]] char peek() {
    if (at_ != end_ && static_cast<unsigned char>(*at_) > ' ') [[likely]] {
      return *at_;
    }
    return skip_space();
  }

  /// Where the next token starts.
  const char* position() {
    peek();
    return at_;
  }

  [[nodiscard]] const char* last_taken() const { return at_ - 1; }

  [[nodiscard]] std::string_view ahead() const { return {at_, end_}; }
  /// Passes over the first `count` characters of `ahead`.
  void pass(std::size_t count) { at_ += count; }

  // With -Og, -O1 or -Os, g++ 12 takes a `FixedString` for an array of one character.
  EXPORTSERDE_SILENCE_GCC("-Wstringop-overread")
  /// Takes `text` if it comes next. With a constant, this is one or two wide comparisons.
  [[EXPORTSERDE_ALWAYS_INLINE]] bool take_exactly(std::string_view text) {
    if (remaining() < text.size() || std::memcmp(at_, text.data(), text.size()) != 0) return false;
    at_ += text.size();
    return true;
  }
  EXPORTSERDE_END_SILENCE

  [[EXPORTSERDE_ALWAYS_INLINE]] bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  /// Takes the `{` or `[` of a container, which `close` or `more` ends.
  [[EXPORTSERDE_ALWAYS_INLINE]] void open(char bracket) {
    if (at_ == end_ || *at_ != bracket || depth_ >= max_depth_) [[unlikely]] {
      return open_after_space(bracket);
    }
    ++at_;
    ++depth_;
  }

  /// Takes the `}` or `]` of a container if it comes next.
  bool close(char bracket) {
    if (!take(bracket)) return false;
    --depth_;
    return true;
  }

  /// After an item: takes a comma and returns true, or closes the container.
  [[EXPORTSERDE_NOINLINE]] bool more(char bracket) {
    if (take_exactly(", ")) return true;
    if (close(bracket)) return false;
    if (!take(',')) fail_expecting(bracket == '}' ? "',' or '}'" : "',' or ']'");
    return true;
  }

  /// A member's name and its colon. The view lasts until the next string is read.
  [[EXPORTSERDE_NOINLINE]] std::string_view key() {
    const std::string_view name = string();
    if (!take_exactly(": ") && !take(':')) fail_expecting("':'");
    return name;
  }

  /// The view lasts until the next string is read.
  [[EXPORTSERDE_ALWAYS_INLINE]] std::string_view string() {
    if (!take('"')) fail_expecting("a string");
    const char* const first = at_;
    const char* const stop = skip_plain(first, end_);
    if (stop == end_ || *stop != '"') return escaped_string(stop);
    at_ = stop + 1;
    return {first, stop};
  }

  [[EXPORTSERDE_NOINLINE]] bool null() { return peek() == 'n' && take_exactly("null"); }

  [[EXPORTSERDE_NOINLINE]] bool boolean() {
    peek();
    if (take_exactly("false")) return false;
    if (!take_exactly("true")) fail_expecting("true or false");
    return true;
  }

  template <class Integer>
  [[EXPORTSERDE_NOINLINE]] Integer integer() {
    if constexpr (sizeof(Integer) >= 4) {  // Most numbers are short and positive, and need no check of their range.
      const char* at = position();
      const char* const last = remaining() > 9 ? at + 9 : at;
      Integer value = 0;
      while (at != last && is_digit(*at)) value = value * 10 + static_cast<Integer>(*at++ - '0');
      if (at != at_ && (*at == ',' || *at == '}' || *at == ']') && (*at_ != '0' || at == at_ + 1)) {
        at_ = at;
        return value;
      }
    }
    return any_integer<Integer>();
  }

  /// Also takes `NaN`, `Infinity` and `-Infinity`, bare or in quotes.
  [[EXPORTSERDE_NOINLINE]] double real() {
    const char* const first = position();
    const bool is_quoted = take('"');
    if (const std::optional<double> value = non_finite(); value && (!is_quoted || take_exactly("\""))) return *value;
    at_ = first;
    const std::optional<double> value = parse_real(number("a number").text);
    if (!value) fail_at(first, {"the number is out of the range of a double"});
    return *value;
  }

  /// Whether the next token is a number with no fraction or exponent.
  bool at_integer() {
    const char* const first = position();
    const bool result = !non_finite() && number("a value").is_integer;
    at_ = first;
    return result;
  }

  /// Checks one value and passes over it.
  [[EXPORTSERDE_NOINLINE]] void skip_value() {
    const char c = peek();
    if (c == '{' || c == '[') {
      const char bracket = c == '{' ? '}' : ']';
      open(c);
      for (bool go = !close(bracket); go; go = more(bracket)) {
        if (c == '{') key();
        skip_value();
      }
    } else if (c == '"') {
      string();
    } else if (c == 't' || c == 'f') {
      boolean();
    } else if (!null() && !non_finite()) {
      number("a value");
    }
  }

  void expect_end() {
    if (position() != end_) fail_expecting("the end of the text");
  }

  [[nodiscard]] std::string path_at(const char* where) const { return path_after({start_, where}); }

  [[noreturn, EXPORTSERDE_COLD]] void fail_at(const char* where, Pieces message) const {
    throw Error(ErrorCode::malformed, concat(message), path_at(where), static_cast<std::size_t>(where - start_));
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_at(const char* where, Pieces context, const Error& error) const {
    fail_again(error, context, path_at(where), static_cast<std::size_t>(where - start_));
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_too_large(const Budget& budget, std::size_t wanted) {
    fail_at(position(), {}, budget.refusal("the data", wanted, remaining()));
  }

 private:
  struct Number {
    std::string_view text;
    bool is_integer;
  };

  struct Unescaped {
    std::string_view source;  ///< With its closing quote.
    TextBuffer value;
  };

  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - at_); }

  [[EXPORTSERDE_NOINLINE]] void open_after_space(char bracket) {
    if (!take(bracket)) fail_expecting(bracket == '{' ? "an object" : "a list");
    if (++depth_ > max_depth_) fail_too_deep();
  }

  [[EXPORTSERDE_NOINLINE]] char skip_space() {
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t')) ++at_;
    return at_ == end_ ? '\0' : *at_;
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_expecting(std::string_view expected) const {
    if (at_ == end_) fail_at(at_, {"the JSON is truncated: expected ", expected});
    const char* stop = at_ + 1;
    while (stop != end_ && stop - at_ < 24 && *stop != ',' && *stop != '}' && *stop != '\n') ++stop;
    fail_at(at_, {"expected ", expected, ", found ", std::string_view(at_, stop)});
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_too_deep() const {
    constexpr std::size_t added_by_upgrades = 16;
    fail_at(at_ - 1, {}, over_depth_limit(max_depth_, deepest_from_here() + added_by_upgrades));
  }

  [[nodiscard, EXPORTSERDE_COLD]] std::size_t deepest_from_here() const {
    std::size_t deepest = depth_;
    bool is_in_string = false;
    for (std::size_t i = 0, depth = depth_; i < remaining() && depth != 0; ++i) {
      const char c = at_[i];
      if (c == '"') is_in_string = !is_in_string;
      if (c == '\\') ++i;
      if (is_in_string) continue;
      if (c == '[' || c == '{') deepest = (std::max)(deepest, ++depth);
      if (c == ']' || c == '}') --depth;
    }
    return deepest;
  }

  std::optional<double> non_finite() {
    if (take_exactly("NaN")) return std::numeric_limits<double>::quiet_NaN();
    if (take_exactly("Infinity")) return std::numeric_limits<double>::infinity();
    if (take_exactly("-Infinity")) return -std::numeric_limits<double>::infinity();
    return {};
  }

  [[EXPORTSERDE_NOINLINE]] Number number(std::string_view expected) {
    const char* const first = position();
    const auto digits = [&] {
      const char* const before = at_;
      while (at_ != end_ && is_digit(*at_)) ++at_;
      if (at_ != before) return;
      if (at_ != end_) at_ = first;
      fail_expecting(expected);
    };
    take_exactly("-");
    if (!take_exactly("0")) digits();
    const char* const whole_end = at_;
    if (take_exactly(".")) digits();
    if (take_exactly("e") || take_exactly("E")) {
      if (!take_exactly("+")) take_exactly("-");
      digits();
    }
    return {{first, at_}, at_ == whole_end};
  }

  template <class Integer>
  [[EXPORTSERDE_NOINLINE]] Integer any_integer() {
    const auto [text, is_integer] = number("an integer");
    const char* const first = at_ - text.size();
    if (!is_integer) fail_at(first, {"expected an integer, found ", text});
    Integer value = 0;
    if (std::from_chars(first, at_, value).ec != std::errc{})
      fail_at(first, {"the integer ", text, " is out of range"});
    return value;
  }

  /// The rest of a string that is plain from `at_` up to `at`.
  [[EXPORTSERDE_NOINLINE]] std::string_view escaped_string(const char* at) {
    auto& [source, value] = recent_.with_first_escape_at(static_cast<std::size_t>(at - at_));
    if (!source.empty() && take_exactly(source)) return value.view();
    value.clear();
    value.append({at_, at});
    while (at != end_ && *at != '"') {
      const std::string_view ahead = std::string_view(at, end_).substr(0, run_size);
      const Copied run = unescape_run(ahead, value.room_for(ahead.size()));
      value.grow_to(run.to);
      at = run.from;
      if (at != end_ && *at != '"') at = *at == '\\' ? unescape(at, value) : copy_character(at, value);
    }
    if (at == end_) fail_at(at_ - 1, {"the JSON is truncated: a string does not end"});
    source = {at_, at + 1};
    at_ = at + 1;
    return value.view();
  }

  const char* copy_character(const char* at, TextBuffer& out) const {
    const auto [value, length] = decode_utf8({at, end_});
    if (length == 0 || is_surrogate(value)) fail_at(at, {"the text is not valid UTF-8"});
    if (value < ' ') fail_at(at, {"a control character in a string must be escaped"});
    out.append({at, length});
    return at + length;
  }

  const char* unescape(const char* at, TextBuffer& out) const {
    if (at + 1 == end_) return end_;
    const char meant = escaped_character(at[1]);
    if (meant == '\0') return unescape_code_point(at, out);
    out.append(meant);
    return at + 2;
  }

  /// The value of the `\uXXXX` at `at`, if there is one.
  [[nodiscard]] std::optional<char32_t> code_unit(const char* at) const {
    std::uint16_t unit = 0;
    if (end_ - at < 6 || at[0] != '\\' || at[1] != 'u' || std::from_chars(at + 2, at + 6, unit, 16).ptr != at + 6)
      return {};
    return unit;
  }

  const char* unescape_code_point(const char* at, TextBuffer& out) const {
    const std::optional<char32_t> high = code_unit(at);
    if (!high) fail_at(at, {"invalid escape in a string"});
    const std::optional<char32_t> pair = join_surrogates(*high, code_unit(at + 6).value_or(0));
    out.grow_to(encode_utf8(pair.value_or(*high), out.room_for(4)));
    return at + (pair ? 12 : 6);
  }

  const char* start_;
  const char* at_;
  const char* end_;
  std::size_t depth_ = 0;
  std::size_t max_depth_;
  RecentStrings<Unescaped> recent_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
