// Devices as PyTorch spells them.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/schema/tensor_meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// `cpu` or `cuda:0`.
///
///     to_string(Device{"cuda", 0})  // "cuda:0"
[[nodiscard]] inline std::string to_string(const Device& device) {
  return device.index ? detail::concat({device.type, ":", *device.index}) : device.type;
}

/// The inverse of `to_string`. Throws unless the text is a name with an optional index.
///
///     move_to_device(model, parse_device("cuda:0"));
[[nodiscard]] inline Device parse_device(std::string_view text) {
  Device device{.type = std::string(text.substr(0, text.find(':')))};
  bool is_valid = detail::is_identifier(device.type);
  if (device.type.size() < text.size()) {
    const std::string_view digits = text.substr(device.type.size() + 1);
    std::uint32_t index = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), index);
    is_valid = is_valid && error == std::errc{} && end == digits.data() + digits.size();
    device.index = index;
  }
  if (!is_valid)
    detail::fail(ErrorCode::invalid_argument, {detail::quote(text), " is not a device such as cpu or cuda:0"});
  return device;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
