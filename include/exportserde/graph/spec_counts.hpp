// Matching the specs of a signature with the inputs and outputs of its graph.
#pragma once

#include <cstddef>
#include <vector>

#include "exportserde/schema/program.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Throws unless the signature has a spec for each input and output. After memory planning, ExecuTorch keeps the specs
/// of mutations that have become `copy_` calls and are outputs no longer. Those come first, and it returns their count.
inline std::size_t check_spec_counts(const GraphModule& module) {
  const std::vector<OutputSpec>& outputs = module.signature.output_specs;
  std::size_t stale = 0;
  while (outputs.size() - stale > module.graph.outputs.size() &&
         (outputs[stale].is(buffer_mutation) || outputs[stale].is(user_input_mutation)))
    ++stale;
  const std::size_t inputs = module.signature.input_specs.size();
  if (inputs == module.graph.inputs.size() && outputs.size() - stale == module.graph.outputs.size()) return stale;
  fail(ErrorCode::malformed, {"the graph has ", module.graph.inputs.size(), " inputs and ", module.graph.outputs.size(),
                              " outputs, but its signature has ", inputs, " and ", outputs.size()});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
