// The weights, constants and state of a program as initializers of the draft, one for all the names that are tied.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/api.hpp"
#include "exportserde/graph/ties.hpp"
#include "exportserde/onnx/draft/complex.hpp"
#include "exportserde/onnx/exporting/duplicates.hpp"
#include "exportserde/onnx/options.hpp"
#include "exportserde/tensor/meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

template <class = void>
class WeightValues {
 public:
  /// No node is folded over the weights in `unfolded`.
  WeightValues(const ResolvedModel& source, const OnnxOptions& options, Builder<>& graph, const NameSet& unfolded)
      : options_(&options), graph_(&graph) {
    for (const auto& [name, tensor] : source.model().state_dict) {
      add_position(name);
      if (const std::string key = view_key(tensor); !key.empty()) tied_names_[key].push_back(name);
    }
    for (const Weight& weight : source.weights()) {  // A bare program has no state dict.
      add_position(weight.name);
      if (weight.tensor == nullptr || weight.kind == WeightKind::constant) continue;
      if (const auto [item, is_new] = declared_names_.try_emplace(view_key(*weight.tensor)); is_new)
        item->second = weight.name;
    }
    for (const Mutation& mutation : source.mutations()) {
      const Weight* weight = mutation.target->weight;
      if (weight != nullptr && !values_.contains(weight)) values_[weight] = state_value(*weight);
    }
    for (const Weight& weight : source.weights()) {
      Val& value = values_[&weight];
      if (!value) value = weight_value(weight);
      value->is_unfolded = !value->sources.empty() && unfolded.contains(value->sources[0]);
      if (!weight.value->users.empty()) used_.try_emplace(value->id, value);
    }
  }

  [[nodiscard]] Val operator[](const Weight& weight) const { return values_.at(&weight); }

  /// Those that the program reads, each once.
  [[nodiscard]] Vals used() const {
    Vals all;
    for (const auto& item : used_) all.push_back(item.second);
    return all;
  }

  /// Where an initializer stands in the order of the state dict. Constants come last.
  [[nodiscard]] std::size_t position(Val value) const {
    return value->sources.empty() ? positions_.size() : positions_.at(value->sources[0]);
  }

  /// The other names of a tied weight, or null.
  [[nodiscard]] const std::vector<std::string>* aliases(std::string_view name) const { return aliases_.find(name); }

 private:
  void add_position(std::string_view name) {
    if (const auto [item, is_new] = positions_.try_emplace(name); is_new) item->second = positions_.size() - 1;
  }

  /// The data of a weight, or only its dtype and shape if the model lacks it.
  static Tensor data_of(const Weight& weight) {
    const Tensor described = tensor_like(*weight.value->meta);
    const Tensor& tensor = weight.tensor != nullptr ? *weight.tensor : described;
    if (tensor.dtype != described.dtype || tensor.sizes != described.sizes) {
      fail(ErrorCode::malformed,
           {"the weight ", quote(weight.name), " is not the ", type_text(*weight.value), " that the graph takes"});
    }
    return tensor;
  }

  void require_data(const Weight& weight) const {
    if (weight.tensor == nullptr && options_->export_params && !weight.value->users.empty())
      fail(ErrorCode::unsupported, {"the model lacks the weight ", quote(weight.name)},
           {{"apply_checkpoint", "", "give it one with apply_checkpoint, or set export_params to false"}});
  }

  /// What the model writes to is a weight, whether or not the state dict has it. Where the model reaches a buffer
  /// through another object, as a cache of transformers, export writes to a tied constant such as `lifted_tensor_0`.
  /// An input is then named after the buffer.
  Val state_value(const Weight& weight) {
    if (!options_->state_as_inputs) require_data(weight);
    const Tensor tensor = data_of(weight);
    const std::string key = view_key(tensor);
    const bool is_first = !key.empty() && !states_by_view_.contains(key);
    const bool takes_declared_name = options_->state_as_inputs && is_first && declared_names_.contains(key);
    const Val state =
        graph_->initializer(as_real(tensor), {takes_declared_name ? declared_names_.at(key) : weight.name});
    state->is_state = state->is_raw = state->is_variable = true;
    if (is_first) states_by_view_[key] = state;
    return with_alias(state, weight.name);
  }

  Val with_alias(Val state, std::string_view name) {
    if (name != state->sources[0]) aliases_[state->sources[0]].emplace_back(name);
    return state;
  }

  /// Tied weights share one value, which has the first of their names in the state dict. A weight that is tied to one
  /// that the model writes to changes with it, and so is that state.
  Val weight_value(const Weight& weight) {
    require_data(weight);
    const Tensor tensor = data_of(weight);
    if (const Val* state = states_by_view_.find(view_key(tensor))) return with_alias(*state, weight.name);
    const std::vector<std::string_view>* tied = tied_names_.find(view_key(tensor));
    const bool is_weight = tied != nullptr || is_in_state_dict(weight);
    const std::string_view name = tied != nullptr ? tied->front() : weight.name;
    if (!is_weight) {
      const Val constant = graph_->initializer(as_real(tensor));
      constant->name = name;
      return constant;
    }
    Val& known = weights_[name];
    if (known) return known;
    if (tied != nullptr && tied->size() > 1) aliases_[name].assign(tied->begin() + 1, tied->end());
    return known = graph_->initializer(as_real(tensor), {name});
  }

  const OnnxOptions* options_;
  Builder<>* graph_;
  Dict<std::size_t> positions_;
  Dict<std::vector<std::string_view>> tied_names_;  ///< Those of the state dict, by `view_key`.
  Dict<std::string_view> declared_names_;           ///< Of the first parameter or buffer with each `view_key`.
  Dict<Val> weights_;                               ///< By name.
  Dict<Val> states_by_view_;
  std::map<const Weight*, Val> values_;
  std::map<std::size_t, Val> used_;  ///< By ID.
  Dict<std::vector<std::string>> aliases_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
