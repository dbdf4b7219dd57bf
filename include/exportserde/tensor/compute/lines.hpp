// A tensor as the lines that a reduction, a scan or a sort works on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "exportserde/tensor/compute/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// Each line has all the elements along some axes, for one position on the other axes.
template <class T>
class Lines {
 public:
  Lines(Meter& meter, const Tensor& x, const Ints& axes) : order_(chained(other_axes(axes, rank_of(x)), axes)) {
    const Tensor moved = permuted(x, order_);
    outer_ = sizes_of(moved).before(rank_of(x) - axes.count());
    count_ = meter.admit(outer_);
    items_ = numbers<T>(meter, moved);
    length_ = static_cast<std::size_t>(count_elements(sizes_of(moved).from(outer_.count())));
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] std::vector<T>& items() { return items_; }
  std::span<T> operator[](std::size_t line) { return std::span(items_).subspan(line * length_, length_); }

  /// One result for each line, as a tensor that keeps the axes of the lines with the length 1.
  template <class Result>
  [[nodiscard]] Tensor one_each(ScalarType dtype, const std::vector<Result>& results) const {
    Ints sizes = outer_;
    sizes.resize(order_.size(), 1);
    return permuted(tensor_of(dtype, sizes, results), inverse_order(order_));
  }

  /// One result for each item of lines along a single axis, in the shape of the tensor.
  template <class Result>
  [[nodiscard]] Tensor in_place(ScalarType dtype, const std::vector<Result>& results) const {
    const Ints sizes = chained(outer_, Ints(1, static_cast<std::int64_t>(length_)));
    return permuted(tensor_of(dtype, sizes, results), inverse_order(order_));
  }

 private:
  Ints order_;
  Ints outer_;
  std::size_t count_ = 0;
  std::size_t length_ = 0;
  std::vector<T> items_;
};

/// The two results of a kernel that also tells where it found each value.
struct WithIndices {
  Tensor values;
  Tensor indices;
};

enum class Order : std::uint8_t { rising, falling };

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
