// The loss functions.
#pragma once

#include <cstdint>
#include <numbers>

#include "exportserde/decompose/activation.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// PyTorch's numbers for what becomes of the losses of the elements.
inline constexpr std::int64_t keep_losses = 0;
inline constexpr std::int64_t mean_loss = 1;

Proxy reduced_loss(auto& c, Proxy losses) {
  if (c.integer("reduction") == keep_losses) return losses;
  return c.integer("reduction") == mean_loss ? mean(losses, all_axes(losses)) : sum(losses, all_axes(losses));
}

/// The loss and the total weight, for a class in each place of `target`.
Proxies class_loss(auto& c, Proxy log_chances, double smoothing) {
  const std::int64_t axis = log_chances.rank() == 1 ? 0 : 1;
  const Proxy target = reshape(c.tensor("target", int64), shape_with(log_chances, axis, {}));
  const Proxy counts = ~eq(target, c["ignore_index"]);
  const Proxy classes = where(counts, target, 0);
  const Proxy weighted =
      c.has("weight") ? log_chances * along(c.input("weight"), axis, log_chances.rank()) : log_chances;
  Proxy picked = squeeze(gather(weighted, axis, unsqueeze(classes, {axis})), {axis});
  if (smoothing > 0) picked = picked * (1 - smoothing) + mean(weighted, {axis}) * smoothing;
  const Proxy losses = where(counts, -picked, 0);
  const Proxy weights =
      c.has("weight") ? where(counts, take(c.input("weight"), 0, classes), 0) : cast(counts, c.dtype());
  const Proxy total = sum(weights, all_axes(losses));
  if (c.integer("reduction") == keep_losses) return {losses, axis == 0 ? total : scalar(c, 0, c.dtype())};
  return {c.integer("reduction") == mean_loss ? sum(losses, all_axes(losses)) / total : sum(losses, all_axes(losses)),
          total};
}

Proxy cross_entropy(auto& c) {
  const std::int64_t axis = c.first_rank() == 1 ? 0 : 1;
  Proxy log_chances = log_softmax(c.input(), axis);
  const double smoothing = c.real("label_smoothing");
  if (!is_real(c.tensor("target").dtype())) return class_loss(c, log_chances, smoothing)[0];
  const Proxy target = c.input("target") * (1 - smoothing) + scalar(c, smoothing, c.dtype()) / log_chances.size(axis);
  if (c.has("weight")) log_chances = log_chances * along(c.input("weight"), axis, log_chances.rank());
  return reduced_loss(c, -sum(log_chances * target, {axis}));
}

Proxy binary_cross_entropy(auto& c) {
  constexpr double least_log = -100;
  const Proxy x = c.input();
  const Proxy target = c.input("target");
  const bool takes_logits = c.name().ends_with("logits");
  const Proxy if_true = takes_logits ? softplus(-x) : -maximum(log(x), least_log);
  const Proxy if_false = takes_logits ? softplus(x) : -maximum(log(1 - x), least_log);
  const Proxy losses =
      (c.has("pos_weight") ? target * c.input("pos_weight") : target) * if_true + (1 - target) * if_false;
  return reduced_loss(c, c.has("weight") ? losses * c.input("weight") : losses);
}

Proxy distance_loss(auto& c) {
  const Proxy gap = magnitude(c.input(0) - c.input(1));
  const double bend = c.real("beta", c.real("delta", 0));
  if (c.name() == "mse_loss") return reduced_loss(c, gap * gap);
  if (bend == 0) return reduced_loss(c, gap);
  const Proxy huber = where(lt(gap, bend), gap * gap * 0.5, (gap - bend / 2) * bend);
  return reduced_loss(c, c.name() == "huber_loss" ? huber : huber / bend);
}

/// With `full`, it adds Stirling's approximation of the logarithm of `target!`.
Proxy poisson_loss(auto& c) {
  const Proxy x = c.wrapping(0);
  const Proxy target = c.wrapping("target");
  const Proxy losses = c.flag("log_input") ? exp(x) - target * x : x - target * log(x + c.real("eps"));
  if (!c.flag("full")) return reduced_loss(c, losses);
  const Proxy stirling = target * log(target) - target + 0.5 * log(2 * std::numbers::pi * target);
  return reduced_loss(c, losses + where(le(target, 1), 0, stirling));
}

