// Other spellings for the patterns that the optimizer of ONNX Runtime rewrites wrongly or to a loss.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "exportserde/core/ranges.hpp"
#include "exportserde/onnx/draft/liveness.hpp"
#include "exportserde/onnx/draft/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// Whether the optimizer may remove a step, or look through it.
inline bool may_vanish(const DraftNode& step) {
  return is_listed(step.type, "Cast Concat Expand Identity Reshape Slice Squeeze Transpose Unsqueeze") ||
         (is_listed(step.type, "Add Sub Mul Div") &&
          (!step.inputs[1].has_shape() || product(step.inputs[1].shape()) == 1));
}

/// The first step behind `x` that stays whatever the optimizer removes, or null.
template <class = void>
DraftNode* lasting_producer(Val x) {
  constexpr int most_between = 16;
  DraftNode* step = x->producer;
  for (int i = 0; i < most_between && step != nullptr && may_vanish(*step); ++i) step = step->inputs[0]->producer;
  return step;
}

/// The optimizer merges a `Pad` of zeros into the pooling after it, which then ignores those zeros. It leaves a `Pad`
/// alone that lists its axes.
template <class = void>
void keep_padding(const DraftNode& pooling) {
  DraftNode* const step = lasting_producer(pooling.inputs[0]);
  if (step != nullptr && step->type == "Pad" && step->inputs.size() == 3 && step->inputs[0].has_shape())
    step->inputs.push_back(step->inputs[0].graph().ints(axes_between(0, step->inputs[0].rank())));
}

/// `x` behind a `Sum` of one term, which the optimizer leaves in place.
template <class = void>
Val shielded(Val x) {
  return apply("Sum", {x});
}

/// The condition of an `If`. Where only weights decide it, version 1.26 inlines the branch, and then fails to load what
/// it has folded in there. It folds no `DequantizeLinear`.
template <class = void>
Val kept_undecided(Val condition) {
  if (condition->is_variable) return condition;
  const Vals inputs{cast(condition, ScalarType::BYTE), scalar(condition.graph(), 1, float32)};
  return cast(condition.graph().op("DequantizeLinear", inputs, {}, {float32, Shape()}), boolean);
}

/// The optimizer folds a batch normalization into the columns of a product, even where those are not its channels.
template <class = void>
Val kept_from_product(Val x) {
  const DraftNode* const step = lasting_producer(x);
  return step != nullptr && step->type == "MatMul" && (x != step->outputs[0] || x.rank() != 2) ? shielded(x) : x;
}

/// `x`, which the optimizer no longer sees to be quantized. With a quantized weight it would take an integer kernel
/// that needs a zero point for each scale, and that saturates with signed weights on processors without VNNI. It also
/// fails to move a quantization up to the body of a branch or a loop.
template <class = void>
Val kept_from_quantizer(Val x) {
  const DraftNode* const step = x && is_real(x.dtype()) ? lasting_producer(x) : nullptr;
  return step != nullptr && step->type == "DequantizeLinear" ? shielded(x) : x;
}

/// Whether the integer kernel of a product would hold its bias, which it keeps in an int32 in units of the two scales.
template <class = void>
bool holds_bias(const DraftNode& input, const DraftNode& weight, Val bias) {
  const auto extreme = [](Val x, double sign) {
    double most = -infinity;
    for (const double each : elements<double>(*x->data)) most = (std::max)(most, sign * std::abs(each));
    return sign * most;
  };
  const auto is_stored = [](Val x) { return x->data && x->data->has_data() && x->data->numel() < (1 << 20); };
  if (!bias || !is_stored(bias) || !is_stored(input.inputs[1]) || !is_stored(weight.inputs[1])) return true;
  return extreme(bias, 1) < 0x1p30 * extreme(input.inputs[1], -1) * extreme(weight.inputs[1], -1);
}

/// The optimizer merges what lies between a dequantization and a quantization into one integer kernel, and only some
/// of those compute the same. It quantizes a float weight, and makes one quantization of two in a row.
template <class = void>
bool merges_faithfully(Val x, Val scale, Val zero) {
  const auto dequantization = [](Val each) {
    const DraftNode* step = each ? lasting_producer(each) : nullptr;
    return step != nullptr && step->type == "DequantizeLinear" ? step : nullptr;
  };
  const DraftNode* step = lasting_producer(x);
  if (step != nullptr && is_listed(step->type, "Clip Relu")) step = lasting_producer(step->inputs[0]);
  if (step == nullptr) return true;
  if (step->type == "DequantizeLinear") return step->inputs.from(1) == Vals{scale, zero};
  Val bias = step->inputs.size() > 2 ? step->inputs[2] : Val();
  if (const DraftNode* inner = step->type == "Add" ? lasting_producer(step->inputs[0]) : nullptr;
      inner != nullptr && inner->type == "MatMul")
    bias = std::exchange(step, inner)->inputs[1];
  const DraftNode* input = dequantization(step->inputs[0]);
  if (input == nullptr || is_listed(step->type, "Add AveragePool GlobalAveragePool MaxPool Mul Sigmoid")) return true;
  const DraftNode* weight =
      is_listed(step->type, "Conv ConvTranspose Gemm MatMul") ? dequantization(step->inputs[1]) : nullptr;
  return weight != nullptr && holds_bias(*input, *weight, bias);
}

