// `exportserde convert`: writes a file again, in its own format or in another.
#include "files.hpp"

namespace cli {

int convert(const ConvertArguments& arguments) {
  es::Archive archive = load(arguments.input);
  if (arguments.input.model) archive.models.rename(*arguments.input.model, "model");  // As torch.export.load needs.
  save(archive, arguments.output,
       {.format = arguments.format ? es::parse_format(*arguments.format) : std::nullopt,
        .example_inputs = !arguments.no_example_inputs,
        .structured_treespec = arguments.structured_treespec,
        .drop_ignored = arguments.drop_ignored});
  return success;
}

}  // namespace cli
