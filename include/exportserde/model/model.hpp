// One exported program with its weights and example inputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exportserde/pickle/value.hpp"
#include "exportserde/reflect/visit.hpp"
#include "exportserde/schema/program.hpp"
#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// The arguments with which the model was exported.
struct ExampleInputs {
  std::vector<PyValue> args{};
  Dict<PyValue> kwargs{};
  static constexpr Ids<10, 20> ids{};
};

/// A constant that is no tensor. Its pickle is carried through as it is.
struct CustomObject {
  bool is_opaque = false;  ///< A Python object, rather than one of a TorchScript class.
  Blob pickle{};
  /// `pickle` is a `torch.save` file, as up to PyTorch 2.8 and in ExecuTorch. Later releases have other forms, and
  /// only PyTorch, with the object's class at hand, can convert between them.
  bool is_torch_save = false;
  static constexpr Ids<10, 20, 30> ids{};
};

/// A program with its data. Copies share the bytes of the tensors.
struct Model {
  ExportedProgram program{};
  Dict<Tensor> state_dict{};  ///< Parameters and persistent buffers.
  Dict<Tensor> constants{};   ///< Tensor attributes and the other buffers.
  Dict<CustomObject> custom_objects{};
  std::optional<ExampleInputs> example_inputs{};
  static constexpr Ids<10, 20, 30, 40, 50> ids{};
};

/// Calls `function` with each tensor among example inputs, in order.
///
///     for_each_tensor(*model.example_inputs, [](const Tensor& each) { std::cout << each.dtype; });
template <detail::MaybeConst<ExampleInputs> Inputs, class Function>
void for_each_tensor(Inputs& inputs, Function function) {
  const auto if_tensor = [&](auto& value) {
    if (auto* tensor = value.get_if(as_tensor)) function(*tensor);
  };
  for (auto& value : inputs.args) for_each_part(value, if_tensor);
  for (auto& keyword : inputs.kwargs) for_each_part(keyword.second, if_tensor);
}

namespace detail {

/// Where the signature says that the data of a graph input is.
struct WeightPlace {
  const std::string* value;  ///< The name in the graph.
  const std::string* name;
  bool is_in_state_dict;
};

/// Nothing for an input that is no parameter, buffer or tensor constant.
template <class = void>
std::optional<WeightPlace> weight_place(const InputSpec& spec) {
  if (const auto* held = spec.get_if(parameter)) return WeightPlace{&held->arg.name, &held->parameter_name, true};
  if (const auto* held = spec.get_if(buffer)) return WeightPlace{&held->arg.name, &held->buffer_name, held->persistent};
  if (const auto* held = spec.get_if(tensor_constant))
    return WeightPlace{&held->arg.name, &held->tensor_constant_name, false};
  return {};
}

/// The weight of which an output is the new contents or the gradient, or null.
template <class = void>
const std::string* weight_name_in(const OutputSpec& spec) {
  if (spec.is(buffer_mutation)) return &spec.get(buffer_mutation).buffer_name;
  if (spec.is(parameter_mutation)) return &spec.get(parameter_mutation).parameter_name;
  return spec.is(gradient_to_parameter) ? &spec.get(gradient_to_parameter).parameter_name : nullptr;
}

inline const Tensor* find_weight(const Model& model, const WeightPlace& place) {
  return (place.is_in_state_dict ? model.state_dict : model.constants).find(*place.name);
}

/// The call signature of the whole model, or null.
template <class Program>
auto* root_signature(Program& program) {
  auto& entries = program.graph_module.module_call_graph;
  for (auto& entry : entries) {
    if (entry.fqn.empty() && entry.signature) return &*entry.signature;
  }
  return decltype(&*entries[0].signature){};
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
