// Matrix products, and distances between vectors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/decompose/terms/complex.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// `torch.matmul`, which also takes vectors.
Proxy any_matmul(auto& c) {
  const Proxy a = c.input(0);
  const Proxy b = c.input(1);
  if (b.rank() == 1) {
    const Proxy columns = matmul(a, unsqueeze(b, {1}));
    return squeeze(columns, {columns.rank() - 1});
  }
  if (a.rank() == 1) {
    const Proxy rows = matmul(unsqueeze(a, {0}), b);
    return squeeze(rows, {rows.rank() - 2});
  }
  if (!is_complex(a.dtype())) return emit("matmul", {a, b});
  return complex_product(parts(a), parts(b), [](Proxy left, Proxy right) { return matmul(left, right); });
}

/// `alpha * product + beta * bias`, where a `beta` of 0 hides even a NaN in the bias.
Proxy plus_bias(auto& c, Proxy found) {
  const Proxy scaled = found * c.input("alpha");
  return is_number(c["beta"], 0) ? scaled : scaled + c.input(0) * c.input("beta");
}

template <class = void>
Proxy linear(Proxy x, Proxy weight, Proxy bias) {
  return aten("linear", {x, weight, bias});
}

Proxy tensordot(auto& c) {
  Proxies both{c.input(0), c.input(1)};
  CheckedList<Ints> summed{c.integers("dims_self"), c.integers("dims_other")};
  for (const int own : {0, 1}) {
    for (std::size_t i = 0; i < summed[own].size(); ++i) {
      const std::int64_t axis = summed[own][i] = axis_of(both[own], summed[own][i]);
      // An axis of size 1 broadcasts, so the other can be summed first.
      if (both[1 - own].size(summed[1 - own][i]) == 1 && both[own].size(axis) != 1)
        both[own] = cast(sum(both[own], {axis}, Axes::kept), c.dtype());
    }
  }
  Shape shape;
  for (const int own : {0, 1}) {
    const Proxy x = both[own];
    const Ints kept = other_axes(summed[own], x.rank());
    for (const std::int64_t axis : kept) shape.push_back(x.size(axis));
    both[own] = reshape(transpose(x, chained(kept, summed[own])), {count_along(x, kept), count_along(x, summed[own])});
  }
  return reshape(matmul(both[0], mirrored(both[1])), shape);
}

/// The product of three tensors, each with further axes of size 1, summed over some axes.
Proxy trilinear(auto& c) {
  const std::int64_t rank = c.first_rank() + c.numbers("expand1").count();
  const auto axes = [&](int position) {
    Ints all = c.integers(position);
    for (std::int64_t& axis : all) axis = wrapped_axis(axis, rank);
    return other_axes(other_axes(all, rank), rank);
  };
  const auto letters = [&](const Ints& left_out) {
    std::string text;
    for (const std::int64_t axis : other_axes(left_out, rank)) text += static_cast<char>('a' + checked_axis(axis, 26));
    return text;
  };
  const std::string equation =
      concat({letters(axes(3)), ",", letters(axes(4)), ",", letters(axes(5)), "->", letters(axes(6))});
  return aten("einsum", {equation, {c.input(0), c.input(1), c.input(2)}});
}

Proxy kronecker(auto& c) {
  const std::int64_t rank = (std::max)(c.input(0).rank(), c.input(1).rank());
  const Proxy a = in_rank(c.input(0), rank);
  const Proxy b = in_rank(c.input(1), rank);
  Shape outer;
  Shape inner;
  Shape shape;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    outer.insert(outer.end(), {a.size(axis), 1});
    inner.insert(inner.end(), {1, b.size(axis)});
    shape.push_back(a.size(axis) * b.size(axis));
  }
  return reshape(reshape(a, outer) * reshape(b, inner), shape);
}

Proxy cross(auto& c) {
  const Shape shape = broadcast(c.input(0).shape(), c.input(1).shape());
  const std::int64_t axis = c.has("dim") ? wrapped_axis(c.integer("dim"), shape.count())
                                         : static_cast<std::int64_t>(position_of(shape, Expr(3)));
  const auto turned = [&](int operand, int steps) {
    return take(in_rank(c.input(operand), shape.count()), axis, modulo(iota(c, 3) + steps, 3));
  };
  return turned(0, 1) * turned(1, 2) - turned(0, 2) * turned(1, 1);
}

Proxy cosine_similarity(auto& c) {
  const Shape shape = broadcast_shape({c.input(0), c.input(1)});
  const Ints axes = shape.empty() ? Ints() : Ints(1, wrapped_axis(c.integer("dim"), shape.count()));
  const auto unit = [&](Proxy x) { return x / maximum(vector_norm(x, 2, axes, Axes::kept), c.real("eps")); };
  return sum(unit(expand(c.input(0), shape)) * unit(expand(c.input(1), shape)), axes);
}

