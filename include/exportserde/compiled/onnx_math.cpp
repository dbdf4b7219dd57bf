// One group of the lowerings to ONNX, compiled once.
#include "exportserde/onnx/ops/math_families.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

template void add_math_families(Table<Site<>>&);

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
