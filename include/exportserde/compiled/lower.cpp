// Lowering and rewriting, compiled once.
#include "exportserde/passes/lower/lower.hpp"

#include "exportserde/decompose/inference.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template class detail::TypeInference<>;
template class detail::Lowerer<>;
template LowerResult lower(Model&, const LowerOptions&);
template bool rewrite(Model&, const Formula&, const OpSignatures&);
template std::vector<CoreOperator> core_operators();

}  // namespace exportserde::inline EXPORTSERDE_ABI
