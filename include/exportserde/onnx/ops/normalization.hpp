// Lowerings of batch, layer, group, instance and weight normalization.
#pragma once

#include <cstdint>
#include <limits>

#include "exportserde/onnx/ops/reduction.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The argument, or else a vector of `fill` with an item for each channel.
Val per_channel(auto& c, const char* name, double fill) {
  return c.has(name) ? c.tensor(name) : full(c, {c.tensor(0).size(1)}, fill, precise_dtype(c.dtype()));
}

/// Applies the optional `weight` and `bias`, which have an item for each channel.
Val with_channel_affine(auto& c, Val x) {
  if (c.has("weight")) x = x * along(c.input("weight"), 1, x.rank());
  return c.has("bias") ? x + along(c.input("bias"), 1, x.rank()) : x;
}

template <class = void>
Val inverse_deviation(Val variance, double epsilon) {
  return apply("Reciprocal", {square_root(variance + epsilon)});
}

/// By the given statistics. `BatchNormalization` may mix three dtypes, but ONNX Runtime takes one.
Val batch_normalized(auto& c, Val mean, Val variance) {
  Vals inputs{c.input(), per_channel(c, "weight", 1), per_channel(c, "bias", 0), mean, variance};
  const ScalarType dtype = promoted(c.has("weight") ? promoted(c.dtype(), inputs[1].dtype()) : c.dtype(), mean.dtype());
  for (Val& input : inputs) input = cast(input, dtype);
  return c.graph().op("BatchNormalization", inputs, {{"epsilon", c.real("eps")}}, inputs[0]->type);
}

Val batch_norm_inference(auto& c) { return batch_normalized(c, c.tensor("running_mean"), c.tensor("running_var")); }

/// The results are those of `_native_batch_norm_legit_functional`: the output, the mean and inverse deviation of the
/// batch, and the running mean and variance. The statistics of training are written out, since in that mode ONNX
/// Runtime's `BatchNormalization` overwrites its inputs, so that each call would start from other ones.
Vals batch_norm(auto& c) {
  if (!c.flag("training")) {
    const auto empty = [&](std::size_t i) {
      return c.needs(i) && c.shape(i) == Shape(1, 0) ? full(c, {0}, 0, c.dtype(i)) : Val();
    };
    return {batch_norm_inference(c), empty(1), empty(2), c.tensor("running_mean"), c.tensor("running_var")};
  }
  const auto x = c.tensor(0, precise_dtype(c.dtype()));
  const Ints axes = other_axes({1}, x.rank());
  const Moments batch = moments(x, axes);
  const Val mean = squeeze(batch.mean, axes);
  const Val variance = squeeze(batch.variance, axes);
  const Vals results{batch_normalized(c, mean, variance), mean, inverse_deviation(variance, c.real("eps"))};
  if (!c.has("running_mean")) return results;
  const auto count = scalar(c, count_along(x, axes), x.dtype());
  const auto updated = [&](const char* name, Val of_batch) {
    const auto running = c.tensor(name, x.dtype());
    const auto moved = running * (1 - c.real("momentum")) + of_batch * c.real("momentum");
    return c.graph().may_be_zero(count_along(x, axes)) ? where(eq(count, 0), running, moved) : moved;
  };
  return chained(results, {updated("running_mean", mean), updated("running_var", variance * (count / (count - 1)))});
}

Vals layer_norm(auto& c) {
  const auto x = c.input();
  const std::int64_t first = x.rank() - c.numbers("normalized_shape").count();
  const auto scale = c.has("weight") ? c.input("weight") : full(c, x.shape().from(first), 1, x.dtype());
  const Moments found = moments(cast(x, precise_dtype(x.dtype())), axes_between(first, x.rank()));
  return {c.graph().op("LayerNormalization", {x, scale, c.optional("bias")},
                       {{"axis", first}, {"epsilon", c.real("eps")}}, x->type),
          found.mean, inverse_deviation(found.variance, c.real("eps"))};
}

Vals rms_norm(auto& c) {
  const auto x = c.tensor(0, precise_dtype(c.dtype()));
  const Ints axes = axes_between(x.rank() - c.numbers("normalized_shape").count(), x.rank());
  const double least =
      x.dtype() == float32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const auto deviation = square_root(reduce("Mean", x * x, axes, true) + c.real("eps", least));
  return {c.has("weight") ? x / deviation * c.tensor("weight", x.dtype()) : x / deviation, 1 / deviation};
}

template <class = void>
Val instance_normalized(Val x, Val scale, Val bias, double epsilon) {
  return x.graph().op("InstanceNormalization", {x, cast(scale, x.dtype()), cast(bias, x.dtype())},
                      {{"epsilon", epsilon}}, x->type);
}

/// `x` with the axes batch, group, and all that a group has.
template <class = void>
Val in_groups(Val x, std::int64_t groups) {
  return reshape(x, {x.size(0), groups, quotient(x.size(1), groups) * product(x.shape().from(2))});
}

/// Not by `GroupNormalization`, whose meaning changed in opset 21.
Vals group_norm(auto& c) {
  const auto x = c.input();
  const std::int64_t groups = c.integer(c.has("group") ? "group" : "num_groups");
  const auto grouped = in_groups(x, groups);
  const auto normal =
      instance_normalized(grouped, full(c, {groups}, 1, x.dtype()), full(c, {groups}, 0, x.dtype()), c.real("eps"));
  const Moments found = moments(cast(grouped, precise_dtype(x.dtype())), {2});
  return {with_channel_affine(c, reshape(normal, x.shape())), squeeze(found.mean, {2}),
          squeeze(inverse_deviation(found.variance, c.real("eps")), {2})};
}

Val weight_norm(auto& c) {
  const auto v = c.input("v");
  const std::int64_t axis = c.integer("dim");
  const Ints axes = other_axes(axis == -1 ? Ints() : Ints{wrapped_axis(axis, v.rank())}, v.rank());
  return v * (c.input("g") / vector_norm(v, 2, axes, true));
}

template <class C>
void add_normalization(Table<C>& table) {
  table.add(
      "batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit.no_stats "
      "_native_batch_norm_legit_no_training _native_batch_norm_legit_functional _batch_norm_no_update",
      batch_norm<C>);
  table.add("instance_norm", [](C& c) {
    if (!c.flag("use_input_stats")) return batch_norm_inference(c);
    return instance_normalized(c.input(), per_channel(c, "weight", 1), per_channel(c, "bias", 0), c.real("eps"));
  });
  table.add("layer_norm native_layer_norm", layer_norm<C>);
  table.add("rms_norm _fused_rms_norm", rms_norm<C>);
  table.add("group_norm native_group_norm", group_norm<C>);
  table.add("_weight_norm _weight_norm_interface", weight_norm<C>);
  table.add("renorm", [](C& c) {
    const auto size = vector_norm(c.input(), c.real("p"), other_axes({c.axis()}, c.rank()), true);
    return where(lt(c.real("maxnorm"), size), c.input() * (c.real("maxnorm") / (size + 1e-7)), c.input());
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
