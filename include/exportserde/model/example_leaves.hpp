// Finding the parts of the example inputs that the inputs of the graph stand for.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/model/model.hpp"
#include "exportserde/schema/tree_api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The attribute `name` of a pickled object, which keeps them in a dict, or in a pair of dicts if it has slots.
inline PyValue* pickled_attribute(PyValue& state, std::string_view name) {
  if (auto* parts = state.get_if(as_tuple)) {
    for (PyValue& part : *parts) {
      if (PyValue* found = pickled_attribute(part, name)) return found;
    }
  }
  if (auto* entries = state.get_if(as_dict)) {
    for (PyItem& entry : *entries) {
      if (entry.key.is(as_string) && entry.key.get(as_string) == name) return &entry.value;
    }
  }
  return nullptr;
}

/// The parts of a pickled container in the order of its spec, as far as they can be found.
template <class = void>
std::vector<PyValue*> parts_of(const TreeSpec& spec, PyValue& value) {
  std::vector<PyValue*> parts;
  const auto add_items = [&](std::vector<PyValue>& items) {
    for (PyValue& item : items) parts.push_back(&item);
  };
  const auto add_entries = [&](std::vector<PyItem>& entries) {
    for (PyItem& entry : entries) parts.push_back(&entry.value);
  };
  if (auto* items = value.get_if(as_tuple)) add_items(*items);
  if (auto* items = value.get_if(as_list)) add_items(*items);
  if (auto* entries = value.get_if(as_dict)) add_entries(*entries);
  if (!value.is(as_instance)) return parts;
  PyInstance& instance = *value.get(as_instance);
  const auto names = field_names(spec);
  if (spec.type == namedtuple_type) {
    add_items(instance.args);
  } else if (names && instance.state) {
    for (const std::string& name : *names) {
      if (PyValue* found = pickled_attribute(*instance.state, name)) parts.push_back(found);
    }
  } else {
    add_items(instance.items);
    add_entries(instance.entries);
  }
  return parts;
}

/// The specs of the keyword arguments by name.
template <class = void>
Dict<const TreeSpec*> keyword_specs(const TreeSpec& in_spec) {
  Dict<const TreeSpec*> specs;
  const TreeSpec& keywords = in_spec.children_spec[1];
  for (const Json& key : dict_keys(keywords).value_or(Json::List())) {
    const TreeSpec* spec = &keywords.children_spec[specs.size()];
    specs[key.get<std::string>()] = spec;
  }
  return specs;
}

/// Returns false if the value does not show the members of its spec.
template <class = void>
bool add_leaves(const TreeSpec& spec, PyValue& value, std::vector<PyValue>& leaves) {
  if (!spec.type) {
    leaves.push_back(value);
    return true;
  }
  const std::vector<PyValue*> parts = parts_of(spec, value);
  bool fits = parts.size() == spec.children_spec.size();
  for (std::size_t i = 0; fits && i < parts.size(); ++i) fits = add_leaves(spec.children_spec[i], *parts[i], leaves);
  return fits;
}

/// The example of each of `ResolvedModel::inputs`. Nothing if the model has none, or they do not show its inputs.
template <class = void>
std::optional<std::vector<PyValue>> example_leaves(const Model& model) {
  const ModuleCallSignature* call = root_signature(model.program);
  if (!model.example_inputs || call == nullptr || call->in_spec.children_spec.size() != 2) return {};
  ExampleInputs inputs = *model.example_inputs;
  std::vector<PyValue> leaves;
  PyValue positional(as_tuple, std::move(inputs.args));
  bool fits = add_leaves(call->in_spec.children_spec[0], positional, leaves);
  for (const auto& [name, spec] : keyword_specs(call->in_spec))
    fits = fits && inputs.kwargs.contains(name) && add_leaves(*spec, inputs.kwargs.at(name), leaves);
  return fits ? std::optional(std::move(leaves)) : std::nullopt;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
