// The 16-bit floats.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "exportserde/core/bytes.hpp"
#include "exportserde/schema/tensor_meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A 16-bit float with this many bits of fraction: 10 in float16, 7 in bfloat16.
class HalfFormat {
 public:
  explicit HalfFormat(ScalarType dtype) : fraction_(dtype == ScalarType::HALF ? 10 : 7) {}

  [[nodiscard]] double decode(int bits) const {
    if (fraction_ == 7) return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);  // A float's upper half.
    const int exponent = (bits & 0x7FFF) >> fraction_;
    const int digits = (bits & (unit() - 1)) + (exponent != 0 ? unit() : 0);
    double value = std::ldexp(digits, (std::max)(exponent, 1) - bias() - fraction_);
    if ((bits & 0x7FFF) >= infinity()) value = (bits & 0x7FFF) == infinity() ? HUGE_VAL : std::nan("");
    return bits >= 0x8000 ? -value : value;
  }

  template <class = void>
  [[nodiscard]] std::vector<float> decode_all(ByteView bytes) const {
    std::vector<float> numbers(bytes.size() / 2);
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = static_cast<float>(decode(load_le<std::uint16_t>(&bytes[2 * i])));
    return numbers;
  }

  /// Rounds to the nearest, and a tie to the even.
  [[nodiscard]] std::uint16_t encode(double value) const {
    int bits = std::isnan(value) ? infinity() + unit() / 2 : infinity();
    if (std::isfinite(value)) {
      const int exponent = (std::max)(value == 0 ? -bias() : std::ilogb(value), 1 - bias());
      const auto digits = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), fraction_ - exponent)));
      bits = (std::min)((exponent + bias() - 1) * unit() + digits, infinity());
    }
    return static_cast<std::uint16_t>(bits + (std::signbit(value) ? 0x8000 : 0));
  }

 private:
  [[nodiscard]] int unit() const { return 1 << fraction_; }
  [[nodiscard]] int bias() const { return (1 << (14 - fraction_)) - 1; }
  [[nodiscard]] int infinity() const { return 0x8000 - unit(); }

  int fraction_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
