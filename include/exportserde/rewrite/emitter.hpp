// Making the nodes that are added to a graph: their names, their arguments and their metadata.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/graph/python_names.hpp"
#include "exportserde/rewrite/bookkeeping.hpp"
#include "exportserde/rewrite/describe.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The editor, the rewriter and the passes all make their nodes here.
template <class = void>
class Emitter {
 public:
  /// New names differ from all that `graph` has now.
  Emitter(const Graph& graph, OpSignatures signatures) : signatures_(std::move(signatures)), names_(graph) {
    for (const Node& each : graph.nodes) {
      metadata_room_ += 32 * size_of(each.metadata);
      const std::string* stack = each.metadata.find(module_stack_key);
      if (stack != nullptr && root_stack_ == default_root && stack->starts_with("L__self__,,"))
        root_stack_ = stack->substr(0, stack->find(';'));
    }
  }

  [[nodiscard]] const OpSignatures& signatures() const { return signatures_; }

  /// Returns whether the name was free.
  bool take(std::string_view name) { return !is_reserved(name) && names_.take(name); }

  std::string fresh(std::string_view wish) {
    std::string name = names_.fresh(wish);
    while (is_reserved(name)) name = names_.fresh(wish);
    return name;
  }

  /// The nodes that follow replace this one, and get all its metadata.
  void stand_in_for(const Node& node) { metadata_ = node.metadata; }

  /// They get only its module.
  void stand_in_module_of(const Node& node) {
    metadata_.clear();
    if (const std::string* stack = node.metadata.find(module_stack_key)) metadata_[module_stack_key] = *stack;
  }

  /// The nodes that follow are beside this one, if there is any, and get its module and its source.
  void stand_beside(const Node* neighbour) {
    const Node none;
    stand_in_module_of(neighbour != nullptr ? *neighbour : none);
    if (const std::string* trace = neighbour != nullptr ? neighbour->metadata.find("stack_trace") : nullptr)
      metadata_["stack_trace"] = *trace;
    metadata_room_ += size_of(metadata_);
  }

  /// A copy of some metadata, or none once the copies outweigh by far what the graph had.
  Dict<std::string> rationed(const Dict<std::string>& metadata) {
    const std::size_t size = metadata_room_ == 0 ? 1 : size_of(metadata);
    const bool fits = size <= metadata_room_;
    metadata_room_ = fits ? metadata_room_ - size : 0;
    return fits ? metadata : Dict<std::string>();
  }

  /// A node without results. It always has a module stack, since `torch.export.unflatten` needs one. Throws if the
  /// arguments do not fit a known operator.
  Node node(std::string_view op, std::vector<NamedArgument> inputs) {
    Node made = make_node(op, std::move(inputs), signatures_);
    made.metadata = rationed(metadata_);
    if (!made.metadata.contains(module_stack_key)) made.metadata[module_stack_key] = root_stack_;
    return made;
  }

  Node node(std::string_view op, const std::vector<CallArgument>& arguments) {
    std::vector<NamedArgument> inputs;
    for (const CallArgument& argument : arguments) inputs.push_back(argument.named());
    return node(op, std::move(inputs));
  }

 private:
  static constexpr std::string_view module_stack_key = "nn_module_stack";
  static constexpr std::string_view default_root = "L__self__,,torch.nn.modules.module.Module";

  static bool is_reserved(std::string_view name) { return is_python_keyword(name) || is_name_of_generated_code(name); }

  static std::size_t size_of(const Dict<std::string>& metadata) {
    std::size_t size = 0;
    for (const auto& [key, text] : metadata) size += sizeof(std::string) + key.size() + text.size();
    return size;
  }

  OpSignatures signatures_;
  NamePool<> names_;
  Dict<std::string> metadata_;
  std::string root_stack_{default_root};
  std::size_t metadata_room_ = std::size_t{32} << 20U;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
