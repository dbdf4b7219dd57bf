// Building the resolved view of one graph.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/resolved_graph.hpp"
#include "exportserde/ops/binding.hpp"
#include "exportserde/symbolic/api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// Parses each distinct size once: a large model repeats a few dozen of them.
template <class = void>
class ExprCache {
 public:
  template <class Symbolic>
  Expr operator()(const Symbolic& value) {
    const SymExpr* text = value.get_if(as_expr);
    if (text == nullptr) return to_expr(value);
    if (const Expr* known = parsed_.find(text->expr_str)) return *known;
    Expr expr = parse_expr(text->expr_str);
    parsed_[text->expr_str] = expr;
    return expr;
  }

 private:
  Dict<Expr> parsed_;
};

template <class = void>
class GraphResolver {
 public:
  GraphResolver(const Graph& graph, const OpSignatures& signatures, ExprCache<>& parse, ResolvedGraph& resolved)
      : graph_(&graph), signatures_(&signatures), parse_(&parse), resolved_(&resolved) {}

  void run() {
    reserve();
    for (const Argument& input : graph_->inputs) at_path("inputs", [&] { define(input, nullptr, resolved_->inputs_); });
    for (const Node& node : graph_->nodes) {
      try {
        add_call(node);
      } catch (Error& error) {
        error.prepend_path(concat({"nodes[", resolved_->calls_.size() - 1, "]"}));
        throw;
      }
    }
    for (const Argument& output : graph_->outputs) {
      resolved_->outputs_.push_back(at_path("outputs", [&] { return operand({.argument = &output}); }));
    }
  }

  /// For the model's view, which knows the weights.
  Value& value(const Value& known) { return resolved_->values_[known.index]; }

 private:
  /// Values and calls point to each other, so their arrays must never grow.
  void reserve() {
    std::size_t count = 0;
    const auto add = [&](const std::vector<Argument>& arguments) {
      for (const Argument& argument : arguments)
        for_each_name(argument, [&](const std::string&, ValueKind) { ++count; });
    };
    add(graph_->inputs);
    for (const Node& node : graph_->nodes) add(node.outputs);
    resolved_->values_.reserve(count);
    resolved_->indices_.reserve(count);
    resolved_->calls_.reserve(graph_->nodes.size());
  }

  /// Appends a slot for each item of a list, or one slot: `find(name, kind)` for a reference, and null for a literal.
  static void add_slots(const Argument& argument, std::vector<const Value*>& slots,
                        FunctionRef<const Value*(const std::string&, ValueKind)> find) {
    const auto add_named = [&](const std::string& name, ValueKind kind) { slots.push_back(find(name, kind)); };
    const auto add = [&](const auto& part) {
      const std::size_t before = slots.size();
      names_in_part(part, add_named);
      if (slots.size() == before) slots.push_back(nullptr);
    };
    with_case<Argument>(held_index(argument), [&](auto held) {
      if constexpr (List<typename decltype(held)::Type>) {
        for (const auto& item : held.of(argument)) add(item);
      } else {
        add(held.of(argument));
      }
    });
  }

  void define(const Argument& argument, const Call* producer, std::vector<const Value*>& slots) {
    add_slots(argument, slots, [&](const std::string& name, ValueKind kind) -> const Value* {
      const auto [item, is_new] = resolved_->indices_.try_emplace(name);
      if (!is_new) fail(ErrorCode::malformed, {"the value ", quote(name), " is defined twice"});
      item->second = resolved_->values_.size();
      Value& added = resolved_->values_.emplace_back();
      added.name = name;
      added.kind = kind;
      added.index = item->second;
      added.producer = producer;
      describe(added);
      return &added;
    });
  }

  template <class Description>
  static const Description& described(const Dict<Description>& table, std::string_view name) {
    const Description* found = table.find(name);
    if (found == nullptr) fail(ErrorCode::malformed, {"the graph does not describe the value ", quote(name)});
    return *found;
  }

