// Programs that have the patterns of the fusions, with a few arguments and shapes changed by a fuzzer's bytes.
#pragma once

#include <exportserde/archive.hpp>
#include <string>
#include <vector>

#include "fuzz/choices.hpp"

namespace fuzz {

inline void change_argument(es::Argument& argument, const std::vector<std::string>& tensors, Choices& choose) {
  if (choose.one_in(8)) {
    argument =
        choose.among<es::Argument>({{es::as_none, true}, {es::as_int, 0}, {es::as_float, 1.0}, {es::as_ints, {}}});
  } else if (auto* number = argument.get_if(es::as_int)) {
    *number = choose.integer(-3, 7);
  } else if (auto* real = argument.get_if(es::as_float)) {
    *real = choose.real();
  } else if (auto* numbers = argument.get_if(es::as_ints)) {
    numbers->resize(choose.below(4), choose.integer(-3, 7));
  } else if (!tensors.empty()) {
    argument = {es::as_tensor, {choose.among(tensors)}};
  }
}

inline es::Model pattern_from(Choices& choose) {
  static const std::vector<es::Model> models{es::load(EXPORTSERDE_FIXTURES "/recorded/decoder.pt2").model(),
                                             es::load(EXPORTSERDE_FIXTURES "/recorded/counting.pt2").model()};
  es::Model model = choose.among(models);
  es::Graph& graph = model.program.graph_module.graph;
  std::vector<std::string> tensors;
  for (const es::Argument& input : graph.inputs) tensors.push_back(input.get(es::as_tensor).name);
  for (es::Node& node : graph.nodes) {
    if (choose.one_in(24)) change_argument(node.inputs[choose.below(node.inputs.size())].arg, tensors, choose);
    if (!node.outputs.empty() && node.outputs[0].is(es::as_tensor))
      tensors.push_back(node.outputs[0].get(es::as_tensor).name);
  }
  while (choose.one_in(3)) {
    es::TensorMeta& meta = graph.tensor_values.at(choose.among(tensors));
    if (choose.one_in(3)) meta.dtype = choose.dtype();
    meta.sizes.resize(choose.below(5), {es::as_int, choose.integer(0, 5)});
    meta.strides.resize(meta.sizes.size(), {es::as_int, 1});
  }
  return model;
}

}  // namespace fuzz
