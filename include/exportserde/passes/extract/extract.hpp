// Cutting a part out of a model, and returning more of its values.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/builder.hpp"
#include "exportserde/graph/effects.hpp"
#include "exportserde/graph/liveness.hpp"
#include "exportserde/graph/path_names.hpp"
#include "exportserde/graph/spec_counts.hpp"
#include "exportserde/model/example_leaves.hpp"
#include "exportserde/passes/extract/own_bytes.hpp"
#include "exportserde/passes/extract/region.hpp"
#include "exportserde/passes/extract/symbols.hpp"
#include "exportserde/passes/prepared.hpp"
#include "exportserde/schema/codecs.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail {

/// Makes a model functional, and watches some of its tensors on the way.
template <class = void>
Model functional_with(Model model, const std::vector<std::string>& names, PassContext& context) {
  for (const std::string& name : names) {
    if (!model.program.graph_module.graph.tensor_values.contains(name))
      fail(ErrorCode::invalid_argument, {"the top graph has no tensor ", quote(name)});
  }
  context.watched = names;
  prepare(model, context, {Form::functional}).apply_to(model);
  return model;
}

/// Gives values the names that they had before `functional_with`, where those are free.
template <class = void>
void restore_names(GraphModule& module, const std::vector<std::string>& now, const std::vector<std::string>& before) {
  GraphBuilder<> names(module.graph, module.graph, {}, nullptr);
  Renaming renaming;
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (!renaming.names.contains(now[i]) && names.take(before[i])) renaming.names[now[i]] = before[i];
  }
  rename_values(module, module.graph, renaming);
}

/// Replaces each of `names` that may be a view of something that the model writes to with a copy. PyTorch makes those
/// writes after the last call, and so before the caller looks.
template <class = void>
void copy_views_of_state(Model& model, std::vector<std::string>& names, const OpSignatures& signatures) {
  Graph& graph = model.program.graph_module.graph;
  AliasGroups<> groups(graph, signatures);
  for (const ResolvedModel resolved = resolve(model, signatures); const Mutation& mutation : resolved.mutations())
    groups.of(mutation.target->name).is_written = true;
  GraphBuilder<> builder(graph, signatures);
  for (std::string& name : names) {
    if (!groups.of(name).is_written) continue;
    const TensorMeta& meta = graph.tensor_values.at(name);
    const Node copy =
        builder.call("aten.clone.default", {tensor_named(name), {"memory_format", MemoryFormat::ContiguousFormat}});
    name = builder.add(copy, ValueType{meta.dtype, shape_of(meta.sizes), meta.device}).get(as_tensor).name;
  }
}

/// Writes a region as a model of its own. Its values keep their names, and their descriptions for now.
template <class = void>
class PartWriter {
 public:
  PartWriter(const ResolvedModel& whole, const Region<>& region)
      : whole_(&whole), old_(&whole.model().program.graph_module), region_(&region), part_(whole.model()) {}

  Model run(const std::vector<const Value*>& inputs, const std::vector<const Value*>& outputs) && {
    module().graph.inputs.clear();
    module().graph.outputs.clear();
    module().graph.nodes.clear();
    module().signature = {};
    part_.program.guards_code.clear();
    for (const Value* input : inputs) is_input_.insert(input->name);
    add_mutations();
    add_weights();
    std::vector<const Value*> all = inputs;
    for (const Value& value : whole_->graph().values()) {
      if (region_->lacks(value)) is_input_.insert(all.emplace_back(&value)->name);
    }
    add_interface(all, outputs);
    add_calls(ranges::any_of(inputs, [](const Value* each) { return each->producer != nullptr; }));
    keep_examples(all);
    prune_tables(module().graph);
    return std::move(part_);
  }

 private:
  GraphModule& module() { return part_.program.graph_module; }

  static Argument reference(const Value& value) {
    if (value.kind != ValueKind::tensor && value.kind != ValueKind::sym_int)
      unsupported({quote(value.name), " is neither a tensor nor an integer"});
    return value_named(value.kind, std::string(value.name));
  }

  void add_mutations() {
    const std::size_t stale = check_spec_counts(*old_);
    Dict<const Mutation*> by_target;
    for (const Mutation& each : whole_->mutations())
      by_target[each.target->weight != nullptr ? each.target->weight->name : each.target->name] = &each;
    for (std::size_t i = 0; i < old_->graph.outputs.size(); ++i) {
      const OutputSpec& spec = old_->signature.output_specs[stale + i];
      const std::string* target =
          spec.is(user_input_mutation) ? &spec.get(user_input_mutation).user_input_name : weight_name_in(spec);
      const Mutation* const* found =
          target != nullptr && !spec.is(gradient_to_parameter) ? by_target.find(*target) : nullptr;
      if (found == nullptr || !region_->computes(*(*found)->value)) continue;
      const Value& written = *(*found)->target;
      if ((written.weight != nullptr) == is_input_.contains(written.name)) continue;
      is_written_.insert(written.name);
      module().graph.outputs.push_back(old_->graph.outputs[i]);
      module().signature.output_specs.push_back(spec);
    }
  }

