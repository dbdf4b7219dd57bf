// Drivers for the tests against other releases of PyTorch and against ExecuTorch.
#include <exportserde/archive.hpp>
#include <exportserde/thrift.hpp>
#include <filesystem>
#include <fstream>
#include <string>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace releases_drivers {

/// Takes a program through Thrift. So it does with the programs within its delegates, which are thus encoded anew.
void through_thrift(es::Model& model) {
  model.program = es::from_binary<es::ExportedProgram>(es::to_binary(model.program));
  for (es::Node& node : model.program.graph_module.graph.nodes) {
    if (!is_delegate(node)) continue;
    es::Delegate delegate = read_delegate(node);
    through_thrift(delegate.original);
    write_delegate(node, delegate);
  }
}

/// IN OUT
void binary_trip(const support::Arguments& paths) {
  es::Archive archive;
  archive.models["model"] = es::load(paths.at(0)).model();
  through_thrift(archive.model());
  es::save(archive, paths.at(1), {.format = es::Format::executorch});
}

/// Replaces all calls of a model whose inputs are the user's by one new delegate.
void wrap(es::Model& model, const std::string& backend) {
  es::Delegate delegate{.backend_id = backend,
                        .processed_bytes = {std::byte{0}, std::byte{255}},
                        .compile_specs = {{"level", {std::byte{3}}}},
                        .original = model};
  delegate.named_data = {.buffers = {es::Bytes(4)},
                         .pte_data = {{"table", {0, 16, {{es::ScalarType::UINT16, {2}, {0}}}}}}};
  es::Graph& graph = model.program.graph_module.graph;
  std::vector<std::string> results;
  for (const es::Argument& output : graph.outputs) results.push_back(output.get(es::as_tensor).name);
  graph.nodes = {make_delegate_call(delegate, 0, graph.inputs, results)};
}

/// IN OUT: wraps a model in a delegate, and that in another.
void nest_delegates(const support::Arguments& paths) {
  es::Archive archive = es::load(paths.at(0));
  wrap(archive.model(), "Inner");
  wrap(archive.model(), "Outer");
  es::save(archive, paths.at(1));
}

/// IN OUT: gives every float32 weight within a delegate the value 0, and renames the backend.
void edit_delegates(const support::Arguments& paths) {
  es::Archive archive = es::load(paths.at(0));
  for (es::Node& node : archive.model().program.graph_module.graph.nodes) {
    if (!is_delegate(node)) continue;
    es::Delegate delegate = read_delegate(node);
    delegate.backend_id = "Edited";
    for (auto& weight : delegate.original.state_dict)
      weight.second.storage = es::Blob(es::Bytes(weight.second.storage->size()));
    write_delegate(node, delegate);
  }
  es::save(archive, paths.at(1));
}

/// FOLDER: loads the four byte strings of `serialize` from files, and replaces them by what it saves.
void rewrite_artifact(const support::Arguments& paths) {
  const std::filesystem::path folder = paths.at(0);
  const auto read = [&](const char* name) { return es::Blob(support::contents(folder / name)); };
  const auto write = [&](const char* name, const es::Blob& data) { std::ofstream(folder / name) << data.text(); };
  es::SerializedArtifact copy;
  es::save(es::load(es::SerializedArtifact{read("exported_program"), read("state_dict"), read("constants"),
                                           read("example_inputs")}),
           copy);
  write("exported_program", copy.exported_program);
  write("state_dict", copy.state_dict);
  write("constants", copy.constants);
  write("example_inputs", copy.example_inputs);
}

const bool added =
    support::add_driver("binary-trip", binary_trip) && support::add_driver("nest-delegates", nest_delegates) &&
    support::add_driver("edit-delegates", edit_delegates) && support::add_driver("rewrite-artifact", rewrite_artifact);

}  // namespace releases_drivers
