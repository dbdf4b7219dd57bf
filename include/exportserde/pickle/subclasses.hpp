// Reading and replacing the inner tensors of a tensor subclass in its pickle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/pickle/api.hpp"
#include "exportserde/pickle/read.hpp"
#include "exportserde/pickle/write.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail::pickle {

/// PyTorch pickles a wrapper as `_rebuild_from_type_v2(_rebuild_wrapper_subclass, class, layout, attributes)`. Returns
/// those four arguments, or null for any other object.
template <class = void>
std::vector<PyValue>* wrapper_arguments(PyValue& value) {
  auto* instance = value.get_if(as_instance);
  if (instance == nullptr || global_name((*instance)->callable) != "torch._tensor._rebuild_from_type_v2")
    return nullptr;
  std::vector<PyValue>& args = (*instance)->args;
  return args.size() == 4 && global_name(args[0]) == "torch._utils._rebuild_wrapper_subclass" ? &args : nullptr;
}

/// `attributes` is a dict, or a pair of dicts if the class has slots.
template <class = void>
void add_inner_tensors(PyValue& attributes, const std::string& prefix, PickleBudget& budget, Dict<Tensor*>& tensors) {
  if (auto* pair = attributes.get_if(as_tuple)) {
    for (PyValue& part : *pair) add_inner_tensors(part, prefix, budget, tensors);
  }
  if (!attributes.is(as_dict)) return;
  for (auto& [key, value] : attributes.get(as_dict)) {
    std::vector<PyValue>* nested = wrapper_arguments(value);
    if (!key.is(as_string) || (nested == nullptr && !value.is(as_tensor))) continue;
    const std::string path = prefix + key.get(as_string);
    budget.charge(path.size());
    if (nested != nullptr) {
      add_inner_tensors(nested->back(), path + ".", budget, tensors);
    } else if (tensors.contains(path)) {
      fail(ErrorCode::malformed, {"two tensors of the subclass are named ", quote(path)});
    } else {
      tensors[path] = &value.get(as_tensor);
    }
  }
}

}  // namespace detail::pickle

template <class>
void detail::edit_subclass(Tensor& weight, std::string_view name, const Limits& limits,
                           FunctionRef<bool(const Dict<Tensor*>&)> edit) {
  zip::Opener opener(limits, true, size_on_disk(*weight.pickled));
  pickle::PickleBudget budget(limits, size_on_disk(*weight.pickled));
  detail::NameSet dropped_attributes;
  PyValue object = pickle::read_torch_save(*weight.pickled, name, opener, dropped_attributes);
  Dict<Tensor*> tensors;
  if (std::vector<PyValue>* arguments = pickle::wrapper_arguments(object))
    in_entry(name, [&] { pickle::add_inner_tensors(arguments->back(), "", budget, tensors); });
  if (edit(tensors)) weight.pickled = Blob(joined(pickle::write_torch_save(object)));
}

template <class>
Dict<TensorSubclass> read_subclasses(const Dict<Tensor>& weights, const Limits& limits) {
  using namespace detail::pickle;
  const auto key_of = [](const Tensor& weight) { return detail::concat({weight.pickled->id()}); };
  Dict<TensorSubclass> by_pickle;  // Tied weights share one.
  std::size_t stored = 0;
  for (const auto& [name, weight] : weights) {
    if (weight.pickled && by_pickle.try_emplace(key_of(weight)).second) stored += detail::size_on_disk(*weight.pickled);
  }
  by_pickle.clear();
  detail::zip::Opener opener(limits, true, stored);
  PickleBudget budget(limits, stored);
  detail::Expansion<> views;
  Dict<TensorSubclass> all;
  for (const auto& [name, weight] : weights) {
    if (!weight.pickled) continue;
    const auto [known, is_new] = by_pickle.try_emplace(key_of(weight));
    TensorSubclass& subclass = known->second;
    detail::NameSet dropped_attributes;
    PyValue object = is_new ? read_torch_save(*weight.pickled, name, opener, dropped_attributes) : PyValue();
    detail::in_entry(name, [&, &outer = name] {
      if (std::vector<PyValue>* arguments = wrapper_arguments(object)) {
        subclass.class_name = detail::global_name((*arguments)[1]);
        Dict<Tensor*> tensors;
        add_inner_tensors(arguments->back(), "", budget, tensors);
        for (const auto& [path, inner] : tensors) subclass.tensors[path] = *inner;
      }
      if (subclass.tensors.empty()) return;
      budget.charge(subclass.class_name.size());
      for (const auto& [path, inner] : subclass.tensors) {
        budget.charge(sizeof(Tensor) + outer.size() + path.size() + 2 * sizeof(std::int64_t) * inner.sizes.size());
        views.add(inner);
      }
      all[outer] = subclass;
    });
  }
  views.check(limits);
  return all;
}

template <class Deferred>
Dict<Tensor> unwrap_subclasses(const Dict<Tensor>& weights, const Limits& limits) {
  const Dict<TensorSubclass> subclasses = read_subclasses<Deferred>(weights, limits);
  Dict<Tensor> plain;
  const auto add = [&](const std::string& name, const Tensor& tensor) {
    if (plain.contains(name)) detail::fail(ErrorCode::unsupported, {"two tensors are named ", detail::quote(name)});
    plain[name] = tensor;
  };
  for (const auto& [name, weight] : weights) {
    const TensorSubclass* subclass = subclasses.find(name);
    if (subclass == nullptr) {
      add(name, weight);
      continue;
    }
    for (const auto& [path, inner] : subclass->tensors) add(detail::concat({name, ".", path}), inner);
  }
  return plain;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
