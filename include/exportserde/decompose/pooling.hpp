// Pooling, with fixed and with adaptive windows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/core/ranges.hpp"
#include "exportserde/decompose/convolution.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// Windows along one axis, each as a row of places. One that is shorter than the row repeats one of its places.
struct Windows {
  Proxy places;
  Proxy is_own;   ///< False for a repeated place.
  Proxy lengths;  ///< A column.
};

template <class = void>
Windows adaptive_windows(Recorder<>& recorder, const Expr& size, const Expr& count) {
  const Proxy i = unsqueeze(iota(recorder, count), {1});
  const Proxy starts = whole_quotient(i * size, count);
  const Proxy ends = whole_quotient(i * size + (size + count - 1), count);
  const Proxy places =
      starts + iota(recorder, count == 1 ? size : quotient(size + count - 1, recorder.facts().at_least(count, 1)) + 1);
  return {where(lt(places, ends), places, ends - 1), lt(places, ends), ends - starts};
}

/// Along the axis `i` of a fixed window. A place in the padding repeats the window's first own one.
template <class = void>
Windows fixed_windows(Recorder<>& recorder, const Window& window, std::int64_t i, const Expr& size) {
  const Proxy places =
      window_places(recorder, window_count(window, i, size), window.kernel[i], window.stride[i], window.dilation[i]) -
      window.before[i];
  const Proxy starts = narrow(places, 1, 0, 1);
  const Proxy is_own = le(0, places) & lt(places, size);
  const Proxy first_own = minimum(where(lt(starts, 0), modulo(starts, window.dilation[i]), starts), size - 1);
  return {where(is_own, places, first_own), is_own, sum(is_own, {1}, Axes::kept)};
}

/// The largest value of each window, and its place in the plane. `along_axis` gives the windows of each spatial axis.
Proxies best_in_windows(auto& c, FunctionRef<Windows(std::int64_t i, const Expr& size)> along_axis) {
  const Proxy x = c.input();
  const std::int64_t first = x.rank() - spatial_rank(c.name());
  Shape shape = x.shape().before(first);
  Proxy places = full(c, Shape(2, 1), 0, int64);
  Proxy counts = scalar(c, 1, int64);
  for (std::int64_t axis = first; axis < x.rank(); ++axis) {
    const auto [own, is_own, lengths] = along_axis(axis - first, x.size(axis));
    counts = counts * along(squeeze(lengths, {1}), axis, x.rank());
    const Proxy both = unsqueeze(places * x.size(axis), {1, 3}) + unsqueeze(own, {1});
    places = reshape(both, {places.size(0) * own.size(0), places.size(1) * own.size(1)});
    shape.push_back(own.size(0));
  }
  const Proxy windows = take(flattened(x, first), first, places);
  const Proxy best = gather(expand(places, windows.shape()), -1, place_of("argmax", windows, -1));
  Proxies results{reshape(reduce("amax", windows, {first + 1}, Axes::dropped), shape), reshape(best, shape)};
  // A dilated window can step over all elements.
  if (ranges::any_of(c.integers("dilation"), [](std::int64_t step) { return step > 1; }))
    results[0] = where(eq(counts, 0), scalar(c, lowest(x.dtype()), x.dtype()), results[0]);
  return results;
}

/// The call as a pooling of the core. One with a single spatial axis gets another in front.
Proxy pooled(auto& c, std::string_view kind, Proxy x) {
  const Window window = pooling_window(c);
  const bool is_line = window.rank() == 1;
  const auto list = [&](const Ints& items, std::int64_t neutral) {
    return chained(Ints(is_line ? 1 : 0, neutral), items);
  };
  Tracer::Arguments normal{is_line ? unsqueeze(x, {2}) : x, list(window.kernel, 1), list(window.stride, 1),
                           list(window.before, 0)};
  if (kind == "max") normal.insert(normal.end(), {list(window.dilation, 1), c["ceil_mode"]});
  if (kind == "avg") normal.insert(normal.end(), {c["ceil_mode"], c["count_include_pad"], c["divisor_override"]});
  const Proxy found = emit(concat({kind, window.rank() == 3 ? "_pool3d" : "_pool2d"}), normal);
  return is_line ? squeeze(found, {2}) : found;
}

