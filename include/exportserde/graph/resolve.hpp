// A model as an importer wants it: inputs, weights, calls, mutations and outputs, with nothing left to look up.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/graph/resolved_graph.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/schema/tree_keys.hpp"
#include "exportserde/symbolic/print.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// An input that the caller passes, or an output that the caller gets.
struct Port {
  std::string_view name{};             ///< Of its value. An output that is a literal has none.
  std::string path{};                  ///< In the caller's nesting: `args[0]`, `kwargs["mask"]`, `["logits"]`.
  const Value* value = nullptr;        ///< Null for a literal, such as `None` or an argument that export has fixed.
  const Argument* argument = nullptr;  ///< As the graph has it.
};

// g++ 12 takes scoped enumerators to shadow the tags of the same names.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/// The data of the first two is in the state dict, and that of the others among the constants.
enum class WeightKind : std::uint8_t { parameter, buffer, non_persistent_buffer, constant };
#pragma GCC diagnostic pop

/// An input of the graph whose data the model has.
struct Weight {
  std::string_view name{};  ///< In the state dict or among the constants, such as `fc.weight`.
  WeightKind kind = WeightKind::parameter;
  const Value* value = nullptr;
  const Tensor* tensor = nullptr;   ///< Null if the model lacks it, as a bare program does.
  const Weight* tied_to = nullptr;  ///< The first weight that is the same view of the same storage, if that is another.
};

/// After the last call, `value` is to be copied into `target`, an input or a weight.
struct Mutation {
  const Value* target = nullptr;
  const Value* value = nullptr;
};

/// In a joint graph of the forward and backward pass, `value` is the gradient of the loss with respect to `target`.
struct Gradient {
  const Value* target = nullptr;
  const Value* value = nullptr;
};

/// A dynamic size. Its bounds are inclusive, and an unset one is no bound.
struct Symbol {
  std::string name{};
  std::optional<std::int64_t> min{};
  std::optional<std::int64_t> max{};
  /// An input if one has the symbol; else the first result that has it, whose size depends on data.
  const Value* source = nullptr;
  /// Unset if the source is a number. The size there is the symbol itself if any input has that, or else like `2*s0`.
  std::optional<std::size_t> axis{};
};

namespace detail {
template <class>
class ModelResolver;
}

/// A view of a model, which must outlive it and stay unchanged. Copies are cheap, and share all their parts.
class ResolvedModel {
 public:
  [[nodiscard]] const Model& model() const { return *parts_->model; }
  [[nodiscard]] const ResolvedGraph& graph() const& { return parts_->graph; }
  /// Those that any value has, the inputs' first.
  [[nodiscard]] std::span<const Symbol> symbols() const& { return parts_->symbols; }
  [[nodiscard]] std::span<const Port> inputs() const& { return parts_->inputs; }
  [[nodiscard]] std::span<const Weight> weights() const& { return parts_->weights; }
  [[nodiscard]] std::span<const Call> calls() const& { return graph().calls(); }
  /// Those that the signature declares. `make_functional` turns in-place calls into these.
  [[nodiscard]] std::span<const Mutation> mutations() const& { return parts_->mutations; }
  [[nodiscard]] std::span<const Gradient> gradients() const& { return parts_->gradients; }
  [[nodiscard]] std::span<const Port> outputs() const& { return parts_->outputs; }

  // The parts of a temporary would be gone before a loop over them starts.
  void graph() const&& = delete;
  void symbols() const&& = delete;
  void inputs() const&& = delete;
  void weights() const&& = delete;
  void calls() const&& = delete;
  void mutations() const&& = delete;
  void gradients() const&& = delete;
  void outputs() const&& = delete;

 private:
  template <class>
  friend class detail::ModelResolver;

  struct Parts {
    const Model* model = nullptr;
    OpSignatures signatures{};
    ResolvedGraph graph{};
    std::vector<Symbol> symbols{};
    std::vector<Port> inputs{};
    std::vector<Weight> weights{};
    std::vector<Mutation> mutations{};
    std::vector<Gradient> gradients{};
    std::vector<Port> outputs{};
  };

