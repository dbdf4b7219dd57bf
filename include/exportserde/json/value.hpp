// JSON of no fixed shape.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "exportserde/core/dict.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/reflect/kinds.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Any JSON value, for `from_json` and `to_json`: the context of a `TreeSpec`, say, or a node's `custom` metadata.
/// It holds one of `std::nullptr_t`, `bool`, `std::int64_t`, `double`, `std::string`, `List` and `Object`.
class Json {
 public:
  using List = std::vector<Json>;
  using Object = Dict<Json>;

  Json() : value_(nullptr) {}
  // NOLINTBEGIN(*-explicit-*): values are written as literals
  Json(std::nullptr_t) : Json() {}
  template <detail::OneOf<bool, double> T>
  Json(T value) : value_(value) {}
  template <detail::Integer T>
  Json(T value) : value_(static_cast<std::int64_t>(value)) {}
  Json(std::string text) : value_(std::move(text)) {}
  Json(std::string_view text) : value_(std::string(text)) {}
  Json(const char* text) : value_(std::string(text)) {}
  Json(List items) : value_(std::move(items)) {}
  Json(Object members) : value_(std::move(members)) {}
  // NOLINTEND(*-explicit-*)

  template <class T>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<T>(value_);
  }
  [[nodiscard]] bool is_null() const { return is<std::nullptr_t>(); }

  /// The value, or null if it has another type.
  template <class T>
  [[nodiscard]] T* get_if() {
    return std::get_if<T>(&value_);
  }
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&value_);
  }

  /// The value. Throws if it has another type.
  template <class T>
  [[nodiscard]] T& get() {
    return const_cast<T&>(std::as_const(*this).get<T>());
  }
  template <class T>
  [[nodiscard]] const T& get() const {
    const T* value = get_if<T>();
    if (value == nullptr) detail::fail(ErrorCode::malformed, {"expected ", Json(T{}).kind(), ", found ", kind()});
    return *value;
  }

  /// The member `key`, or null if there is none or this is no object.
  [[nodiscard]] Json* find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).find(key)); }
  [[nodiscard]] const Json* find(std::string_view key) const {
    return is<Object>() ? get<Object>().find(key) : nullptr;
  }

  /// The member `key`. Throws if there is none.
  [[nodiscard]] Json& at(std::string_view key) { return const_cast<Json&>(std::as_const(*this).at(key)); }
  [[nodiscard]] const Json& at(std::string_view key) const {
    const Json* member = get<Object>().find(key);
    if (member == nullptr) detail::fail(ErrorCode::malformed, {"missing key ", detail::quote(key)});
    return *member;
  }

  /// The item at `index`. Throws if there is none.
  [[nodiscard]] const Json& at(std::size_t index) const {
    if (index >= get<List>().size()) detail::fail(ErrorCode::malformed, {"the list has no item ", index});
    return get<List>()[index];
  }

  friend bool operator==(const Json& a, const Json& b) { return a.value_ == b.value_; }

 private:
  [[nodiscard]] const char* kind() const {
    return std::array{
        "null", "a boolean", "an integer", "a real number", "a string", "a list", "an object"}[value_.index()];
  }

  std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, List, Object> value_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
