// Finding the call at which two computations of a model part.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/function_ref.hpp"
#include "exportserde/graph/liveness.hpp"
#include "exportserde/graph/resolve.hpp"
#include "exportserde/passes/evaluate/differences.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A mask is filled with a very low number, and which one that is depends on the dtype.
template <class = void>
ResultDifference difference_but_for_fills(std::string_view name, const Tensor& ours, const Tensor& theirs) {
  if (ours.sizes != theirs.sizes || !is_real(ours.dtype) || !is_real(theirs.dtype))
    return difference_of(name, ours, theirs);
  const std::vector<double> a = elements<double>(ours, counted_before);
  std::vector<double> b = elements<double>(theirs, counted_before);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] <= -1e8 && b[i] <= -1e4) b[i] = a[i];
  }
  return difference_of(name, ours, tensor_of(float64, ours.sizes, b));
}

template <class = void>
FirstDifference located(const Value& value, const ResultDifference& difference) {
  const Call& call = *value.producer;
  return {difference, std::string(call.op), call.module_path(), call.source()};
}

/// Walks back from the values in `reached`, but not past one that agrees: a pass may have given a new meaning to those
/// before it, as merging a batch normalization does for its convolution. `compared` gives nothing for a value that has
/// no counterpart.
template <class = void>
std::optional<FirstDifference> first_behind(const ResolvedGraph& graph, std::vector<bool> reached, double tolerance,
                                            FunctionRef<std::optional<ResultDifference>(const Value&)> compared) {
  std::optional<FirstDifference> first;
  for (std::size_t index = graph.calls().size(); index-- > 0;) {
    const Call& call = graph.calls()[index];
    bool goes_on = false;
    for (const Value* result : call.results) {
      if (result == nullptr || !reached[result->index]) continue;
      const std::optional<ResultDifference> difference = compared(*result);
      if (difference && difference->relative <= tolerance) continue;
      if (difference) first = located(*result, *difference);
      goes_on = true;
    }
    if (!goes_on) continue;
    for (const Value* each : tensor_operands(call)) reached[each->index] = true;
  }
  return first;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
