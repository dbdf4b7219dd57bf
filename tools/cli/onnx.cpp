// `exportserde onnx`: converts a model to ONNX.
#include <exportserde/onnx.hpp>
#include <exportserde/tensor/safetensors.hpp>

#include "files.hpp"

namespace cli {

int onnx(const OnnxArguments& arguments) {
  require_distinct(arguments.input.path, arguments.output);
  if (arguments.weights_output) {
    require_distinct(arguments.input.path, *arguments.weights_output);
    require_distinct(arguments.output, *arguments.weights_output);
  }
  const es::Archive archive = load(arguments.input);
  es::OnnxOptions options{.opset = arguments.opset,
                          .fold_weights = arguments.fold_weights || arguments.optimize,
                          .fuse_conv_bn = arguments.fuse_conv_bn || arguments.optimize,
                          .export_params = !arguments.no_export_params,
                          .keep_initializers_as_inputs = arguments.keep_initializers_as_inputs,
                          .param_names = !arguments.no_param_names,
                          .external_data = arguments.external_data,
                          .progress = terminal_progress("writing")};
  for (const DimArgument& dim : arguments.dims) options.dims.push_back({dim.input, dim.axis, dim.name});
  const es::OnnxResult result = es::to_onnx(archive.model(), path_of(arguments.output), options);
  if (arguments.weights_output)
    es::save_safetensors(result.weights, path_of(*arguments.weights_output), {arguments.input.limits});
  for (const std::string& warning : result.warnings) warn(warning);
  if (!result.warnings.empty() && arguments.no_export_params && !arguments.weights_output) {
    warn("--weights-out writes the tensors that the model takes");
  }
  return success;
}

}  // namespace cli
