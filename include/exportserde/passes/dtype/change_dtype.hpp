// Running a model in another floating dtype, with casts where precision or range is needed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/graph/spec_counts.hpp"
#include "exportserde/graph/ties.hpp"
#include "exportserde/passes/dtype/precision.hpp"
#include "exportserde/passes/straighten.hpp"
#include "exportserde/tensor/cast.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail {

/// Casts the weights. Those that share a storage get one dtype, and go on sharing.
template <class = void>
class WeightCaster {
 public:
  WeightCaster(Model& model, ScalarType dtype) : model_(&model), dtype_(dtype) {}

  std::vector<std::string> run(const ResolvedModel& source) {
    std::map<std::pair<std::uintptr_t, ScalarType>, std::vector<const Weight*>> sharing;
    std::vector<const std::vector<const Weight*>*> in_order;
    for (const Weight& weight : source.weights()) {
      if (!is_plain_float(weight.value) || weight.value->dtype == dtype_) continue;
      const bool has_bytes = weight.tensor != nullptr && weight.tensor->has_data() && !weight.tensor->storage->empty();
      auto& group = sharing[{has_bytes ? weight.tensor->storage->id() : reinterpret_cast<std::uintptr_t>(&weight),
                             weight.value->dtype}];
      if (group.empty()) in_order.push_back(&group);
      group.push_back(&weight);
    }
    for (const auto* group : in_order) cast(*group);
    return std::move(warnings_);
  }

 private:
  static bool feeds_only_products(const Value& value, int steps = 3) {
    return !value.is_output && std::ranges::all_of(value.users, [&](const Call* user) {
      const auto feeds = [&](const Value* result) {
        return result == nullptr || feeds_only_products(*result, steps - 1);
      };
      const Precision precision = precision_of(*user);
      return precision == Precision::low ||
             (precision == Precision::view && steps > 0 && std::ranges::all_of(user->results, feeds));
    });
  }

  /// Vectors, such as the weights of norms, and tables of positions cost little, and stay precise.
  [[nodiscard]] ScalarType wanted_dtype(const std::vector<const Weight*>& group) const {
    const auto is_matrix = [](const Weight* each) { return is_in_state_dict(*each) && each->value->shape.size() > 1; };
    const auto is_for_products = [](const Weight* each) { return feeds_only_products(*each->value); };
    const bool is_low = is_half(group[0]->value->dtype) || std::ranges::any_of(group, is_matrix) ||
                        std::ranges::all_of(group, is_for_products);
    return is_low ? dtype_ : float32;
  }

  void cast(const std::vector<const Weight*>& group) {
    const ScalarType old = group[0]->value->dtype;
    ScalarType dtype = wanted_dtype(group);
    const Tensor* first = group[0]->tensor;
    std::optional<Blob> storage;
    if (first != nullptr && first->pickled) return warn(*group[0], "since only PyTorch can read it", old);
    if (first != nullptr && first->has_data() && dtype != old) {
      check_readable(*first);
      const Tensor whole{.dtype = old,
                         .sizes = {static_cast<std::int64_t>(first->storage->size() / element_size(old))},
                         .strides = {1},
                         .storage = first->storage};
      if (!survives_cast(whole, dtype)) {
        dtype = dtype != float32 && survives_cast(whole, float32) ? float32 : old;
        warn(*group[0], "since its values would overflow", dtype);
      }
      storage = cast_to(whole, dtype).storage;
    }
    for (const Weight* weight : dtype != old ? group : std::vector<const Weight*>()) {
      model_->program.graph_module.graph.tensor_values.at(weight->value->name).dtype = dtype;
      if (Tensor* tensor = (is_in_state_dict(*weight) ? model_->state_dict : model_->constants).find(weight->name)) {
        if (tensor->dtype != old)
          fail(ErrorCode::malformed, {quote(weight->name), " is ", to_string(tensor->dtype), ", not ", to_string(old)});
        tensor->dtype = dtype;
        tensor->storage = storage;
      }
    }
  }

  void warn(const Weight& weight, std::string_view reason, ScalarType dtype) {
    warnings_.push_back(concat({"the weight ", quote(weight.name), " is left in ", to_string(dtype), ", ", reason}));
  }

  Model* model_;
  ScalarType dtype_;
  std::vector<std::string> warnings_;
};

/// Gives each call of one graph its dtype. `graph` is a copy of `source`, and describes its inputs as they now are.
template <class = void>
class GraphCaster {
 public:
  GraphCaster(ExportedProgram& program, Graph& graph, const OpSignatures& signatures, const Describer<>& describer,
              ScalarType low)
      : program_(&program),
        graph_(&graph),
        describer_(&describer),
        low_(low),
        emitter_(graph, signatures),
        facts_(program.range_constraints) {}

