// What the writers of all layouts share during one save, and what they refuse to lose.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/archive/options.hpp"
#include "exportserde/model/archive.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

struct Saving {
  SaveOptions options;
  Format format;
  SchemaVersion schema_version;
  Dict<std::string> size_spellings{};
  Dict<Blob> carried{};  ///< Those of `Archive::other_entries` that are written.
  std::vector<std::string> warnings{};

  void warn(Pieces message, const Remedies& remedies = {}) {
    warnings.push_back(advised(concat(message), remedies, options.advice));
  }
};

/// The model of an archive that is written in a format with room for one.
inline const Model& only_model(const Archive& archive, const Saving& saving) {
  if (archive.models.size() != 1) {
    fail(ErrorCode::invalid_argument,
         {to_string(saving.format), " holds one program, but the archive has ", archive.models.size()},
         {{"model", "", "pick one of them"}});
  }
  return archive.model();
}

/// PyTorch refuses a parameter that is not stored as one, so the signature decides rather than each tensor.
inline Dict<Tensor> state_dict_to_write(const Model& model) {
  Dict<Tensor> tensors = model.state_dict;
  for (const InputSpec& spec : model.program.graph_module.signature.input_specs) {
    Tensor* tensor = spec.is(parameter) ? tensors.find(spec.get(parameter).parameter_name) : nullptr;
    if (tensor != nullptr) tensor->is_parameter = true;
  }
  return tensors;
}

inline void check_object_form(std::string_view name, const CustomObject& object, bool needs_torch_save, Format format) {
  if (object.is_torch_save == needs_torch_save) return;
  fail(ErrorCode::unsupported, {"the custom object ", quote(name), " is pickled in a form that ", to_string(format),
                                " does not read; the form changed with PyTorch 2.9"});
}

template <class = void>
void check_nothing_ignored(const std::vector<std::string>& ignored, const Saving& saving) {
  if (ignored.empty() || saving.options.drop_ignored) return;
  fail(ErrorCode::unsupported, {"saving would lose what a newer schema added: ", join(ignored, ", ")},
       {{"drop_ignored", "true"}});
}

/// PyTorch cannot load a model that lacks a weight, and gives zeros for one that has no data.
template <class = void>
void check_weights_present(const Model& model, Saving& saving) {
  std::size_t fakes = 0;
  for (const InputSpec& spec : model.program.graph_module.signature.input_specs) {
    const std::optional<WeightPlace> place = weight_place(spec);
    if (!place) continue;
    const Tensor* tensor = find_weight(model, *place);
    if (tensor == nullptr) {
      fail(ErrorCode::invalid_argument, {"the program needs the weight ", quote(*place->name), ", which its ",
                                         place->is_in_state_dict ? "state_dict lacks" : "constants lack"});
    }
    if (!tensor->storage && !tensor->pickled && tensor->device.type != "meta") ++fakes;
  }
  if (fakes != 0 && saving.format >= Format::torch_2_9)
    saving.warn({fakes, " weights have no data; PyTorch 2.9 and later load such weights as zeros"});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
