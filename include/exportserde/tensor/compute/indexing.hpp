// The kernels that read and write at the places that a tensor of indices gives. Each index is checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/tensor/compute/elementwise.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// Whether an index may count from the end.
enum class Negative : std::uint8_t { refused, wraps };

/// Adds each index, times `stride`, to the offset in its place.
template <class = void>
void add_steps(Meter& meter, Wholes& offsets, const Tensor& indices, std::int64_t size, std::int64_t stride,
               Negative negative) {
  require(!is_real(indices.dtype), "indices must be integers");
  const Wholes given = numbers<std::int64_t>(meter, indices);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const std::int64_t index = given[i] < 0 && negative == Negative::wraps ? given[i] + size : given[i];
    if (index < 0 || index >= size)
      fail(ErrorCode::invalid_argument, {"the index ", given[i], " is outside an axis of ", size});
    offsets[i] = checked_add(offsets[i], checked_multiply(index, stride));
  }
}

/// Some elements of a tensor, by their offsets, and the sizes in which they are arranged.
struct Selection {
  Ints sizes{};
  Wholes offsets{};
};

/// What tensors of one shape select on the axes from `first` on, as in `x[:, a, b]`.
template <class = void>
Selection subscripted(Meter& meter, const Ints& sizes, const Ints& strides, std::int64_t first,
                      const CheckedList<Tensor>& indices) {
  const std::int64_t last = first + indices.count();
  Selection all{sizes.spliced(first, last, indices[0].sizes)};
  all.offsets.reserve(meter.admit(all.sizes));
  Wholes middle(meter.admit(indices[0].sizes));
  for (std::int64_t axis = first; axis < last; ++axis) {
    add_steps(meter, middle, expanded(indices[axis - first], indices[0].sizes), sizes[axis], strides[axis],
              Negative::wraps);
  }
  if (count_elements(all.sizes) == 0) return all;
  const Wholes inner = offsets_of(meter, sizes.from(last), strides.from(last));
  for (const std::int64_t outer : offsets_of(meter, sizes.before(first), strides.before(first))) {
    for (const std::int64_t row : middle) {
      for (const std::int64_t item : inner) all.offsets.push_back(outer + row + item);
    }
  }
  return all;
}

/// What `gather` selects: each index replaces its own position along one axis.
template <class = void>
Selection along(Meter& meter, const Ints& sizes, Ints strides, std::int64_t axis, const Tensor& indices) {
  if (indices.numel() == 0) return {indices.sizes};
  require(rank_of(indices) == sizes.count(), "the indices must have the rank of the tensor");
  for (const std::int64_t other : other_axes({axis}, sizes.count()))
    require(sizes_of(indices)[other] <= sizes[other], "the indices are longer than the tensor on another axis");
  const std::int64_t stride = std::exchange(strides[axis], 0);
  Selection all{indices.sizes, offsets_of(meter, indices.sizes, strides)};
  add_steps(meter, all.offsets, indices, sizes[axis], stride, Negative::refused);
  return all;
}

template <class = void>
Tensor indexed(Meter& meter, const Tensor& x, std::int64_t first, const CheckedList<Tensor>& indices) {
  const Selection all = subscripted(meter, x.sizes, x.strides, first, indices);
  return picked(x, all.sizes, all.offsets);
}

template <class = void>
Tensor gathered(Meter& meter, const Tensor& x, std::int64_t axis, const Tensor& indices) {
  const Selection all = along(meter, x.sizes, x.strides, axis, indices);
  return picked(x, all.sizes, all.offsets);
}

/// A copy of `x` with `values` at the places of a selection from that copy. They replace what is there, or are combined
/// with it by the operation of this name.
template <class = void>
Tensor written(Meter& meter, const Tensor& x, const Selection& places, const Tensor& values, std::string_view combine) {
  require(values.dtype == x.dtype, "the operands must have one dtype");
  if (places.offsets.empty()) return x;
  if (combine.empty()) {
    meter.admit(x.sizes);
    Bytes bytes = x.packed(counted_before);
    place(bytes, places.offsets, expanded(values, places.sizes));
    return make_tensor(x.dtype, x.sizes, Blob(std::move(bytes)));
  }
  return with_number_type(x.dtype, [&]<class T>(T) {
    const auto function = operation(combine).template of<T>();
    const std::vector<T> given = numbers<T>(meter, expanded(values, places.sizes));
    std::vector<T> all = numbers<T>(meter, x);
    for (std::size_t i = 0; i < given.size(); ++i) {
      T& target = all[static_cast<std::size_t>(places.offsets[i])];
      target = function(target, given[i]);
    }
    return tensor_of(x.dtype, x.sizes, all);
  });
}

template <class = void>
Tensor put(Meter& meter, const Tensor& x, const CheckedList<Tensor>& indices, const Tensor& values,
           std::string_view combine) {
  if (is_complex(x.dtype)) return from_parts(meter, put(meter, in_parts(x), indices, in_parts(values), combine));
  return written(meter, x, subscripted(meter, x.sizes, contiguous_strides(x.sizes), 0, indices), values, combine);
}

template <class = void>
Tensor scattered(Meter& meter, const Tensor& x, std::int64_t axis, const Tensor& indices, const Tensor& values,
                 std::string_view combine) {
  return written(meter, x, along(meter, x.sizes, contiguous_strides(x.sizes), axis, indices), values, combine);
}

/// A row with the position of each element that is not zero.
template <class = void>
Tensor nonzero(Meter& meter, const Tensor& x) {
  const Wholes holds = numbers<std::int64_t>(meter, cast(meter, x, boolean));
  const Ints sizes{std::ranges::count(holds, 1), rank_of(x)};
  const Wholes strides = contiguous_strides(x.sizes);
  Wholes positions;
  positions.reserve(meter.admit(sizes));
  for (std::size_t i = 0; i < holds.size(); ++i) {
    for (std::size_t axis = 0; holds[i] == 1 && axis < strides.size(); ++axis)
      positions.push_back(static_cast<std::int64_t>(i) / strides[axis] % x.sizes[axis]);
  }
  return tensor_of(int64, sizes, positions);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
