// Every built-in lowering.
#pragma once

#include "exportserde/onnx/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

// The families are in two groups, each of which is a unit of its own under separate compilation.
template <class C>
void add_math_families(Table<C>& table);
template <class C>
void add_layout_families(Table<C>& table);

template <class C>
const Table<C>& builtin_lowerings() {
  static const Table<C> all = [] {
    Table<C> table;
    add_math_families(table);
    add_layout_families(table);
    return table;
  }();
  return all;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
