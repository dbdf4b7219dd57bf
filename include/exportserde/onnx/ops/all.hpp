// Every built-in lowering.
#pragma once

#include <array>
#include <string_view>

#include "exportserde/onnx/ops/activation.hpp"
#include "exportserde/onnx/ops/attention.hpp"
#include "exportserde/onnx/ops/backward.hpp"
#include "exportserde/onnx/ops/control_flow.hpp"
#include "exportserde/onnx/ops/embedding.hpp"
#include "exportserde/onnx/ops/loss.hpp"
#include "exportserde/onnx/ops/padding.hpp"
#include "exportserde/onnx/ops/quantization.hpp"
#include "exportserde/onnx/ops/random.hpp"
#include "exportserde/onnx/ops/recurrent.hpp"
#include "exportserde/onnx/ops/resampling.hpp"
#include "exportserde/onnx/ops/scatter.hpp"
#include "exportserde/onnx/ops/spectral.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Of the operators with a lowering that are not PyTorch's own.
inline constexpr std::array<std::string_view, 3> library_signatures{
    "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, "
    "int sampling_ratio, bool aligned) -> Tensor",
    "transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor",
};

template <class C>
struct Lowerings {
  Table<C> real;
  /// For a call that takes or gives a complex tensor.
  Table<C> complex;

  static const Lowerings& builtin() {
    static const Lowerings all;
    return all;
  }

 private:
  Lowerings() {
    for (const auto add :
         {add_activations<C>,   add_attention<C>, add_backward<C>,   add_binary<C>,     add_control_flow<C>,
          add_convolutions<C>,  add_creation<C>,  add_embeddings<C>, add_indexing<C>,   add_losses<C>,
          add_normalization<C>, add_padding<C>,   add_pooling<C>,    add_products<C>,   add_quantization<C>,
          add_random<C>,        add_recurrent<C>, add_reductions<C>, add_resampling<C>, add_scatter<C>,
          add_slicing<C>,       add_sorting<C>,   add_spectral<C>,   add_unary<C>,      add_views<C>}) {
      add(real);
    }
    for (const auto add : {add_complex_math<C>, add_control_flow<C>, add_spectral<C>}) add(complex);
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
