// Adding nodes to a draft. A node is folded if its inputs are known, and shared if it is there already.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/function_ref.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/core/work_budget.hpp"
#include "exportserde/onnx/draft/draft.hpp"
#include "exportserde/onnx/draft/recipes.hpp"
#include "exportserde/onnx/messages/node_types.hpp"
#include "exportserde/ops/size_facts.hpp"
#include "exportserde/tensor/expansion.hpp"
#include "exportserde/tensor/file_place.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// Where the graph can read a size: `expr` is `value`, or the length of its `axis`.
struct SizeSource {
  Val value{};
  std::optional<std::int64_t> axis{};
  Expr expr{};
};

/// What may be done with the weights.
struct WeightPolicy {
  bool folds = false;
  bool are_fixed = false;  ///< The file stores them, and no caller can give others.
  bool for_onnxruntime = false;
  bool in_place = false;
};

template <class>
class Builder {
 public:
  Builder(std::int64_t opset, WeightPolicy weights, const Dict<RangeConstraint>& ranges)
      : opset_(opset), weights_(weights), facts_(ranges), scope_(&scopes_.emplace_back()) {}
  Builder(const Builder&) = delete;
  Builder(Builder&&) = delete;
  Builder& operator=(const Builder&) = delete;
  Builder& operator=(Builder&&) = delete;
  ~Builder() = default;

  [[nodiscard]] std::int64_t opset() const { return opset_; }
  [[nodiscard]] const WeightPolicy& weights() const { return weights_; }
  /// Folding and fusing each stop at a few times the size of the weights, so that a small program cannot fill the
  /// memory.
  [[nodiscard]] std::uint64_t derivable_bytes() const { return derivable_bytes_; }
  [[nodiscard]] Scope& top() { return scopes_.front(); }
  [[nodiscard]] const Scope* scope() const { return scope_; }
  [[nodiscard]] std::deque<DraftValue>& wires() { return wires_; }
  /// The sources of sizes, with a frame for each graph of the program that is being lowered.
  [[nodiscard]] std::deque<SizeSources<SizeSource>>& size_frames() { return size_frames_; }
  [[nodiscard]] SizeFacts<>& facts() { return facts_; }

  /// A symbol for a size that the program has none for. The same `kind` and `key` give the same symbol.
  Expr new_size(std::string_view kind, const std::string& key) {
    const auto [item, is_new] = new_sizes_.try_emplace(concat({kind, key}));
    if (is_new) item->second = facts_.add_symbol("#", {.min_val = 0});
    return item->second;
  }

  [[nodiscard]] WorkBudget& budget() { return budget_; }

  /// Returns the call that nodes were credited to until now.
  const Call* set_origin(const Call* call) { return std::exchange(origin_, call); }

  /// A value that nothing in the current scope computes.
  Val input(Type type) {
    const Val value = scope_->inputs.emplace_back(wire(std::move(type), scope_));
    value->is_raw = value.dtype() != boolean;
    value->is_variable = true;
    return value;
  }
  Val placeholder(Type type) { return wire(std::move(type), scope_); }

  /// An initializer that is never merged with another.
  Val initializer(Tensor data, std::vector<std::string_view> sources = {}, std::string_view derivation = {}) {
    const Val value = wire({data.dtype, Shape(data.sizes.begin(), data.sizes.end())}, nullptr);
    if (derivation.empty() && data.storage && storages_.insert(data.storage->id()).second)
      derivable_bytes_ = capped_sum(derivable_bytes_, room_for_views(*data.storage));
    value->data = std::move(data);
    value->sources = std::move(sources);
    value->derivation = derivation;
    return value;
  }

  /// An initializer that is no weight. Small ones with equal values are merged.
  Val constant(const Tensor& data) {
    constexpr std::int64_t most_merged = 4096;
    if (data.numel() > most_merged) return initializer(data, {}, "constant");
    Val& known =
        constants_[concat({static_cast<int>(data.dtype), ":", join(data.sizes, ","), ":", text_of(data.packed())})];
    if (!known) known = initializer(data, {}, "constant");
    return known;
  }

  Val ints(const Ints& values) { return constant(make_tensor<std::int64_t>({std::ssize(values)}, values)); }

  /// Whether a node may be folded over this input.
  [[nodiscard]] bool is_known(Val value) const {
    return value->data && value->data->has_data() && !value->is_state && !value->is_unfolded &&
           (weights_.folds || value->sources.empty());
  }

  /// Whether a pattern may read the elements of a value. All patterns together read a few times the weights at most.
  [[nodiscard]] bool may_inspect(Val value) { return is_known(value) && may_read(value); }

