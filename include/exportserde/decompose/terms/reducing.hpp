// Operators that combine the elements along axes of a proxy.
#pragma once

#include <cstdint>
#include <string_view>

#include "exportserde/decompose/terms/indices.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// Whether the reduced axes stay, with the size 1.
enum class Axes : std::uint8_t { dropped, kept };

/// By the argument `keepdim`.
Axes axes_after(const auto& c) { return c.flag("keepdim") ? Axes::kept : Axes::dropped; }

/// The tensor that a call works along, with an axis, and that axis. Without `dim` it is flattened.
struct AxisLines {
  Proxy values;
  std::int64_t axis;
};

AxisLines lines_of(auto& c) {
  return c.has("dim") ? AxisLines{with_an_axis(c.input()), c.axis()} : AxisLines{flattened(c.input()), 0};
}

/// `op` is `sum.dim_IntList`, `amax` or `amin`. `axes` rise, and with none there is nothing to reduce.
template <class = void>
Proxy reduce(std::string_view op, Proxy x, const Ints& axes, Axes after) {
  return axes.empty() ? x : emit(op, {x, axes, after == Axes::kept});
}

/// Of truth values and integers it is an int64.
template <class = void>
Proxy sum(Proxy x, const Ints& axes, Axes after = Axes::dropped) {
  return reduce("sum.dim_IntList", accumulating(x), axes, after);
}

template <class = void>
Proxy mean(Proxy x, const Ints& axes, Axes after = Axes::dropped) {
  return axes.empty() ? x : aten("mean.dim", {x, axes, after == Axes::kept});
}

/// Both are well defined where there is no element.
template <class = void>
Proxy any_of(Proxy x, const Ints& axes, Axes after = Axes::dropped) {
  return axes.empty() ? cast(x, boolean) : lt(0, sum(cast(x, boolean), axes, after));
}
template <class = void>
Proxy all_of(Proxy x, const Ints& axes, Axes after = Axes::dropped) {
  return axes.empty() ? cast(x, boolean) : eq(sum(~cast(x, boolean), axes, after), 0);
}

template <class = void>
Proxy vector_norm(Proxy x, double order, const Ints& axes, Axes after = Axes::dropped) {
  if (axes.empty()) return order == 0 ? cast(~eq(x, 0), x.dtype()) : magnitude(x);
  return aten("linalg_vector_norm", {x, order, axes, after == Axes::kept});
}

/// `op` is `argmax` or `argmin`. The axis is kept.
template <class = void>
Proxy place_of(std::string_view op, Proxy x, std::int64_t axis) {
  return emit(op, {x.dtype() == boolean ? cast(x, ScalarType::BYTE) : x, axis_of(x, axis), true});
}

template <class = void>
Ints all_axes(Proxy x) {
  return axes_between(0, x.rank());
}

/// The number of elements that a reduction over `axes` takes for each result.
template <class = void>
Expr count_along(Proxy x, const Ints& axes) {
  Expr count = 1;
  for (const std::int64_t axis : axes) count = count * x.size(axis);
  return count;
}

/// The largest element, with the axes kept. It is `-inf` where there is none, on which `amax` would fail.
template <class = void>
Proxy peak_along(Proxy x, const Ints& axes) {
  for (const std::int64_t axis : axes) {
    if (facts_of(x).may_be_zero(x.size(axis))) x = with_length(x, axis, x.size(axis) + 1, -infinity);
  }
  return reduce("amax", x, axes, Axes::kept);
}

struct Moments {
  Proxy mean;
  Proxy centered;
  Proxy variance;
};

/// With the axes kept, and no correction.
template <class = void>
Moments moments(Proxy x, const Ints& axes) {
  const Proxy average = mean(x, axes, Axes::kept);
  const Proxy centered = x - average;
  return {average, centered, mean(centered * centered, axes, Axes::kept)};
}

template <class = void>
Proxy matmul(Proxy a, Proxy b) {
  return aten("matmul", {a, b});
}

/// With the last two axes swapped.
template <class = void>
Proxy mirrored(Proxy matrices) {
  return swap_axes(matrices, -2, -1);
}

/// The values in rising order and their indices. NaN comes last.
template <class = void>
Proxies sorted(Proxy x, std::int64_t axis) {
  return aten_results("sort.stable", {x, true, axis});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
