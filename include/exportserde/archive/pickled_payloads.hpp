// Weights as PyTorch up to 2.8 and ExecuTorch store them: one `torch.save` file of a dict for each of the two tables.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/loading.hpp"
#include "exportserde/archive/saving.hpp"
#include "exportserde/pickle/write.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Whether an object is a tensor that `Tensor` cannot hold: a subclass, or a sparse or quantized one.
template <class = void>
bool is_special_tensor(const PyValue& value) {
  const auto* instance = value.get_if(as_instance);
  const std::string maker = instance != nullptr ? global_name((*instance)->callable) : std::string();
  return maker.starts_with("torch._utils._rebuild_") || maker.starts_with("torch._tensor._rebuild_");
}

/// Reads one table. A custom object can only be among the constants, for which `objects` is set.
template <class = void>
Dict<Tensor> read_pickled_payloads(const Blob& file, std::string_view entry, Dict<CustomObject>* objects,
                                   Loading<>& loading) {
  if (file.empty()) return {};
  const PyValue root = loading.unpickle(file, entry);
  return in_entry(entry, [&] {
    const std::vector<PyItem>* items = entries_of(root);
    if (items == nullptr) fail(ErrorCode::malformed, {"the weights are not a dict"});
    Dict<Tensor> tensors;
    for (const auto& [key, value] : *items) {
      if (!key.is(as_string)) fail(ErrorCode::malformed, {"the name of a weight is not a string"});
      const std::string& name = key.get(as_string);
      if (const Tensor* tensor = value.get_if(as_tensor)) {
        tensors[name] = *tensor;
      } else if (is_special_tensor(value)) {
        tensors[name] = {.pickled = loading.keep(pickle::write_torch_save(value), items->size())};
      } else if (objects != nullptr) {
        (*objects)[name] = {.pickle = loading.keep(pickle::write_torch_save(value), items->size()),
                            .is_torch_save = true};
      } else {
        fail(ErrorCode::unsupported, {"the weight ", quote(name), " is not a tensor"});
      }
    }
    return tensors;
  });
}

/// Only the program says what dtype and sizes a pickled tensor has, and which weights are parameters.
template <class = void>
[[EXPORTSERDE_COLD]] void describe_pickled_payloads(Model& model) {
  const GraphModule& module = model.program.graph_module;
  NameSet described;
  for (const InputSpec& spec : module.signature.input_specs) {
    const std::optional<WeightPlace> place = weight_place(spec);
    Tensor* tensor =
        place ? (place->is_in_state_dict ? model.state_dict : model.constants).find(*place->name) : nullptr;
    if (tensor == nullptr) continue;
    const TensorMeta* meta = module.graph.tensor_values.find(*place->value);
    if (tensor->pickled && meta != nullptr && described.insert(*place->value)) {
      const Blob pickled = *tensor->pickled;
      *tensor = tensor_like(*meta);
      tensor->pickled = pickled;
    }
    if (spec.is(parameter)) tensor->is_parameter = true;
  }
}

template <class = void>
Rope write_pickled_payloads(const Dict<Tensor>& tensors, const Dict<CustomObject>& objects, const Saving& saving) {
  zip::Opener opener;
  NameSet attributes;
  std::vector<PyItem> items;
  for (const auto& [name, tensor] : tensors) {
    at_path(key_step(name), [&, &view = tensor] {
      if (!view.pickled) check_view(view);
    });
    items.push_back({{as_string, name},
                     tensor.pickled ? pickle::read_torch_save(*tensor.pickled, name, opener, attributes)
                                    : PyValue{as_tensor, tensor}});
  }
  for (const auto& [name, object] : objects) {
    if (tensors.contains(name))
      fail(ErrorCode::invalid_argument, {quote(name), " is both a tensor and a custom object"});
    check_object_form(name, object, true, saving.format);
    items.push_back({{as_string, name}, pickle::read_torch_save(object.pickle, name, opener, attributes)});
  }
  return pickle::write_torch_save({as_dict, std::move(items)}, saving.format == Format::executorch);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
