// Matching the arguments of a node with the signature of its operator.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/ops/op_signatures.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A node's arguments in the order of its signature, with defaults for those that it leaves out.
struct BoundNode {
  const OpSignature* signature = nullptr;
  std::vector<const Argument*> arguments{};

  /// The argument of this name, or null.
  [[nodiscard]] const Argument* find(std::string_view name) const {
    const auto position = signature != nullptr ? signature->position(name) : std::nullopt;
    return position ? arguments[*position] : nullptr;
  }
};

/// Empty if there is no signature, or if the node does not fit it, as when another release has changed the operator.
inline BoundNode bind_node(const Node& node, const OpSignature* signature) {
  if (signature == nullptr) return {};
  std::vector<const Argument*> bound(signature->arguments.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const NamedArgument& input = node.inputs[i];
    const std::size_t position = input.name.empty() ? i : signature->position(input.name).value_or(bound.size());
    if (position >= bound.size() || bound[position] != nullptr) return {};
    bound[position] = &input.arg;
  }
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const std::optional<Argument>& fallback = signature->arguments[i].default_value;
    if (bound[i] == nullptr && !fallback) return {};
    if (bound[i] == nullptr) bound[i] = &*fallback;
  }
  return {signature, std::move(bound)};
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
