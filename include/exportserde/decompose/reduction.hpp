// Sums, extremes, moments and norms over axes.
#pragma once

#include <cmath>
#include <cstdint>

#include "exportserde/decompose/terms/complex.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

Proxies variance(auto& c) {
  const Proxy x = c.input();
  const Ints axes = c.reduced_axes();
  const Moments found = moments(x, axes);
  const double correction = c.has("unbiased") ? c.real("unbiased") : c.real("correction", 1);
  const Proxy count = scalar(c, count_along(x, axes), x.dtype());
  const Proxy corrected = correction == 0 ? found.variance : found.variance * (count / maximum(count - correction, 0));
  const Ints dropped = c.flag("keepdim") ? Ints() : axes;
  return {squeeze(c.name().starts_with("std") ? sqrt(corrected) : corrected, dropped), squeeze(found.mean, dropped)};
}

Proxy norm_of_elements(auto& c) {
  const Ints axes = c.reduced_axes();
  const double order = c.real("ord");
  if (axes.empty()) return vector_norm(c.input(), order, axes);
  if (is_complex(c.dtype())) return vector_norm(magnitude(c.input()), order, axes, axes_after(c));
  const Proxy x = c.input();
  if (order == 0) return sum(cast(~eq(x, 0), x.dtype()), axes, axes_after(c));
  if (order == 2) return sqrt(sum(x * x, axes, axes_after(c)));
  if (std::isinf(order)) return reduce(order > 0 ? "amax" : "amin", magnitude(x), axes, axes_after(c));
  return power(sum(power(magnitude(x), order), axes, axes_after(c)), 1 / order);
}

/// The largest or smallest sum of a column for the orders 1 and -1, and of a row for infinite ones.
Proxy norm_of_matrices(auto& c, double order) {
  if (std::abs(order) != 1 && !std::isinf(order)) unsupported({"a matrix norm that needs singular values"});
  const Ints pair = c.has("dim") ? c.integers("dim") : Ints{0, 1};
  const Proxy x = magnitude(c.input());
  const Proxy sums = sum(x, {axis_of(x, pair[std::isinf(order) ? 1 : 0])}, Axes::kept);
  if (count_along(sums, c.reduced_axes()) == 0) return sum(sums, c.reduced_axes(), axes_after(c));
  return reduce(order > 0 ? "amax" : "amin", sums, c.reduced_axes(), axes_after(c));
}

/// The order is the second argument. For a matrix, only the Frobenius norm is that of its elements.
Proxy norm(auto& c) {
  const Ints axes = c.reduced_axes();
  if (!c.text(1).empty() && c.text(1) != "fro") unsupported({"a matrix norm that needs singular values"});
  const bool has_order = c.has(1) && c.text(1).empty();
  if (has_order && c.name() != "norm" && axes.size() == 2) return norm_of_matrices(c, c.real(1));
  return vector_norm(c.input(), has_order ? c.real(1) : 2, axes, axes_after(c));
}

Proxy log_sum_exp(auto& c) {
  const Proxy x = c.input();
  const Ints axes = c.reduced_axes();
  const Proxy peak = peak_along(x, axes);
  const Proxy shift = where(is_infinite(peak), 0, peak);
  return squeeze(log(sum(exp(x - shift), axes, Axes::kept)) + shift, c.flag("keepdim") ? Ints() : axes);
}

Proxy product_of_elements(auto& c) {
  const auto [x, axis] = lines_of(c);
  const Proxy found = cast(emit("prod.dim_int", {accumulating(x), axis, true}), x.dtype());
  return c.flag("keepdim") && c.first_rank() != 0 ? found : squeeze(found, {axis});
}

Proxy sum_to_size(auto& c) {
  const Proxy x = c.tensor(0);
  const Shape shape = c.numbers("size");
  if (has_shape(x, shape)) return x;
  Ints axes;
  for (const std::int64_t axis : all_axes(x)) {
    const std::int64_t own = axis - (x.rank() - shape.count());
    if (own < 0 || shape[own] == 1) axes.push_back(axis);
  }
  return reshape(sum(x, axes, Axes::kept), shape);
}

/// Twice the areas between neighbouring points.
Proxy doubled_trapezoids(auto& c) {
  const Proxy y = c.wrapping(0);
  const std::int64_t axis = c.axis();
  const Proxy heights = slice(y, axis, 1, to_the_end) + slice(y, axis, 0, -1);
  if (!c.has("x")) return heights * c.input("dx");
  const Proxy x = c.wrapping("x");
  return heights *
         aten("diff", {x.rank() == 1 ? along(x, axis, y.rank()) : in_rank(x, y.rank()), 1, x.rank() == 1 ? 0 : axis});
}