Proxy cosine_embedding_loss(auto& c) {
  constexpr double least_square = 1e-12;
  const Ints last(1, c.first_rank() - 1);
  const auto dot = [&](int a, int b) { return cast(sum(c.wrapping(a) * c.wrapping(b), last), c.dtype()); };
  const Proxy cosine = dot(0, 1) / sqrt((dot(0, 0) + least_square) * (dot(1, 1) + least_square));
  const Proxy target = c.tensor("target");
  return reduced_loss(
      c, where(eq(target, 1), 1 - cosine, where(eq(target, -1), maximum(cosine - c.real("margin"), 0), 0)));
}

Proxy triplet_margin_loss(auto& c) {
  const auto distance = [&](int a, int b) {
    return aten("pairwise_distance", {c.wrapping(a), c.wrapping(b), c["p"], c["eps"]});
  };
  const Proxy apart = c.flag("swap") ? minimum(distance(0, 2), distance(1, 2)) : distance(0, 2);
  return reduced_loss(c, maximum(c.real("margin") + distance(0, 1) - apart, 0));
}

Proxy multi_margin_loss(auto& c) {
  const Proxy x = in_rank(c.input(), 2);
  const Proxy target = reshape(c.tensor("target"), {x.size(0), 1});
  const Proxy margins = c.number("margin") - gather(x, 1, target) + x;
  Proxy losses = power(margins, c["p"]);
  if (c.has("weight")) losses = losses * take(with_an_axis(c.input("weight")), 0, target);
  const Proxy rows = sum(where(~eq(iota(c, x.size(1)), target) & lt(0, margins), losses, 0), {1}) / x.size(1);
  return reduced_loss(c, c.tensor("target").rank() == 0 ? reshape(rows, {}) : rows);
}

/// The targets of a row end at its first negative one.
Proxies multilabel_margin_loss(auto& c) {
  if (c.first_rank() < 2 && c.source() != nullptr && !c.source()->out().shape.empty())
    unsupported({"PyTorch records a wrong shape for a single row; add a batch axis"});
  const Proxy x = in_rank(c.input(), 2);
  const Proxy target = in_rank(c.tensor("target"), 2);
  const Proxy counts = eq(running_sum(cast(lt(target, 0), int64), 1), 0);
  const Proxy classes = where(counts, target, 0);
  const Proxy is_target = lt(0, scatter(full(c, x.shape(), 0, int64), 1, classes, counts, "sum"));
  const Proxy margins = 1 - unsqueeze(gather(x, 1, classes), {2}) + unsqueeze(x, {1});
  const Proxy losses =
      sum(where(unsqueeze(counts, {2}) & unsqueeze(~is_target, {1}) & lt(0, margins), margins, 0), {1, 2}) / x.size(1);
  return {reduced_loss(c, c.first_rank() == 2 ? losses : reshape(losses, {})),
          reshape(cast(is_target, c.dtype()), c.tensor("target").shape())};
}

template <class C>
void add_losses(FormulaTable<C>& table) {
  table.add("mse_loss l1_loss smooth_l1_loss huber_loss", promotes | widens, distance_loss<C>);
  table.add("nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward", widens,
            [](C& c) { return class_loss(c, c.input(), 0); });
  table.add("cross_entropy_loss", widens, cross_entropy<C>);
  table.add("binary_cross_entropy binary_cross_entropy_with_logits", widens, binary_cross_entropy<C>);
  table.add("poisson_nll_loss", real_math, poisson_loss<C>);
  table.add("kl_div", promotes | widens, [](C& c) {
    const Proxy target = c.input("target");
    if (c.flag("log_target")) return reduced_loss(c, exp(target) * (target - c.input()));
    return reduced_loss(c, where(eq(target, 0), 0, target * log(target)) - target * c.input());
  });

  table.add("cosine_embedding_loss", real_math, cosine_embedding_loss<C>);
  table.add("triplet_margin_loss", real_math, triplet_margin_loss<C>);
  table.add("multi_margin_loss", widens, multi_margin_loss<C>);
  table.add("multilabel_margin_loss multilabel_margin_loss_forward", widens, multilabel_margin_loss<C>);
  table.add("soft_margin_loss", widens, [](C& c) { return reduced_loss(c, softplus(-c.input() * c.input("target"))); });
  table.add("margin_ranking_loss", real_math, [](C& c) {
    return reduced_loss(c, maximum(-c.wrapping("target") * (c.wrapping(0) - c.wrapping(1)) + c.real("margin"), 0));
  });
  table.add("hinge_embedding_loss", widens, [](C& c) {
    const Proxy target = c.tensor("target");
    return reduced_loss(
        c, where(eq(target, 1), 0, maximum(c.real("margin") - c.input(), 0)) + where(eq(target, -1), 0, c.input()));
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
