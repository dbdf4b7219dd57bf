// Unions whose alternatives are addressed by tag, since several may have the same type.
#pragma once

#include <array>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/reflect/cells.hpp"
#include "exportserde/reflect/ids.hpp"
#include "exportserde/reflect/names.hpp"
#include "exportserde/reflect/record.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Names an alternative, in C++ and in JSON: `inline constexpr Tag<"as_int"> as_int;`.
template <detail::FixedString Name>
struct Tag {
  static constexpr std::string_view name = Name.view();
};

/// One alternative of a union: its tag, which is an `inline constexpr` variable, the type of its value, and its ID.
// The tag is a reference, so that diagnostics and symbols show its name rather than each of its characters.
template <const auto& TagValue, class Value, int Id>
struct Case {
  using Type = Value;
  static constexpr auto tag = TagValue;
  static constexpr std::string_view name = tag.name;
  static constexpr int id = Id;
};

namespace detail {

struct UnionAccess;
template <class U, std::size_t I>
struct Alternative;

/// The position of the first `T` among `Types`, or their number.
template <class T, class... Types>
constexpr std::size_t index_of_type() {
  std::size_t index = 0;
  (void)((std::is_same_v<T, Types> || (++index, false)) || ...);
  return index;
}

[[noreturn, EXPORTSERDE_COLD]] inline void fail_other_case(std::string_view expected, std::string_view found) {
  fail(ErrorCode::invalid_argument, {"expected ", expected, ", found ", found});
}

}  // namespace detail

/// Holds exactly one of its cases: the first, unless told otherwise. Derive from it to name the union.
///
///     struct SymInt : Union<Case<as_expr, SymExpr, 10>, Case<as_int, std::int64_t, 20>> {
///       using Union::Union;
///     };
///     SymInt size{as_int, 3};
template <class... Cases>
class Union {
  static constexpr std::array<std::string_view, sizeof...(Cases)> names_{Cases::name...};
  static constexpr std::array<int, sizeof...(Cases)> ids_{Cases::id...};

  static constexpr std::make_index_sequence<sizeof...(Cases)> indices_{};

  template <std::size_t I>
  using CaseAt = std::tuple_element_t<I, std::tuple<Cases...>>;

  template <class T>
  static constexpr std::size_t find() {
    constexpr std::size_t index = detail::index_of_type<T, std::remove_const_t<decltype(Cases::tag)>...>();
    static_assert(index < sizeof...(Cases), "exportserde: the union has no case with this tag");
    return index % sizeof...(Cases);
  }
  template <class T>
  static constexpr std::size_t index_of = find<T>();
  template <class T>
  using ValueOf = typename CaseAt<index_of<T>>::Type;

 public:
  constexpr Union() {
    (void)&check_cases;
    std::construct_at(&cells_.a);
    index_ = 0;
  }
  template <detail::FixedString Name>
  constexpr Union(Tag<Name> /*tag*/, ValueOf<Tag<Name>> value) {
    (void)&check_cases;
    detail::open_cell(cells_, index_of<Tag<Name>>);
    detail::move_cell(detail::cell<index_of<Tag<Name>>>(cells_), value);
    index_ = index_of<Tag<Name>>;
  }
  constexpr Union(const Union& other) { copy_from(other, indices_); }
  constexpr Union(Union&& other) noexcept { move_from(other, indices_); }
  constexpr ~Union() { destroy(indices_); }

  constexpr Union& operator=(const Union& other) {
    *this = Union(other);
    return *this;
  }
  [[EXPORTSERDE_NOINLINE]] constexpr Union& operator=(Union&& other) noexcept {
    Union taken(std::move(other));  // It may be a part of this one.
    destroy(indices_);
    move_from(taken, indices_);
    return *this;
  }

  /// The name of the case that is held.
  [[nodiscard]] constexpr std::string_view tag() const { return index_ < names_.size() ? names_[index_] : ""; }

  /// Whether it holds the case of this tag.
  template <class T>
  [[nodiscard]] constexpr bool is(T /*tag*/) const {
    return index_ == index_of<T>;
  }

  /// The value, or null if another case is held.
  template <class T>
  [[nodiscard]] constexpr ValueOf<T>* get_if(T /*tag*/) {
    return index_ == index_of<T> ? &detail::cell<index_of<T>>(cells_) : nullptr;
  }
  template <class T>
  [[nodiscard]] constexpr const ValueOf<T>* get_if(T /*tag*/) const {
    return index_ == index_of<T> ? &detail::cell<index_of<T>>(cells()) : nullptr;
  }

  /// The value. Throws if another case is held.
  template <class T>
  [[nodiscard]] constexpr ValueOf<T>& get(T wanted) {
    return const_cast<ValueOf<T>&>(std::as_const(*this).get(wanted));
  }
  template <class T>
  [[nodiscard]] constexpr const ValueOf<T>& get(T wanted) const {
    const auto* value = get_if(wanted);
    if (value == nullptr) detail::fail_other_case(T::name, tag());
    return *value;
  }

 private:
  friend detail::UnionAccess;
  template <class U, std::size_t I>
  friend struct detail::Alternative;

