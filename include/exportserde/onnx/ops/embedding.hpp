// Lowerings of embeddings and of bags of them.
#pragma once

#include <cstdint>

#include "exportserde/onnx/ops/indexing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The bag that each index belongs to, when both are flat. An index past the last bag gets the number of bags.
Val bag_numbers(auto& c) {
  const auto indices = c.tensor("indices");
  if (indices.rank() == 2) return flattened(expand(unsqueeze(iota(c, indices.size(0)), {1}), indices.shape()));
  return marks_up_to(c.tensor("offsets", int64), indices.size(0)) - 1;
}

Val embedding_bag(auto& c) {
  const auto weight = c.input("weight");
  const auto indices = flattened(c.tensor("indices", int64));
  const Expr& count = c.size(0);
  auto rows = gather(weight, 0, indices);
  if (c.has("per_sample_weights")) rows = rows * unsqueeze(flattened(c.input("per_sample_weights")), {1});

  // Padding goes into one more bag, which is dropped.
  auto bags = bag_numbers(c);
  const std::int64_t padding = c.integer("padding_idx", -1);
  if (c.has("padding_idx") && (padding >= 0 || c.name() == "embedding_bag")) {
    bags = where(eq(indices, padding < 0 ? weight.size(0) + padding : Expr(padding)), count, bags);
  }
  const auto collect = [&](Val items, double start, std::string_view reduction) {
    const auto empty = full(c, shape_with(items, 0, {count + 1}), start, c.dtype());
    return narrow(scatter_rows(empty, unsqueeze(bags, {1}), items, reduction), 0, 0, count);
  };
  constexpr std::int64_t sum_mode = 0;
  constexpr std::int64_t mean_mode = 1;
  if (c.integer("mode") == sum_mode) return collect(rows, 0, "add");
  const auto sizes = collect(full(c, {indices.size(0), 1}, 1, c.dtype()), 0, "add");
  if (c.integer("mode") == mean_mode) return collect(rows, 0, "add") / maximum(sizes, 1);
  return where(eq(sizes, 0), 0, collect(rows, -infinity, "max"));
}

template <class C>
void add_embeddings(Table<C>& table) {
  table.add("embedding", [](C& c) { return gather(c.input("weight"), 0, c.tensor("indices")); });
  table.add("embedding_bag embedding_bag.padding_idx _embedding_bag _embedding_bag_forward_only", embedding_bag<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
