// The PT2 archive: one root folder with `models/`, `data/`, `extra/` and a few markers.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/archive/artifact.hpp"
#include "exportserde/archive/compiled_code.hpp"
#include "exportserde/archive/raw_payloads.hpp"
#include "exportserde/archive/wrong_file.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline constexpr std::string_view models_folder = "models/";
inline constexpr std::string_view model_ending = ".json";
inline constexpr std::string_view extra_folder = "extra/";

inline std::string sample_inputs_entry(std::string_view model) { return concat({"data/sample_inputs/", model, ".pt"}); }

/// The entries of a model in 2.8, which pickles its weights.
inline ArtifactEntries pickled_entries(std::string_view model) {
  return {concat({models_folder, model, model_ending}), weights_folder.pickle_of(model),
          constants_folder.pickle_of(model), sample_inputs_entry(model)};
}

/// Whether a table of a model is a `torch.save` file. Builds between 2.8 and 2.9 have one table in each form.
[[EXPORTSERDE_COLD]] inline bool is_pickled(const PayloadFolder& folder, std::string_view model,
                                            const Dict<Blob>& entries) {
  return !entries.contains(folder.index_of(model)) && entries.contains(folder.pickle_of(model));
}

/// The text of a marker entry, without what an editor adds around it.
inline std::string_view marker_text(const Blob& entry) {
  const std::string_view text = without_leading_space(entry.text());
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

template <class = void>
[[EXPORTSERDE_COLD]] void read_pt2_markers(Loading<>& loading) {
  for (const auto& [entry, expected] : {std::pair{"archive_format", "pt2"}, std::pair{"archive_version", "0"}}) {
    const std::string_view found = marker_text(loading.take(entry));
    if (found != expected)
      fail(ErrorCode::unsupported, {entry, " is ", quote(found), ", but only ", quote(expected), " is read"});
  }
  pickle::check_byte_order(loading.take_if_there("byteorder"));
  for (const char* entry : {".data/version", "version", ".data/serialization_id"}) loading.take_if_there(entry);
}

template <class = void>
[[EXPORTSERDE_COLD]] void read_pt2_model(const std::string& name, Model& model, Loading<>& loading) {
  const std::string entry = concat({models_folder, name, model_ending});
  read_program(loading.take(entry).text(), entry, model, loading);
  model.state_dict = read_raw_payloads(weights_folder, name, nullptr, loading);
  if (is_pickled(constants_folder, name, loading.entries())) {
    const std::string constants = constants_folder.pickle_of(name);
    model.constants = read_pickled_payloads(loading.take(constants), constants, &model.custom_objects, loading);
    in_entry(entry, [&] { describe_pickled_payloads(model); });
  } else {
    model.constants = read_raw_payloads(constants_folder, name, &model.custom_objects, loading);
  }
  const std::string inputs = sample_inputs_entry(name);
  model.example_inputs = read_example_inputs(loading.take_if_there(inputs), inputs, loading);
}

template <class = void>
[[EXPORTSERDE_COLD]] void read_pt2(Loading<>& loading) {
  read_pt2_markers(loading);
  Archive& archive = loading.archive();
  bool has_compiled_code = false;
  bool is_2_8 = false;
  for (const auto& [path, data] : loading.entries()) {
    has_compiled_code = has_compiled_code || is_compiled_code(path);
    if (!path.starts_with(models_folder) || !path.ends_with(model_ending)) continue;
    const std::string name =
        path.substr(models_folder.size(), path.size() - models_folder.size() - model_ending.size());
    is_2_8 = is_pickled(weights_folder, name, loading.entries());
    Model& model = archive.models[name];
    is_2_8 ? read_artifact_entries(pickled_entries(name), model, loading) : read_pt2_model(name, model, loading);
  }
  if (archive.models.empty()) {
    fail_wrong_file(has_compiled_code ? "a package with compiled code only, such as AOTInductor makes"
                                      : "a package without models/model.json");
  }
  if (has_compiled_code) archive.origin.internal.compiled_from = std::make_shared<const Dict<Model>>(archive.models);
  loading.take_extra_files(extra_folder);
  archive.origin.format = is_2_8 ? Format::torch_2_8 : (std::max)(loading.writer(), Format::torch_2_9);
}

template <class = void>
Rope write_pt2(const Archive& archive, Saving& saving) {
  zip::Writer out("archive/");
  RawPayloadWriter<> weights(weights_folder, saving.carried, out);
  RawPayloadWriter<> constants(constants_folder, saving.carried, out);
  for (const auto& item : archive.models) {
    const std::string& name = item.first;
    const Model& model = item.second;
    if (saving.format == Format::torch_2_8) {
      write_artifact_entries(model, pickled_entries(name), out, saving);
      continue;
    }
    for (const auto& object : model.custom_objects)
      check_object_form(object.first, object.second, false, saving.format);
    const std::string entry = concat({models_folder, name, model_ending});
    std::string text = in_entry(entry, [&] { return write_program(model, saving); });
    at_path("state_dict", [&] { weights.write(name, state_dict_to_write(model), {}); });
    at_path("constants", [&] { constants.write(name, model.constants, model.custom_objects); });
    out.add(entry, std::move(text));
    out.add(sample_inputs_entry(name), write_example_inputs(model, saving));
  }
  for (const auto& [name, data] : saving.carried) out.add(name, data);
  for (const auto& [name, text] : archive.extra_files) out.add(concat({extra_folder, name}), text);
  out.add("archive_format", "pt2");
  out.add("archive_version", "0");
  out.add(".data/version", "6\n");
  out.add("byteorder", "little");
  return std::move(out).finish();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
