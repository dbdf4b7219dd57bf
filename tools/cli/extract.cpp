// `exportserde extract`: writes a part of a model as a model of its own.
#include <exportserde.hpp>

#include "files.hpp"

namespace cli {

int extract(const ExtractArguments& arguments) {
  Paths paths({arguments.input.path});
  es::Archive archive = load_to_rewrite(arguments.input).archive;
  const Destination output = paths.writes(arguments.output);
  for (const std::string& warning : es::extract(archive.model(), arguments.options)) warn(warning);
  save(archive, output, {.drop_ignored = arguments.drop_ignored, .limits = arguments.input.limits});
  paths.commit();
  return success;
}

}  // namespace cli
