// Lowerings of matrix products.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "exportserde/onnx/ops/reduction.hpp"
#include "exportserde/onnx/ops/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// `alpha * product + beta * bias`, where a `beta` of 0 hides even a NaN in the bias.
Val plus_bias(auto& c, Val product) {
  const Val scaled = product * c.number("alpha");
  return c.real("beta") == 0 ? scaled : scaled + c.input(0) * c.number("beta");
}

/// `Gemm` takes its second matrix transposed or not, so a transposition before it is left out.
template <class = void>
Val gemm(Val a, Val b, Val bias) {
  if (!is_real(a.dtype())) return matmul(a, b) + bias;
  const Step* transposition = made_by(b, "Transpose");
  const Type type{a.dtype(), Shape{a.size(0), b.size(1)}};
  if (transposition == nullptr) return a.graph().op("Gemm", {a, b, bias}, {}, type);
  return a.graph().op("Gemm", {a, transposition->inputs[0], bias}, {{"transB", 1}}, type);
}

/// `torch.matmul`, which also takes vectors.
template <class = void>
Val any_matmul(Val a, Val b) {
  if (a.rank() >= 2 && b.rank() >= 2) return matmul(a, b);
  if (b.rank() == 1) {
    const Val columns = any_matmul(a, unsqueeze(b, {1}));
    return squeeze(columns, {columns.rank() - 1});
  }
  const Val rows = matmul(unsqueeze(a, {0}), b);
  return squeeze(rows, {rows.rank() - 2});
}

template <class = void>
Val linear(Val x, Val weight, Val bias) {
  if (bias && x.rank() == 2 && weight.rank() == 2 && is_real(x.dtype())) {
    return x.graph().op("Gemm", {x, weight, bias}, {{"transB", 1}}).shaped(Shape{x.size(0), weight.size(0)});
  }
  const Val product = any_matmul(x, swap_axes(weight, 0, -1));
  return bias ? product + bias : product;
}

Val tensordot(auto& c) {
  Vals both{c.input(0), c.input(1)};
  List<Ints> summed{c.integers("dims_self"), c.integers("dims_other")};
  for (const int own : {0, 1}) {
    for (std::size_t i = 0; i < summed[own].size(); ++i) {
      const std::int64_t axis = summed[own][i] = wrapped_axis(summed[own][i], both[own].rank());
      // An axis of size 1 broadcasts, so the other can be summed first.
      if (both[1 - own].size(summed[1 - own][i]) == 1 && both[own].size(axis) != 1)
        both[own] = reduce("Sum", both[own], {axis}, true);
    }
  }
  const auto as_matrix = [](Val x, const Ints& axes) {
    const Ints kept = other_axes(axes, x.rank());
    return reshape(transpose(x, chained(kept, axes)), {count_along(x, kept), count_along(x, axes)});
  };
  return reshape(matmul(as_matrix(both[0], summed[0]), swap_axes(as_matrix(both[1], summed[1]), 0, 1)), c.shape());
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

Val kronecker(auto& c) {
  const auto spread = [&](int operand) {
    Ints ones;
    for (std::int64_t axis = 0; axis < c.rank(); ++axis) ones.push_back(2 * axis + 1 - operand);
    return unsqueeze(unsqueeze(c.input(operand), axes_between(0, c.rank() - c.input(operand).rank())), ones);
  };
  return reshape(spread(0) * spread(1), c.shape());
}

Val cross(auto& c) {
  const auto shape = c.shape();
  const std::int64_t axis =
      c.has("dim") ? wrapped_axis(c.integer("dim"), c.rank()) : static_cast<std::int64_t>(position_of(shape, Expr(3)));
  const auto turned = [&](int operand, const Ints& order) {
    return gather(expand(c.input(operand), shape), axis, c.graph().ints(order));
  };
  return turned(0, {1, 2, 0}) * turned(1, {2, 0, 1}) - turned(0, {2, 0, 1}) * turned(1, {1, 2, 0});
}

template <class C>
void add_products(Table<C>& table) {
  table.add_aliases("ger=outer linalg_matmul=matmul linalg_cross=cross");
  table.add("matmul mm bmm mv dot vdot _int_mm", [](C& c) { return any_matmul(c.input(0), c.input(1)); });
  table.add("linear", [](C& c) { return linear(c.input(), c.input("weight"), c.optional("bias")); });
  table.add("addmm", [](C& c) {
    const bool is_plain = c.real("alpha") == 1 && c.real("beta") == 1;
    return is_plain ? gemm(c.input(1), c.input(2), c.input(0)) : plus_bias(c, matmul(c.input(1), c.input(2)));
  });
  table.add("baddbmm addmv", [](C& c) { return plus_bias(c, any_matmul(c.input(1), c.input(2))); });
  table.add("addbmm", [](C& c) { return plus_bias(c, reduce("Sum", matmul(c.input(1), c.input(2)), {0})); });
  table.add("addr", [](C& c) { return plus_bias(c, unsqueeze(c.input(1), {1}) * c.input(2)); });
  table.add("outer", [](C& c) { return unsqueeze(c.input(0), {1}) * c.input(1); });
  table.add("linalg_vecdot", [](C& c) {
    const auto both = c.input(0) * c.input(1);
    return reduce("Sum", both, {wrapped_axis(c.integer("dim"), both.rank())});
  });
  table.add("bilinear", [](C& c) {
    const auto y =
        c.graph().op("Einsum", {c.input(0), c.input("weight"), c.input(1)}, {{"equation", "...i,oij,...j->...o"}});
    return c.has("bias") ? y + c.input("bias") : y;
  });
  table.add("inner", [](C& c) {
    const auto a = c.input(0);
    const auto b = c.input(1);
    if (a.rank() == 0 || b.rank() == 0) return a * b;
    const auto rows = reshape(b, {product(b.shape().before(b.rank() - 1)), b.size(-1)});
    return reshape(linear(a, rows, {}), c.shape());
  });
  table.add("kron", kronecker<C>);
  table.add("_grouped_mm transformers::grouped_mm_fallback", grouped_matmul<C>);
  table.add("linalg_multi_dot chain_matmul", [](C& c) {
    const auto factors = c.tensors(0);
    Val result = factors[0];
    for (const Val factor : factors.from(1)) result = any_matmul(result, factor);
    return result;
  });

  table.add("tensordot", tensordot<C>);
  table.add("trace", [](C& c) {
    const auto x = c.input();
    const auto places = diagonal_places(c, at_most(x.size(0), x.size(1)), x.size(1));
    return reduce("Sum", gather(flattened(x), 0, places), {0});
  });
  table.add("cross", cross<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
