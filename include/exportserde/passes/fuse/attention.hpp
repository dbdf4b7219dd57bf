// Attention, written out: the softmax of the scores, times the values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "exportserde/passes/fuse/scores.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion {

/// The result of a softmax, after the guard with which PyTorch's decomposition gives 0 for a row of `-inf`.
template <class = void>
const Value& guarded_weights(const Call& softmax) {
  const Value& weights = softmax.out();
  if (weights.users.size() != 2 || weights.is_output) return weights;
  const Call* zeros = weights.users[0];
  const Call* choice = weights.users[1];
  if (!is_call_of(zeros, "full_like") || number_in((*zeros)[1]) != 0 || choice->op != "aten.where.self" ||
      only_user(zeros->out()) != choice || (*choice)[1].values != zeros->results ||
      (*choice)[2].values != softmax.results)
    return weights;
  const Call* step = choice;
  for (const std::string_view stem : {"logical_not", "any", "logical_not", "eq"}) {
    step = is_call_of(step, op_stem(step->op)) && (*step)[0].is_tensor() ? made_by((*step)[0].value(), stem) : nullptr;
    if (step == nullptr) return weights;
    if (stem == "any" &&
        (step->op != "aten.any.dim" || !works_on_last_axis(*step, weights) || is_false((*step)[2].argument)))
      return weights;
  }
  return (*step)[0].values == softmax[0].values && number_in((*step)[1]) == -infinity ? choice->out() : weights;
}

/// A query, a key or a value, from before the views and the scaling that only served the products.
template <class = void>
struct Head {
  const Value* value = nullptr;
  bool is_mirrored = false;
  double scale = 1;

  void undo_batching(const Shape& batch) {
    const Value* source = rebatched_from(exact_source(*value));
    value = &exact_source(source != nullptr && batch_of(*source) == batch ? *source : *value);
  }

  void undo_scaling() {
    for (int step = 0; step < most_steps; ++step) {
      if (const std::optional<Scaling> scaling = scaling_in(*value)) {
        scale *= scaling->factor;
        value = &exact_source(*scaling->value);
      } else if (is_mirrored && mirrors(value->producer)) {
        is_mirrored = false;
        value = &exact_source((*value->producer)[0].value());
      }
    }
  }

  /// With `batch`, its batch axes are joined or split to be those.
  [[nodiscard]] Proxy traced(Tracer& tracer, ScalarType dtype, const Shape* batch) const {
    Proxy x = formulas::cast(tracer[*value], dtype);
    if (batch != nullptr) x = formulas::reshape(x, chained(*batch, x.shape().from(x.rank() - 2)));
    return is_mirrored ? formulas::swap_axes(x, x.rank() - 2, x.rank() - 1) : x;
  }

 private:
  static bool mirrors(const Call* call) {
    if (!is_call_of(call, "transpose permute t mT") || !(*call)[0].is_tensor()) return false;
    const std::int64_t rank = std::ssize(call->out().shape);
    Ints order = axes_between(0, rank);
    if (is_call_of(call, "transpose")) {
      std::swap(order[wrapped_axis((*call)[1].as<std::int64_t>(), rank)],
                order[wrapped_axis((*call)[2].as<std::int64_t>(), rank)]);
    } else if (is_call_of(call, "permute")) {
      order = (*call)[1].as<std::vector<std::int64_t>>();
      for (std::int64_t& axis : order) axis = wrapped_axis(axis, rank);
    } else {
      return true;
    }
    return order == chained(axes_between(0, rank - 2), Ints{rank - 1, rank - 2});
  }
};

template <class = void>
struct Attention {
  Scores scores{};
  Shape batch{};
  MatrixProduct weighing{};  ///< Of the weights and the values.
  bool is_weighing_rebatched = false;
  const Value* result = nullptr;

  /// A mask is added to the scores, where the program replaces them. That gives the same weight of 0 as long as the
  /// fill is far below any score. It must come after the scaling, and there may be only one that a score could alter.
  [[nodiscard]] bool has_usable_fills() const {
    std::size_t fills = 0;
    double highest_fill = -infinity;
    for (const ScoreStep& step : scores.steps) {
      if (step.mask == nullptr && step.number != 1 && highest_fill != -infinity) return false;
      if (!is_fill(step)) continue;
      if (!(step.number <= highest_usable_fill)) return false;
      highest_fill = (std::max)(highest_fill, step.number);
      ++fills;
    }
    return fills <= 1 || highest_fill <= highest_absorbing_fill;
  }

