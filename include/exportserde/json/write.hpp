// Writing annotated types as JSON, byte for byte as Python's `json.dumps` does.
#pragma once

#include <charconv>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "exportserde/core/base64.hpp"
#include "exportserde/core/real_text.hpp"
#include "exportserde/json/keys.hpp"
#include "exportserde/json/path.hpp"
#include "exportserde/json/text_buffer.hpp"
#include "exportserde/json/value.hpp"
#include "exportserde/reflect/kinds.hpp"
#include "exportserde/reflect/options.hpp"

namespace exportserde {
namespace detail::json {

struct FieldName {
  std::string_view record;
  std::string_view field;
};

/// How to write for a reader that knows an earlier version of a schema.
struct Dialect {
  bool omits_unset_fields = false;     ///< Instead of `null`.
  bool has_bare_non_finite = false;    ///< `Infinity` instead of `"Infinity"`.
  std::span<const FieldName> lacks{};  ///< Defaulted fields to leave out.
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
      write_record(value);
    } else if constexpr (TaggedUnion<T>) {
      write_union(value);
    } else if constexpr (std::is_same_v<T, Json>) {
      write_any(value);
    } else {
      reject_type<T>();
    }
  }

  template <class T>
  [[gnu::noinline]] void write_integer(T value) {
    constexpr std::size_t longest = 20;
    char* const at = out_.room_for(longest);
    out_.grow_to(std::to_chars(at, at + longest, value).ptr);
  }

  template <class T>
  [[gnu::noinline]] void write_real(T value, bool bare_non_finite) {
    if (__builtin_isfinite(value)) return out_.append(real_text(value));
    const std::string_view infinity = value > 0 ? "Infinity" : "-Infinity";
    const std::string_view word = __builtin_isnan(value) ? "NaN" : infinity;
    bare_non_finite ? out_.append(word) : write_string(word);
  }

  [[gnu::noinline]] void write_string(std::string_view text) {
    out_.append('"');
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); (at = out_.append_plain(at, end)) != end;) at += write_escape({at, end});
    out_.append('"');
  }

  /// Escapes the first character of `text` and returns its length.
  std::size_t write_escape(std::string_view text) {
    switch (text[0]) {
      case '"': out_.append("\\\""); return 1;
      case '\\': out_.append("\\\\"); return 1;
      case '\n': out_.append("\\n"); return 1;
      case '\t': out_.append("\\t"); return 1;
      case '\r': out_.append("\\r"); return 1;
      case '\b': out_.append("\\b"); return 1;
      case '\f': out_.append("\\f"); return 1;
      default: break;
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
  [[gnu::noinline]] void write_items(const T& items) {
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

  template <class T>
  [[gnu::noinline]] void write_record(const T& value) {
    with_prepared(value, [&](const T& record) {
      out_.append('{');
      bool is_first = true;
      for_each_field<T>([&]<class F>(F) {
        if constexpr (F::is_defaulted) {
          if (is_left_out<T, F>(F::of(record))) return;
        }
        std::exchange(is_first, false) ? out_.append(key_text<F, true>) : out_.append(key_text<F, false>);
        write(F::of(record));
      });
      out_.append('}');
    });
  }

  template <class T, class F>
  [[nodiscard]] bool is_left_out(const typename F::Type& member) const {
    if constexpr (Optional<typename F::Type>) {
      if (dialect_.omits_unset_fields && !member) return true;
    }
    for (const FieldName& lacking : dialect_.lacks) {
      if (lacking.field == F::name && lacking.record == type_name<T>) return true;
    }
    return false;
  }

  template <class T>
  [[gnu::noinline]] void write_union(const T& value) {
    static constexpr auto keys = with_cases<T>([]<class... C>(C...) { return std::array{key_text<C, true>...}; });
    out_.append('{');
    out_.append(keys[held_index(value)]);
    with_case<T>(held_index(value), [&](auto held) { write(held.of(value)); });
    out_.append('}');
  }

  template <class T>
  void write_stored(const T& value) {
    using Form = typename StoredAs<T>::Type;
    if constexpr (HasTwoForms<T>) {
      if (options_.structured) return write_record(value);
    }
    write<Form>(StoredAs<T>::store(value));
  }

  /// A non-finite number is bare here: in quotes it would come back as a string.
  template <std::same_as<Json> T>
  void write_any(const T& value) {
    const auto write_if = [&](const auto* held) { return held != nullptr && (write(*held), true); };
    if (const auto* real = value.template get_if<double>()) return write_real(*real, true);
    if (write_if(value.template get_if<std::string>()) || write_if(value.template get_if<Json::Object>()) ||
        write_if(value.template get_if<Json::List>()) || write_if(value.template get_if<std::int64_t>()) ||
        write_if(value.template get_if<bool>())) {
      return;
    }
    out_.append("null");
  }

  WriteOptions options_;
  Dialect dialect_;
  TextBuffer out_;
};

}  // namespace detail::json

/// Writes any annotated type as PyTorch does: on one line, in ASCII, with every field in declaration order, enums as
/// numbers, bytes in base64, and non-finite numbers as the strings `"Infinity"`, `"-Infinity"` and `"NaN"`.
template <class T>
[[nodiscard]] std::string to_json(const T& value, const WriteOptions& options = {}) {
  return detail::json::Writer(options).write_document(value);
}

}  // namespace exportserde
