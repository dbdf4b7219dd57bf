#include <exportserde.hpp>
#include <iostream>

namespace es = exportserde;

int main() {
  const es::Archive archive = es::load("torch-2.14/mlp.pt2");  // A path or bytes, from any release.
  const es::Model& model = archive.model();
  for (const es::Node& node : model.program.graph_module.graph.nodes) std::cout << node.target << '\n';
  std::cout << model.state_dict.at("layers.0.weight").values<float>().size() << " numbers in the first weight\n";

  es::Bytes onnx;  // Or a path, or a stream; `es::save` takes the same.
  const es::OnnxResult result = es::to_onnx(model, onnx);
  for (const auto& [name, tensor] : result.weights) std::cout << name << " keeps its name\n";
}
