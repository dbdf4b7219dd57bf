// JSON of no fixed shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/dict.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/reflect/kinds.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

class Json;

namespace detail::json_cases {

inline constexpr Tag<"null"> null;
inline constexpr Tag<"a boolean"> boolean;
inline constexpr Tag<"an integer"> integer;
inline constexpr Tag<"a real number"> real;
inline constexpr Tag<"a string"> string;
inline constexpr Tag<"a list"> list;
inline constexpr Tag<"an object"> object;

/// Each tag is what a message calls its case.
using Held =
    Union<Case<null, std::nullptr_t, 1>, Case<boolean, bool, 2>, Case<integer, std::int64_t, 3>, Case<real, double, 4>,
          Case<string, std::string, 5>, Case<list, std::vector<Json>, 6>, Case<object, Dict<Json>, 7>>;

template <class T>
constexpr auto tag_for() {
  if constexpr (std::is_same_v<T, std::nullptr_t>) return null;
  if constexpr (std::is_same_v<T, bool>) return boolean;
  if constexpr (std::is_same_v<T, std::int64_t>) return integer;
  if constexpr (std::is_same_v<T, double>) return real;
  if constexpr (std::is_same_v<T, std::string>) return string;
  if constexpr (std::is_same_v<T, std::vector<Json>>) return list;
  if constexpr (std::is_same_v<T, Dict<Json>>) return object;
}

}  // namespace detail::json_cases

/// Any JSON value, for `from_json` and `to_json`: the context of a `TreeSpec`, say, or a node's `custom` metadata.
/// It holds one of `std::nullptr_t`, `bool`, `std::int64_t`, `double`, `std::string`, `List` and `Object`.
class Json {
 public:
  using List = std::vector<Json>;
  using Object = Dict<Json>;

  Json() = default;
  // NOLINTBEGIN(*-explicit-*): values are written as literals
  Json(std::nullptr_t) {}
  template <detail::OneOf<bool, double> T>
  Json(T value) : value_(tag<T>, value) {}
  template <detail::Integer T>
  Json(T value) : value_(tag<std::int64_t>, static_cast<std::int64_t>(value)) {}
  [[EXPORTSERDE_NOINLINE]] Json(std::string text) : value_(tag<std::string>, std::move(text)) {}
  [[EXPORTSERDE_NOINLINE]] Json(std::string_view text) : Json(std::string(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  [[EXPORTSERDE_NOINLINE]] Json(List items) : value_(tag<List>, std::move(items)) {}
  [[EXPORTSERDE_NOINLINE]] Json(Object members) : value_(tag<Object>, std::move(members)) {}
  // NOLINTEND(*-explicit-*)

  /// Whether it holds a value of this type.
  template <class T>
  [[nodiscard]] bool is() const {
    return value_.is(tag<T>);
  }
  /// Whether it is JSON's `null`.
  [[nodiscard]] bool is_null() const { return is<std::nullptr_t>(); }

  /// The value, or null if it has another type.
  template <class T>
  [[nodiscard]] T* get_if() {
    return value_.get_if(tag<T>);
  }
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return value_.get_if(tag<T>);
  }

  /// The value. Throws if it has another type.
  template <class T>
  [[nodiscard]] T& get() {
    return const_cast<T&>(std::as_const(*this).get<T>());
  }
  template <class T>
  [[nodiscard]] const T& get() const {
    const T* value = get_if<T>();
    if (value == nullptr) fail_kind(tag<T>.name);
    return *value;
  }

  /// The member `key`, or null if there is none or this is no object.
  [[nodiscard]] Json* find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).find(key)); }
  [[nodiscard, EXPORTSERDE_NOINLINE]] const Json* find(std::string_view key) const {
    return is<Object>() ? get<Object>().find(key) : nullptr;
  }

  /// The member `key`. Throws if there is none.
  [[nodiscard]] Json& at(std::string_view key) { return const_cast<Json&>(std::as_const(*this).at(key)); }
  [[nodiscard, EXPORTSERDE_NOINLINE]] const Json& at(std::string_view key) const {
    const Json* member = get<Object>().find(key);
    if (member == nullptr) detail::fail(ErrorCode::malformed, {"missing key ", detail::quote(key)});
    return *member;
  }

  /// The item at `index`. Throws if there is none.
  [[nodiscard]] const Json& at(std::size_t index) const {
    if (index >= get<List>().size()) detail::fail(ErrorCode::malformed, {"the list has no item ", index});
    return get<List>()[index];
  }

  friend bool operator==(const Json& a, const Json& b) {
    bool same = a.value_.tag() == b.value_.tag();
    if (same)
      detail::with_case<Held>(detail::held_index(a.value_),
                              [&](auto held) { same = held.of(a.value_) == held.of(b.value_); });
    return same;
  }

 private:
  using Held = detail::json_cases::Held;
  template <class T>
  static constexpr auto tag = detail::json_cases::tag_for<T>();

  [[noreturn, EXPORTSERDE_COLD]] void fail_kind(std::string_view expected) const {
    detail::fail(ErrorCode::malformed, {"expected ", expected, ", found ", value_.tag()});
  }

  Held value_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
