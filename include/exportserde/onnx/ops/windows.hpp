// Lowerings of convolutions and pooling.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "exportserde/core/ranges.hpp"
#include "exportserde/onnx/ops/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

template <class = void>
Attributes window_attributes(const Window& window) {
  Attributes attributes{
      {"kernel_shape", window.kernel}, {"pads", chained(window.before, window.after)}, {"strides", window.stride}};
  if (window.dilation != Ints(window.kernel.size(), 1)) attributes.push_back({"dilations", window.dilation});
  return attributes;
}

/// ONNX Runtime takes `output_padding` only below the stride. A larger one first eats the padding, and the places that
/// are then left have only the bias.
Val transposed_convolution(auto& c, Window window) {
  Ints extra = c.integers("output_padding");
  Shape beyond(extra.size(), 0);
  for (std::size_t i = 0; i < extra.size(); ++i) {
    if (extra[i] < window.stride[i]) continue;
    const std::int64_t eaten = (std::min)(extra[i], window.after[i]);
    window.after[i] -= eaten;
    beyond[i] = std::exchange(extra[i], 0) - eaten;
  }
  Attributes attributes = window_attributes(window);
  attributes.push_back({"group", c.integer("groups")});
  attributes.push_back({"output_padding", extra});
  const bool is_whole = beyond == Shape(extra.size(), 0);
  const Val y =
      c.graph().op("ConvTranspose", {c.input(), c.input("weight"), is_whole ? c.optional("bias") : Val()}, attributes);
  if (is_whole) return y;
  Shape shape = c.shape();
  for (std::size_t i = 0; i < beyond.size(); ++i) shape[2 + i] = shape[2 + i] - beyond[i];
  const Val padded = pad(y.shaped(shape), {}, beyond);
  return c.has("bias") ? padded + along(c.input("bias"), 1, c.rank()) : padded;
}

Val convolution(auto& c) {
  const Window window = convolution_window(c);
  if (c.flag("transposed")) return transposed_convolution(c, window);
  const Vals inputs{c.input(), c.input("weight"), c.optional("bias")};
  Attributes attributes = window_attributes(window);
  attributes.push_back({"group", c.integer("groups")});
  return c.graph().op("Conv", inputs, attributes);
}

Val col2im(auto& c) {
  const Window window = window_of(c, c.integers("kernel_size"), {});
  const Attributes attributes{
      {"dilations", window.dilation}, {"pads", chained(window.before, window.after)}, {"strides", window.stride}};
  return c.graph().op("Col2Im", {c.input(), size_vector(c, c.shape().from(2)), c.graph().ints(window.kernel)},
                      attributes);
}

Val deformable_convolution(auto& c) {
  const auto pair = [&](std::string_view name) {
    return Ints{c.integer(std::string_view(concat({name, "_h"}))), c.integer(std::string_view(concat({name, "_w"})))};
  };
  const Attributes attributes{{"dilations", pair("dilation")},
                              {"group", c.integer("groups")},
                              {"offset_group", c.integer("offset_groups")},
                              {"pads", chained(pair("pad"), pair("pad"))},
                              {"strides", pair("stride")}};
  const Val mask = c.flag("use_mask") ? c.input("mask") : Val();
  return c.graph().op("DeformConv", {c.input(), c.input("weight"), c.input("offset"), c.input("bias"), mask},
                      attributes);
}

/// Moves the padding from the window into the input.
template <class = void>
Val prepadded(Val x, Window& window, const Ints& before, const Ints& after, const ValOrNumber& fill) {
  const Val padded = pad(x, {before.begin(), before.end()}, {after.begin(), after.end()}, fill);
  for (std::size_t i = 0; i < window.kernel.size(); ++i) {
    window.after[i] -= after[i];
    window.before[i] -= before[i];
  }
  return padded;
}

/// Runtimes disagree on `ceil_mode`, so the window has it as padding.
Vals max_pool(auto& c) {
  Window window = pooling_window(c);
  const Val image = c.input();
  // ONNX Runtime takes no padding as long as the kernel, which a dilated one may have.
  const bool is_too_wide = !ranges::equal(window.after, window.kernel, std::less());
  const Ints margins = is_too_wide ? window.before : Ints(window.kernel.size(), 0);
  const Val x = is_too_wide ? prepadded(image, window, margins, Ints(window.after), lowest(image.dtype())) : image;
  Types types{{x.dtype(), c.shape()}};
  if (c.needs(1)) types.push_back({int64, c.shape()});
  Vals results = c.graph().ops("MaxPool", {x}, window_attributes(window), types);
  if (!c.needs(1)) return results;
  // ONNX counts through the whole padded tensor, and PyTorch within one plane of the input.
  Val rest = std::exchange(results[1], scalar(c, 0));
  for (std::int64_t axis = -1; axis >= -window.rank(); --axis) {
    const Val place = apply("Mod", {rest, x.size(axis)}) - margins[margins.count() + axis];
    results[1] = results[1] + place * product(image.shape().from(image.rank() + axis + 1));
    rest = rest / x.size(axis);
  }
  return results;
}

Val average_pool(auto& c) {
  Val x = c.input();
  Window window = pooling_window(c);
  bool counts_padding = c.flag("count_include_pad") || c.has("divisor_override");
  if (!c.has("divisor_override") && counts_padding && window.after != window.before) {
    // What `ceil_mode` adds never counts.
    x = prepadded(x, window, Ints(window.before), Ints(window.before), 0);
    counts_padding = false;
  }
  Attributes attributes = window_attributes(window);
  attributes.push_back({"count_include_pad", counts_padding});
  const Val means = x.graph().op("AveragePool", {x}, attributes);
  if (!c.has("divisor_override")) return means;
  return means * (static_cast<double>(count_elements(window.kernel)) / c.real("divisor_override"));
}

template <class C>
void add_windows(LoweringTable<C>& table) {
  using T = const TracedCall<>;
  table.add("convolution", convolution<C>);
  table.add("torchvision::deform_conv2d", deformable_convolution<C>);
  table.add("col2im", col2im<C>, [](T& c, std::int64_t) { return c.first_rank() == 3; });
  table.add(
      "pixel_shuffle",
      [](C& c) { return c.graph().op("DepthToSpace", {c.input()}, {{"blocksize", c.integer(1)}, {"mode", "CRD"}}); },
      [](T& c, std::int64_t) { return c.first_rank() == 4 && is_real(c.dtype()); });
  table.add("max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices",
            max_pool<C>,
            [](T& c, std::int64_t) { return c.first_rank() == spatial_rank(c.name()) + 2 && c.dtype() != int64; });
  table.add("avg_pool1d avg_pool2d avg_pool3d", average_pool<C>,
            [](T& c, std::int64_t) { return c.first_rank() == spatial_rank(c.name()) + 2; });
  table.add(
      "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d",
      [](C& c) { return c.graph().op("GlobalAveragePool", {c.input()}); },
      [](T& c, std::int64_t) {
        const bool has_channels =
            c.first_rank() == spatial_rank(c.name()) + 2 && !c.facts().may_be_zero(c.tensor(0).size(1));
        return has_channels && c.dtype() != float64 &&
               c.numbers("output_size") == Shape(c.numbers("output_size").size(), 1);
      });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
