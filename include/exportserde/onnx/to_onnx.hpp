// Converting a model to ONNX.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "exportserde/onnx/exporter.hpp"
#include "exportserde/onnx/external_data.hpp"
#include "exportserde/passes/functional.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Writes a model as ONNX to a path, a `std::ostream`, or `Bytes`. By default each tensor of the state dict that the
/// outputs need is an initializer with its own name and bytes; those stream from where they are mapped. What the model
/// writes to its buffers or inputs becomes extra outputs. Assertions are left out.
///
/// If operators are missing, it throws one `Error` that lists them all with their modules, and writes nothing.
template <Output Out>
OnnxResult to_onnx(const Model& model, Out&& output, const OnnxOptions& options = {}) {
  if (options.opset < 18 || options.opset > 23) {
    detail::fail(ErrorCode::invalid_argument, {"the opset must be from 18 to 23, not ", options.opset});
  }
  if (detail::has_unreliable_dtypes(model.program)) {
    detail::fail(ErrorCode::unsupported,
                 {"PyTorch before 2.8 records wrong dtypes under autocast; export the model again"});
  }
  OpSignatures signatures = options.signatures;
  for (const std::string_view text : detail::lower::library_signatures) signatures.add(text);
  std::optional<Model> functional;
  if (detail::has_writes(model.program.graph_module.graph, signatures))
    make_functional(functional.emplace(model), signatures);
  const ResolvedModel resolved = resolve(functional ? *functional : model, signatures);
  OnnxResult result;
  onnx::ModelProto proto = detail::lower::Exporter<std::void_t<Out>>(resolved, options).run(result);
  if constexpr (std::is_convertible_v<Out, std::filesystem::path>) {
    OutputFiles files;
    detail::lower::write_model_files(proto, files.add(output), options.external_data, options.progress);
    files.commit();
  } else if constexpr (std::is_convertible_v<Out, detail::PendingFile>) {
    detail::lower::write_model_files(proto, output, options.external_data, options.progress);
  } else {
    detail::lower::write_model(proto, output, options.external_data, options.progress);
  }
  return result;
}

/// The operators that have a built-in lowering, in alphabetical order and spelled as `op_name` does. Their in-place and
/// `out=` forms convert too, as does all arithmetic on sizes.
template <class Deferred = void>
[[nodiscard]] std::vector<std::string> onnx_operators() {
  const auto& builtin = detail::lower::Lowerings<detail::lower::Site<Deferred>>::builtin();
  std::vector<std::string> all = detail::lower::chained(builtin.real.ops(), builtin.complex.ops());
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
