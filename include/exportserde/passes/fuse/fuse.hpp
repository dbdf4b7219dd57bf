// Running all fusions.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/passes/duplicates.hpp"
#include "exportserde/passes/fuse/activations.hpp"
#include "exportserde/passes/fuse/attention.hpp"
#include "exportserde/passes/fuse/conv_bn.hpp"
#include "exportserde/passes/fuse/norms.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail::fusion {

/// A pattern is found at its most telling call, such as the softmax, and is replaced at its last.
template <class = void>
bool fuse_written_out(Model& model, const OpSignatures& signatures) {
  std::map<const Call*, Fusion> pending;
  const auto pattern = [&](const Call& call, Tracer& tracer) -> std::vector<Proxy> {
    for (const std::optional<Fusion>& found : {match_norm(call), match_activation(call), match_attention(call)}) {
      if (found) pending.emplace(found->result->producer, *found);
    }
    const auto ready = pending.find(&call);
    if (ready == pending.end()) return {};
    return {formulas::in_rank(ready->second.make(tracer), std::ssize(call.out().shape))};
  };
  return rewrite(model, pattern, signatures);
}

}  // namespace detail::fusion

template <class Deferred>
bool fuse(Model& model, const OpSignatures& signatures) {
  Model source = detail::straightened<Deferred>(model, signatures);
  remove_dead_code(source, signatures);
  detail::merge_duplicate_calls(source.program.graph_module, signatures);
  Model fused = source;
  const ResolvedModel resolved = resolve(source, signatures);
  const bool has_merged = detail::fusion::ConvNormFuser<>(resolved).run(fused, signatures);
  if (!detail::fusion::fuse_written_out(fused, signatures) && !has_merged) return false;
  remove_dead_code(fused, signatures);
  const Dict<bool> needed_before = detail::needed_weights(source.program.graph_module);
  detail::drop_unused_weights(fused, [&](const std::string& name) { return needed_before.contains(name); });
  model = std::move(fused);
  return true;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