  /// The same for one that is stored, even if nothing may be folded over it.
  [[nodiscard]] bool may_read(Val value) {
    if (!value->data || !value->data->has_data() || value->is_state || !has_plain_elements(value.dtype())) return false;
    const std::size_t size = bytes_for(value->data->numel(), value.dtype());
    if (size > room_for_views(*value->data->storage) + most_growth ||
        size > excess_over(derivable_bytes_, inspected_bytes_))
      return false;
    inspected_bytes_ += size;
    return true;
  }

  /// Whether a value is a weight that is to stay where it is in its archive.
  [[nodiscard]] bool stays_in_place(Val value) const {
    return weights_.in_place && !value->sources.empty() && is_real(value.dtype()) && place_in_file(*value->data);
  }

  /// Initializers that a pattern has made, under keys of its own.
  [[nodiscard]] Dict<Vals>& made_weights() { return made_weights_; }

  void warn(const std::string& text) { warnings_.insert(text); }
  [[nodiscard]] const NameSet& warnings() const { return warnings_; }

  /// A node with one result, which has the dtype of the first input.
  Val op(std::string_view type, const Vals& inputs, const Attributes& attributes = {}) {
    return op(type, inputs, attributes, {inputs[0].dtype()});
  }
  Val op(std::string_view type, const Vals& inputs, const Attributes& attributes, Type result) {
    return ops(type, inputs, attributes, {std::move(result)})[0];
  }

  /// A node with any results. Where its operator does not take a dtype, it computes in a wider one.
  Vals ops(std::string_view type, Vals inputs, const Attributes& attributes, const Types& results) {
    while (!inputs.empty() && !inputs.back()) inputs.pop_back();
    budget_.spend();
    if (type.starts_with("Random")) return with_casts(type, inputs, attributes, results);  // No two draw the same.
    const std::string key = step_key(type, inputs, attributes, results.size());
    for (const Scope* scope = scope_; scope != nullptr; scope = scope->parent) {
      if (const Vals* known = scope->made.find(key)) return with_shapes(*known, results);
    }
    const Val value = results.size() == 1 ? folded(type, inputs, attributes, results[0].dtype) : Val();
    return scope_->made[key] = value ? Vals{value} : with_casts(type, inputs, attributes, results);
  }

  Val cast(Val value, ScalarType dtype) {
    if (value.dtype() == dtype) return value;
    Attributes attributes{{"to", static_cast<int>(onnx_dtype(dtype))}};
    if (is_float8(dtype)) attributes.push_back({"saturate", 0});
    return op("Cast", {value}, attributes, {dtype, value->type.shape});
  }

  /// `verbatim`, for a lowering of the user.
  Vals custom(std::string_view type, Vals inputs, Attributes attributes, Types results) {
    Vals outputs = verbatim(type, std::move(inputs), std::move(attributes), std::move(results));
    steps_.back().is_custom = true;
    return outputs;
  }

  /// A node exactly as it is given. Throws if it is one of ONNX's own, and its dtypes do not fit its operator.
  Vals verbatim(std::string_view type, Vals inputs, Attributes attributes, Types results, Bodies bodies = {}) {
    const std::string_view name = type.substr(type.starts_with("::") ? 2 : 0);
    if (name.find("::") == std::string_view::npos) NodeTypes<>(name, opset_).check(inputs, results);
    DraftNode& step = steps_.emplace_back();
    step = {std::string(type), std::move(inputs), std::move(attributes), std::move(bodies), {}, origin_};
    for (Type& result : results) step.outputs.emplace_back(wire(std::move(result), scope_))->producer = &step;
    const bool is_raw = passes_raw_data(name, step);
    const bool is_variable = ranges::any_of(step.inputs, [](Val each) { return each && each->is_variable; });
    for (const Val output : step.outputs) {
      output->is_raw = is_raw && output.dtype() != boolean;
      output->is_variable = is_variable;
    }
    scope_->steps.push_back(&step);
    return step.outputs;
  }

  /// A body for `verbatim`. `fill` takes its inputs, adds its nodes and returns its outputs.
  Scope* body(const Types& inputs, FunctionRef<Vals(const Vals&)> fill) {
    Scope* const inner = &scopes_.emplace_back(Scope{.parent = scope_});
    scope_ = inner;
    try {
      for (const Type& type : inputs) input(type);
      set_outputs(fill(Vals(inner->inputs)));
    } catch (const Error&) {
      scope_ = inner->parent;
      throw;
    }
    scope_ = inner->parent;
    return inner;
  }