  explicit ResolvedModel(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;
};

namespace detail {

/// Throws unless the signature has a spec for each input and output. After memory planning, ExecuTorch keeps the specs
/// of mutations that have become `copy_` calls and are outputs no longer. Those come first, and it returns their count.
inline std::size_t check_spec_counts(const GraphModule& module) {
  const std::vector<OutputSpec>& outputs = module.signature.output_specs;
  std::size_t stale = 0;
  while (outputs.size() - stale > module.graph.outputs.size() &&
         (outputs[stale].is(buffer_mutation) || outputs[stale].is(user_input_mutation)))
    ++stale;
  const std::size_t inputs = module.signature.input_specs.size();
  if (inputs == module.graph.inputs.size() && outputs.size() - stale == module.graph.outputs.size()) return stale;
  fail(ErrorCode::malformed, {"the graph has ", module.graph.inputs.size(), " inputs and ", module.graph.outputs.size(),
                              " outputs, but its signature has ", inputs, " and ", outputs.size()});
}

template <class = void>
class ModelResolver {
 public:
  ModelResolver(const Model& model, OpSignatures signatures)
      : module_(&model.program.graph_module),
        parts_(std::make_shared<ResolvedModel::Parts>(ResolvedModel::Parts{&model, std::move(signatures)})),
        graph_(module_->graph, parts_->signatures, parse_, parts_->graph) {}

  ResolvedModel run() {
    const std::size_t stale = check_spec_counts(*module_);
    at_path("graph", [&] { graph_.run(); });
    if (parts_->graph.inputs().size() != module_->graph.inputs.size())
      fail(ErrorCode::malformed, {"an input of the graph is a list"});
    parts_->weights.reserve(module_->graph.inputs.size());
    for (std::size_t i = 0; i < module_->graph.inputs.size(); ++i) add_input(i);
    for (std::size_t i = 0; i < module_->graph.outputs.size(); ++i)
      add_output(module_->signature.output_specs[stale + i], parts_->graph.outputs()[i]);
    if (const ModuleCallSignature* call = root_signature(parts_->model->program)) {
      set_paths(parts_->inputs, input_paths(call->in_spec));
      set_paths(parts_->outputs, leaf_paths(call->out_spec));
    }
    add_symbols();
    return ResolvedModel(parts_);
  }

 private:
  static WeightKind kind_of(const InputSpec& spec) {
    if (const auto* held = spec.get_if(buffer))
      return held->persistent ? WeightKind::buffer : WeightKind::non_persistent_buffer;
    return spec.is(parameter) ? WeightKind::parameter : WeightKind::constant;
  }

  void add_input(std::size_t index) {
    const InputSpec& spec = module_->signature.input_specs[index];
    const Value* value = parts_->graph.inputs()[index];
    if (const auto place = weight_place(spec)) {
      if (value == nullptr || value->kind != ValueKind::tensor || value->name != *place->value)
        fail(ErrorCode::malformed, {"input ", index, " of the graph is not ", quote(*place->value)});
      Weight& weight = parts_->weights.emplace_back();
      weight = {*place->name, kind_of(spec), value, find_weight(*parts_->model, *place)};
      graph_.value(*value).weight = &weight;
      weight_values_[weight.name] = value;
      if (const std::string key = weight.tensor != nullptr ? view_key(*weight.tensor) : ""; !key.empty()) {
        const Weight*& first = first_with_view_[key];
        weight.tied_to = first;
        if (first == nullptr) first = &weight;
      }
    } else if (spec.is(user_input) || spec.is(constant_input)) {
      Port port{.value = value, .argument = &module_->graph.inputs[index]};
      if (value != nullptr) port.name = value->name;
      if (spec.is(constant_input)) port.name = spec.get(constant_input).name;
      parts_->inputs.push_back(std::move(port));
    }
  }

  static const Value* required(const Value* target, std::string_view name) {
    if (target == nullptr || target->producer != nullptr)
      fail(ErrorCode::malformed, {"an output belongs to ", quote(name), ", which is no input"});
    return target;
  }
  const Value* weight_named(std::string_view name) { return required(weight_values_[name], name); }
  const Value* input_named(std::string_view name) { return required(parts_->graph.find(name), name); }

