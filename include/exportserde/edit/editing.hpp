// The editor's functions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/builder.hpp"
#include "exportserde/edit/checks.hpp"
#include "exportserde/edit/editor.hpp"
#include "exportserde/edit/interface.hpp"
#include "exportserde/edit/new_weights.hpp"
#include "exportserde/edit/types.hpp"
#include "exportserde/graph/spec_counts.hpp"
#include "exportserde/schema/tree_api.hpp"
#include "exportserde/tensor/meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template <class Deferred>
BasicEditor<Deferred>::BasicEditor(Model& model, OpSignatures signatures)
    : BasicEditor(model, model.program.graph_module.graph, std::move(signatures)) {}

template <class Deferred>
BasicEditor<Deferred>::BasicEditor(Model& model, Graph& graph, OpSignatures signatures)
    : model_(&model),
      module_(&model.program.graph_module),
      graph_(&graph),
      builder_(detail::GraphBuilder<>(graph, graph, std::move(signatures),
                                      std::make_shared<detail::Describer<>>(module_->graph))) {
  detail::check_spec_counts(*module_);
  if (!module_->module_call_graph.empty() || !graph.inputs.empty() || !graph.outputs.empty()) return;
  module_->module_call_graph.push_back(
      {.signature = ModuleCallSignature{
           .in_spec = call_spec({}), .out_spec = tuple_spec({}), .forward_arg_names = std::vector<std::string>()}});
  model.program.opset_version["aten"] = 10;
  model.program.verifiers = {"TRAINING"};
}

template <class Deferred>
BasicEditor<Deferred>::BasicEditor(const BasicEditor&) = default;
template <class Deferred>
BasicEditor<Deferred>::BasicEditor(BasicEditor&&) noexcept = default;
template <class Deferred>
BasicEditor<Deferred>& BasicEditor<Deferred>::operator=(const BasicEditor&) = default;
template <class Deferred>
BasicEditor<Deferred>& BasicEditor<Deferred>::operator=(BasicEditor&&) noexcept = default;
template <class Deferred>
BasicEditor<Deferred>::~BasicEditor() = default;

template <class Deferred>
Argument BasicEditor<Deferred>::value(std::string_view value_name) const {
  const std::string name(value_name);
  if (graph_->sym_int_values.contains(name)) return detail::value_named(ValueKind::sym_int, name);
  if (graph_->sym_float_values.contains(name)) return detail::value_named(ValueKind::sym_float, name);
  if (graph_->sym_bool_values.contains(name)) return detail::value_named(ValueKind::sym_bool, name);
  if (const auto* object = graph_->custom_obj_values.find(name)) return {as_custom_obj, *object};
  if (!graph_->tensor_values.contains(name)) detail::refuse_edit({"there is no value ", detail::quote(name)});
  return detail::tensor_named(name);
}

template <class Deferred>
Argument BasicEditor<Deferred>::weight(std::string_view name) const {
  return module_->graph.inputs.at(weight_position(name));
}

template <class Deferred>
ValueType BasicEditor<Deferred>::type(const Argument& tensor) const {
  const TensorMeta& meta = graph_->tensor_values.at(tensor.get(as_tensor).name);
  return {meta.dtype, detail::shape_of(meta.sizes), meta.device};
}

template <class Deferred>
std::optional<std::size_t> BasicEditor<Deferred>::producer(const Argument& result) const {
  const std::string name = name_of(result);
  std::optional<std::size_t> found;
  for (std::size_t i = graph_->nodes.size(); i-- > 0 && !found;) {
    detail::for_each_name_in(graph_->nodes[i].outputs, [&](const std::string& each) {
      if (each == name) found = i;
    });
  }
  return found;
}

