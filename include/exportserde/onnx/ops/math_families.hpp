// The families of operators that compute on elements.
#pragma once

#include "exportserde/onnx/ops/activation.hpp"
#include "exportserde/onnx/ops/all.hpp"
#include "exportserde/onnx/ops/attention.hpp"
#include "exportserde/onnx/ops/complex_math.hpp"
#include "exportserde/onnx/ops/distances.hpp"
#include "exportserde/onnx/ops/einsum.hpp"
#include "exportserde/onnx/ops/loss.hpp"
#include "exportserde/onnx/ops/normalization.hpp"
#include "exportserde/onnx/ops/quantization.hpp"
#include "exportserde/onnx/ops/recurrent.hpp"
#include "exportserde/onnx/ops/spectral.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

template <class C>
void add_math_families(Table<C>& real, Table<C>& complex) {
  for (const auto add : {add_activations<C>, add_attention<C>, add_binary<C>, add_distances<C>, add_division<C>,
                         add_einsum<C>, add_losses<C>, add_normalization<C>, add_products<C>, add_quantization<C>,
                         add_recurrent<C>, add_reductions<C>, add_spectral<C>, add_unary<C>})
    add(real);
  for (const auto add : {add_complex_math<C>, add_spectral<C>}) add(complex);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
