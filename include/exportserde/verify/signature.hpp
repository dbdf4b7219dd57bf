// Checks the signature and the tree specs against the top graph.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/resolve.hpp"
#include "exportserde/graph/spec_counts.hpp"
#include "exportserde/schema/tree_api.hpp"
#include "exportserde/upgrade/down/edge_dialect.hpp"
#include "exportserde/verify/findings.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The name of the value that an argument is; nothing for a literal or a list.
template <class = void>
std::optional<std::string_view> single_name(const Argument& argument) {
  std::optional<std::string_view> found;
  if (is_any(argument, as_tensor, as_sym_int, as_sym_float, as_sym_bool, as_custom_obj))
    for_each_name(argument, [&](const std::string& name, ValueKind) { found = name; });
  return found;
}

/// The same for an `InputSpec` or an `OutputSpec`.
template <class Spec>
std::optional<std::string_view> spec_name(const Spec& spec) {
  return visit(spec, otherwise([](const auto& body) -> std::optional<std::string_view> {
                 if constexpr (requires { single_name(body.arg); }) {
                   return single_name(body.arg);
                 } else if constexpr (requires { body.arg.name; }) {
                   return body.arg.name;
                 } else {
                   return {};
                 }
               }));
}

template <class = void>
class SignatureRules {
 public:
  /// `place` is that of the program's graph module.
  SignatureRules(const ExportedProgram& program, const Place& place, Findings& findings)
      : module_(&program.graph_module),
        is_edge_(upgrade::needs_executorch(program)),
        place_(&place),
        signature_(place.at("signature")),
        findings_(&findings) {}

  void run(const Dict<ValueKind>& defined) {
    std::size_t stale = 0;
    if (findings_->passes("signature-count", signature_, [&] { stale = check_spec_counts(*module_); })) {
      check_names(module_->signature.input_specs, 0, module_->graph.inputs, "input_specs");
      check_names(module_->signature.output_specs, stale, module_->graph.outputs, "output_specs");
    }
    if (stale != 0) {
      findings_->warning("stale-mutation", signature_.at("output_specs", 0),
                         {"the graph does not return this mutation, as after ExecuTorch's memory planning"});
    }
    check_targets();
    check_calls(defined);
  }

 private:
  template <class Spec>
  void check_names(const std::vector<Spec>& specs, std::size_t first, const std::vector<Argument>& arguments,
                   std::string_view side) {
    const auto shown = [](std::optional<std::string_view> name) { return name ? quote(*name) : "a literal"; };
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const auto declared = spec_name(specs[first + i]);
      const auto actual = single_name(arguments[i]);
      bool is_list = false;
      for_each_name(arguments[i], [&](const std::string&, ValueKind) { is_list = !actual; });
      if (declared == actual && !is_list) continue;
      if (is_edge_ && std::is_same_v<Spec, OutputSpec> && declared && actual) {
        findings_->warning("stale-output", signature_.at(side, first + i),
                           {"the signature has ", quote(*declared), ", but ExecuTorch has since renamed that output ",
                            quote(*actual)});
        continue;
      }
      findings_->error("signature-mismatch", signature_.at(side, first + i),
                       {"the signature has ", shown(declared), ", but the graph ", is_list ? "a list" : shown(actual)});
    }
  }

  void check_targets() {
    NameSet parameters;
    NameSet buffers;
    NameSet inputs;
    for (const InputSpec& spec : module_->signature.input_specs) {
      if (spec.is(parameter)) parameters.insert(spec.get(parameter).parameter_name);
      if (spec.is(buffer)) buffers.insert(spec.get(buffer).buffer_name);
      if (spec.is(user_input)) inputs.insert(spec_name(spec).value_or(""));
    }
    for (std::size_t i = 0; i < module_->signature.output_specs.size(); ++i) {
      const auto need = [&](const NameSet& known, const std::string& name, std::string_view kind) {
        if (!known.contains(name))
          findings_->error("unknown-target", signature_.at("output_specs", i), {quote(name), " is no ", kind});
      };
      visit(module_->signature.output_specs[i], otherwise([&](const auto& spec) {
              if constexpr (requires { spec.parameter_name; }) need(parameters, spec.parameter_name, "parameter");
              if constexpr (requires { spec.buffer_name; }) need(buffers, spec.buffer_name, "buffer");
              if constexpr (requires { spec.user_input_name; }) need(inputs, spec.user_input_name, "user input");
            }));
    }
  }

  void check_calls(const Dict<ValueKind>& defined) {
    const std::vector<ModuleCallEntry>& entries = module_->module_call_graph;
    if (entries.empty() || !entries[0].fqn.empty() || !entries[0].signature) {
      findings_->error("missing-call-signature", place_->at("module_call_graph"),
                       {"the first entry is not the root module with its tree specs"});
    } else {
      check_root(*entries[0].signature, place_->at("module_call_graph", 0));
    }
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (!entries[i].signature) continue;
      const auto need = [&](const std::string& name, ValueKind) {
        if (!defined.contains(name))
          findings_->error("undefined-value", place_->at("module_call_graph", i),
                           {quote(name), " is not in the graph"});
      };
      for (const Argument& input : entries[i].signature->inputs) for_each_name(input, need);
      for (const Argument& output : entries[i].signature->outputs) for_each_name(output, need);
    }
  }

  void check_root(const ModuleCallSignature& call, const Place& entry) {
    const auto compare = [&](const TreeSpec& spec, std::ptrdiff_t count, std::string_view name) {
      if (leaf_count(spec) == static_cast<std::size_t>(count)) return;
      findings_->error("tree-spec-mismatch", entry.at(name),
                       {"the tree has ", leaf_count(spec), " leaves, but the signature has ", count, " values for it"});
    };
    const GraphSignature& specs = module_->signature;
    compare(call.in_spec,
            ranges::count_if(specs.input_specs,
                             [](const InputSpec& s) { return s.is(user_input) || s.is(constant_input); }),
            "signature.in_spec");
    compare(call.out_spec,
            ranges::count_if(specs.output_specs,
                             [](const OutputSpec& s) { return s.is(user_output) || s.is(loss_output); }),
            "signature.out_spec");
  }

  const GraphModule* module_;
  bool is_edge_;  ///< ExecuTorch goes by the positions of outputs, and its passes do not keep their names up to date.
  const Place* place_;
  Place signature_;
  Findings* findings_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
