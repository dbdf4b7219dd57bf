// Examines each entry of an untrusted archive in its role, and refuses any that has none.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/json/member_text.hpp"
#include "exportserde/verify/expected_entries.hpp"
#include "exportserde/verify/untrusted_documents.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
class EntryAllowlist {
 public:
  /// `archive` is as it was loaded.
  EntryAllowlist(const Archive& archive, const Limits& limits, PickledFileRules<>& pickles, Findings& findings)
      : archive_(&archive),
        file_(&archive.origin.internal),
        limits_(limits),
        pickles_(&pickles),
        findings_(&findings) {}

  void run() {
    if (archive_->origin.format == Format::json) {
      const std::optional<std::string> transcoded = from_utf16(file_->file.text());
      check_program(transcoded ? *transcoded : file_->file.text(), {});
    }
    if (is_bare(archive_->origin.format)) return;
    if (!file_->file.empty()) check_zip();
    for (const auto& entry : file_->litter)
      findings_->passes("untrusted-entry", {entry.first}, [&] { check_litter(entry.first, entry.second); });
    const Dict<EntryRole> roles = ExpectedEntries<>(*archive_, *findings_).run();
    for (const auto& entry : file_->entries) {
      findings_->passes("untrusted-entry", {entry.first},
                        [&] { check(entry.first, entry.second, roles.find(entry.first)); });
    }
  }

 private:
  void refuse_code(std::string_view name) {
    findings_->error("compiled-code", {name}, {"the entry belongs to compiled code, which PyTorch loads and runs"});
  }

  /// PyTorch lists folders among the entries, and looks for compiled code as soon as it sees the folder of that.
  void check_zip() {
    const Place file;
    for (const zip::Entry& entry : ZipRules<>(file_->file.bytes(), file, *findings_).run(limits_)) {
      const std::string_view name = entry.name;
      if (name.ends_with('/') && is_compiled_code(name.substr(name.find('/') + 1))) refuse_code(name);
    }
  }

  /// A loader takes whatever lies among the programs for one more, and stops there unless it is a JSON object.
  void check_litter(const std::string& name, const Blob& data) {
    if (is_compiled_code(name)) return refuse_code(name);
    using namespace std::string_view_literals;
    const std::string_view text = data.text();
    const std::size_t start = text.find_first_not_of(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF"sv);  // In any of Unicode's forms.
    if (start != std::string_view::npos && text[start] == '{')
      fail(ErrorCode::unsupported, {"the entry is named like a file manager's, but could be read as a program"});
  }

  void check(const std::string& name, const Blob& data, const EntryRole* role) {
    if (role == nullptr && is_compiled_code(name)) return refuse_code(name);
    if (role == nullptr) fail(ErrorCode::unsupported, {"no writer makes this entry for the models of this archive"});
    switch (*role) {
      case EntryRole::program: return check_program(data.text(), {name});
      case EntryRole::record: return json::check_syntax(data.text(), limits_);
      case EntryRole::torch_save: return pickles_->check(data, {name});
      case EntryRole::pickle: return pickles_->check(data, {name}, true);
      case EntryRole::text:
      case EntryRole::index:
      case EntryRole::elements:
      case EntryRole::object: return;
    }
  }

  void check_program(std::string_view text, const Place& place) {
    if (file_->was_upgraded) DocumentRules<>(text, place, limits_, *pickles_, *findings_).run();
  }

  const Archive* archive_;
  const LoadedFile* file_;
  Limits limits_;
  PickledFileRules<>* pickles_;
  Findings* findings_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
