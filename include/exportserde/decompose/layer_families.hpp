// The families of operators that the layers of networks call.
#pragma once

#include "exportserde/decompose/all.hpp"
#include "exportserde/decompose/attention.hpp"
#include "exportserde/decompose/backward.hpp"
#include "exportserde/decompose/block_quantization.hpp"
#include "exportserde/decompose/convolution.hpp"
#include "exportserde/decompose/einsum.hpp"
#include "exportserde/decompose/linear_algebra.hpp"
#include "exportserde/decompose/normalization.hpp"
#include "exportserde/decompose/pooling.hpp"
#include "exportserde/decompose/products.hpp"
#include "exportserde/decompose/recurrent.hpp"
#include "exportserde/decompose/resampling.hpp"
#include "exportserde/decompose/spectral.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

template <class C>
void add_layer_families(FormulaTable<C>& table) {
  add_products(table);
  add_block_quantization(table);
  add_einsum(table);
  add_linear_algebra(table);
  add_convolutions(table);
  add_pooling(table);
  add_resampling(table);
  add_normalization(table);
  add_attention(table);
  add_recurrent(table);
  add_spectral(table);
  add_backward(table);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
