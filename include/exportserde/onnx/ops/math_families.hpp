// The families of operators that compute on elements.
#pragma once

#include "exportserde/onnx/ops/all.hpp"
#include "exportserde/onnx/ops/attention.hpp"
#include "exportserde/onnx/ops/elementwise.hpp"
#include "exportserde/onnx/ops/layers.hpp"
#include "exportserde/onnx/ops/recurrent.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

template <class C>
void add_math_families(Table<C>& table) {
  for (const auto add :
       {add_attention<C>, add_elementwise<C>, add_layers<C>, add_products<C>, add_recurrent<C>, add_reductions<C>})
    add(table);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
