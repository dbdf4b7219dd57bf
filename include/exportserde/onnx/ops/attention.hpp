// Lowerings to `Attention`, which ONNX has from opset 23 on.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "exportserde/onnx/ops/table.hpp"
#include "exportserde/onnx/patterns/heads.hpp"
#include "exportserde/onnx/patterns/masks.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// ONNX Runtime's `Attention` fails on an empty tensor, which is to be expected where the data decides a size.
template <class = void>
bool is_usually_filled(const TensorType& type) {
  const auto is_of_data = [](const std::string& name) { return !name.starts_with('s'); };
  return ranges::none_of(type.shape, [&](const Expr& size) { return size == 0 || has_symbol(size, is_of_data); });
}

/// `Attention` broadcasts no batch, and drops out nothing. For doubles ONNX Runtime has no kernel.
bool fits_attention(const auto& c) {
  const TensorType& query = c.type("query");
  const TensorType& key = c.type("key");
  const TensorType& value = c.type("value");
  const bool is_plain_call = c.name() == "scaled_dot_product_attention";
  if (c.real("dropout_p") != 0 || (!is_plain_call && c.needs(1)) || (c.has("attn_mask") && c.flag("is_causal")))
    return false;
  for (const TensorType* each : {&query, &key, &value}) {
    if (precise_dtype(each->dtype) != float32 || is_float8(each->dtype) || each->rank() != query.rank() ||
        each->rank() < 3 || each->rank() > 4 || !is_usually_filled(*each))
      return false;
  }
  if (c.has("scale") && c.number("scale").kind() > ExprKind::boolean) return false;
  if (const double scale = c.real("scale", 1); std::isnan(scale) || scale <= 1e-30 || scale >= 1e30) return false;
  const std::int64_t heads = query.rank() - 3;
  const auto group = key.shape[heads].integer();
  const bool is_grouped = group && query.shape[heads].integer() && fixed(query.shape[heads]) % *group == 0 &&
                          (group == 1 || c.flag("enable_gqa") || !is_plain_call);
  return query.shape.before(heads) == key.shape.before(heads) &&
         key.shape.before(heads + 1) == value.shape.before(heads + 1) &&
         (is_grouped || query.shape[heads] == key.shape[heads]) &&
         (!c.has("attn_mask") || c.type("attn_mask").rank() <= query.rank());
}

/// A mask as `Attention` takes it.
struct AttentionMask {
  bool is_causal = false;
  Val bias{};
  /// 1 for each query that has a key, and else 0. Such a query has the result 0 in PyTorch, and any other in ONNX.
  Val sees_any{};
};

/// `mask` with a slightly higher number for the lowest finite one. ONNX Runtime 1.32 takes that for `-inf`, and gives 0
/// to a query that has it at every key, where PyTorch gives the mean of the values.
template <class = void>
Val above_lowest(Val mask) {
  const double least = -largest_finite(mask.dtype());
  return MaskProver<>().lacks(mask, least) ? mask : where(eq(mask, least), least * (1 - 0x1p-7), mask);
}

/// `plane` has the numbers of queries and of keys. ONNX Runtime broadcasts a mask along neither. Version 1.26 ignores
/// `is_causal` for a single query, so that serves only where there are as many keys as queries.
template <class = void>
AttentionMask masking_by(Val mask, const Shape& plane) {
  constexpr ScalarType dtype = float32;
  constexpr double highest_absorbing_fill = -1e30;
  const bool is_boolean = mask.dtype() == boolean;
  const std::optional<Triangle> triangle = MaskProver<>().triangle(mask, plane);
  const bool sees_first_key = triangle && triangle->lower == (is_boolean ? 1 : 0);
  if (sees_first_key && triangle->is_uniform()) return {};
  if (sees_first_key && (is_boolean || triangle->upper <= highest_absorbing_fill) &&
      mask.graph().facts().is_same(plane[0], plane[1]))
    return {.is_causal = true};
  mask = unexpanded(mask);
  mask = unsqueeze(is_boolean ? mask : cast(mask, dtype), axes_between(0, 4 - mask.rank()));
  const Shape shape = chained(mask.shape().before(2), plane);
  const Val zero = scalar(mask.graph(), 0, dtype);
  if (sees_first_key) return {.bias = expand(is_boolean ? where(mask, zero, -infinity) : mask, shape)};
  if (!is_boolean && MaskProver<>().lacks(mask, -infinity)) return {.bias = expand(above_lowest(mask), shape)};
  const Val sees_any = reduce("Max", cast(is_boolean ? mask : ~eq(mask, -infinity), dtype), {3}, true);
  const Val is_blind = eq(sees_any, 0);
  const Val bias =
      is_boolean ? where(mask, zero, where(is_blind, zero, -infinity)) : where(is_blind, zero, above_lowest(mask));
  const bool all_see = MaskProver<>().triangle(sees_any, plane) == Triangle{1, 1};
  return {.bias = expand(bias, shape), .sees_any = all_see ? Val() : sees_any};
}

