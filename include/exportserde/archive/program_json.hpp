// A program's JSON, in the dialect of the release that wrote it or is to read it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/loading.hpp"
#include "exportserde/archive/saving.hpp"
#include "exportserde/json/member_text.hpp"
#include "exportserde/upgrade/chain.hpp"
#include "exportserde/upgrade/down/downgrade.hpp"
#include "exportserde/upgrade/down/edge_dialect.hpp"
#include "exportserde/upgrade/down/expressible.hpp"
#include "exportserde/upgrade/down/forms_of_2_16.hpp"
#include "exportserde/upgrade/edge_program.hpp"
#include "exportserde/upgrade/records/opsets.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Throws unless programs of this version are read.
inline void check_version(const SchemaVersion& version) {
  constexpr SchemaVersion ours;
  if (version.major < 1 || version.major > ours.major) {
    fail(ErrorCode::unsupported, {"the program has schema version ", version_text(version),
                                  ", but this library reads versions 1 to ", version_text(ours)});
  }
}

/// The version of a program, found without reading the rest; nothing if the text is no JSON or lacks one.
template <class = void>
[[EXPORTSERDE_COLD]] std::optional<SchemaVersion> peek_version(std::string_view text, const Limits& limits) {
  try {
    const std::string_view version = json::member_text(text, "schema_version", limits);
    if (version.starts_with('{')) return from_json<SchemaVersion>(version, {limits});
    return SchemaVersion{from_json<std::int64_t>(version, {limits}), 0};  // Up to 2.2.
  } catch (const Error&) {
    return {};
  }
}

/// Notes the version that a program had in its file, and brings the program to the current one.
template <class = void>
void adopt_version(ExportedProgram& program, Loading<>& loading, bool is_executorch = false) {
  check_version(program.schema_version);
  loading.note_version(program, is_executorch);
  upgrade::upgrade_records(program, is_executorch, loading.archive().origin.warnings);
  program.schema_version = {};
  upgrade::upgrade_opsets(program, loading.options().expected_opsets, loading.options().upgraders);
}

/// The same for a program whose JSON was in the forms of an earlier schema.
template <class = void>
void adopt_old_version(ExportedProgram& program, Loading<>& loading, bool is_executorch) {
  Dict<std::string>& spellings = loading.archive().origin.internal.size_spellings;
  upgrade::size_expressions(program.graph_module.graph, is_executorch ? &spellings : nullptr);
  if (is_executorch) upgrade::dtype_numbers(program.graph_module);
  adopt_version(program, loading, is_executorch);
}

template <class = void>
[[EXPORTSERDE_COLD]] void read_old_program(std::string_view text, const SchemaVersion& version,
                                           const ReadOptions& options, Model& model, Loading<>& loading) {
  upgrade::OldProgram old{upgrade::read_document(text, options.limits), version, false, &model, &loading.opener()};
  // ExecuTorch's schema 5.3 has the same number as that of PyTorch 2.4.
  old.is_executorch = version.major == executorch_schema.major && old.json.find("verifiers") != nullptr;
  upgrade::upgrade_document(old);
  const std::string upgraded = to_json(std::exchange(old.json, {}));
  try {
    model.program = from_json<ExportedProgram>(upgraded, options);
  } catch (const Error& error) {
    fail_again(error, {}, error.path());  // The offset would be in a text that is not the file's.
  }
  Origin& origin = loading.archive().origin;
  for (const std::string& warning : old.warnings) {
    origin.warnings.push_back(warning);
    origin.program_warnings.push_back(warning);
  }
  adopt_old_version(model.program, loading, old.is_executorch);
}

template <class = void>
void read_recent_program(std::string_view text, const std::optional<SchemaVersion>& version, const ReadOptions& options,
                         Model& model, Loading<>& loading) {
  try {
    model.program = from_json<ExportedProgram>(text, options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::malformed || !version || !may_have_old_forms(*version)) throw;
    options.ignored->clear();
    try {
      return read_old_program(text, *version, options, model, loading);
    } catch (const Error&) {
      throw error;  // NOLINT(*-throw-by-value-*): this one has the offset in the file
    }
  }
  adopt_version(model.program, loading);
}

/// Reads the program in `entry` into a model that may have its weights already, after looking for its version.
template <class = void>
void read_any_program(std::string_view text, std::string_view entry, Model& model, Loading<>& loading) {
  loading.decode(entry, [&](const ReadOptions& options) {
    if (std::optional<ExportedProgram> program = upgrade::read_edge_program(text, options.limits))
      return adopt_old_version(model.program = std::move(*program), loading, true);
    const std::optional<SchemaVersion> version = peek_version(text, options.limits);
    if (version) check_version(*version);
    if (version && predates(*version, 0)) return read_old_program(text, *version, options, model, loading);
    // If the text is damaged, that is the fault to report, and not a form that only an earlier schema has.
    if (!version) json::Scanner(text, options.limits).skip_value();
    read_recent_program(text, version, options, model, loading);
  });
}

/// The same for a program that is probably of schema 8. The version is at the end of the text, so it is looked for
/// only after a failure.
template <class = void>
void read_program(std::string_view text, std::string_view entry, Model& model, Loading<>& loading) {
  std::vector<std::string>& ignored = loading.archive().origin.ignored;
  const std::size_t ignored_before = ignored.size();
  bool is_current = false;
  try {
    loading.decode(entry,
                   [&](const ReadOptions& options) { model.program = from_json<ExportedProgram>(text, options); });
    is_current = model.program.schema_version.major == SchemaVersion{}.major;
  } catch (const Error&) {
    const std::optional<SchemaVersion> version = peek_version(text, loading.limits());
    if (!version || (version->major == SchemaVersion{}.major && !may_have_old_forms(*version))) throw;
  }
  if (is_current) return in_entry(entry, [&] { adopt_version(model.program, loading); });
  ignored.resize(ignored_before);
  read_any_program(text, entry, model, loading);
}

/// The JSON of a model's program for the release that is being written.
template <class = void>
std::string write_program(const Model& model, Saving& saving) {
  const WriteOptions options{.structured = saving.options.structured_treespec};
  const bool changes_dialect = is_torch(saving.format) && upgrade::needs_executorch(model.program);
  const bool changes_forms =
      saving.options.format && saving.format < Format::torch_2_16 && upgrade::has_forms_of_2_16(model.program);
  if (saving.schema_version == model.program.schema_version && !changes_dialect && !changes_forms)
    return to_json(model.program, options);

  ExportedProgram program = model.program;
  program.schema_version = saving.schema_version;
  if (changes_dialect) upgrade::to_aten_dialect(program);
  if (changes_forms) upgrade::to_forms_before_2_16(program, saving.format);
  ExpressibilityCheck<>(saving.format, saving.schema_version).run(program, model);
  if (saving.format == Format::executorch) upgrade::drop_submodule_signatures(program.graph_module, saving.warnings);
  upgrade::warn_of_dropped_fields(program, saving.format, saving.warnings);
  return upgrade::downgraded_text(std::move(program), saving.format, options, saving.size_spellings);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