  void describe(Value& added) {
    if (added.kind == ValueKind::tensor) {
      added.meta = &described(graph_->tensor_values, added.name);
      added.dtype = added.meta->dtype;
      added.shape.reserve(added.meta->sizes.size());
      for (const SymInt& size : added.meta->sizes) added.shape.push_back((*parse_)(size));
    } else if (added.kind == ValueKind::sym_int) {
      added.dtype = ScalarType::LONG;
      added.expr = (*parse_)(described(graph_->sym_int_values, added.name));
    } else if (added.kind == ValueKind::sym_float) {
      added.dtype = ScalarType::DOUBLE;
      added.expr = (*parse_)(described(graph_->sym_float_values, added.name));
    } else if (added.kind == ValueKind::sym_bool) {
      added.dtype = ScalarType::BOOL;
      added.expr = (*parse_)(described(graph_->sym_bool_values, added.name));
    }
  }

  Operand operand(Operand made) {
    add_slots(*made.argument, made.values, [&](const std::string& name, ValueKind) -> const Value* {
      const Value* known = resolved_->find(name);
      if (known == nullptr) fail(ErrorCode::malformed, {"the value ", quote(name), " is used before it is defined"});
      Value& used = value(*known);
      if (made.call == nullptr) {
        used.is_output = true;
      } else if (used.users.empty() || used.users.back() != made.call) {
        used.users.push_back(made.call);
      }
      return known;
    });
    if (const GraphArgument* subgraph = made.argument->get_if(as_graph)) {
      ResolvedGraph& inner = *resolved_->subgraphs_.emplace_back(std::make_unique<ResolvedGraph>());
      inner.name_ = subgraph->name;
      at_path(subgraph->name, [&] { GraphResolver(*subgraph->graph, *signatures_, *parse_, inner).run(); });
      made.subgraph = &inner;
    }
    return made;
  }

  void add_call(const Node& node) {
    Call& call = resolved_->calls_.emplace_back();
    const BoundNode bound = bind_node(node, signatures_->find(node.target));
    call = {
        .op = op_name(node.target), .node = &node, .index = resolved_->calls_.size() - 1, .signature = bound.signature};
    if (bound.signature == nullptr) {
      for (const NamedArgument& input : node.inputs)
        call.arguments.push_back(operand({.name = input.name, .argument = &input.arg, .call = &call}));
    }
    call.arguments.reserve(bound.arguments.size());
    for (std::size_t i = 0; i < bound.arguments.size(); ++i) {
      const OpParameter& declared = bound.signature->arguments[i];
      call.arguments.push_back(
          operand({.name = declared.name, .argument = bound.arguments[i], .parameter = &declared, .call = &call}));
    }
    for (const Argument& output : node.outputs) define(output, &call, call.results);
  }

  const Graph* graph_;
  const OpSignatures* signatures_;
  ExprCache<>* parse_;
  ResolvedGraph* resolved_;
};

}  // namespace detail

template <class>
std::optional<Expr> Operand::item(std::size_t index) const {
  if (index >= values.size()) return {};
  if (const Value* symbolic = values[index]) {
    const bool is_number = symbolic->kind != ValueKind::tensor && symbolic->kind != ValueKind::object;
    return is_number ? std::optional(symbolic->expr) : std::nullopt;
  }
  const Argument& a = *argument;
  if (a.is(as_int)) return a.get(as_int);
  if (a.is(as_ints)) return a.get(as_ints)[index];
  if (a.is(as_sym_int)) return a.get(as_sym_int).get(as_int);
  if (a.is(as_sym_ints)) return a.get(as_sym_ints)[index].get(as_int);
  if (a.is(as_float)) return Expr::real(a.get(as_float));
  if (a.is(as_floats)) return Expr::real(a.get(as_floats)[index]);
  if (a.is(as_sym_float)) return Expr::real(a.get(as_sym_float).get(as_float));
  if (a.is(as_sym_floats)) return Expr::real(a.get(as_sym_floats)[index].get(as_float));
  if (a.is(as_bool)) return Expr::boolean(a.get(as_bool));
  if (a.is(as_bools)) return Expr::boolean(a.get(as_bools)[index]);
  if (a.is(as_sym_bool)) return Expr::boolean(a.get(as_sym_bool).get(as_bool));
  if (a.is(as_sym_bools)) return Expr::boolean(a.get(as_sym_bools)[index].get(as_bool));
  return {};
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
