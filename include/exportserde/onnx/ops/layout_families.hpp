// The families of operators that move elements, pick them, or slide a window over them.
#pragma once

#include "exportserde/onnx/ops/all.hpp"
#include "exportserde/onnx/ops/backward.hpp"
#include "exportserde/onnx/ops/control_flow.hpp"
#include "exportserde/onnx/ops/creation.hpp"
#include "exportserde/onnx/ops/embedding.hpp"
#include "exportserde/onnx/ops/padding.hpp"
#include "exportserde/onnx/ops/random.hpp"
#include "exportserde/onnx/ops/resampling.hpp"
#include "exportserde/onnx/ops/scatter.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

template <class C>
void add_layout_families(Table<C>& real, Table<C>& complex) {
  for (const auto add : {add_backward<C>, add_control_flow<C>, add_convolutions<C>, add_creation<C>, add_embeddings<C>,
                         add_indexing<C>, add_padding<C>, add_pooling<C>, add_random<C>, add_resampling<C>,
                         add_scatter<C>, add_searching<C>, add_slicing<C>, add_sorting<C>, add_views<C>})
    add(real);
  add_control_flow(complex);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
