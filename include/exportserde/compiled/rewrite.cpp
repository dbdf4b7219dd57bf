// The tracer, compiled once.
#include "exportserde/rewrite/recorder.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template class detail::TracedCall<>;
template class detail::Recorder<>;

}  // namespace exportserde::inline EXPORTSERDE_ABI
