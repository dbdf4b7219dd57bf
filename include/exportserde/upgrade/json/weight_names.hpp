// 2.1: weights have the tracer's names, such as `L__self___layers_0.bias` for `layers.0.bias`.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// The name that a weight had in its model, as far as the module stacks tell.
[[EXPORTSERDE_COLD]] inline std::string plain_weight_name(std::string_view name,
                                                          const Dict<std::string>& module_paths) {
  constexpr std::string_view prefix = "L__self___";
  const std::size_t dot = name.find('.');
  const std::string* path = dot != std::string_view::npos ? module_paths.find(name.substr(0, dot)) : nullptr;
  if (path != nullptr) return concat({*path, name.substr(path->empty() ? dot + 1 : dot)});
  return std::string(name.starts_with(prefix) && name != prefix ? name.substr(prefix.size()) : name);
}

template <class = void>
[[EXPORTSERDE_COLD]] void weight_names(OldProgram& old) {
  Dict<Tensor>& weights = old.model->state_dict;
  NamePool taken;
  Dict<std::string> renamed;
  const auto rename = [&](const std::string& name) {
    const auto [known, is_new] = renamed.try_emplace(name);
    if (is_new) known->second = taken.fresh(plain_weight_name(name, old.module_paths));
    return known->second;
  };
  for (const auto& item : weights) {  // A name that is plain already keeps its place.
    if (plain_weight_name(item.first, old.module_paths) == item.first) rename(item.first);
  }
  const auto rename_in = [&](const char* side, const char* kind, const char* field) {
    each_spec(old.module(), side, kind, [&](Json& spec) { spec.at(field) = rename(string_of(spec, field)); });
  };
  rename_in("input_specs", "parameter", "parameter_name");
  rename_in("input_specs", "buffer", "buffer_name");
  rename_in("output_specs", "buffer_mutation", "buffer_name");
  rename_in("output_specs", "gradient_to_parameter", "parameter_name");
  for (auto& [name, tensor] : std::exchange(weights, {})) weights[rename(name)] = std::move(tensor);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