template <class C>
void add_reductions(FormulaTable<C>& table) {
  table.add("max amax", [](C& c) { return reduce("amax", c.input(), c.reduced_axes(), axes_after(c)); });
  table.add("min amin", [](C& c) { return reduce("amin", c.input(), c.reduced_axes(), axes_after(c)); });
  table.add("aminmax", [](C& c) {
    return Proxies{reduce("amin", c.input(), c.reduced_axes(), axes_after(c)),
                   reduce("amax", c.input(), c.reduced_axes(), axes_after(c))};
  });
  table.add(
      "var var.dim var.correction std std.dim std.correction var_mean var_mean.dim var_mean.correction std_mean "
      "std_mean.dim std_mean.correction",
      widens, variance<C>);
  table.add("linalg_vector_norm", widens | complex_too, norm_of_elements<C>);
  table.add(
      "linalg_norm linalg_norm.ord_str linalg_matrix_norm linalg_matrix_norm.str_ord norm.Scalar norm.ScalarOpt_dim "
      "norm.ScalarOpt_dtype norm.ScalarOpt_dim_dtype",
      complex_too, norm<C>);
  table.add("frobenius_norm.dim", complex_too,
            [](C& c) { return vector_norm(c.input(), 2, c.reduced_axes(), axes_after(c)); });
  table.add("cumsum", to_int64 | complex_too,
            [](C& c) { return c.first_rank() == 0 ? c.input() : cast(running_sum(c.input(), c.axis()), c.dtype()); });
  table.add("cumprod logcumsumexp", to_int64 | widens, [](C& c) {
    return c.first_rank() == 0 ? c.input() : cast(emit(c.name(), {accumulating(c.input()), c.axis()}), c.dtype());
  });
  table.add("cummax cummin", [](C& c) {
    if (c.first_rank() == 0) return Proxies{c.input(), scalar(c, 0, int64)};
    return c.recorder().emit(c.signature().op, {c.input(), c.axis()});
  });

  table.add("sum sum.dim_IntList prims::sum", to_int64 | complex_too, [](C& c) {
    return cast(sum(c.input(), c.reduced_axes(c.has("dims") ? "dims" : "dim"), axes_after(c)), c.dtype());
  });
  table.add("mean", complex_too, [](C& c) { return mean(c.input(), c.reduced_axes()); });
  table.add("mean.dim", widens | complex_too, [](C& c) {
    return sum(c.input(), c.reduced_axes(), axes_after(c)) / count_along(c.input(), c.reduced_axes());
  });
  table.add("nansum nanmean", to_int64 | widens, [](C& c) {
    const Proxy is_missing = is_nan(c.tensor(0));
    const Proxy total =
        cast(sum(where(is_missing, scalar(c, 0, c.dtype()), c.input()), c.reduced_axes(), axes_after(c)), c.dtype());
    return c.name() == "nansum" ? total : total / cast(sum(~is_missing, c.reduced_axes(), axes_after(c)), c.dtype());
  });
  table.add("sum_to_size", complex_too, sum_to_size<C>);
  table.add("prod prod.dim_int", to_int64, product_of_elements<C>);
  table.add("count_nonzero count_nonzero.dim_IntList",
            [](C& c) { return sum(c.tensor(0, boolean), c.reduced_axes()); });
  table.add("any any.dim any.dims all all.dim all.dims", [](C& c) {
    const Ints axes = c.has("dim") ? c.axes() : c.reduced_axes();
    const Proxy found =
        c.name() == "all" ? all_of(c.input(), axes, axes_after(c)) : any_of(c.input(), axes, axes_after(c));
    return cast(found, c.dtype() == ScalarType::BYTE ? c.dtype() : boolean);
  });
  table.add("logsumexp", real_math, log_sum_exp<C>);
  table.add("trapezoid.x", real_math | complex_too, [](C& c) { return sum(doubled_trapezoids(c), {c.axis()}) / 2; });
  table.add("trapezoid.dx", real_math | complex_too, [](C& c) {
    const Proxy y = c.wrapping(0);
    const Proxy ends = slice(y, c.axis(), 0, 1) + slice(y, c.axis(), -1, to_the_end);
    return (sum(y, {c.axis()}) - sum(ends, {c.axis()}) * 0.5) * c.input("dx");
  });
  table.add("cumulative_trapezoid.x cumulative_trapezoid.dx", real_math | complex_too,
            [](C& c) { return running_sum(doubled_trapezoids(c), c.axis()) / 2; });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
