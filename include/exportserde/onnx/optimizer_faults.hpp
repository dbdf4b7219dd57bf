// Other spellings for the patterns that the optimizer of ONNX Runtime 1.26 rewrites wrongly. None adds a node.
#pragma once

#include <algorithm>

#include "exportserde/onnx/layout.hpp"
#include "exportserde/onnx/liveness.hpp"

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

/// The optimizer takes `Sqrt(Add(ReduceMean(power), epsilon))` for a part of a layer normalization. It checks neither
/// that the power is a square, nor that the second term is one constant of float32. It does not look for a `Sum`.
template <class = void>
void keep_formula(const Step& root) {
  Step* const sum = made_by(root.inputs[0], "Add");
  if (sum == nullptr || std::ranges::none_of(sum->inputs, [](Val term) { return made_by(term, "ReduceMean"); })) return;
  const Step* const mean = made_by(sum->inputs[0], "ReduceMean");
  const Step* const power = mean != nullptr ? made_by(mean->inputs[0], "Mul") : nullptr;
  const Val epsilon = sum->inputs[1];
  const bool is_normalization = power != nullptr && power->inputs[0] == power->inputs[1] && epsilon->data &&
                                epsilon->sources.empty() && epsilon.rank() == 0 && epsilon.dtype() == float32;
  if (!is_normalization) sum->type = "Sum";
}

template <class = void>
void avoid_optimizer_faults(Builder<>& graph) {
  find_live(graph);
  for_each_live(graph.top(), [](const Step& step) {
    if (step.type == "MaxPool" || step.type == "AveragePool") keep_padding(step);
    if (step.type == "Sqrt") keep_formula(step);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
