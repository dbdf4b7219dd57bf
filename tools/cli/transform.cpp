// `exportserde transform`: runs passes over each model of a file.
#include <exportserde.hpp>
#include <map>

#include "files.hpp"
#include "operator_list.hpp"

namespace cli {
namespace {

void report(const es::LowerResult& result) {
  for (const std::string& warning : result.warnings) warn(warning);
  std::map<std::string, std::size_t> counts;
  for (const es::LeftCall& call : result.left)
    ++counts[call.op + " is not lowered: " + (call.reason.empty() ? "it has no decomposition" : call.reason)];
  for (const auto& [text, count] : counts) warn(text + (count == 1 ? "" : " (" + std::to_string(count) + " calls)"));
}

}  // namespace

int transform(const TransformArguments& arguments) {
  Paths paths({arguments.input.path});
  if (arguments.keep) paths.reads(input_path(*arguments.keep));
  const es::LowerOptions options{.keep =
                                     arguments.keep ? read_operator_list(*arguments.keep) : std::vector<std::string>()};
  auto [archive, replaceable] = load_to_rewrite(arguments.input);
  const Destination output = paths.writes(arguments.output, replaceable);
  for (auto& item : archive.models) {
    if (arguments.lower) report(es::lower(item.second, options));
  }
  save(archive, output, {.drop_ignored = arguments.drop_ignored, .limits = arguments.input.limits});
  paths.commit();
  return success;
}

}  // namespace cli
