// The patterns that models write out, as one formula.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "exportserde/passes/fuse/activations.hpp"
#include "exportserde/passes/fuse/attention.hpp"
#include "exportserde/passes/fuse/norms.hpp"
#include "exportserde/passes/fuse/written_out.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion {

/// A pattern is found at its most telling call, such as the softmax, and is replaced at its last.
template <class>
Formula written_out_patterns(WithAttention with_attention) {
  const auto pending = std::make_shared<std::map<const Call*, Fusion>>();
  return [=](const Call& call, Tracer& tracer) -> std::vector<Proxy> {
    const std::optional<Fusion> attention = with_attention == WithAttention::yes ? match_attention(call) : std::nullopt;
    for (const std::optional<Fusion>& found : {match_norm(call), match_activation(call), attention}) {
      if (found) pending->emplace(found->result->producer, *found);
    }
    const auto ready = pending->find(&call);
    if (ready == pending->end()) return {};
    return {formulas::in_rank(ready->second.make(tracer), std::ssize(call.out().shape))};
  };
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion
