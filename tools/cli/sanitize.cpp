// `exportserde sanitize`: writes a copy without stack traces, spare storage bytes and example values.
#include "files.hpp"

namespace cli {

int sanitize(const SanitizeArguments& arguments) {
  es::Archive archive = load(arguments.input);
  if (arguments.input.model) archive.models.rename(*arguments.input.model, "model");  // As torch.export.load needs.
  for (const std::string& warning : sanitize_archive(archive, arguments.input.limits)) warn(warning);
  save(archive, arguments.output, {.drop_ignored = arguments.drop_ignored});
  return success;
}

}  // namespace cli
