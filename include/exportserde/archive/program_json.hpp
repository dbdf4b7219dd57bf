// A program's JSON, in the dialect of the release that wrote it or is to read it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/loading.hpp"
#include "exportserde/archive/saving.hpp"
#include "exportserde/upgrade/expressible.hpp"

namespace exportserde::detail {

struct VersionOnly {
  SchemaVersion schema_version{};
  static constexpr Ids<60> ids{};
};

/// Throws unless programs of this version are read.
inline void check_version(const SchemaVersion& version) {
  constexpr SchemaVersion ours;
  if (version.major != ours.major) {
    fail(ErrorCode::unsupported, {"the program has schema version ", version_text(version),
                                  ", but this library reads version ", version_text(ours)});
  }
}

/// Notes the version that a program had in its file, and gives it the current one.
template <class = void>
void adopt_version(ExportedProgram& program, Loading<>& loading) {
  check_version(program.schema_version);
  SchemaVersion& noted = loading.archive().origin.schema_version;
  if (loading.archive().models.empty() || is_before(noted, program.schema_version)) noted = program.schema_version;
  program.schema_version = {};
}

/// Reads the program in `entry`. The version is at the end of the text, so it is looked for only after a failure.
template <class = void>
ExportedProgram read_program(std::string_view text, std::string_view entry, Loading<>& loading) {
  return loading.decode(entry, [&](const ReadOptions& options) {
    ExportedProgram program;
    try {
      program = from_json<ExportedProgram>(text, options);
    } catch (const Error&) {
      std::optional<SchemaVersion> version;
      try {
        version = from_json<VersionOnly>(text, {options.limits}).schema_version;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error says more
      }
      if (version) check_version(*version);
      throw;
    }
    adopt_version(program, loading);
    return program;
  });
}

/// The JSON of a model's program for the release that is being written.
template <class = void>
std::string write_program(const Model& model, const Saving& saving) {
  const SchemaVersion& version = saving.schema_version;
  const WriteOptions options{.structured = saving.options.structured_treespec};
  if (version == model.program.schema_version) return to_json(model.program, options);

  ExpressibilityCheck<>(saving.format, version).run(model);
  std::vector<json::FieldName> lacking;
  for (const auto& [field, minor] : later_fields) {
    if (version.minor < minor) lacking.push_back(field);
  }
  ExportedProgram program = model.program;
  program.schema_version = version;
  return json::Writer(options, {.lacks = lacking}).write_document(program);
}

}  // namespace exportserde::detail