  void add_output(const OutputSpec& spec, const Operand& output) {
    const auto mutates = [&](const Value* target) { parts_->mutations.push_back({target, &output.value()}); };
    const auto derives = [&](const Value* target) { parts_->gradients.push_back({target, &output.value()}); };
    visit(spec, on(buffer_mutation, [&](const auto& s) { mutates(weight_named(s.buffer_name)); }),
          on(parameter_mutation, [&](const auto& s) { mutates(weight_named(s.parameter_name)); }),
          on(user_input_mutation, [&](const auto& s) { mutates(input_named(s.user_input_name)); }),
          on(gradient_to_parameter, [&](const auto& s) { derives(weight_named(s.parameter_name)); }),
          on(gradient_to_user_input, [&](const auto& s) { derives(input_named(s.user_input_name)); }), on(token, [] {}),
          otherwise([&] {
            const Value* value = output.is_value() ? &output.value() : nullptr;
            parts_->outputs.push_back({value != nullptr ? value->name : "", {}, value, output.argument});
          }));
  }

  static void set_paths(std::vector<Port>& ports, std::vector<std::string> paths) {
    for (std::size_t i = 0; i < ports.size() && i < paths.size(); ++i) ports[i].path = std::move(paths[i]);
  }

  void add_symbols() {
    for (const bool whole_only : {true, false}) {
      for (const Port& input : parts_->inputs) {
        if (input.value != nullptr) add_symbols_of(*input.value, whole_only);
      }
    }
    for (const Value& value : parts_->graph.values()) add_symbols_of(value, false);
    for_each_call(parts_->graph, [&](const Call& call) {
      for (const Value* result : call.results) {
        if (result != nullptr) add_symbols_of(*result, false);
      }
    });
  }

  void add_symbols_of(const Value& value, bool whole_only) {
    const auto add = [&](const Expr& expr, std::optional<std::size_t> axis) {
      if (whole_only && expr.kind() != ExprKind::symbol) return;
      for_each_symbol(expr, [&](const std::string& name) {
        if (!seen_symbols_.try_emplace(name).second) return;
        const RangeConstraint* declared = parts_->model->program.range_constraints.find(name);
        const RangeConstraint range = declared != nullptr ? *declared : RangeConstraint{};
        parts_->symbols.push_back({name, range.min_val, range.max_val, &value, axis});
      });
    };
    add(value.expr, {});
    for (std::size_t axis = 0; axis < value.shape.size(); ++axis) add(value.shape[axis], axis);
  }

  const GraphModule* module_;
  std::shared_ptr<ResolvedModel::Parts> parts_;
  ExprCache<> parse_;
  GraphResolver<> graph_;
  Dict<const Value*> weight_values_;
  Dict<const Weight*> first_with_view_;
  Dict<bool> seen_symbols_;
};

}  // namespace detail

/// Resolves a model in time that is linear in its size, and reads no weight. Throws if a value is undefined, defined
/// twice or not described, if a size does not parse, or if the signature does not fit the graph.
template <class = void>
[[nodiscard]] ResolvedModel resolve(const Model& model, OpSignatures signatures = {}) {
  return detail::ModelResolver<>(model, std::move(signatures)).run();
}

/// The view would outlive the model.
ResolvedModel resolve(const Model&& model, OpSignatures signatures = {}) = delete;

/// Calls `function(call)` for each call of a model, those of subgraphs included.
template <class Function>
void for_each_call(const ResolvedModel& model, Function&& function) {
  for_each_call(model.graph(), function);
}

/// The name of the enumerator.
[[nodiscard]] inline std::string to_string(WeightKind kind) {
  return std::array{"parameter", "buffer", "non_persistent_buffer", "constant"}.at(static_cast<std::size_t>(kind));
}

/// The dtype and shape, such as `float32[s77, 3]`; for a symbolic number its expression, such as `Sym(2*s77)`.
template <class = void>
[[nodiscard]] std::string type_text(const Value& value) {
  if (value.kind == ValueKind::object) return "object";
  if (value.kind != ValueKind::tensor) return detail::concat({"Sym(", to_string(value.expr), ")"});
  const std::string sizes = detail::join(value.shape, ", ", [](const Expr& size) { return to_string(size); });
  return detail::concat({to_string(value.dtype), "[", sizes, "]"});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
