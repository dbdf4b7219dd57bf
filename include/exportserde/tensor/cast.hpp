// Converting a tensor to another dtype, when its elements are read and not before.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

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

/// The elements are made for each pass over them, so the casts of a whole model are never in memory together.
template <class = void>
class CastSource final : public BlobSource {
 public:
  CastSource(Tensor source, ScalarType dtype) : source_(std::move(source)), dtype_(dtype) {}

  [[nodiscard]] std::size_t size() const override { return bytes_for(source_.numel(), dtype_); }

  [[nodiscard]] ByteView unchecked_bytes() const override {
    const std::scoped_lock lock(mutex_);
    if (!kept_.owner) kept_ = cast();
    return kept_.bytes;
  }

  [[nodiscard]] Loan borrow() const override {
    const std::scoped_lock lock(mutex_);
    return kept_.owner ? kept_ : cast();
  }

 private:
  [[nodiscard]] Loan cast() const {
    const auto all = std::make_shared<Bytes>();
    all->reserve(size());
    for_each_batch(source_, [&](const std::vector<double>& numbers) {
      append(*all, tensor_of(dtype_, {std::ssize(numbers)}, numbers).bytes());
    });
    return {*all, all};
  }

  Tensor source_;
  ScalarType dtype_;
  mutable std::mutex mutex_;
  mutable Loan kept_;
};

/// A contiguous tensor in another dtype. Each element is rounded once: to the nearest, and a tie to the even.
template <class = void>
Tensor cast_to(const Tensor& tensor, ScalarType dtype) {
  return make_tensor(dtype, tensor.sizes, BlobAccess::make(std::make_shared<const CastSource<>>(tensor, dtype)));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
