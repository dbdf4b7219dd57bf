// The contents of one file: its models and whatever was stored beside them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/model/format.hpp"
#include "exportserde/model/model.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// What `save` and `verify` need to know of the file that an archive came from.
struct LoadedFile {
  /// The whole file, and each of its entries. A folder has entries but no file.
  Blob file{};
  Dict<Blob> entries{};
  /// The entries that a file manager added, such as `.DS_Store`, which were skipped.
  Dict<Blob> litter{};
  /// The text that ExecuTorch had for each `expr_str`, so that a copy for ExecuTorch has the same bytes.
  Dict<std::string> size_spellings{};
  /// Whether any program is from before PyTorch 2.8 or from ExecuTorch, and so may have been edited to fit the current
  /// schema.
  bool was_upgraded = false;
  /// The bytes on disk, with which the default limits grow.
  std::uint64_t size = 0;
  /// The options with which the file loads again as it did.
  Limits limits{};
  bool reads_example_inputs = true;
  /// The models as they were loaded, if the file has code that was compiled from them.
  std::shared_ptr<const Dict<Model>> compiled_from{};
};

}  // namespace detail

/// What `load` found. An archive that was made in memory has the defaults.
struct Origin {
  /// Among releases that write the same format, the newest up to 2.14. A later one is told by the `torch_version`.
  Format format = newest_torch;
  /// The newest release whose schema the programs had. It tells where a bare program came from.
  Format writer = newest_torch;
  /// As in the file. The programs in memory always follow the current schema.
  SchemaVersion schema_version{};
  /// Keys or fields of a newer schema that were skipped. `save` refuses to lose them unless it is told to.
  std::vector<std::string> ignored{};
  std::vector<std::string> warnings{};
  detail::LoadedFile internal{};
  /// Those of the `warnings` that bear on what a program computes or accepts. The others matter only when the archive
  /// is saved again, as that the Python attributes of a tensor are not kept.
  std::vector<std::string> program_warnings{};
};

/// The contents of one file, which `load` returns and `save` takes. Copies share the bytes of weights and entries.
struct Archive {
  Dict<Model> models{};
  /// The `extra_files` of `torch.export.save`.
  Dict<std::string> extra_files{};
  /// Entries that this library does not interpret, such as compiled code, by their path below the root folder. `save`
  /// leaves out the file's compiled code once a graph or a weight has changed.
  Dict<Blob> other_entries{};
  Origin origin{};

  /// The only model, or else the one named `model`. Throws if there is neither.
  [[nodiscard]] const Model& model() const& {
    if (models.size() == 1) return models.begin()->second;
    if (!models.empty() && !models.contains("model"))
      detail::fail(ErrorCode::invalid_argument, {"the archive has the models ", names()},
                   {{"model", "", "pick one of them"}});
    return model("model");
  }
  [[nodiscard]] Model& model() & { return const_cast<Model&>(std::as_const(*this).model()); }
  /// A temporary archive gives its model away, so that no reference dangles.
  template <class = void>
  [[nodiscard]] Model model() && {
    return std::move(model());
  }

  /// Throws if there is no such model.
  [[nodiscard]] const Model& model(std::string_view name) const& {
    if (const Model* found = models.find(name)) return *found;
    detail::fail(ErrorCode::invalid_argument, {"there is no model named ", detail::quote(name), "; the archive has ",
                                               models.empty() ? "none" : names()});
  }
  [[nodiscard]] Model& model(std::string_view name) & { return const_cast<Model&>(std::as_const(*this).model(name)); }
  template <class = void>
  [[nodiscard]] Model model(std::string_view name) && {
    return std::move(model(name));
  }

 private:
  [[nodiscard, EXPORTSERDE_COLD]] std::string names() const {
    return detail::join(models, ", ", [](const auto& item) { return detail::quote(item.first); });
  }
};

/// Throws `limit` if zero strides and overlapping views make all the tensors of an archive far larger than their
/// storages. It reads no data. `packed` and `sha256` see one tensor at a time, so call this before a loop over them.
///
///     check_expansion(archive);
///     for (const auto& [name, tensor] : archive.model().state_dict) use(tensor.packed());
template <class = void>
void check_expansion(const Archive& archive, const Limits& limits = {});

}  // namespace exportserde::inline EXPORTSERDE_ABI
