// Removing calls that give back their argument unchanged at inference.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/model/model.hpp"
#include "exportserde/ops/binding.hpp"
#include "exportserde/passes/api.hpp"
#include "exportserde/passes/grad_mode.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
class NoOpRemover {
 public:
  NoOpRemover(GraphModule& module, Graph& graph, const OpSignatures& signatures, bool keeps_casts)
      : module_(&module),
        graph_(&graph),
        signatures_(&signatures),
        keeps_casts_(keeps_casts),
        groups_(graph, signatures) {}

  bool run() {
    for (std::size_t i = 0; i < graph_->nodes.size(); ++i) note_escapes(graph_->nodes[i], groups_.effects(i));
    std::vector<bool> is_removed;
    for (const Node& node : graph_->nodes) is_removed.push_back(bypass(node));
    replace_uses(*module_, *graph_, bypassed_);
    return erase_nodes(*graph_, is_removed);
  }

 private:
  /// An unknown operator may write, and a higher-order one may refuse operands that share memory.
  void note_escapes(const Node& node, const Effects& effects) {
    for_each_use(node, [&](const std::string& name) {
      if (effects.is_unknown) groups_.of(name).is_written = true;
      if (is_higher_order(node)) groups_.of(name).has_output = true;
    });
  }

  /// Returns whether the node can go, and notes what stands in for its result.
  bool bypass(const Node& node) {
    const BoundNode bound = bind_node(node, signatures_->find(node.target));
    if (aten_stem(bound) == "_assert_tensor_metadata") return true;
    if (bound.arguments.empty() || !bound.arguments[0]->is(as_tensor)) return false;
    if (node.outputs.size() != 1 || !node.outputs[0].is(as_tensor)) return false;
    std::string source = bound.arguments[0]->get(as_tensor).name;
    const std::string& result = node.outputs[0].get(as_tensor).name;
    if (!is_idle_dropout(bound) && aten_stem(bound) != "detach_" && !is_redundant(bound, source, result)) return false;
    groups_.merge(source, result);
    bypassed_(source);
    bypassed_.names[result] = source;
    return true;
  }

  bool is_redundant(const BoundNode& bound, const std::string& source, const std::string& result) {
    const auto from = groups_.of(source);
    const auto to = groups_.of(result);
    if (from.is_written || to.is_written || !are_alike(source, result)) return false;
    const std::string_view stem = aten_stem(bound);
    if (is_among(stem, {"alias", "detach", "lift_fresh", "expand", "view", "reshape", "slice"})) return true;
    if (keeps_casts_ && is_among(stem, {"to", "type_as", "_to_copy"})) return false;
    // A tensor may have other strides in a run than in the trace, so a call that asks for a layout stays.
    const Argument* format = bound.find("memory_format");
    if (format != nullptr && !format->is(as_none) &&
        *format != Argument(as_memory_format, MemoryFormat::PreserveFormat))
      return false;
    if (stem == "type_as" || (stem == "to" && is_false(bound.find("copy")))) return true;
    const bool is_copy = is_among(stem, {"to", "clone", "_to_copy", "lift_fresh_copy", "alias_copy", "detach_copy"});
    return is_copy && !(to.has_output && (from.has_input || from.has_output));
  }

  [[nodiscard]] bool are_alike(const std::string& source, const std::string& result) const {
    const TensorMeta* a = graph_->tensor_values.find(source);
    const TensorMeta* b = graph_->tensor_values.find(result);
    return a != nullptr && b != nullptr && a->dtype == b->dtype && a->device == b->device && a->layout == b->layout &&
           a->sizes == b->sizes && a->strides == b->strides && a->storage_offset == b->storage_offset;
  }

  GraphModule* module_;
  Graph* graph_;
  const OpSignatures* signatures_;
  bool keeps_casts_;
  AliasGroups<> groups_;
  Renaming bypassed_;
};

}  // namespace detail

template <class>
bool remove_no_ops(Model& model, const OpSignatures& signatures) {
  bool changed = false;
  const bool keeps_casts = detail::has_unreliable_dtypes(model.program);
  GraphModule& module = model.program.graph_module;
  for_each_graph(module.graph,
                 [&](Graph& graph) { changed |= detail::NoOpRemover<>(module, graph, signatures, keeps_casts).run(); });
  return changed;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