  Proxy operator()(Tracer& tracer) const {
    Head<> query{scores.product.left};
    Head<> key{scores.product.right, !scores.product.is_right_mirrored};
    Head<> value{weighing.right, weighing.is_right_mirrored};
    ScalarType dtype = result->dtype;
    for (Head<>* head : {&query, &key, &value}) {
      head->undo_batching(batch);
      if (head != &value) head->undo_scaling();
      dtype = promoted(dtype, head->value->dtype);
    }
    double scale = query.scale * key.scale;
    for (const ScoreStep& step : scores.steps) {
      scale *= step.mask == nullptr ? step.number : 1;
      if (step.mask != nullptr && is_float(*step.mask)) dtype = promoted(dtype, exact_source(*step.mask).dtype);
      if (is_fill(step) && step.number != -infinity && step.number < -largest_finite(dtype))
        dtype = promoted(dtype, float32);
    }
    const Shape* scores_batch = scores.is_rebatched ? &batch : nullptr;
    const Proxy attended = tracer.call("aten.scaled_dot_product_attention.default",
                                       {blind_where_all_is_filled(tracer, query.traced(tracer, dtype, scores_batch)),
                                        key.traced(tracer, dtype, scores_batch),
                                        value.traced(tracer, dtype, is_weighing_rebatched ? &batch : nullptr),
                                        mask(tracer, dtype),
                                        {"scale", scale}});
    // The layout of the result depends on the kernel that PyTorch picks.
    return formulas::reshape(tracer.call("aten.contiguous.default", {attended}), result->shape);
  }

 private:
  static constexpr double highest_usable_fill = -1e8;
  /// In float32, adding a score to this leaves it as it is.
  static constexpr double highest_absorbing_fill = -1e30;

  static bool is_fill(const ScoreStep& step) { return step.mask != nullptr && step.kind != ScoreStep::Kind::add; }

  /// Whether each place keeps its score.
  static Proxy unfilled(Tracer& tracer, const ScoreStep& step) {
    const Proxy condition = tracer[*step.mask];
    return step.kind == ScoreStep::Kind::fill_unless ? condition : tracer.call("aten.logical_not.default", {condition});
  }

  /// A row that is filled throughout weighs all values alike. With a query of zeros, the added mask does so too.
  [[nodiscard]] Proxy blind_where_all_is_filled(Tracer& tracer, Proxy query) const {
    for (const ScoreStep& step : scores.steps) {
      if (!is_fill(step) || step.number <= highest_absorbing_fill) continue;
      const Proxy sees = tracer.call("aten.any.dim", {formulas::with_an_axis(unfilled(tracer, step)), -1, true});
      return tracer.call("aten.where.ScalarOther", {sees, query, 0});
    }
    return query;
  }

  /// What the steps make of scores that are all 0.
  [[nodiscard]] Proxy mask(Tracer& tracer, ScalarType dtype) const {
    const auto masks = std::ranges::count_if(scores.steps, [](const ScoreStep& step) { return step.mask != nullptr; });
    Proxy sum;
    for (const ScoreStep& step : scores.steps) {
      if (is_fill(step) && masks == 1 && step.number == -infinity) return with_two_axes(unfilled(tracer, step));
      if (is_fill(step)) {
        const Proxy before =
            sum ? sum : tracer.call("aten.new_zeros.default", {tracer[*step.mask], Shape(), {"dtype", dtype}});
        sum = tracer.call("aten.where.ScalarOther", {unfilled(tracer, step), before, step.number});
      } else if (step.mask != nullptr) {
        const Proxy added = formulas::cast(tracer[exact_source(*step.mask)], dtype);
        const Proxy scaled = step.number == 1 ? added : added * step.number;
        sum = sum ? sum + scaled : scaled;
      } else if (sum && step.number != 1) {
        sum = sum * step.number;
      }
    }
    return sum ? with_two_axes(sum) : sum;
  }

  static Proxy with_two_axes(Proxy mask) { return formulas::in_rank(mask, std::max<std::int64_t>(mask.rank(), 2)); }
};

template <class = void>
std::optional<Fusion> match_attention(const Call& call) {
  if (!is_call_of(&call, "softmax _softmax _safe_softmax") || !call[0].is_tensor() ||
      !works_on_last_axis(call, call.out()))
    return {};
  const std::optional<Scores> scores = scores_in(call[0].value());
  if (!scores) return {};
  const std::vector<const Value*> chain =
      chain_from(guarded_weights(call), "view reshape _unsafe_view flatten unflatten");
  const Call* user = only_user(*chain.back());
  const std::optional<MatrixProduct> weighing = is_call_of(user, "baddbmm") ? std::nullopt : matrix_product_in(user);
  if (!weighing || weighing->left != chain.back() || weighing->right == chain.back()) return {};
  for (std::size_t i = 1; i < chain.size(); ++i) {
    if (copied_from(*chain[i]) == nullptr && rebatched_from(*chain[i]) == nullptr) return {};
  }
  Attention<> attention{*scores, batch_of(call.out()), *weighing, chain.back()->shape != call.out().shape,
                        &user->out()};
  if (attention.is_weighing_rebatched ? batch_of(*weighing->right) != batch_of(*weighing->left)
                                      : batch_of(user->out()) != attention.batch)
    return {};
  const Call* next = only_user(user->out());
  if (next != nullptr && next->results.size() == 1 && next->results[0] != nullptr &&
      rebatched_from(next->out()) != nullptr && batch_of(next->out()) == attention.batch)
    attention.result = &next->out();
  return attention.has_usable_fills() ? std::optional(Fusion{attention.result, attention}) : std::nullopt;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion
