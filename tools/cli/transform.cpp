// `exportserde transform`: runs passes over each model of a file.
#include <exportserde.hpp>
#include <iostream>
#include <map>

#include "files.hpp"
#include "operator_list.hpp"
#include "sizes.hpp"

namespace cli {
namespace {

void report(const es::LowerResult& result) {
  for (const std::string& warning : result.warnings) warn(warning);
  std::map<std::string, std::size_t> counts;
  for (const es::LeftCall& call : result.left)
    ++counts[call.op + " is not lowered: " + (call.reason.empty() ? "it has no decomposition" : call.reason)];
  for (const auto& [text, count] : counts) warn(text + (count == 1 ? "" : " (" + std::to_string(count) + " calls)"));
}

void run_passes(es::Model& model, const TransformArguments& arguments, const std::vector<std::string>& keep) {
  es::add_outputs(model, arguments.added_outputs);
  fix_sizes(model, arguments.sizes);
  if (arguments.fuse) es::fuse(model);
  if (arguments.dtype)
    warn(es::change_dtype(model, es::parse_dtype(*arguments.dtype), {.limits = arguments.input.limits}));
  if (arguments.lower) report(es::lower(model, {.keep = keep, .limits = arguments.input.limits}));
  if (arguments.fold_constants)
    warn(es::fold_constants(model, {.max_folded_bytes = arguments.max_folded_bytes, .limits = arguments.input.limits}));
}

/// Whether a model rounds to 16 bits anywhere.
bool has_halves(const es::Model& model) {
  bool has = false;
  es::for_each_graph(model.program.graph_module.graph, [&](const es::Graph& graph) {
    for (const auto& item : graph.tensor_values)
      has = has || item.second.dtype == es::ScalarType::HALF || item.second.dtype == es::ScalarType::BFLOAT16;
  });
  return has;
}

/// Prints the largest difference on the standard error, since the model may go to the standard output.
bool passes_check(const es::Model& before, const es::Model& after, const es::Dict<es::Tensor>& inputs,
                  const TransformArguments& arguments) {
  const es::ResultDifference found = es::compare_results(
      before, after, inputs.empty() ? es::example_tensors(after) : inputs, {.limits = arguments.input.limits});
  const double tolerance = arguments.tolerance.value_or(has_halves(before) || has_halves(after) ? 0.05 : 1e-4);
  std::cerr << "largest difference: " << found.absolute;
  if (!found.name.empty())
    std::cerr << " in " << es::printable(found.name) << ", which is " << found.relative << " of its largest value";
  std::cerr << '\n';
  if (found.relative > tolerance)
    std::cerr << "error: that is above the tolerance of " << tolerance << ", so nothing is written\n";
  return found.relative <= tolerance;
}

}  // namespace

int transform(const TransformArguments& arguments) {
  Paths paths({arguments.input.path});
  if (arguments.keep) paths.reads(input_path(*arguments.keep));
  const es::Dict<es::Tensor> inputs = load_inputs(arguments.inputs, paths, arguments.input.limits);
  const std::vector<std::string> keep =
      arguments.keep ? read_operator_list(*arguments.keep) : std::vector<std::string>();
  auto [archive, replaceable] = load_to_rewrite(arguments.input);
  const Destination output = paths.writes(arguments.output, replaceable);
  for (auto& item : archive.models) {
    const std::optional<es::Model> before = arguments.check ? std::optional(item.second) : std::nullopt;
    run_passes(item.second, arguments, keep);
    if (before && !passes_check(*before, item.second, inputs, arguments)) return bad_file;
  }
  save(archive, output, {.drop_ignored = arguments.drop_ignored, .limits = arguments.input.limits});
  paths.commit();
  return success;
}

}  // namespace cli
