// Reading the calls by which ExecuTorch plans memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/schema/executorch.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// Reads `(2, 3);7`: a Python tuple of sizes, and a dtype.
inline Allocation parse_allocation(const std::string& name, std::string_view text) {
  const auto number = [&](std::string_view digits) {
    const std::int64_t value = parse_decimal(digits).value_or(-1);
    if (value < 0) fail(ErrorCode::malformed, {quote(text), " is not an allocation such as \"(2, 3);7\""});
    return value;
  };
  const std::size_t end = text.starts_with('(') ? text.find(");") : std::string_view::npos;
  Allocation made{name, {}, from_executorch(number(end == std::string_view::npos ? "" : text.substr(end + 2)))};
  for (std::size_t start = 1; start < end;) {
    const std::size_t comma = (std::min)(text.find(',', start), end);
    made.sizes.push_back(number(text.substr(start, comma - start)));
    start = comma + 1;
  }
  return made;
}

/// The tensors that a node gives, whether as a list or one by one.
inline std::vector<TensorArgument> tensor_outputs(const Node& node) {
  if (node.outputs.size() == 1 && node.outputs[0].is(as_tensors)) return node.outputs[0].get(as_tensors);
  std::vector<TensorArgument> tensors;
  for (const Argument& output : node.outputs) tensors.push_back(output.get(as_tensor));
  return tensors;
}

}  // namespace detail

template <class>
std::vector<Allocation> allocations(const Node& node) {
  if (node.target != detail::allocation_target) return {};
  const std::vector<TensorArgument> tensors = detail::tensor_outputs(node);
  if (tensors.size() != node.inputs.size()) {
    detail::fail(ErrorCode::malformed,
                 {"an allocation describes ", node.inputs.size(), " tensors, but gives ", tensors.size()});
  }
  std::vector<Allocation> all;
  for (std::size_t i = 0; i < tensors.size(); ++i)
    all.push_back(detail::parse_allocation(tensors[i].name, node.inputs[i].arg.get(as_string)));
  return all;
}

template <class>
std::optional<MemoryView> memory_view(const Node& node) {
  if (node.target != detail::view_target) return {};
  if (node.inputs.size() != 2 || node.outputs.size() != 1)
    detail::fail(ErrorCode::malformed, {"a view takes a tensor and sizes, and gives one tensor"});
  MemoryView view{node.outputs[0].get(as_tensor).name, node.inputs[0].arg.get(as_tensor).name};
  const Argument& sizes = node.inputs[1].arg;
  if (sizes.is(as_sym_ints)) {
    view.sizes = sizes.get(as_sym_ints);
  } else {
    for (const std::int64_t size : sizes.get(as_ints)) view.sizes.push_back({as_int, size});
  }
  return view;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
