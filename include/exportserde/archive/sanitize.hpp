// Prepares a whole archive for publication.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/api.hpp"
#include "exportserde/archive/delegates.hpp"
#include "exportserde/passes/sanitize.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
class Sanitizer {
 public:
  explicit Sanitizer(const Limits& limits) : limits_(limits) {}

  std::vector<std::string> run(Archive& archive) && {
    for (auto& item : archive.models) count_trimming(item.second, copies_);
    copies_.check(limits_);
    for (auto& item : archive.models) clean(item.second, 0);
    archive.origin.ignored.insert(archive.origin.ignored.end(), ignored_.begin(), ignored_.end());
    for (const char* example : {"reference_outputs", "representative_inputs"}) archive.other_entries.erase(example);
    for (const auto& item : archive.extra_files) note_kept("the extra file", item.first);
    for (const auto& item : archive.other_entries) note_kept("the entry", item.first);
    return std::move(warnings_);
  }

 private:
  void note_kept(std::string_view what, std::string_view name) {
    warnings_.push_back(concat({what, " ", quote(name), " is kept as it is"}));
  }

  void clean(Model& model, std::size_t depth) {
    remove_stack_traces(model);
    zero_example_inputs(model);
    try {
      trim_storages(model, limits_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      warnings_.push_back("the storages of the weights are kept whole: " + error.message());
    }
    for (const Dict<Tensor>* table : {&model.state_dict, &model.constants}) {
      for (const auto& [name, tensor] : *table) {
        if (tensor.pickled) note_kept("the pickled tensor", name);
      }
    }
    for (const auto& item : model.custom_objects) note_kept("the custom object", item.first);
    for_each_graph(model.program.graph_module.graph, [&](Graph& graph) {
      for (Node& node : graph.nodes) {
        if (!is_delegate(node)) continue;
        Delegate delegate = read_counted_delegate(node, limits_, depth);
        count_trimming(delegate.original, copies_);
        copies_.check(limits_);
        clean(delegate.original, depth + 1);
        for (const auto& item : delegate.other_keys) note_kept("the delegate's key", item.first);
        for (const std::string& key : std::exchange(delegate.ignored, {}))
          ignored_.push_back(concat({node.inputs[0].name, ": ", key}));
        for (std::string& warning : write_delegate(node, delegate)) warnings_.push_back(std::move(warning));
      }
    });
  }

  Limits limits_;
  Expansion<> copies_;
  std::vector<std::string> warnings_;
  std::vector<std::string> ignored_;  ///< The keys that rewriting the delegates loses, for `save` to refuse.
};

}  // namespace detail

template <class>
std::vector<std::string> sanitize(Archive& archive, const Limits& limits) {
  return detail::Sanitizer<>(detail::with_ledger(limits, archive.origin.internal.size)).run(archive);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
