// Writing annotated types as JSON, byte for byte as Python's `json.dumps` does.
#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "exportserde/core/base64.hpp"
#include "exportserde/core/bits.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/core/real_text.hpp"
#include "exportserde/json/escapes.hpp"
#include "exportserde/json/keys.hpp"
#include "exportserde/json/path.hpp"
#include "exportserde/json/text_buffer.hpp"
#include "exportserde/json/value.hpp"
#include "exportserde/reflect/kinds.hpp"
#include "exportserde/reflect/options.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::json {

struct FieldName {
  std::string_view record{};
  std::string_view field{};

  [[nodiscard]] bool is(const FieldName& other) const { return field == other.field && record == other.record; }
};

/// Another way to write a case of a union that holds a bool.
struct FlagSpelling {
  FieldName held{};  ///< With no name of a union, it is for all.
  std::string_view tag{};
  std::string_view value{};  ///< If it is not empty, it takes the place of the bool.
};

/// How to write for a reader that knows an earlier version of a schema.
struct Dialect {
  bool omits_unset_fields = false;     ///< Instead of `null`.
  bool has_bare_non_finite = false;    ///< `Infinity` instead of `"Infinity"`.
  std::span<const FieldName> lacks{};  ///< Defaulted fields to leave out.
  std::span<const FlagSpelling> flags{};
  FieldName leading{};  ///< An optional string that comes first in its record.
};

class Writer {
 public:
  explicit Writer(const WriteOptions& options, const Dialect& dialect = {}) : options_(options), dialect_(dialect) {}

  template <class T>
  std::string write_document(const T& value) && {
    try {
      write(value);
    } catch (Error& error) {
      error.prepend_path(path_after(out_.view()));
      throw;
    }
    return std::move(out_).release();
  }