  void add_weights() {
    NameSet kept;
    for (std::size_t i = 0; i < old_->graph.inputs.size(); ++i) {
      const Value* value = whole_->graph().inputs()[i];
      const InputSpec& spec = old_->signature.input_specs[i];
      if (value == nullptr || (value->weight == nullptr && !spec.is(custom_obj)) || is_input_.contains(value->name))
        continue;
      if (!region_->needs(*value) && !is_written_.contains(value->name)) continue;
      kept.insert(value->weight != nullptr ? value->weight->name
                                           : std::string_view(spec.get(custom_obj).custom_obj_name));
      module().graph.inputs.push_back(old_->graph.inputs[i]);
      module().signature.input_specs.push_back(spec);
    }
    const auto is_unneeded = [&](const std::string& name, const auto&) { return !kept.contains(name); };
    part_.state_dict.erase_if(is_unneeded);
    part_.constants.erase_if(is_unneeded);
    part_.custom_objects.erase_if(is_unneeded);
  }

  void add_interface(const std::vector<const Value*>& inputs, const std::vector<const Value*>& outputs) {
    ModuleCallSignature call{.in_spec = call_spec(std::vector<TreeSpec>(inputs.size())),
                             .forward_arg_names = std::vector<std::string>()};
    if (outputs.size() != 1) call.out_spec = tuple_spec(std::vector<TreeSpec>(outputs.size()));
    for (const Value* input : inputs) {
      module().signature.input_specs.push_back({user_input, {module().graph.inputs.emplace_back(reference(*input))}});
      call.forward_arg_names->emplace_back(input->name);
    }
    for (const Value* output : outputs)
      module().signature.output_specs.push_back(
          {user_output, {module().graph.outputs.emplace_back(reference(*output))}});
    std::erase_if(module().module_call_graph, [](const ModuleCallEntry& entry) { return entry.fqn.empty(); });
    for (ModuleCallEntry& entry : module().module_call_graph) entry.signature.reset();
    module().module_call_graph.insert(module().module_call_graph.begin(), {.signature = std::move(call)});
    module().treespec_namedtuple_fields.clear();
  }

  /// A new input may come in another layout than it had, of which `view` would fail where `reshape` copies.
  void add_calls(bool has_new_inputs) {
    Graph& graph = module().graph;
    GraphBuilder<> builder(graph, old_->graph, {}, nullptr);
    for (const Value& value : whole_->graph().values()) {
      const Region<>::SizeSource* source = region_->source_of(value);
      if (source != nullptr)
        graph.nodes.push_back(builder.finished(
            builder.call("aten.sym_size.int", {reference(*source->input), source->axis}), {reference(value)}));
    }
    for (const Call& call : whole_->calls()) {
      if (!region_->has(call)) continue;
      Node& node = graph.nodes.emplace_back(*call.node);
      for_each_name_in(node.outputs, [&](std::string& name) {
        if (!is_input_.contains(name)) return;
        const std::string old = std::exchange(name, builder.fresh(name));  // Another result of the call is needed.
        copy_description(old_->graph, old, graph, name);
      });
      if (!has_new_inputs || node.target != "torch.ops.aten.view.default" || node.inputs.size() != 2) continue;
      node.target = "torch.ops.aten.reshape.default";
      node.inputs[1].name = "shape";
    }
  }

  /// There are examples only of the inputs of the whole.
  void keep_examples(const std::vector<const Value*>& inputs) {
    const std::optional<std::vector<PyValue>> leaves = example_leaves(whole_->model());
    part_.example_inputs.reset();
    ExampleInputs examples;
    for (const Value* input : inputs) {
      const auto port = ranges::find(whole_->inputs(), input, &Port::value);
      if (!leaves || leaves->size() != whole_->inputs().size() || port == whole_->inputs().end()) return;
      examples.args.push_back((*leaves)[static_cast<std::size_t>(port - whole_->inputs().begin())]);
    }
    part_.example_inputs = std::move(examples);
  }

  const ResolvedModel* whole_;
  const GraphModule* old_;
  const Region<>* region_;
  Model part_;
  NameSet is_input_;
  NameSet is_written_;
};

/// The value of the output that has this alias, unless the name is that of a value itself.
template <class = void>
std::string value_called(const ResolvedModel& model, const std::string& name) {
  for (const Port& output : model.graph().find(name) == nullptr ? model.outputs() : std::span<const Port>()) {
    if (output.value != nullptr && output_alias(output.path) == name) return std::string(output.name);
  }
  return name;
}

