// Lowerings of matrix products and distances.
#pragma once

#include <cstdint>

#include "exportserde/core/ranges.hpp"
#include "exportserde/decompose/einsum.hpp"
#include "exportserde/onnx/ops/reduction.hpp"
#include "exportserde/onnx/patterns/blocks.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// `Gemm` takes its second matrix transposed or not, so a transposition before it is left out. A quantized
/// matrix gets a `MatMul`, which is what runtimes look for.
template <class = void>
Val gemm(Val a, Val b, Val bias) {
  if (const Val own = product_of_blocks(a, b)) return own + bias;
  if (const Val quantized = quantized_product(a, b)) return quantized + bias;
  const DraftNode* transposition = made_by(b, "Transpose");
  const Type type{a.dtype(), Shape{a.size(0), b.size(1)}};
  if (transposition == nullptr) return a.graph().op("Gemm", {a, b, bias}, {}, type);
  return a.graph().op("Gemm", {a, transposition->inputs[0], bias}, {{"transB", 1}}, type);
}

/// `a @ b`, where `b` may be quantized, or may be the transposition of a weight that stays in place.
template <class = void>
Val product_with_weight(Val a, Val b, const Shape& shape) {
  if (const Val exact = integer_product(a, b, shape)) return exact;
  if (const Val own = product_of_blocks(a, b)) return own;
  // A runtime would fold the transposition into a copy of the weight.
  const DraftNode* transposition = b.rank() == 2 ? made_by(b, "Transpose") : nullptr;
  if (transposition == nullptr || !a.graph().stays_in_place(transposition->inputs[0])) {
    const Val quantized = quantized_product(a, b);
    return quantized ? quantized : matmul(a, b);
  }
  return reshape(gemm(reshape(a, {product(a.shape().before(a.rank() - 1)), a.size(-1)}), b, {}), shape);
}

/// Multiplies each run of rows, which `offs` ends, by its own matrix, as the experts of a mixture do.
Val grouped_matmul(auto& c) {
  const auto rows = c.input(0);
  const auto matrices = c.input(1);
  if (rows.rank() != 2 || matrices.rank() != 3 || !c.has("offs") || c.has("bias")) unsupported({"this form"});
  const auto ends = c.tensor("offs", int64);
  const auto starts = narrow(pad(ends, {1}, {0}), 0, 0, ends.size(0));
  const auto zeros = full(c, c.shape(), 0, c.dtype());
  const Types types{zeros->type, {c.dtype(), matrices.shape().from(1)}, {int64, Shape()}, {int64, Shape()}};
  Scope* const body = c.graph().body(types, [&](const Vals& inputs) {
    const Val own = measured(c.graph().op("Range", {inputs[2], inputs[3], scalar(c, 1)}), Shape(1, 0), 0);
    return Vals{scatter_rows(inputs[0], unsqueeze(own, {1}), matmul(gather(rows, 0, own), inputs[1]))};
  });
  return c.graph().verbatim("Scan", {zeros, matrices, starts, ends}, {{"num_scan_inputs", 3}}, {zeros->type},
                            {{"body", body}})[0];
}

/// The norm along the last axis.
template <class = void>
Val lengths_of(Val gaps, double order) {
  const Ints last(1, gaps.rank() - 1);
  if (order == 0) return reduce("Sum", cast(~eq(gaps, 0), gaps.dtype()) + only_nans(gaps), last);
  if (order == 2) return reduce("L2", gaps, last);
  if (order == infinity)
    return maximum(reduce_extreme("Max", magnitude(gaps), last, false), 0);  // That of no gaps is -inf.
  if (order == 1) return reduce("Sum", magnitude(gaps), last);
  return apply("Pow", {reduce("Sum", apply("Pow", {magnitude(gaps), order}), last), 1 / order});
}

/// Between each row of `a` and each row of `b`. Unless they are few, the differences exist for one row of `a` at a
/// time.
template <class = void>
Val exact_distances(Val a, Val b, double order) {
  const auto from = [&](Val points, Val others) {
    return lengths_of(unsqueeze(points, {points.rank() - 1}) - others, order);
  };
  constexpr std::int64_t most_at_once = 1 << 16;
  const Expr count = product(a.shape()) * product(b.shape().before(b.rank() - 1));
  if (a.graph().facts().is_at_least(most_at_once, count)) return from(a, unsqueeze(b, {b.rank() - 2}));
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
  const auto a = c.input(0);
  const auto b = c.input(1);
  constexpr std::int64_t always = 1;
  constexpr std::int64_t never = 2;
  const std::int64_t mode = c.real("p") == 2 ? c.integer("compute_mode", 0) : never;
  const Expr are_many = Expr::apply(ExprKind::greater, {c.facts().at_least(a.size(-2), b.size(-2)), 25});
  return choose(
      c, mode == always || mode == never ? Expr::boolean(mode == always) : are_many,
      [&] { return euclidean_distances(a, b); }, [&] { return exact_distances(a, b, c.real("p")); });
}

template <class C>
void add_products(LoweringTable<C>& table) {
  using T = const TracedCall<>;
  table.add("matmul", [](C& c) { return product_with_weight(c.input(0), c.input(1), c.shape()); });
  table.add("_cdist_forward", distances<C>);
  table.add(
      "linear",
      [](C& c) {
        if (c.input(1)->producer != nullptr) return gemm(c.input(0), swap_axes(c.input(1), 0, 1), c.input(2));
        return c.graph().op("Gemm", {c.input(0), c.input(1), c.input(2)}, {{"transB", 1}}).shaped(c.shape());
      },
      [](T& c, std::int64_t) {
        return c.has("bias") && c.first_rank() == 2 && c.tensor("weight").rank() == 2 && is_real(c.dtype());
      });
  table.add(
      "addmm", [](C& c) { return gemm(c.input(1), c.input(2), c.input(0)); },
      [](T& c, std::int64_t) { return c.number("alpha") == 1 && c.number("beta") == 1 && is_real(c.dtype()); });
  table.add(
      "einsum",
      [](C& c) {
        return c.graph().op("Einsum", c.tensors("tensors"), {{"equation", c.text("equation")}}).shaped(c.shape());
      },
      // An `Einsum` with an empty operand can stop the process of ONNX Runtime 1.26 or 1.32. Version 1.32 also sums its
      // integers in doubles.
      [](T& c, std::int64_t) {
        const auto is_never_empty = [](Proxy x) {
          return ranges::all_of(x.shape(), [](const Expr& size) { return size.integer().value_or(0) > 0; });
        };
        return formulas::is_plain_einsum(c) && !is_integral(c.dtype()) &&
               ranges::all_of(c.tensors("tensors"), is_never_empty);
      });
  table.add("_grouped_mm transformers::grouped_mm_fallback", grouped_matmul<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
