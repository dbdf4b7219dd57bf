// Before 2.5: higher-order operators live in other modules, and some take other arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

[[EXPORTSERDE_COLD]] inline Json unnamed_input(Json argument) {
  return Json::Object{{"name", ""}, {"arg", std::move(argument)}};
}

/// Up to 2.2, `map_impl` takes the number of mapped tensors and then all tensors; later it takes two lists.
template <class = void>
[[EXPORTSERDE_COLD]] void group_map_operands(Json::List& inputs) {
  const Json* count = inputs.size() > 1 ? inputs[1].at("arg").find("as_int") : nullptr;
  if (count == nullptr) return;
  Json::List mapped;
  Json::List others;
  for (std::size_t i = 2; i < inputs.size(); ++i) {
    const bool is_mapped = std::cmp_less(mapped.size(), count->get<std::int64_t>());
    (is_mapped ? mapped : others).push_back(inputs[i].at("arg").at("as_tensor"));
  }
  inputs.resize(1);
  inputs.push_back(unnamed_input(tagged("as_tensors", std::move(mapped))));
  inputs.push_back(unnamed_input(tagged("as_tensors", std::move(others))));
}

template <class = void>
[[EXPORTSERDE_COLD]] void higher_order_calls(OldProgram& old) {
  each_node(old.graph(), [&](Json& node) {
    std::string& target = string_of(node, "target");
    if (target.starts_with("torch._higher_order_ops.") || target == "torch.ops.map_impl")
      target = "torch.ops.higher_order" + target.substr(target.rfind('.'));
    Json::List& inputs = items_of(node, "inputs");
    if (target == "torch.ops.higher_order.map_impl") group_map_operands(inputs);
    if (target == "torch.ops.higher_order.while_loop" && inputs.size() == 3)
      inputs.push_back(unnamed_input(tagged("as_tensors", Json::List())));
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
