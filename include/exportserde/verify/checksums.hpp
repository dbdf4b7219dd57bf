// Rule family: every entry matches its CRC.
#pragma once

#include <string>

#include "exportserde/model/archive.hpp"
#include "exportserde/verify/report.hpp"

namespace exportserde::detail {

template <class = void>
void verify_checksums(const Archive& archive, Report& report) {
  Dict<bool> reported;
  const auto check = [&](const Blob& data) {
    try {
      if (data.source() != nullptr) data.source()->check();
    } catch (const Error& error) {
      if (reported.try_emplace(error.entry()).second)
        add_finding(report, Severity::error, "checksum", error.entry(), {error.message()});
    }
  };
  const auto check_tensor = [&](const Tensor& tensor) {
    check(tensor.storage.value_or(tensor.pickled.value_or(Blob())));
  };

  for (const auto& entry : archive.origin.entries) check(entry.second);
  // These come from the entries above, or else from nested archives with checksums of their own.
  for (const auto& [name, model] : archive.models) {
    for (const auto& weight : model.state_dict) check_tensor(weight.second);
    for (const auto& weight : model.constants) check_tensor(weight.second);
    if (model.example_inputs) for_each_tensor(*model.example_inputs, check_tensor);
  }
}

}  // namespace exportserde::detail