template <class Deferred>
Expr BasicEditor<Deferred>::add_symbol(std::int64_t example, RangeConstraint range) {
  Dict<RangeConstraint>& ranges = model_->program.range_constraints;
  std::string name;
  for (std::size_t i = 0; name.empty() || ranges.contains(name) || builder_->describer().examples().contains(name); ++i)
    name = detail::concat({"s", i});
  ranges[name] = range;
  builder_->describer().examples()[name] = example;
  return Expr::symbol(name);
}

template <class Deferred>
Argument BasicEditor<Deferred>::add_input(std::string_view name, const ValueType& of_type) {
  ModuleCallSignature& call = root_signature();
  if (call.in_spec.children_spec.size() != 2) detail::refuse_edit({"the model's inputs are not a pair (args, kwargs)"});
  TreeSpec& positional = call.in_spec.children_spec[0];
  std::size_t place = graph_->inputs.size();
  place -= (std::min)(place, leaf_count(call.in_spec.children_spec[1]));
  if (model_->example_inputs) model_->example_inputs->args.push_back(example_of(of_type));
  const std::string unique = builder_->fresh(name);
  Argument input = builder_->define(unique, of_type);
  detail::insert_input(*module_, place, input, {user_input, {input}});
  if (auto& names = call.forward_arg_names)
    detail::insert_at(*names, (std::min)(names->size(), positional.children_spec.size()), unique);
  positional.children_spec.emplace_back();
  for (const Expr& size : of_type.shape) declare_derived(size);
  return input;
}

template <class Deferred>
void BasicEditor<Deferred>::add_output(const Argument& output) {
  TreeSpec& spec = root_signature().out_spec;
  for_each_name(output, [&](const std::string& name, ValueKind) { (void)value(name); });
  if (spec.type == detail::tuple_type && spec.children_spec.empty()) {
    spec = {};
  } else if (spec.type == detail::tuple_type) {
    spec.children_spec.emplace_back();
  } else {
    spec = tuple_spec({spec, {}});
  }
  graph_->outputs.push_back(output);
  module_->signature.output_specs.push_back({user_output, {output}});
}

template <class Deferred>
void BasicEditor<Deferred>::remove_input(const Argument& input) {
  root_signature();
  const std::string name = name_of(input);
  std::vector<InputSpec>& specs = module_->signature.input_specs;
  const std::size_t index = detail::position_of(graph_->inputs, input);
  if (index >= specs.size() || !specs[index].is(user_input))
    detail::refuse_edit({detail::quote(name), " is no input of forward"});
  require_unused(name);
  detail::check_not_updated(*module_, name);
  const auto is_given = [](const InputSpec& spec) { return spec.is(user_input) || spec.is(constant_input); };
  const auto earlier = detail::ranges::span_of(specs).first(index);
  detail::remove_parameter(*model_, static_cast<std::size_t>(detail::ranges::count_if(earlier, is_given)));
  detail::erase_at(graph_->inputs, index);
  detail::erase_at(specs, index);
  detail::prune_tables(*graph_);
}

template <class Deferred>
void BasicEditor<Deferred>::remove_output(std::size_t position) {
  TreeSpec& spec = root_signature().out_spec;
  std::vector<OutputSpec>& specs = module_->signature.output_specs;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].is(user_output) || specs[i].is(loss_output)) places.push_back(i);
  }
  if (position >= places.size()) detail::refuse_edit({"there is no output ", position});
  spec.type ? (void)detail::remove_leaf(spec, position) : (void)(spec = tuple_spec({}));
  detail::erase_at(graph_->outputs, places[position] - (specs.size() - graph_->outputs.size()));
  detail::erase_at(specs, places[position]);
}

template <class Deferred>
Argument BasicEditor<Deferred>::add_weight(std::string_view name, Tensor tensor, WeightKind kind) {
  root_signature();
  detail::check_weight_name(*model_, name);
  detail::check_view(tensor);
  return detail::insert_weight(*model_, *builder_, name, std::move(tensor), kind);
}

