// Finding the weights that folding has stored more than once, such as an embedding that is also transposed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include "exportserde/onnx/liveness.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

using WeightNames = std::set<std::string_view>;

/// Weights that are folded together form a group. A group is duplicated if the live initializers that come from it
/// have more elements than it has itself.
template <class = void>
class DuplicateSearch {
 public:
  explicit DuplicateSearch(Builder<>& graph) {
    find_live(graph);
    for (const Wire& wire : graph.wires()) {
      if (wire.sources.empty()) continue;
      if (wire.derivation.empty()) weights_[wire.sources[0]] = {wire.sources[0], elements_in(wire)};
      if (wire.uses != 0) add_stored(wire);
    }
  }

  WeightNames run() {
    std::map<std::string_view, Weight> groups;
    for (const auto& [name, weight] : weights_) {
      Weight& group = groups[root_of(name)];
      group.own = capped_sum(group.own, weight.own);
      group.stored = capped_sum(group.stored, weight.stored);
    }
    WeightNames found;
    for (const auto& item : weights_) {
      const Weight& group = groups[root_of(item.first)];
      if (excess_over(group.stored, group.own) > most_spare) found.insert(item.first);
    }
    return found;
  }

 private:
  /// A few numbers beside a weight, such as its norm, are no copy of it.
  static constexpr std::uint64_t most_spare = 8;

  struct Weight {
    std::string_view parent{};  ///< In the union-find of the groups.
    std::uint64_t own = 0;
    std::uint64_t stored = 0;  ///< Of the initializers that have it as their first source.
  };

  static std::uint64_t elements_in(const Wire& wire) { return static_cast<std::uint64_t>(wire.data->numel()); }

  /// One that is larger than its sources, as an expanded one is, counts as one copy of them.
  void add_stored(const Wire& wire) {
    std::uint64_t of_sources = 0;
    for (const std::string_view source : wire.sources) {
      of_sources = capped_sum(of_sources, weights_[source].own);
      weights_[root_of(source)].parent = root_of(wire.sources[0]);
    }
    std::uint64_t& stored = weights_[wire.sources[0]].stored;
    stored = capped_sum(stored, (std::min)(elements_in(wire), of_sources));
  }

  std::string_view root_of(std::string_view name) {
    while (weights_[name].parent != name) name = weights_[name].parent = weights_[weights_[name].parent].parent;
    return name;
  }

  std::map<std::string_view, Weight> weights_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
