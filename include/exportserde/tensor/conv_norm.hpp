// The weights with which a convolution gives the result of the batch normalization after it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "exportserde/core/checked_list.hpp"
#include "exportserde/tensor/cast.hpp"
#include "exportserde/tensor/derived.hpp"
#include "exportserde/tensor/elements.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
struct ConvNorm {
  Tensor kernel{};
  std::optional<Tensor> bias{};
  bool is_transposed = false;
  std::int64_t groups = 1;
  std::optional<Tensor> scale{};
  std::optional<Tensor> shift{};
  Tensor mean{};
  Tensor variance{};
  double epsilon = 0;

  /// It is computed when it is read.
  [[nodiscard]] Tensor fused_kernel(ScalarType dtype) const {
    check();
    return derived_tensor(dtype, kernel.sizes, [*this, dtype](Write take) { scale_kernel(dtype, take); });
  }

  [[nodiscard]] Tensor fused_bias(ScalarType dtype) const {
    check();
    const std::vector<double> by = factors();
    const std::vector<double> centres = elements<double>(mean);
    const std::vector<double> shifts = numbers_or(shift, 0);
    std::vector<double> biases = numbers_or(bias, 0);
    for (std::size_t i = 0; i < biases.size(); ++i) biases[i] = (biases[i] - centres[i]) * by[i] + shifts[i];
    return tensor_of(dtype, {mean.numel()}, biases);
  }

  /// Whether a dtype of 16 bits has the range for the fused tensors. A tiny variance makes them large, and the huge one
  /// of raw data makes them tiny.
  [[nodiscard]] bool fits(ScalarType dtype) const {
    if (element_size(dtype) > 2) return true;
    return survives_cast(fused_kernel(float32), dtype) && survives_cast(fused_bias(float32), dtype) &&
           (dtype != ScalarType::HALF || !has_vanishing_channel());
  }

 private:
  void check() const {
    const Ints sizes = kernel.sizes;
    const std::int64_t channels = is_transposed ? checked_multiply(sizes[1], groups) : sizes[0];
    bool agree = groups > 0 && sizes.count() > 2 && sizes[0] % groups == 0;
    for (const std::optional<Tensor>& each : {bias, scale, shift, std::optional(mean), std::optional(variance)})
      agree = agree && (!each || each->numel() == channels);
    if (!agree) fail(ErrorCode::malformed, {"the tensors of a batch normalization differ in size"});
    check_readable(kernel);
    packed_size(kernel, {});
  }

  [[nodiscard]] std::vector<double> numbers_or(const std::optional<Tensor>& tensor, double otherwise) const {
    return tensor ? elements<double>(*tensor) : std::vector<double>(static_cast<std::size_t>(mean.numel()), otherwise);
  }

  /// What each channel is multiplied by.
  [[nodiscard]] std::vector<double> factors() const {
    const std::vector<double> variances = elements<double>(variance);
    std::vector<double> all = numbers_or(scale, 1);
    for (std::size_t i = 0; i < all.size(); ++i) all[i] /= std::sqrt(variances[i] + epsilon);
    return all;
  }

  /// A kernel has the axes (output, input of the group); a transposed one has (input, output of the group).
  [[nodiscard]] std::int64_t channel_of(std::int64_t row, std::int64_t column) const {
    return is_transposed ? row / (kernel.sizes[0] / groups) * kernel.sizes[1] + column : row;
  }

  [[nodiscard]] bool has_vanishing_channel() const {
    const CheckedList<double> weights = elements<double>(fused_kernel(float32), counted_before);
    CheckedList<double> largest(static_cast<std::size_t>(mean.numel()));
    for (std::int64_t i = 0; i < weights.count(); ++i) {
      const std::int64_t pair = i / (weights.count() / kernel.sizes[0] / kernel.sizes[1]);
      double& most = largest[channel_of(pair / kernel.sizes[1], pair % kernel.sizes[1])];
      most = (std::max)(most, std::abs(weights[i]));
    }
    return ranges::any_of(largest, vanishes_in_half);
  }

  void scale_kernel(ScalarType dtype, Write take) const {
    if (kernel.numel() == 0) return;
    const CheckedList<double> by = factors();
    const std::int64_t rows = kernel.sizes[0];
    const std::int64_t columns = kernel.sizes[1];
    const std::int64_t taps = kernel.numel() / rows / columns;
    const Loan held = borrow(*kernel.storage);  // Or else a derived storage would be made again for each row.
    Tensor part = kernel;
    part.storage = Blob(held.bytes, nullptr);
    part.sizes[0] = 1;
    for (std::int64_t row = 0; row < rows; ++row) {
      part.storage_offset = kernel.storage_offset + row * kernel.strides[0];
      std::vector<double> weights = elements<double>(part);
      double* weight = weights.data();
      for (std::int64_t column = 0; column < columns; ++column) {
        const double factor = by[channel_of(row, column)];
        for (std::int64_t tap = 0; tap < taps; ++tap) *weight++ *= factor;
      }
      take(tensor_of(dtype, part.sizes, weights).bytes());
    }
    check_unchanged(*kernel.storage);
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
