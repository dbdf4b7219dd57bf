// Running all fusions.
#pragma once

#include <string>
#include <utility>

#include "exportserde/passes/duplicates.hpp"
#include "exportserde/passes/fuse/conv_bn.hpp"
#include "exportserde/passes/fuse/patterns.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

template <class Deferred>
bool fuse(Model& model, const OpSignatures& signatures) {
  Model source = detail::straightened<Deferred>(model, signatures);
  remove_dead_code(source, signatures);
  detail::merge_duplicate_calls(source.program.graph_module, signatures);
  Model fused = source;
  const ResolvedModel resolved = resolve(source, signatures);
  const bool has_merged = detail::fusion::ConvNormFuser<>(resolved).run(fused, signatures);
  if (!rewrite(fused, detail::fusion::written_out_patterns(detail::fusion::WithAttention::yes), signatures) &&
      !has_merged)
    return false;
  remove_dead_code(fused, signatures);
  const Dict<bool> needed_before = detail::needed_weights(source.program.graph_module);
  detail::drop_unused_weights(fused, [&](const std::string& name) { return needed_before.contains(name); });
  model = std::move(fused);
  return true;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