/// The part of `cdist` above its diagonal, worked out with no matrix product.
Proxy pdist(auto& c) {
  constexpr std::int64_t never_by_product = 2;
  const Proxy x = c.input();
  const Proxy rows = iota(c, x.size(0));
  const Proxy places =
      first_true_places(flattened(lt(unsqueeze(rows, {1}), rows)), quotient(x.size(0) * (x.size(0) - 1), 2));
  return take(flattened(aten("cdist", {x, x, c["p"], never_by_product})), 0, places);
}

/// Multiplies each run of rows, which `offs` ends, by its own matrix, as the experts of a mixture do. The shapes do not
/// depend on the data, since each matrix meets all the rows.
Proxy grouped_product(auto& c) {
  const Proxy rows = c.input(0);
  const Proxy matrices = c.input(1);
  if (rows.rank() != 2 || matrices.rank() != 3 || !c.has("offs") || c.has("bias")) unsupported({"this form"});
  const Proxy places = unsqueeze(iota(c, rows.size(0)), {1});
  Proxy result = full(c, Shape{rows.size(0), matrices.size(2)}, 0, c.dtype());
  for (std::int64_t i = fixed(matrices.size(0)); i-- > 0;)
    result = where(lt(places, select(c.tensor("offs", int64), 0, i)), matmul(rows, select(matrices, 0, i)), result);
  return result;
}

template <class C>
void add_products(FormulaTable<C>& table) {
  constexpr Traits products = promotes | complex_too;
  table.add("matmul mm bmm mv dot", products, any_matmul<C>);
  table.add("vdot", products, [](C& c) { return matmul(conjugate(c.input(0)), c.input(1)); });
  table.add("_grouped_mm transformers::grouped_mm_fallback", grouped_product<C>);
  table.add("_int_mm", [](C& c) { return matmul(c.tensor(0, ScalarType::INT), c.tensor(1, ScalarType::INT)); });
  table.add("linear", products, [](C& c) {
    const Proxy found = matmul(c.input(), swap_axes(c.input("weight"), 0, -1));
    return c.has("bias") ? found + c.input("bias") : found;
  });
  table.add("addmm baddbmm addmv", products, [](C& c) { return plus_bias(c, matmul(c.input(1), c.input(2))); });
  table.add("addbmm", products,
            [](C& c) { return plus_bias(c, cast(sum(matmul(c.input(1), c.input(2)), {0}), c.dtype())); });
  table.add("addr", products, [](C& c) { return plus_bias(c, unsqueeze(c.input(1), {1}) * c.input(2)); });
  table.add("outer", products, [](C& c) { return unsqueeze(c.input(0), {1}) * c.input(1); });
  table.add("linalg_vecdot", products, [](C& c) {
    const Proxy both = conjugate(c.input(0)) * c.input(1);
    return sum(both, {axis_of(both, c.integer("dim"))});
  });
  table.add("bilinear", promotes, [](C& c) {
    const Proxy y = aten("einsum", {"...i,oij,...j->...o", {c.input(0), c.input("weight"), c.input(1)}});
    return c.has("bias") ? y + c.input("bias") : y;
  });
  table.add("_trilinear", promotes, trilinear<C>);
  table.add("inner", products, [](C& c) {
    const Proxy a = c.input(0);
    const Proxy b = c.input(1);
    return a.rank() == 0 || b.rank() == 0 ? a * b : aten("tensordot", {a, b, Ints(1, -1), Ints(1, -1)});
  });
  table.add("kron", products, kronecker<C>);
  table.add("linalg_multi_dot chain_matmul", products, [](C& c) {
    Proxy result = c.tensors(0)[0];
    for (const Proxy factor : c.tensors(0).from(1)) result = matmul(result, factor);
    return result;
  });
  table.add("tensordot", products, tensordot<C>);
  table.add("cross", products, cross<C>);

  table.add("cdist _cdist_forward", widens, [](C& c) {
    return emit("_cdist_forward", {c.input(0), c.input(1), c["p"], c.integer("compute_mode", 0)});
  });
  table.add("pdist _pdist_forward", pdist<C>);
  table.add("dist", promotes | complex_too,
            [](C& c) { return vector_norm(flattened(c.input(0) - c.input(1)), c.real("p"), {0}); });
  table.add("pairwise_distance", [](C& c) {
    const Proxy gaps = c.tensor(0) - c.tensor(1) + c.real("eps");
    return vector_norm(gaps, c.real("p"), all_axes(gaps).from(std::max<std::int64_t>(gaps.rank() - 1, 0)),
                       axes_after(c));
  });
  table.add("cosine_similarity", real_math, cosine_similarity<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
