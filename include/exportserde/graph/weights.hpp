// Giving a model other weights.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/graph/resolve.hpp"
#include "exportserde/tensor/meta.hpp"
#include "exportserde/tensor/restride.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// The elements of `tensor` as a weight that is described as `old` is. Throws unless the dtype and shape agree.
template <class = void>
Tensor in_place_of(const Tensor& old, const Tensor& tensor, std::string_view name) {
  if (tensor.dtype != old.dtype || tensor.sizes != old.sizes) {
    fail(ErrorCode::invalid_argument,
         {"the weight ", quote(name), " is ", to_string(old.dtype), "[", join(old.sizes, ", "), "], not ",
          to_string(tensor.dtype), "[", join(tensor.sizes, ", "), "]"});
  }
  Tensor fitted = with_strides(tensor, old.strides);
  fitted.device = old.device;
  fitted.requires_grad = old.requires_grad;
  fitted.is_parameter = old.is_parameter;
  return fitted;
}

/// Gives a program that came without its weights a tensor without data for each one that `given` has.
template <class = void>
void add_absent_weights(const GraphModule& module, Model& model, const Dict<Tensor>& given) {
  for (const InputSpec& spec : module.signature.input_specs) {
    const auto place = weight_place(spec);
    if (!place || find_weight(model, *place) != nullptr || !given.contains(*place->name)) continue;
    Tensor& added = (place->is_in_state_dict ? model.state_dict : model.constants)[*place->name];
    added = tensor_like(module.graph.tensor_values.at(*place->value));
    added.is_parameter = spec.is(parameter);
  }
}

template <class = void>
void describe_weight_layouts(Model& model) {
  GraphModule& module = model.program.graph_module;
  for (const InputSpec& spec : module.signature.input_specs) {
    const auto place = weight_place(spec);
    const Tensor* tensor = place ? find_weight(model, *place) : nullptr;
    TensorMeta* meta = tensor != nullptr ? module.graph.tensor_values.find(*place->value) : nullptr;
    if (meta == nullptr) continue;
    TensorMeta actual = meta_of(*tensor);
    meta->strides = std::move(actual.strides);
    meta->storage_offset = std::move(actual.storage_offset);
  }
}

}  // namespace detail

/// Replaces the data of the weights and constants of these names, and of any that are tied to them. Returns the names
/// of those that keep their old data. Throws, and changes nothing, on an unknown name, on another dtype or shape, and
/// if tied weights are given different elements: the graph may use only one of them.
template <class = void>
std::vector<std::string> replace_weights(Model& model, const Dict<Tensor>& tensors) {
  Model changed{.state_dict = model.state_dict, .constants = model.constants};
  detail::add_absent_weights(model.program.graph_module, changed, tensors);
  const auto tie_of = [](const std::string& name, const Tensor& old) {
    const std::string view = detail::view_key(old);
    return view.empty() ? ":" + name : view;
  };
  Dict<Tensor> by_tie;
  for (const auto& [name, tensor] : tensors) {
    const Tensor* old =
        changed.state_dict.contains(name) ? changed.state_dict.find(name) : changed.constants.find(name);
    if (old == nullptr) detail::fail(ErrorCode::invalid_argument, {"the model has no weight ", detail::quote(name)});
    Tensor fitted = detail::in_place_of(*old, tensor, name);
    const auto [item, is_new] = by_tie.try_emplace(tie_of(name, *old));
    if (is_new) {
      item->second = std::move(fitted);
    } else if (item->second.packed() != fitted.packed()) {
      detail::fail(ErrorCode::invalid_argument,
                   {"the weight ", detail::quote(name), " is tied to one that is given other elements"});
    }
  }
  std::vector<std::string> kept;
  for (Dict<Tensor>* table : {&changed.state_dict, &changed.constants}) {
    for (auto& [name, old] : *table) {
      const Tensor* fresh = by_tie.find(tie_of(name, old));
      if (fresh == nullptr) kept.push_back(name);
      if (fresh != nullptr) old = detail::in_place_of(old, *fresh, name);
    }
  }
  model.state_dict = std::move(changed.state_dict);
  model.constants = std::move(changed.constants);
  detail::describe_weight_layouts(model);
  return kept;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
