// Lowerings of the higher-order operators, whose subgraphs become the bodies of ONNX's If, Loop and Scan.
#pragma once

#include <cstddef>

#include "exportserde/onnx/ops/table.hpp"
#include "exportserde/onnx/runtimes/optimizer_faults.hpp"
#include "exportserde/ops/higher_order.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// The items of the operands from position `first` on.
Vals operands_from(auto& c, int first) {
  Vals all;
  for (int i = first; i < std::ssize(c.call().arguments); ++i) {
    if (is_subgraph_operand(*c.call().node, static_cast<std::size_t>(i))) all = chained(all, c.tensors(i));
  }
  for (Val& each : all) each = kept_from_quantizer(each);
  return all;
}

Types result_types(auto& c) {
  Types types;
  for (const Value* result : c.call().results)
    types.push_back(result != nullptr ? type_for(*result) : Type{int64, Shape()});
  return types;
}

/// The outputs of a body in the dtypes that the node has for them. A `None` among them gets a stand-in.
template <class = void>
Vals conformed(Builder<>& graph, Vals outputs, const Types& types) {
  if (outputs.size() != types.size())
    fail(ErrorCode::malformed, {"a subgraph has ", outputs.size(), " outputs, not ", types.size()});
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = outputs[i] ? cast(outputs[i], types[i].dtype) : scalar(graph, 0);
  return outputs;
}

template <class = void>
Val condition_of(Val value) {
  return reshape(cast(value, boolean), {});
}

Vals cond(auto& c) {
  const Vals operands = operands_from(c, 3);
  const Types types = result_types(c);
  const Val condition = condition_of(c.tensor(0));
  if (c.graph().may_inspect(condition))
    return conformed(c, c.run(elements<std::int64_t>(*condition->data)[0] != 0 ? 1 : 2, operands), types);
  const auto branch = [&](int position) {
    return c.graph().body({}, [&](const Vals&) { return conformed(c, c.run(position, operands), types); });
  };
  return c.graph().verbatim("If", {kept_undecided(condition)}, {}, types,
                            {{"then_branch", branch(1)}, {"else_branch", branch(2)}});
}

Vals while_loop(auto& c) {
  const Types types = result_types(c);
  const Vals shared = operands_from(c, 3);
  return loop(
      conformed(c, c.tensors(2), types),
      [&](const Vals& state) { return condition_of(c.run(0, chained(state, shared))[0]); },
      [&](const Vals& state) { return conformed(c, c.run(1, chained(state, shared)), types); });
}

/// Runs the subgraph on the state and on each row of `sequences`, and stacks what it gives beside the next state.
Vals scan_rows(auto& c, const Vals& state, const Vals& sequences, const Vals& shared) {
  const Types types = result_types(c);
  Types input_types = types_of(state);
  for (const Val each : sequences) input_types.push_back({each.dtype(), each.shape().from(1)});
  Scope* const body = c.graph().body(
      input_types, [&](const Vals& inputs) { return conformed(c, c.run(0, chained(inputs, shared)), types); });
  return c.graph().verbatim("Scan", chained(state, sequences), {{"num_scan_inputs", sequences.size()}}, types,
                            {{"body", body}});
}

template <class C>
void add_control_flow(LoweringTable<C>& table) {
  table.add("higher_order::cond", OnComplex::whole, cond<C>);
  table.add("higher_order::while_loop", OnComplex::whole, while_loop<C>);
  table.add("higher_order::scan", OnComplex::whole, [](C& c) {
    if (c.flag("reverse") || c.integer("dim", 0) != 0) unsupported({"a direction or an axis as an argument"});
    return scan_rows(c, c.tensors(1), c.tensors(2), operands_from(c, 3));
  });
  table.add("higher_order::map_impl", OnComplex::whole,
            [](C& c) { return scan_rows(c, {}, c.tensors(1), operands_from(c, 2)); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
