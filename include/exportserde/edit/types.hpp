// The types that the editor gives to the results of calls.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/decompose/inference.hpp"
#include "exportserde/edit/checks.hpp"
#include "exportserde/rewrite/describe.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
class ResultTypes {
 public:
  ResultTypes(ExportedProgram& program, Graph& graph, const OpSignatures& signatures, const Describer<>& describer)
      : program_(&program),
        graph_(&graph),
        describer_(&describer),
        inference_(program, signatures, TypeInference<>::Strides::inferred) {}

  /// Throws if they cannot be worked out.
  std::vector<Traced> of(const Node& node) {
    std::vector<Traced> all;
    try {
      for (const std::optional<Traced>& each : inference_.results(*graph_, node)) {
        if (!each) unsupported({"not all its results have a formula"});
        all.push_back(*each);
      }
    } catch (const Error& error) {
      const bool is_unknown = error.code() == ErrorCode::unsupported;
      refuse_edit({is_unknown ? "give the types of the results of " : "the arguments do not fit ", op_name(node.target),
                   ": ", error.message()});
    }
    return all;
  }

  /// Enters a result in its table, and the range of any size in it that depends on data.
  Argument define(const std::string& name, const Traced& result) {
    const auto add_range = [&](const std::string& symbol) {
      const RangeConstraint* range = inference_.facts().ranges().find(symbol);
      if (range != nullptr && symbol.starts_with('u') && !program_->range_constraints.contains(symbol))
        program_->range_constraints[symbol] = *range;
    };
    for (const Expr& size : result.type.shape) for_each_symbol(size, add_range);
    if (result.kind != ValueKind::tensor) {
      for_each_symbol(*result.number, add_range);
      return describer_->define(*graph_, name, {.dtype = result.type.dtype, .expr = result.number});
    }
    graph_->tensor_values[name] = describer_->meta(result.type);
    return tensor_named(name);
  }

  /// Gives the tensors that a node makes the strides that they will have, where that is known and their described
  /// shapes are right. Returns the names of those that change.
  std::vector<std::string> correct_strides(const Node& node) {
    std::vector<std::string> names;
    for_each_name_in(node.outputs, [&](const std::string& name) { names.push_back(name); });
    std::vector<std::optional<Traced>> found;
    try {
      found = inference_.results(*graph_, node);
    } catch (const Error&) {
      return {};
    }
    std::vector<std::string> changed;
    for (std::size_t i = 0; i < names.size() && i < found.size(); ++i) {
      TensorMeta* meta = graph_->tensor_values.find(names[i]);
      const auto is_same = [&](const SymInt& a, const Expr& b) {
        return inference_.facts().equality(to_expr(a), b) != Truth::no;
      };
      if (meta == nullptr || !found[i] || !std::ranges::equal(meta->sizes, found[i]->type.shape, is_same)) continue;
      const TensorMeta inferred = describer_->meta(found[i]->type);
      if (meta->strides != inferred.strides || meta->storage_offset != inferred.storage_offset)
        changed.push_back(names[i]);
      meta->strides = inferred.strides;
      meta->storage_offset = inferred.storage_offset;
    }
    return changed;
  }

  /// The same for each call from `position` on that takes a value whose strides have changed, and so on.
  void pass_on_strides(std::size_t position, const std::vector<std::string>& first_changed) {
    Dict<bool> changed;
    for (const std::string& name : first_changed) changed[name] = true;
    for (; !changed.empty() && position < graph_->nodes.size(); ++position) {
      bool is_affected = false;
      for_each_use(graph_->nodes[position],
                   [&](const std::string& name) { is_affected = is_affected || changed.contains(name); });
      if (!is_affected) continue;
      for (const std::string& name : correct_strides(graph_->nodes[position])) changed[name] = true;
    }
  }

 private:
  ExportedProgram* program_;
  Graph* graph_;
  const Describer<>* describer_;
  TypeInference<> inference_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
