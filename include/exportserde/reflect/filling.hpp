// Steps that every reader takes for a container. They are out of line, so that each is compiled once for a type.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "exportserde/core/compiler.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Gives a list, a map or an optional no items.
template <class Container>
[[EXPORTSERDE_NOINLINE]] constexpr void make_empty(Container& out) {
  out.~Container();  // Every container needs these two anyway, where `clear` would be more to compile.
  std::construct_at(&out);
}

template <class Item>
[[EXPORTSERDE_NOINLINE]] constexpr void make_room(std::vector<Item>& out, std::size_t count) {
  out.reserve(count);
}

/// Gives an optional a new default value, and returns that.
template <class T>
[[EXPORTSERDE_NOINLINE]] constexpr T& engage(std::optional<T>& out) {
  return out.emplace(T{});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
