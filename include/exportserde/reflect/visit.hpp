// Exhaustive dispatch on the tag of a union.
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include "exportserde/reflect/union.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// With `T` void, it handles every tag.
template <class T, class Function>
struct Handler {
  static constexpr bool handles(std::string_view name) {
    if constexpr (std::is_void_v<T>) {
      return true;
    } else {
      return name == T::name;
    }
  }
  Function function;
};

template <class... Handlers>
constexpr std::size_t first_handler(std::string_view name) {
  return position_of(std::array<bool, sizeof...(Handlers)>{Handlers::handles(name)...}, true);
}

template <class U, class... Handlers>
constexpr bool handles_every_case() {
  for (const std::string_view name : UnionAccess::names<U>) {
    if (first_handler<Handlers...>(name) == sizeof...(Handlers)) return false;
  }
  return true;
}

template <class U, class Handler>
constexpr bool handles_some_case() {
  for (const std::string_view name : UnionAccess::names<U>) {
    if (Handler::handles(name)) return true;
  }
  return false;
}

/// Stands in for the result of a rejected `visit`, so that no second error follows.
struct AnyResult {
  template <class T>
  operator T() const;  // NOLINT(*-explicit-*)
};

template <class Each, class U, class... Handlers>
constexpr decltype(auto) call_handler(U& value, boost::hana::basic_tuple<Handlers...>& handlers) {
  auto& function = boost::hana::at_c<first_handler<Handlers...>(Each::name)>(handlers).function;
  if constexpr (std::is_invocable_v<decltype(function)>) {
    return function();
  } else {
    return function(Each::of(value));
  }
}

template <class Result, std::size_t I, class U, class Handlers>
constexpr Result dispatch(U& value, Handlers& handlers) {
  using Plain = std::remove_const_t<U>;
  if constexpr (I + 1 < case_count<Plain>) {
    if (held_index(value) != I) return dispatch<Result, I + 1>(value, handlers);
  }
  return call_handler<Alternative<Plain, I>>(value, handlers);
}

}  // namespace detail

/// The handler of one tag for `visit`. `function` takes the value, or nothing.
///
///     on(as_int, [](std::int64_t n) { return n; })
template <detail::FixedString Name, class Function>
constexpr auto on(Tag<Name> /*tag*/, Function function) {
  return detail::Handler<Tag<Name>, Function>{std::move(function)};
}

/// The handler of all remaining tags for `visit`. `function` takes any of their values, or nothing.
///
///     otherwise([] { return 0; })
template <class Function>
constexpr auto otherwise(Function function) {
  return detail::Handler<void, Function>{std::move(function)};
}

/// Calls the first handler of the tag that `value` holds. The result has the type that the first case's handler
/// returns. A tag without a handler does not compile.
///
///     visit(size, on(as_int, [](std::int64_t n) { return std::to_string(n); }),
///                 on(as_expr, [](const SymExpr& e) { return e.expr_str; }));
template <class U, class... Tags, class... Functions>
  requires TaggedUnion<std::remove_cvref_t<U>>
constexpr decltype(auto) visit(U&& value, detail::Handler<Tags, Functions>... handlers) {
  using Plain = std::remove_cvref_t<U>;
  constexpr bool is_exhaustive = detail::handles_every_case<Plain, decltype(handlers)...>();
  static_assert(is_exhaustive, "exportserde: visit must handle every tag of the union; add on(...) or otherwise(...)");
  static_assert((detail::handles_some_case<Plain, decltype(handlers)>() && ...),
                "exportserde: the union has no case with this tag");
  if constexpr (is_exhaustive) {
    auto all = boost::hana::make_basic_tuple(std::move(handlers)...);
    using Result = decltype(detail::call_handler<detail::Alternative<Plain, 0>>(value, all));
    return detail::dispatch<Result, 0>(value, all);
  } else {
    return detail::AnyResult{};
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
