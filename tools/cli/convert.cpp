// `exportserde convert`: writes a file again, in its own format or in another.
#include <exportserde/graph/weights.hpp>
#include <exportserde/passes.hpp>
#include <exportserde/tensor/safetensors.hpp>

#include "files.hpp"

namespace cli {
namespace {

/// A model that was exported on the meta device has data afterwards, and so goes to the CPU unless a device is named.
void take_weights(es::Model& model, const ConvertArguments& arguments) {
  const auto kept = replace_weights(model, es::load_safetensors(path_of(*arguments.weights), arguments.input.limits));
  if (!kept.empty())
    warn(std::to_string(kept.size()) + " of the weights are not in " + *arguments.weights + " and stay, such as " +
         kept[0]);
  if (arguments.device) return;
  remap_devices(model, [](const es::Device& old) { return old.type == "meta" ? es::Device{.type = "cpu"} : old; });
}

/// A bare program has no room for the weights that it has been given.
std::optional<es::Format> format_for(const es::Archive& archive, const ConvertArguments& arguments) {
  if (arguments.format) return es::parse_format(*arguments.format);
  const bool is_bare = archive.origin.format == es::Format::json || archive.origin.format == es::Format::thrift;
  return is_bare && arguments.weights ? std::optional(es::newest_torch) : std::nullopt;
}

}  // namespace

int convert(const ConvertArguments& arguments) {
  es::Archive archive = load(arguments.input);
  if (arguments.input.model) archive.models.rename(*arguments.input.model, "model");  // As torch.export.load needs.
  if (arguments.weights) take_weights(archive.model(), arguments);
  for (auto& [name, model] : archive.models) {
    if (arguments.no_example_inputs) model.example_inputs.reset();
    if (arguments.device) es::move_to_device(model, es::parse_device(*arguments.device));
    if (arguments.plain_containers) es::make_containers_plain(model);
  }
  save(archive, arguments.output,
       {.format = format_for(archive, arguments),
        .structured_treespec = arguments.structured_treespec,
        .drop_ignored = arguments.drop_ignored});
  return success;
}

}  // namespace cli
