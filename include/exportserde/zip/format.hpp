// The constants of the ZIP format (PKWARE's APPNOTE) that the reader and the writer share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::zip {

inline constexpr std::uint32_t local_signature = 0x04034B50;
inline constexpr std::uint32_t central_signature = 0x02014B50;
inline constexpr std::uint32_t end_signature = 0x06054B50;
inline constexpr std::uint32_t end64_signature = 0x06064B50;
inline constexpr std::uint32_t locator_signature = 0x07064B50;

// Without the names, extra fields and comments that follow.
inline constexpr std::size_t local_size = 30;
inline constexpr std::size_t central_size = 46;
inline constexpr std::size_t end_size = 22;
inline constexpr std::size_t end64_size = 56;
inline constexpr std::size_t locator_size = 20;

inline constexpr std::uint16_t stored = 0;
inline constexpr std::uint16_t deflated = 8;

inline constexpr std::uint16_t encrypted_flag = 0x0001;
inline constexpr std::uint16_t descriptor_flag = 0x0008;
inline constexpr std::uint16_t utf8_flag = 0x0800;

inline constexpr std::uint16_t zip64_extra_id = 0x0001;
/// In a 32-bit size or offset: the real one is in the ZIP64 extra field.
inline constexpr std::uint32_t see_zip64 = 0xFFFFFFFF;

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::zip
