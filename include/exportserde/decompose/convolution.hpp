// Convolutions, and the operators that move between pixels and channels.
#pragma once

#include <cstdint>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// Runs `step` on a batch, which it makes of an input that has only channels and `spatial` axes.
template <class = void>
Proxies on_a_batch(Proxy x, std::int64_t spatial, FunctionRef<Proxies(Proxy)> step) {
  if (x.rank() > spatial + 1) return step(x);
  Proxies results = step(unsqueeze(x, {0}));
  for (Proxy& each : results) each = squeeze(each, {0});
  return results;
}

template <class = void>
Shape as_sizes(const Ints& numbers) {
  return {numbers.begin(), numbers.end()};
}

/// Where the window has more padding after than before, as `"same"` may need, the rest is added to the input.
template <class = void>
Proxy convolved(Proxy x, Proxy weight, Proxy bias, const Window& window, const Expr& groups) {
  Shape rest;
  for (std::int64_t i = 0; i < window.rank(); ++i) rest.emplace_back(window.after[i] - window.before[i]);
  return emit("convolution", {pad(x, Shape(rest.size(), 0), rest), weight, bias, window.stride, window.before,
                              window.dilation, false, Ints(rest.size(), 0), groups});
}

template <class = void>
Proxy convolved_backwards(Proxy x, Proxy weight, Proxy bias, const Window& window, const Expr& groups,
                          const Ints& extra) {
  return emit("convolution", {x, weight, bias, window.stride, window.before, window.dilation, true, extra, groups});
}

Proxies convolution(auto& c) {
  const Window window = convolution_window(c);
  return on_a_batch(c.input(), window.rank(), [&](Proxy x) -> Proxies {
    if (!c.flag("transposed") && !c.name().starts_with("conv_transpose"))
      return {convolved(x, c.input("weight"), c.optional("bias"), window, c.number("groups"))};
    const Ints extra = c.per_axis("output_padding", window.rank(), {0});
    return {convolved_backwards(x, c.input("weight"), c.optional("bias"), window, c.number("groups"), extra)};
  });
}

/// Gives the last axes of `x` the sizes `split`, puts those in `order`, and joins them into the sizes `joint`.
template <class = void>
Proxy shuffled(Proxy x, std::int64_t first, const Shape& split, const Ints& order, const Shape& joint) {
  Ints whole = axes_between(0, first);
  for (const std::int64_t axis : order) whole.push_back(first + axis);
  const Shape outer = x.shape().before(first);
  return reshape(transpose(reshape(x, chained(outer, split)), whole), chained(outer, joint));
}

Proxy pixel_shuffle(auto& c) {
  const Proxy x = c.input();
  const Expr factor = c.number(1);
  const Expr channels = quotient(x.size(-3), factor * factor);
  return shuffled(x, x.rank() - 3, {channels, factor, factor, x.size(-2), x.size(-1)}, {0, 3, 1, 4, 2},
                  {channels, x.size(-2) * factor, x.size(-1) * factor});
}

Proxy pixel_unshuffle(auto& c) {
  const Proxy x = c.input();
  const Expr factor = c.number(1);
  const Expr height = quotient(x.size(-2), factor);
  const Expr width = quotient(x.size(-1), factor);
  return shuffled(x, x.rank() - 3, {x.size(-3), height, factor, width, factor}, {0, 2, 4, 1, 3},
                  {x.size(-3) * factor * factor, height, width});
}

/// The places in a padded and flattened image that each window covers, with a column for each window.
Proxy column_places(auto& c, const Window& window, const Shape& image) {
  const auto along_axis = [&](std::int64_t i) {
    return window_places(c, window.kernel[i], window_count(window, i, image[i]), window.dilation[i], window.stride[i]);
  };
  const Proxy places =
      unsqueeze(along_axis(0) * (image[1] + 2 * window.before[1]), {1, 3}) + unsqueeze(along_axis(1), {1});
  return reshape(places, {places.size(0) * places.size(1), places.size(2) * places.size(3)});
}

Proxy im2col(auto& c) {
  const Window window = window_of(c, c.per_axis("kernel_size", 2, {}), {1});
  const Proxy x = c.input();
  const std::int64_t first = x.rank() - 2;
  const Proxy planes = flattened(pad(x, as_sizes(window.before), as_sizes(window.after)), first);
  return aten("flatten.using_ints",
              {take(planes, first, column_places(c, window, x.shape().from(first))), first - 1, first});
}

Proxy col2im(auto& c) {
  const Window window = window_of(c, c.per_axis("kernel_size", 2, {}), {1});
  const Proxy x = c.input();
  const Shape image = c.numbers("output_size");
  const Shape padded{image[0] + 2 * window.before[0], image[1] + 2 * window.before[1]};
  const Shape outer =
      chained(x.shape().before(x.rank() - 2), Shape(1, quotient(x.size(-2), product(as_sizes(window.kernel)))));
  const Proxy places = flattened(column_places(c, window, image));
  const Proxy zeros = full(c, chained(outer, Shape(1, product(padded))), 0, c.dtype());
  const Proxy sums = scatter_slices(zeros, -1, places, reshape(x, chained(outer, places.shape())), "sum");
  return narrow(narrow(reshape(sums, chained(outer, padded)), -2, window.before[0], image[0]), -1, window.before[1],
                image[1]);
}

template <class C>
void add_convolutions(FormulaTable<C>& table) {
  table.add(
      "convolution _convolution conv1d conv2d conv3d conv1d.padding conv2d.padding conv3d.padding conv_transpose1d "
      "conv_transpose2d.input conv_transpose3d.input",
      has_own_layout, convolution<C>);
  table.add("pixel_shuffle", complex_too | keeps_format, pixel_shuffle<C>);
  table.add("pixel_unshuffle", complex_too | keeps_format, pixel_unshuffle<C>);
  table.add("channel_shuffle native_channel_shuffle", complex_too | keeps_format, [](C& c) {
    const Proxy x = c.input();
    const Expr groups = c.number("groups");
    return shuffled(x, 1, {groups, quotient(x.size(1), groups), product(x.shape().from(2))}, {1, 0, 2},
                    x.shape().from(1));
  });
  table.add("im2col", complex_too, im2col<C>);
  table.add("col2im", col2im<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
