// A rotary embedding that a model writes out, as the `RotaryEmbedding` of opset 23.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exportserde/onnx/patterns/heads.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// Which two elements of the last axis are turned together.
enum class Pairing : std::uint8_t { halves, neighbours };

template <class = void>
bool has_equal_pairs(const Tensor& table, Pairing pairing) {
  const std::vector<double> all = elements<double>(table);
  const std::size_t distance = pairing == Pairing::halves ? static_cast<std::size_t>(table.sizes.back()) / 2 : 1;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i / distance % 2 == 0 && all[i] != all[i + distance]) return false;
  }
  return true;
}

/// Whether a step gives two copies of something, side by side along its last axis.
template <class = void>
bool doubles_last_axis(const DraftNode* step) {
  if (step == nullptr || !step->outputs[0].has_shape() || step->outputs[0].rank() == 0) return false;
  const Val result = step->outputs[0];
  if (step->type == "Expand")
    return result.size(-1) == 2 && step->inputs[0].rank() != 0 && step->inputs[0].size(-1) == 1;
  return step->type == "Concat" && step->inputs.size() == 2 && step->inputs[0] == step->inputs[1] &&
         step->attributes[0].proto().i == result.rank() - 1;
}

/// The input of a step that treats all places along the last axis alike, and leaves them in order. Else no value.
template <class = void>
Val source_of_rows(const DraftNode& step) {
  const Val result = step.outputs[0];
  const auto is_one_per_row = [](Val x) { return x.has_shape() && (x.rank() == 0 || x.size(-1) == 1); };
  if (is_among(step.type, {"Cos", "Sin", "Cast"})) return step.inputs[0];
  if (step.type == "Mul" && is_one_per_row(step.inputs[1])) return step.inputs[0];
  if (step.type == "Mul" && is_one_per_row(step.inputs[0])) return step.inputs[1];
  if (!is_among(step.type, {"Expand", "Reshape", "Squeeze", "Unsqueeze", "Slice", "Gather"})) return {};
  const Val source = step.inputs[0];
  if (!source.has_shape() || source.rank() == 0 || source.size(-1) != result.size(-1)) return {};
  if (step.type == "Slice" && step.inputs.size() > 4) return {};
  const onnx::AttributeProto* axis = find_attribute(step.attributes, "axis");
  return step.type == "Gather" && (axis != nullptr ? *axis->i : 0) == source.rank() - 1 ? Val() : source;
}

/// Whether it is proved that both elements of each pair have the same item in a table.
template <class = void>
bool has_equal_pairs(Val table, Pairing pairing) {
  constexpr int most_steps = 16;
  for (int i = 0; i < most_steps && table && table.has_shape(); ++i) {
    if (table.graph().may_inspect(table)) return has_equal_pairs(*table->data, pairing);
    const DraftNode* step = table->producer;
    if (step == nullptr) return false;
    if (pairing == Pairing::halves && doubles_last_axis(step)) return true;
    if (pairing == Pairing::neighbours && step->type == "Reshape" && doubles_last_axis(step->inputs[0]->producer))
      return step->inputs[0].size(-1) == 2;
    table = source_of_rows(*step);
  }
  return false;
}

/// A table with an item for each pair of `x`, and with four axes, or no value if the table cannot be put so.
template <class = void>
Val table_of_pairs(Val table, Val x, Pairing pairing) {
  const std::int64_t pairs = fixed(x.size(-1)) / 2;
  if (table.size(-1) != pairs) {
    if (!has_equal_pairs(table, pairing)) return {};
    table = pairing == Pairing::halves ? narrow(table, -1, 0, pairs) : slice(table, -1, 0, to_the_end, pairs, 2);
  }
  return unsqueeze(cast(table, x.dtype()), axes_between(0, 4 - table.rank()));
}

/// Returns no value unless the node computes exactly the same. It takes one table for all heads.
template <class = void>
Val rotary_embedding(Val given, Val cos, Val sin, Pairing pairing) {
  if (given.dtype() == float64 || given.rank() < 2 || given.rank() > 4) return {};
  Val x = unsqueeze(given, axes_between(0, 4 - given.rank()));
  Vals inputs{x, table_of_pairs(cos, x, pairing), table_of_pairs(sin, x, pairing)};
  if (!inputs[1] || !inputs[2]) return {};
  const auto are_alike_along = [&](std::int64_t axis) {
    return inputs[1].size(axis) == 1 && inputs[2].size(axis) == 1;
  };
  const bool has_heads_first = are_alike_along(1);
  if (!has_heads_first && !are_alike_along(2)) return {};
  if (!has_heads_first) x = swap_axes(x, 1, 2);
  for (const std::size_t i : {1U, 2U})
    inputs[i] = expand(squeeze(inputs[i], {has_heads_first ? 1 : 2}), {x.size(0), x.size(2), inputs[i].size(3)});

  const bool is_merged = was_merged(x);
  inputs[0] = is_merged ? merged_heads(x) : x;
  Attributes attributes{{"interleaved", pairing == Pairing::neighbours}};
  if (is_merged) attributes.push_back({"num_heads", fixed(x.size(1))});
  Val result = x.graph().op("RotaryEmbedding", inputs, attributes, inputs[0]->type);
  if (is_merged) result = split_heads(result, x.shape());
  return reshape(has_heads_first ? result : swap_axes(result, 1, 2), given.shape());
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
