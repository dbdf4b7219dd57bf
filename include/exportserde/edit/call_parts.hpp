// How a new call is written down: its arguments, and the types of its results.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/schema/graph.hpp"
#include "exportserde/symbolic/expr.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// What a new value is, for a call whose results the editor cannot infer.
struct ValueType {
  ScalarType dtype = ScalarType::FLOAT;
  std::vector<Expr> shape{};
  Device device{.type = "cpu"};
  /// If set, the value is this symbolic number rather than a tensor: a float if `dtype` is `DOUBLE`, a truth value if
  /// it is `BOOL`, and else an integer.
  std::optional<Expr> expr{};
};

namespace detail {

/// A number, `None` or a value of the graph, alone or as an item of a list.
struct ListItem {
  // NOLINTBEGIN(*-explicit-*): items are written bare
  ListItem(Argument value) : argument(std::move(value)) {}
  ListItem(std::nullopt_t /*none*/) : argument(as_none, true) {}
  template <std::same_as<bool> Bool>
  ListItem(Bool value) : argument(as_bool, value) {}
  template <Integer Whole>
  ListItem(Whole value) : argument(as_int, static_cast<std::int64_t>(value)) {}
  template <Real Number>
  ListItem(Number value) : argument(as_float, value) {}
  // NOLINTEND(*-explicit-*)

  Argument argument;
};

/// Truth values; numbers; tensors, perhaps with `None`; or symbolic and plain integers.
template <class = void>
Argument list_of_items(const std::vector<Argument>& items) {
  std::vector<bool> truths;
  std::vector<std::int64_t> wholes;
  std::vector<double> reals;
  std::vector<SymIntArgument> sizes;
  std::vector<TensorArgument> tensors;
  std::vector<OptionalTensorArgument> optionals;
  for (const Argument& item : items) {
    if (item.is(as_bool)) truths.push_back(item.get(as_bool));
    if (item.is(as_float)) reals.push_back(item.get(as_float));
    if (item.is(as_sym_int)) sizes.push_back(item.get(as_sym_int));
    if (item.is(as_none)) optionals.push_back({as_none, true});
    if (item.is(as_tensor)) optionals.push_back({as_tensor, tensors.emplace_back(item.get(as_tensor))});
    if (const std::int64_t* whole = item.get_if(as_int)) {
      sizes.push_back({as_int, wholes.emplace_back(*whole)});
      reals.push_back(static_cast<double>(*whole));
    }
  }
  if (wholes.size() == items.size()) return {as_ints, wholes};
  if (reals.size() == items.size()) return {as_floats, reals};
  if (truths.size() == items.size()) return {as_bools, truths};
  if (sizes.size() == items.size()) return {as_sym_ints, sizes};
  if (tensors.size() == items.size()) return {as_tensors, tensors};
  if (optionals.size() == items.size()) return {as_optional_tensors, optionals};
  fail(ErrorCode::invalid_argument, {"a list must hold numbers, truth values, sizes or tensors alone"});
}

template <class Items>
Argument list_argument(const Items& items) {
  std::vector<Argument> all;
  for (const auto& each : items) all.push_back(ListItem(each).argument);
  return list_of_items(all);
}

}  // namespace detail

/// An argument of a new call: `x`, `1`, `"tanh"`, `std::nullopt`, a list such as `{0, 1}` or `std::vector{a, b}`, or
/// any of those by keyword, as in `{"dim", -1}`.
class CallArgument {
 public:
  template <class T>
  CallArgument(const T& value) : named_{.arg = convert(value)} {}  // NOLINT(*-explicit-*): arguments are written bare
  template <class = void>
  CallArgument(std::initializer_list<detail::ListItem> items) : named_{.arg = detail::list_argument(items)} {}
  template <class T = std::initializer_list<detail::ListItem>>
  CallArgument(std::string_view keyword, const T& value)
      : named_{.name = std::string(keyword), .arg = convert(value)} {}

  /// The argument as the schema holds it.
  [[nodiscard]] const NamedArgument& named() const { return named_; }

 private:
  template <class T>
  static Argument convert(const T& value) {
    if constexpr (std::is_convertible_v<T, detail::ListItem>) {
      return detail::ListItem(value).argument;
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      return {as_string, std::string(value)};
    } else if constexpr (std::is_same_v<T, ScalarType>) {
      return {as_scalar_type, value};
    } else if constexpr (std::is_same_v<T, MemoryFormat>) {
      return {as_memory_format, value};
    } else if constexpr (std::is_same_v<T, Layout>) {
      return {as_layout, value};
    } else if constexpr (std::is_same_v<T, Device>) {
      return {as_device, value};
    } else if constexpr (std::is_same_v<T, std::vector<Argument>>) {
      return value.empty() ? Argument(as_tensors, {}) : detail::list_of_items(value);
    } else {
      static_assert(
          requires { detail::ListItem(*value.begin()); },
          "exportserde: an argument is a value, a literal or a list of those; a size must be a value of the graph");
      return detail::list_argument(value);
    }
  }

  NamedArgument named_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