template <class Deferred>
void BasicEditor<Deferred>::replace_weight(std::string_view name, const Tensor& tensor) {
  replace_weights(*model_, {{std::string(name), tensor}});
}

template <class Deferred>
void BasicEditor<Deferred>::remove_weight(std::string_view name) {
  root_signature();
  const std::size_t index = weight_position(name);
  const auto place = detail::weight_place(module_->signature.input_specs[index]);
  require_unused(*place->value);
  for (const OutputSpec& spec : module_->signature.output_specs) {
    const std::string* owner = detail::weight_name_in(spec);
    if (owner != nullptr && *owner == name)
      detail::refuse_edit({"an output belongs to the weight ", detail::quote(name)});
  }
  graph_->tensor_values.erase(*place->value);
  (place->is_in_state_dict ? model_->state_dict : model_->constants).erase(name);
  detail::erase_at(graph_->inputs, index);
  detail::erase_at(module_->signature.input_specs, index);
}

template <class Deferred>
void BasicEditor<Deferred>::insert_before(std::size_t position) {
  if (position > graph_->nodes.size()) detail::refuse_edit({"there is no call ", position});
  position_ = position;
}

template <class Deferred>
Argument BasicEditor<Deferred>::add_call(std::string_view op, const Arguments& arguments) {
  const OpSignature* signature = builder_->signatures().find(op);
  if (detail::returns_list(signature)) detail::refuse_edit({op, " gives a list; call add_call_with_results"});
  detail::check_operator(model_->program, op, signature, 1);
  return add_call_with_results(op, arguments).at(0);
}

template <class Deferred>
Argument BasicEditor<Deferred>::add_call(std::string_view op, const Arguments& arguments, const ValueType& result) {
  return add_call_with_results(op, arguments, {result})[0];
}

template <class Deferred>
std::vector<Argument> BasicEditor<Deferred>::add_call_with_results(std::string_view op, const Arguments& arguments) {
  Node node = checked_node(next_position(), op, arguments);
  detail::ResultTypes<> types(model_->program, *builder_);
  const std::vector<detail::Traced> results = types.of(node);
  detail::check_operator(model_->program, op, builder_->signatures().find(op), results.size());
  return insert_call(std::move(node), results.size(),
                     [&](const std::string& name, std::size_t i) { return types.define(name, results[i]); });
}

template <class Deferred>
std::vector<Argument> BasicEditor<Deferred>::add_call_with_results(std::string_view op, const Arguments& arguments,
                                                                   const std::vector<ValueType>& types) {
  const std::size_t position = next_position();
  detail::check_operator(model_->program, op, builder_->signatures().find(op), types.size());
  const std::vector<Argument> results =
      insert_call(checked_node(position, op, arguments), types.size(),
                  [&](const std::string& name, std::size_t i) { return builder_->define(name, types[i]); });
  detail::ResultTypes<>(model_->program, *builder_).correct_strides(graph_->nodes[position]);
  return results;
}

template <class Deferred>
void BasicEditor<Deferred>::replace_call(std::size_t position, std::string_view op, const Arguments& arguments) {
  Node& old = node_at(position);
  const OpSignature* signature = builder_->signatures().find(op);
  const bool gave_list = old.outputs.size() == 1 && old.outputs[0].is(as_tensors);
  if (signature != nullptr && detail::returns_list(signature) != gave_list)
    detail::refuse_edit({"only one of ", op, " and the call that it replaces gives a list"});
  detail::check_operator(model_->program, op, signature, old.outputs.size());
  Node node = checked_node(position, op, arguments);
  old.target = std::move(node.target);
  old.inputs = std::move(node.inputs);
  detail::ResultTypes<> types(model_->program, *builder_);
  types.pass_on_strides(position + 1, types.correct_strides(old));
}

