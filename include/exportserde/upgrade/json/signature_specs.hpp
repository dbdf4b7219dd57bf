// 2.1: the signature is a few tables by value name, instead of one spec for each input and output.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/compiler.hpp"
#include "exportserde/upgrade/json/document.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// The spec of kind `tag` for a tensor that `table` names, with the table's entry as its `field`; else null.
template <class = void>
[[EXPORTSERDE_COLD]] Json spec_from_table(const Json& argument, const Json* table, std::string_view tag,
                                          const std::string& field) {
  const Json* tensor = argument.find("as_tensor");
  const Json* target =
      tensor != nullptr && table != nullptr ? table->find(tensor->at("name").get<std::string>()) : nullptr;
  if (target == nullptr) return {};
  constexpr std::size_t longest = 1024;  // The name may be copied into any number of specs.
  if (target->get<std::string>().size() > longest)
    fail(ErrorCode::limit, {"a name is longer than ", longest, " bytes"});
  return tagged(tag, Json::Object{{"arg", *tensor}, {field, *target}});
}

/// The outputs are the new values of buffers, then the user's, then gradients. One value may be in several places.
template <class = void>
[[EXPORTSERDE_COLD]] Json output_spec(const Json& output, std::size_t index, Json& tables) {
  const std::size_t mutations = members_of(tables, "buffers_to_mutate").size();
  const Json* backward = tables.find("backward_signature");
  Json spec;
  if (index < mutations) {
    spec = spec_from_table(output, tables.find("buffers_to_mutate"), "buffer_mutation", "buffer_name");
  } else if (backward == nullptr || index < mutations + items_of(tables, "user_outputs").size()) {
    const Json* tensor = output.find("as_tensor");
    const bool is_loss = backward != nullptr && tensor != nullptr && tensor->at("name") == backward->at("loss_output");
    spec = is_loss ? tagged("loss_output", tagged("arg", *tensor)) : tagged("user_output", tagged("arg", output));
  } else {
    spec =
        spec_from_table(output, backward->find("gradients_to_parameters"), "gradient_to_parameter", "parameter_name");
    if (spec.is_null()) {
      spec = spec_from_table(output, backward->find("gradients_to_user_inputs"), "gradient_to_user_input",
                             "user_input_name");
    }
  }
  if (spec.is_null()) fail(ErrorCode::malformed, {"the signature does not say what output ", index, " is"});
  return spec;
}

template <class = void>
[[EXPORTSERDE_COLD]] void signature_specs(OldProgram& old) {
  Json& tables = old.module().at("signature");
  if (tables.find("input_specs") != nullptr) return;
  Json::List inputs;
  for (const Json& input : items_of(old.graph(), "inputs")) {
    Json spec = spec_from_table(input, &tables.at("inputs_to_parameters"), "parameter", "parameter_name");
    if (spec.is_null()) spec = spec_from_table(input, &tables.at("inputs_to_buffers"), "buffer", "buffer_name");
    inputs.push_back(spec.is_null() ? tagged("user_input", tagged("arg", input)) : spec);
  }
  Json::List outputs;
  for (const Json& output : items_of(old.graph(), "outputs"))
    outputs.push_back(output_spec(output, outputs.size(), tables));
  tables = Json::Object{{"input_specs", std::move(inputs)}, {"output_specs", std::move(outputs)}};
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
