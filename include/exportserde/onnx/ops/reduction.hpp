// Lowerings of sums, extremes, moments and norms over axes.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "exportserde/onnx/ops/binary.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Whether any element is true; with `is_all`, whether all are. Both are well defined where there is none.
template <class = void>
Val any_or_all(Val x, const Ints& axes, bool keeps_axes, bool is_all) {
  const Val truth = cast(x, boolean);
  const Val count = reduce("Sum", cast(is_all ? ~truth : truth, int64), axes, keeps_axes);
  return is_all ? eq(count, 0) : lt(0, count);
}

/// `kind` is `Max` or `Min`. A NaN is the result, as in PyTorch; ONNX leaves that open.
template <class = void>
Val reduce_extreme(std::string_view kind, Val x, const Ints& axes, bool keeps_axes) {
  const Val extremes = reduce(kind, x, axes, keeps_axes);
  if (!is_real(x.dtype()) || axes.empty()) return extremes;
  return extremes + reduce("Sum", only_nans(x), axes, keeps_axes);
}

/// The mean of no elements is NaN. ONNX leaves that open, and ONNX Runtime gives 0.
template <class = void>
Val mean_over(Val x, const Ints& axes, bool keeps_axes) {
  const Expr count = count_along(x, axes);
  if (!x.graph().may_be_zero(count)) return reduce("Mean", x, axes, keeps_axes);
  return cast(reduce("Sum", cast(x, precise_dtype(x.dtype())), axes, keeps_axes) / count, x.dtype());
}

struct Moments {
  Val mean;
  Val centered;
  Val variance;
};

/// With the axes kept, and no correction.
template <class = void>
Moments moments(Val x, const Ints& axes) {
  const Val mean = mean_over(x, axes, true);
  const Val centered = x - mean;
  return {mean, centered, mean_over(centered * centered, axes, true)};
}

Vals variance(auto& c) {
  const auto x = c.tensor(0, precise_dtype(c.dtype()));
  const Ints axes = c.reduced_axes();
  const Moments found = moments(x, axes);
  const double correction = c.has("unbiased") ? c.real("unbiased") : c.real("correction", 1);
  const auto count = scalar(c, count_along(x, axes), x.dtype());
  const Val corrected = correction == 0 ? found.variance : found.variance * (count / maximum(count - correction, 0));
  const Ints dropped = c.flag("keepdim") ? Ints() : axes;
  return {squeeze(c.name().starts_with("std") ? square_root(corrected) : corrected, dropped),
          squeeze(found.mean, dropped)};
}

/// The powers of halves are summed in float32, as in PyTorch, since they would soon overflow.
template <class = void>
Val vector_norm(Val x, double order, const Ints& axes, bool keeps_axes) {
  if (is_half(x.dtype())) return cast(vector_norm(cast(x, float32), order, axes, keeps_axes), x.dtype());
  if (order == 0) return reduce("Sum", cast(~eq(x, 0), x.dtype()), axes, keeps_axes);
  if (axes.empty()) return magnitude(x);
  if (order == 2) return reduce("L2", x, axes, keeps_axes);
  if (order == 1) return reduce("Sum", magnitude(x), axes, keeps_axes);
  if (std::isinf(order)) return reduce_extreme(order > 0 ? "Max" : "Min", magnitude(x), axes, keeps_axes);
  return apply("Pow", {reduce("Sum", apply("Pow", {magnitude(x), order}), axes, keeps_axes), 1 / order});
}

/// The order is the second argument. For a matrix, only the Frobenius norm is that of its elements.
Val norm(auto& c) {
  const Ints axes = c.reduced_axes();
  const bool is_named = c.has(1) && c.operand(1).argument->is(as_string);
  const bool is_of_matrix =
      c.name() == "linalg_matrix_norm" || (c.name() == "linalg_norm" && c.has(1) && axes.size() == 2);
  if (is_named ? c.text(1) != "fro" : is_of_matrix) unsupported({"a matrix norm other than Frobenius"});
  return vector_norm(c.input(), is_named ? 2 : c.real(1, 2), axes, c.flag("keepdim"));
}

template <class = void>
Val log_sum_exp(Val x, const Ints& axes, bool keeps_axes) {
  const Val peak = reduce("Max", x, axes, true);
  const Val shift = where(is_infinite(peak), 0, peak);
  const Val result = apply("Log", {reduce("Sum", apply("Exp", {x - shift}), axes, true)}) + shift;
  return keeps_axes ? result : squeeze(result, axes);
}

/// For doubles, the `LogSoftmax` of ONNX Runtime 1.26 gives numbers where a row has a NaN.
template <class = void>
Val log_softmax(Val x, std::int64_t axis) {
  if (x.dtype() != float64) return apply("LogSoftmax", {x}, {{"axis", axis}});
  const Val shifted = x - reduce("Max", x, {axis}, true);
  return shifted - apply("Log", {reduce("Sum", apply("Exp", {shifted}), {axis}, true)});
}

