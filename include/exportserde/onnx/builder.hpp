// Adding nodes to a draft. A node is folded if its inputs are known, and shared if it is there already.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/onnx/draft.hpp"
#include "exportserde/onnx/fold_math.hpp"
#include "exportserde/onnx/kernels.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Where the graph can read a size: `expr` is `value`, or the length of its `axis`.
struct SizeSource {
  Val value{};
  std::optional<std::int64_t> axis{};
  Expr expr{};
};

template <class>
class Builder {
 public:
  Builder(std::int64_t opset, bool folds_weights, const Dict<RangeConstraint>& ranges)
      : opset_(opset), folds_weights_(folds_weights), ranges_(&ranges), scope_(&scopes_.emplace_back()) {}
  Builder(const Builder&) = delete;
  Builder(Builder&&) = delete;
  Builder& operator=(const Builder&) = delete;
  Builder& operator=(Builder&&) = delete;
  ~Builder() = default;

  [[nodiscard]] std::int64_t opset() const { return opset_; }
  /// Folding and fusing each stop at a few times the size of the weights, so that a small program cannot fill the
  /// memory.
  [[nodiscard]] std::uint64_t derivable_bytes() const { return derivable_bytes_; }
  [[nodiscard]] Scope& top() { return scopes_.front(); }
  [[nodiscard]] std::deque<Wire>& wires() { return wires_; }
  /// The sources of sizes by their text, with a frame for each graph of the program that is being lowered.
  [[nodiscard]] std::vector<Dict<SizeSource>>& size_frames() { return size_frames_; }
  [[nodiscard]] bool is_at_least(const Expr& size, std::int64_t low) const {
    return (size.integer() ? size.integer() : bounds(size, *ranges_).min_val) >= low;
  }

  /// Returns the call that nodes were credited to until now.
  const Call* set_origin(const Call* call) { return std::exchange(origin_, call); }

  /// A value that nothing in the current scope computes.
  Val input(Type type) { return scope_->inputs.emplace_back(wire(std::move(type), scope_)); }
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
    return value->data && value->data->has_data() && !value->is_state && (folds_weights_ || value->sources.empty());
  }

  /// A node with one result, which has the dtype of the first input.
  Val op(std::string_view type, const Vals& inputs, const Attributes& attributes = {}) {
    return op(type, inputs, attributes, {inputs.at(0).dtype()});
  }
  Val op(std::string_view type, const Vals& inputs, const Attributes& attributes, Type result) {
    return ops(type, inputs, attributes, {std::move(result)})[0];
  }

  /// A node with any results.
  Vals ops(std::string_view type, Vals inputs, const Attributes& attributes, std::vector<Type> results) {
    while (!inputs.empty() && !inputs.back()) inputs.pop_back();
    const std::size_t first = type == "Where" ? 1 : 0;
    const ScalarType own = inputs.at(first).dtype();
    const ScalarType working = working_dtype(type, own, opset_);
    if (working == own) return shared(type, inputs, attributes, std::move(results));
    for (std::size_t i = first; i < inputs.size(); ++i) {
      if (inputs[i] && inputs[i].dtype() == own) inputs[i] = cast(inputs[i], working);
    }
    std::vector<Type> wide = results;
    for (Type& result : wide) result.dtype = result.dtype == own && !is_predicate(type) ? working : result.dtype;
    Vals outputs = shared(type, inputs, attributes, std::move(wide));
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = cast(outputs[i], results[i].dtype);
    return outputs;
  }

  Val cast(Val value, ScalarType dtype) {
    if (value.dtype() == dtype) return value;
    Attributes attributes{{"to", static_cast<int>(onnx_dtype(dtype))}};
    if (is_float8(dtype)) attributes.emplace_back("saturate", 0);
    return op("Cast", {value}, attributes, {dtype, value->type.shape});
  }

  /// A node exactly as it is given.
  Vals verbatim(std::string_view type, Vals inputs, Attributes attributes, std::vector<Type> results,
                Bodies bodies = {}) {
    Step& step = steps_.emplace_back();
    step = {std::string(type), std::move(inputs), std::move(attributes), std::move(bodies), {}, origin_};
    for (Type& result : results) step.outputs.emplace_back(wire(std::move(result), scope_))->producer = &step;
    scope_->steps.push_back(&step);
    return step.outputs;
  }

  /// A body for `verbatim`. `fill` takes its inputs, adds its nodes and returns its outputs.
  template <class Fill>
  Scope* body(const std::vector<Type>& inputs, Fill fill) {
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
    Dict<bool> taken;
    for (Val value : values) {
      const bool is_new = taken.try_emplace(concat({value->id})).second;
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

  Val wire(Type type, const Scope* scope) {
    if (wires_.size() == most_wires) fail(ErrorCode::limit, {"the ONNX graph would have over ", most_wires, " values"});
    Wire& added = wires_.emplace_back(Wire{.graph = this, .id = wires_.size(), .scope = scope});
    added.type = std::move(type);
    return Val(&added);
  }

  static std::string key_of(std::string_view type, const Vals& inputs, const Attributes& attributes,
                            std::size_t count) {
    std::string key = concat({type, "/", count});
    for (const Val input : inputs) key += input ? concat({",", input->id}) : ",";
    for (const onnx::Attribute& attribute : attributes) {
      const onnx::AttributeProto& held = attribute.proto();
      key += concat({";", held.name, "=", held.i.value_or(0), ",", std::bit_cast<std::uint32_t>(held.f.value_or(0)),
                     ",", join(held.ints, ","), held.s.value_or(""), join(held.strings, ",")});
    }
    return key;
  }

  Vals shared(std::string_view type, const Vals& inputs, const Attributes& attributes, std::vector<Type> results) {
    if (is_random(type)) return verbatim(type, inputs, attributes, std::move(results));
    const std::string key = key_of(type, inputs, attributes, results.size());
    for (const Scope* scope = scope_; scope != nullptr; scope = scope->parent) {
      if (const Vals* known = scope->made.find(key)) return with_shapes(*known, results);
    }
    const Val value = results.size() == 1 ? folded(type, inputs, attributes, results[0].dtype) : Val();
    return scope_->made[key] = value ? Vals{value} : verbatim(type, inputs, attributes, std::move(results));
  }

  static Vals with_shapes(Vals values, const std::vector<Type>& types) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = values[i].shaped(types[i].shape);
    return values;
  }

  Val folded(std::string_view type, const Vals& inputs, const Attributes& attributes, ScalarType dtype) {
    if (!std::ranges::all_of(inputs, [&](Val input) { return !input || is_known(input); })) return {};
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
    const Folded result = fold(node);
    if (!result) return {};
    folded_bytes_ += bytes_for(result->numel(), dtype);
    return sources.empty() ? constant(*result) : initializer(*result, std::move(sources), "folded");
  }

  std::int64_t opset_;
  bool folds_weights_;
  const Dict<RangeConstraint>* ranges_;
  std::uint64_t derivable_bytes_ = std::uint64_t{256} << 20U;
  std::uint64_t folded_bytes_ = 0;
  std::set<std::uintptr_t> storages_;  ///< Those that `derivable_bytes_` has counted.
  std::deque<Wire> wires_;
  std::deque<Step> steps_;
  std::deque<Scope> scopes_;
  Scope* scope_;
  const Call* origin_ = nullptr;
  Dict<Val> constants_;
  std::vector<Dict<SizeSource>> size_frames_;
};

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
extern template class Builder<>;
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
