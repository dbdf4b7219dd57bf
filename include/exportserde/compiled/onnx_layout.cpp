// One group of the lowerings to ONNX, compiled once.
#include "exportserde/onnx/ops/layout_families.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

template void add_layout_families(Table<Site<>>&, Table<Site<>>&);

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
