// Whole programs from a fuzzer's bytes: a few calls, some of them with subgraphs, and their inputs and outputs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exportserde/onnx.hpp>
#include <exportserde/ops/op_table.hpp>
#include <exportserde/ops/signature_table.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fuzz/calls.hpp"

namespace fuzz {

/// The signatures that calls are made from, in three groups.
struct Operators {
  using Group = std::vector<const es::OpSignature*>;

  Group lowered{};           ///< Those that convert to ONNX.
  Group views_and_writes{};  ///< Of those, the views and the forms that write.
  Group all{};

  static const Operators& instance() {
    static const Operators operators = collect();
    return operators;
  }

 private:
  static Operators collect() {
    auto& table = es::detail::BuiltinSignatures<>::instance();
    Operators found;
    for (const std::string& op : es::onnx_operators()) {
      const es::OpSignature* signature = table.find(op);
      if (signature == nullptr) continue;
      found.lowered.push_back(signature);
      const bool is_view = !signature->results.empty() && !signature->results[0].alias.empty();
      if (is_view) found.views_and_writes.insert(found.views_and_writes.end(), 3, signature);
      const std::size_t dot = op.rfind('.');
      if (const es::OpSignature* in_place = table.find(op.substr(0, dot) + "_" + op.substr(dot)))
        found.views_and_writes.push_back(in_place);
    }
    for (const std::string_view row : es::detail::op_table) {
      std::string_view names = row.substr(0, row.find('('));
      for (; !names.empty(); names.remove_prefix(std::min(names.find(' '), names.size() - 1) + 1))
        found.all.push_back(table.find(es::detail::dotted_op_name(names.substr(0, names.find(' ')))));
    }
    return found;
  }
};

class GraphMaker {
 public:
  GraphMaker(Choices& choices, es::Graph& graph, es::Model* model, int depth)
      : choose_(&choices), graph_(&graph), values_(choices, graph, model), depth_(depth) {}

  [[nodiscard]] const std::vector<TensorValue>& tensors() const { return values_.tensors(); }

  void add_calls() {
    for (int count = choose_->among({1, 1, 2, 3, depth_ == 0 ? 6 : 0}); count > 0; --count) {
      es::Node node = depth_ < 3 && choose_->one_in(12) ? higher_order_call() : plain_call();
      graph_->nodes.push_back(std::move(node));
    }
  }

 private:
  es::Node plain_call() {
    const Operators& known = Operators::instance();
    const auto* group = choose_->among(
        {&known.lowered, &known.lowered, &known.views_and_writes, &known.lowered, &known.views_and_writes, &known.all});
    return CallMaker(*choose_, values_).make(*choose_->among(*group));
  }

  /// A subgraph that takes such tensors, and returns mostly such others.
  es::Argument subgraph(const std::vector<Type>& inputs, const std::vector<Type>& outputs) {
    es::GraphArgument made{.name = "graph_" + std::to_string(subgraph_count_++)};
    es::Graph& graph = *made.graph;
    GraphMaker inner(*choose_, graph, nullptr, depth_ + 1);
    for (const Type& type : inputs) {
      if (!choose_->one_in(40)) graph.inputs.push_back(inner.values_.define(type).argument());
    }
    inner.add_calls();
    for (const Type& type : outputs) {
      if (choose_->one_in(40)) continue;
      const bool is_new = inner.tensors().empty() || choose_->one_in(3);
      graph.outputs.push_back((is_new ? inner.values_.source(type) : inner.tensors().back()).argument());
    }
    return {es::as_graph, std::move(made)};
  }

  es::Node higher_order_call() {
    CallMaker picker(*choose_, values_);
    std::vector<es::TensorArgument> names;
    std::vector<Type> types;
    for (int count = choose_->among({1, 2, 0}); count > 0; --count) {
      const TensorValue operand = picker.tensor();
      names.push_back({operand.name});
      types.push_back(operand.type);
    }
    const std::string op = choose_->among({"cond", "while_loop", "scan", "map_impl", "wrap_with_set_grad_enabled",
                                           "wrap_with_autocast", "invoke_subgraph"});
    es::Node node{.target = "torch.ops.higher_order." + op};
    for (es::Argument& argument : higher_order_arguments(op, names, types)) {
      if (!choose_->one_in(60)) node.inputs.push_back({"", std::move(argument)});
    }
    for (const Type& type : types) node.outputs.push_back(values_.define(type).argument());
    return node;
  }

