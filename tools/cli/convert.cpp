// `exportserde convert`: writes a file again, in its own format or in another.
#include <exportserde/passes.hpp>

#include "files.hpp"

namespace cli {

int convert(const ConvertArguments& arguments) {
  es::Archive archive = load(arguments.input);
  if (arguments.input.model) archive.models.rename(*arguments.input.model, "model");  // As torch.export.load needs.
  for (auto& [name, model] : archive.models) {
    if (arguments.no_example_inputs) model.example_inputs.reset();
    if (arguments.plain_containers) es::make_containers_plain(model);
  }
  save(archive, arguments.output,
       {.format = arguments.format ? es::parse_format(*arguments.format) : std::nullopt,
        .structured_treespec = arguments.structured_treespec,
        .drop_ignored = arguments.drop_ignored});
  return success;
}

}  // namespace cli