template <class Deferred>
void BasicEditor<Deferred>::erase_call(std::size_t position) {
  const Node& node = node_at(position);
  detail::for_each_name_in(node.outputs, [&](const std::string& name) { require_unused(name, position + 1); });
  detail::for_each_name_in(node.outputs, [&](const std::string& name) {
    detail::for_each_table([&](auto table) { detail::DictAccess::erase_out_of_order(graph_->*table, name); });
  });
  detail::erase_at(graph_->nodes, position);
  if (position_ && position < *position_) --*position_;
}

template <class Deferred>
void BasicEditor<Deferred>::erase_calls(const std::vector<std::size_t>& positions) {
  std::vector<bool> is_erased(graph_->nodes.size());
  detail::NameSet gone;
  for (const std::size_t position : positions) {
    detail::for_each_name_in(node_at(position).outputs, gone);
    is_erased[position] = true;
  }
  const auto check = [&](const std::string& name) {
    if (gone.contains(name)) detail::refuse_use_of(name);
  };
  std::size_t erased_before = 0;
  for (std::size_t i = 0; i < is_erased.size(); ++i) {
    if (!is_erased[i]) detail::for_each_use(graph_->nodes[i], check);
    if (is_erased[i] && position_ > i) ++erased_before;
  }
  detail::for_each_name_in(graph_->outputs, check);
  if (graph_ == &module_->graph) detail::for_each_preserved_name(*module_, check);
  detail::erase_nodes(*graph_, is_erased);
  if (position_) *position_ -= erased_before;
}

template <class Deferred>
void BasicEditor<Deferred>::replace_uses(const Argument& from, const Argument& to) {
  if (from.tag() != to.tag()) detail::refuse_edit({"cannot replace ", from.tag(), " with ", to.tag()});

  const detail::Renaming renaming{{{name_of(from), name_of(to)}}};
  const std::optional<std::size_t> last_kept = producer(to);
  if (last_kept) detail::check_no_earlier_use(*graph_, name_of(from), name_of(to), *last_kept);
  const std::size_t first = last_kept ? *last_kept + 1 : 0;
  const std::span<Node> later = detail::ranges::span_of(graph_->nodes).subspan(first);
  const detail::NameSet replaced(name_of(from));
  if (detail::ranges::any_of(later, [&](const Node& node) { return detail::uses_any(node, replaced); }))
    detail::check_same_type(*graph_, name_of(from), name_of(to), model_->program.range_constraints);
  for (Node& node : later) detail::for_each_use(node, renaming);
  detail::for_each_name_in(graph_->outputs, renaming);
  const TensorMeta* old = graph_->tensor_values.find(name_of(from));
  if (old != nullptr && old->strides != graph_->tensor_values.at(name_of(to)).strides)
    detail::ResultTypes<>(model_->program, *builder_).pass_on_strides(first, detail::NameSet(name_of(to)));
  if (graph_ != &module_->graph) return;
  detail::for_each_preserved_name(*module_, renaming);
  detail::update_signature(*module_);
}

template <class Deferred>
Argument BasicEditor<Deferred>::rename(const Argument& from, std::string_view name) {
  const std::string old = name_of(from);
  if (old != name && (!detail::is_identifier(name) || !builder_->take(name)))
    detail::refuse_edit({"the name ", detail::quote(name), " is taken or is no identifier"});
  detail::rename_values(*module_, *graph_, {{{old, std::string(name)}}});
  return value(name);
}

template <class Deferred>
ModuleCallSignature& BasicEditor<Deferred>::root_signature() {
  ModuleCallSignature* call = detail::root_signature(model_->program);
  if (graph_ != &module_->graph || call == nullptr)
    detail::refuse_edit({"only the top graph of a program has a signature"});
  return *call;
}

template <class Deferred>
void BasicEditor<Deferred>::declare_derived(const Expr& size) {
  Dict<RangeConstraint>& ranges = model_->program.range_constraints;
  if (size.integer() || ranges.contains(to_string(size))) return;
  const RangeConstraint range = bounds(size, ranges);
  ranges[to_string(size)] = range;
}

