// The storage of a union.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

struct Vacant {};

/// Room for one of the types; its owner knows which. `std::variant` nests one union for each type, which for the 31
/// of `Argument` costs seconds of compile time in every file that uses it. This nests one for every eight.
template <class A = Vacant, class B = Vacant, class C = Vacant, class D = Vacant, class E = Vacant, class F = Vacant,
          class G = Vacant, class H = Vacant, class... Rest>
union Cells {  // NOLINT(*-special-member-functions)
  constexpr Cells() : vacant() {}
  constexpr ~Cells() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted

  Vacant vacant;
  A a;
  B b;
  C c;
  D d;
  E e;
  F f;
  G g;
  H h;
  std::conditional_t<sizeof...(Rest) == 0, Vacant, Cells<Rest...>> rest;
};

/// The place of the value at `I`, alive or not.
template <std::size_t I, class AnyCells>
constexpr auto& cell(AnyCells& cells) {
  if constexpr (I == 0) return cells.a;
  if constexpr (I == 1) return cells.b;
  if constexpr (I == 2) return cells.c;
  if constexpr (I == 3) return cells.d;
  if constexpr (I == 4) return cells.e;
  if constexpr (I == 5) return cells.f;
  if constexpr (I == 6) return cells.g;
  if constexpr (I == 7) return cells.h;
  if constexpr (I >= 8) return cell<I - 8>(cells.rest);
}

// These three depend only on the type, which many cases share.
template <class T>
constexpr void copy_cell(T& vacant, const T& value) {
  std::construct_at(&vacant, value);
}
template <class T>
constexpr void move_cell(T& vacant, T& value) {
  std::construct_at(&vacant, static_cast<T&&>(value));
}
template <class T>
constexpr void destroy_cell(T& value) {
  value.~T();
}

/// Constant evaluation wants the unions around a cell alive before a value is made in it.
template <class AnyCells>
constexpr void open_cell(AnyCells& cells, std::size_t index) {
  if constexpr (!std::is_same_v<decltype(cells.rest), Vacant>) {
    if (std::is_constant_evaluated() && index >= 8) open_cell(*std::construct_at(&cells.rest), index - 8);
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
