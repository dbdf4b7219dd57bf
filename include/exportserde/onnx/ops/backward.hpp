// Lowerings of the backward operators that are part of Core ATen.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/onnx/ops/normalization.hpp"
#include "exportserde/onnx/ops/pooling.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// What a convolution with `window` passes back to an input of `shape`.
template <class = void>
Val convolution_input_gradient(Val gradient, Val weight, const Window& window, std::int64_t groups,
                               const Shape& shape) {
  Window bare = window;
  bare.before = bare.after = Ints(window.kernel.size(), 0);
  Shape covered = shape.before(2);
  Shape before;
  Shape after;
  for (std::size_t i = 0; i < window.kernel.size(); ++i) {
    covered.push_back((gradient.shape()[i + 2] - 1) * window.stride[i] + window.reach(i));
    before.emplace_back(0);
    after.push_back(at_least(shape[i + 2] + window.before[i] - covered.back(), 0));
  }
  Val x = pad(transposed_convolution(gradient, weight, {}, bare, groups, bare.before).shaped(covered), before, after);
  for (std::size_t i = 0; i < window.kernel.size(); ++i)
    x = narrow(x, static_cast<std::int64_t>(i) + 2, window.before[i], shape[i + 2]);
  return x;
}

/// The weight's gradient is a convolution of `image` with `gradient` as the kernel, and with the batch as channels.
template <class = void>
Val convolution_weight_gradient(Val image, Val gradient, const Window& window, std::int64_t groups,
                                const Shape& shape) {
  const Shape spatial = image.shape().from(2);
  const Val grouped = reshape(image, chained({image.size(0), groups, shape[1]}, spatial));
  const Val rows = reshape(swap_axes(grouped, 0, 2), chained({shape[1], image.size(0) * groups}, spatial));
  const Attributes attributes{{"dilations", window.stride},
                              {"group", groups},
                              {"pads", chained(window.before, window.after)},
                              {"strides", window.dilation}};
  Shape reached{shape[1], shape[0]};
  for (std::size_t i = 0; i < spatial.size(); ++i) {
    const Expr span = (gradient.shape()[i + 2] - 1) * window.stride[i] + 1;
    reached.push_back(quotient(spatial[i] + window.before[i] + window.after[i] - span, window.dilation[i]) + 1);
  }
  Val x = image.graph().op("Conv", {rows, swap_axes(gradient, 0, 1)}, attributes).shaped(reached);
  for (std::size_t i = 0; i < spatial.size(); ++i) x = narrow(x, static_cast<std::int64_t>(i) + 2, 0, window.kernel[i]);
  return swap_axes(x, 0, 1);
}

Vals convolution_backward(auto& c) {
  const auto gradient = c.tensor("grad_output");
  const auto x = c.tensor("input");
  const auto weight = c.tensor("weight");
  const Window window = window_of(c, kernel_of(weight), {1});
  const std::int64_t groups = c.integer("groups");
  const Val for_bias = reduce("Sum", gradient, other_axes({1}, gradient.rank()));
  if (!c.flag("transposed")) {
    return {convolution_input_gradient(gradient, weight, window, groups, x.shape()),
            convolution_weight_gradient(x, gradient, window, groups, weight.shape()), for_bias};
  }
  Shape reached = x.shape().before(2);
  for (std::size_t i = 0; i < window.kernel.size(); ++i) {
    reached.push_back(quotient(gradient.shape()[i + 2] + 2 * window.before[i] - window.reach(i), window.stride[i]) + 1);
  }
  Val for_input = plain_convolution(gradient, weight, {}, window, groups).shaped(reached);
  for (std::int64_t axis = 2; axis < x.rank(); ++axis) for_input = narrow(for_input, axis, 0, x.size(axis));
  return {for_input, convolution_weight_gradient(gradient, x, window, groups, weight.shape()), for_bias};
}

/// Shares out each item of `x` along an axis among the places of its window, in an axis of `size`.
template <class = void>
Val spread_over_windows(Val x, std::int64_t axis, const Windows& windows, const Expr& size) {
  const auto aligned = [&](Val matrix) { return along_two(matrix, axis, x.rank() + 1); };
  const Val shares = where(aligned(windows.is_own), unsqueeze(x, {axis + 1}) / aligned(windows.lengths), 0);
  const Shape shape = shape_with(x, axis, {product(windows.places.shape())});
  const Val places = expand(along(flattened(windows.places), axis, x.rank()), shape);
  const Val zeros = full(x.graph(), shape_with(x, axis, {size}), 0, x.dtype());
  return scatter_elements(zeros, axis, places, reshape(shares, shape), "add");
}

