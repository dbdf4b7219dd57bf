// One group of the lowerings to ONNX, compiled once.
#include "exportserde/onnx/ops/layout_families.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

template void add_layout_families(Table<Site<>>&);

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
