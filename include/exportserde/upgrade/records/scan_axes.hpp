// 2.6: `scan` takes an axis and a direction. Later it always runs forward along axis 0, and calls around it do the
// rest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/schema/graph.hpp"
#include "exportserde/tensor/axes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

inline constexpr std::string_view scan_target = "torch.ops.higher_order.scan";
inline constexpr std::string_view associative_scan_target = "torch.ops.higher_order.associative_scan";

template <class = void>
class ScanRewriter {
 public:
  explicit ScanRewriter(Graph& graph) : graph_(&graph) {
    for (const auto& item : graph.tensor_values) taken_.take(item.first);
    for (const auto& item : graph.sym_int_values) taken_.take(item.first);
  }

  [[EXPORTSERDE_COLD]] void run() {
    for (Node& node : std::exchange(graph_->nodes, {})) {
      if (node.target == scan_target && node.inputs.size() == 6) {
        add_scan(std::move(node));
      } else if (node.target == associative_scan_target && node.inputs.size() == 3 && node.inputs[2].arg.is(as_int)) {
        add_associative_scan(std::move(node));
      } else {
        graph_->nodes.push_back(std::move(node));
      }
    }
  }

 private:
  /// The arguments were the body, the carried tensors, the scanned ones, the axis, the direction and further tensors.
  /// The results after the carried ones are stacked along axis 0, in the order of the scanned tensors.
  [[EXPORTSERDE_COLD]] void add_scan(Node node) {
    const std::int64_t axis = node.inputs[3].arg.get(as_int);
    const bool is_reversed = node.inputs[4].arg.get(as_bool);
    node.inputs.erase(node.inputs.begin() + 3, node.inputs.begin() + 5);
    for (TensorArgument& scanned : node.inputs[2].arg.get(as_tensors)) {
      if (axis != 0) scanned.name = add_input(scanned.name, move_call(axis, 0), axis);
      if (is_reversed) scanned.name = add_input(scanned.name, flip_call(), 0);
    }
    const std::size_t carried = node.inputs[1].arg.get(as_tensors).size();
    add_with_results(std::move(node), is_reversed ? carried : ~std::size_t{0}, flip_call(), 0);
  }

  /// The arguments were the body, the tensors and the axis; the results have the shapes of those tensors.
  [[EXPORTSERDE_COLD]] void add_associative_scan(Node node) {
    const std::int64_t axis = std::exchange(node.inputs[2].arg, {as_tensors, {}}).get(as_int);
    for (TensorArgument& scanned : node.inputs[1].arg.get(as_tensors)) {
      if (axis != 0) scanned.name = add_input(scanned.name, move_call(axis, 0), axis);
    }
    add_with_results(std::move(node), axis != 0 ? 0 : ~std::size_t{0}, move_call(0, axis), axis);
  }

  [[EXPORTSERDE_COLD]] static Node move_call(std::int64_t from, std::int64_t to) {
    return {"torch.ops.aten.movedim.int", {{"self"}, {"source", {as_int, from}}, {"destination", {as_int, to}}}};
  }
  [[EXPORTSERDE_COLD]] static Node flip_call() {
    return {"torch.ops.aten.flip.default", {{"self"}, {"dims", {as_ints, {0}}}}};
  }

  static std::size_t memory_of(const SymInt& size) {
    return sizeof(SymInt) + (size.is(as_expr) ? size.get(as_expr).expr_str.size() : 0);
  }

  /// A new value that is described as `like` is, but with `axis` in front.
  [[EXPORTSERDE_COLD]] std::string add_value(const std::string& like, std::int64_t axis) {
    TensorMeta meta = graph_->tensor_values.at(like);
    // One large description, copied for each of many mentions, would take memory out of proportion to the file.
    std::size_t size = meta.device.type.size() + memory_of(meta.storage_offset);
    for (const SymInt& each : meta.sizes) size += memory_of(each);
    for (const SymInt& each : meta.strides) size += memory_of(each);
    if (size > 8192) fail(ErrorCode::limit, {"the description of ", quote(like), " is too large"});
    for (std::vector<SymInt>* list : {&meta.sizes, &meta.strides}) {
      const std::int64_t index = at_path("scan", [&] { return axis_from_start(axis, std::ssize(*list)); });
      std::rotate(list->begin(), list->begin() + index, list->begin() + index + 1);
    }
    std::string name = taken_.fresh("scanned");
    graph_->tensor_values[name] = std::move(meta);
    return name;
  }

  [[EXPORTSERDE_COLD]] static Node between(Node call, const std::string& input, const std::string& output) {
    call.inputs[0].arg = {as_tensor, {input}};
    call.outputs.push_back({as_tensor, TensorArgument{output}});
    return call;
  }

  [[EXPORTSERDE_COLD]] std::string add_input(const std::string& input, const Node& call, std::int64_t axis) {
    std::string output = add_value(input, axis);
    graph_->nodes.push_back(between(call, input, output));
    return output;
  }

  /// Adds a node whose results from `first` on pass through `call` before they get their names.
  [[EXPORTSERDE_COLD]] void add_with_results(Node node, std::size_t first, const Node& call, std::int64_t axis) {
    std::vector<Node> after;
    for (std::size_t i = first; i < node.outputs.size(); ++i) {
      std::string& name = node.outputs[i].get(as_tensor).name;
      const std::string result = std::exchange(name, add_value(name, axis));
      after.push_back(between(call, name, result));
    }
    graph_->nodes.push_back(std::move(node));
    for (Node& each : after) graph_->nodes.push_back(std::move(each));
  }

  Graph* graph_;
  NamePool taken_;
};

template <class = void>
[[EXPORTSERDE_COLD]] void scan_axes(Graph& graph) {
  const auto is_scan = [](const Node& node) {
    return node.target == scan_target || node.target == associative_scan_target;
  };
  if (ranges::any_of(graph.nodes, is_scan)) ScanRewriter<>(graph).run();
}

template <class = void>
[[EXPORTSERDE_COLD]] void to_old_scan_axes(Graph& graph) {
  for (Node& node : graph.nodes) {
    std::vector<NamedArgument>& inputs = node.inputs;
    if (node.target == scan_target && inputs.size() == 4)
      inputs.insert(inputs.begin() + 3, {{"", {as_int, 0}}, {"", {as_bool, false}}});
    if (node.target != associative_scan_target || inputs.size() != 3) continue;
    if (!inputs[2].arg.is(as_tensors) || !inputs[2].arg.get(as_tensors).empty())
      fail(ErrorCode::unsupported, {"a call of associative_scan has additional inputs, which torch-2.6 lacks"});
    inputs[2].arg = {as_int, 0};
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
