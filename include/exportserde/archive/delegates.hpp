// Decoding the string in which a graph holds a delegate, and storing a delegate as that string.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/api.hpp"
#include "exportserde/archive/artifact.hpp"
#include "exportserde/archive/saving.hpp"
#include "exportserde/model/delegate.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class N>
auto& delegate_text(N& node) {
  if (!is_delegate(node) || node.inputs.empty() || !node.inputs[0].arg.is(as_string))
    fail(ErrorCode::invalid_argument, {"the call of ", node.target, " holds no delegate"});
  return node.inputs[0].arg.get(as_string);
}

/// A delegate as ExecuTorch stores it, except for `original_module`, which has a schema of its own.
struct StoredDelegate {
  std::string backend_id{};
  Bytes processed_bytes{};
  std::vector<CompileSpec> compile_specs{};
  Bytes original_state_dict{};
  Bytes original_constants{};
  std::optional<std::string> named_data_store{};
  std::optional<std::vector<ScratchSpec>> scratch_specs{};
  bool share_handle_across_calls = false;
  static constexpr Ids<10, 20, 30, 40, 50, defaulted(60), defaulted(70), defaulted(80)> ids{};
};

/// `Stored` defers the reflection, which would be compiled by all who include this header.
template <class Stored = StoredDelegate>
bool is_delegate_key(std::string_view key) {
  const auto& names = member_names<Stored>;
  return key == "original_module" || position_of(names, key) != names.size();
}

inline bool needs_1_6(const Delegate& delegate) {
  return !delegate.scratch_specs.empty() || delegate.share_handle_across_calls;
}

/// Checks the entries of a store, and gives each dtype the number that `renumber` returns for it.
template <class = void>
void renumber_named_data(NamedDataStore& store, ScalarType (*renumber)(ScalarType)) {
  const auto in_table = [&](Dict<NamedDataEntry>& entries) {
    for (auto& [key, entry] : entries) {
      if (entry.buffer_index < 0 || entry.buffer_index >= std::ssize(store.buffers))
        fail(ErrorCode::malformed,
             {"the named data ", quote(key), " is in buffer ", entry.buffer_index, " of ", store.buffers.size()});
      if (entry.tensor_layout) entry.tensor_layout->scalar_type = renumber(entry.tensor_layout->scalar_type);
    }
  };
  in_table(store.pte_data);
  for (auto& file : store.external_data) in_table(file.second);
}

template <class = void>
Delegate decode_delegate(std::string_view text, Loading<>& loading) {
  const Limits& limits = loading.limits();
  Delegate delegate;
  auto stored = from_json<StoredDelegate>(text, {limits, &delegate.ignored});
  delegate.backend_id = std::move(stored.backend_id);
  delegate.processed_bytes = std::move(stored.processed_bytes);
  delegate.compile_specs = std::move(stored.compile_specs);
  delegate.scratch_specs = std::move(stored.scratch_specs).value_or(std::vector<ScratchSpec>());
  delegate.share_handle_across_calls = stored.share_handle_across_calls;

  if (delegate.ignored.size() > 1) {  // One is `original_module`.
    json::for_each_member(text, limits, [&](std::string_view key, std::string_view value) {
      if (!is_delegate_key(key)) delegate.other_keys[key] = value;
      return true;
    });
  }
  if (delegate.ignored.size() < max_ignored_listed) {  // A full list may lack keys that are not carried.
    std::erase_if(delegate.ignored, [&](const std::string& key) {
      return key == "original_module" || delegate.other_keys.contains(key);
    });
  }

  if (stored.named_data_store) {
    loading.decode("named_data_store", [&](const ReadOptions& reading) {
      delegate.named_data = from_json<NamedDataStore>(*stored.named_data_store, reading);
    });
    at_path("named_data_store", [&] {
      renumber_named_data(*delegate.named_data, [](ScalarType number) {
        return from_executorch(static_cast<std::int64_t>(number), &DtypeNumbers::in_runtime);
      });
    });
  }
  const SerializedArtifact parts{Blob(bytes_of(json::member_text(text, "original_module", limits)), nullptr),
                                 Blob(std::move(stored.original_state_dict)),
                                 Blob(std::move(stored.original_constants))};
  read_artifact(parts, {"original_module", "original_state_dict", "original_constants", ""}, delegate.original,
                loading);
  for (const std::string& key : loading.archive().origin.ignored) delegate.ignored.push_back(key);
  return delegate;
}

