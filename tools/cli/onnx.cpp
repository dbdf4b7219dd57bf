// `exportserde onnx`: converts a model to ONNX.
#include <exportserde.hpp>

#include "files.hpp"

namespace cli {

int onnx(const OnnxArguments& arguments) {
  Paths paths({arguments.input.path});
  const Destination output = paths.writes(arguments.output);  // `to_onnx` adds OUT.data, before it writes anything.
  std::optional<Destination> weights_output;
  if (arguments.weights_output) weights_output = paths.writes(*arguments.weights_output);
  const es::Archive archive = load_to_interpret(arguments.input);
  es::OnnxOptions options{.opset = arguments.opset,
                          .fold_weights = arguments.fold_weights || arguments.optimize,
                          .fuse_conv_bn = arguments.fuse_conv_bn || arguments.optimize,
                          .export_params = !arguments.no_export_params,
                          .keep_initializers_as_inputs = arguments.keep_initializers_as_inputs,
                          .param_names = !arguments.no_param_names,
                          .external_data = arguments.external_data,
                          .progress = terminal_progress("writing"),
                          .limits = arguments.input.limits,
                          .state_as_inputs = arguments.state_as_inputs,
                          .duplicate_weights = arguments.duplicate_weights};
  for (const AxisArgument& dim : arguments.dims) options.dims.push_back({dim.input, dim.axis, dim.value});
  const es::OnnxResult result = es::to_onnx(archive.model(), output, options);
  if (weights_output) es::save_safetensors(result.weights, *weights_output, {arguments.input.limits});
  paths.commit();
  for (const std::string& warning : result.warnings) {
    warn(warning);
    if (warning.ends_with("that no state dict holds") && !weights_output)
      warn("--weights-out writes the tensors that the model takes");
  }
  return success;
}

}  // namespace cli
