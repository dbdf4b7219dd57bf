// Lowerings of the common loss functions.
#pragma once

#include <cstdint>

#include "exportserde/onnx/ops/reduction.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// PyTorch's numbers for what becomes of the losses of the elements.
inline constexpr std::int64_t keep_losses = 0;
inline constexpr std::int64_t mean_loss = 1;

Val reduced_loss(auto& c, Val losses) {
  const Ints axes = axes_between(0, losses.rank());
  if (c.integer("reduction") == keep_losses) return losses;
  return c.integer("reduction") == mean_loss ? mean_over(losses, axes, false) : reduce("Sum", losses, axes);
}

/// The loss and the total weight, for a class in each place of `target`.
Vals class_loss(auto& c, Val log_chances, double smoothing) {
  const std::int64_t axis = log_chances.rank() == 1 ? 0 : 1;
  const auto target = c.tensor("target", int64);
  const auto counts = ~eq(target, c.number("ignore_index"));
  const auto classes = where(counts, target, 0);
  const auto weighted =
      c.has("weight") ? log_chances * along(c.input("weight"), axis, log_chances.rank()) : log_chances;
  auto picked = squeeze(gather_elements(weighted, axis, unsqueeze(classes, {axis})), {axis});
  if (smoothing > 0) picked = picked * (1 - smoothing) + reduce("Mean", weighted, {axis}) * smoothing;
  const auto losses = where(counts, -picked, 0);
  const Ints all = axes_between(0, losses.rank());
  const auto weights =
      c.has("weight") ? where(counts, gather(c.input("weight"), 0, classes), 0) : cast(counts, c.dtype());
  const auto total = reduce("Sum", weights, all);
  if (c.integer("reduction") == keep_losses) return {losses};
  return {c.integer("reduction") == mean_loss ? reduce("Sum", losses, all) / total : reduce("Sum", losses, all), total};
}

Val cross_entropy(auto& c) {
  const std::int64_t axis = c.input().rank() == 1 ? 0 : 1;
  auto log_chances = log_softmax(c.input(), axis);
  const double smoothing = c.real("label_smoothing");
  if (!is_real(c.tensor("target").dtype())) return class_loss(c, log_chances, smoothing)[0];
  const auto target =
      c.input("target") * (1 - smoothing) + scalar(c, Expr::real(smoothing), c.dtype()) / log_chances.size(axis);
  if (c.has("weight")) log_chances = log_chances * along(c.input("weight"), axis, log_chances.rank());
  return reduced_loss(c, -reduce("Sum", log_chances * target, {axis}));
}

Val binary_cross_entropy(auto& c) {
  const auto x = c.input();
  const auto target = c.input("target");
  const bool takes_logits = c.name().ends_with("logits");
  const auto surprise = [&](bool is_true) {
    constexpr double least_log = -100;
    if (takes_logits) return apply("Softplus", {is_true ? -x : x});
    return -maximum(apply("Log", {is_true ? x : 1 - x}), least_log);
  };
  const auto positive = c.has("pos_weight") ? target * c.input("pos_weight") : target;
  const auto losses = positive * surprise(true) + (1 - target) * surprise(false);
  return reduced_loss(c, c.has("weight") ? losses * c.input("weight") : losses);
}

Val distance_loss(auto& c) {
  const auto gap = magnitude(c.input(0) - c.input(1));
  const double bend = c.real("beta", c.real("delta", 0));
  if (c.name() == "mse_loss") return reduced_loss(c, gap * gap);
  if (bend == 0) return reduced_loss(c, gap);
  const auto huber = where(lt(gap, bend), gap * gap * 0.5, (gap - bend / 2) * bend);
  return reduced_loss(c, c.name() == "huber_loss" ? huber : huber / bend);
}

template <class C>
void add_losses(Table<C>& table) {
  table.add("mse_loss l1_loss smooth_l1_loss huber_loss", distance_loss<C>);
  table.add("nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward",
            [](C& c) { return class_loss(c, c.input(), 0); });
  table.add("cross_entropy_loss", cross_entropy<C>);
  table.add("binary_cross_entropy binary_cross_entropy_with_logits", binary_cross_entropy<C>);
  table.add("kl_div", [](C& c) {
    const auto target = c.input("target");
    if (c.flag("log_target")) return reduced_loss(c, apply("Exp", {target}) * (target - c.input()));
    return reduced_loss(c, where(eq(target, 0), 0, target * apply("Log", {target})) - target * c.input());
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
