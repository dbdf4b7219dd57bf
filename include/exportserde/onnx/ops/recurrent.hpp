// Lowerings of LSTM, GRU and plain recurrent layers, and of their cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "exportserde/onnx/ops/products.hpp"
#include "exportserde/onnx/ops/slicing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The weights of one layer in one direction. The last three may be absent.
struct CellWeights {
  Val input;
  Val hidden;
  Val input_bias;
  Val hidden_bias;
  Val projection;
};

/// One step from `state`, which is the hidden state and for an LSTM also the cell state.
template <class = void>
Vals cell_step(std::string_view kind, Val x, const Vals& state, const CellWeights& weights) {
  const Val from_input = linear(x, weights.input, weights.input_bias);
  const Val from_state = linear(state[0], weights.hidden, weights.hidden_bias);
  const auto gates = [](Val all, std::size_t count) {
    return split(all, -1, Shape(count, quotient(all.size(-1), count)));
  };
  const auto sigmoid = [](Val gate) { return apply("Sigmoid", {gate}); };
  if (kind.starts_with("lstm")) {
    const Vals g = gates(from_input + from_state, 4);
    const Val cell = sigmoid(g[1]) * state[1] + sigmoid(g[0]) * apply("Tanh", {g[2]});
    const Val hidden = sigmoid(g[3]) * apply("Tanh", {cell});
    return {weights.projection ? linear(hidden, weights.projection, {}) : hidden, cell};
  }
  if (kind.starts_with("gru")) {
    const Vals i = gates(from_input, 3);
    const Vals h = gates(from_state, 3);
    const Val candidate = apply("Tanh", {i[2] + sigmoid(i[0] + h[0]) * h[2]});
    return {candidate + sigmoid(i[1] + h[1]) * (state[0] - candidate)};
  }
  return {apply(kind.starts_with("rnn_tanh") ? "Tanh" : "Relu", {from_input + from_state})};
}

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
Val fused_layer(std::string_view kind, Val x, Vals& state, const List<CellWeights>& directions) {
  Ints order{0};
  if (kind == "lstm") order = {0, 3, 1, 2};
  if (kind == "gru") order = {1, 0, 2};
  const auto stacked = [&](Val CellWeights::* member) {
    Vals parts;
    for (const CellWeights& weights : directions) parts.push_back(reordered_gates(weights.*member, order));
    return stack(parts, 0);
  };
  const Val bias = directions[0].input_bias
                       ? concatenate({stacked(&CellWeights::input_bias), stacked(&CellWeights::hidden_bias)}, 1)
                       : Val();
  const Expr hidden = state[0].size(-1);
  Attributes attributes{{"direction", directions.size() == 2 ? "bidirectional" : "forward"},
                        {"hidden_size", fixed(hidden)}};
  if (kind == "gru") attributes.emplace_back("linear_before_reset", 1);
  if (order.size() == 1)
    attributes.emplace_back("activations", List<std::string>(directions.size(), kind == "rnn_tanh" ? "Tanh" : "Relu"));
  Types types{{x.dtype(), Shape{x.size(0), directions.size(), x.size(1), hidden}}};
  for (const Val each : state) types.push_back(each->type);
  const std::string_view type = order.size() == 1 ? "RNN" : std::string_view(kind == "gru" ? "GRU" : "LSTM");
  const Vals inputs = chained({x, stacked(&CellWeights::input), stacked(&CellWeights::hidden), bias, Val()}, state);
  const Vals results = x.graph().ops(type, inputs, attributes, types);
  state = results.from(1);
  return directions.size() == 1 ? squeeze(results[0], {1}) : flattened(swap_axes(results[0], 1, 2), 2);
}

/// The same as a loop over cells, for an LSTM with projections, which ONNX's own lacks.
template <class = void>
Val looped_layer(Val x, Vals& state, const List<CellWeights>& directions) {
  Builder<>& graph = x.graph();
  List<Vals> parts(3);
  for (std::size_t i = 0; i < directions.size(); ++i) {
    const Val hidden = select(state[0], 0, i);
    const Val cell = select(state[1], 0, i);
    Scope* const body = graph.body({hidden->type, cell->type, {x.dtype(), x.shape().from(1)}}, [&](const Vals& inputs) {
      const Vals next = cell_step("lstm", inputs[2], inputs, directions[i]);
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
  if (c.flag("train") && c.real("dropout") > 0 && c.integer("num_layers") > 1) unsupported({"dropout between layers"});
  const Vals parameters = c.tensors("params");
  const Vals initial = c.tensors("hx");
  const std::size_t count = c.flag("bidirectional") ? 2 : 1;
  const bool projects = initial.size() == 2 && initial[0].size(-1) != initial[1].size(-1);
  std::size_t taken = 0;
  const auto take = [&](bool is_there) { return is_there ? cast(parameters[taken++], c.dtype()) : Val(); };

  auto x = c.flag("batch_first") ? swap_axes(c.input(), 0, 1) : c.input();
  List<Vals> finals(initial.size());
  for (std::int64_t layer = 0; layer < c.integer("num_layers"); ++layer) {
    List<CellWeights> directions(count);
    for (CellWeights& weights : directions) {
      weights = {take(true), take(true), take(c.flag("has_biases")), take(c.flag("has_biases")), take(projects)};
    }
    Vals state;
    for (const Val each : initial) state.push_back(narrow(cast(each, c.dtype()), 0, Expr(layer) * count, count));
    x = projects ? looped_layer(x, state, directions) : fused_layer(c.name(), x, state, directions);
    for (std::size_t i = 0; i < state.size(); ++i) finals[i].push_back(state[i]);
  }
  Vals results{c.flag("batch_first") ? swap_axes(x, 0, 1) : x};
  for (const Vals& each : finals) results.push_back(concatenate(each, 0));
  return results;
}

template <class C>
void add_recurrent(Table<C>& table) {
  table.add("lstm.input gru.input rnn_tanh.input rnn_relu.input", recurrent_layers<C>);
  table.add("lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell", [](C& c) {
    return cell_step(c.name(), c.input(), c.tensors("hx"),
                     {c.input("w_ih"), c.input("w_hh"), c.optional("b_ih"), c.optional("b_hh"), {}});
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