/// Whether a cast makes `x`, or may once the optimizer has removed other steps.
inline bool may_be_cast(Val x) {
  const DraftNode* const lasting = lasting_producer(x);
  const DraftNode* step = x->producer;
  while (step != lasting && step->type != "Cast") step = step->inputs[0]->producer;
  return step != lasting;
}

/// Whether `x` is no difference with a mean in it, or is a tensor less its own mean over the last axis. Raw data
/// do not count, since the norm that they would become may lose their digits. Neither does a difference with a cast
/// before or after it, or after the quotient: the optimizer drops those casts, and the model then fails to load.
template <class = void>
bool is_plain_or_centred(Val x, bool is_quotient_cast) {
  const DraftNode* const gap = made_by(made_by(x, "Cast") != nullptr ? x->producer->inputs[0] : x, "Sub");
  if (gap == nullptr || ranges::none_of(gap->inputs, [](Val term) { return made_by(term, "ReduceMean"); })) return true;
  const DraftNode* const mean = gap->inputs[1]->producer;
  return mean != nullptr && is_mean_of_last_axis(*mean) && mean->inputs[0] == gap->inputs[0] && !x->is_raw &&
         !is_quotient_cast && gap == x->producer && !may_be_cast(gap->inputs[0]);
}

/// The optimizer takes a quotient with `Sqrt(Add(ReduceMean(power), epsilon))` for a normalization. It does not check
/// the order of the operands, that the power is a square, that the means keep their axis, or that the second term is
/// one constant of float32. It takes any vector after it for the scale, even one that widens the result. It does not
/// look for a `Sum`.
template <class = void>
void keep_formula(const DraftNode& quotient, Val operand, bool is_cast) {
  const DraftNode* const root = made_by(operand, "Sqrt");
  DraftNode* const sum = root != nullptr ? made_by(root->inputs[0], "Add") : nullptr;
  if (sum == nullptr || ranges::none_of(sum->inputs, [](Val term) { return made_by(term, "ReduceMean"); })) return;
  const DraftNode* const mean = made_by(sum->inputs[0], "ReduceMean");
  const DraftNode* const power =
      mean != nullptr && is_mean_of_last_axis(*mean) ? made_by(mean->inputs[0], "Mul") : nullptr;
  const Val x = quotient.inputs[0];
  const Val epsilon = sum->inputs[1];
  const bool is_normalization = power != nullptr && power->inputs == Vals{x, x} && is_plain_or_centred(x, is_cast) &&
                                x.size(-1) != 1 && epsilon->data && epsilon->sources.empty() && epsilon.rank() == 0 &&
                                epsilon.dtype() == float32;
  if (!is_normalization) sum->type = "Sum";
}

/// The optimizer merges a product, its bias and an activation before it looks for quantized weights. It would then
/// dequantize those in each run, which takes 30 times as long.
template <class = void>
void keep_integer_kernel(const DraftNode& activation) {
  const DraftNode* const reshaping = made_by(activation.inputs[0], "Reshape");
  DraftNode* const sum = made_by((reshaping != nullptr ? *reshaping : activation).inputs[0], "Add");
  const auto is_quantized = [](Val term) {
    return made_by(term, "MatMul") != nullptr && made_by(term->producer->inputs[1], "DequantizeLinear") != nullptr &&
           made_by(term->producer->inputs[0], "DequantizeLinear") == nullptr;
  };
  if (sum != nullptr && ranges::any_of(sum->inputs, is_quantized)) sum->type = "Sum";
}

template <class = void>
void avoid_optimizer_faults(Builder<>& graph) {
  find_live(graph);
  for_each_live(graph.top(), [](const DraftNode& step) {
    if (step.type == "MaxPool" || step.type == "AveragePool") keep_padding(step);
    if (is_listed(step.type, "Relu LeakyRelu Elu Selu Sigmoid HardSigmoid Softplus Tanh")) keep_integer_kernel(step);
    const DraftNode* const division = made_by(step.type == "Cast" ? step.inputs[0] : step.outputs[0], "Div");
    for (const Val operand : division != nullptr ? division->inputs : Vals())
      keep_formula(*division, operand, division != &step);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
