// A tensor as the lines that a reduction, a scan or a sort works on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exportserde/tensor/compute/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// Each line has all the elements along some axes, for one position on the other axes. They are read one at a time.
template <class T>
class Lines {
 public:
  Lines(Meter& meter, const Tensor& x, const Ints& axes)
      : meter_(&meter), order_(chained(other_axes(axes, rank_of(x)), axes)), reader_(meter, permuted(x, order_)) {
    const Ints sizes = reordered(sizes_of(x), order_);
    outer_ = sizes.before(rank_of(x) - axes.count());
    inner_ = sizes.from(outer_.count());
    meter.spend(outer_, 16 * Meter::steps_per_element);
    left_ = static_cast<std::size_t>(count_elements(outer_));
    line_.resize(meter.admit(inner_));
  }

  [[nodiscard]] std::span<T> line() { return line_; }

  /// Reads the next line, if there is one.
  bool next() {
    if (left_ == 0) return false;
    --left_;
    reader_.read(line_);
    return true;
  }

  /// For as many results as each line has elements, or for `count` of them along a single axis.
  template <class Result = T>
  [[nodiscard]] NumberWriter<Result> writer(ScalarType dtype, std::optional<std::int64_t> count = {}) const {
    return {*meter_, dtype, chained(outer_, count ? Ints(1, *count) : inner_)};
  }

  /// What such a writer has, with the axes in their old order.
  template <class Result>
  [[nodiscard]] Tensor result_of(const NumberWriter<Result>& writer) const {
    return permuted(writer.result(), inverse_order(order_));
  }

 private:
  Meter* meter_;
  Ints order_;
  NumberReader<T> reader_;
  Ints outer_;
  Ints inner_;
  std::size_t left_ = 0;
  std::vector<T> line_;
};

enum class Order : std::uint8_t { rising, falling };

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
