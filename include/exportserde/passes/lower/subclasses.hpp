// Making the inner tensors of subclasses weights of their own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/bookkeeping.hpp"
#include "exportserde/edit/builder.hpp"
#include "exportserde/graph/spec_counts.hpp"
#include "exportserde/passes/api.hpp"
#include "exportserde/pickle/api.hpp"
#include "exportserde/tensor/meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The operator with which a graph takes an attribute of a subclass.
inline constexpr std::string_view inner_tensor_op = "export.access_subclass_inner_tensor.default";

inline bool is_subclass_access(const Node& node) {
  return op_name(node.target) == inner_tensor_op && node.inputs.size() == 2 && node.inputs[0].arg.is(as_tensor) &&
         node.inputs[1].arg.is(as_string) && node.outputs.size() == 1 && node.outputs[0].is(as_tensor);
}

/// Export traces through the Python code of a subclass, so the graph mostly needs only the inner tensors. A subclass
/// that is also used whole stays beside them.
template <class = void>
class SubclassUnwrapper {
 public:
  /// `qkv.weight` becomes `qkv.weight.qdata` and so on.
  static void run(Model& plain, const Limits& limits) {
    inline_grad_mode(plain);
    SubclassUnwrapper unwrapper(plain);
    unwrapper.add_inputs(limits);
    unwrapper.replace_accesses();
    unwrapper.remove_wrappers();
  }

 private:
  explicit SubclassUnwrapper(Model& model) : model_(&model), module_(&model.program.graph_module) {}

  static InputSpec spec_like(InputSpec spec, const std::string& value, const std::string& weight) {
    if (auto* held = spec.get_if(parameter)) *held = {{value}, weight};
    if (auto* held = spec.get_if(buffer)) *held = {{value}, weight, held->persistent};
    if (auto* held = spec.get_if(tensor_constant)) *held = {{value}, weight};
    return spec;
  }

  void add_inputs(const Limits& limits) {
    const Dict<TensorSubclass> in_state_dict = read_subclasses(model_->state_dict, limits);
    const Dict<TensorSubclass> in_constants = read_subclasses(model_->constants, limits);
    Graph& graph = module_->graph;
    check_spec_counts(*module_);
    GraphBuilder<> names(graph, graph, {}, nullptr);
    const std::vector<Argument> inputs = std::exchange(graph.inputs, {});
    const std::vector<InputSpec> specs = std::exchange(module_->signature.input_specs, {});
    for (std::size_t i = 0; i < specs.size(); ++i) {
      graph.inputs.push_back(inputs[i]);
      module_->signature.input_specs.push_back(specs[i]);
      const std::optional<WeightPlace> place = weight_place(specs[i]);
      const TensorSubclass* subclass =
          place ? (place->is_in_state_dict ? in_state_dict : in_constants).find(*place->name) : nullptr;
      if (subclass == nullptr) continue;
      paths_[*place->value] = *place->name;
      for (const auto& [path, inner] : subclass->tensors)
        add_input(specs[i], concat({*place->name, ".", path}), names.fresh(concat({*place->value, "_", path})), inner);
    }
  }

  void add_input(const InputSpec& outer, const std::string& weight, const std::string& value, Tensor inner) {
    if (model_->state_dict.contains(weight) || model_->constants.contains(weight))
      unsupported({"two tensors are named ", quote(weight)});
    inner.is_parameter = outer.is(parameter);
    module_->graph.inputs.push_back(tensor_named(value));
    module_->graph.tensor_values[value] = meta_of(inner);
    module_->signature.input_specs.push_back(spec_like(outer, value, weight));
    (weight_place(outer)->is_in_state_dict ? model_->state_dict : model_->constants)[weight] = std::move(inner);
    inputs_[weight] = value;
  }

  void replace_accesses() {
    Graph& graph = module_->graph;
    Renaming renaming;
    for (const Node& node : graph.nodes) {
      const std::string* outer =
          is_subclass_access(node) ? paths_.find(node.inputs[0].arg.get(as_tensor).name) : nullptr;
      if (outer == nullptr) continue;
      const std::string path = concat({*outer, ".", node.inputs[1].arg.get(as_string)});
      const std::string& result = node.outputs[0].get(as_tensor).name;
      paths_[result] = path;
      const std::string* input = inputs_.find(path);
      if (input == nullptr) continue;
      const TensorMeta* recorded = graph.tensor_values.find(result);
      const TensorMeta& stored = graph.tensor_values.at(*input);
      if (recorded == nullptr || recorded->dtype != stored.dtype || recorded->sizes != stored.sizes)
        fail(ErrorCode::malformed, {"the weight ", quote(path), " has another dtype or shape than the graph takes"});
      renaming.names[result] = *input;
    }
    replace_uses(*module_, graph, renaming);
  }

  /// Removes the accesses that are left without a user, and then the subclasses that are.
  void remove_wrappers() {
    Graph& graph = module_->graph;
    NameSet used = preserved_names(*module_);
    for_each_name_in(graph.outputs, used);
    std::vector<Node> kept;
    for (Node& node : ranges::reversed(graph.nodes)) {
      if (is_subclass_access(node) && !used.contains(node.outputs[0].get(as_tensor).name)) continue;
      if (asserts_of_wrapper(node)) continue;
      for_each_use(node, used);
      kept.push_back(std::move(node));
    }
    std::reverse(kept.begin(), kept.end());
    graph.nodes = std::move(kept);
    remove_weights(*model_, [&](const WeightPlace& place) {
      return paths_.contains(*place.value) && !used.contains(*place.value);
    });
  }

  [[nodiscard]] bool asserts_of_wrapper(const Node& node) const {
    return op_name(node.target) == "aten._assert_tensor_metadata.default" && !node.inputs.empty() &&
           node.inputs[0].arg.is(as_tensor) && paths_.contains(node.inputs[0].arg.get(as_tensor).name);
  }

  Model* model_;
  GraphModule* module_;
  Dict<std::string> paths_;   ///< The dotted path of each value that is a subclass or an attribute of one.
  Dict<std::string> inputs_;  ///< The new input for each path.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
