// Lowerings of convolutions, and of the operators that move between pixels and channels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/onnx/ops/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The shape of a sliding window, with an item for each spatial axis.
struct Window {
  Ints kernel{};
  Ints stride{};
  Ints dilation{};
  Ints before{};
  Ints after{};

  [[nodiscard]] std::int64_t rank() const { return kernel.count(); }
  /// How many elements it spans along an axis.
  [[nodiscard]] std::int64_t reach(std::size_t i) const {
    return checked_add(checked_multiply(kernel[i] - 1, dilation[i]), 1);
  }
};

template <class = void>
Attributes window_attributes(const Window& window) {
  Attributes attributes{
      {"kernel_shape", window.kernel}, {"pads", chained(window.before, window.after)}, {"strides", window.stride}};
  if (window.dilation != Ints(window.kernel.size(), 1)) attributes.emplace_back("dilations", window.dilation);
  return attributes;
}

Window window_of(auto& c, const Ints& kernel, const Ints& default_stride) {
  const std::int64_t rank = kernel.count();
  Window window{kernel, c.per_axis("stride", rank, default_stride), c.per_axis("dilation", rank, {1})};
  const bool is_named = c.has("padding") && c.operand("padding").argument->is(as_string);
  window.before = window.after = is_named ? Ints(kernel.size(), 0) : c.per_axis("padding", rank, {0});
  for (std::size_t i = 0; is_named && c.text("padding") == "same" && i < kernel.size(); ++i) {
    window.before[i] = (window.reach(i) - 1) / 2;
    window.after[i] = window.reach(i) - 1 - window.before[i];
  }
  return window;
}

template <class = void>
Ints kernel_of(Val weight) {
  Ints kernel;
  for (const Expr& size : weight.shape().from(2)) kernel.push_back(fixed(size));
  return kernel;
}

/// Runs `lower` on a batch, which it makes of an input that has `spatial` axes and channels only.
template <class Lower>
Val batched(Val x, std::int64_t spatial, const Shape& result, Lower lower) {
  if (x.rank() > spatial + 1) return lower(x).shaped(result);
  return squeeze(lower(unsqueeze(x, {0})).shaped(chained(Shape(1, 1), result)), {0});
}

/// `extra` is PyTorch's `output_padding`. ONNX Runtime takes it only below the stride, so it first eats the padding.
template <class = void>
Val transposed_convolution(Val x, Val weight, Val bias, Window window, std::int64_t groups, Ints extra) {
  for (std::size_t i = 0; i < extra.size(); ++i) {
    const std::int64_t eaten = extra[i] < window.stride[i] ? 0 : (std::min)(extra[i], window.after[i]);
    extra[i] -= eaten;
    window.after[i] -= eaten;
  }
  Attributes attributes = window_attributes(window);
  attributes.emplace_back("group", groups);
  attributes.emplace_back("output_padding", extra);
  return x.graph().op("ConvTranspose", {x, weight, bias}, attributes);
}

template <class = void>
Val plain_convolution(Val x, Val weight, Val bias, const Window& window, std::int64_t groups) {
  Attributes attributes = window_attributes(window);
  attributes.emplace_back("group", groups);
  return x.graph().op("Conv", {x, weight, bias}, attributes);
}

Val convolution(auto& c) {
  const auto weight = c.input("weight");
  const Window window = window_of(c, kernel_of(weight), {1});
  return batched(c.input(), window.rank(), c.shape(), [&](Val x) {
    if (!c.flag("transposed") && !c.name().starts_with("conv_transpose")) {
      return plain_convolution(x, weight, c.optional("bias"), window, c.integer("groups"));
    }
    const Ints extra = c.per_axis("output_padding", window.rank(), {0});
    return transposed_convolution(x, weight, c.optional("bias"), window, c.integer("groups"), extra);
  });
}

/// Gives the last axes of `x` the sizes `split`, puts those in `order`, and joins them as the result has them.
Val shuffled(auto& c, std::int64_t first, const Shape& split, const Ints& order) {
  const auto x = c.input();
  Ints whole = axes_between(0, first);
  for (const std::int64_t axis : order) whole.push_back(first + axis);
  return reshape(transpose(reshape(x, chained(x.shape().before(first), split)), whole), c.shape());
}

Val pixel_shuffle(auto& c) {
  const auto x = c.input();
  const std::int64_t factor = c.integer(1);
  if (x.rank() == 4 && is_real(x.dtype()))
    return c.graph().op("DepthToSpace", {x}, {{"blocksize", factor}, {"mode", "CRD"}});
  const Expr& channels = c.size(-3);
  return shuffled(c, x.rank() - 3, {channels, factor, factor, x.size(-2), x.size(-1)}, {0, 3, 1, 4, 2});
}

Val pixel_unshuffle(auto& c) {
  const auto x = c.input();
  const Shape split{x.size(-3), c.size(-2), c.integer(1), c.size(-1), c.integer(1)};
  return shuffled(c, x.rank() - 3, split, {0, 2, 4, 1, 3});
}

Val channel_shuffle(auto& c) {
  const auto x = c.input();
  const auto groups = c.number("groups");
  return shuffled(c, 1, {groups, quotient(x.size(1), groups), product(x.shape().from(2))}, {1, 0, 2});
}

Val im2col(auto& c) {
  const Window window = window_of(c, c.per_axis("kernel_size", 2, {}), {1});
  const Shape margins(window.before.begin(), window.before.end());
  auto x = pad(c.input(), margins, margins);
  const std::int64_t first = x.rank() - 2;
  for (const std::size_t i : {1U, 0U}) {
    const std::int64_t axis = first + static_cast<std::int64_t>(i);
    const Expr count = quotient(x.size(axis) - window.reach(i), window.stride[i]) + 1;
    x = gather(x, axis, window_indices(c, window.kernel[i], count, window.dilation[i], window.stride[i]));
  }
  return reshape(swap_axes(x, first + 1, first + 2), c.shape());
}

Val col2im(auto& c) {
  const Window window = window_of(c, c.per_axis("kernel_size", 2, {}), {1});
  const Attributes attributes{
      {"dilations", window.dilation}, {"pads", chained(window.before, window.after)}, {"strides", window.stride}};
  const auto image = size_vector(c, c.shape().from(c.rank() - 2));
  return batched(c.input(), 1, c.shape(),
                 [&](Val x) { return c.graph().op("Col2Im", {x, image, c.graph().ints(window.kernel)}, attributes); });
}

template <class C>
void add_convolutions(Table<C>& table) {
  table.add(
      "convolution _convolution conv1d conv2d conv3d conv1d.padding conv2d.padding conv3d.padding conv_transpose1d "
      "conv_transpose2d.input conv_transpose3d.input",
      convolution<C>);
  table.add("pixel_shuffle", pixel_shuffle<C>);
  table.add("pixel_unshuffle", pixel_unshuffle<C>);
  table.add("channel_shuffle native_channel_shuffle", channel_shuffle<C>);
  table.add("im2col", im2col<C>);
  table.add("col2im", col2im<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
