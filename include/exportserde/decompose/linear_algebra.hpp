// Determinants, inverses and other linear algebra of small matrices, written out for each column.
#pragma once

#include <cstdint>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// The side of a square matrix, which must be fixed and small.
template <class = void>
std::int64_t side_of(Proxy matrices) {
  constexpr std::int64_t longest = 32;
  const std::int64_t side = fixed(matrices.size(-1));
  if (side > longest) unsupported({"a matrix with more than ", longest, " rows"});
  return side;
}

template <class = void>
Shape batch_of(Proxy matrices) {
  return matrices.shape().before(matrices.rank() - 2);
}

template <class = void>
Proxy identity_like(Proxy matrices) {
  const Proxy places = iota(recorder_of(matrices), matrices.size(-1));
  return expand(cast(eq(unsqueeze(places, {1}), places), matrices.dtype()), matrices.shape());
}

/// 0, or the number of the first step that fails, as LAPACK's `info`, which the operators that end in `_ex` return.
/// `failed` has a last axis of the steps.
template <class = void>
Proxy first_failure(Proxy failed) {
  const Proxy padded = pad(failed, Shape(1, 1), Shape(1, 0));
  return cast(squeeze(place_of("argmax", padded, -1), {failed.rank() - 1}), ScalarType::INT);
}

struct Elimination {
  Proxy solution;
  Proxy pivots;  ///< Along a last axis. One has the other sign if rows were swapped for it.
};

/// Gauss-Jordan elimination with partial pivoting, for `a @ solution == b`. The solution is not finite if `a` is
/// singular.
template <class = void>
Elimination eliminated(Proxy a, Proxy b) {
  const std::int64_t side = side_of(a);
  const Shape batch = broadcast(batch_of(a), batch_of(b));
  const auto spread = [&](Proxy x) { return expand(x, chained(batch, x.shape().from(x.rank() - 2))); };
  Proxy rows = concatenate({spread(a), spread(b)}, -1);
  const Proxy places = unsqueeze(iota(recorder_of(a), side), {1});
  Proxies pivots{full(recorder_of(a), chained(batch, Shape{1, 0}), 0, a.dtype())};
  for (std::int64_t k = 0; k < side; ++k) {  // Each step uses up the first column.
    const Proxy best = place_of("argmax", magnitude(narrow(narrow(rows, -1, 0, 1), -2, k, side - k)), -2) + k;
    rows = gather(rows, -2, expand(where(eq(places, k), best, where(eq(places, best), k, places)), rows.shape()));
    const Proxy column = narrow(rows, -1, 0, 1);
    const Proxy pivot = narrow(column, -2, k, 1);
    rows = narrow(rows, -1, 1, rows.size(-1) - 1);
    const Proxy row = narrow(rows, -2, k, 1);
    rows = where(eq(places, k), row / pivot, rows - column / where(eq(pivot, 0), 1, pivot) * row);
    pivots.push_back(where(eq(best, k), pivot, -pivot));
  }
  return {rows, squeeze(concatenate(pivots, -1), {batch.count()})};
}

template <class = void>
Proxy pivots_of(Proxy a) {
  return eliminated(a, narrow(a, -1, 0, 0)).pivots;
}

/// The sign of the determinant, and the logarithm of its magnitude.
template <class = void>
Proxies log_determinant(Proxy a) {
  const Proxy pivots = pivots_of(a);
  return {aten("prod.dim_int", {aten("sign", {pivots}), -1}), sum(log(magnitude(pivots)), {pivots.rank() - 1})};
}

/// For `a @ x == b`, or unless the call has `left`, for `x @ a == b`.
Elimination solved_from_its_side(auto& c, Proxy a, Proxy b) {
  if (c.flag("left")) return eliminated(a, b);
  const Elimination found = eliminated(mirrored(a), mirrored(b));
  return {mirrored(found.solution), found.pivots};
}

Proxies solve(auto& c) {
  const Proxy a = c.input(0);
  const Proxy b = c.input(1);
  const bool is_vector = b.rank() == 1 || b.shape() == a.shape().before(a.rank() - 1);
  const Elimination found = solved_from_its_side(c, a, is_vector ? unsqueeze(b, {b.rank()}) : b);
  return {is_vector ? squeeze(found.solution, {found.solution.rank() - 1}) : found.solution,
          first_failure(eq(pivots_of(a), 0))};
}

/// The triangle of a matrix that the call's `upper` names.
Proxy triangle_of(auto& c, Proxy a) { return aten(c.flag("upper") ? "triu" : "tril", {a}); }

