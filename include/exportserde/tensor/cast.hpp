// Converting a tensor to another dtype, when its elements are read and not before.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "exportserde/tensor/derived.hpp"
#include "exportserde/tensor/dtype_kinds.hpp"
#include "exportserde/tensor/elements.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// An 8-bit float is left out, since such a weight means something only together with its scale.
constexpr bool can_cast(ScalarType from, ScalarType to) { return has_plain_elements(from) && has_plain_elements(to); }

/// Calls `function(numbers)` with the elements of a contiguous tensor, a few at a time.
template <class Function>
void for_each_batch(const Tensor& tensor, Function function) {
  constexpr std::int64_t batch_size = 1 << 14;
  const std::int64_t count = tensor.numel();
  Tensor batch{.dtype = tensor.dtype, .strides = {1}, .storage = tensor.storage};
  for (std::int64_t start = 0; start < count; start += batch_size) {
    batch.storage_offset = tensor.storage_offset + start;
    batch.sizes = {(std::min)(batch_size, count - start)};
    function(elements<double>(batch));
  }
}

/// Whether a cast of a contiguous tensor does no more than round: no float overflows, and no integer changes.
inline bool survives_cast(const Tensor& tensor, ScalarType dtype) {
  const bool is_to_float = is_real(dtype);
  if (is_to_float && element_size(dtype) > element_size(tensor.dtype)) return true;
  bool survives = true;
  for_each_batch(tensor, [&](const std::vector<double>& before) {
    const std::vector<double> after = elements<double>(tensor_of(dtype, {std::ssize(before)}, before));
    for (std::size_t i = 0; i < before.size(); ++i) {
      survives = survives && (is_to_float ? std::isinf(after[i]) == std::isinf(before[i]) : after[i] == before[i]);
      // A double holds the integers up to this.
      survives = survives && (tensor.dtype != ScalarType::LONG || std::abs(before[i]) < 0x1p53);
    }
  });
  return survives;
}

/// A contiguous tensor in another dtype. Each element is rounded once: to the nearest, and a tie to the even.
template <class = void>
Tensor cast_to(const Tensor& tensor, ScalarType dtype) {
  return derived_tensor(dtype, tensor.sizes, [tensor, dtype] {
    Bytes all;
    all.reserve(bytes_for(tensor.numel(), dtype));
    for_each_batch(tensor, [&](const std::vector<double>& numbers) {
      append(all, tensor_of(dtype, {std::ssize(numbers)}, numbers).bytes());
    });
    return all;
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
