// Loading and saving archives, and what is inside those of ExecuTorch.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/archive/options.hpp"
#include "exportserde/core/output.hpp"
#include "exportserde/json/value.hpp"
#include "exportserde/model/archive.hpp"
#include "exportserde/model/delegate.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// What `serialize` returns and `deserialize` takes, in ExecuTorch's `exir.serde` and PyTorch's `_export.serde`.
struct SerializedArtifact {
  Blob exported_program{};  ///< JSON.
  Blob state_dict{};        ///< This and the next two are `torch.save` files.
  Blob constants{};
  Blob example_inputs{};  ///< Empty if there are none.
};

/// Loads an archive or a bare program from memory, which its tensors go on sharing. The kind is told by the content.
/// Weights are not read, and nothing in the file is ever executed. Throws an `Error` that names the place of a fault.
///
///     const Archive loaded = load(Blob(std::move(bytes)));
template <class = void>
[[nodiscard]] Archive load(const Blob& file, const LoadOptions& options = {});

/// Loads from a copy of `bytes`. To avoid the copy, pass a `Blob`.
template <class = void>
[[nodiscard]] Archive load(ByteView bytes, const LoadOptions& options = {});

/// Loads all that is left of a stream, which must be binary: `load(std::ifstream(path, std::ios::binary))`. It is read
/// into memory, where a path would be mapped.
template <class = void>
[[nodiscard]] Archive load(std::istream& stream, const LoadOptions& options = {});
template <class = void>
[[nodiscard]] Archive load(std::istream&& stream, const LoadOptions& options = {});

/// Loads the four byte strings of `serialize`, from ExecuTorch or from PyTorch, as an archive with one model.
template <class = void>
[[nodiscard]] Archive load(const SerializedArtifact& artifact, const LoadOptions& options = {});

/// Loads a file, or the folder of an unpacked archive. The file is mapped: it may be renamed, deleted or saved over
/// while tensors refer to it, but another program must not write into it (see `LoadOptions::copy`).
template <class = void>
[[nodiscard]] Archive load(const std::filesystem::path& path, const LoadOptions& options = {});

namespace detail {

template <class = void>
std::vector<std::string> write_archive(const Archive& archive, const Sink& output, const SaveOptions& options);

}  // namespace detail

/// Writes to a path, a `std::ostream`, or `Bytes`, and returns any warnings. The same archive always gives the same
/// bytes. A file is replaced atomically, so after a failure the old one is whole, even if the archive came from it.
///
///     save(archive, "new.pt2", {.format = Format::torch_2_14});
template <Output Out>
std::vector<std::string> save(const Archive& archive, Out&& output, const SaveOptions& options = {}) {
  return detail::write_archive(archive, detail::sink_for(output), options);
}

/// Writes the one model of an archive as the four byte strings that `deserialize` takes, in ExecuTorch or in the
/// release of PyTorch that `options.format` names. They have no place for extra files or other entries.
template <class = void>
std::vector<std::string> save(const Archive& archive, SerializedArtifact& output, const SaveOptions& options = {});

/// Runs `remove_stack_traces`, `trim_storages` and `zero_example_inputs` on each model and on the original of each
/// delegate, and drops an ETRecord's recorded inputs and outputs. Returns a warning for each part that it cannot clean.
/// If it throws, as for a damaged weight, the archive may be cleaned in part.
///
///     for (const std::string& warning : sanitize(archive)) std::cerr << printable(warning) << '\n';
template <class = void>
std::vector<std::string> sanitize(Archive& archive, const Limits& limits = {});

/// Decodes the delegate that a node calls. Those within its original program stay encoded until they are read in turn.
/// Throws unless `is_delegate(node)`, or if the delegate is damaged. Keys of a newer ExecuTorch never stop it.
///
///     const Bytes compiled = read_delegate(node).processed_bytes;
template <class = void>
[[nodiscard]] Delegate read_delegate(const Node& node, const LoadOptions& options = {});

/// Replaces the delegate that a node calls, and returns any warnings. Throws, leaving the node as it was, unless
/// `is_delegate(node)`, ExecuTorch can express the original program, and `delegate.ignored` is empty.
///
///     delegate.compile_specs.push_back({"threads", {std::byte{4}}});
///     write_delegate(node, delegate);
template <class = void>
std::vector<std::string> write_delegate(Node& node, const Delegate& delegate);

/// A new call of a delegate, for the caller to put into a graph whose `tensor_values` describe the `results`.
/// `number` must differ among the delegates of one graph.
///
///     node = make_delegate_call(delegate, 0, {Argument(as_tensor, {"x"})}, {"y"});
template <class = void>
[[nodiscard]] Node make_delegate_call(const Delegate& delegate, std::size_t number,
                                      const std::vector<Argument>& arguments, const std::vector<std::string>& results);

/// What an ETRecord holds beside its programs. A part that it lacks is null or unset.
struct DebugRecords {
  Json debug_handle_map{};  ///< `{method: {instruction: handle or [handles]}}`
  Json delegate_map{};      ///< `{method: {instruction: {"name": backend, "delegate_map": {id: [handles]}}}}`
  Json instruction_id_to_num_outs_map{};  ///< `{method: {instruction: count}}`, for calls of delegates.
  Json export_graph_id{};                 ///< Recurs as a `graph_id` in the `from_node` of the edge program's nodes.
  std::optional<PyValue> reference_outputs{};      ///< A dict with a list for each method.
  std::optional<PyValue> representative_inputs{};  ///< A list.
};

/// Decodes those of an ETRecord's `other_entries` that ExecuTorch defines. Throws if one is damaged.
///
///     const Json handles = read_debug_records(load("model.etrecord")).debug_handle_map;
template <class = void>
[[nodiscard]] DebugRecords read_debug_records(const Archive& archive, const Limits& limits = {});

/// What stands for the elements of a tensor, or for any run of bytes, when two archives are compared.
using Digest = std::function<Json(const Tensor&)>;

/// For `for_each_difference`. A digest that is not given is the SHA-256 of the elements.
struct DiffOptions {
  Limits limits{};
  Digest left_digest{};
  Digest right_digest{};
};

/// A place at which two archives differ, and what each has there as JSON. A side that lacks the place is null.
struct Difference {
  std::string_view path{};
  const Json* left = nullptr;
  const Json* right = nullptr;
};

/// Reports each place at which two archives differ. Tensors compare by their elements, however those are stored. A
/// `Difference` is valid only during its call.
///
///     for_each_difference(load("old.pt2"), load("new.pt2"), [](const Difference& d) { std::cout << d.path << '\n'; });
template <class = void>
void for_each_difference(const Archive& left, const Archive& right,
                         const std::function<void(const Difference&)>& report, const DiffOptions& options = {});

}  // namespace exportserde::inline EXPORTSERDE_ABI