  /// `output_dtype(i, value)` says what the caller expects.
  void run(const ResolvedGraph& source, FunctionRef<ScalarType(std::size_t, const Value&)> output_dtype) {
    std::vector<Node> nodes = std::exchange(graph_->nodes, {});
    for (const Call& call : source.calls()) append(source, call, std::move(nodes[call.index]));
    Renaming swaps;  // An output keeps its name.
    for (std::size_t i = 0; i < graph_->outputs.size(); ++i) {
      for_each_name(graph_->outputs[i], [&](std::string& name, ValueKind) {
        const Value& value = source.value(name);
        if (!is_plain_float(&value)) return;
        value.producer != nullptr ? emitter_.stand_in_for(*value.producer->node) : emitter_.stand_beside(nullptr);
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
    known = emitter_.fresh(concat({name, "_", to_string(dtype)}));
    Node& cast = graph_->nodes.emplace_back(
        emitter_.node("aten._to_copy.default", std::vector<CallArgument>{tensor_named(name), {"dtype", dtype}}));
    cast.name = known;
    cast.outputs = {tensor_named(known)};
    graph_->tensor_values[known] = cast_meta(graph_->tensor_values.at(name), dtype);
    return known;
  }

  /// A cast is dense, with its axes in the order of those of its source.
  TensorMeta cast_meta(const TensorMeta& source, ScalarType dtype) {
    TensorMeta meta = source;
    meta.dtype = dtype;
    if (source.layout != Layout::Strided || source.strides.size() != source.sizes.size()) return meta;
    TensorType type{dtype, {}, source.device};
    Shape strides;
    for (const SymInt& size : source.sizes) type.shape.push_back(parse_(size));
    for (const SymInt& stride : source.strides) strides.push_back(parse_(stride));
    const TensorType strided = Layouts<>(facts_).strided(type, strides);
    if (!strided.is_contiguous()) meta.strides = describer_->meta(Layouts<>(facts_).like(type, {&strided})).strides;
    meta.storage_offset = {as_int, 0};
    return meta;
  }

  /// Unknown for a call that keeps its dtypes.
  [[nodiscard]] ScalarType dtype_for(const Call& call, Precision precision) const {
    if (precision == Precision::original) return ScalarType::UNKNOWN;
    if (precision == Precision::view)
      return !call.arguments.empty() && call[0].is_tensor() ? dtype_of(call[0].value().name) : float32;
    bool has_low = false;
    bool has_other = false;
    for (const Operand& operand : call.arguments) {
      // A mask of `finfo.min` would become `-inf`, and a row of those gives other weights.
      if (precision == Precision::low && operand.name != "attn_mask") continue;
      for (const Value* value : operand.values) {
        if (is_plain_float(value)) (dtype_of(value->name) == low_ ? has_low : has_other) = true;
      }
    }
    return precision != Precision::high && !has_other && (has_low || precision == Precision::low) ? low_ : float32;
  }

  void append(const ResolvedGraph& source, const Call& call, Node node) {
    const Precision precision = precision_of(call);
    const ScalarType dtype = dtype_for(call, precision);
    emitter_.stand_in_for(node);
    for_each_use(node, [&](std::string& name) {
      const Value& value = source.value(name);
      if (precision != Precision::view && is_plain_float(&value))
        name = converted(name, precision == Precision::original ? value.dtype : dtype);
    });
    if (dtype != ScalarType::UNKNOWN) {
      for (NamedArgument& input : node.inputs) adjust(input, dtype);
      for (const Value* result : call.results) {
        if (is_plain_float(result)) dtype_of(result->name) = dtype;
      }
    }
    for (std::size_t i = 0; is_control_flow(call.op) && i < node.inputs.size(); ++i) {
      if (call[i].subgraph != nullptr) cast_body(*call[i].subgraph, *node.inputs[i].arg.get(as_graph).graph);
    }
    graph_->nodes.push_back(std::move(node));
  }

  /// A number that only float64 holds becomes the nearest that float32 does.
  static void adjust(NamedArgument& input, ScalarType dtype) {
    if (ScalarType* asked = input.arg.get_if(as_scalar_type); asked != nullptr && is_real(*asked)) *asked = dtype;
    if (input.name == "half_to_float") input.arg = {as_bool, false};
    if (double* number = input.arg.get_if(as_float); number != nullptr && std::isfinite(*number))
      *number = std::clamp(*number, -largest_finite(float32), largest_finite(float32));
  }

  void cast_body(const ResolvedGraph& source, Graph& body) const {
    for (const Value* input : source.inputs()) {
      if (is_plain_float(input)) body.tensor_values.at(input->name).dtype = float32;
    }
    GraphCaster(*program_, body, emitter_.signatures(), *describer_, low_).run(source, [](std::size_t, const Value&) {
      return float32;
    });
  }

  ExportedProgram* program_;
  Graph* graph_;
  const Describer<>* describer_;
  ScalarType low_;
  Emitter<> emitter_;
  SizeFacts<> facts_;
  ExprCache<> parse_;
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
  const Model source = detail::straightened<Deferred>(
      detail::SubclassUnwrapper<>::run(model, options.limits).value_or(model), signatures);
  const ResolvedModel resolved = resolve(source, signatures);
  Model changed = source;
  GraphModule& module = changed.program.graph_module;
  std::vector<std::string> warnings = detail::WeightCaster<>(changed, dtype).run(resolved);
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
  const detail::Describer<> describer(module.graph);
  detail::GraphCaster<>(changed.program, module.graph, signatures, describer, dtype)
      .run(resolved.graph(), [&](std::size_t i, const Value& value) {
        const std::string* weight = detail::weight_name_in(module.signature.output_specs[stale_specs + i]);
        return weight != nullptr ? weight_dtypes.at(*weight) : port_dtype(value);
      });
  remove_no_ops(changed, signatures);
  model = std::move(changed);
  return warnings;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
