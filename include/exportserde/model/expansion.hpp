// Bounding the work of reading every element of an archive.
#pragma once

#include "exportserde/model/archive.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template <class>
void check_expansion(const Archive& archive, const Limits& limits) {
  detail::Expansion<> expansion;
  const auto add_part = [&](const PyValue& part) {
    if (const Tensor* tensor = part.get_if(as_tensor)) expansion.add(*tensor);
    if (const PyStorage* storage = part.get_if(as_storage)) expansion.add(storage->data);
  };
  for (const auto& item : archive.models) {
    const Model& model = item.second;
    for (const Dict<Tensor>* table : {&model.state_dict, &model.constants}) {
      for (const auto& weight : *table) {
        const Tensor& tensor = weight.second;
        detail::at_path(detail::key_step(weight.first), [&] { expansion.add(tensor); });
        if (tensor.pickled) expansion.add(*tensor.pickled);
      }
    }
    for (const auto& object : model.custom_objects) expansion.add(object.second.pickle);
    if (!model.example_inputs) continue;
    for (const PyValue& value : model.example_inputs->args) for_each_part(value, add_part);
    for (const auto& keyword : model.example_inputs->kwargs) for_each_part(keyword.second, add_part);
  }
  expansion.check(limits);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
