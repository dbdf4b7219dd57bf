// A model as four byte strings, which are also the entries of every layout with pickled weights.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "exportserde/archive/api.hpp"
#include "exportserde/archive/example_inputs.hpp"
#include "exportserde/archive/pickled_payloads.hpp"
#include "exportserde/archive/program_json.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// The entries that hold the parts of one model.
struct ArtifactEntries {
  std::string program;
  std::string state_dict;
  std::string constants;
  std::string example_inputs;
};

template <class = void>
void read_artifact(const SerializedArtifact& parts, const ArtifactEntries& names, Model& model, Loading<>& loading) {
  model.state_dict = read_pickled_payloads(parts.state_dict, names.state_dict, nullptr, loading);
  model.constants = read_pickled_payloads(parts.constants, names.constants, &model.custom_objects, loading);
  read_any_program(parts.exported_program.text(), names.program, model, loading);
  in_entry(names.program, [&] { describe_pickled_payloads(model); });
  model.example_inputs = read_example_inputs(&parts.example_inputs, names.example_inputs, loading);
}

/// Early releases have no entry for constants or for example inputs.
template <class = void>
[[EXPORTSERDE_COLD]] void read_artifact_entries(const ArtifactEntries& names, Model& model, Loading<>& loading) {
  const auto optional = [&](const std::string& name) {
    const Blob* entry = loading.take_if_there(name);
    return entry != nullptr ? *entry : Blob();
  };
  read_artifact({loading.take(names.program), loading.take(names.state_dict), optional(names.constants),
                 optional(names.example_inputs)},
                names, model, loading);
}

/// The four parts, with the weights not yet copied.
struct ArtifactRopes {
  std::string program;
  Rope state_dict;
  Rope constants;
  Rope example_inputs;
};

template <class = void>
ArtifactRopes write_artifact(const Model& model, std::string_view program_entry, Saving& saving) {
  return {in_entry(program_entry, [&] { return write_program(model, saving); }),
          at_path("state_dict", [&] { return write_pickled_payloads(state_dict_to_write(model), {}, saving); }),
          at_path("constants", [&] { return write_pickled_payloads(model.constants, model.custom_objects, saving); }),
          write_example_inputs(model, saving)};
}

template <class = void>
void write_artifact_entries(const Model& model, const ArtifactEntries& names, zip::Writer& out, Saving& saving) {
  ArtifactRopes parts = write_artifact(model, names.program, saving);
  out.add(names.program, std::move(parts.program));
  out.add(names.state_dict, parts.state_dict);
  out.add(names.constants, parts.constants);
  out.add(names.example_inputs, parts.example_inputs);
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
