// Converting many floats between 32 and 16 bits, with the processor's help where there is any.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/tensor/narrow_float.hpp"

#if defined(EXPORTSERDE_NEON) && defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace exportserde::inline EXPORTSERDE_ABI::detail::halves {

// Each function converts all of `from` into the room at `to`. Neither needs any alignment. A number is rounded to the
// nearest, and a tie to the even. A NaN stays one, and all twins give it the same bits.

/// Compilers turn a batch of fixed size between local arrays into vector instructions.
template <class From, class To, class Convert>
[[EXPORTSERDE_ALWAYS_INLINE]] inline void convert_each(ByteView from, std::byte* to, Convert convert) {
  std::array<From, 8> batch{};
  std::array<To, 8> converted{};
  for (; from.size() >= sizeof batch; from = from.subspan(sizeof batch), to += sizeof converted) {
    std::memcpy(batch.data(), from.data(), sizeof batch);
    for (std::size_t i = 0; i < batch.size(); ++i) converted[i] = static_cast<To>(convert(batch[i]));
    std::memcpy(to, converted.data(), sizeof converted);
  }
  for (; !from.empty(); from = from.subspan(sizeof(From)), to += sizeof(To)) {
    const auto one = static_cast<To>(convert(load_le<From>(from.data())));
    std::memcpy(to, &one, sizeof one);
  }
}

template <class = void>
void widen_bfloat16(ByteView from, std::byte* to) {
  convert_each<std::uint16_t, std::uint32_t>(from, to, [](std::uint32_t bits) { return bits << 16U; });
}

template <class = void>
void narrow_to_bfloat16(ByteView from, std::byte* to) {
  convert_each<std::uint32_t, std::uint16_t>(from, to, [](std::uint32_t bits) {
    const bool is_nan = static_cast<std::int32_t>(bits & 0x7FFF'FFFFU) > 0x7F80'0000;
    return (is_nan ? bits | 0x40'0000U : bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U;
  });
}

template <class = void>
void widen_float16_portable(ByteView from, std::byte* to) {
  convert_each<std::uint16_t, std::uint32_t>(from, to, [format = NarrowFloat(ScalarType::HALF)](std::uint32_t bits) {
    if ((bits & 0x7FFFU) > 0x7C00U) return (bits & 0x8000U) << 16U | 0x7FC0'0000U | (bits & 0x3FFU) << 13U;
    return std::bit_cast<std::uint32_t>(static_cast<float>(format.decode(bits)));
  });
}

template <class = void>
void narrow_to_float16_portable(ByteView from, std::byte* to) {
  convert_each<std::uint32_t, std::uint16_t>(from, to, [format = NarrowFloat(ScalarType::HALF)](std::uint32_t bits) {
    const std::uint32_t payload = (bits & 0x7FFF'FFFFU) > 0x7F80'0000U ? bits >> 13U & 0x3FFU : 0;
    return format.encode(std::bit_cast<float>(bits)) | payload;
  });
}

// NOLINTBEGIN(portability-simd-intrinsics, *-no-assembler): the portable twins are above
#if defined(EXPORTSERDE_GNU) && defined(__x86_64__)

/// Every processor with AVX2 has F16C, for which Clang 16 cannot ask.
inline bool has_instructions() { return EXPORTSERDE_CPU_SUPPORTS("avx2"); }

// These are assembly, since the header with their intrinsics takes longer to compile than all of this library's.
inline void widen_four(const std::byte* from, std::byte* to) {
  WideWord word{load_le<std::uint64_t>(from), 0};
  EXPORTSERDE_ASSEMBLY volatile("vcvtph2ps %0, %0" : "+x"(word));
  std::memcpy(to, &word, 16);
}

inline void narrow_four(const std::byte* from, std::byte* to) {
  WideWord word{};
  std::memcpy(&word, from, 16);
  EXPORTSERDE_ASSEMBLY volatile("vcvtps2ph {$0, %0, %0|%0, %0, 0}" : "+x"(word));
  std::memcpy(to, &word, 8);
}

#elif defined(EXPORTSERDE_NEON) && defined(__aarch64__)

inline bool has_instructions() { return true; }

inline void widen_four(const std::byte* from, std::byte* to) {
  const float32x4_t wide = vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(reinterpret_cast<const std::uint8_t*>(from))));
  std::memcpy(to, &wide, 16);
}

inline void narrow_four(const std::byte* from, std::byte* to) {
  const float16x4_t narrow = vcvt_f16_f32(vreinterpretq_f32_u8(vld1q_u8(reinterpret_cast<const std::uint8_t*>(from))));
  std::memcpy(to, &narrow, 8);
}

#else

inline bool has_instructions() { return false; }
inline void widen_four(const std::byte* from, std::byte* to) { widen_float16_portable({from, 8}, to); }
inline void narrow_four(const std::byte* from, std::byte* to) { narrow_to_float16_portable({from, 16}, to); }

#endif
// NOLINTEND(portability-simd-intrinsics, *-no-assembler)

/// `dtype` is float16 or bfloat16.
template <class = void>
void widen(ScalarType dtype, ByteView from, std::byte* to) {
  if (dtype == ScalarType::BFLOAT16) return widen_bfloat16(from, to);
  if (has_instructions()) {
    for (; from.size() >= 8; from = from.subspan(8), to += 16) widen_four(from.data(), to);
  }
  widen_float16_portable(from, to);
}

template <class = void>
void narrow(ScalarType dtype, ByteView from, std::byte* to) {
  if (dtype == ScalarType::BFLOAT16) return narrow_to_bfloat16(from, to);
  if (has_instructions()) {
    for (; from.size() >= 16; from = from.subspan(16), to += 8) narrow_four(from.data(), to);
  }
  narrow_to_float16_portable(from, to);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::halves
