#include <exportserde.hpp>

namespace es = exportserde;

/// Turns the softmax into a log-softmax and gives the last layer another bias.
void edit(es::Model& model) {
  for (es::Node& node : model.program.graph_module.graph.nodes) {
    if (node.target == "torch.ops.aten.softmax.int") node.target = "torch.ops.aten.log_softmax.int";
  }
  model.state_dict.at("layers.2.bias").storage = es::make_tensor<float>({3}, {1, 2, 3}).storage;
}
