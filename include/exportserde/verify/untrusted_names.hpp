// The names, strings and tree specs of a program that PyTorch pastes into Python source, looks up, or imports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/traverse.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/schema/tree_keys.hpp"
#include "exportserde/verify/findings.hpp"
#include "exportserde/verify/plain_text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// PyTorch follows the target of each `name,target` in a `source_fn_stack` attribute by attribute. That alone can load
/// a library, as `ctypes.cdll.NAME` does, so the way may go only two steps beyond one of PyTorch's own packages.
inline bool is_plain_lookup(std::string_view target) {
  const bool is_followed = target.starts_with("torch") || target.starts_with("_operator") || target.starts_with("math");
  if (!is_followed && !target.starts_with("executorch.")) return !target.starts_with('#');
  if (target.find("__.") != std::string_view::npos) return false;
  std::string_view steps = target.substr(target.find('.') + 1);
  for (const std::string_view package :
       {"nn.modules.", "nn.utils.", "nn.attention.", "nn.", "ops.", "_C.", "amp.", "autograd.", "_functorch.",
        "_higher_order_ops.", "ao.quantization.", "fx.experimental.", "exir.dialects.edge.ops."}) {
    if (!steps.starts_with(package)) continue;
    steps.remove_prefix(package.size());
    if (package.ends_with("ops.") && !package.starts_with('_')) return std::ranges::count(steps, '.') <= 2;
    break;
  }
  return std::ranges::count(steps, '.') <= 1;
}

template <class = void>
class NameAllowlist {
 public:
  explicit NameAllowlist(Findings& findings) : findings_(&findings) {}

  void check_weights(const Model& model, const Place& place) const {
    for (const auto& item : model.state_dict) path(item.first, place.at("state_dict", item.first));
    for (const auto& item : model.constants) path(item.first, place.at("constants", item.first));
  }

  void check_module(const GraphModule& module, const Place& place) const {
    const GraphSignature& signature = module.signature;
    for (std::size_t i = 0; i < signature.input_specs.size(); ++i)
      check_spec(signature.input_specs[i], place.at("signature.input_specs", i));
    for (std::size_t i = 0; i < signature.output_specs.size(); ++i)
      check_spec(signature.output_specs[i], place.at("signature.output_specs", i));
    for (std::size_t i = 0; i < module.module_call_graph.size(); ++i) {
      const ModuleCallEntry& entry = module.module_call_graph[i];
      path(entry.fqn, place.at("module_call_graph", i));
      if (entry.signature) check_call(*entry.signature, place.at("module_call_graph", i));
    }
  }

