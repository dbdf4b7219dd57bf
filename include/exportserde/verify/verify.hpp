// Runs every family of rules over an archive.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "exportserde/archive/delegates.hpp"
#include "exportserde/archive/load.hpp"
#include "exportserde/graph/autocast.hpp"
#include "exportserde/reflect/equal.hpp"
#include "exportserde/verify/api.hpp"
#include "exportserde/verify/calls.hpp"
#include "exportserde/verify/checksums.hpp"
#include "exportserde/verify/dialects.hpp"
#include "exportserde/verify/metadata.hpp"
#include "exportserde/verify/options.hpp"
#include "exportserde/verify/payloads.hpp"
#include "exportserde/verify/signature.hpp"
#include "exportserde/verify/sizes.hpp"
#include "exportserde/verify/types.hpp"
#include "exportserde/verify/untrusted_entries.hpp"
#include "exportserde/verify/untrusted_program.hpp"
#include "exportserde/verify/values.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
class Verifier {
 public:
  Verifier(const VerifyOptions& options, Findings& findings)
      : options_(&options),
        findings_(&findings),
        metadata_(findings),
        operators_(options.signatures, findings),
        pickles_(options.limits, findings) {}

  /// `file` has the entries to judge, if there are any.
  void check(const Archive& archive, const Archive* file) {
    verify_checksums(archive, options_->progress, *findings_);
    for (const std::string& key : archive.origin.ignored) report_unknown_key({key});
    if (options_->untrusted && file != nullptr) EntryAllowlist<>(*file, options_->limits, pickles_, *findings_).run();
    const Place root;
    for (const auto& [name, model] : archive.models) {
      const Place place = root.at("models", name);
      check_model(model, !is_bare(archive.origin.format), place, 0);
      if (options_->untrusted) ProgramAllowlist<>(model, operators_, *findings_).run(model, place);
    }
  }

 private:
  /// The rules that depend on the program that a graph is in.
  struct Scope {
    SizeRules<> sizes;
    DialectRules<> dialect;
    TypeRules<> types;
    bool checks_types;  ///< Not where the recorded dtypes are unreliable, as under autocast.
    std::size_t delegate_depth;
  };

  void report_unknown_key(const Place& place) {
    if (options_->untrusted) {
      findings_->error("untrusted-key", place, {"a newer release may act on this, which a newer schema added"});
    } else {
      findings_->warning("unknown-key", place, {"a newer schema added this, and it was ignored"});
    }
  }

  void check_model(const Model& model, bool has_weights, const Place& place, std::size_t delegate_depth) {
    const Place program = place.at("program");
    const Place module = program.at("graph_module");
    const GraphModule& body = model.program.graph_module;
    Scope scope{{model.program, options_->untrusted, *findings_},
                {model.program, program, *findings_},
                {model.program, options_->signatures, *findings_},
                !has_unreliable_dtypes(model.program),
                delegate_depth};
    SignatureRules<>(model.program, module, *findings_).run(check_graph(body.graph, module.at("graph"), scope));
    scope.sizes.check_program(program);
    if (has_weights) verify_payloads(model, place, *findings_);
  }

  Dict<ValueKind> check_graph(const Graph& graph, const Place& place, Scope& scope) {
    Dict<ValueKind> defined = verify_values(graph, options_->signatures, place, *findings_);
    scope.sizes.check_graph(graph, place);
    for (std::size_t n = 0; n < graph.nodes.size() && !findings_->is_full(); ++n)
      check_node(graph, graph.nodes[n], place.at("nodes", n), scope);
    return defined;
  }

  void check_node(const Graph& graph, const Node& node, const Place& place, Scope& scope) {
    const OpSignature* signature = options_->signatures.find(node.target);
    if (signature != nullptr) {
      verify_call(node, *signature, place, *findings_);
    } else if (!options_->untrusted && find_higher_order_form(node.target) == nullptr &&
               !is_builtin_function(node.target) && unknown_operators_.insert(node.target)) {
      findings_->warning("unknown-operator", place, {"the calls of ", quote(node.target), " are not checked"});
    }
    scope.dialect.check(node, signature, place);
    metadata_.check(node, place);
    const bool checks_types = scope.checks_types;
    if (checks_types) scope.types.check(graph, node, place);
    scope.checks_types = checks_types && !autocasts_inside(node, false);
    for_each_subgraph(
        node, [&](const GraphArgument& inner) { check_graph(*inner.graph, place.at("subgraphs", inner.name), scope); });
    scope.checks_types = checks_types;
    if (is_delegate(node)) check_delegate(node, place.at("delegate"), scope.delegate_depth);
  }

