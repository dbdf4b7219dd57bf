// The kernels that copy elements of any dtype to other places: joining, padding, flipping and choosing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "exportserde/tensor/compute/selections.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// `x`, or a copy if a write to the disposable storage would change it.
template <class = void>
Tensor safe_from_writes(Meter& meter, const Tensor& x) {
  return meter.is_disposable(x) ? copy_of(meter, x) : x;
}

/// A write to a part of a tensor is lowered to a join with the rest. Where that rest already lies as the result needs
/// it, and is disposable, only the part is written.
template <class = void>
Tensor joined(Meter& meter, const CheckedList<Tensor>& parts, std::int64_t axis) {
  Ints sizes = parts[0].sizes;
  Ints starts;
  sizes[axis] = 0;
  for (const Tensor& part : parts) {
    const bool fits = sizes_of(part).spliced(axis, axis + 1, Ints(1, sizes[axis])) == sizes;
    require(fits && part.dtype == parts[0].dtype, "the tensors to join differ in dtype or on another axis");
    starts.push_back(std::exchange(sizes[axis], checked_add(sizes[axis], sizes_of(part)[axis])));
  }
  const Ints strides = contiguous_strides(sizes);
  const std::size_t bytes = bytes_for(count_elements(sizes), parts[0].dtype);
  const bool is_in_place = meter.is_disposable(parts[0]) && parts[0].storage->size() == bytes;
  Tensor whole =
      is_in_place ? make_tensor(parts[0].dtype, sizes, *parts[0].storage) : meter.allocate(parts[0].dtype, sizes);
  CheckedList<std::pair<Tensor, std::int64_t>> moved;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::int64_t start = starts[i] * strides[axis];
    bool stays = is_in_place && meter.is_disposable(parts[i]) && parts[i].storage_offset == start;
    for (std::size_t k = 0; k < sizes.size(); ++k)
      stays = stays && (parts[i].sizes[k] == 1 || parts[i].strides[k] == strides[k]);
    if (!stays) moved.push_back({is_in_place ? safe_from_writes(meter, parts[i]) : parts[i], start});
  }
  for (const auto& [part, start] : moved) Selection<>(meter, part.sizes, strides, {}, start).write(meter, whole, part);
  return whole;
}

/// Adds copies of `fill`, which has no axes, before and after each axis. A negative amount crops.
template <class = void>
Tensor padded(Meter& meter, Tensor x, const Ints& before, const Ints& after, const Tensor& fill) {
  require(fill.dtype == x.dtype, "the operands must have one dtype");
  const auto added = [](std::int64_t amount) { return amount > 0 ? amount : 0; };
  Ints sizes = x.sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    sizes[i] = checked_add(checked_add(sizes[i], added(before[i])), added(after[i]));
  if (sizes != x.sizes) {
    Tensor whole = copy_of(meter, expanded(fill, sizes));
    std::int64_t start = 0;
    for (std::size_t i = 0; i < sizes.size() && x.numel() != 0; ++i) start += added(before[i]) * whole.strides[i];
    Selection<>(meter, x.sizes, strides_of(whole), {}, start).write(meter, whole, x);
    x = std::move(whole);
  }
  for (std::int64_t i = 0; i < sizes.count(); ++i)
    x = sliced(std::move(x), i, added(checked_multiply(before[i], -1)),
               sizes[i] - added(checked_multiply(after[i], -1)));
  return x;
}

template <class = void>
Tensor flipped(Meter& meter, const Tensor& x, const Ints& axes) {
  if (x.numel() == 0) return x;
  Ints strides = x.strides;
  std::int64_t last = 0;
  for (const std::int64_t axis : axes) {
    last += (sizes_of(x)[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return Selection<>(meter, x.sizes, strides, {}, last).picked_from(meter, x);
}

/// The elements of `a` where the condition holds, and else those of `b`. All three broadcast.
template <class = void>
Tensor chosen(Meter& meter, const Tensor& condition, const Tensor& a, const Tensor& b) {
  require(a.dtype == b.dtype, "the operands must have one dtype");
  if (is_complex(a.dtype)) {
    const Tensor for_parts = reshaped(meter, condition, chained(sizes_of(condition), Ints(1, 1)));
    return from_parts(meter, chosen(meter, for_parts, in_parts(a), in_parts(b)));
  }
  const Ints sizes = broadcast_sizes(condition.sizes, broadcast_sizes(a.sizes, b.sizes));
  const std::size_t size = element_size(a.dtype);
  const ScalarType as_bits = size == 8   ? int64
                             : size == 4 ? ScalarType::INT
                             : size == 2 ? ScalarType::SHORT
                                         : ScalarType::CHAR;
  const auto reader = [&](Tensor x, ScalarType dtype) {
    x.dtype = dtype;
    return NumberReader<std::int64_t>(meter, expanded(std::move(x), sizes));
  };
  NumberWriter<std::int64_t> writer(meter, as_bits, sizes);
  std::array readers{reader(condition, condition.dtype), reader(a, as_bits), reader(b, as_bits)};
  for (std::array<NumberBlock<std::int64_t>, 3> blocks; writer.left() != 0;) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < blocks.size(); ++i) count = readers[i].read(blocks[i], writer.left()).size();
    for (std::size_t i = 0; i < count; ++i) blocks[0][i] = blocks[blocks[0][i] != 0 ? 1 : 2][i];
    writer.write({blocks[0].data(), count});
  }
  Tensor result = writer.result();
  result.dtype = a.dtype;
  return result;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
