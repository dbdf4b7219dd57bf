// The windows that the arguments of convolutions and poolings describe.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/ops/shapes.hpp"
#include "exportserde/tensor/axes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// How often the window fits along its axis `i`, where the input has `size`.
template <class = void>
Expr window_count(const Window& window, std::int64_t i, const Expr& size) {
  return quotient(size + window.before[i] + window.after[i] - window.reach(i), window.stride[i]) + 1;
}

/// The same for a transposed convolution, which adds `extra` elements at the end.
template <class = void>
Expr transposed_window_count(const Window& window, std::int64_t i, const Expr& size, const Expr& extra) {
  return (size - 1) * window.stride[i] + window.reach(i) - 2 * window.before[i] + extra;
}

/// The 2 of `max_pool2d_with_indices`, and 0 if the name has none.
inline std::int64_t spatial_rank(std::string_view name) {
  for (std::size_t i = 0; i + 1 < name.size(); ++i) {
    if (is_digit(name[i]) && name[i + 1] == 'd') return name[i] - '0';
  }
  return 0;
}

/// From the arguments `stride`, `dilation` and `padding`, which may be `"same"` or `"valid"`.
Window window_of(const auto& c, const Ints& kernel, const Ints& default_stride) {
  const std::int64_t rank = kernel.count();
  Window window{kernel, c.per_axis("stride", rank, default_stride), c.per_axis("dilation", rank, {1})};
  const std::string_view named = c.text("padding");
  window.before = window.after = named.empty() ? c.per_axis("padding", rank, {0}) : Ints(kernel.size(), 0);
  for (std::int64_t i = 0; i < rank; ++i) {
    if (kernel[i] < 1 || window.stride[i] < 1 || window.dilation[i] < 1 || window.before[i] < 0)
      fail(ErrorCode::malformed, {"a window needs positive sizes and steps"});
    if (named != "same") continue;
    window.before[i] = (window.reach(i) - 1) / 2;
    window.after[i] = window.reach(i) - 1 - window.before[i];
  }
  return window;
}

/// The kernel is the last axes of the weight, which must be fixed.
Window convolution_window(const auto& c) {
  Ints kernel;
  for (const Expr& size : c.tensor("weight").shape().from(2)) kernel.push_back(fixed(size));
  return window_of(c, kernel, {1});
}

/// `ceil_mode` becomes padding at the end: enough for one more window, unless that would start in the padding.
Window pooling_window(const auto& c) {
  const Ints kernel = c.per_axis("kernel_size", spatial_rank(c.name()), {});
  Window window = window_of(c, kernel, kernel);
  for (std::int64_t i = 0; c.flag("ceil_mode") && i < window.rank(); ++i)
    window.after[i] = (std::min)(window.before[i] + window.stride[i], window.reach(i)) - 1;
  return window;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