Proxy solve_triangular(auto& c) {
  const Proxy a = triangle_of(c, c.input(0));
  return solved_from_its_side(c, c.flag("unitriangular") ? where(cast(identity_like(a), boolean), 1, a) : a, c.input(1))
      .solution;
}

/// Each step takes one column of the factor, and subtracts its share from the rest.
Proxies cholesky(auto& c) {
  Proxy rest = c.flag("upper") ? mirrored(c.input()) : c.input();
  Proxies columns{narrow(rest, -1, 0, 0)};
  for (const std::int64_t k : axes_between(0, side_of(rest))) {
    const Proxy column = narrow(rest, -1, k, 1);
    columns.push_back(column / sqrt(narrow(column, -2, k, 1)));
    rest = rest - columns.back() * mirrored(columns.back());
  }
  const Proxy lower = aten("tril", {concatenate(columns, -1)});
  return {c.flag("upper") ? mirrored(lower) : lower, first_failure(~lt(0, aten("diagonal", {lower, 0, -2, -1})))};
}

/// Solves for the matrix that has `factor` as its Cholesky factor.
Proxy solved_by_factor(auto& c, Proxy factor, Proxy b) {
  const Proxy lower = c.flag("upper") ? mirrored(triangle_of(c, factor)) : triangle_of(c, factor);
  return eliminated(mirrored(lower), eliminated(lower, b).solution).solution;
}

template <class = void>
Proxy matrix_power(Proxy a, std::uint64_t exponent) {
  if (exponent <= 1) return exponent == 1 ? a : identity_like(a);
  const Proxy even = matrix_power(matmul(a, a), exponent / 2);
  return exponent % 2 == 0 ? even : matmul(even, a);
}

Proxy tensor_solve(auto& c) {
  Proxy a = c.input(0);
  const Ints moved = c.axes("dims").empty() ? Ints() : c.integers("dims");
  if (!moved.empty()) a = aten("movedim.intlist", {a, moved, axes_between(a.rank() - moved.count(), a.rank())});
  const Shape shape = a.shape().from(c.input(1).rank());
  return reshape(eliminated(reshape(a, Shape(2, product(shape))), reshape(c.input(1), {product(shape), 1})).solution,
                 shape);
}

template <class C>
void add_linear_algebra(FormulaTable<C>& table) {
  table.add("linalg_det _linalg_det", [](C& c) { return aten("prod.dim_int", {pivots_of(c.input()), -1}); });
  table.add("linalg_slogdet _linalg_slogdet", [](C& c) { return log_determinant(c.input()); });
  table.add("logdet", [](C& c) {
    const Proxies found = log_determinant(c.input());
    return log(found[0]) + found[1];
  });
  table.add("linalg_inv linalg_inv_ex", [](C& c) {
    const Elimination found = eliminated(c.input(), identity_like(c.input()));
    return Proxies{found.solution, first_failure(eq(found.pivots, 0))};
  });
  table.add("linalg_solve linalg_solve_ex", solve<C>);
  table.add("linalg_solve_triangular", solve_triangular<C>);
  table.add("cholesky linalg_cholesky linalg_cholesky_ex", cholesky<C>);
  table.add("cholesky_solve", [](C& c) { return solved_by_factor(c, c.input(1), c.input(0)); });
  table.add("cholesky_inverse", [](C& c) { return solved_by_factor(c, c.input(), identity_like(c.input())); });
  table.add("linalg_matrix_power", [](C& c) {
    const auto exponent = static_cast<std::uint64_t>(c.integer("n"));
    return c.integer("n") < 0 ? matrix_power(aten("linalg_inv", {c.input()}), 0 - exponent)
                              : matrix_power(c.input(), exponent);
  });
  table.add("linalg_tensorinv", [](C& c) {
    const Shape rows = c.input().shape().from(c.integer("ind"));
    return reshape(aten("linalg_inv", {reshape(c.input(), Shape(2, product(rows)))}),
                   chained(rows, c.input().shape().before(c.integer("ind"))));
  });
  table.add("linalg_tensorsolve", tensor_solve<C>);
  table.add("linalg_vander", to_int64, [](C& c) {
    const Proxy x = with_an_axis(c.input());
    return power(unsqueeze(x, {x.rank()}), cast(iota(c, c.number("N", x.size(-1))), x.dtype()));
  });

  table.add("_linalg_check_errors", [](C& c) {
    return aten_results("_assert_async.msg", {all_of(eq(c.input(), 0), all_axes(c.input())), c["api_name"]});
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
