// Of several ways to write a node, the one that `torch.onnx.export` takes. The tools that fuse graphs match those
// literally, and `onnxruntime.transformers.optimizer` even crashes on a square that is a `Mul`.
#pragma once

#include <cstddef>
#include <string_view>

#include "exportserde/onnx/draft/liveness.hpp"
#include "exportserde/onnx/draft/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

template <class = void>
void count_last_axis_from_end(DraftNode& step) {
  const Val x = step.inputs[0];
  for (onnx::Attribute& attribute : step.attributes) {
    if (attribute.proto().name == "axis" && x.has_shape() && x.rank() > 1 && attribute.proto().i == x.rank() - 1)
      attribute = {"axis", -1};
  }
}

/// The mean that `x` is, or is a function of as in a normalization, if nothing else uses it. Else null.
template <class = void>
DraftNode* mean_behind(Val x) {
  for (const std::string_view type : {"Reciprocal", "Sqrt", "Add"}) {
    if (x->uses == 1 && made_by(x, type) != nullptr) x = x->producer->inputs[0];
  }
  return x->uses == 1 ? made_by(x, "ReduceMean") : nullptr;
}

/// Of an empty tensor, ONNX Runtime 1.26 does not reduce an axis that counts from the end. That is harmless where the
/// mean is only broadcast against a tensor of the old shape, as `user` may do, and that axis is not the empty one.
template <class = void>
void respell_means_before(const DraftNode& user) {
  for (const std::size_t i : {0U, 1U}) {
    DraftNode* const mean = mean_behind(user.inputs[i]);
    if (mean != nullptr && !mean->is_custom && is_mean_of_last_axis(*mean) && mean->inputs[0].size(-1).integer() > 0 &&
        mean->inputs[0]->type.shape == user.inputs[1 - i]->type.shape)
      mean->inputs[1] = user.inputs[i].graph().ints({-1});
  }
}

template <class = void>
void respell(DraftNode& step) {
  if (is_among(step.type, {"Concat", "LayerNormalization", "RMSNormalization", "Softmax"}))
    count_last_axis_from_end(step);
  if (step.type == "ReduceMean") step.attributes.push_back({"noop_with_empty_axes", 0});
  if (is_among(step.type, {"Sub", "Mul", "Div"})) respell_means_before(step);
  if (step.type == "Slice" && step.inputs.size() == 4) step.inputs.push_back(step.inputs[0].graph().ints({1}));
  if (step.type == "Mul" && step.inputs[0] == step.inputs[1] && is_real(step.inputs[0].dtype())) {
    step.type = "Pow";
    step.inputs[1] = scalar(step.inputs[0].graph(), 2, step.inputs[0].dtype());
  }
}

/// It comes last, since all else relies on axes that are not negative. The nodes of custom lowerings stay as they are.
template <class = void>
void use_known_spellings(Builder<>& graph) {
  find_live(graph);
  for_each_live(graph.top(), [](DraftNode& step) {
    if (!step.is_custom) respell(step);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
