// Comparing what a model gives with what PyTorch has recorded in `fixtures/recorded`.
#pragma once

#include <algorithm>
#include <cmath>
#include <exportserde/evaluate.hpp>
#include <exportserde/tensor.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "support/models.hpp"

namespace support {

inline es::Model recorded_model(const std::string& name) { return model("recorded/" + name + ".pt2"); }

inline es::Dict<es::Tensor> recorded_results(const std::string& name) {
  return es::load_safetensors(fixture("recorded/" + name + ".safetensors"));
}

inline std::vector<double> numbers(const es::Tensor& tensor) {
  return es::to_dtype(tensor, es::ScalarType::DOUBLE).values<double>();
}

inline bool is_close(const es::Tensor& found, const es::Tensor& expected, double tolerance = 1e-4) {
  const auto agree = [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) / (1 + std::abs(b)) <= tolerance;
  };
  return found.dtype == expected.dtype && found.sizes == expected.sizes &&
         std::ranges::equal(numbers(found), numbers(expected), agree);
}

/// The key of an output in the dict that its model returns.
inline std::string key_of(const es::Port& output) { return output.path.substr(2, output.path.size() - 4); }

/// The keys of the outputs that differ from those recorded for `name`.
inline std::string differing(const es::Model& model, const std::string& name, double tolerance = 1e-4) {
  const es::Dict<es::Tensor> expected = recorded_results(name);
  const es::Evaluation found = es::evaluate(model);
  const es::ResolvedModel resolved = es::resolve(model);
  std::string keys = resolved.outputs().empty() ? "no outputs" : "";
  for (const es::Port& output : resolved.outputs()) {
    if (!is_close(found.outputs.at(output.name), expected.at(key_of(output)), tolerance)) keys += key_of(output) + "; ";
  }
  return keys;
}

}  // namespace support
