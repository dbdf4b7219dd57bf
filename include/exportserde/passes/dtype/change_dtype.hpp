// Running a model in another floating dtype, with casts where precision or range is needed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/types.hpp"
#include "exportserde/graph/spec_counts.hpp"
#include "exportserde/passes/dtype/weights.hpp"
#include "exportserde/passes/prepared.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail {

/// Gives each call of one graph its dtype. `graph` is a copy of `source`, and describes its inputs as they now are.
template <class = void>
class GraphCaster {
 public:
  GraphCaster(ExportedProgram& program, GraphBuilder<> builder, const PrecisionPlan<>& plan)
      : program_(&program),
        graph_(&builder.graph()),
        plan_(&plan),
        builder_(std::move(builder)),
        types_(program, builder_) {}

  /// `output_dtype(i, value)` says what the caller expects.
  void run(const ResolvedGraph& source, FunctionRef<ScalarType(std::size_t, const Value&)> output_dtype) {
    std::vector<Node> nodes = std::exchange(graph_->nodes, {});
    for (const Call& call : source.calls()) append(source, call, std::move(nodes[call.index]));
    Renaming swaps;  // An output keeps its name.
    for (std::size_t i = 0; i < graph_->outputs.size(); ++i) {
      for_each_name(graph_->outputs[i], [&](std::string& name, ValueKind) {
        const Value& value = source.value(name);
        if (!is_plain_float(&value)) return;
        value.producer != nullptr ? builder_.stand_in_for(*value.producer->node) : builder_.stand_beside(nullptr);
        const std::string old = std::exchange(name, converted(name, output_dtype(i, value)));
        if (name == old || value.producer == nullptr || swaps.names.contains(old)) return;
        swaps.names[old] = name;
        swaps.names[name] = old;
      });
    }
    rename_values(program_->graph_module, *graph_, swaps);
  }

 private:
  [[nodiscard]] ScalarType& dtype_of(std::string_view name) const { return graph_->tensor_values.at(name).dtype; }

  std::string converted(const std::string& name, ScalarType dtype) {
    if (dtype_of(name) == dtype) return name;
    std::string& known = casts_[concat({to_string(dtype), " ", name})];
    if (!known.empty()) return known;
    known = builder_.fresh(concat({name, "_", to_string(dtype)}));
    TensorMeta meta = graph_->tensor_values.at(name);
    meta.dtype = dtype;
    meta.storage_offset = {as_int, 0};
    builder_.add(builder_.call("aten._to_copy.default", {tensor_named(name), {"dtype", dtype}}), meta, known);
    // A cast keeps the strides of a source that has no gaps.
    if (!dense_order(shape_of(meta.sizes), shape_of(meta.strides), program_->range_constraints))
      types_.correct_strides(graph_->nodes.back());
    return known;
  }

  [[nodiscard]] bool is_narrow(const Call& call) const {
    if (plan_->of(call) != Precision::exact) return plan_->of(call) == Precision::narrow;
    const std::vector<const Value*> operands = float_operands(call);
    return !operands.empty() &&
           ranges::all_of(operands, [&](const Value* each) { return dtype_of(each->name) == plan_->dtype(); });
  }

  void append(const ResolvedGraph& source, const Call& call, Node node) {
    const bool is_original = plan_->of(call) == Precision::original;
    const bool narrows = is_narrow(call);
    const auto dtype_for = [&](ScalarType old) {
      return is_original ? old : narrows ? plan_->dtype() : plan_->wide(old);
    };
    builder_.stand_in_for(node);
    for_each_use(node, [&](std::string& name) {
      const Value& value = source.value(name);
      if (is_float(value)) name = converted(name, dtype_for(value.dtype));
    });
    for (const Value* result : call.results) {
      if (is_plain_float(result)) dtype_of(result->name) = dtype_for(result->dtype);
    }
    if (is_plain_float(call.results.empty() ? nullptr : call.results[0]) &&
        dtype_of(call.out().name) != call.out().dtype)
      spell_out_defaults(call, node);
    for (std::size_t i = 0; !is_original && i < node.inputs.size(); ++i) {
      adjust(node.inputs[i], dtype_for);
      if (is_control_flow(call.op) && call[i].subgraph != nullptr)
        cast_body(*call[i].subgraph, *node.inputs[i].arg.get(as_graph).graph);
    }
    graph_->nodes.push_back(std::move(node));
  }

