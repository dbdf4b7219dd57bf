// The fusions and the change of dtype, compiled once.
#include "exportserde/passes/dtype/change_dtype.hpp"
#include "exportserde/passes/fuse/fuse.hpp"
#include "exportserde/passes/fuse/rotary.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template Formula detail::fusion::written_out_patterns(detail::fusion::WithAttention);
template bool fuse(Model&, const OpSignatures&);
template std::optional<RotaryEmbedding> match_rotary_embedding(const Call&);
template std::vector<std::string> change_dtype(Model&, ScalarType, const DtypeOptions&);

}  // namespace exportserde::inline EXPORTSERDE_ABI
