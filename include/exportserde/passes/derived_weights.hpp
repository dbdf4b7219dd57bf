// For the passes that derive constants from weights: their names and layouts, and dropping what is needed no more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/new_weights.hpp"
#include "exportserde/graph/ties.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/tensor/compute/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The names of the weights that calls, outputs or the kept signatures of modules need, or that the model writes to.
template <class = void>
NameSet needed_weights(const GraphModule& module) {
  NameSet needed = used_weights(module);
  const NameSet preserved = preserved_names(module);
  for (const InputSpec& spec : module.signature.input_specs) {
    const auto place = weight_place(spec);
    if (place && preserved.contains(*place->value)) needed.insert(*place->name);
  }
  for (const OutputSpec& spec : module.signature.output_specs) {
    if (const std::string* name = weight_name_in(spec)) needed.insert(*name);
  }
  return needed;
}

/// Removes the inputs and the data of the weights that are not needed and for which `may_go(name)` holds. A weight that
/// is tied to a needed one costs nothing, and stays.
template <class = void>
void drop_unused_weights(Model& model, FunctionRef<bool(const std::string&)> may_go) {
  const NameSet needed = needed_weights(model.program.graph_module);
  std::set<std::uintptr_t> storages;
  for (const Dict<Tensor>* table : {&model.state_dict, &model.constants}) {
    for (const auto& [name, tensor] : *table) {
      if (tensor.has_data() && !tensor.storage->empty() && needed.contains(name)) storages.insert(tensor.storage->id());
    }
  }
  remove_weights(model, [&](const WeightPlace& place) {
    const Tensor* tensor = find_weight(model, place);
    const bool is_tied = tensor != nullptr && tensor->has_data() && storages.contains(tensor->storage->id());
    return !needed.contains(*place.name) && !is_tied && may_go(*place.name);
  });
}

/// A copy on the recorded device, whose axes lie in memory in the recorded order. Later views may rely on that.
template <class = void>
Tensor laid_out_as(const Tensor& tensor, const TensorMeta& meta) {
  Ints order = axes_between(0, std::ssize(tensor.sizes));
  const auto depth = [&](std::int64_t axis) {
    return std::pair(to_expr(meta.strides[static_cast<std::size_t>(axis)]).integer(), -axis);
  };
  if (meta.strides.size() == order.size())
    ranges::sort(order, [&](std::int64_t a, std::int64_t b) { return depth(a) > depth(b); });
  const Tensor turned = compute::permuted(tensor, order);
  Tensor copy = compute::permuted(make_tensor(tensor.dtype, turned.sizes, Blob(turned.packed(counted_before))),
                                  inverse_order(order));
  if (copy.is_contiguous()) copy.strides = contiguous_strides(copy.sizes);
  copy.device = meta.device;
  return copy;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
