// Converting a tensor to another dtype, when its elements are read and not before.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "exportserde/tensor/derived.hpp"
#include "exportserde/tensor/dtype_kinds.hpp"
#include "exportserde/tensor/elements.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// An 8-bit float is left out, since such a weight means something only together with its scale.
constexpr bool can_cast(ScalarType from, ScalarType to) { return has_plain_elements(from) && has_plain_elements(to); }

/// Whether a cast goes between float32 and a float of 16 bits, for which there are fast loops.
constexpr bool is_quick_cast(ScalarType from, ScalarType to) {
  return (from == float32 && is_half(to)) || (is_half(from) && to == float32);
}

template <class = void>
std::vector<double> numbers_in(ScalarType dtype, ByteView bytes) {
  const auto count = static_cast<std::int64_t>(bytes.size() / element_size(dtype));
  return elements<double>(make_tensor(dtype, {count}, Blob(bytes, nullptr)));
}

/// Calls `take` with each batch of the elements in row-major order, and with the same batch in `dtype`. Each element is
/// rounded once: to the nearest, and a tie to the even.
template <class = void>
void for_each_cast_batch(const Tensor& tensor, ScalarType dtype, FunctionRef<void(ByteView, ByteView)> take) {
  const std::size_t size = element_size(tensor.dtype);
  const auto most = static_cast<std::size_t>(std::min<std::int64_t>(tensor.numel(), 1 << 16));
  Bytes room(most * element_size(dtype));
  for_each_block(tensor, {.max_decoded_bytes = endless}, [&](ByteView block) {
    while (!block.empty()) {
      const ByteView batch = block.first((std::min)(block.size(), most * size));
      block = block.subspan(batch.size());
      if (!is_quick_cast(tensor.dtype, dtype)) {
        const std::vector<double> numbers = numbers_in(tensor.dtype, batch);
        take(batch, tensor_of(dtype, {std::ssize(numbers)}, numbers).bytes());
        continue;
      }
      dtype == float32 ? halves::widen(tensor.dtype, batch, room.data()) : halves::narrow(dtype, batch, room.data());
      take(batch, ByteView(room).first(batch.size() / size * element_size(dtype)));
    }
  });
}

/// Whether any float of 16 bits is an infinity or a NaN. It looks at four at a time: adding one to an exponent of all
/// ones carries into the place of the sign.
inline bool has_non_finite(ScalarType dtype, ByteView bytes) {
  constexpr std::uint64_t lanes = 0x0001'0001'0001'0001;
  const std::uint64_t exponent = lanes * (dtype == ScalarType::HALF ? 0x7C00 : 0x7F80);
  const std::uint64_t one = lanes * (dtype == ScalarType::HALF ? 0x0400 : 0x0080);
  std::uint64_t carries = 0;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8))
    carries |= (load_le<std::uint64_t>(bytes.data()) & exponent) + one;
  for (; bytes.size() >= 2; bytes = bytes.subspan(2))
    carries |= (load_le<std::uint16_t>(bytes.data()) & exponent) + one;
  return (carries & lanes * 0x8000) != 0;
}

/// Whether a cast does no more than round: no float overflows, and no integer changes.
template <class = void>
bool survives_cast(const Tensor& tensor, ScalarType dtype) {
  const bool is_to_float = is_real(dtype);
  if (is_to_float && element_size(dtype) > element_size(tensor.dtype)) return true;
  bool survives = true;
  for_each_cast_batch(tensor, dtype, [&](ByteView old_bytes, ByteView new_bytes) {
    if (is_quick_cast(tensor.dtype, dtype) && !has_non_finite(dtype, new_bytes)) return;
    const std::vector<double> before = numbers_in(tensor.dtype, old_bytes);
    const std::vector<double> after = numbers_in(dtype, new_bytes);
    for (std::size_t i = 0; i < before.size(); ++i) {
      survives = survives && (is_to_float ? std::isinf(after[i]) == std::isinf(before[i]) : after[i] == before[i]);
      // A double holds the integers up to this.
      survives = survives && (tensor.dtype != ScalarType::LONG || std::abs(before[i]) < 0x1p53);
    }
  });
  return survives;
}

/// Whether float16 has fewer than all its digits for a magnitude.
constexpr bool vanishes_in_half(double magnitude) { return magnitude > 0 && magnitude < 0x1p-14; }

/// The same for the largest element of a matrix or a kernel. Its middle row usually tells.
template <class = void>
bool matrix_vanishes_in_half(const Tensor& matrix) {
  if (matrix.sizes.size() < 2 || matrix.numel() == 0) return false;
  double largest = 0;
  const auto note = [&](ByteView batch, ByteView) {
    for (const double each : numbers_in(matrix.dtype, batch)) largest = (std::max)(largest, std::abs(each));
  };
  Tensor sample = matrix;
  sample.storage_offset += matrix.sizes[0] / 2 * matrix.strides.at(0);
  sample.sizes[0] = 1;
  for_each_cast_batch(sample, ScalarType::HALF, note);
  if (largest == 0 || vanishes_in_half(largest)) for_each_cast_batch(matrix, ScalarType::HALF, note);
  return vanishes_in_half(largest);
}

template <class = void>
Recipe cast_recipe(const Tensor& tensor, ScalarType dtype) {
  return [=](Write take) { for_each_cast_batch(tensor, dtype, [&](ByteView, ByteView batch) { take(batch); }); };
}

/// A view of a few of its elements, such as one of many stacked experts, converts only those.
template <class = void>
class CastSource final : public DerivedSource<> {
 public:
  CastSource(const Tensor& tensor, ScalarType dtype)
      : DerivedSource(bytes_for(tensor.numel(), dtype), cast_recipe(tensor, dtype), tensor.storage.value_or(Blob())),
        tensor_(tensor),
        dtype_(dtype) {}

  [[nodiscard]] Loan borrow_part(std::size_t offset, std::size_t count) const override {
    const std::size_t each = element_size(dtype_);
    if (offset % each != 0 || count % each != 0) return DerivedSource::borrow_part(offset, count);
    Tensor part = tensor_;
    part.storage_offset += static_cast<std::int64_t>(offset / each);
    part.sizes = {static_cast<std::int64_t>(count / each)};
    part.strides = {1};
    return DerivedSource(count, cast_recipe(part, dtype_)).borrow();
  }

 private:
  Tensor tensor_;
  ScalarType dtype_;
};

/// A contiguous tensor in another dtype.
template <class = void>
Tensor cast_to(const Tensor& tensor, ScalarType dtype) {
  return make_tensor(dtype, tensor.sizes, BlobAccess::make(std::make_shared<const CastSource<>>(tensor, dtype)));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