Val average_pool_backward(auto& c) {
  const Window window = pooling_window(c);
  auto x = c.input("grad_output");
  for (std::int64_t i = 0; i < window.rank(); ++i) {
    const std::int64_t axis = x.rank() - window.rank() + i;
    const Expr& size = c.size(axis);
    const auto starts = unsqueeze(iota(c, x.size(axis)), {1}) * window.stride[i] - window.before[i];
    const auto places = starts + iota(c, window.kernel[i]);
    const std::int64_t counted = c.flag("count_include_pad") ? window.before[i] : 0;
    const auto lengths = minimum(starts + window.kernel[i], size + counted) - maximum(starts, -counted);
    const auto inside = clip(places, 0, size - 1);
    const Windows windows{inside, eq(inside, places), c.has("divisor_override") ? full(c, {1, 1}, 1, int64) : lengths};
    x = spread_over_windows(x, axis, windows, size);
  }
  return x / c.real("divisor_override", 1);
}

Val adaptive_average_backward(auto& c) {
  auto x = c.input("grad_output");
  for (std::int64_t axis = x.rank() - spatial_rank(c.name()); axis < x.rank(); ++axis)
    x = spread_over_windows(x, axis, adaptive_windows(c, c.size(axis), x.size(axis)), c.size(axis));
  return x;
}

Val embedding_backward(auto& c) {
  const auto indices = flattened(c.tensor("indices", int64));
  auto rows = reshape(c.input("grad_output"), {indices.size(0), c.size(1)});
  if (c.flag("scale_grad_by_freq")) {
    const auto counts = scatter_elements(full(c, {c.size(0)}, 0, c.dtype()), 0, indices, scalar(c, 1), "add");
    rows = rows / unsqueeze(gather(counts, 0, indices), {1});
  }
  rows = where(unsqueeze(eq(indices, c.number("padding_idx")), {1}), 0, rows);
  return scatter_rows(full(c, c.shape(), 0, c.dtype()), unsqueeze(indices, {1}), rows, "add");
}

/// What a normalization over `axes` passes back, from the gradient of its `normal` output.
template <class = void>
Val normalization_gradient(Val gradient, Val normal, Val inverse_deviation, const Ints& axes) {
  return (gradient - reduce("Mean", gradient, axes, true) - normal * reduce("Mean", gradient * normal, axes, true)) *
         inverse_deviation;
}

Vals layer_norm_backward(auto& c) {
  const auto gradient = c.tensor("grad_out");
  const std::int64_t first = gradient.rank() - c.numbers("normalized_shape").count();
  const Ints axes = axes_between(first, gradient.rank());
  const Shape kept = chained(gradient.shape().before(first), Shape(axes.size(), 1));
  const auto scale = reshape(c.tensor("rstd"), kept);
  const auto normal = (c.tensor("input") - reshape(c.tensor("mean"), kept)) * scale;
  return {normalization_gradient(c.has("weight") ? gradient * c.tensor("weight") : gradient, normal, scale, axes),
          reduce("Sum", gradient * normal, axes_between(0, first)), reduce("Sum", gradient, axes_between(0, first))};
}

Vals group_norm_backward(auto& c) {
  const auto gradient = c.tensor("grad_out");
  const std::int64_t groups = c.integer("group");
  const auto scale = unsqueeze(c.tensor("rstd"), {2});
  const auto normal = (in_groups(c.tensor("input"), groups) - unsqueeze(c.tensor("mean"), {2})) * scale;
  const auto weighted = c.has("weight") ? gradient * along(c.tensor("weight"), 1, gradient.rank()) : gradient;
  const Ints axes = other_axes({1}, gradient.rank());
  return {reshape(normalization_gradient(in_groups(weighted, groups), normal, scale, {2}), gradient.shape()),
          reduce("Sum", gradient * reshape(normal, gradient.shape()), axes), reduce("Sum", gradient, axes)};
}

template <class C>
void add_backward(Table<C>& table) {
  table.add("convolution_backward", convolution_backward<C>);
  table.add("avg_pool2d_backward avg_pool3d_backward", average_pool_backward<C>);
  table.add("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward", adaptive_average_backward<C>);
  table.add("max_pool2d_with_indices_backward max_pool3d_with_indices_backward", [](C& c) {
    return unpooled(c.input("grad_output"), c.tensor("indices"), c.shape(), spatial_rank(c.name()), "add");
  });
  table.add("embedding_dense_backward", embedding_backward<C>);
  table.add("native_layer_norm_backward", layer_norm_backward<C>);
  table.add("native_group_norm_backward", group_norm_backward<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
