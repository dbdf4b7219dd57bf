// Changing the sizes with which a graph describes its values.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/edit/describe.hpp"
#include "exportserde/edit/inference.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Calls `function` with each `SymInt`, `SymFloat` and `SymBool` in the tables of a graph and of its subgraphs.
template <class Function>
void for_each_described_number(Graph& top, Function function) {
  for_each_graph(top, [&](Graph& graph) {
    for (auto& item : graph.sym_int_values) function(item.second);
    for (auto& item : graph.sym_float_values) function(item.second);
    for (auto& item : graph.sym_bool_values) function(item.second);
    for (auto& item : graph.tensor_values) {
      for (SymInt& size : item.second.sizes) function(size);
      for (SymInt& stride : item.second.strides) function(stride);
      function(item.second.storage_offset);
    }
  });
}

/// Replaces each expression in the tables with `change(expression)`. One that has no symbol left becomes a literal.
template <class = void>
void change_sizes(Graph& top, const Describer<>& describer, FunctionRef<Expr(const Expr&)> change) {
  Dict<std::optional<SymExpr>> known;  // Unset for one that stays.
  for_each_described_number(top, [&]<class Number>(Number& number) {
    if (!number.is(as_expr)) return;
    const auto [item, is_new] = known.try_emplace(number.get(as_expr).expr_str);
    if (is_new) {
      const Expr old = to_expr(number);
      const Expr now = change(old);
      if (now != old) item->second = describer.text(simplify(now));
    }
    if (!item->second) return;
    const SymExpr& text = *item->second;
    number = {as_expr, text};
    if (!text.hint || text.expr_str.find("Symbol(") != std::string::npos) return;
    if constexpr (std::is_same_v<Number, SymInt>) {
      number = {as_int, text.hint->get(as_int)};
    } else if constexpr (std::is_same_v<Number, SymBool>) {
      number = {as_bool, text.hint->get(as_bool)};
    } else {
      number = {as_float, text.hint->is(as_int) ? Expr(text.hint->get(as_int)).literal() : text.hint->get(as_float)};
    }
  });
}

/// The symbols that the tables have.
template <class = void>
NameSet described_symbols(Graph& top) {
  NameSet texts;
  NameSet symbols;
  for_each_described_number(top, [&](const auto& number) {
    if (!number.is(as_expr) || !texts.insert(number.get(as_expr).expr_str)) return;
    for_each_symbol(to_expr(number), symbols);
  });
  return symbols;
}

/// Drops each range that is about a symbol that no value has.
template <class = void>
void prune_ranges(ExportedProgram& program) {
  const NameSet symbols = described_symbols(program.graph_module.graph);
  program.range_constraints.erase_if(
      [&](const std::string& key, const RangeConstraint&) { return !is_bound(parse_expr(key), symbols); });
}

/// Describes the results of calls anew, by their formulas.
template <class = void>
class Retyper {
 public:
  /// Whether a recorded size can stay, given the one that is inferred for it.
  using Stays = FunctionRef<bool(const Expr& recorded, const Expr& inferred)>;

  Retyper(const ExportedProgram& program, PassContext& context, const Describer<>& describer)
      : inference_(program, context, TypeInference<>::Strides::inferred), describer_(&describer) {}

  [[nodiscard]] SizeFacts<>& facts() { return inference_.facts(); }

  /// Returns the names of the results whose sizes change. Throws as `TypeInference::results` does.
  std::vector<std::string> retype(Graph& graph, const Node& node, Stays stays) {
    const std::vector<std::optional<Traced>> found = inference_.results(graph, node);
    std::vector<std::string> changed;
    std::size_t next = 0;
    for_each_name_in(node.outputs, [&](const std::string& name) {
      const std::size_t i = next++;
      if (i >= found.size() || !found[i]) return;
      TensorMeta* meta = graph.tensor_values.find(name);
      if (meta != nullptr && found[i]->kind == ValueKind::tensor && retype(*meta, found[i]->type, stays))
        changed.push_back(name);
      SymInt* number = graph.sym_int_values.find(name);
      if (number == nullptr || !found[i]->number || stays(to_expr(*number), *found[i]->number)) return;
      *number = describer_->size(facts().normal(*found[i]->number));
      changed.push_back(name);
    });
    return changed;
  }

 private:
  bool retype(TensorMeta& meta, const TensorType& inferred, Stays stays) {
    TensorType type = inferred;
    bool changes = meta.sizes.size() != type.shape.size();
    for (std::size_t i = 0; i < type.shape.size() && meta.sizes.size() == type.shape.size(); ++i) {
      const Expr recorded = to_expr(meta.sizes[i]);
      const bool does_stay = stays(recorded, type.shape[i]);
      changes = changes || !does_stay;
      if (does_stay) type.shape[i] = recorded;
    }
    const Shape strides = strides_of(inferred);
    bool moves = meta.strides.size() != strides.size() || !stays(to_expr(meta.storage_offset), inferred.offset);
    for (std::size_t i = 0; !moves && i < strides.size(); ++i) moves = !stays(to_expr(meta.strides[i]), strides[i]);
    if (!changes && !moves) return false;
    if (type.shape != inferred.shape) {
      if (const auto order = dense_order(inferred.shape, strides, facts().ranges()))
        type = Layouts<>(facts()).dense(type, *order);
    }
    const TensorMeta now = describer_->meta(type);
    meta.sizes = now.sizes;
    meta.strides = now.strides;
    meta.storage_offset = now.storage_offset;
    return changes;
  }

  TypeInference<> inference_;
  const Describer<>* describer_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