 private:
  /// A text, and where its escaped form is in the output.
  struct Escaped {
    std::string text;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  template <class T>
  void write(const T& value) {
    if constexpr (Stored<T>) {
      write_stored(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      value ? out_.append("true") : out_.append("false");
    } else if constexpr (Integer<T>) {
      write_integer(value);
    } else if constexpr (Enum<T>) {
      write_integer(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (Real<T>) {
      write_real(value, dialect_.has_bare_non_finite);
    } else if constexpr (std::is_same_v<T, std::string>) {
      write_string(value);
    } else if constexpr (std::is_same_v<T, Bytes>) {
      write_string(encode_base64(value));
    } else if constexpr (Optional<T>) {
      value ? write(*value) : out_.append("null");
    } else if constexpr (Boxed<T>) {
      write(*value);
    } else if constexpr (List<T> || Map<T>) {
      write_items(value);
    } else if constexpr (Record<T>) {
      write_record(value, FieldList<T>{});
    } else if constexpr (TaggedUnion<T>) {
      write_union(value);
    } else if constexpr (std::is_same_v<T, Json>) {
      write_any(value);
    } else {
      reject_type<T>();
    }
  }

  template <class T>
  [[EXPORTSERDE_NOINLINE]] void write_integer(T value) {
    constexpr std::size_t longest = 20;
    char* const at = out_.room_for(longest);
    out_.grow_to(std::to_chars(at, at + longest, value).ptr);
  }

  template <class T>
  [[EXPORTSERDE_NOINLINE]] void write_real(T value, bool bare_non_finite) {
    if (is_finite_real(value)) return out_.append(real_text(value));
    const std::string_view infinity = value > 0 ? "Infinity" : "-Infinity";
    const std::string_view word = is_nan(value) ? "NaN" : infinity;
    bare_non_finite ? out_.append(word) : write_string(word);
  }

  [[EXPORTSERDE_NOINLINE]] void write_string(std::string_view text) {
    const std::size_t plain = plain_length(text);
    char* const at = out_.room_for(plain + 2);
    at[0] = '"';
    at[plain + 1] = '"';
    out_.grow_to(at + plain + (plain == text.size() ? 2 : 1));
    std::memcpy(at + 1, text.data(), plain);
    if (plain == text.size()) return;
    write_escaped(text.substr(plain), recent_.with_first_escape_at(plain));
    out_.append('"');
  }

  [[EXPORTSERDE_NOINLINE]] void write_escaped(std::string_view text, Escaped& recent) {
    if (text == recent.text) return out_.repeat(recent.offset, recent.size);
    recent.text = text;
    recent.offset = out_.size();
    while (!text.empty()) {
      if (text.size() >= block_size) {
        const std::string_view ahead = text.substr(0, run_size);
        const Copied run = escape_run(ahead, out_.room_for(2 * ahead.size()));
        out_.grow_to(run.to);
        text = {run.from, text.data() + text.size()};
      }
      if (!text.empty()) text.remove_prefix(write_character(text));
    }
    recent.size = out_.size() - recent.offset;
  }

  /// Writes the first character of `text` and returns its length.
  std::size_t write_character(std::string_view text) {
    if (const char letter = escape_letter(text[0]); letter != '\0' || is_plain(text[0])) {
      if (letter != '\0') out_.append('\\');
      out_.append(letter != '\0' ? letter : text[0]);
      return 1;
    }
    const auto [value, length] = decode_utf8(text);
    if (length == 0) fail(ErrorCode::invalid_argument, {"the string is not valid UTF-8"});
    if (value >= 0x10000) write_code_unit(0xD800 + ((value - 0x10000) >> 10U));
    write_code_unit(value >= 0x10000 ? 0xDC00 + (value & 0x3FFU) : value);
    return length;
  }

  void write_code_unit(char32_t unit) {
    out_.append("\\u");
    for (const unsigned shift : {12U, 8U, 4U, 0U}) out_.append(hex_digit(unit >> shift));
  }

  template <class T>
  [[EXPORTSERDE_NOINLINE]] void write_items(const T& items) {
    out_.append(Map<T> ? '{' : '[');
    bool is_first = true;
    for (const typename T::value_type& item : items) {
      if (!std::exchange(is_first, false)) out_.append(", ");
      if constexpr (Map<T>) {
        write_string(item.first);
        out_.append(": ");
        write(item.second);
      } else {
        write(item);
      }
    }
    out_.append(Map<T> ? '}' : ']');
  }

  template <class T, class... F>
  [[EXPORTSERDE_NOINLINE]] void write_record(const T& value, Sequence<F...> /*fields*/) {
    AsWritten<T> record(value);
    out_.append('{');
    bool is_first = true;
    if constexpr ((may_lead<F> || ...)) (write_if_leading<T, F>(F::of(record), is_first), ...);
    (write_in_turn<T, F>(F::of(record), is_first), ...);
    out_.append('}');
  }

  template <class F>
  static constexpr bool may_lead = F::is_defaulted && std::is_same_v<typename F::Type, std::optional<std::string>>;

  template <class T, class F>
  [[EXPORTSERDE_ALWAYS_INLINE]] void write_if_leading(const typename F::Type& member, bool& is_first) {
    if constexpr (may_lead<F>) {
      if (!dialect_.leading.is({type_name<T>, F::name})) return;
      write_key(key_text<F, false>, is_first);
      write(member);
    }
  }

  template <class T, class F>
  [[EXPORTSERDE_ALWAYS_INLINE]] void write_in_turn(const typename F::Type& member, bool& is_first) {
    if constexpr (F::is_defaulted) {
      if constexpr (Optional<typename F::Type>) {
        if (dialect_.omits_unset_fields && !member) return;
      }
      if (!dialect_.lacks.empty() && is_lacking({type_name<T>, F::name})) return;
      if (may_lead<F> && dialect_.leading.is({type_name<T>, F::name})) return;
    }
    write_key(key_text<F, false>, is_first);
    write(member);
  }

  /// `key` starts with its comma.
  [[EXPORTSERDE_ALWAYS_INLINE]] void write_key(std::string_view key, bool& is_first) {
    if (is_first) key.remove_prefix(2);
    is_first = false;
    out_.append(key);
  }

  [[nodiscard, EXPORTSERDE_NOINLINE]] bool is_lacking(const FieldName& name) const {
    return ranges::any_of(dialect_.lacks, [&](const FieldName& each) { return each.is(name); });
  }

  template <class T>
  [[EXPORTSERDE_NOINLINE]] void write_union(const T& value) {
    out_.append('{');
    with_case<T>(held_index(value), [&]<class C>(C) {
      if constexpr (std::is_same_v<typename C::Type, bool>) {
        if (!dialect_.flags.empty() && write_respelled({type_name<T>, C::name}, C::of(value))) return;
      }
      out_.append(key_text<C, true>);
      write(C::of(value));
    });
    out_.append('}');
  }

  /// Returns false if the dialect has no other spelling.
  template <class = void>
  [[EXPORTSERDE_NOINLINE]] bool write_respelled(FieldName held, bool value) {
    for (const FlagSpelling& each : dialect_.flags) {
      if (each.held.field != held.field || (!each.held.record.empty() && each.held.record != held.record)) continue;
      write_string(each.tag);
      out_.append(": ");
      each.value.empty() ? write(value) : out_.append(each.value);
      return true;
    }
    return false;
  }

  template <class T>
  void write_stored(const T& value) {
    using Form = typename StoredAs<T>::Type;
    if constexpr (HasTwoForms<T>) {
      if (options_.structured) return write_record(value, FieldList<T>{});
    }
    write<Form>(StoredAs<T>::store(value));
  }

  /// A non-finite number is bare here: in quotes it would come back as a string.
  template <std::same_as<Json> T>
  void write_any(const T& value) {
    if (const auto* real = value.template get_if<double>()) return write_real(*real, true);
    if (const auto* text = value.template get_if<std::string>()) return write(*text);
    if (const auto* members = value.template get_if<Json::Object>()) return write(*members);
    if (const auto* items = value.template get_if<Json::List>()) return write(*items);
    if (const auto* integer = value.template get_if<std::int64_t>()) return write(*integer);
    if (const auto* flag = value.template get_if<bool>()) return write(*flag);
    out_.append("null");
  }

  WriteOptions options_;
  Dialect dialect_;
  TextBuffer out_;
  RecentStrings<Escaped> recent_;
};

}  // namespace detail::json

/// Writes any annotated type as PyTorch does: on one line, in ASCII, with every field in declaration order, enums as
/// numbers, bytes in base64, and non-finite numbers as the strings `"Infinity"`, `"-Infinity"` and `"NaN"`.
///
///     std::cout << to_json(model.program);
template <class T>
[[nodiscard]] std::string to_json(const T& value, const WriteOptions& options = {}) {
  return detail::json::Writer(options).write_document(value);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
