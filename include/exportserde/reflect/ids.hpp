// The annotation that makes a plain aggregate a record.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "exportserde/core/checked_list.hpp"
#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

struct FieldId {
  constexpr FieldId(int number) : value(number) {}  // NOLINT(*-explicit-*): `Ids<10, 20>` lists plain numbers
  int value;
  bool is_defaulted = false;
};

/// The largest ID: Thrift keeps them in 16 signed bits.
inline constexpr int max_id = 32767;

template <class T, std::size_t N>
constexpr bool are_distinct(const std::array<T, N>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (position_of(values, values[i]) != i) return false;
  }
  return true;
}

template <std::size_t N>
constexpr bool are_in_range(const std::array<int, N>& ids) {
  for (const int id : ids) {
    if (id < 1 || id > max_id) return false;
  }
  return true;
}

}  // namespace detail

/// Marks a field that input may leave out. The member then keeps its initializer.
///
///     static constexpr Ids<10, defaulted(20)> ids{};
constexpr detail::FieldId defaulted(int id) {
  detail::FieldId field(id);
  field.is_defaulted = true;
  return field;
}

/// One ID for each member, in the order of the members. IDs key the binary encodings; names key JSON.
///
///     struct Device {
///       std::string type{};
///       std::optional<std::int64_t> index{};
///       static constexpr Ids<10, defaulted(20)> ids{};
///     };
template <detail::FieldId... Fields>
struct Ids {
  static constexpr std::array<int, sizeof...(Fields)> values{Fields.value...};
  static constexpr std::array<bool, sizeof...(Fields)> are_defaulted{Fields.is_defaulted...};
};

namespace detail {

template <class T>
inline constexpr bool is_ids = false;
template <FieldId... Fields>
inline constexpr bool is_ids<Ids<Fields...>> = true;

}  // namespace detail

/// An aggregate with a static member `ids`.
template <class T>
concept Record = detail::is_ids<std::remove_cv_t<decltype(T::ids)>>;

}  // namespace exportserde::inline EXPORTSERDE_ABI
