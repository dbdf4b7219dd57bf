// The facts of an archive, as JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/model/shared_limits.hpp"
#include "exportserde/pickle/api.hpp"
#include "exportserde/report/api.hpp"
#include "exportserde/report/interface.hpp"
#include "exportserde/tensor/api.hpp"
#include "exportserde/tensor/device.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
class ArchiveDescriber {
 public:
  ArchiveDescriber(const Archive& archive, const DescribeOptions& options)
      : options_(&options),
        shared_(archive, options.limits),
        unknown_keys_(archive.origin.ignored.begin(), archive.origin.ignored.end()) {}

  Description run(const Archive& archive) && {
    Json::Object models;
    for (const auto& [name, each] : archive.models) models[name] = model(each);
    const Origin& origin = archive.origin;
    const std::string family = to_string(is_bare(origin.format) ? origin.writer : origin.format);
    return {Json::Object{{"format", family.substr(0, family.find('-'))},
                         {"file_format", to_string(origin.format)},
                         {"schema_version", Json::List{origin.schema_version.major, origin.schema_version.minor}},
                         {"extra_files", names_of(archive.extra_files)},
                         {"other_entries", names_of(archive.other_entries)},
                         {"ignored", unknown_keys_},
                         {"models", models}},
            std::move(warnings_)};
  }

 private:
  static Json or_null(std::optional<std::int64_t> bound) { return bound ? Json(*bound) : Json(); }

  static Json names_of(const auto& items) {
    Json::List names;
    for (const auto& item : items) names.emplace_back(item.first);
    return names;
  }

  Json model(const Model& model) {
    const ExportedProgram& program = model.program;
    Json::List targets;
    for (const Node& node : program.graph_module.graph.nodes) targets.emplace_back(node.target);
    Json::Object symbols;
    for (const auto& [name, range] : program.range_constraints) {
      if (name.find_first_of(" *+-/(") != std::string::npos) continue;  // A derived size, such as 2*s0.
      symbols[name] = Json::Object{{"min", or_null(range.min_val)}, {"max", or_null(range.max_val)}};
    }
    Json::Object facts{{"torch_version", program.torch_version}, {"totals", totals(model)}, {"targets", targets}};
    add_inputs_and_outputs(program, facts);
    facts["symbols"] = symbols;
    add_guards(model, facts);
    facts["state_dict"] = table(model.state_dict);
    facts["constants"] = table(model.constants);
    facts["example_inputs"] = model.example_inputs ? examples(*model.example_inputs) : Json();
    facts["delegates"] = delegates(program.graph_module.graph);
    return facts;
  }

  /// Null for a model that does not resolve, of which `verify` tells the cause.
  Json totals(const Model& model) {
    try {
      const Summary found = summary(model, {.depth = 0, .limits = shared_.limits()});
      return Json::Object{{"parameters", found.parameters},
                          {"bytes", found.bytes},
                          {"flops", found.flops},
                          {"peak_bytes", found.peak_bytes}};
    } catch (const Error&) {
      return {};
    }
  }

  Json tensor(const Tensor& tensor) {
    Json::Object facts{{"dtype", to_string(tensor.dtype)},
                       {"shape", Json::List(tensor.sizes.begin(), tensor.sizes.end())},
                       {"device", to_string(tensor.device)},
                       {"has_data", tensor.has_data()}};
    if (options_->digest) facts["sha256"] = options_->digest(tensor);
    return facts;
  }

  Json table(const Dict<Tensor>& tensors) {
    Json::Object facts;
    for (const auto& [name, each] : tensors) facts[name] = tensor(each);
    for (const auto& [name, subclass] : subclasses_among(tensors)) {
      Json::Object inner;
      for (const auto& [path, each] : subclass.tensors) inner[path] = tensor(each);
      facts[name].template get<Json::Object>()["subclass"] =
          Json::Object{{"class", subclass.class_name}, {"tensors", inner}};
    }
    return facts;
  }

  Dict<TensorSubclass> subclasses_among(const Dict<Tensor>& tensors) {
    try {
      return read_subclasses(tensors, shared_.limits());
    } catch (const Error& error) {
      warnings_.push_back("the tensors in subclasses are not shown: " + error.text(options_->advice));
      return {};
    }
  }

  Json examples(const ExampleInputs& inputs) {
    Json::List facts;
    for_each_tensor(inputs, [&](const Tensor& each) { facts.push_back(tensor(each)); });
    return facts;
  }

  Json delegates(const Graph& graph) {
    Json::List all;
    for (const Node& node : graph.nodes) {
      if (!is_delegate(node)) continue;
      const Delegate delegate = read_delegate(node, {.limits = shared_.limits()});
      const std::string place = node.inputs[0].name + ": ";
      for (const auto& item : delegate.other_keys) unknown_keys_.emplace_back(place + item.first);
      for (const std::string& key : delegate.ignored) unknown_keys_.emplace_back(place + key);
      Json::List keys;
      for (const CompileSpec& spec : delegate.compile_specs) keys.emplace_back(spec.key);
      Json::Object facts{{"backend_id", delegate.backend_id},
                         {"size", delegate.processed_bytes.size()},
                         {"calls", delegate.original.program.graph_module.graph.nodes.size()},
                         {"compile_specs", keys}};
      if (options_->digest) facts["sha256"] = sha256(delegate.processed_bytes);
      all.emplace_back(facts);
    }
    return all;
  }

  const DescribeOptions* options_;
  SharedLimits shared_;
  Json::List unknown_keys_;
  std::vector<std::string> warnings_;
};

}  // namespace detail

template <class>
Description describe(const Archive& archive, const DescribeOptions& options) {
  return detail::ArchiveDescriber<>(archive, options).run(archive);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