/// The results of `step(so_far, item)` along an axis, from `first` on.
template <class = void>
Val accumulate(Val x, std::int64_t axis, const Expr& first, FunctionRef<Val(Val, Val)> step) {
  if (x.rank() == 0 || product(x.shape()) == 0) return x;
  const Val start = full(x.graph(), shape_with(x, axis, {}), first, x.dtype());
  return scan({start}, x, axis, [&](const Vals& given) { return Vals(2, step(given[0], given[1])); });
}

/// Among equal extremes the index is that of the last.
Vals running_extreme(auto& c) {
  const auto x = c.input();
  if (x.rank() == 0) return {x, scalar(c, 0)};
  const bool is_max = c.name() == "cummax";
  const auto larger = [](Val a, Val b) { return maximum(a, b); };
  const auto better = [&](Val a, Val b) { return is_max ? maximum(a, b) : minimum(a, b); };
  const auto values = accumulate(x, c.axis(), extreme(x.dtype(), !is_max), better);
  const auto places = where(eq(x, values) | is_nan(x), along(iota(c, x.size(c.axis())), c.axis(), x.rank()), 0);
  return {values, accumulate(places, c.axis(), 0, larger)};
}

Val sum_to_size(auto& c) {
  const auto x = c.input();
  Ints axes;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t own = axis - (x.rank() - c.rank());
    if (own < 0 || c.shape()[own] == 1) axes.push_back(axis);
  }
  return reshape(reduce("Sum", x, axes, true), c.shape());
}

template <class C>
void add_reductions(Table<C>& table) {
  table.add_aliases("special_logsumexp=logsumexp");
  table.add_linear("sum sum.dim_IntList prims::sum", [](C& c) {
    return reduce("Sum", c.input(), c.reduced_axes(c.has("dims") ? "dims" : "dim"), c.flag("keepdim"));
  });
  table.add_linear("mean mean.dim", [](C& c) { return mean_over(c.input(), c.reduced_axes(), c.flag("keepdim")); });
  table.add("prod prod.dim_int", [](C& c) { return reduce("Prod", c.input(), c.reduced_axes(), c.flag("keepdim")); });
  table.add("nansum nanmean", [](C& c) {
    const auto is_missing = is_nan(c.tensor(0));
    const auto total = reduce("Sum", where(is_missing, 0, c.input()), c.reduced_axes(), c.flag("keepdim"));
    if (c.name() == "nansum") return total;
    return total / reduce("Sum", cast(~is_missing, c.dtype()), c.reduced_axes(), c.flag("keepdim"));
  });
  table.add("sum_to_size", sum_to_size<C>);
  table.add("max amax min amin", [](C& c) {
    return reduce_extreme(c.name().ends_with("max") ? "Max" : "Min", c.input(), c.reduced_axes(), c.flag("keepdim"));
  });
  table.add("aminmax", [](C& c) {
    const auto of = [&](const char* kind) {
      return reduce_extreme(kind, c.input(), c.reduced_axes(), c.flag("keepdim"));
    };
    return Vals{of("Min"), of("Max")};
  });
  table.add("any any.dim any.dims all all.dim all.dims", [](C& c) {
    return any_or_all(c.tensor(0), c.has("dim") ? c.axes() : c.reduced_axes(), c.flag("keepdim"), c.name() == "all");
  });
  table.add("count_nonzero count_nonzero.dim_IntList",
            [](C& c) { return reduce("Sum", cast(c.tensor(0, boolean), int64), c.reduced_axes()); });
  table.add(
      "var var.dim var.correction std std.dim std.correction var_mean var_mean.dim var_mean.correction std_mean "
      "std_mean.dim std_mean.correction",
      variance<C>);
  table.add(
      "linalg_vector_norm linalg_norm linalg_norm.ord_str linalg_matrix_norm.str_ord norm.Scalar norm.ScalarOpt_dim "
      "norm.ScalarOpt_dtype norm.ScalarOpt_dim_dtype",
      norm<C>);
  table.add("frobenius_norm.dim", [](C& c) { return vector_norm(c.input(), 2, c.reduced_axes(), c.flag("keepdim")); });
  table.add("logsumexp", [](C& c) { return log_sum_exp(c.input(), c.reduced_axes(), c.flag("keepdim")); });
  table.add_linear("cumsum", [](C& c) { return c.rank() == 0 ? c.input() : running_sum(c.input(), c.axis()); });
  table.add("cumprod", [](C& c) {
    return accumulate(cast(c.input(), precise_dtype(c.dtype())), c.axis(), 1, [](Val a, Val b) { return a * b; });
  });
  table.add("logcumsumexp", [](C& c) {
    return accumulate(c.input(), c.axis(), Expr::real(-infinity), [](Val a, Val b) { return log_add_exp(a, b); });
  });
  table.add("cummax cummin", running_extreme<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
