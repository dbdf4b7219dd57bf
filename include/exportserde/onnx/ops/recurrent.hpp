// Lowerings of LSTM, GRU and plain recurrent layers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "exportserde/decompose/recurrent.hpp"
#include "exportserde/onnx/ops/products.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// PyTorch's gates in the order that ONNX has them.
template <class = void>
Val reordered_gates(Val weight, const Ints& order) {
  if (order.size() == 1) return weight;
  const Vals gates = split(weight, 0, Shape(order.size(), quotient(weight.size(0), order.size())));
  Vals reordered;
  for (const std::int64_t gate : order) reordered.push_back(gates[gate]);
  return concatenate(reordered, 0);
}

/// One layer as ONNX's own operator. `state` has an axis of directions, and is replaced by the final one.
template <class = void>
Val fused_layer(std::string_view kind, Val x, Vals& state, const CheckedList<formulas::CellWeights<Val>>& directions) {
  Ints order{0};
  if (kind == "lstm") order = {0, 3, 1, 2};
  if (kind == "gru") order = {1, 0, 2};
  const auto stacked = [&](Val formulas::CellWeights<Val>::* member) {
    Vals parts;
    for (const formulas::CellWeights<Val>& weights : directions)
      parts.push_back(reordered_gates(weights.*member, order));
    return stack(parts, 0);
  };
  const Val bias = directions[0].input_bias ? concatenate({stacked(&formulas::CellWeights<Val>::input_bias),
                                                           stacked(&formulas::CellWeights<Val>::hidden_bias)},
                                                          1)
                                            : Val();
  const Expr hidden = state[0].size(-1);
  Attributes attributes{{"direction", directions.size() == 2 ? "bidirectional" : "forward"},
                        {"hidden_size", fixed(hidden)}};
  if (kind == "gru") attributes.push_back({"linear_before_reset", 1});
  if (order.size() == 1)
    attributes.push_back(
        {"activations", CheckedList<std::string>(directions.size(), kind == "rnn_tanh" ? "Tanh" : "Relu")});
  Types types{{x.dtype(), Shape{x.size(0), directions.size(), x.size(1), hidden}}};
  for (const Val each : state) types.push_back(each->type);
  const std::string_view type = order.size() == 1 ? "RNN" : std::string_view(kind == "gru" ? "GRU" : "LSTM");
  const Vals inputs = chained(
      {x, stacked(&formulas::CellWeights<Val>::input), stacked(&formulas::CellWeights<Val>::hidden), bias, Val()},
      state);
  const Vals results = x.graph().ops(type, inputs, attributes, types);
  state = results.from(1);
  return directions.size() == 1 ? squeeze(results[0], {1}) : flattened(swap_axes(results[0], 1, 2), 2);
}

/// The next hidden state and cell state of an LSTM with a projection.
template <class = void>
Vals projected_step(Val x, const Vals& state, const formulas::CellWeights<Val>& weights) {
  const auto through = [](Val rows, Val weight, Val bias) { return gemm(rows, swap_axes(weight, 0, 1), bias); };
  const Val all =
      through(x, weights.input, weights.input_bias) + through(state[0], weights.hidden, weights.hidden_bias);
  const Vals gates = split(all, 1, Shape(4, state[1].size(1)));
  const auto gate = [&](int i) { return apply(i == 2 ? "Tanh" : "Sigmoid", {gates[i]}); };
  const Val cell = gate(1) * state[1] + gate(0) * gate(2);
  return {through(gate(3) * apply("Tanh", {cell}), weights.projection, {}), cell};
}

/// A layer as a loop over such steps, since ONNX's own LSTM has no projection.
template <class = void>
Val looped_layer(Val x, Vals& state, const CheckedList<formulas::CellWeights<Val>>& directions) {
  Builder<>& graph = x.graph();
  CheckedList<Vals> parts(3);
  for (std::size_t i = 0; i < directions.size(); ++i) {
    const Val hidden = select(state[0], 0, i);
    const Val cell = select(state[1], 0, i);
    Scope* const body = graph.body({hidden->type, cell->type, {x.dtype(), x.shape().from(1)}}, [&](const Vals& inputs) {
      const Vals next = projected_step(inputs[2], inputs, directions[i]);
      return Vals{next[0], next[1], next[0]};
    });
    const Ints backwards{static_cast<std::int64_t>(i)};
    const Attributes attributes{
        {"num_scan_inputs", 1}, {"scan_input_directions", backwards}, {"scan_output_directions", backwards}};
    const Type sequence{x.dtype(), chained({x.size(0)}, hidden.shape())};
    const Vals results =
        graph.verbatim("Scan", {hidden, cell, x}, attributes, {hidden->type, cell->type, sequence}, {{"body", body}});
    for (std::size_t k = 0; k < parts.size(); ++k) parts[k].push_back(results[k]);
  }
  state = {stack(parts[0], 0), stack(parts[1], 0)};
  return concatenate(parts[2], 2);
}

Vals recurrent_layers(auto& c) {
  const Vals initial = c.tensors("hx");
  Val x = c.flag("batch_first") ? swap_axes(c.input(), 0, 1) : c.input();
  CheckedList<Vals> finals(initial.size());
  for (const CheckedList<formulas::CellWeights<Val>>& directions : formulas::layer_weights<Val>(c)) {
    Vals state;
    for (const Val each : initial)
      state.push_back(narrow(cast(each, c.dtype()), 0, finals[0].size() * directions.size(), directions.size()));
    x = directions[0].projection ? looped_layer(x, state, directions) : fused_layer(c.name(), x, state, directions);
    for (std::size_t i = 0; i < state.size(); ++i) finals[i].push_back(state[i]);
  }
  Vals results{c.flag("batch_first") ? swap_axes(x, 0, 1) : x};
  for (const Vals& each : finals) results.push_back(concatenate(each, 0));
  return results;
}

template <class C>
void add_recurrent(LoweringTable<C>& table) {
  table.add("lstm.input gru.input rnn_tanh.input rnn_relu.input", recurrent_layers<C>,
            [](const TracedCall<>& c, std::int64_t) {
              return !c.flag("train") || c.real("dropout") == 0 || c.integer("num_layers") == 1;
            });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
