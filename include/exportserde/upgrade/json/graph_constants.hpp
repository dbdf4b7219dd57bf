// 2.1: each graph holds its constant tensors itself. Later they are inputs, which a call passes on to its subgraphs.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/base64.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/pickle/read.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

template <class = void>
class ConstantLifter {
 public:
  explicit ConstantLifter(OldProgram& old) : old_(&old) {
    each_graph(old.graph(), [&](Json& graph) { add_value_names(graph, taken_); });
  }

  /// The inputs of the model are its weights, its constants and the user's, in that order.
  [[EXPORTSERDE_COLD]] void run() {
    const Names names = lift(old_->graph());
    if (names.empty()) return;
    Json::List& specs = items_of(old_->module().at("signature"), "input_specs");
    const auto place = ranges::find_if(specs, [](const Json& spec) { return spec.find("user_input") != nullptr; });
    add_inputs(old_->graph(), place - specs.begin(), names);
    Json::List added;
    for (const std::string& name : names)
      added.push_back(
          tagged("tensor_constant", Json::Object{{"arg", tagged("name", name)}, {"tensor_constant_name", name}}));
    specs.insert(place, added.begin(), added.end());
  }

 private:
  using Names = std::vector<std::string>;

  /// Returns the constants that a graph needs as inputs: its own and those of its subgraphs.
  [[EXPORTSERDE_COLD]] Names lift(Json& graph) {
    Names names = take_own(graph);
    for (Json& node : items_of(graph, "nodes")) {
      for (std::string& name : lift_from_subgraphs(items_of(node, "inputs"))) names.push_back(std::move(name));
    }
    return names;
  }

  /// `cond` and `map_impl`, the only calls with subgraphs in 2.1, give each of them the tensors in their last argument.
  [[EXPORTSERDE_COLD]] Names lift_from_subgraphs(Json::List& inputs) {
    Names names;
    std::vector<Json*> subgraphs;
    for (Json& input : inputs) {
      Json* subgraph = input.at("arg").find("as_graph");
      if (subgraph == nullptr) continue;
      subgraphs.push_back(&subgraph->at("graph"));
      for (std::string& name : lift(*subgraphs.back())) names.push_back(std::move(name));
    }
    if (names.empty()) return names;
    if (subgraphs.size() > 2) fail(ErrorCode::malformed, {"a call has ", subgraphs.size(), " subgraphs"});
    for (Json* subgraph : subgraphs) add_inputs(*subgraph, std::ssize(items_of(*subgraph, "inputs")), names);
    Json& operands = inputs.back().at("arg");
    if (operands == tagged("as_bools", Json::List())) operands = tagged("as_tensors", Json::List());
    for (const std::string& name : names) items_of(operands, "as_tensors").push_back(tagged("name", name));
    return names;
  }

  /// Moves a graph's constants to the model, under names that no other graph uses.
  [[EXPORTSERDE_COLD]] Names take_own(Json& graph) {
    const Json constants = take(graph, "constants");
    if (constants.is_null()) return {};
    Names names;
    Dict<std::string> renamed;
    for (const auto& [name, text] : constants.get<Json::Object>()) {
      names.push_back(renamed[name] = taken_.fresh(name));
      old_->model->constants[names.back()] = decode(name, text.template get<std::string>());
    }
    const auto rename = [&](Json& tensor) {
      if (const std::string* name = renamed.find(string_of(tensor, "name"))) tensor.at("name") = *name;
    };
    each_own_argument(graph, [&](Json& argument) { each_tensor(argument, rename); });
    return names;
  }

  [[EXPORTSERDE_COLD]] static void each_tensor(Json& argument, Visit visit) {
    if (Json* tensor = argument.find("as_tensor")) visit(*tensor);
    if (Json* list = argument.find("as_tensors")) {
      for (Json& tensor : list->get<Json::List>()) visit(tensor);
    }
    if (Json* list = argument.find("as_optional_tensors")) {
      for (Json& item : list->get<Json::List>()) each_tensor(item, visit);
    }
  }

  [[EXPORTSERDE_COLD]] Tensor decode(std::string_view name, std::string_view text) {
    std::optional<Bytes> file = decode_base64(text);
    if (!file) fail(ErrorCode::malformed, {"the constant ", quote(name), " is not base64"});
    NameSet attributes;
    const PyValue value = pickle::read_torch_save(Blob(std::move(*file)), name, *old_->opener, attributes);
    if (!value.is(as_tensor)) fail(ErrorCode::unsupported, {"the constant ", quote(name), " is no plain tensor"});
    return value.get(as_tensor);
  }

  [[EXPORTSERDE_COLD]] void add_inputs(Json& graph, std::ptrdiff_t place, const Names& names) const {
    Json::List added;
    for (const std::string& name : names) {
      added.push_back(tagged("as_tensor", tagged("name", name)));
      put(graph.at("tensor_values"), name, read_document(to_json(meta_of(old_->model->constants.at(name))), no_limits));
    }
    Json::List& inputs = items_of(graph, "inputs");
    if (place > std::ssize(inputs)) fail(ErrorCode::malformed, {"the signature has more inputs than the graph"});
    inputs.insert(inputs.begin() + place, added.begin(), added.end());
  }

  OldProgram* old_;
  NamePool taken_;
};

template <class = void>
[[EXPORTSERDE_COLD]] void graph_constants(OldProgram& old) {
  ConstantLifter<>(old).run();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
