// The kernels that slide a window: convolution and pooling. The caller works out the sizes of the result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/tensor/axes.hpp"
#include "exportserde/tensor/compute/products.hpp"
#include "exportserde/tensor/compute/reductions.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// A view in which the last axes of `x` become the positions of the window, and then the places within it.
template <class = void>
Tensor windows_in(Tensor x, const Window& window, const Ints& counts) {
  const std::int64_t first = rank_of(x) - window.rank();
  require(first >= 0 && counts.count() == window.rank(), "the window does not fit the tensor");
  Ints strides = strides_of(x);
  for (std::int64_t i = 0; i < window.rank(); ++i) {
    const std::int64_t extent = checked_add(checked_multiply(counts[i] - 1, window.stride[i]), window.reach(i));
    require(counts[i] == 0 || extent <= sizes_of(x)[first + i], "the window does not fit the tensor");
    strides.push_back(checked_multiply(strides[first + i], window.dilation[i]));
    strides[first + i] = checked_multiply(strides[first + i], window.stride[i]);
  }
  x.sizes = chained(chained(sizes_of(x).before(first), counts), window.kernel);
  x.strides = std::move(strides);
  check_view(x);
  return x;
}

/// The same for a batch of planes, after padding them.
template <class = void>
Tensor padded_windows(Meter& meter, const Tensor& x, const Window& window, const Ints& counts, const Tensor& fill) {
  require(rank_of(x) == 2 + window.rank(), "the window does not fit the tensor");
  const Ints none(2, 0);
  return windows_in(
      padded(meter, x, chained(none, window.before), chained(none, window.after), cast(meter, fill, x.dtype)), window,
      counts);
}

enum class Slide : std::uint8_t { plain, transposed };

/// A convolution as products of matrices, one for each item of the batch and each group.
template <class T>
class Convolver {
 public:
  /// `counts` are the spatial sizes of the result.
  static Tensor run(Meter& meter, const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                    const Window& window, std::int64_t groups, const Ints& counts, Slide slide) {
    require(groups > 0 && sizes_of(weight)[0] % groups == 0, "the channels do not split into the groups");
    require(window.kernel == sizes_of(weight).from(2) && rank_of(x) == rank_of(weight),
            "the window does not fit the weight");
    const Ints grouped = sizes_of(weight).spliced(0, 1, {groups, weight.sizes[0] / groups});
    const std::int64_t outputs = checked_multiply(groups, grouped[slide == Slide::plain ? 1 : 2]);
    require(x.sizes[1] == checked_multiply(groups, grouped[slide == Slide::plain ? 2 : 1]),
            "the input has other channels than the weight");
    const Tensor kernels =
        expanded(reshaped(meter, for_products(meter, weight), grouped), chained({x.sizes[0]}, grouped));
    const Convolver convolver{meter, window, groups,
                              numbers<T>(meter, expanded(bias.value_or(scalar(int64, 0)), {outputs}))};
    const Ints sizes = chained({x.sizes[0], outputs}, counts);
    if (count_elements(sizes) == 0) return meter.allocate(weight.dtype, sizes);
    if (slide == Slide::plain)
      return convolver.plain(for_products(meter, x), kernels, meter.allocate(weight.dtype, sizes));
    return convolver.transposed(for_products(meter, x), kernels, weight.dtype, sizes);
  }

  Meter& meter;          // NOLINT(*-ref-data-members)
  const Window& window;  // NOLINT(*-ref-data-members)
  std::int64_t groups;
  std::vector<T> biases;

  /// Splits the channels of a tensor into the groups, and moves those of one group behind the next `passed` axes.
  [[nodiscard]] Tensor in_groups(Tensor x, std::int64_t passed) const {
    const std::int64_t channels = x.sizes[1] / groups;
    const Ints strides = strides_of(x);
    x.strides = strides.spliced(1, 1, Ints(1, strides[1] * channels));
    x.sizes = sizes_of(x).spliced(1, 2, {groups, channels});
    return permuted(x, moved_order(rank_of(x), {2}, {2 + passed}));
  }