AttentionMask masking_of(auto& c, const Shape& plane) {
  if (c.has("attn_mask")) return masking_by(c.tensor("attn_mask"), plane);
  if (!c.flag("is_causal") || c.facts().is_same(plane[0], plane[1])) return {.is_causal = c.flag("is_causal")};
  return masking_by(le(iota(c, plane[1]), unsqueeze(iota(c, plane[0]), {1})), plane);
}

/// `Attention` with a head axis. For ONNX Runtime, the queries of a group that attend to a cache become the rows of one
/// head, so that it reads the keys and the values once and not for each.
template <class = void>
Val attention_by_heads(Val query, Val key, Val value, const AttentionMask& masking, const Attributes& attributes) {
  Builder<>& graph = query.graph();
  const Shape shape = shape_with(query, 3, {value.size(3)});
  const std::int64_t group = key.size(1).integer() ? query.size(1).integer().value_or(0) / fixed(key.size(1)) : 0;
  Val bias = masking.bias;
  if (graph.weights().for_onnxruntime && group > 1 && !masking.is_causal && query.size(2) != key.size(2) &&
      (!bias || bias.size(1) == 1)) {
    query = reshape(query, {query.size(0), key.size(1), group * query.size(2), query.size(3)});
    if (bias)
      bias = graph.op("Tile", {bias, graph.ints({1, 1, group, 1})}).shaped(shape_with(bias, 2, {query.size(2)}));
  }
  const Val result =
      graph.op("Attention", {cast(query, float32), cast(key, float32), cast(value, float32), bias}, attributes);
  return reshape(result.shaped(shape_with(query, 3, {value.size(3)})), shape);
}

/// The node takes float32, since ONNX Runtime would round the scores to the dtype of its inputs.
Val attention(auto& c) {
  const auto with_batch = [&](const char* name) { return unsqueeze(c.input(name), axes_between(0, 4 - c.rank())); };
  const Val query = with_batch("query");
  Val key = with_batch("key");
  Val value = with_batch("value");
  if (unrepeated_heads(key).size(1) == unrepeated_heads(value).size(1)) {
    key = unrepeated_heads(key);
    value = unrepeated_heads(value);
  }
  const AttentionMask masking = masking_of(c, {query.size(2), key.size(2)});
  Attributes attributes;
  if (masking.is_causal) attributes.push_back({"is_causal", 1});
  if (c.has("scale")) attributes.push_back({"scale", c.real("scale")});

  const Shape shape = shape_with(query, 3, {value.size(3)});
  const Val sees_any = masking.sees_any;
  if (!was_merged(query) || !was_merged(key) || !was_merged(value) || (sees_any && sees_any.size(1) != 1)) {
    const Val result = attention_by_heads(query, key, value, masking, attributes);
    return squeeze(sees_any ? result * sees_any : result, axes_between(0, 4 - c.rank()));
  }
  attributes.insert(attributes.end(), {{"q_num_heads", fixed(query.size(1))}, {"kv_num_heads", fixed(key.size(1))}});
  const auto merged = [](Val x) { return cast(merged_heads(x), float32); };
  const Val result = c.graph()
                         .op("Attention", {merged(query), merged(key), merged(value), masking.bias}, attributes)
                         .shaped(Shape{shape[0], shape[2], shape[1] * shape[3]});
  return split_heads(cast(sees_any ? result * squeeze(sees_any, {1}) : result, c.dtype()), shape);
}

template <class C>
void add_attention(LoweringTable<C>& table) {
  using T = const TracedCall<>;
  table.add("scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu", attention<C>,
            [](T& c, std::int64_t opset) { return opset >= 23 && fits_attention(c); });
  table.add(
      "onnx::RotaryEmbedding.opset23",
      [](C& c) {
        Vals inputs{c.input(), c.input(1), c.input(2), c.has(3) ? c.tensor(3, int64) : Val()};
        // ONNX Runtime refuses more tokens than the tables have rows, whatever their positions are.
        if (c.has(3) && !c.facts().is_at_least(inputs[1].size(0), inputs[3].size(1)))
          inputs = {inputs[0], gather(inputs[1], 0, inputs[3]), gather(inputs[2], 0, inputs[3])};
        const Attributes attributes{{"interleaved", c.flag("interleaved")},
                                    {"num_heads", c.integer("num_heads")},
                                    {"rotary_embedding_dim", c.integer("rotary_embedding_dim")}};
        return c.graph().op("RotaryEmbedding", inputs, attributes, inputs[0]->type);
      },
      [](T& c, std::int64_t opset) {
        const Shape& positions = c.type(c.has(3) ? 3 : 1).shape;
        return opset >= 23 && c.dtype() != float64 && positions.size() >= 2 && positions[0] == c.tensor(0).size(0) &&
               positions[1] == c.tensor(0).size(-2);
      });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
