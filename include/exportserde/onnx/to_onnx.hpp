// The steps from a model to an ONNX file.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/onnx/api.hpp"
#include "exportserde/onnx/exporter.hpp"
#include "exportserde/onnx/external_data.hpp"
#include "exportserde/passes/functional.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class Deferred>
OnnxResult write_onnx(const Model& model, const Sink& output, const OnnxOptions& options) {
  if (options.opset < 18 || options.opset > 23) {
    fail(ErrorCode::invalid_argument, {"the opset must be from 18 to 23, not ", options.opset});
  }
  if (has_unreliable_dtypes(model.program)) {
    fail(ErrorCode::unsupported, {"PyTorch before 2.8 records wrong dtypes under autocast; export the model again"});
  }
  OpSignatures signatures = options.signatures;
  for (const std::string_view text : lower::library_signatures) signatures.add(text);
  std::optional<Model> functional;
  if (has_writes(model.program.graph_module.graph, signatures)) make_functional(functional.emplace(model), signatures);
  const ResolvedModel resolved = resolve(functional ? *functional : model, signatures);
  std::optional<lower::Exporter<Deferred>> exporter(std::in_place, resolved, options);
  if (lower::WeightNames duplicated = exporter->duplicated_weights(); !duplicated.empty())
    exporter.emplace(resolved, options, std::move(duplicated));
  OnnxResult result;
  onnx::ModelProto proto = exporter->finish(result);
  lower::write_model(proto, output, options.external_data, options.progress);
  return result;
}

}  // namespace detail

template <class Deferred>
std::vector<std::string> onnx_operators() {
  const auto& builtin = detail::lower::Lowerings<detail::lower::Site<Deferred>>::builtin();
  std::vector<std::string> all = detail::lower::chained(builtin.real.ops(), builtin.complex.ops());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
