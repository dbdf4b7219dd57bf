// Lowerings of pooling, with fixed and with adaptive windows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/onnx/ops/convolution.hpp"
#include "exportserde/onnx/ops/sorting.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The 2 of `max_pool2d_with_indices`.
inline std::int64_t spatial_rank(std::string_view name) { return name[name.find_first_of("123")] - '0'; }

/// Runtimes disagree on `ceil_mode`, so it becomes padding at the end: enough for one more window, unless that
/// would start in the padding.
Window pooling_window(auto& c) {
  const Ints kernel = c.per_axis("kernel_size", spatial_rank(c.name()), {});
  Window window = window_of(c, kernel, kernel);
  for (std::size_t i = 0; c.flag("ceil_mode") && i < kernel.size(); ++i) {
    window.after[i] = (std::min)(window.before[i] + window.stride[i], window.reach(i)) - 1;
  }
  return window;
}

/// Moves the padding from the window into the input.
template <class = void>
Val prepadded(Val x, Window& window, const Ints& before, const Ints& after, const Term& fill) {
  const Val padded = pad(x, {before.begin(), before.end()}, {after.begin(), after.end()}, fill);
  for (std::size_t i = 0; i < window.kernel.size(); ++i) {
    window.after[i] -= after[i];
    window.before[i] -= before[i];
  }
  return padded;
}

/// The largest value of each window, and its place in the plane. For each of the last axes, `rows` has a matrix with
/// the places of one window in each row.
Vals best_in_windows(auto& c, const Vals& rows) {
  const auto x = c.input();
  const std::int64_t first = x.rank() - rows.count();
  auto places = full(c, {1, 1}, 0, int64);
  for (std::int64_t axis = first; const Val own : rows) {
    const auto both = unsqueeze(places * x.size(axis++), {1, 3}) + unsqueeze(own, {1});
    places = reshape(both, {places.size(0) * own.size(0), places.size(1) * own.size(1)});
  }
  const auto windows = gather(flattened(x, first), first, places);
  const auto best = gather_elements(expand(places, windows.shape()), -1, arg_extreme("Max", windows, -1));
  return {reshape(reduce_extreme("Max", windows, {first + 1}, false), c.shape()), reshape(best, c.shape())};
}

/// `MaxPool` takes no int64, and a double would lose digits. A place in the padding repeats the window's first own one.
Vals max_pool_of_int64(auto& c, const Window& window) {
  Vals rows;
  for (std::int64_t i = 0; i < window.rank(); ++i) {
    const std::int64_t axis = i - window.rank();
    const Expr dilation = window.dilation[i];
    const Val places = window_indices(c, c.size(axis), window.kernel[i], window.stride[i], dilation) - window.before[i];
    const Val starts = narrow(places, 1, 0, 1);
    const Val first = where(lt(starts, 0), apply("Mod", {starts, dilation}), starts);
    rows.push_back(where(le(0, places) & lt(places, c.input().size(axis)), places, first));
  }
  return best_in_windows(c, rows);
}

Vals max_pool(auto& c) {
  Window window = pooling_window(c);
  if (c.dtype() == int64) return max_pool_of_int64(c, window);
  const auto image = c.input();
  const bool has_batch = image.rank() > window.rank() + 1;
  auto x = has_batch ? image : unsqueeze(image, {0});
  // ONNX Runtime takes no padding as long as the kernel, which a dilated one may have.
  const bool is_too_wide = !std::ranges::equal(window.after, window.kernel, std::less());
  const Ints margins = is_too_wide ? window.before : Ints(window.kernel.size(), 0);
  if (is_too_wide) x = prepadded(x, window, margins, Ints(window.after), extreme(x.dtype(), false));
  const Shape shape = has_batch ? c.shape() : chained(Shape(1, 1), c.shape());
  Types types{{x.dtype(), shape}};
  if (c.needs(1)) types.push_back({int64, shape});
  Vals results = c.graph().ops("MaxPool", {x}, window_attributes(window), types);
  if (c.needs(1)) {
    // ONNX counts through the whole padded tensor, and PyTorch within one plane of the input.
    Val rest = results[1];
    results[1] = scalar(c, 0);
    for (std::int64_t axis = -1; axis >= -window.rank(); --axis) {
      const Val place = apply("Mod", {rest, x.size(axis)}) - margins[margins.count() + axis];
      results[1] = results[1] + place * product(image.shape().from(image.rank() + axis + 1));
      rest = rest / x.size(axis);
    }
  }
  for (Val& result : results) result = has_batch ? result : squeeze(result, {0});
  return results;
}

