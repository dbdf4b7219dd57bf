// The innermost loop of a matrix product, for the widest vectors that the processor has.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "exportserde/core/compiler.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

inline constexpr std::size_t tile_height = 6;
inline constexpr std::size_t tile_width = 16;

/// For each step of `depth`, `a` has a number for each row of the tile, and `b` one for each column.
template <class T>
struct Tile {
  const T* a;
  const T* b;
  std::size_t depth;
  std::size_t columns;  ///< Those that are wanted. The others may be computed too.
  T* sums;
  std::size_t row_step;  ///< In `sums`.
};

/// Adds the products to the sums, in the order of the steps. The product of two floats is exact as a double, so fusing
/// it with the addition changes nothing, and every processor gives the same bits for them.
template <class Lanes, class T>
[[EXPORTSERDE_ALWAYS_INLINE]] inline void add_products_in(const Tile<T>& tile) {
  constexpr std::size_t lanes = sizeof(Lanes) / sizeof(T);  // NOLINT(*-sizeof-expression, *-redundant-expression)
  for (std::size_t left = 0; left < tile.columns; left += 2 * lanes) {
    const auto place = [&](std::size_t i) { return tile.sums + i / 2 * tile.row_step + left + i % 2 * lanes; };
    std::array<Lanes, 2 * tile_height> sums;  // NOLINT(*-member-init)
    EXPORTSERDE_UNROLL(12)
    for (std::size_t i = 0; i < 2 * tile_height; ++i) std::memcpy(&sums[i], place(i), sizeof(Lanes));
    for (std::size_t k = 0; k < tile.depth; ++k) {
      Lanes first;
      Lanes second;
      std::memcpy(&first, tile.b + k * tile_width + left, sizeof(Lanes));
      std::memcpy(&second, tile.b + k * tile_width + left + lanes, sizeof(Lanes));
      EXPORTSERDE_UNROLL(6)
      for (std::size_t i = 0; i < tile_height; ++i) {
        sums[2 * i] += tile.a[k * tile_height + i] * first;
        sums[2 * i + 1] += tile.a[k * tile_height + i] * second;
      }
    }
    EXPORTSERDE_UNROLL(12)
    for (std::size_t i = 0; i < 2 * tile_height; ++i) std::memcpy(place(i), &sums[i], sizeof(Lanes));
  }
}

/// With `SomeDoubles`, this is SSE2 or NEON.
template <class Lanes, class T>
void add_products_portable(const Tile<T>& tile) {
  add_products_in<Lanes>(tile);
}

template <class T>
using TileFunction = void (*)(const Tile<T>&);

// On Windows, g++ does not align the stack for wide vectors.
#if defined(EXPORTSERDE_GNU) && defined(__x86_64__) && !defined(_WIN32)

template <class = void>
[[EXPORTSERDE_TARGET("avx2,fma")]] void add_products_avx2(const Tile<double>& tile) {
  add_products_in<FourDoubles>(tile);
}

template <class = void>
[[EXPORTSERDE_TARGET("avx512f")]] void add_products_avx512(const Tile<double>& tile) {
  add_products_in<EightDoubles>(tile);
}

/// The twins that this processor can run, the fastest first.
template <class Deferred = void>
std::array<TileFunction<double>, 3> product_twins() {
  const TileFunction<double> portable = add_products_portable<SomeDoubles, double>;
  const auto avx2 =
      EXPORTSERDE_CPU_SUPPORTS("avx2") && EXPORTSERDE_CPU_SUPPORTS("fma") ? add_products_avx2<Deferred> : portable;
  return {EXPORTSERDE_CPU_SUPPORTS("avx512f") ? add_products_avx512<Deferred> : avx2, avx2, portable};
}

#else

template <class = void>
std::array<TileFunction<double>, 1> product_twins() {
  return {add_products_portable<SomeDoubles, double>};
}

#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