/// Indices are found by a choice among the windows. So are the values of int64, for which few engines have a pooling.
Proxies max_pool(auto& c) {
  const std::int64_t spatial = spatial_rank(c.name());
  if (c.first_rank() == spatial + 1) return on_a_batch(c.input(), spatial, [&](Proxy x) { return c.again_with(0, x); });
  const bool has_indices = c.name().ends_with("indices");
  if (c.dtype() != int64 && !(has_indices && c.needs(1))) return {pooled(c, "max", c.input())};
  return best_in_windows(
      c, [&](std::int64_t i, const Expr& size) { return fixed_windows(c, pooling_window(c), i, size); });
}

Proxies average_pool(auto& c) {
  const std::int64_t spatial = spatial_rank(c.name());
  if (c.first_rank() == spatial + 1) return on_a_batch(c.input(), spatial, [&](Proxy x) { return c.again_with(0, x); });
  return {pooled(c, "avg", c.input())};
}

/// The size that an adaptive pooling gives to each spatial axis.
Shape adaptive_sizes(const auto& c) {
  const Shape sizes = c.numbers("output_size");
  return sizes.size() == 1 ? Shape(static_cast<std::size_t>(spatial_rank(c.name())), sizes[0]) : sizes;
}

/// A product with a matrix of weights would be shorter, but would spread a NaN or an infinity to every window.
template <class = void>
Proxy window_means(Proxy x, std::int64_t axis, const Windows& windows) {
  const Proxy items = take(x, axis, windows.places);
  return sum(where(along(windows.is_own, axis, items.rank()), items, 0), {axis + 1}) /
         along(squeeze(windows.lengths, {1}), axis, x.rank());
}

Proxy adaptive_average(auto& c) {
  Proxy x = c.input();
  const Shape wanted = adaptive_sizes(c);
  const std::int64_t first = x.rank() - wanted.count();
  if (wanted == Shape(wanted.size(), 1)) return mean(x, axes_between(first, x.rank()), Axes::kept);
  Ints kernel;
  for (std::int64_t i = 0; i < wanted.count(); ++i) {
    const auto size = x.size(first + i).integer();
    const auto count = wanted[i].integer();
    if (size && count > 0 && *size % *count == 0) kernel.push_back(*size / *count);
  }
  if (kernel == Ints(wanted.size(), 1)) return x;
  if (kernel.size() == wanted.size()) return aten(concat({"avg_pool", kernel.size(), "d"}), {x, kernel});
  x = cast(x, precise_dtype(x.dtype()));
  for (std::int64_t i = 0; i < wanted.count(); ++i) {
    if (wanted[i] != x.size(first + i))
      x = window_means(x, first + i, adaptive_windows(c, x.size(first + i), wanted[i]));
  }
  return cast(x, c.dtype());
}

/// Writes each value at its index within a plane, with a reduction or none.
template <class = void>
Proxy unpooled(Proxy values, Proxy indices, const Shape& plane, std::string_view reduction) {
  const std::int64_t first = values.rank() - plane.count();
  const Shape outer = values.shape().before(first);
  const Proxy zeros = full(recorder_of(values), chained(outer, Shape(1, product(plane))), 0, values.dtype());
  return reshape(scatter(zeros, first, flattened(indices, first), flattened(values, first), reduction),
                 chained(outer, plane));
}

template <class C>
void add_pooling(FormulaTable<C>& table) {
  table.add("max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices",
            keeps_format, max_pool<C>);
  table.add("avg_pool1d avg_pool2d avg_pool3d", keeps_format, average_pool<C>);
  table.add("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d",
            keeps_format, adaptive_average<C>);
  table.add("adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", keeps_format, [](C& c) {
    return best_in_windows(
        c, [&](std::int64_t i, const Expr& size) { return adaptive_windows(c, size, adaptive_sizes(c)[i]); });
  });
  table.add("max_unpool2d max_unpool3d", keeps_format,
            [](C& c) { return unpooled(c.input(), c.tensor("indices"), c.numbers("output_size"), {}); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
