// Which schema each release of PyTorch writes, and when each part of the schema came.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "exportserde/json/write.hpp"
#include "exportserde/model/format.hpp"
#include "exportserde/schema/program.hpp"

namespace exportserde::detail {

struct Release {
  Format format;
  SchemaVersion schema;
};

inline constexpr std::array<Release, 6> releases{{
    {Format::torch_2_9, {8, 14}},
    {Format::torch_2_10, {8, 15}},
    {Format::torch_2_11, {8, 15}},
    {Format::torch_2_12, {8, 20}},
    {Format::torch_2_13, {8, 20}},
    {Format::torch_2_14, {8, 20}},
}};

constexpr bool is_before(const SchemaVersion& a, const SchemaVersion& b) {
  return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

inline std::string version_text(const SchemaVersion& version) { return concat({version.major, ".", version.minor}); }

inline SchemaVersion schema_of(Format format) {
  for (const Release& release : releases) {
    if (release.format == format) return release.schema;
  }
  fail(ErrorCode::unsupported, {"cannot write ", to_string(format)});
}

/// The newest of the releases with the first schema that has all of `version`.
constexpr Format release_for(const SchemaVersion& version) {
  const Release* best = nullptr;
  for (const Release& release : releases) {
    if (is_before(release.schema, version)) continue;
    if (best == nullptr || !is_before(best->schema, release.schema)) best = &release;
  }
  return best != nullptr ? best->format : newest_torch;
}

/// A part of the schema, and the minor version of schema 8 that first had it.
template <class Part>
struct Since {
  Part part;
  std::int64_t minor;
};

inline constexpr std::array<Since<json::FieldName>, 1> later_fields{{{{"Node", "name"}, 20}}};

inline constexpr std::array<Since<std::string_view>, 4> later_arguments{{
    {"as_int_lists", 15},
    {"as_string_to_argument", 15},
    {"as_nested_tensors", 20},
    {"as_float_lists", 20},
}};

inline constexpr std::array<Since<ScalarType>, 3> later_dtypes{{
    {ScalarType::FLOAT8E8M0FNU, 20},
    {ScalarType::UINT32, 20},
    {ScalarType::UINT64, 20},
}};

template <class Table, class Part>
constexpr bool is_lacking(const Table& table, const Part& part, const SchemaVersion& version) {
  for (const auto& row : table) {
    if (row.part == part) return version.minor < row.minor;
  }
  return false;
}

}  // namespace exportserde::detail
