// Floating-point numbers as Python spells them.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <version>

#include "exportserde/core/version.hpp"

#ifndef __cpp_lib_to_chars
#include <locale>
#include <sstream>
#endif

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Python's `repr`: the shortest digits that read back the same, as in `2.0`, `0.0001`, `1e-05`, `1e+16` and `inf`.
template <class Real>
std::string real_text(Real value) {
  std::array<char, 32> room{};
  const char* const end =
      std::to_chars(room.data(), room.data() + room.size(), value, std::chars_format::scientific).ptr;
  const std::string_view scientific(room.data(), static_cast<std::size_t>(end - room.data()));
  const std::size_t mark = scientific.find('e');
  if (mark == std::string_view::npos) return std::string(scientific.ends_with("inf") ? scientific : "nan");

  std::size_t exponent = 0;
  std::from_chars(room.data() + mark + 2, end, exponent);
  const bool is_small = scientific[mark + 1] == '-';
  if (exponent > (is_small ? 4U : 15U)) return std::string(scientific);

  std::string digits;
  for (const char c : scientific.substr(0, mark)) {
    if (c != '-' && c != '.') digits += c;
  }
  std::string text = scientific[0] == '-' ? "-" : "";
  if (is_small) return text.append("0.").append(exponent - 1, '0').append(digits);
  if (digits.size() < exponent + 2) digits.resize(exponent + 2, '0');
  return text.append(digits, 0, exponent + 1).append(".").append(digits, exponent + 1);
}

/// The value of a decimal number, or nothing if `text` is not one or a double cannot hold it.
inline std::optional<double> parse_real(std::string_view text) {
  double value = 0;
#ifdef __cpp_lib_to_chars
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return {};
#else  // libc++ before 20 has no from_chars for doubles, and its streams call a subnormal number a failure.
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  const bool failed = !(stream >> value) && (value == 0 || value > 1 || value < -1);
  if (failed || !stream.eof()) return {};
#endif
  return value;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