  /// Instantiated for its diagnostics alone. In the class's own body, a mistake would bring more errors in its wake.
  static void check_cases() {
    static_assert(detail::are_distinct(ids_), "exportserde: two cases of a union have the same ID");
    static_assert(detail::are_distinct(names_), "exportserde: two cases of a union have the same tag");
    static_assert(detail::are_in_range(ids_), "exportserde: an ID must be between 1 and 32767");
  }

  // Each of these three is compiled once for a union, however many records and containers hold it.
  template <std::size_t... I>
  [[EXPORTSERDE_NOINLINE]] constexpr void copy_from(const Union& other, std::index_sequence<I...> /*unused*/) {
    const std::uint16_t held = other.index_;
    detail::open_cell(cells_, held);
    ((held == I ? detail::copy_cell(detail::cell<I>(cells_), detail::cell<I>(other.cells())) : void()), ...);
    index_ = held;
  }
  template <std::size_t... I>
  [[EXPORTSERDE_NOINLINE]] constexpr void move_from(Union& other, std::index_sequence<I...> /*unused*/) noexcept {
    const std::uint16_t held = other.index_;
    detail::open_cell(cells_, held);
    ((held == I ? detail::move_cell(detail::cell<I>(cells_), detail::cell<I>(other.cells_)) : void()), ...);
    index_ = held;
  }
  template <std::size_t... I>
  [[EXPORTSERDE_NOINLINE]] constexpr void destroy(std::index_sequence<I...> /*unused*/) noexcept {
    const std::uint16_t held = std::exchange(index_, std::uint16_t{sizeof...(I)});
    ((held == I ? detail::destroy_cell(detail::cell<I>(cells_)) : void()), ...);
  }

  /// Not const, so that `cell` is compiled once for each case. Const members only read through it.
  [[nodiscard]] constexpr auto& cells() const { return const_cast<Union*>(this)->cells_; }

  detail::Cells<typename Cases::Type...> cells_;
  std::uint16_t index_ = sizeof...(Cases);
};

namespace detail {

template <class... Cases>
Union<Cases...> union_base(const Union<Cases...>&);

template <class U>
using UnionBase = decltype(union_base(std::declval<const U&>()));

/// What codecs need of a union: its cases by position.
struct UnionAccess {
  template <class U>
  static constexpr const auto& names = UnionBase<U>::names_;
  template <class U>
  static constexpr const auto& ids = UnionBase<U>::ids_;
  /// Not an alias, whose access Clang 16 checks where it is used.
  template <class U, std::size_t I>
  static typename UnionBase<U>::template CaseAt<I> case_at();

  template <class... Cases>
  static constexpr std::size_t index(const Union<Cases...>& value) {
    return value.index_;
  }
};

}  // namespace detail

/// A class derived from `Union`.
template <class T>
concept TaggedUnion = requires { typename detail::UnionBase<T>; };

namespace detail {

/// Case `I` of union `U`, with the constants of its `Case`.
template <class U, std::size_t I>
struct Alternative : decltype(UnionAccess::case_at<U, I>()) {
  static constexpr std::size_t index = I;

  /// The value of a union that holds this case.
  static constexpr auto& of(UnionBase<U>& value) { return cell<I>(value.cells_); }
  static constexpr const auto& of(const UnionBase<U>& value) { return cell<I>(value.cells()); }

  /// Makes a union hold this case, with a default value.
  static constexpr auto& emplace(UnionBase<U>& value) {
    value.destroy(value.indices_);
    open_cell(value.cells_, I);
    auto& held = *std::construct_at(&cell<I>(value.cells_));
    value.index_ = I;
    return held;
  }
};

template <TaggedUnion U>
inline constexpr std::size_t case_count = UnionAccess::names<U>.size();

template <TaggedUnion U>
constexpr std::size_t held_index(const U& value) {
  return UnionAccess::index(value);
}

template <TaggedUnion U>
using CaseList = decltype(items_in<Alternative, U>(std::make_index_sequence<case_count<U>>{}));

}  // namespace detail

/// The cases of `U` as a Hana sequence. Each item has the constants `tag`, `name`, `id` and `index`, the value's
/// `Type`, and `of(value)`, which gives the value of a union that holds this case.
///
///     constexpr int last_id = hana::fold(cases_of<Argument>, 0, [](int id, auto c) { return std::max(id, c.id); });
template <TaggedUnion U>
inline constexpr auto cases_of = detail::hana_tuple(detail::CaseList<U>{});

namespace detail {

/// Returns `function(alternative...)`.
template <TaggedUnion U, class Function>
constexpr decltype(auto) with_cases(Function function) {
  return boost::hana::unpack(cases_of<U>, function);
}

template <class Function, class... C>
constexpr void call_with_case(std::size_t index, Function& function, Sequence<C...> /*cases*/) {
  (void)((index == C::index && (function(C{}), true)) || ...);
}

/// Calls `function(alternative)` for the case at `index`.
template <TaggedUnion U, class Function>
constexpr void with_case(std::size_t index, Function function) {
  detail::call_with_case(index, function, CaseList<U>{});
}

}  // namespace detail

/// Calls `function(alternative)` for each item of `cases_of<U>`, in order.
///
///     for_each_case<Argument>([](auto each) { std::cout << each.name; });
template <TaggedUnion U, class Function>
constexpr void for_each_case(Function function) {
  detail::with_cases<U>([&](auto... each) { (function(each), ...); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