/// `limits` must have a ledger, which all the delegates of an archive share, so that many small ones cannot each use up
/// the limits. `depth` counts the delegates around the node.
template <class = void>
Delegate read_counted_delegate(const Node& node, const Limits& limits, std::size_t depth) {
  constexpr std::size_t ordinary_growth = 128;
  check_delegate_depth(depth);
  const std::string& text = delegate_text(node);
  const LoadOptions options{.limits = limits};
  Loading<> loading(options);
  // Under a limit that is set, a delegate wins back for its pickles what an ordinary one of its size needs.
  std::uint64_t& left = loading.opener().ledger().decoding_left;
  if (const auto limit = limits.max_decoded_bytes)
    left = std::min<std::uint64_t>(*limit, capped_sum(left, ordinary_growth * text.size()));
  return decode_delegate(text, loading);
}

template <class = void>
std::string encode_delegate(const Delegate& delegate, Saving& saving) {
  const ArtifactRopes parts = write_artifact(delegate.original, "original_module", saving);
  std::string rest;  // The keys that not every release has are left out where they have their defaults.
  const auto add = [&](std::string_view key, std::string_view value) {
    rest += concat({", ", to_json(std::string(key)), ": ", value});
  };
  if (std::optional<NamedDataStore> store = delegate.named_data) {
    renumber_named_data(*store, [](ScalarType dtype) {
      return static_cast<ScalarType>(to_executorch(dtype, &DtypeNumbers::in_runtime));
    });
    add("named_data_store", to_json(to_json(*store)));
  }
  if (!delegate.scratch_specs.empty()) add("scratch_specs", to_json(delegate.scratch_specs));
  if (delegate.share_handle_across_calls) add("share_handle_across_calls", "true");
  for (const auto& [key, value] : delegate.other_keys) {
    if (is_delegate_key(key)) fail(ErrorCode::invalid_argument, {quote(key), " has a member of its own in Delegate"});
    json::check_syntax(value, {});
    add(key, value);
  }
  return concat({"{\"backend_id\": ", to_json(delegate.backend_id),
                 ", \"processed_bytes\": ", to_json(delegate.processed_bytes),
                 ", \"compile_specs\": ", to_json(delegate.compile_specs), ", \"original_module\": ", parts.program,
                 ", \"original_state_dict\": ", to_json(joined(parts.state_dict)),
                 ", \"original_constants\": ", to_json(joined(parts.constants)), rest, "}"});
}

}  // namespace detail

template <class>
Delegate read_delegate(const Node& node, const LoadOptions& options) {
  const std::string& text = detail::delegate_text(node);
  detail::Loading<> loading(options, text.size());
  return detail::at_path(node.inputs[0].name, [&] { return detail::decode_delegate(text, loading); });
}

template <class>
std::vector<std::string> write_delegate(Node& node, const Delegate& delegate) {
  std::string& text = detail::delegate_text(node);
  if (!delegate.ignored.empty()) {
    detail::fail(ErrorCode::unsupported,
                 {"writing the delegate would lose what a newer ExecuTorch added: ",
                  detail::join(delegate.ignored, ", "), "; clear Delegate::ignored to allow that"});
  }
  detail::Saving saving{{.example_inputs = false},
                        Format::executorch,
                        detail::needs_1_6(delegate) ? detail::executorch_1_6_schema : detail::executorch_schema};
  detail::check_weights_present(delegate.original, saving);
  text = detail::encode_delegate(delegate, saving);
  return std::move(saving.warnings);
}

template <class>
Node make_delegate_call(const Delegate& delegate, std::size_t number, const std::vector<Argument>& arguments,
                        const std::vector<std::string>& results) {
  Node node{.target = std::string(detail::delegate_target)};
  node.inputs.push_back({detail::concat({"lowered_module_", number}), {as_string, ""}});
  for (const Argument& argument : arguments)
    node.inputs.push_back({detail::concat({"delegate_arg_", node.inputs.size() - 1}), argument});
  for (const std::string& name : results) node.outputs.push_back({as_tensor, {name}});
  const ModuleCallSignature* signature = detail::root_signature(delegate.original.program);
  node.is_hop_single_tensor_return = signature != nullptr && !signature->out_spec.type;
  write_delegate(node, delegate);
  return node;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
