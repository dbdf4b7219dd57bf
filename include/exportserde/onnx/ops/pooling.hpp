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
inline std::int64_t spatial_rank(std::string_view name) { return name.at(name.find_first_of("123")) - '0'; }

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

Vals max_pool(auto& c) {
  Window window = pooling_window(c);
  const auto image = c.input();
  const bool has_batch = image.rank() > window.rank() + 1;
  auto x = has_batch ? image : unsqueeze(image, {0});
  // ONNX Runtime takes no padding as long as the kernel, which a dilated one may have.
  const bool is_too_wide = !std::ranges::equal(window.after, window.kernel, std::less());
  const Ints margins = is_too_wide ? window.before : Ints(window.kernel.size(), 0);
  if (is_too_wide) x = prepadded(x, window, margins, Ints(window.after), extreme(x.dtype(), false));
  const Shape shape = has_batch ? c.shape() : chained<Expr>({1}, c.shape());
  std::vector<Type> types{{x.dtype(), shape}};
  if (c.needs(1)) types.push_back({int64, shape});
  Vals results = c.graph().ops("MaxPool", {x}, window_attributes(window), types);
  if (c.needs(1)) {
    // ONNX counts through the whole padded tensor, and PyTorch within one plane of the input.
    Val rest = results[1];
    results[1] = scalar(c, 0);
    for (std::int64_t axis = -1; axis >= -window.rank(); --axis) {
      const Val place = apply("Mod", {rest, x.size(axis)}) - *(margins.end() + axis);
      results[1] = results[1] + place * product(sizes_between(image.shape(), image.rank() + axis + 1));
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

/// Window `i` of `count` covers the places from `starts[i]` on, below `ends[i]`. Both are columns.
struct Spans {
  Val starts;
  Val ends;
};

template <class = void>
Spans adaptive_spans(Builder<>& graph, const Expr& size, const Expr& count) {
  const Val i = unsqueeze(iota(graph, count), {1});
  return {i * size / count, (i * size + (size + count - 1)) / count};
}

/// A row for each span, with 1 at the places of `size` that it covers.
template <class = void>
Val coverage(const Spans& spans, const Expr& size, ScalarType dtype) {
  const Val places = iota(spans.starts.graph(), size);
  return cast(le(spans.starts, places) & lt(places, spans.ends), dtype);
}

template <class = void>
Val averaging_matrix(Builder<>& graph, const Expr& size, const Expr& count, ScalarType dtype) {
  const Spans spans = adaptive_spans(graph, size, count);
  return coverage(spans, size, dtype) / cast(spans.ends - spans.starts, dtype);
}

/// Multiplies one axis by a matrix that has a row for each of its items.
template <class = void>
Val mix_axis(Val x, std::int64_t axis, Val matrix) {
  return move_axis(matmul(move_axis(x, axis, -1), matrix), -1, axis);
}

Val adaptive_average(auto& c) {
  auto x = c.input();
  const std::int64_t first = x.rank() - spatial_rank(c.name());
  const Shape wanted = sizes_between(c.shape(), first);
  if (wanted == Shape(wanted.size(), 1)) {
    return first == 2 && x.dtype() != float64 ? c.graph().op("GlobalAveragePool", {x})
                                              : reduce("Mean", x, axes_between(first, x.rank()), true);
  }
  Ints kernel;
  for (std::int64_t axis = first; axis < x.rank(); ++axis) {
    const auto size = x.size(axis).integer();
    const auto count = c.size(axis).integer();
    if (size && count > 0 && *size % *count == 0) kernel.push_back(*size / *count);
  }
  if (kernel == Ints(wanted.size(), 1)) return x;
  if (kernel.size() == wanted.size()) {
    return batched(x, std::ssize(kernel), c.shape(), [&](Val batch) {
      return c.graph().op("AveragePool", {batch}, {{"kernel_shape", kernel}, {"strides", kernel}});
    });
  }
  for (std::int64_t axis = first; axis < x.rank(); ++axis) {
    const Expr& count = c.size(axis);
    if (count != x.size(axis))
      x = mix_axis(x, axis, swap_axes(averaging_matrix(c, x.size(axis), count, x.dtype()), 0, 1));
  }
  return x;
}

/// Lists the places in each window, where a short window repeats its last, and takes the best of those.
Vals adaptive_max(auto& c) {
  const auto x = c.input();
  const std::int64_t first = x.rank() - spatial_rank(c.name());
  auto places = full(c, {1, 1}, 0, int64);
  for (std::int64_t axis = first; axis < x.rank(); ++axis) {
    const Expr& count = c.size(axis);
    const Expr longest = count == 1 ? x.size(axis) : quotient(x.size(axis) + count - 1, count) + 1;
    const Spans spans = adaptive_spans(c, x.size(axis), count);
    const auto own = minimum(spans.starts + iota(c, longest), spans.ends - 1);
    const auto both = unsqueeze(places * x.size(axis), {1, 3}) + unsqueeze(own, {1});
    places = reshape(both, {places.size(0) * count, places.size(1) * longest});
  }
  const auto windows = gather(flattened(x, first), first, places);
  const auto best = arg_extreme(windows, -1, true, true);
  return in_result_shape(
      c, {reduce("Max", windows, {first + 1}), gather_elements(expand(places, windows.shape()), -1, best)});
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
