// The kernels that slide a window: convolution and pooling. The caller works out the sizes of the result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exportserde/tensor/compute/products.hpp"
#include "exportserde/tensor/window.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

enum class Slide : std::uint8_t { plain, transposed };

/// Where each window lies in a plane of the input.
template <class = void>
class Taps {
 public:
  static constexpr std::int64_t in_padding = -1;
  static constexpr std::int64_t beyond_padding = -2;

  Taps(Meter& meter, const Window& window, const Ints& plane, const Ints& counts, Slide slide)
      : window_(&window), plane_(plane), counts_(counts), slide_(slide), size_(meter.admit(window.kernel)) {
    require(plane.count() == window.rank() && counts.count() == window.rank(), "the window does not fit the tensor");
    meter.spend(chained(counts, window.kernel), Meter::steps_per_element);
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// An offset or one of the two marks for each element of the window at this position of the result.
  [[nodiscard]] Wholes at(std::size_t position) const {
    Wholes taps(size_);
    auto rest = static_cast<std::int64_t>(position);
    std::int64_t stride = 1;
    std::size_t filled = 1;
    for (std::int64_t axis = plane_.count(); axis-- > 0; stride *= plane_[axis]) {
      for (std::int64_t k = window_->kernel[axis]; k-- > 0;) {
        const std::int64_t index = index_of(axis, rest % counts_[axis], k);
        for (std::size_t i = 0; i < filled; ++i) {
          taps[static_cast<std::size_t>(k) * filled + i] =
              index < 0 || taps[i] < 0 ? (std::min)(index, taps[i]) : taps[i] + index * stride;
        }
      }
      filled *= static_cast<std::size_t>(window_->kernel[axis]);
      rest /= counts_[axis];
    }
    return taps;
  }

 private:
  [[nodiscard]] std::int64_t index_of(std::int64_t axis, std::int64_t position, std::int64_t k) const {
    const std::int64_t step = window_->stride[axis];
    const std::int64_t shift = k * window_->dilation[axis] - window_->before[axis];
    if (slide_ == Slide::transposed && (position - shift) % step != 0) return in_padding;
    const std::int64_t index =
        slide_ == Slide::plain ? checked_multiply(position, step) + shift : (position - shift) / step;
    if (index >= 0 && index < plane_[axis]) return index;
    return index - window_->before[axis] < plane_[axis] ? in_padding : beyond_padding;
  }

  const Window* window_;
  Ints plane_;
  Ints counts_;
  Slide slide_;
  std::size_t size_;
};

/// Appends what some windows see of the planes of one group, as a row for each window.
template <class T>
void append_rows(std::vector<T>& rows, const std::vector<Wholes>& windows, std::span<const T> planes,
                 std::size_t count) {
  for (const Wholes& taps : windows) {
    for (std::size_t channel = 0; channel < count; ++channel) {
      const std::span<const T> plane = planes.subspan(channel * (planes.size() / count));
      for (const std::int64_t tap : taps) rows.push_back(tap < 0 ? 0 : plane[static_cast<std::size_t>(tap)]);
    }
  }
}

/// `kernels` has the axes group, output, input, and then the spatial ones. Blocks of windows become the rows of a
/// matrix, which is multiplied with the kernels.
template <class T>
Tensor convolved_in_groups(Meter& meter, const Tensor& x, const Tensor& kernels, const Taps<>& taps,
                           const Ints& sizes) {
  const auto size = [&](std::size_t axis) { return static_cast<std::size_t>(kernels.sizes[axis]); };
  std::vector<T> results(meter.admit(sizes));
  if (results.empty()) return tensor_of(x.dtype, sizes, results);
  meter.spend(chained(sizes, sizes_of(kernels).from(2)), 1);
  meter.spend(chained(sizes.spliced(1, 2, Ints(1, x.sizes[1])), sizes_of(kernels).from(3)), 4);
  const std::vector<T> planes = numbers<T>(meter, x);
  const std::vector<T> weights = numbers<T>(meter, kernels);
  const auto positions = static_cast<std::size_t>(count_elements(sizes.from(2)));
  const std::size_t groups = results.size() / positions / size(1);  // Of all the batch.
  const std::size_t block = std::clamp<std::size_t>((1U << 16U) / (taps.size() * (size(2) + 1)), 4, 256);
  std::vector<T> rows;
  for (std::size_t first = 0; first < positions; first += block) {
    std::vector<Wholes> windows;
    for (std::size_t i = first; i < (std::min)(first + block, positions); ++i) windows.push_back(taps.at(i));
    for (std::size_t group = 0; group < groups; ++group) {
      const auto share = [](const std::vector<T>& all, std::size_t i, std::size_t count) {
        return std::span(all).subspan(i * (all.size() / count), all.size() / count);
      };
      rows.clear();
      append_rows(rows, windows, share(planes, group, groups), size(2));
      multiply_rows<T>({share(weights, group % size(0), size(0)), size(1)}, {rows, windows.size()},
                       std::span(results).subspan(group * size(1) * positions + first), positions);
    }
  }
  return tensor_of(x.dtype, sizes, results);
}

/// With no bias. `counts` are the spatial sizes of the result.
template <class = void>
Tensor convolved(Meter& meter, const Tensor& x, const Tensor& weight, const Window& window, std::int64_t groups,
                 const Ints& counts, Slide slide) {
  require(groups > 0 && sizes_of(weight)[0] % groups == 0, "the channels do not split into the groups");
  require(window.kernel == sizes_of(weight).from(2), "the window does not fit the weight");
  Tensor kernels = reshaped(meter, weight, sizes_of(weight).spliced(0, 1, {groups, weight.sizes[0] / groups}));
  if (slide == Slide::transposed) kernels = permuted(kernels, axes_between(0, rank_of(kernels)).spliced(1, 3, {2, 1}));
  require(sizes_of(x)[1] == checked_multiply(groups, kernels.sizes[2]), "the input has other channels than the weight");
  const Taps<> taps(meter, window, sizes_of(x).from(2), counts, slide);
  const Ints sizes = chained({x.sizes[0], checked_multiply(groups, kernels.sizes[1])}, counts);
  return with_number_type(x.dtype, [&]<class T>(T) { return convolved_in_groups<T>(meter, x, kernels, taps, sizes); });
}

/// How a pooling averages.
struct Average {
  bool counts_padding = false;
  std::optional<std::int64_t> divisor{};
};

/// The average of each window, or else the largest of its elements and `least`.
template <class T>
Tensor pooled(Meter& meter, const Tensor& x, const Window& window, const Ints& counts,
              const std::optional<Average>& average, T least) {
  const Taps<> taps(meter, window, sizes_of(x).from(2), counts, Slide::plain);
  const Ints sizes = chained(sizes_of(x).before(2), counts);
  std::vector<T> results(meter.admit(sizes), average ? 0 : least);
  meter.spend(chained(sizes, window.kernel), 4);
  const std::vector<T> items = numbers<T>(meter, x);
  const auto combine = operation(average ? "add" : "maximum").template of<T>();
  const auto divide = operation("div").template of<T>();
  const auto positions = results.empty() ? 0 : static_cast<std::size_t>(count_elements(counts));
  const auto plane_size = static_cast<std::size_t>(count_elements(sizes_of(x).from(2)));
  for (std::size_t position = 0; position < positions; ++position) {
    const Wholes places = taps.at(position);
    const std::int64_t first_counted = average && average->counts_padding ? Taps<>::in_padding : 0;
    const std::int64_t count = std::ranges::count_if(places, [&](std::int64_t tap) { return tap >= first_counted; });
    for (std::size_t plane = 0; plane < results.size() / positions; ++plane) {
      T& result = results[plane * positions + position];
      for (const std::int64_t tap : places) {
        if (tap >= 0) result = combine(result, items[plane * plane_size + static_cast<std::size_t>(tap)]);
      }
      if (average && count != 0) result = divide(result, static_cast<T>(average->divisor.value_or(count)));
    }
  }
  return tensor_of(x.dtype, sizes, results);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
