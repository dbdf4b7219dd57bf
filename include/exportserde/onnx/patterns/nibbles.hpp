// Storing quantized weights in four bits, two to a byte. PyTorch keeps each in a byte of its own.
#pragma once

#include "exportserde/core/ranges.hpp"
#include "exportserde/onnx/draft/liveness.hpp"
#include "exportserde/tensor/nibbles.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// Marks the weights and zero points that fit, if only one `DequantizeLinear` in front of a product reads them.
template <class = void>
void choose_nibbles(Builder<>& graph) {
  find_live(graph);
  for_each_live(graph.top(), [&](const DraftNode& product) {
    const DraftNode* step = is_among(product.type, {"MatMul", "Gemm"}) && product.inputs.size() >= 2
                                ? made_by(product.inputs[1], "DequantizeLinear")
                                : nullptr;
    if (step == nullptr || step->inputs[0]->is_in_nibbles) return;
    const Vals stored = step->inputs.size() > 2 ? Vals{step->inputs[0], step->inputs[2]} : step->inputs.before(1);
    const auto fits = [&](Val each) {
      return each->uses == 1 && element_size(each.dtype()) == 1 && is_integral(each.dtype()) &&
             graph.may_inspect(each) && fits_nibbles(*each->data);
    };
    if (!ranges::all_of(stored, fits)) return;
    for (const Val each : stored) {
      each->is_in_nibbles = true;
      if (each->derivation.empty()) each->derivation = "folded";
    }
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
