// Storing the weights of linear layers and embeddings as integers, which the graph turns into floats again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/core/wildcards.hpp"
#include "exportserde/edit/types.hpp"
#include "exportserde/graph/storage_reads.hpp"
#include "exportserde/graph/ties.hpp"
#include "exportserde/passes/prepared.hpp"
#include "exportserde/passes/quantize/codes.hpp"
#include "exportserde/passes/quantize/uses.hpp"
#include "exportserde/tensor/expansion.hpp"
#include "exportserde/tensor/meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::quantization {

/// What takes the place of a weight.
struct Coded {
  Dict<Tensor> parts{};  ///< By the endings of their names.
  std::size_t axis = 0;
};

/// Decides for each weight of a functional model. Returns those that are quantized, by the names of their values.
template <class = void>
class Chooser {
 public:
  Chooser(const ResolvedModel& source, const QuantizeOptions& options, PassContext& context)
      : source_(&source), options_(&options), context_(&context), uses_(source.graph()) {}

  Dict<Coded> run() {
    Dict<std::vector<const Weight*>> ties;
    for (const Weight& weight : source_->weights()) {
      if (weight.tensor != nullptr && weight.tensor->has_data()) ties[view_key(*weight.tensor)].push_back(&weight);
    }
    for (const Mutation& mutation : source_->mutations()) pin(*mutation.target);
    for (const Gradient& gradient : source_->gradients()) pin(*gradient.target);
    note_skipped();
    Dict<Coded> all;
    for (const auto& [key, tied] : ties) {
      const std::optional<Coded> found = key.empty() ? std::nullopt : coded(tied);
      for (const Weight* weight : found ? tied : std::vector<const Weight*>()) all[weight->value->name] = *found;
    }
    return all;
  }

 private:
  void pin(const Value& target) {
    const Tensor* tensor = target.weight != nullptr ? target.weight->tensor : nullptr;
    if (tensor != nullptr && tensor->storage) written_.insert(tensor->storage->id());
  }

  void note_skipped() {
    for (const std::string& pattern : options_->skip) {
      bool has_picked = false;
      for (const Weight& weight : source_->weights()) {
        if (!wildcards_in(pattern, weight.name) && !wildcards_in(pattern + ".*", weight.name)) continue;
        has_picked = true;
        skipped_.insert(&weight);
      }
      if (!has_picked) fail(ErrorCode::invalid_argument, {"no weight to skip has a name like ", quote(pattern)});
    }
  }

  std::optional<Coded> coded(const std::vector<const Weight*>& tied) {
    const Weight& first = *tied[0];
    const Tensor& tensor = *first.tensor;
    Use use;
    bool has_other_use = written_.contains(tensor.storage->id()) || tensor.pickled;
    for (const Weight* each : tied) {
      if (skipped_.contains(each) || each->kind != WeightKind::parameter) return {};
      const Use& own = uses_.of(*each->value);
      use = {use.summed_axis ? use.summed_axis : own.summed_axis, use.row_axis ? use.row_axis : own.row_axis};
      has_other_use = has_other_use || uses_.has_other_use(*each->value);
      if (tensor.dtype != each->value->dtype || Shape(tensor.sizes.begin(), tensor.sizes.end()) != each->value->shape)
        fail(ErrorCode::malformed,
             {"the weight ", quote(each->name), " has another dtype or shape than the graph takes"});
    }
    if ((!use.summed_axis && !use.row_axis) || !is_float(*first.value) || tensor.sizes.size() < 2 ||
        tensor.numel() == 0)
      return {};
    if (has_other_use) return left(first, "more than products and lookups use it");
    if (tensor.dtype == float64) return left(first, "it is of float64");
    expansion_.add(tensor);
    expansion_.check(context_->limits);

    // An embedding that is also the head of a language model would lose the most in four bits.
    const int bits = use.summed_axis && use.row_axis ? 8 : options_->bits;
    const std::size_t axis = use.summed_axis.value_or(use.row_axis.value_or(0));
    const auto coder = std::make_shared<Coder<>>(tensor, axis, block_for(tensor.sizes[axis], bits), bits, recent_);
    if (!coder->is_in_range()) return left(first, "it has a NaN, an infinity or a number near that");
    Coded found{{{"qdata", coder->codes()}, {"scale", coder->scales()}}, axis};
    if (bits == 4) found.parts["zero_point"] = coder->zero_points();
    return found;
  }

  /// The wanted size, or else the largest half of it that divides the axis, or else the whole axis.
  [[nodiscard]] std::int64_t block_for(std::int64_t length, int bits) const {
    constexpr std::int64_t smallest = 16;
    std::int64_t block = options_->block_size.value_or(bits == 8 ? 64 : 32);
    while (length % block != 0 && block % 2 == 0 && block / 2 >= smallest) block /= 2;
    return length % block == 0 ? block : length;
  }

  std::optional<Coded> left(const Weight& weight, std::string_view reason) {
    context_->warn({"the weight ", quote(weight.name), " is not quantized, since ", reason});
    return {};
  }

  const ResolvedModel* source_;
  const QuantizeOptions* options_;
  PassContext* context_;
  Uses<> uses_;
  std::set<std::uintptr_t> written_;
  std::set<const Weight*> skipped_;
  Expansion<> expansion_;
  std::shared_ptr<RecentFits> recent_ = std::make_shared<RecentFits>();
};

/// Puts the parts of each weight in its place, and the calls that make it from those before its first user.
template <class = void>
class Replacer {
 public:
  Replacer(Model& model, const Dict<Coded>& coded, const OpSignatures& signatures)
      : model_(&model), module_(&model.program.graph_module), coded_(&coded), builder_(module_->graph, signatures) {}

