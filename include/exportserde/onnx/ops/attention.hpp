// The lowering of scaled dot product attention.
#pragma once

#include <cmath>

#include "exportserde/onnx/ops/random.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Repeats each head of keys or values for the group of query heads that shares it.
template <class = void>
Val repeat_heads(Val x, const Expr& heads) {
  if (x.rank() < 3 || x.graph().is_same(x.size(-3), heads) || x.size(-3) == 1) return x;
  const Val spread = unsqueeze(x, {x.rank() - 2});
  return reshape(expand(spread, shape_with(spread, -3, {quotient(heads, at_least(x.size(-3), 1))})),
                 shape_with(x, -3, {heads}));
}

Val attention(auto& c) {
  const auto query = c.input("query");
  // Unless the heads are said to be grouped, that axis broadcasts like the others before it.
  const bool has_groups = c.flag("enable_gqa") || c.name() != "scaled_dot_product_attention";
  const auto grouped = [&](Val x) { return has_groups ? repeat_heads(x, query.size(-3)) : x; };
  const auto key = grouped(c.input("key"));
  const auto depth = scalar(c, query.size(-1), float64);
  const auto scale = cast(c.has("scale") ? c.tensor("scale") : 1 / square_root(depth), query.dtype());
  // Scaling before the product keeps it within the range of a half.
  auto scores = matmul(c.has("scale") && c.real("scale") == 1 ? query : query * scale, swap_axes(key, -2, -1));

  Val has_no_key;
  if (c.flag("is_causal")) {
    scores = where(le(iota(c, key.size(-2)), unsqueeze(iota(c, query.size(-2)), {1})), scores, -infinity);
  }
  if (c.has("attn_mask")) {
    const auto mask = c.tensor("attn_mask");
    const auto bias =
        mask.dtype() == boolean ? where(mask, scalar(c, 0, query.dtype()), -infinity) : cast(mask, query.dtype());
    scores = scores + bias;
    has_no_key =
        eq(reduce("Max", bias, axes_between(std::max<std::int64_t>(bias.rank() - 1, 0), bias.rank()), true), -infinity);
  }
  auto weights = apply("Softmax", {scores}, {{"axis", -1}});
  if (has_no_key) weights = where(has_no_key, 0, weights);
  if (c.real("dropout_p") > 0) weights = dropped_out(weights, c.real("dropout_p"), weights.shape())[0];
  return matmul(weights, grouped(c.input("value")));
}

template <class C>
void add_attention(Table<C>& table) {
  table.add("scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu", attention<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