/// The first `input_count` of `names` are the inputs, and the rest the outputs.
template <class = void>
Boundary boundary_of_values(const ResolvedModel& model, const std::vector<std::string>& names,
                            std::size_t input_count) {
  Boundary boundary;
  for (const std::string& name : names) {
    const Value* value = &model.graph().value(name);
    const bool is_input = boundary.inputs.size() < input_count;
    if (is_input && position_of(boundary.inputs, value) != boundary.inputs.size())
      fail(ErrorCode::invalid_argument, {quote(name), " is named twice"});
    (is_input ? boundary.inputs : boundary.outputs).push_back(value);
  }
  const auto values_of = [](std::span<const Port> ports) {
    std::vector<const Value*> values;
    for (const Port& port : ports) {
      if (port.value != nullptr) values.push_back(port.value);
    }
    return values;
  };
  if (boundary.inputs.empty()) boundary.inputs = values_of(model.inputs());
  if (!boundary.outputs.empty()) return boundary;
  boundary.outputs = values_of(model.outputs());
  for (const Mutation& mutation : model.mutations()) boundary.updates.push_back(mutation.value);
  return boundary;
}

}  // namespace detail

template <class>
std::vector<std::string> extract(Model& model, const ExtractOptions& options) {
  std::vector<std::string> given = detail::chained<std::string>(options.from, options.to);
  if (options.module.empty() == given.empty())
    detail::fail(ErrorCode::invalid_argument, {"name either a module, or the values at which to cut"});
  detail::PassContext context = detail::context_of(options);
  const ResolvedModel original = resolve(model, options.signatures);
  for (std::string& name : given) name = detail::value_called(original, name);
  Model functional = model;
  inline_grad_mode(functional);
  functional = detail::functional_with(std::move(functional), given, context);
  const std::vector<std::string>& names = context.watched;
  const ResolvedModel whole = resolve(functional, options.signatures);
  detail::Boundary boundary = given.empty() ? detail::boundary_of_module(whole, options.module)
                                            : detail::boundary_of_values(whole, names, options.from.size());
  const InputGuards guards = input_guards(whole);
  if (options.from.empty()) detail::drop_needless_inputs(whole.graph(), boundary, guards.equal_symbols);
  const detail::Region<> region(whole.graph(), boundary, guards.equal_symbols);

  Model part = detail::PartWriter<>(whole, region).run(boundary.inputs, boundary.outputs);
  remove_dead_code(part, options.signatures);
  detail::SymbolRenewer<>(part.program, context, detail::Describer<>(functional.program.graph_module.graph))
      .run(whole, guards, [&](const Symbol& symbol) {
        return symbol.source == nullptr || whole.graph().find(symbol.source->name) != symbol.source ||
               region.computes(*symbol.source);
      });
  detail::restore_names(part.program.graph_module, names, given);
  detail::keep_own_bytes(part, options.limits);
  detail::keep_own_names(part);
  model = std::move(part);
  return context.warnings;
}

template <class Deferred>
std::vector<std::string> extract(Archive& archive, const ExtractOptions& options) {
  std::vector<std::string> warnings = extract<Deferred>(archive.model(), options);
  Model part = std::move(archive.model());
  archive.models.clear();
  archive.models["model"] = std::move(part);
  archive.extra_files.clear();
  archive.other_entries.clear();
  return warnings;
}

template <class>
std::vector<std::string> add_outputs(Model& model, const std::vector<std::string>& wanted,
                                     const OpSignatures& signatures) {
  if (wanted.empty()) return {};
  Model changed = model;
  (void)resolve(model, signatures);
  GraphModule& module = changed.program.graph_module;
  if (!detail::ranges::all_of(wanted,
                              [&](const std::string& name) { return module.graph.tensor_values.contains(name); }))
    inline_grad_mode(changed);
  const bool wants_all = wanted.size() == 1 && wanted[0] == "*";
  std::vector<std::string> names = wanted;
  if (wants_all) {
    const ResolvedModel inlined = resolve(changed, signatures);
    names = detail::result_names(inlined.graph());
  }
  detail::PassContext context{signatures};
  changed = detail::functional_with(std::move(changed), names, context);
  std::vector<std::string>& now = context.watched;
  detail::copy_views_of_state(changed, now, signatures);
  ModuleCallSignature* call = detail::root_signature(changed.program);
  if (call == nullptr) detail::unsupported({"the program does not say how its outputs are nested"});
  if (call->out_spec.type != detail::dict_type) call->out_spec = tuple_spec({call->out_spec, dict_spec({})});
  TreeSpec& dict = call->out_spec.type == detail::dict_type ? call->out_spec : call->out_spec.children_spec[1];
  std::vector<Json> keys = dict_keys(dict).value_or(std::vector<Json>());
  detail::NameSet taken;
  for (const Json& key : keys) {
    if (const auto* text = key.get_if<std::string>()) taken.insert(*text);
  }
  std::vector<std::string> added;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!taken.insert(names[i])) {
      if (wants_all) continue;
      detail::fail(ErrorCode::invalid_argument, {"there is an output ", detail::quote(names[i]), " already"});
    }
    keys.emplace_back(added.emplace_back(names[i]));
    dict.children_spec.emplace_back();
    module.signature.output_specs.push_back(
        {user_output, {module.graph.outputs.emplace_back(detail::tensor_named(now[i]))}});
  }
  dict.context = to_json(Json(keys));
  detail::restore_names(module, now, names);
  model = std::move(changed);
  return added;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