  /// Each output of a graph must be the result of a node of its own.
  void set_outputs(const Vals& values) {
    NameSet taken;
    for (Val value : values) {
      const bool is_new = taken.insert(concat({value->id}));
      if (!is_new || value->producer == nullptr || value->scope != scope_) {
        value = verbatim("Identity", {value}, {}, {value->type})[0];
      }
      scope_->outputs.push_back(value);
    }
  }

 private:
  /// What folding may add to the size of a node's inputs.
  static constexpr std::size_t most_growth = std::size_t{64} << 10U;
  static constexpr std::size_t most_sources = 256;
  static constexpr std::size_t most_wires = 2'000'000;

  /// A product without a weight may be a mere average, as attention is of its values.
  static bool passes_raw_data(std::string_view name, const DraftNode& step) {
    const auto is_raw = [](Val each) { return each && each->is_raw; };
    if (!step.bodies.empty()) return true;
    if (name == "Gather" || name == "Attention") return is_raw(step.inputs[name == "Gather" ? 0 : 2]);
    const bool has_weight = ranges::any_of(step.inputs, [](Val each) { return each && !each->is_variable; });
    const bool is_layer = name.ends_with("Normalization") || name.ends_with("MatMulNBits") ||
                          is_listed(name, "Conv ConvTranspose GRU LSTM RNN Shape Softmax") ||
                          (has_weight && is_listed(name, "Einsum Gemm MatMul"));
    return !is_layer && ranges::any_of(step.inputs, is_raw);
  }

  Val wire(Type type, const Scope* scope) {
    budget_.spend();
    if (wires_.size() == most_wires) fail(ErrorCode::limit, {"the ONNX graph would have over ", most_wires, " values"});
    DraftValue& added = wires_.emplace_back(DraftValue{.graph = this, .id = wires_.size(), .scope = scope});
    added.type = std::move(type);
    return Val(&added);
  }

  Vals with_casts(std::string_view type, Vals inputs, const Attributes& attributes, const Types& results) {
    const NodeTypes<> types(type, opset_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]) inputs[i] = cast(inputs[i], types.for_input(i, inputs[i].dtype()));
    }
    Types wide = results;
    for (std::size_t i = 0; i < wide.size(); ++i) wide[i].dtype = types.for_output(i, wide[i].dtype);
    Vals outputs = verbatim(type, std::move(inputs), attributes, std::move(wide));
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = cast(outputs[i], results[i].dtype);
    return outputs;
  }

  static Vals with_shapes(Vals values, const Types& types) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = values[i].shaped(types[i].shape);
    return values;
  }

  Val folded(std::string_view type, const Vals& inputs, const Attributes& attributes, ScalarType dtype) {
    if (!ranges::all_of(inputs, [&](Val input) { return !input || is_known(input); })) return {};
    const bool is_quantized = !inputs.empty() && inputs[0] && !inputs[0]->sources.empty() &&
                              element_size(inputs[0].dtype()) == 1 && inputs[0].dtype() != boolean;
    if (type == "Cast" && is_quantized && element_size(dtype) > 1) return {};  // That would undo the quantization.
    if (type == "Transpose" && stays_in_place(inputs[0])) return {};
    ConstantNode node{type, {}, &attributes, dtype, most_growth};
    std::vector<std::string_view> sources;
    for (const Val input : inputs) {
      node.inputs.push_back(input ? &*input->data : nullptr);
      if (!input) continue;
      node.most_bytes += bytes_for(input->data->numel(), input.dtype());
      add_sources(sources, input);
      if (sources.size() > most_sources) return {};
    }
    if (node.most_bytes > excess_over(derivable_bytes_, folded_bytes_)) return {};
    const std::optional<Tensor> result = Folder<>::fold(node);
    if (!result) return {};
    folded_bytes_ += bytes_for(result->numel(), dtype);
    return sources.empty() ? constant(*result)
                           : initializer(recipes_.deferred(node, *result), std::move(sources), "folded");
  }

  std::int64_t opset_;
  WeightPolicy weights_;
  SizeFacts<> facts_;
  WorkBudget budget_;
  std::uint64_t derivable_bytes_ = std::uint64_t{256} << 20U;
  std::uint64_t folded_bytes_ = 0;
  std::uint64_t inspected_bytes_ = 0;
  Recipes<> recipes_;
  NameSet warnings_;
  std::set<std::uintptr_t> storages_;  ///< Those that `derivable_bytes_` has counted.
  std::deque<DraftValue> wires_;
  std::deque<DraftNode> steps_;
  std::deque<Scope> scopes_;
  Scope* scope_;
  const Call* origin_ = nullptr;
  Dict<Val> constants_;
  Dict<Vals> made_weights_;
  Dict<Expr> new_sizes_;

  std::deque<SizeSources<SizeSource>> size_frames_;
};

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
extern template class Builder<>;
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