template <class Deferred>
PyValue BasicEditor<Deferred>::example_of(const ValueType& of_type) {
  if (of_type.expr) return {as_int, evaluate_size(*of_type.expr, builder_->describer().examples())};
  Tensor zeros = detail::tensor_like(builder_->describer().meta({of_type.dtype, of_type.shape, of_type.device}));
  zeros.storage = Blob(Bytes(detail::bytes_for(zeros.numel(), zeros.dtype)));
  return {as_tensor, zeros};
}

template <class Deferred>
std::string BasicEditor<Deferred>::name_of(const Argument& argument) const {
  std::string found;
  for_each_name(argument, [&](const std::string& name, ValueKind) { found = name; });
  if (value(found) != argument) detail::refuse_edit({"expected one value of the graph, found ", argument.tag()});
  return found;
}

template <class Deferred>
Node& BasicEditor<Deferred>::node_at(std::size_t position) {
  if (position >= graph_->nodes.size()) detail::refuse_edit({"there is no call ", position});
  return graph_->nodes[position];
}

template <class Deferred>
std::size_t BasicEditor<Deferred>::weight_position(std::string_view name) const {
  const std::vector<InputSpec>& specs = module_->signature.input_specs;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const auto place = detail::weight_place(specs[i]);
    if (place && *place->name == name) return i;
  }
  detail::refuse_edit({"there is no weight ", detail::quote(name)});
}

template <class Deferred>
void BasicEditor<Deferred>::require_unused(const std::string& name, std::size_t first_position) const {
  const auto check = [&](const std::string& used) {
    if (used == name) detail::refuse_use_of(name);
  };
  for (std::size_t i = first_position; i < graph_->nodes.size(); ++i) {
    for (const NamedArgument& input : graph_->nodes[i].inputs) {
      const TensorArgument* tensor = input.arg.get_if(as_tensor);  // The usual case, for which the walk is slow.
      tensor != nullptr ? check(tensor->name)
                        : for_each_name(input.arg, [&](const std::string& used, ValueKind) { check(used); });
    }
  }
  detail::for_each_name_in(graph_->outputs, check);
  if (graph_ == &module_->graph) detail::for_each_preserved_name(*module_, check);
}

template <class Deferred>
std::size_t BasicEditor<Deferred>::next_position() const {
  const std::size_t position = position_.value_or(graph_->nodes.size());
  if (position > graph_->nodes.size()) detail::refuse_edit({"there is no call ", position, " to insert before"});
  return position;
}

template <class Deferred>
Node BasicEditor<Deferred>::checked_node(std::size_t position, std::string_view op, const Arguments& arguments) {
  const std::vector<Node>& nodes = graph_->nodes;
  builder_->stand_beside(nodes.empty() ? nullptr : &nodes[position == 0 ? 0 : position - 1]);
  Node node = builder_->call(op, arguments);
  detail::check_argument_types(detail::bind_node(node, builder_->signatures().find(op)));
  detail::NameSet used;
  detail::for_each_use(node, [&](const std::string& name) { used.insert(name_of(value(name))); });
  for (std::size_t i = position; i < nodes.size(); ++i) {
    detail::for_each_name_in(nodes[i].outputs, [&](const std::string& name) {
      if (used.contains(name)) detail::refuse_edit({"the value ", detail::quote(name), " is defined after this call"});
    });
  }
  return node;
}

template <class Deferred>
std::vector<Argument> BasicEditor<Deferred>::insert_call(
    Node node, std::size_t count, detail::FunctionRef<Argument(const std::string&, std::size_t)> define) {
  std::vector<Argument> results;
  for (std::size_t i = 0; i < count; ++i)
    results.push_back(define(builder_->fresh(builder_->result_stem(node, count)), i));
  detail::insert_at(graph_->nodes, next_position(), builder_->finished(std::move(node), results));
  if (position_) ++*position_;
  return results;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
