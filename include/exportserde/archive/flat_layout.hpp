// The archive of PyTorch up to 2.7 and of ExecuTorch: one model, whose entries are in no folder.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/archive/artifact.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline constexpr std::string_view flat_program_entry = "serialized_exported_program.json";
inline constexpr std::string_view flat_extra_folder = "extra_files/";

/// Up to 2.2 the `torch.save` files end in `.json` too.
[[EXPORTSERDE_COLD]] inline ArtifactEntries flat_entries(std::string_view ending = ".pt") {
  return {std::string(flat_program_entry), concat({"serialized_state_dict", ending}),
          concat({"serialized_constants", ending}), concat({"serialized_example_inputs", ending})};
}

template <class = void>
[[EXPORTSERDE_COLD]] void read_flat(Loading<>& loading) {
  const bool is_early = loading.entries().contains("serialized_state_dict.json");
  Archive& archive = loading.archive();
  read_artifact_entries(flat_entries(is_early ? ".json" : ".pt"), archive.models["model"], loading);
  loading.take_if_there("version");  // The program has it too.
  loading.take_extra_files(flat_extra_folder);
  archive.origin.format = (std::min)(loading.writer(), Format::torch_2_7);
}

template <class = void>
Rope write_flat(const Archive& archive, Saving& saving) {
  zip::Writer out;
  write_artifact_entries(only_model(archive, saving), flat_entries(), out, saving);
  out.add("version", version_text(saving.schema_version));
  for (const auto& [name, data] : saving.carried) out.add(name, data);
  for (const auto& [name, text] : archive.extra_files) out.add(concat({flat_extra_folder, name}), text);
  return std::move(out).finish();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
