// The kinds of file that hold exported programs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/core/error.hpp"
#include "exportserde/reflect/ids.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// An archive as a release of PyTorch or ExecuTorch writes it, or a bare program without its weights.
enum class Format : std::uint8_t {
  json,
  thrift,
  executorch,      ///< What ExecuTorch 1.5 and later load. A file of any of its releases is loaded as this.
  executorch_1_6,  ///< With what 1.6 adds to delegates.
  etrecord,
  torch_2_1,
  torch_2_2,
  torch_2_3,
  torch_2_4,
  torch_2_5,
  torch_2_6,
  torch_2_7,
  torch_2_8,
  torch_2_9,
  torch_2_10,
  torch_2_11,
  torch_2_12,
  torch_2_13,
  torch_2_14,
  torch_2_15,
  torch_2_16,
};

/// The newest release that this version of the library writes.
inline constexpr Format newest_torch = Format::torch_2_16;

namespace detail {

inline constexpr auto format_names = std::to_array<std::string_view>(
    {"json",       "thrift",     "executorch", "executorch-1.6", "etrecord",   "torch-2.1",  "torch-2.2",
     "torch-2.3",  "torch-2.4",  "torch-2.5",  "torch-2.6",      "torch-2.7",  "torch-2.8",  "torch-2.9",
     "torch-2.10", "torch-2.11", "torch-2.12", "torch-2.13",     "torch-2.14", "torch-2.15", "torch-2.16"});

constexpr bool is_torch(Format format) { return format >= Format::torch_2_1; }
constexpr bool is_bare(Format format) { return format == Format::json || format == Format::thrift; }

}  // namespace detail

/// `torch-2.16`, `executorch`, `executorch-1.6`, `etrecord`, `json` or `thrift`.
///
///     std::cout << to_string(archive.origin.format);
[[nodiscard]] inline std::string to_string(Format format) {
  return std::string(detail::format_names.at(static_cast<std::size_t>(format)));
}

/// The inverse of `to_string`. Throws for any other text.
///
///     save(archive, "old.pt2", {.format = parse_format("torch-2.8")});
[[nodiscard]] inline Format parse_format(std::string_view name) {
  const std::size_t index = detail::position_of(detail::format_names, name);
  if (index == detail::format_names.size())
    detail::fail(ErrorCode::invalid_argument, {"unknown format ", detail::quote(name), "; expected one such as ",
                                               to_string(newest_torch), ", executorch, json or thrift"});
  return static_cast<Format>(index);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