  void check_inputs(const Graph& graph, const Place& place) const {
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) input(graph.inputs[i], place.at("inputs", i));
  }

  /// The names that a node uses are those of definitions, or else undefined.
  void check_node(const Node& node, const Place& place) const {
    if (node.name && !node.name->empty()) name(*node.name, place);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.inputs[i].name.empty()) name(node.inputs[i].name, place.at("inputs", i));
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) names(node.outputs[i], place.at("outputs", i));
    for_each_subgraph(node, [&](const GraphArgument& subgraph) { attribute(subgraph.name, place); });
    if (node.target == delegate_target && !node.inputs.empty()) attribute(node.inputs[0].name, place);
    for (const auto& [key, text] : node.metadata) {
      if (key == "source_fn_stack" || key == "source_fn") check_lookups(text, place.at("metadata", key));
      // `unflatten` pastes the paths in it between double quotes.
      if (key == "nn_module_stack")
        need(text.find('"') == std::string::npos && text.find('\\') == std::string::npos, text, "path",
             place.at("metadata", key));
    }
  }

 private:
  void need(bool holds, std::string_view text, std::string_view what, const Place& place) const {
    if (!holds)
      findings_->error("untrusted-name", place,
                       {quote(text), " is no plain ", what, ", and would become part of Python code"});
  }
  void name(std::string_view text, const Place& place) const { need(is_plain_name(text), text, "name", place); }
  void path(std::string_view text, const Place& place) const { need(is_plain_path(text), text, "path", place); }
  void attribute(std::string_view text, const Place& place) const {
    need(is_plain_name(text) && !is_special_name(text), text, "name", place);
  }
  void names(const Argument& argument, const Place& place) const {
    for_each_name(argument, [&](const std::string& text, ValueKind) { name(text, place); });
  }

  /// A string that export has fixed becomes a guard, in which nothing is escaped.
  template <class Value>
  void literal(const Value& value, const Place& place) const {
    if (const std::string* text = value.get_if(as_string)) need(is_inert_text(*text), *text, "string", place);
  }
  void input(const Argument& argument, const Place& place) const {
    names(argument, place);
    literal(argument, place);
  }

  void check_lookups(std::string_view stack, const Place& place) const {
    for (std::size_t comma = stack.find(','); comma != std::string_view::npos; comma = stack.find(',', comma + 1)) {
      const std::string_view target = stack.substr(comma + 1, stack.find_first_of(",;", comma + 1) - comma - 1);
      if (!is_plain_lookup(target))
        findings_->error("untrusted-name", place,
                         {"PyTorch would look up ", quote(target), ", which can lead outside it"});
    }
  }

  template <class Spec>
  void check_spec(const Spec& spec, const Place& place) const {
    visit(spec, otherwise([&](const auto& body) {
            if constexpr (requires { body.parameter_name; }) path(body.parameter_name, place);
            if constexpr (requires { body.buffer_name; }) path(body.buffer_name, place);
            if constexpr (requires { body.tensor_constant_name; }) path(body.tensor_constant_name, place);
            if constexpr (requires { body.custom_obj_name; }) path(body.custom_obj_name, place);
            if constexpr (requires { body.value; }) {
              if (!body.name.empty()) name(body.name, place);
              literal(body.value, place);
            }
          }));
  }

  void check_call(const ModuleCallSignature& call, const Place& place) const {
    if (call.forward_arg_names) {
      for (const std::string& text : *call.forward_arg_names) name(text, place.at("signature.forward_arg_names"));
    }
    const Place inputs = place.at("signature.in_spec");
    check_tree(call.in_spec, true, inputs);
    check_tree(call.out_spec, false, place.at("signature.out_spec"));
    // The keys of the keyword arguments become the parameters of `forward`.
    const std::vector<TreeSpec>& halves = call.in_spec.children_spec;
    if (halves.size() != 2 || halves[0].type != tuple_type || halves[1].type != dict_type) return;
    const Json keys = parsed_or_null(halves[1].context);
    need(keys.is<Json::List>(), halves[1].context, "list of names", inputs);
    if (!keys.is<Json::List>()) return;
    for (const Json& key : keys.get<Json::List>())
      name(key.is<std::string>() ? key.get<std::string>() : to_json(key), inputs);
  }

  /// An object in a context is how enums and default factories name the module that PyTorch then imports.
  void check_tree(const TreeSpec& spec, bool is_input, const Place& place) const {
    const Json context = parsed_or_null(spec.context);
    const bool is_plain =
        context.is_null() ? spec.context.find('{') == std::string::npos : is_plain_context(context, is_input);
    if (!is_plain) {
      findings_->error("untrusted-tree-spec", place,
                       {"the context ", spec.context, " of ", quote(spec.type.value_or("")),
                        " is more than plain keys; PyTorch imports any module that it names"});
    }
    for (const TreeSpec& child : spec.children_spec) check_tree(child, is_input, place);
  }

  static bool is_plain_context(const Json& context, bool is_input) {
    if (const auto* items = context.get_if<Json::List>())
      return std::ranges::all_of(*items, [&](const Json& item) { return is_plain_context(item, is_input); });
    if (const auto* text = context.get_if<std::string>()) return !is_input || is_inert_text(*text);
    return !context.is<Json::Object>();
  }

  Findings* findings_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
