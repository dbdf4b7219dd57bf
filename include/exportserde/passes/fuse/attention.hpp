// Attention, written out: the softmax of the scores, times the values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "exportserde/ops/permutations.hpp"
#include "exportserde/passes/fuse/masking.hpp"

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

  /// Only what was scaled in the dtype of the product.
  void undo_scaling(ScalarType dtype) {
    for (int step = 0; step < most_steps; ++step) {
      if (const std::optional<Scaling> scaling = value->dtype == dtype ? scaling_in(*value) : std::nullopt) {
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
    return is_mirrored ? swap_axes(x, x.rank() - 2, x.rank() - 1) : x;
  }

 private:
  static bool mirrors(const Call* call) {
    if (!is_call_of(call, OpKind::permutation) || !(*call)[0].is_tensor()) return false;
    const std::int64_t rank = std::ssize(call->out().shape);
    return permutation_of(bind_node(*call->node, call->signature), rank) == swapped_order(rank, -2, -1);
  }
};

template <class = void>
struct Attention {
  Scores scores{};
  Masking<> masking{};
  Shape batch{};
  MatrixProduct weighing{};  ///< Of the weights and the values.
  bool is_weighing_rebatched = false;
  bool gives_zeros = false;  ///< For a query without a key, where a plain softmax gives NaN.
  const Value* result = nullptr;

  Proxy operator()(Tracer& tracer) const {
    Head<> query{scores.product.left};
    Head<> key{scores.product.right, !scores.product.is_right_mirrored};
    Head<> value{weighing.right, weighing.is_right_mirrored};
    const ScalarType dtype = masking.holding(scores.product.left->dtype);
    for (Head<>* head : {&query, &key, &value}) {
      head->undo_batching(batch);
      if (head != &value) head->undo_scaling(scores.product.left->dtype);
    }
    double scale = query.scale * key.scale;
    for (const ScoreStep& step : scores.steps) scale *= step.mask == nullptr ? step.number : 1;
    const Shape* scores_batch = scores.is_rebatched ? &batch : nullptr;
    const Proxy mask = masking.mask(tracer, dtype);
    const Proxy queries = masking.queries(tracer, query.traced(tracer, dtype, scores_batch));
    const Proxy keys = masking.keys(tracer, key.traced(tracer, dtype, scores_batch));
    const Proxy attended = tracer.call("aten.scaled_dot_product_attention.default",
                                       {queries,
                                        keys,
                                        value.traced(tracer, dtype, is_weighing_rebatched ? &batch : nullptr),
                                        mask ? mask : masking.stand_in(tracer, keys),
                                        {"scale", scale}});
    // The layout of the result depends on the kernel that PyTorch picks.
    const Proxy packed = tracer.call("aten.contiguous.default", {attended});
    return formulas::reshape(gives_zeros ? packed : masking.with_nans(tracer, packed, mask), result->shape);
  }
};

/// The weights, and the copies and views that lead from them to their one user. The fused operator too may round
/// weights of float32 to the 16 bits of the values.
template <class = void>
std::vector<const Value*> way_of_weights(const Value& weights) {
  std::vector<const Value*> chain = chain_from(weights, OpKind::reshape);
  const Call* cast = only_user(*chain.back());
  if (cast == nullptr || !is_cast_call(*cast) || weights.dtype != float32 || !is_half(cast->out().dtype)) return chain;
  return chained<const Value*>(chain, chain_from(cast->out(), OpKind::reshape));
}

template <class = void>
std::optional<Fusion> match_attention(const Call& call) {
  if (!is_call_of(&call, "softmax _softmax _safe_softmax") || !call[0].is_tensor() ||
      !works_on_last_axis(call, call.out()))
    return {};
  const std::optional<Scores> scores = scores_in(call[0].value());
  if (!scores) return {};
  const Value& weights = guarded_weights(call);
  const std::vector<const Value*> chain = way_of_weights(weights);
  const Call* user = only_user(*chain.back());
  const std::optional<MatrixProduct> weighing = is_call_of(user, "baddbmm") ? std::nullopt : matrix_product_in(user);
  if (!weighing || weighing->left != chain.back() || weighing->right == chain.back()) return {};
  for (std::size_t i = 1; i < chain.size(); ++i) {
    if (cast_from(*chain[i]) == nullptr && rebatched_from(*chain[i]) == nullptr) return {};
  }
  const ScalarType dtype = scores->product.left->dtype;
  const Call& first = *scores->call;
  if (precise_dtype(dtype) != precise_dtype(weights.dtype) || promoted(dtype, user->out().dtype) != dtype ||
      promoted(call[0].value().dtype, weights.dtype) != weights.dtype ||
      (dtype == user->out().dtype && keeps_dtype(*first.node) != keeps_dtype(*user->node)))
    return {};
  Attention<> attention{.scores = *scores,
                        .masking = {scores->steps, have_one_source(*scores->product.right, *weighing->right),
                                    have_one_source(*scores->product.left, *weighing->right)},
                        .batch = batch_of(call.out()),
                        .weighing = *weighing,
                        .is_weighing_rebatched = chain.back()->shape != call.out().shape,
                        .gives_zeros = &weights != &call.out() || is_call_of(&call, "_safe_softmax"),
                        .result = &user->out()};
  if (attention.is_weighing_rebatched ? batch_of(*weighing->right) != batch_of(*weighing->left)
                                      : batch_of(user->out()) != attention.batch)
    return {};
  const Call* next = only_user(user->out());
  if (next != nullptr && next->results.size() == 1 && next->results[0] != nullptr &&
      rebatched_from(next->out()) != nullptr && batch_of(next->out()) == attention.batch)
    attention.result = &next->out();
  return attention.masking.can_be_added() ? std::optional(Fusion{attention.result, attention}) : std::nullopt;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion
