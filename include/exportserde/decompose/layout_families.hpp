// The families of operators that move elements.
#pragma once

#include "exportserde/decompose/all.hpp"
#include "exportserde/decompose/embedding.hpp"
#include "exportserde/decompose/indexing.hpp"
#include "exportserde/decompose/joining.hpp"
#include "exportserde/decompose/padding.hpp"
#include "exportserde/decompose/scatter.hpp"
#include "exportserde/decompose/slicing.hpp"
#include "exportserde/decompose/strided.hpp"
#include "exportserde/decompose/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

template <class C>
void add_layout_families(FormulaTable<C>& table) {
  add_views(table);
  add_strided(table);
  add_slicing(table);
  add_joining(table);
  add_padding(table);
  add_indexing(table);
  add_scatter(table);
  add_embeddings(table);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