  std::vector<es::Argument> higher_order_arguments(std::string_view op, const std::vector<es::TensorArgument>& names,
                                                   const std::vector<Type>& types) {
    const es::Argument operands{es::as_tensors, names};
    const es::Argument nothing{es::as_tensors, {}};
    const Type truth{es::ScalarType::BOOL};
    if (op == "cond") {
      const es::Argument condition =
          choose_->one_in(2) ? values_.computed(values_.define_truth()) : values_.source(truth).argument();
      return {condition, subgraph(types, types), subgraph(types, types), operands};
    }
    if (op == "while_loop") return {subgraph(types, {truth}), subgraph(types, types), operands, nothing};
    std::vector<Type> rows = types;
    for (Type& row : rows) row.shape.erase(row.shape.begin(), row.shape.begin() + (row.shape.empty() ? 0 : 1));
    if (op == "scan") return {subgraph(rows, rows), nothing, operands, nothing};
    if (op == "map_impl") return {subgraph(rows, rows), operands, nothing};

    const es::Argument flag{es::as_bool, choose_->one_in(2)};
    std::vector<es::Argument> all{flag};
    if (op == "wrap_with_autocast") all = {{es::as_string, "cpu"}, {es::as_scalar_type, choose_->dtype()}, flag, flag};
    if (op == "invoke_subgraph") all.clear();
    all.push_back(subgraph(types, types));
    if (op == "invoke_subgraph") all.emplace_back(es::as_string, "region");
    for (const es::TensorArgument& name : names) all.emplace_back(es::as_tensor, name);
    return all;
  }

  Choices* choose_;
  es::Graph* graph_;
  Values values_;
  int depth_;
  int subgraph_count_ = 0;
};

inline es::Model program_from(Choices& choose) {
  es::Model model{.program = {.torch_version = "2.14.0"}};
  es::GraphModule& module = model.program.graph_module;
  GraphMaker maker(choose, module.graph, &model, 0);
  maker.add_calls();
  const auto add_output = [&](const es::Argument& value, es::OutputSpec spec) {
    module.graph.outputs.push_back(value);
    module.signature.output_specs.push_back(std::move(spec));
  };
  for (const es::InputSpec& spec : module.signature.input_specs) {
    if (!spec.is(es::buffer) || !choose.one_in(8)) continue;
    const TensorValue value = choose.among(maker.tensors());
    add_output(value.argument(), {es::buffer_mutation, {{value.name}, spec.get(es::buffer).buffer_name}});
  }
  for (const es::Node& node : module.graph.nodes) {
    for (const es::Argument& result : node.outputs) {
      if (choose.one_in(8) || node.target.starts_with("_operator")) continue;
      const es::Argument* value = &result;
      es::Argument piece;
      if (const auto* pieces = result.get_if(es::as_tensors)) {
        if (pieces->empty()) continue;
        value = &(piece = {es::as_tensor, choose.among(*pieces)});
      }
      add_output(*value, {es::user_output, {*value}});
    }
  }
  for (const char* symbol : {"s0", "s1", "u0"}) {
    model.program.range_constraints[symbol] =
        choose.among<es::RangeConstraint>({{2, {}}, {0, 64}, {3, 3}, {{}, {}}, {9, 1}, {INT64_MIN, INT64_MAX}});
  }
  for (std::size_t count = 0; count < 4 && choose.one_in(3); ++count) {
    const auto axis = [&] {
      return es::detail::concat({"L['flat_args'][", choose.below(3), "].size()[", choose.below(3), "]"});
    };
    model.program.guards_code.push_back(es::detail::concat({axis(), choose.among({" == ", " % 4 < ", " ? "}), axis()}));
  }
  return model;
}

}  // namespace fuzz
