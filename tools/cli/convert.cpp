// `exportserde convert`: writes a file again, in its own format or in another.
#include <algorithm>
#include <array>
#include <exportserde/graph/weights.hpp>
#include <exportserde/passes.hpp>
#include <exportserde/tensor/safetensors.hpp>

#include "files.hpp"

namespace cli {
namespace {

/// A model that was exported on the meta device has data afterwards, and so goes to the CPU unless a device is named.
void take_weights(es::Model& model, const ConvertArguments& arguments) {
  const auto kept = replace_weights(model, es::load_safetensors(input_path(*arguments.weights), arguments.input.limits),
                                    arguments.input.limits);
  if (!kept.empty())
    warn(std::to_string(kept.size()) + " of the weights are not in " + *arguments.weights + " and stay, such as " +
         kept[0]);
  if (arguments.device) return;
  remap_devices(model, [](const es::Device& old) { return old.type == "meta" ? es::Device{.type = "cpu"} : old; });
}

/// A bare program has no room for the weights that it has been given.
std::optional<es::Format> format_for(const es::Archive& archive, const ConvertArguments& arguments) {
  if (arguments.format) return es::parse_format(*arguments.format);
  return is_bare(archive.origin.format) && arguments.weights ? std::optional(es::newest_torch) : std::nullopt;
}

void warn_of_slips(es::Format to, const ConvertArguments& arguments) {
  if (is_bare(to) && arguments.weights) warn("a bare program has no room for the weights");
  for (const std::string_view ending : {".json", ".thrift", ".onnx", ".safetensors"}) {
    if (arguments.output.ends_with(ending) && !is_bare(to))
      warn("the output is an archive, whatever its name; see --to, and the commands onnx and weights");
  }
}

/// A backend may register further types, so an unknown one is no error.
es::Device device_named(const std::string& name) {
  const es::Device device = es::parse_device(name);
  constexpr std::array known{"cpu", "cuda", "meta", "mps", "xpu", "hip", "xla", "hpu", "ipu", "mtia", "lazy", "vulkan"};
  if (std::ranges::count(known, device.type) == 0)
    warn("PyTorch may not know the device type " + device.type + "; the usual ones are cpu and cuda");
  return device;
}

}  // namespace

int convert(const ConvertArguments& arguments) {
  Paths paths({arguments.input.path});
  if (arguments.weights) paths.reads(input_path(*arguments.weights));
  auto [archive, replaceable] = load_to_rewrite(arguments.input);
  const std::optional<es::Format> format = format_for(archive, arguments);
  const es::Format written = format.value_or(archive.origin.format);
  const bool loses_weights = is_bare(written) && !is_bare(archive.origin.format);
  const Destination output = paths.writes(arguments.output, loses_weights ? "" : replaceable);
  warn_of_slips(written, arguments);
  if (arguments.weights) take_weights(archive.model(), arguments);
  for (auto& [name, model] : archive.models) {
    if (arguments.no_example_inputs) model.example_inputs.reset();
    if (arguments.device) es::move_to_device(model, device_named(*arguments.device));
    if (arguments.plain_containers) es::make_containers_plain(model);
  }
  save(archive, output,
       {.format = format,
        .structured_treespec = arguments.structured_treespec,
        .drop_ignored = arguments.drop_ignored,
        .limits = arguments.input.limits});
  paths.commit();
  return success;
}

}  // namespace cli