  void run() {
    add_inputs();
    Graph& graph = module_->graph;
    Renaming floats;
    NameSet restrided;
    for (Node& node : std::exchange(graph.nodes, {})) {
      for_each_use(node, [&](const std::string& name) {
        if (!coded_->contains(name) || floats.names.contains(name)) return;
        builder_.stand_beside(&node);
        const std::string made = floats.names[name] = dequantized(name);
        const TensorMeta& old = graph.tensor_values.at(name);
        if (old.strides != graph.tensor_values.at(made).strides || old.storage_offset != SymInt(as_int, 0))
          restrided.insert(made);
      });
      graph.nodes.push_back(std::move(node));
    }
    replace_uses(*module_, graph, floats);
    ResultTypes<>(model_->program, builder_).pass_on_strides(0, restrided);
    remove_weights(*model_, [&](const WeightPlace& place) { return coded_->contains(*place.value); });
  }

 private:
  void add_inputs() {
    Graph& graph = module_->graph;
    const std::vector<Argument> inputs = std::exchange(graph.inputs, {});
    for (std::size_t i = 0; const InputSpec& spec : std::exchange(module_->signature.input_specs, {})) {
      graph.inputs.push_back(inputs.at(i++));
      module_->signature.input_specs.push_back(spec);
      const std::optional<WeightPlace> place = weight_place(spec);
      const Coded* coded = place ? coded_->find(*place->value) : nullptr;
      if (coded == nullptr) continue;
      for (auto [ending, part] : coded->parts) {
        const std::string name = concat({*place->name, ".", ending});
        if (model_->state_dict.contains(name)) unsupported({"two tensors would be named ", quote(name)});
        part.device = graph.tensor_values.at(*place->value).device;
        part.is_parameter = true;
        const Argument input = builder_.define(builder_.fresh(concat({*place->value, "_", ending})), meta_of(part));
        graph.inputs.push_back(inputs_[*place->value][ending] = input);
        module_->signature.input_specs.push_back({parameter, {input.get(as_tensor), name}});
        model_->state_dict[name] = std::move(part);
      }
    }
  }

  /// `(qdata - zero_point) * scale`, with the axis of the blocks split in two.
  std::string dequantized(const std::string& weight) {
    const Coded& coded = coded_->at(weight);
    const Dict<Argument>& parts = inputs_.at(weight);
    const Ints sizes = coded.parts.at("qdata").sizes;
    const auto axis = static_cast<std::int64_t>(coded.axis);
    const std::int64_t count = coded.parts.at("scale").sizes[coded.axis];
    const Ints split = sizes.spliced(axis, axis + 1, {count, sizes[axis] / count});
    const Ints spread = sizes.spliced(axis, axis + 1, {count, 1});
    const ScalarType dtype = coded.parts.at("scale").dtype;
    const Device device = module_->graph.tensor_values.at(weight).device;
    const auto add = [&](std::string_view op, const GraphBuilder<>::Arguments& arguments, ScalarType of,
                         const Ints& shape) {
      return builder_.add(builder_.call(op, arguments),
                          ValueType{.dtype = of, .shape = {shape.begin(), shape.end()}, .device = device});
    };
    const auto view = [&](const Argument& x, ScalarType of, const std::vector<std::int64_t>& shape) {
      return add("aten.view.default", {x, shape}, of, shape);
    };
    const auto as_floats = [&](std::string_view part, const Ints& shape) {
      return add("aten._to_copy.default", {view(parts.at(part), ScalarType::CHAR, shape), {"dtype", dtype}}, dtype,
                 shape);
    };
    Argument steps = as_floats("qdata", split);
    if (parts.contains("zero_point"))
      steps = add("aten.sub.Tensor", {steps, as_floats("zero_point", spread)}, dtype, split);
    const Argument scaled = add("aten.mul.Tensor", {steps, view(parts.at("scale"), dtype, spread)}, dtype, split);
    return view(scaled, dtype, sizes).get(as_tensor).name;
  }

  Model* model_;
  GraphModule* module_;
  const Dict<Coded>* coded_;
  GraphBuilder<> builder_;
  Dict<Dict<Argument>> inputs_;  ///< By the old input, and the ending.
};

}  // namespace detail::quantization

template <class Deferred>
std::vector<std::string> quantize(Model& model, const QuantizeOptions& options) {
  if (options.bits != 8 && options.bits != 4)
    detail::fail(ErrorCode::invalid_argument, {"weights are quantized to 8 or 4 bits, not ", options.bits});
  if (options.block_size.value_or(1) < 1)
    detail::fail(ErrorCode::invalid_argument, {"the block size must be positive, not ", *options.block_size});
  detail::PassContext context = detail::context_of(options);
  const detail::Prepared source =
      detail::prepare(model, context, {.form = detail::Form::straight, .unwraps_subclasses = true});
  const ResolvedModel resolved = resolve(source.model(), options.signatures);
  const auto coded = detail::quantization::Chooser<>(resolved, options, context).run();
  if (coded.empty()) {
    context.warn({"no weight of a linear layer or an embedding was quantized"});
    return context.warnings;
  }
  Model changed = source.model();
  detail::quantization::Replacer<>(changed, coded, options.signatures).run();
  std::set<std::uintptr_t> replaced;
  for (const auto& item : coded) replaced.insert(resolved.graph().value(item.first).weight->tensor->storage->id());
  const auto shares_replaced = [&](const Weight& weight) {
    return weight.tensor != nullptr && weight.tensor->storage && replaced.contains(weight.tensor->storage->id()) &&
           !coded.contains(weight.value->name);
  };
  if (detail::ranges::any_of(resolved.weights(), shares_replaced) &&
      !detail::reaches_into_weights(changed.program.graph_module))
    trim_storages(changed, options.limits);
  model = std::move(changed);
  return context.warnings;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
