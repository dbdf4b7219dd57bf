// LSTM, GRU and plain recurrent layers, written out for each step, and their cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/decompose/products.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// The weights of one layer in one direction. The last three may be absent.
template <class Tensor>
struct CellWeights {
  Tensor input;
  Tensor hidden;
  Tensor input_bias;
  Tensor hidden_bias;
  Tensor projection;
};

/// From the flat list of a layer's call: for each layer, the weights of each direction.
template <class Tensor>
CheckedList<CheckedList<CellWeights<Tensor>>> layer_weights(const auto& c) {
  const CheckedList<Tensor> parameters = c.tensors("params");
  const CheckedList<Tensor> initial = c.tensors("hx");
  const bool projects = initial.size() == 2 && initial[0].size(-1) != initial[1].size(-1);
  std::size_t taken = 0;
  const auto next = [&](bool is_there) { return is_there ? cast(parameters[taken++], c.dtype()) : Tensor(); };
  CheckedList<CheckedList<CellWeights<Tensor>>> layers;
  while (layers.count() < c.integer("num_layers")) {
    for (CellWeights<Tensor>& weights : layers.emplace_back(c.flag("bidirectional") ? 2U : 1U))
      weights = {next(true), next(true), next(c.flag("has_biases")), next(c.flag("has_biases")), next(projects)};
  }
  return layers;
}

/// One step from `state`, which is the hidden state and for an LSTM also the cell state. `from_input` is the input
/// after its own weights.
template <class = void>
Proxies cell_step(std::string_view kind, Proxy from_input, const Proxies& state, const CellWeights<Proxy>& weights) {
  const Proxy from_state = linear(state[0], weights.hidden, weights.hidden_bias);
  const auto gates = [](Proxy all, std::size_t count) {
    return split(all, -1, Shape(count, quotient(all.size(-1), count)));
  };
  if (kind.starts_with("lstm")) {
    const Proxies g = gates(from_input + from_state, 4);
    const Proxy cell = sigmoid(g[1]) * state[1] + sigmoid(g[0]) * aten("tanh", {g[2]});
    const Proxy hidden = sigmoid(g[3]) * aten("tanh", {cell});
    return {weights.projection ? linear(hidden, weights.projection, {}) : hidden, cell};
  }
  if (kind.starts_with("gru")) {
    const Proxies i = gates(from_input, 3);
    const Proxies h = gates(from_state, 3);
    const Proxy candidate = aten("tanh", {i[2] + sigmoid(i[0] + h[0]) * h[2]});
    return {candidate + sigmoid(i[1] + h[1]) * (state[0] - candidate)};
  }
  return {aten(kind.starts_with("rnn_tanh") ? "tanh" : "relu", {from_input + from_state})};
}

/// The hidden state after each step of one direction. `state` becomes the last state.
Proxy hidden_states(auto& c, Proxy x, Proxies& state, const CellWeights<Proxy>& weights, bool goes_back) {
  const Proxy from_inputs = linear(x, weights.input, weights.input_bias);
  if (c.recorder().is_inferring()) return expand(state[0], chained(Shape(1, x.size(0)), state[0].shape()));
  constexpr std::uint64_t work_per_step = 128;
  const std::int64_t length = fixed(x.size(0));
  if (!c.recorder().context().budget->has_room(capped_product(static_cast<std::uint64_t>(length), work_per_step)))
    unsupported({"too many steps to write out"});
  Proxies all(static_cast<std::size_t>(length));
  for (std::int64_t i = 0; i < length; ++i) {
    const std::int64_t time = goes_back ? length - 1 - i : i;
    state = cell_step(c.name(), select(from_inputs, 0, time), state, weights);
    all[time] = state[0];
  }
  return stack(all, 0);
}

Proxies recurrent_layers(auto& c) {
  const Proxies initial = c.tensors("hx");
  Proxy x = c.flag("batch_first") ? swap_axes(c.input(), 0, 1) : c.input();
  CheckedList<Proxies> finals(initial.size());
  for (const CheckedList<CellWeights<Proxy>>& directions : layer_weights<Proxy>(c)) {
    if (!finals[0].empty()) x = aten("dropout", {x, c["dropout"], c["train"]});
    Proxies outputs;
    for (const CellWeights<Proxy>& weights : directions) {
      Proxies state;
      for (const Proxy each : initial) state.push_back(select(cast(each, c.dtype()), 0, finals[0].size()));
      outputs.push_back(hidden_states(c, x, state, weights, !outputs.empty()));
      for (std::size_t i = 0; i < state.size(); ++i) finals[i].push_back(state[i]);
    }
    x = concatenate(outputs, 2);
  }
  Proxies results{c.flag("batch_first") ? swap_axes(x, 0, 1) : x};
  for (const Proxies& each : finals) results.push_back(stack(each, 0));
  return results;
}

template <class C>
void add_recurrent(FormulaTable<C>& table) {
  table.add("lstm.input gru.input rnn_tanh.input rnn_relu.input", has_own_layout, recurrent_layers<C>);
  table.add("lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell", [](C& c) {
    const Proxy from_input = linear(c.input(), c.input("w_ih"), c.optional("b_ih"));
    return cell_step(c.name(), from_input, c.tensors("hx"), {{}, c.input("w_hh"), {}, c.optional("b_hh"), {}});
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