  [[nodiscard]] Tensor plain(const Tensor& x, const Tensor& kernels, Tensor result) const {
    const Tensor windows = padded_windows(meter, x, window, sizes_of(result).from(2), scalar(int64, 0));
    const MatrixBatch<T> seen(meter, in_groups(windows, window.rank()), 2, 1 + window.rank());
    multiply_rows<T>(meter, {meter, kernels, 2, 1 + window.rank()}, seen,
                     [&](std::size_t row, std::size_t first, std::span<T> sums) {
                       const T bias = biases[row % biases.size()];
                       for (T& sum : sums) sum = Arithmetic<T>::add(sum, bias);
                       store_sums<T>(result, seen.rows(), row, first, sums);
                     });
    return result;
  }

  /// Each element of the input adds a whole window to the result, which is then cropped by the padding.
  [[nodiscard]] Tensor transposed(const Tensor& x, const Tensor& kernels, ScalarType dtype, const Ints& sizes) const {
    const std::int64_t rank = window.rank();
    Ints uncropped = sizes;
    for (std::int64_t i = 0; i < rank; ++i)
      uncropped[2 + i] = checked_add(sizes[2 + i], checked_multiply(2, window.before[i]));
    std::vector<T> all = large_vector<T>(meter.admit(uncropped));
    const auto plane = static_cast<std::size_t>(count_elements(uncropped.from(2)));
    for (std::size_t i = 0; i < all.size() / plane; ++i) std::fill_n(&all[i * plane], plane, biases[i % biases.size()]);
    Tensor whole = make_tensor(wide_dtype(dtype), uncropped, Blob(bytes_at(all.data(), all.size()), nullptr));

    const Tensor targets = windows_in(whole, window, sizes_of(x).from(2));
    const Ints strides = targets.strides;
    const Wholes positions = offsets_of(meter, sizes_of(x).from(2), strides.between(2, 2 + rank));
    const Wholes places = offsets_of(meter, window.kernel, strides.from(2 + rank));
    meter.spend(targets.sizes, Meter::steps_per_element);
    const MatrixBatch<T> weights(meter, permuted(kernels, moved_order(rank + 4, {2}, {rank + 3})), 2, 1);
    multiply_rows<T>(meter, weights, {meter, in_groups(x, rank), 2, 1},
                     [&](std::size_t row, std::size_t first, std::span<T> sums) {
                       T* const start = &all[row / places.size() * plane] + places[row % places.size()];
                       for (std::size_t i = 0; i < sums.size(); ++i)
                         start[positions[first + i]] = Arithmetic<T>::add(start[positions[first + i]], sums[i]);
                     });
    for (std::int64_t i = 0; i < rank; ++i)
      whole = sliced(whole, 2 + i, window.before[i], window.before[i] + sizes[2 + i]);
    return in_dtype(meter, whole, dtype);
  }
};

/// Combines the elements of each window by an operation, for which `fill` changes nothing.
template <class = void>
Tensor pooled(Meter& meter, std::string_view name, const Tensor& x, const Window& window, const Ints& counts,
              const Tensor& fill, ScalarType dtype) {
  const Tensor windows = padded_windows(meter, x, window, counts, fill);
  const Tensor kept = reduced(meter, name, windows, axes_between(rank_of(x), rank_of(windows)), dtype);
  return reshaped(meter, kept, sizes_of(kept).before(rank_of(x)));
}

/// How a pooling averages.
struct Average {
  bool counts_padding = false;
  std::optional<std::int64_t> divisor{};
};

/// The divisors are the sums for a plane of ones.
template <class = void>
Tensor averaged(Meter& meter, const Tensor& x, const Window& window, const Ints& counts, const Average& average) {
  const ScalarType wide = wide_dtype(x.dtype);
  const Tensor sums = pooled(meter, "add", x, window, counts, scalar(int64, 0), wide);
  if (average.divisor) return cast(meter, mapped(meter, "div", sums, scalar(wide, *average.divisor)), x.dtype);
  Ints plane = sizes_of(x).from(2);
  Window rest = window;
  for (std::int64_t i = 0; average.counts_padding && i < window.rank(); ++i) {
    plane[i] = checked_add(plane[i], checked_multiply(2, window.before[i]));
    rest.after[i] -= std::exchange(rest.before[i], 0);
  }
  const Tensor divisors =
      pooled(meter, "add", expanded(scalar(wide, 1), chained(Ints(2, 1), plane)), rest, counts, scalar(wide, 0), wide);
  return cast(meter, mapped(meter, "div", sums, mapped(meter, "maximum", divisors, scalar(wide, 1))), x.dtype);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
