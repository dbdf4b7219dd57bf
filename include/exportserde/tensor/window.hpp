// The sliding window of a convolution or a pooling.
#pragma once

#include <cstdint>

#include "exportserde/core/checked.hpp"
#include "exportserde/core/checked_list.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Each member has an item for each spatial axis.
struct Window {
  Ints kernel{};
  Ints stride{};
  Ints dilation{};
  Ints before{};
  Ints after{};

  [[nodiscard]] std::int64_t rank() const { return kernel.count(); }
  /// How many elements it spans along an axis.
  [[nodiscard]] std::int64_t reach(std::int64_t i) const {
    return checked_add(checked_multiply(kernel[i] - 1, dilation[i]), 1);
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
