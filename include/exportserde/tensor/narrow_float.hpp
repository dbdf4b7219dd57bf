// The floats of 16 and of 8 bits.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "exportserde/schema/tensor_meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The format of a float that is narrower than float32 and has a sign.
class NarrowFloat {
 public:
  explicit NarrowFloat(ScalarType dtype)
      : form_(form_of(dtype)), least_step_(std::ldexp(1.0, 1 - form_.bias) / unit()) {}

  [[nodiscard]] double largest() const { return decode(form_.largest); }

  [[nodiscard]] double decode(std::uint32_t bits) const {
    const std::uint32_t code = bits & (form_.sign - 1);
    double value = code < unit() ? code * least_step_ : std::bit_cast<double>((code + rebias()) << spare_bits());
    if (code > form_.largest) value = code == form_.overflow && code != form_.nan ? HUGE_VAL : std::nan("");
    if (bits == form_.nan) value = std::nan("");
    return bits >= form_.sign ? -value : value;
  }

  /// Rounds to the nearest, and a tie to the even.
  [[nodiscard]] std::uint16_t encode(double value) const {
    const double magnitude = std::abs(value);
    std::uint64_t code = form_.nan;
    if (magnitude < unit() * least_step_) {
      code = static_cast<std::uint64_t>(std::nearbyint(magnitude / least_step_));
    } else if (!std::isnan(value)) {
      const auto bits = std::bit_cast<std::uint64_t>(magnitude);
      const std::uint64_t below_half = (std::uint64_t{1} << (spare_bits() - 1)) - 1;
      code = ((bits + below_half + (bits >> spare_bits() & 1U)) >> spare_bits()) - rebias();
      if (code > form_.largest) code = form_.overflow;
    }
    const bool has_sign = std::signbit(value) && (code != 0 || form_.nan != form_.sign);
    return static_cast<std::uint16_t>(has_sign ? code | form_.sign : code);
  }

 private:
  /// The last three are codes. A format whose NaN is the sign bit alone has no negative zero.
  struct Form {
    std::uint32_t sign;
    std::uint32_t fraction_bits;
    int bias;
    std::uint32_t largest;
    std::uint32_t overflow;
    std::uint32_t nan;
  };

  static Form form_of(ScalarType dtype) {
    switch (dtype) {
      case ScalarType::HALF: return {0x8000, 10, 15, 0x7BFF, 0x7C00, 0x7E00};
      case ScalarType::FLOAT8E4M3FN: return {0x80, 3, 7, 0x7E, 0x7F, 0x7F};
      case ScalarType::FLOAT8E5M2: return {0x80, 2, 15, 0x7B, 0x7C, 0x7F};
      case ScalarType::FLOAT8E4M3FNUZ: return {0x80, 3, 8, 0x7F, 0x80, 0x80};
      case ScalarType::FLOAT8E5M2FNUZ: return {0x80, 2, 16, 0x7F, 0x80, 0x80};
      default: return {0x8000, 7, 127, 0x7F7F, 0x7F80, 0x7FC0};  // bfloat16
    }
  }

  [[nodiscard]] std::uint32_t unit() const { return 1U << form_.fraction_bits; }
  /// The bits of a double's fraction that this format lacks, and what its exponent has more.
  [[nodiscard]] std::uint32_t spare_bits() const { return 52 - form_.fraction_bits; }
  [[nodiscard]] std::uint64_t rebias() const { return static_cast<std::uint64_t>(1023 - form_.bias) * unit(); }

  Form form_;
  double least_step_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
