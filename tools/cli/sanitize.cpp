// `exportserde sanitize`: writes a copy without stack traces, spare storage bytes and example values.
#include "files.hpp"

namespace cli {

int sanitize(const SanitizeArguments& arguments) {
  Paths paths({arguments.input.path});
  auto [archive, replaceable] = load_to_rewrite(arguments.input);
  const Destination output = paths.writes(arguments.output, replaceable);
  for (const std::string& warning : es::sanitize(archive, arguments.input.limits)) warn(warning);
  save(archive, output, {.drop_ignored = arguments.drop_ignored, .limits = arguments.input.limits});
  paths.commit();
  return success;
}

}  // namespace cli
