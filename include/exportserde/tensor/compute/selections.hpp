// Some elements of a tensor, by their offsets: copying them out, and writing to them. Each index is checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "exportserde/core/ranges.hpp"
#include "exportserde/tensor/compute/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// The place of each element of a view, in row-major order and counted in elements.
template <class = void>
Wholes offsets_of(Meter& meter, const Ints& sizes, const Ints& strides, std::int64_t first = 0) {
  Wholes offsets = large_vector(meter.admit(sizes), first);
  std::size_t filled = offsets.empty() ? 0 : 1;
  for (std::size_t axis = sizes.size(); axis-- > 0 && filled != 0;) {
    const std::size_t block = filled;
    const std::int64_t stride = strides[axis];
    for (const std::size_t end = block * static_cast<std::size_t>(sizes[axis]); filled < end; ++filled)
      offsets[filled] = offsets[filled - block] + stride;
  }
  return offsets;
}

/// Those of a tensor without elements may be any numbers, with which offsets would overflow.
inline Ints strides_of(const Tensor& x) { return x.numel() == 0 ? Ints(x.sizes.size(), 0) : Ints(x.strides); }

/// Whether an index may count from the end.
enum class Negative : std::uint8_t { refused, wraps };

/// Indices into an axis of this size and stride. They have the sizes of the selection.
struct IndexedAxis {
  Tensor indices;
  std::int64_t size;
  std::int64_t stride;
  Negative negative;
};

/// The offset of a position is what `strides` and each subscript add for it. They are held as runs without a gap, each
/// of which starts at the sum of an outer and an inner offset.
template <class = void>
class Selection {
 public:
  Selection(Meter& meter, const Ints& sizes, const Ints& strides, const CheckedList<IndexedAxis>& subscripts = {},
            std::int64_t start = 0)
      : sizes_(sizes) {
    const auto varies = [&](std::int64_t axis) {
      const auto moves = [&](const IndexedAxis& each) {
        return each.indices.strides[static_cast<std::size_t>(axis)] != 0;
      };
      return sizes[axis] != 1 && ranges::any_of(subscripts, moves);
    };
    const bool is_empty = count_elements(sizes) == 0;
    std::int64_t first = 0;
    std::int64_t last = sizes.count();
    for (; last > 0 && !varies(last - 1) && (is_empty || sizes[last - 1] == 1 || strides[last - 1] == run_); --last)
      run_ *= is_empty ? 0 : sizes[last - 1];
    while (first + 1 < last && !varies(first)) ++first;
    inner_ = offsets_of(meter, sizes.between(first, last), strides.between(first, last));
    for (IndexedAxis subscript : subscripts) {
      subscript.indices.sizes = sizes.between(first, last);
      subscript.indices.strides = Ints(subscript.indices.strides).between(first, last);
      add_steps(meter, subscript);
    }
    if (!is_empty) outer_ = offsets_of(meter, sizes.before(first), strides.before(first), start);
    meter.spend({std::ssize(outer_), std::ssize(inner_)}, 4 * Meter::steps_per_element);
  }

  [[nodiscard]] const Ints& sizes() const { return sizes_; }
  [[nodiscard]] std::size_t run() const { return static_cast<std::size_t>(run_); }

  template <class Take>
  void for_each_start(Take take) const {
    for (const std::int64_t outer : outer_) {
      for (const std::int64_t inner : inner_) take(static_cast<std::size_t>(outer + inner));
    }
  }

  /// A new tensor of these elements of `x`.
  [[nodiscard]] Tensor picked_from(Meter& meter, const Tensor& x) const {
    Tensor result = meter.allocate(x.dtype, sizes_);
    const Loan loan = loan_of(x);
    const std::size_t size = element_size(x.dtype);
    for_each_start(
        [size, bytes = run() * size, from = loan.bytes.data(), to = data_of(result)](std::size_t start) mutable {
          copy_run(std::exchange(to, to + bytes), from + start * size, bytes);
        });
    check_unchanged(*x.storage);
    return result;
  }

  /// Writes `values` to these elements of `whole`, which must be writable and have another storage.
  void write(Meter& meter, const Tensor& whole, const Tensor& values) const {
    const Tensor dense = contiguous(meter, expanded(values, sizes_));
    meter.spend(sizes_, Meter::steps_per_element);
    const Loan loan = loan_of(dense);
    const std::size_t size = element_size(whole.dtype);
    for_each_start(
        [size, bytes = run() * size, from = loan.bytes.data(), to = data_of(whole)](std::size_t start) mutable {
          copy_run(to + start * size, std::exchange(from, from + bytes), bytes);
        });
    check_unchanged(*dense.storage);
  }

 private:
  /// A copy of a size that the compiler knows is one instruction.
  static void copy_run(std::byte* to, const std::byte* from, std::size_t bytes) {
    switch (bytes) {
      case 2: std::memcpy(to, from, 2); break;
      case 4: std::memcpy(to, from, 4); break;
      case 8: std::memcpy(to, from, 8); break;
      default: std::memcpy(to, from, bytes);
    }
  }

  void add_steps(Meter& meter, const IndexedAxis& subscript) {
    require(!is_real(subscript.indices.dtype), "indices must be integers");
    NumberReader<std::int64_t> reader(meter, subscript.indices);
    NumberBlock<std::int64_t> block;
    for (std::size_t done = 0; done < inner_.size();) {
      for (const std::int64_t given : reader.read(block, inner_.size() - done)) {
        const std::int64_t index = given < 0 && subscript.negative == Negative::wraps ? given + subscript.size : given;
        if (index < 0 || index >= subscript.size)
          fail(ErrorCode::invalid_argument, {"the index ", given, " is outside an axis of ", subscript.size});
        inner_[done++] += index * subscript.stride;
      }
    }
  }

  Ints sizes_;
  std::int64_t run_ = 1;
  Wholes outer_;
  Wholes inner_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
