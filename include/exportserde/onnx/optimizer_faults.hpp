// Other spellings for the patterns that the optimizer of ONNX Runtime 1.26 rewrites wrongly or to a loss. None adds a
// node.
#pragma once

#include <algorithm>

#include "exportserde/onnx/liveness.hpp"
#include "exportserde/onnx/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// The optimizer merges a `Pad` of zeros into the pooling after it, which then ignores those zeros. It leaves a `Pad`
/// alone that lists its axes. The nodes that are looked through are those that it may remove first.
template <class = void>
void keep_padding(const Step& pooling) {
  constexpr int most_between = 16;
  Step* step = pooling.inputs[0]->producer;
  for (int i = 0; i < most_between && step != nullptr; ++i, step = step->inputs[0]->producer) {
    if (step->type == "Pad" && step->inputs.size() == 3 && step->inputs[0].has_shape())
      step->inputs.push_back(step->inputs[0].graph().ints(axes_between(0, step->inputs[0].rank())));
    if (!is_among(step->type, {"Add", "Sub", "Mul", "Div", "Cast", "Concat", "Expand", "Reshape", "Slice", "Squeeze",
                               "Transpose", "Unsqueeze"}))
      break;
  }
}

/// Whether `x` is no difference with a mean in it, or is a tensor less its own mean over the last axis.
template <class = void>
bool is_plain_or_centred(Val x) {
  const Step* const gap = made_by(made_by(x, "Cast") != nullptr ? x->producer->inputs[0] : x, "Sub");
  if (gap == nullptr || std::ranges::none_of(gap->inputs, [](Val term) { return made_by(term, "ReduceMean"); }))
    return true;
  const Step* const mean = gap->inputs[1]->producer;
  return mean != nullptr && is_mean_of_last_axis(*mean) && mean->inputs[0] == gap->inputs[0];
}

/// The optimizer takes a quotient with `Sqrt(Add(ReduceMean(power), epsilon))` for a normalization. It does not check
/// the order of the operands, that the power is a square, that the means keep their axis, or that the second term is
/// one constant of float32. It does not look for a `Sum`.
template <class = void>
void keep_formula(const Step& quotient, Val operand) {
  const Step* const root = made_by(operand, "Sqrt");
  Step* const sum = root != nullptr ? made_by(root->inputs[0], "Add") : nullptr;
  if (sum == nullptr || std::ranges::none_of(sum->inputs, [](Val term) { return made_by(term, "ReduceMean"); })) return;
  const Step* const mean = made_by(sum->inputs[0], "ReduceMean");
  const Step* const power = mean != nullptr && is_mean_of_last_axis(*mean) ? made_by(mean->inputs[0], "Mul") : nullptr;
  const Val x = quotient.inputs[0];
  const Val epsilon = sum->inputs[1];
  const bool is_normalization = power != nullptr && power->inputs == Vals{x, x} && is_plain_or_centred(x) &&
                                epsilon->data && epsilon->sources.empty() && epsilon.rank() == 0 &&
                                epsilon.dtype() == float32;
  if (!is_normalization) sum->type = "Sum";
}

/// The optimizer merges a product, its bias and an activation before it looks for quantized weights. It would then
/// dequantize those in each run, which takes 30 times as long.
template <class = void>
void keep_integer_kernel(const Step& activation) {
  const Step* const reshaping = made_by(activation.inputs[0], "Reshape");
  Step* const sum = made_by((reshaping != nullptr ? *reshaping : activation).inputs[0], "Add");
  const auto is_quantized = [](Val term) {
    return made_by(term, "MatMul") != nullptr && made_by(term->producer->inputs[1], "DequantizeLinear") != nullptr &&
           made_by(term->producer->inputs[0], "DequantizeLinear") == nullptr;
  };
  if (sum != nullptr && std::ranges::any_of(sum->inputs, is_quantized)) sum->type = "Sum";
}

template <class = void>
void avoid_optimizer_faults(Builder<>& graph) {
  find_live(graph);
  for_each_live(graph.top(), [](const Step& step) {
    if (step.type == "MaxPool" || step.type == "AveragePool") keep_padding(step);
    if (is_listed(step.type, "Relu LeakyRelu Elu Selu Sigmoid HardSigmoid Softplus Tanh")) keep_integer_kernel(step);
    for (const Val operand : step.type == "Div" ? step.inputs : Vals()) keep_formula(step, operand);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
