// Batch, layer, group, instance and weight normalization.
#pragma once

#include <cstdint>
#include <limits>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

template <class = void>
Proxy inverse_deviation(Proxy variance, double epsilon) {
  return aten("rsqrt", {variance + epsilon});
}

/// Applies the optional `weight` and `bias`, whose axes stand from `axis` on.
Proxy with_affine(auto& c, Proxy x, std::int64_t axis) {
  if (c.has("weight")) x = x * along(c.tensor("weight", x.dtype()), axis, x.rank());
  return c.has("bias") ? x + along(c.tensor("bias", x.dtype()), axis, x.rank()) : x;
}

/// A call of `batch_norm` in inference mode, with the given statistics.
Proxy batch_normalized(auto& c, Proxy average, Proxy variance) {
  return aten("batch_norm", {c.tensor(0), c["weight"], c["bias"], average, variance, false, 0.0, c["eps"], false});
}

/// The factor and the shift depend only on weights, so that an engine can work them out once.
Proxy by_running_statistics(auto& c) {
  Proxy factor = inverse_deviation(c.input("running_var"), c.real("eps"));
  if (c.has("weight")) factor = factor * c.input("weight");
  const Proxy moved = c.input("running_mean") * factor;
  const Proxy x = c.input();
  return x * along(factor, 1, x.rank()) + along(c.has("bias") ? c.input("bias") - moved : -moved, 1, x.rank());
}

/// The output, the mean and inverse deviation of the batch, and the running mean and variance.
Proxies by_batch_statistics(auto& c) {
  const Proxy x = c.input();
  const Ints axes = other_axes({1}, x.rank());
  const Moments batch = moments(x, axes);
  const Proxy average = squeeze(batch.mean, axes);
  const Proxy variance = squeeze(batch.variance, axes);
  Proxies results{batch_normalized(c, average, variance), average, inverse_deviation(variance, c.real("eps"))};
  if (!c.has("running_mean")) return results;
  const Proxy count = scalar(c, count_along(x, axes), x.dtype());
  const auto updated = [&](const char* name, Proxy of_batch) {
    const Proxy moved = c.input(name) * (1 - c.real("momentum")) + of_batch * c.real("momentum");
    return c.facts().may_be_zero(count_along(x, axes)) ? where(eq(count, 0), c.input(name), moved) : moved;
  };
  return chained(results, {updated("running_mean", average), updated("running_var", variance * (count / (count - 1)))});
}

Proxies batch_norm(auto& c) {
  const bool trains = c.flag("training") || c.name().starts_with("_batch_norm_with_update");
  if (!trains && c.name() == "batch_norm") return {by_running_statistics(c)};
  const Proxy none = full(c, Shape(1, 0), 0, c.dtype());
  Proxies all{c.input(), none, none, c.optional("running_mean"), c.optional("running_var")};
  if (c.first_rank() >= 2) {  // PyTorch lets an empty tensor without channels pass.
    all = trains ? by_batch_statistics(c) : all.spliced(0, 1, {batch_normalized(c, all[3], all[4])});
  }
  if (c.name().starts_with("_batch_norm_"))
    all = all.spliced(3, 3, {full(c, Shape(1, 0), 0, ScalarType::BYTE)});  // cuDNN's reserve.
  return all.before(std::ssize(c.signature().results));
}

/// Over the axes from `first` on.
Proxy standardized(auto& c, std::int64_t first) {
  const Moments found = moments(c.input(), axes_between(first, c.first_rank()));
  return found.centered * inverse_deviation(found.variance, c.real("eps"));
}

std::int64_t first_normalized_axis(const auto& c) { return c.first_rank() - c.numbers("normalized_shape").count(); }

/// `dtype` is the one that an RMS norm computes in.
double rms_epsilon(const auto& c, ScalarType dtype) {
  return c.real("eps",
                dtype == float64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon());
}

Proxies rms_norm(auto& c) {
  const Proxy x = c.input();
  const std::int64_t first = first_normalized_axis(c);
  const Proxy factor =
      inverse_deviation(mean(x * x, axes_between(first, x.rank()), Axes::kept), rms_epsilon(c, x.dtype()));
  return {with_affine(c, x * factor, first), factor};
}

/// `x` with the axes batch, group, and all that a group has.
template <class = void>
Proxy in_groups(Proxy x, const Expr& groups) {
  return reshape(x, {x.size(0), groups, quotient(x.size(1), groups) * product(x.shape().from(2))});
}

Proxy group_norm(auto& c) {
  const Proxy x = c.input();
  const Proxy none;
  const Proxy normal =
      aten("instance_norm", {in_groups(x, c.number("num_groups")), none, none, none, none, true, 0.0, c["eps"], false});
  return with_affine(c, reshape(normal, x.shape()), 1);
}

Proxies native_group_norm(auto& c) {
  const Moments found = moments(in_groups(c.input(), c.number("group")), {2});
  return {aten("group_norm", {c[0], c["group"], c["weight"], c["bias"], c["eps"]}), squeeze(found.mean, {2}),
          squeeze(inverse_deviation(found.variance, c.real("eps")), {2})};
}

Proxies weight_norm(auto& c) {
  const Proxy v = c.input("v");
  const std::int64_t axis = c.integer("dim");
  const Proxy lengths =
      vector_norm(v, 2, other_axes(axis == -1 ? Ints() : Ints(1, axis_of(v, axis)), v.rank()), Axes::kept);
  return {v * (c.input("g") / lengths), lengths};
}

template <class C>
void add_normalization(FormulaTable<C>& table) {
  table.add(
      "batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit.no_stats "
      "_native_batch_norm_legit_no_training _native_batch_norm_legit_functional _batch_norm_no_update "
      "_batch_norm_with_update_functional",
      widens | keeps_format, batch_norm<C>);
  table.add("instance_norm", widens, [](C& c) {
    if (!c.flag("use_input_stats")) return batch_normalized(c, c.tensor("running_mean"), c.tensor("running_var"));
    return with_affine(c, standardized(c, 2), 1);
  });
  table.add("layer_norm", widens,
            [](C& c) { return with_affine(c, standardized(c, first_normalized_axis(c)), first_normalized_axis(c)); });
  table.add("native_layer_norm", widens, [](C& c) {
    const Moments found = moments(c.input(), axes_between(first_normalized_axis(c), c.first_rank()));
    return Proxies{aten("layer_norm", {c[0], c[1], c["weight"], c["bias"], c["eps"]}), found.mean,
                   inverse_deviation(found.variance, c.real("eps"))};
  });
  table.add("rms_norm _fused_rms_norm", widens | keeps_layout, rms_norm<C>);
  table.add("group_norm", keeps_format, group_norm<C>);
  table.add("native_group_norm", widens | keeps_format, native_group_norm<C>);
  table.add("_weight_norm _weight_norm_interface", weight_norm<C>);
  table.add("renorm", [](C& c) {
    const Proxy size = vector_norm(c.input(), c.real("p"), other_axes({c.axis()}, c.first_rank()), Axes::kept);
    return where(lt(c["maxnorm"], size), c.input() * (c.number("maxnorm") / (size + 1e-7)), c.input());
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
