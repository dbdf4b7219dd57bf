// Walking over the value names in an argument, and over the subgraphs of a graph.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "exportserde/schema/graph.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Which table of its graph describes a value.
enum class ValueKind : std::uint8_t { tensor, sym_int, sym_float, sym_bool, object };

/// The name of the enumerator.
[[nodiscard]] inline std::string to_string(ValueKind kind) {
  return std::array{"tensor", "sym_int", "sym_float", "sym_bool", "object"}.at(static_cast<std::size_t>(kind));
}

namespace detail {

template <class T>
constexpr ValueKind symbol_kind() {
  if (std::is_same_v<T, SymIntArgument>) return ValueKind::sym_int;
  return std::is_same_v<T, SymFloatArgument> ? ValueKind::sym_float : ValueKind::sym_bool;
}

template <class Part, class Function>
void names_in_part(Part& part, Function& function) {
  using T = std::remove_const_t<Part>;
  if constexpr (std::is_same_v<T, TensorArgument>) {
    function(part.name, ValueKind::tensor);
  } else if constexpr (std::is_same_v<T, CustomObjArgument>) {
    function(part.name, ValueKind::object);
  } else if constexpr (OneOf<T, SymIntArgument, SymFloatArgument, SymBoolArgument>) {
    if (auto* name = part.get_if(as_name)) function(*name, symbol_kind<T>());
  } else if constexpr (TaggedUnion<T>) {
    with_case<T>(held_index(part), [&](auto held) { names_in_part(held.of(part), function); });
  } else if constexpr (Map<T>) {
    for (auto& item : part) names_in_part(item.second, function);
  } else if constexpr (List<T>) {
    if constexpr (std::is_class_v<typename T::value_type>) {
      for (auto& item : part) names_in_part(item, function);
    }
  }
}

template <class A, class Function>
void subgraphs_in(A& argument, Function& function) {
  if (auto* subgraph = argument.get_if(as_graph)) function(*subgraph);
  if (auto* members = argument.get_if(as_string_to_argument)) {
    for (auto& member : *members) subgraphs_in(member.second, function);
  }
}

}  // namespace detail

/// Calls `function(name, kind)` for each value that an argument refers to, in order. It does not enter subgraphs,
/// which have names of their own. Unless the argument is const, `function` may change the name.
template <detail::MaybeConst<Argument> A, class Function>
void for_each_name(A& argument, Function function) {
  detail::names_in_part(argument, function);
}

/// Calls `function(GraphArgument&)` for each subgraph that a node takes.
template <detail::MaybeConst<Node> N, class Function>
void for_each_subgraph(N& node, Function function) {
  for (auto& input : node.inputs) detail::subgraphs_in(input.arg, function);
}

/// Calls `function(graph)` for a graph and then for its subgraphs, to any depth.
template <detail::MaybeConst<Graph> G, class Function>
void for_each_graph(G& graph, Function&& function) {
  function(graph);
  for (auto& node : graph.nodes) {
    for_each_subgraph(node, [&](auto& subgraph) { for_each_graph(*subgraph.graph, function); });
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
