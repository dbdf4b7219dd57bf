// Rule family: each weight that a program needs is there, and each view lies inside its storage.
#pragma once

#include <cstddef>
#include <string>

#include "exportserde/model/model.hpp"
#include "exportserde/verify/report.hpp"

namespace exportserde::detail {

template <class = void>
void verify_view(const Tensor& tensor, const std::string& path, Report& report) {
  try {
    dtype_info(tensor.dtype);
    check_view(tensor);
  } catch (const Error& error) {
    add_finding(report, Severity::error, "bad-view", path, {error.message()});
  }
}

template <class = void>
void verify_weights(const Dict<Tensor>& weights, const std::string& table, Report& report) {
  for (const auto& [name, tensor] : weights) {
    const std::string path = table + key_step(name);
    verify_view(tensor, path, report);
    if (tensor.storage || tensor.pickled) continue;
    if (tensor.device.type == "meta") {
      add_finding(report, Severity::warning, "meta-weight", path, {"the weight is on the meta device and has no data"});
    } else {
      add_finding(report, Severity::error, "no-data", path,
                  {"the weight is empty or fake; PyTorch would load it as zeros"});
    }
  }
}

template <class = void>
void verify_payloads(const Model& model, const std::string& path, Report& report) {
  verify_weights(model.state_dict, path + ".state_dict", report);
  verify_weights(model.constants, path + ".constants", report);
  if (model.example_inputs) {
    std::size_t index = 0;
    for_each_tensor(*model.example_inputs, [&](const Tensor& tensor) {
      verify_view(tensor, path + ".example_inputs" + index_step(index++), report);
    });
  }
  for (const InputSpec& spec : model.program.graph_module.signature.input_specs) {
    const std::optional<WeightPlace> place = weight_place(spec);
    if (!place || find_weight(model, *place) != nullptr) continue;
    add_finding(report, Severity::error, "missing-weight",
                concat({path, place->is_in_state_dict ? ".state_dict" : ".constants"}),
                {"the signature needs ", quote(*place->name), ", which is not there"});
  }
}

}  // namespace exportserde::detail
