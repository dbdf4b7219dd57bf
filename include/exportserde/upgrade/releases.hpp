// Which schema each release of PyTorch writes, and when each part of the schema came.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/model/format.hpp"
#include "exportserde/schema/codecs.hpp"
#include "exportserde/schema/program.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

struct Release {
  Format format;
  SchemaVersion schema;
};

inline constexpr std::array<Release, 16> releases{{
    {Format::torch_2_1, {1, 0}},
    {Format::torch_2_2, {2, 0}},
    {Format::torch_2_3, {5, 1}},
    {Format::torch_2_4, {5, 3}},
    {Format::torch_2_5, {7, 3}},
    {Format::torch_2_6, {8, 2}},
    {Format::torch_2_7, {8, 7}},
    {Format::torch_2_8, {8, 8}},
    {Format::torch_2_9, {8, 14}},
    {Format::torch_2_10, {8, 15}},
    {Format::torch_2_11, {8, 17}},
    {Format::torch_2_12, {8, 20}},
    {Format::torch_2_13, {8, 20}},
    {Format::torch_2_14, {8, 20}},
    {Format::torch_2_15, {8, 20}},
    {Format::torch_2_16, {8, 20}},
}};

/// ExecuTorch's own line, which branched from PyTorch's at 5.3.
inline constexpr SchemaVersion executorch_schema{5, 4};
inline constexpr SchemaVersion executorch_1_6_schema{5, 6};

constexpr bool is_before(const SchemaVersion& a, const SchemaVersion& b) {
  return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

inline std::string version_text(const SchemaVersion& version) { return concat({version.major, ".", version.minor}); }

constexpr SchemaVersion schema_of(Format format) {
  for (const Release& release : releases) {
    if (release.format == format) return release.schema;
  }
  if (format == Format::executorch_1_6) return executorch_1_6_schema;
  return is_bare(format) ? SchemaVersion{} : executorch_schema;
}

/// A build between two releases may have raised the number to 8 and still write forms of schema 7.
inline bool may_have_old_forms(const SchemaVersion& version) {
  return is_before(version, schema_of(Format::torch_2_8));
}

/// The newest of the releases with the first schema that has all of `version`. Releases after 2.14 changed forms but
/// not the number, so among those it is the one that `torch_version` names, such as `2.15.0+cpu`.
inline Format release_for(const SchemaVersion& version, std::string_view torch_version) {
  const Release* best = nullptr;
  for (const Release& release : releases) {
    if (is_before(release.schema, version)) continue;
    if (best == nullptr || !is_before(best->schema, release.schema)) best = &release;
  }
  if (best != nullptr && best->format < Format::torch_2_14) return best->format;
  int minor = 0;
  if (torch_version.starts_with("2."))
    std::from_chars(torch_version.data() + 2, torch_version.data() + torch_version.size(), minor);
  if (minor <= 14) return Format::torch_2_14;
  return minor == 15 ? Format::torch_2_15 : Format::torch_2_16;
}

/// A part of the schema, and the minor version of schema 8 that first had it. 0 stands for a part that every release
/// that is written has, except ExecuTorch.
template <class Part>
struct Since {
  Part part;
  std::int64_t minor;
};

inline constexpr auto later_fields = std::to_array<Since<json::FieldName>>({
    {{"ExportedProgram", "torch_version"}, 0},
    {{"GraphModule", "metadata"}, 0},
    {{"Graph", "sym_float_values"}, 0},
    {{"ModuleCallSignature", "forward_arg_names"}, 0},
    {{"NamedArgument", "kind"}, 7},
    {{"Node", "is_hop_single_tensor_return"}, 7},
    {{"GraphModule", "treespec_namedtuple_fields"}, 7},
    {{"ExportedProgram", "guards_code"}, 14},
    {{"Node", "name"}, 17},
});

inline constexpr auto later_arguments = std::to_array<Since<std::string_view>>({
    {"as_sym_float", 0},
    {"as_sym_floats", 0},
    {"as_complex", 14},
    {"as_int_lists", 15},
    {"as_string_to_argument", 15},
    {"as_nested_tensors", 17},
    {"as_float_lists", 20},
});

/// The kinds of argument that a release reads in a call, but not as an output of a graph.
inline constexpr auto later_graph_outputs = std::to_array<Since<std::string_view>>({{"as_float", 0}, {"as_bool", 7}});

/// The functions on symbolic numbers that not every release reads.
inline constexpr auto later_targets = std::to_array<Since<std::string_view>>({
    {"_operator.neg", 0},
    {"_operator.pos", 0},
    {"_operator.pow", 0},
    {"_operator.truediv", 0},
    {"_operator.and_", 7},
    {"_operator.or_", 7},
    {"math.trunc", 7},
    {"_operator.lshift", 14},
    {"_operator.rshift", 14},
});

inline constexpr auto later_dtypes = std::to_array<Since<ScalarType>>({
    {ScalarType::FLOAT8E4M3FN, 7},
    {ScalarType::FLOAT8E5M2, 7},
    {ScalarType::FLOAT8E4M3FNUZ, 14},
    {ScalarType::FLOAT8E5M2FNUZ, 14},
    {ScalarType::FLOAT8E8M0FNU, 20},
    {ScalarType::UINT32, 20},
    {ScalarType::UINT64, 20},
});

/// Whether `version` comes before minor version `minor` of schema 8.
constexpr bool predates(const SchemaVersion& version, std::int64_t minor) { return is_before(version, {8, minor}); }

template <class Table, class Part>
constexpr bool is_lacking(const Table& table, const Part& part, const SchemaVersion& version) {
  for (const auto& row : table) {
    if (row.part == part) return predates(version, row.minor);
  }
  return false;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
