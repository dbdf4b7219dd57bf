#include <exportserde.hpp>
#include <iostream>

namespace es = exportserde;

int main(int, char** argv) {
  es::Archive archive = es::load("executorch/delegate_partitioned_executorch.pt2");
  for (es::Node& node : archive.model().program.graph_module.graph.nodes) {
    if (!es::is_delegate(node)) continue;
    es::Delegate delegate = es::read_delegate(node);
    std::cout << delegate.backend_id << ": " << delegate.processed_bytes.size() << " bytes for "
              << delegate.original.program.graph_module.graph.nodes.size() << " calls\n";
    delegate.compile_specs.push_back({"threads", {std::byte{4}}});
    es::write_delegate(node, delegate);
  }
  es::save(archive, std::filesystem::path(argv[1]) / "tuned.pt2");
}