  void check_delegate(const Node& node, const Place& place, std::size_t depth) {
    std::optional<Delegate> delegate;
    findings_->passes("bad-delegate", place, [&] { delegate = read_counted_delegate(node, options_->limits, depth); });
    if (!delegate) return;
    if (options_->untrusted) {
      DocumentRules<>(delegate_text(node), place, options_->limits, pickles_, *findings_).run();
      ProgramAllowlist<>(delegate->original, operators_, *findings_).run(*delegate, place);
    }
    for (const auto& item : delegate->other_keys) report_unknown_key(place.at(item.first));
    for (const std::string& key : delegate->ignored) report_unknown_key(place.at(key));
    ChecksumRules<> checksums(*findings_);
    checksums.add(delegate->original);
    checksums.run();
    check_model(delegate->original, true, place.at("original"), depth + 1);
  }

  const VerifyOptions* options_;
  Findings* findings_;
  MetadataRules<> metadata_;
  OperatorAllowlist<> operators_;
  PickledFileRules<> pickles_;
  NameSet unknown_operators_;
};

/// The archive as it was loaded, if it still is so.
template <class Content = Model>
std::optional<Archive> if_unedited(const Archive& archive) {
  const LoadedFile& file = archive.origin.internal;
  if (file.file.empty() && file.entries.empty()) return {};
  const LoadOptions options{.limits = file.limits, .check_crc = false, .example_inputs = file.reads_example_inputs};
  Loading<> loading(options, file.size);
  file.entries.empty() ? read_bare(file.file, loading) : read_entries(file.entries, loading);
  Archive loaded = std::move(loading).finish();
  loaded.origin.internal = file;
  const bool is_same = equal<Dict<Content>>(archive.models, loaded.models) &&
                       archive.extra_files == loaded.extra_files && archive.other_entries == loaded.other_entries;
  return is_same ? std::optional(std::move(loaded)) : std::nullopt;
}

/// A verdict is about a file: the one that an archive came from or, after an edit, the one that `save` makes of it.
template <class = void>
Archive judged_file(const Archive& archive, const Limits& limits) {
  if (std::optional<Archive> loaded = if_unedited(archive)) return std::move(*loaded);
  Bytes saved;
  save(archive, saved, {.limits = limits});
  return load(Blob(std::move(saved)), {.limits = limits, .example_inputs = false});
}

template <class = void>
Report report_on(const Archive& archive, const Archive* file, const VerifyOptions& options, Findings findings) {
  const LoadedFile& source = archive.origin.internal;
  VerifyOptions counted = options;
  counted.limits =
      with_ledger(options.limits, (std::max)(source.size, file != nullptr ? file->origin.internal.size : 0));
  while_unchanged(source.file, [&] { Verifier<>(counted, findings).check(archive, file); });
  if (source.file.empty()) {
    for (const auto& entry : source.entries) check_unchanged(entry.second);
  }
  return std::move(findings).report();
}

template <class>
Report verify_loaded(FunctionRef<Archive()> load, const std::filesystem::path& path, const VerifyOptions& options) {
  const std::optional<FileFacts> before = path.empty() ? std::nullopt : facts_of(without_nul(path));
  std::optional<Archive> archive;
  Findings findings(options.advice);
  try {
    archive = load();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    findings.error("unreadable", {}, {error.text(options.advice)});
  }
  Report report = archive ? report_on(*archive, &*archive, options, findings) : std::move(findings).report();
  // This also notices a file that has been replaced, or whose time of writing has been set back.
  if (before && before->kind == FileKind::regular && before != facts_of(path)) fail_changed(path);
  return report;
}

}  // namespace detail

template <class>
Report verify(const Archive& archive, const VerifyOptions& options) {
  detail::Findings findings(options.advice);
  std::optional<Archive> file;
  try {
    if (options.untrusted) file = detail::judged_file(archive, options.limits);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    findings.error("no-file", {},
                   {"there are no bytes to judge, since the archive cannot be saved: ", error.text(options.advice)});
  }
  return detail::report_on(archive, file ? &*file : nullptr, options, std::move(findings));
}

template <class>
std::string to_json(const Report& report) {
  Json::List findings;
  for (const Finding& finding : report.findings) {
    findings.emplace_back(Json::Object{{"code", finding.code},
                                       {"severity", to_string(finding.severity)},
                                       {"path", printable(finding.path)},
                                       {"message", printable(finding.message)}});
  }
  return to_json(Json(Json::Object{{"ok", report.ok()}, {"findings", std::move(findings)}}));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
