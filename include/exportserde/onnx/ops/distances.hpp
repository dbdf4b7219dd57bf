// Lowerings of distances between vectors.
#pragma once

#include <cstdint>

#include "exportserde/onnx/ops/reduction.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Between each row of `a` and each row of `b`. Unless they are few, the differences exist for one row of `a` at a
/// time.
template <class = void>
Val exact_distances(Val a, Val b, double order) {
  const auto from = [&](Val points, Val others) {
    const Val gaps = unsqueeze(points, {points.rank() - 1}) - others;
    const Val lengths = vector_norm(gaps, order, {gaps.rank() - 1}, false);
    if (order == 0) return lengths + reduce("Sum", only_nans(gaps), {gaps.rank() - 1});
    return order == infinity ? maximum(lengths, 0) : lengths;  // The largest of no gaps is minus infinity.
  };
  constexpr std::int64_t most_at_once = 1 << 16;
  const Expr count = product(a.shape()) * product(b.shape().before(b.rank() - 1));
  if (a.graph().is_at_least(most_at_once, count)) return from(a, unsqueeze(b, {b.rank() - 2}));
  a = unsqueeze(a, axes_between(0, b.rank() - a.rank()));
  return scan({}, a, -2, [&](const Vals& row) { return Vals{from(row[0], b)}; });
}

/// By a matrix product, which is much faster, but loses digits between points that are close.
template <class = void>
Val euclidean_distances(Val a, Val b) {
  const auto squares = [](Val x) { return reduce("Sum", x * x, {x.rank() - 1}, true); };
  const Val sum = matmul(a * -2, swap_axes(b, -2, -1)) + squares(a) + swap_axes(squares(b), -2, -1);
  return square_root(maximum(sum, 0));
}

/// Takes the matrix product where PyTorch does: always, never, or by default for more than 25 points on a side.
Val distances(auto& c) {
  const auto a = c.tensor(0, precise_dtype(c.dtype()));
  const auto b = c.tensor(1, precise_dtype(c.dtype()));
  constexpr std::int64_t always = 1;
  constexpr std::int64_t never = 2;
  const std::int64_t mode = c.real("p") == 2 ? c.integer("compute_mode", 0) : never;
  const Expr are_many = Expr::apply(ExprKind::greater, {at_least(a.size(-2), b.size(-2)), 25});
  return choose(
      c, mode == always || mode == never ? Expr::boolean(mode == always) : are_many,
      [&] { return euclidean_distances(a, b); }, [&] { return exact_distances(a, b, c.real("p")); });
}

Val pairwise_distances(auto& c) {
  const auto x = c.input();
  const auto rows = iota(c, x.size(0));
  const auto is_above = flattened(lt(unsqueeze(rows, {1}), rows));
  const auto places = c.graph().op("NonZero", {is_above}, {}, {int64, Shape{1, c.size(0)}});
  return gather(flattened(exact_distances(x, x, c.real("p"))), 0, select(places, 0, 0));
}

Val cosine_similarity(auto& c) {
  const Shape shape = exact_broadcast_shape({c.input(0), c.input(1)});
  const Ints axes = shape.empty() ? Ints() : Ints{wrapped_axis(c.integer("dim"), shape.count())};
  const auto unit = [&](Val x) { return x / maximum(vector_norm(x, 2, axes, true), c.real("eps")); };
  return reduce("Sum", unit(expand(c.input(0), shape)) * unit(expand(c.input(1), shape)), axes);
}

template <class C>
void add_distances(Table<C>& table) {
  table.add_aliases("_cdist_forward=cdist _pdist_forward=pdist");
  table.add("cdist", distances<C>);
  table.add("pdist", pairwise_distances<C>);
  table.add("dist", [](C& c) { return vector_norm(flattened(c.input(0) - c.input(1)), c.real("p"), {0}, false); });
  table.add("pairwise_distance", [](C& c) {
    const auto gaps = cast(c.tensor(0) - c.tensor(1), c.dtype()) + c.real("eps");
    return vector_norm(gaps, c.real("p"), {gaps.rank() - 1}, c.flag("keepdim"));
  });
  table.add("cosine_similarity", cosine_similarity<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
