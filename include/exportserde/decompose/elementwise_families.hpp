// The families of operators that compute on elements, or reduce them.
#pragma once

#include "exportserde/decompose/activation.hpp"
#include "exportserde/decompose/all.hpp"
#include "exportserde/decompose/binary.hpp"
#include "exportserde/decompose/creation.hpp"
#include "exportserde/decompose/division.hpp"
#include "exportserde/decompose/loss.hpp"
#include "exportserde/decompose/quantization.hpp"
#include "exportserde/decompose/random.hpp"
#include "exportserde/decompose/reduction.hpp"
#include "exportserde/decompose/sorting.hpp"
#include "exportserde/decompose/unary.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

template <class C>
void add_elementwise_families(FormulaTable<C>& table) {
  add_unary(table);
  add_division(table);
  add_binary(table);
  add_activations(table);
  add_creation(table);
  add_random(table);
  add_reductions(table);
  add_sorting(table);
  add_losses(table);
  add_quantization(table);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
