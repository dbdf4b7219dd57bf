// The fields of a record, as a compile-time list that codecs walk.
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "exportserde/reflect/ids.hpp"
#include "exportserde/reflect/names.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
class Replaced;

/// Member `I` of record `T`.
template <class T, std::size_t I>
struct Field {
  using Type = std::remove_cvref_t<decltype(boost::pfr::get<I>(std::declval<T&>()))>;
  static constexpr std::size_t index = I;
  static constexpr std::string_view name = member_name<T, I>;
  static constexpr int id = T::ids.values[I];
  static constexpr bool is_defaulted = T::ids.are_defaulted[I];
  static constexpr bool is_required = !is_defaulted && !is_optional<Type>;

  static constexpr Type& of(T& record) { return boost::pfr::get<I>(record); }
  static constexpr const Type& of(const T& record) { return boost::pfr::get<I>(unconst(record)); }
  template <class Same>
  static constexpr const Type& of(const Replaced<Same>& record) {
    return record.template member<Field>();
  }
};

template <class T>
constexpr bool has_an_id_for_each_member() {
  if constexpr (std::is_aggregate_v<T>) return boost::pfr::tuple_size_v<T> == T::ids.values.size();
  return true;
}

/// Instantiated for its diagnostics alone, so that a mistake is one error with none in its wake.
template <class T>
void check_record() {
  static_assert(std::is_aggregate_v<T>, "exportserde: a record must be an aggregate, with no constructors");
  static_assert(has_an_id_for_each_member<T>(), "exportserde: a record needs exactly one ID for each member");
  static_assert(are_distinct(T::ids.values), "exportserde: two members of a record have the same ID");
  static_assert(are_in_range(T::ids.values), "exportserde: an ID must be between 1 and 32767");
}

template <class T>
constexpr std::size_t count_fields() {
  if constexpr (std::is_aggregate_v<T> && has_an_id_for_each_member<T>() && are_distinct(T::ids.values) &&
                are_in_range(T::ids.values)) {
    return T::ids.values.size();
  } else {
    if (!std::is_constant_evaluated()) check_record<T>();
    return 0;
  }
}

template <Record T>
inline constexpr std::size_t field_count = count_fields<T>();

/// Fields or cases, for a function to deduce. It is cheaper to compile than a Hana tuple, which has a base for each.
template <class... Items>
struct Sequence {};

template <class... Items>
constexpr boost::hana::basic_tuple<Items...> hana_tuple(Sequence<Items...> /*items*/) {
  return {};
}

template <template <class, std::size_t> class Item, class Owner, std::size_t... I>
Sequence<Item<Owner, I>...> items_in(std::index_sequence<I...>);

template <Record T>
using FieldList = decltype(items_in<Field, T>(std::make_index_sequence<field_count<T>>{}));

template <class... F>
constexpr std::array<std::string_view, sizeof...(F)> field_names_in(Sequence<F...> /*fields*/) {
  return {F::name...};
}

template <Record T>
inline constexpr auto member_names = field_names_in(FieldList<T>{});

template <class... F>
constexpr std::array<bool, sizeof...(F)> required_in(Sequence<F...> /*fields*/) {
  return {F::is_required...};
}

template <Record T>
inline constexpr auto required_members = required_in(FieldList<T>{});

}  // namespace detail

/// The members of `T` as a Hana sequence. Each item is a field with the constants `name`, `id`, `index`, `is_defaulted`
/// and `is_required`, the member's `Type`, and `of(record)`, which gives the member itself.
///
///     constexpr auto required = hana::filter(fields_of<Node>, [](auto f) { return hana::bool_c<f.is_required>; });
template <Record T>
inline constexpr auto fields_of = detail::hana_tuple(detail::FieldList<T>{});

namespace detail {

/// Returns `function(field...)`.
template <Record T, class Function>
constexpr decltype(auto) with_fields(Function function) {
  return boost::hana::unpack(fields_of<T>, function);
}

}  // namespace detail

/// Calls `function(field)` for each item of `fields_of<T>`, in order.
///
///     for_each_field<Node>([](auto field) { std::cout << field.name; });
template <Record T, class Function>
constexpr void for_each_field(Function function) {
  detail::with_fields<T>([&](auto... field) { (function(field), ...); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
