// 2.1: `nn_module_stack` has `key:(expression,class)` for `key,path,class`, and `source_fn` is not yet a stack.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// The parts of `text` between any of `separators`, without the empty ones.
[[EXPORTSERDE_COLD]] inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    parts.push_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += parts.back().size();
  }
  return parts;
}

/// `layers.0.up` for `getattr(L['self'].layers, '0').up`: the words after `L[` are the steps of the path.
/// The model is `self`, or `fn` if it is one of PyTorch's own modules; a function may refer to several by their names.
template <class = void>
[[EXPORTSERDE_COLD]] std::string module_path(std::string_view expression) {
  std::vector<std::string_view> steps = split(expression.substr(expression.find('[') + 1), ".,()[]'\" ");
  if (!steps.empty() && (steps[0] == "self" || steps[0] == "fn")) steps.erase(steps.begin());
  std::erase(steps, "_modules");
  return join(steps, ".");
}

template <class = void>
[[EXPORTSERDE_COLD]] std::string module_stack_item(std::string_view item, OldProgram& old) {
  const std::size_t open = item.find(":(");
  const std::size_t comma = item.rfind(',');
  if (open == std::string_view::npos || comma == std::string_view::npos || comma < open || !item.ends_with(')'))
    return std::string(item);
  const std::string_view key = item.substr(0, open);
  const std::string_view expression = item.substr(open + 2, comma - open - 2);
  const std::string path = module_path(expression);
  const bool is_slice = expression.find("slice(") != std::string_view::npos;  // Its items are numbered anew.
  constexpr std::size_t longest = 512;  // The path is about to be copied into any number of names.
  if (!is_slice && path.size() <= longest) old.module_paths[key] = path;
  return concat({key, ",", path, item.substr(comma, item.size() - comma - 1)});
}

template <class = void>
[[EXPORTSERDE_COLD]] void module_stacks(OldProgram& old) {
  each_node(old.graph(), [&](Json& node) {
    Json::Object& metadata = members_of(node, "metadata");
    if (!metadata.contains("source_fn_stack")) metadata.rename("source_fn", "source_fn_stack");
    if (Json* stack = metadata.find("nn_module_stack")) {
      *stack = join(split(stack->get<std::string>(), ";"), ";",
                    [&](std::string_view item) { return module_stack_item(item, old); });
    }
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