  /// Some arguments stand for a number of the old dtype if they are `None`.
  void spell_out_defaults(const Call& call, Node& node) const {
    const auto spell_out = [&](std::string_view name, double number) {
      if (!call[name].is_none()) return;
      std::erase_if(node.inputs, [&](const NamedArgument& input) { return input.name == name; });
      node.inputs.push_back({std::string(name), {as_float, number}});
      node.inputs = make_node(call.op, node.inputs, builder_.signatures()).inputs;
    };
    const ScalarType old = call.out().dtype;
    if (is_call_of(&call, "nan_to_num")) {
      spell_out("posinf", largest_finite(old));
      spell_out("neginf", -largest_finite(old));
    }
    if (is_call_of(&call, "rms_norm") && old == float64) spell_out("eps", std::numeric_limits<double>::epsilon());
  }

  /// Where float64 goes, a number that only it holds becomes the nearest that float32 does.
  static void adjust(NamedArgument& input, FunctionRef<ScalarType(ScalarType)> dtype_for) {
    if (ScalarType* asked = input.arg.get_if(as_scalar_type); asked != nullptr && is_real(*asked))
      *asked = dtype_for(*asked);
    if (input.name == "half_to_float" && dtype_for(ScalarType::HALF) == float32) input.arg = {as_bool, false};
    if (double* number = input.arg.get_if(as_float);
        number != nullptr && std::isfinite(*number) && dtype_for(float64) == float32)
      *number = std::clamp(*number, -largest_finite(float32), largest_finite(float32));
  }

  void cast_body(const ResolvedGraph& source, Graph& body) const {
    for (const Value* input : source.inputs()) {
      if (is_plain_float(input)) body.tensor_values.at(input->name).dtype = plan_->wide(input->dtype);
    }
    GraphCaster(*program_, {body, builder_}, *plan_).run(source, [&](std::size_t, const Value& output) {
      return plan_->wide(output.dtype);
    });
  }

  ExportedProgram* program_;
  Graph* graph_;

  const PrecisionPlan<>* plan_;
  GraphBuilder<> builder_;
  ResultTypes<> types_;
  Dict<std::string> casts_;
};

}  // namespace detail

template <class Deferred>
std::vector<std::string> change_dtype(Model& model, ScalarType dtype, const DtypeOptions& options) {
  const OpSignatures& signatures = options.signatures;
  if (!detail::is_half(dtype) && dtype != detail::float32)
    detail::fail(ErrorCode::invalid_argument,
                 {"the dtype must be float16, bfloat16 or float32, not ", to_string(dtype)});
  if (options.ports && !detail::is_half(*options.ports) && *options.ports != detail::float32)
    detail::fail(ErrorCode::invalid_argument, {"inputs and outputs of ", to_string(*options.ports), " cannot change"});
  detail::PassContext context = detail::context_of(options);
  const detail::Prepared source =
      detail::prepare(model, context, {.form = detail::Form::straight, .unwraps_subclasses = true});
  const ResolvedModel resolved = resolve(source.model(), signatures);
  Model changed = source.model();
  GraphModule& module = changed.program.graph_module;
  detail::PrecisionPlan<> plan(resolved, dtype);
  detail::WeightCaster<>(changed, plan, context).run(resolved);
  Dict<ScalarType> weight_dtypes;
  for (const Weight& weight : resolved.weights())
    weight_dtypes[weight.name] = module.graph.tensor_values.at(weight.value->name).dtype;
  const auto port_dtype = [&](const Value& port) { return port.dtype == options.ports ? dtype : port.dtype; };
  for (const Port& input : resolved.inputs()) {
    if (detail::is_plain_float(input.value))
      module.graph.tensor_values.at(input.value->name).dtype = port_dtype(*input.value);
  }
  if (changed.example_inputs) {
    for_each_tensor(*changed.example_inputs, [&](Tensor& example) {
      if (example.dtype != options.ports) return;
      if (example.has_data()) example = to_dtype(example, dtype);
      example.dtype = dtype;
    });
  }
  const std::size_t stale_specs = detail::check_spec_counts(module);

  detail::GraphCaster<>(changed.program, {module.graph, signatures}, plan)
      .run(resolved.graph(), [&](std::size_t i, const Value& value) {
        const std::string* weight = detail::weight_name_in(module.signature.output_specs[stale_specs + i]);
        return weight != nullptr ? weight_dtypes.at(*weight) : port_dtype(value);
      });
  remove_no_ops(changed, signatures);
  model = std::move(changed);
  return context.warnings;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