/// Of a batch.
Val averaged(auto& c, Val x) {
  Window window = pooling_window(c);
  bool counts_padding = c.flag("count_include_pad") || c.has("divisor_override");
  if (!c.has("divisor_override") && counts_padding && window.after != window.before) {
    // What `ceil_mode` adds never counts.
    x = prepadded(x, window, Ints(window.before), Ints(window.before), 0);
    counts_padding = false;
  }
  Attributes attributes = window_attributes(window);
  attributes.emplace_back("count_include_pad", counts_padding);
  const Val means = x.graph().op("AveragePool", {x}, attributes);
  if (!c.has("divisor_override")) return means;
  return means * (static_cast<double>(count_elements(window.kernel)) / c.real("divisor_override"));
}

/// Windows along one axis, each as a row of places. One that is shorter than the row repeats its nearest place.
struct Windows {
  Val places;
  Val is_own;   ///< False for a repeated place.
  Val lengths;  ///< A column.
};

template <class = void>
Windows adaptive_windows(Builder<>& graph, const Expr& size, const Expr& count) {
  const Val i = unsqueeze(iota(graph, count), {1});
  const Val starts = i * size / count;
  const Val ends = (i * size + (size + count - 1)) / count;
  const Val places = starts + iota(graph, count == 1 ? size : quotient(size + count - 1, at_least(count, 1)) + 1);
  return {where(lt(places, ends), places, ends - 1), lt(places, ends), ends - starts};
}

/// A matrix as a value that broadcasts along `axis` and the next of a tensor of `rank`.
template <class = void>
Val along_two(Val matrix, std::int64_t axis, std::int64_t rank) {
  return unsqueeze(matrix, axes_between(2, rank - axis));
}

/// A product with a matrix of weights would be shorter, but would spread a NaN or an infinity to every window.
template <class = void>
Val window_means(Val x, std::int64_t axis, const Windows& windows) {
  const Val items = gather(x, axis, windows.places);
  const Val sums = reduce("Sum", where(along_two(windows.is_own, axis, items.rank()), items, 0), {axis + 1});
  return sums / along(cast(squeeze(windows.lengths, {1}), x.dtype()), axis, x.rank());
}

Val adaptive_average(auto& c) {
  auto x = c.input();
  const std::int64_t first = x.rank() - spatial_rank(c.name());
  const Shape wanted = c.shape().from(first);
  if (wanted == Shape(wanted.size(), 1)) {
    const bool has_channels = first == 2 && !c.graph().may_be_zero(x.size(1));
    return has_channels && x.dtype() != float64 ? c.graph().op("GlobalAveragePool", {x})
                                                : mean_over(x, axes_between(first, x.rank()), true);
  }
  Ints kernel;
  for (std::int64_t axis = first; axis < x.rank(); ++axis) {
    const auto size = x.size(axis).integer();
    const auto count = c.size(axis).integer();
    if (size && count > 0 && *size % *count == 0) kernel.push_back(*size / *count);
  }
  if (kernel == Ints(wanted.size(), 1)) return x;
  if (kernel.size() == wanted.size()) {
    return batched(x, kernel.count(), c.shape(), [&](Val batch) {
      return c.graph().op("AveragePool", {batch}, {{"kernel_shape", kernel}, {"strides", kernel}});
    });
  }
  for (std::int64_t axis = first; axis < x.rank(); ++axis) {
    const Expr& count = c.size(axis);
    if (count != x.size(axis))
      x = window_means(cast(x, precise_dtype(x.dtype())), axis, adaptive_windows(c, x.size(axis), count));
  }
  return x;
}

Vals adaptive_max(auto& c) {
  Vals places;
  for (std::int64_t axis = c.rank() - spatial_rank(c.name()); axis < c.rank(); ++axis)
    places.push_back(adaptive_windows(c, c.input().size(axis), c.size(axis)).places);
  return best_in_windows(c, places);
}

/// Writes or adds each value at its index within a plane.
template <class = void>
Val unpooled(Val values, Val indices, const Shape& shape, std::int64_t spatial, std::string_view reduction) {
  const std::int64_t first = values.rank() - spatial;
  const Val planes = flattened(full(values.graph(), shape, 0, values.dtype()), first);
  return reshape(scatter_elements(planes, first, flattened(indices, first), flattened(values, first), reduction),
                 shape);
}

template <class C>
void add_pooling(Table<C>& table) {
  table.add("max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices",
            max_pool<C>);
  table.add("avg_pool1d avg_pool2d avg_pool3d", [](C& c) {
    return batched(c.input(), spatial_rank(c.name()), c.shape(), [&](Val x) { return averaged(c, x); });
  });
  table.add("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d",
            adaptive_average<C>);
  table.add("adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", adaptive_max<C>);
  table.add("max_unpool2d max_unpool3d",
            [](C& c) { return unpooled(c.input(), c.tensor("indices"), c.shape(), spatial_rank(c.name()), "none"); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
