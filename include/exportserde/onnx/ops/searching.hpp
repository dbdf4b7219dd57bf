// Lowerings of the operators that look values up in a sequence. None of them makes a tensor of all pairs.
#pragma once

#include <cstdint>

#include "exportserde/onnx/ops/sorting.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// On which side of its equals a value is put.
enum class Side : std::uint8_t { left, right };

/// The place of each value in the last axis of `sequence`, which is one vector for all, or has a row for each row of
/// them. It halves the range just as PyTorch does, and so agrees on NaN too.
template <class = void>
Val binary_search(Val sequence, Val values, Side side) {
  Builder<>& graph = sequence.graph();
  const Expr count = sequence.size(-1);
  const Val padded = pad(sequence, {0}, {1});  // A search that has ended looks at its result, which may be `count`.
  // The state is the lowest place that is left, the highest, and the most that those two can differ by.
  const auto halved = [&](const Vals& state) {
    const Val middle = (state[0] + state[1]) / 2;
    const Val there = padded.rank() == 1 ? gather(padded, 0, middle) : gather_elements(padded, -1, middle);
    const Val is_after = lt(state[0], state[1]) & ~(side == Side::right ? lt(values, there) : le(values, there));
    return Vals{where(is_after, middle + 1, state[0]), where(is_after, state[1], middle), state[2] / 2};
  };
  Vals state{full(graph, values.shape(), 0, int64), full(graph, values.shape(), count, int64),
             scalar(graph, count, int64)};
  if (!count.integer()) return loop(state, [](const Vals& now) { return lt(0, now[2]); }, halved)[0];
  for (std::int64_t left = *count.integer(); left > 0; left /= 2) state = halved(state);
  return state[0];
}

Val search_sorted(auto& c) {
  const char* const name = c.name() == "bucketize" ? "boundaries" : "sorted_sequence";
  const auto dtype = c.common_dtype(name, "self");
  auto sequence = c.tensor(name, dtype);
  if (c.has("sorter")) sequence = gather_elements(sequence, -1, c.tensor("sorter"));
  const Side side = c.flag("right") || c.text("side") == "right" ? Side::right : Side::left;
  return binary_search(sequence, c.tensor("self", dtype), side);
}

/// A few candidates are each compared with all the values, and more are sorted and searched.
template <class = void>
Val is_in(Val values, Val candidates) {
  constexpr std::int64_t most_compared = 8;
  if (candidates.size(0).integer().value_or(most_compared + 1) <= most_compared) {
    Val found = full(values.graph(), values.shape(), 0, boolean);
    for (std::int64_t i = 0; i < fixed(candidates.size(0)); ++i) {
      const Val matches = eq(values, select(candidates, 0, i));
      found = i == 0 ? matches : found | matches;
    }
    return found;
  }
  if (is_real(candidates.dtype()))
    candidates = gather(candidates, 0, select(nonzero_coordinates(~is_nan(candidates)), 0, 0));
  const Val sequence = top(candidates, 0, candidates.size(0), Direction::rising)[0];
  const Val places = binary_search(sequence, values, Side::left);
  return lt(places, sequence.size(0)) & eq(gather(pad(sequence, {0}, {1}), 0, places), values);
}

template <class C>
void add_searching(Table<C>& table) {
  table.add("bucketize.Tensor bucketize.Scalar searchsorted.Tensor searchsorted.Scalar", search_sorted<C>);
  table.add("isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor", [](C& c) {
    const auto dtype = c.common_dtype(0, 1);
    const auto found = is_in(c.tensor(0, dtype), flattened(c.tensor(1, dtype)));
    return c.flag("invert") ? ~found : found;
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
