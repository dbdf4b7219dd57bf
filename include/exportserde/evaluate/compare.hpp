// Comparing the results of two models.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/evaluate/api.hpp"
#include "exportserde/graph/resolve.hpp"
#include "exportserde/ops/extremes.hpp"
#include "exportserde/tensor/compute/elementwise.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail {

template <class = void>
ResultDifference difference_of(std::string_view name, const Tensor& first, const Tensor& second) {
  if (first.sizes != second.sizes || is_complex(first.dtype) != is_complex(second.dtype))
    return {std::string(name), infinity, infinity};
  if (is_complex(first.dtype)) return difference_of(name, compute::in_parts(first), compute::in_parts(second));
  const std::vector<double> a = elements<double>(first, counted_before);
  const std::vector<double> b = elements<double>(second, counted_before);
  double largest = 0;
  double gap = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(a[i])) largest = (std::max)(largest, std::abs(a[i]));
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    gap = std::isnan(a[i] - b[i]) ? infinity : (std::max)(gap, std::abs(a[i] - b[i]));
  }
  if (!is_real(first.dtype) && elements<std::int64_t>(first) != elements<std::int64_t>(second))
    return {std::string(name), gap, infinity};
  return {std::string(name), gap, gap == 0 ? 0 : largest == 0 ? infinity : gap / largest};
}

}  // namespace detail

template <class>
ResultDifference compare_results(const Model& first, const Model& second, const Dict<Tensor>& inputs,
                                 const EvaluateOptions& options) {
  const Dict<Tensor> given = inputs.empty() ? example_tensors(first) : inputs;
  const Evaluation a = evaluate(first, given, options);
  const Evaluation b = evaluate(second, given, options);
  const ResolvedModel one = resolve(first, options.signatures);
  const ResolvedModel other = resolve(second, options.signatures);
  if (other.outputs().size() < one.outputs().size())
    detail::fail(ErrorCode::invalid_argument, {"the second model has fewer outputs than the first"});

  ResultDifference worst;
  const auto compare = [&](std::string_view name, const Tensor& tensor, const Tensor* counterpart) {
    const ResultDifference found = counterpart != nullptr
                                       ? detail::difference_of(name, tensor, *counterpart)
                                       : ResultDifference{std::string(name), detail::infinity, detail::infinity};
    if (found.relative > worst.relative) worst = found;
  };
  for (std::size_t i = 0; i < one.outputs().size(); ++i) {
    const Port& port = other.outputs()[i];
    const Tensor* tensor = a.outputs.find(one.outputs()[i].name);
    if (tensor == nullptr || (port.value == nullptr && !port.argument->is(as_int))) continue;
    const Tensor counterpart = port.value != nullptr
                                   ? b.outputs.at(port.name)
                                   : detail::compute::scalar(detail::int64, port.argument->get(as_int));
    compare(one.outputs()[i].name, *tensor, &counterpart);
  }
  for (const auto& [name, tensor] : a.updates) compare(name, tensor, b.updates.find(name));
  return worst;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
