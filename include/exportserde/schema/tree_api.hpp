// Reading and making tree specs. A leaf is `TreeSpec{}`.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/json/value.hpp"
#include "exportserde/schema/tree_spec.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// The name of each child of a namedtuple or a dataclass. Nothing for another spec, or if the file lacks the names.
///
///     if (const auto names = field_names(spec)) use(*names);
template <class = void>
[[nodiscard]] std::optional<std::vector<std::string>> field_names(const TreeSpec& spec);

/// The key of each child of a mapping: a dict of any kind, or a class that flattens like one, such as Hugging Face's
/// outputs. Keys are usually strings or integers. Nothing for another spec.
///
///     if (const auto keys = dict_keys(spec)) use(*keys);
template <class = void>
[[nodiscard]] std::optional<std::vector<Json>> dict_keys(const TreeSpec& spec);

/// The number of inputs or outputs of the graph that a spec stands for.
///
///     leaf_count(tuple_spec({TreeSpec{}, TreeSpec{}}))  // 2
[[nodiscard]] inline std::size_t leaf_count(const TreeSpec& spec) {
  std::size_t count = spec.type ? 0 : 1;
  for (const TreeSpec& child : spec.children_spec) count += leaf_count(child);
  return count;
}

/// The way to each leaf, in the order of the graph's values: `[0]["a"]`, `.logits`, or empty for a lone leaf.
///
///     for (const std::string& each : leaf_paths(spec)) std::cout << printable(each);
template <class = void>
[[nodiscard]] std::vector<std::string> leaf_paths(const TreeSpec& spec);

/// `leaf_paths` for an `in_spec`, with its two halves named: `args[0]["a"]`, `kwargs["mask"]`.
///
///     input_paths(call_spec({TreeSpec{}}))  // {"args[0]"}
template <class = void>
[[nodiscard]] std::vector<std::string> input_paths(const TreeSpec& in_spec);

/// The spec as a Python expression with `*` for each leaf: `((*, {"a": *}), Span(start=*, end=*))`.
///
///     to_string(list_spec({TreeSpec{}}))  // "[*]"
template <class = void>
[[nodiscard]] std::string to_string(const TreeSpec& spec);

/// A Python `tuple`.
///
///     const TreeSpec pair = tuple_spec({TreeSpec{}, TreeSpec{}});
template <class = void>
[[nodiscard]] TreeSpec tuple_spec(std::vector<TreeSpec> items);

/// A Python `list`.
///
///     const TreeSpec layers = list_spec(std::vector<TreeSpec>(12));
template <class = void>
[[nodiscard]] TreeSpec list_spec(std::vector<TreeSpec> items);

/// A Python `dict` with these keys, in this order.
///
///     const TreeSpec result = dict_spec({{"logits", TreeSpec{}}});
template <class = void>
[[nodiscard]] TreeSpec dict_spec(Dict<TreeSpec> items);

/// A namedtuple. `name` is the `serialized_type_name` under which the class is registered with PyTorch.
///
///     const TreeSpec span = namedtuple_spec("my.Span", {{"start", TreeSpec{}}, {"stop", TreeSpec{}}});
template <class = void>
[[nodiscard]] TreeSpec namedtuple_spec(std::string name, Dict<TreeSpec> fields);

/// The `in_spec` of a call with these positional and keyword arguments.
///
///     const TreeSpec in_spec = call_spec({TreeSpec{}}, {{"mask", TreeSpec{}}});
template <class = void>
[[nodiscard]] TreeSpec call_spec(std::vector<TreeSpec> args, Dict<TreeSpec> kwargs = {});

namespace detail {

/// One long key above many leaves would otherwise take memory out of all proportion to the file.
inline constexpr std::size_t max_path_size = 4096;

/// The step from a spec to each of its children: `.name`, `["key"]` or `[0]`.
template <class = void>
std::vector<std::string> child_steps(const TreeSpec& spec);

/// The key of each child of what `Nested` takes for a mapping.
template <class = void>
std::optional<std::vector<std::string>> mapping_keys(const TreeSpec& spec);

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
