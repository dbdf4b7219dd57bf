// How a new call is written down: its arguments, and the types of its results.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/schema/graph.hpp"
#include "exportserde/symbolic/expr.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// What a new value is. Nothing infers or checks it.
struct ValueType {
  ScalarType dtype = ScalarType::FLOAT;
  std::vector<Expr> shape{};
  Device device{.type = "cpu"};
  /// If set, the value is this symbolic number rather than a tensor: a float if `dtype` is `DOUBLE`, a truth value if
  /// it is `BOOL`, and else an integer.
  std::optional<Expr> expr{};
};

/// An argument of a new call: `x`, `1`, `"tanh"`, `std::vector{a, b}`, or by keyword `{"dim", -1}`.
class CallArgument {
 public:
  template <class T>
  CallArgument(const T& value) : named_{.arg = convert(value)} {}  // NOLINT(*-explicit-*): arguments are written bare
  template <class T>
  CallArgument(const std::string& keyword, const T& value) : named_{.name = keyword, .arg = convert(value)} {}

  [[nodiscard]] const NamedArgument& named() const { return named_; }

 private:
  static Argument convert(const Argument& value) { return value; }
  static Argument convert(std::nullopt_t /*none*/) { return {as_none, true}; }
  static Argument convert(const char* value) { return {as_string, value}; }
  static Argument convert(const std::string& value) { return {as_string, value}; }
  static Argument convert(ScalarType value) { return {as_scalar_type, value}; }
  static Argument convert(MemoryFormat value) { return {as_memory_format, value}; }
  static Argument convert(Layout value) { return {as_layout, value}; }
  static Argument convert(const Device& value) { return {as_device, value}; }

  template <class T>
    requires std::is_arithmetic_v<T>
  static Argument convert(T value) {
    if constexpr (std::same_as<T, bool>) {
      return {as_bool, value};
    } else if constexpr (std::integral<T>) {
      return {as_int, static_cast<std::int64_t>(value)};
    } else {
      return {as_float, static_cast<double>(value)};
    }
  }

  template <class T>
  static Argument convert(const std::vector<T>& items) {
    if constexpr (std::same_as<T, bool>) {
      return {as_bools, items};
    } else if constexpr (std::integral<T>) {
      return {as_ints, std::vector<std::int64_t>(items.begin(), items.end())};
    } else if constexpr (std::floating_point<T>) {
      return {as_floats, std::vector<double>(items.begin(), items.end())};
    } else {
      return list_of(items);
    }
  }

  /// Tensors, tensors and `None`, or symbolic and plain integers.
  template <class = void>
  static Argument list_of(const std::vector<Argument>& items) {
    std::vector<TensorArgument> tensors;
    std::vector<OptionalTensorArgument> optionals;
    std::vector<SymIntArgument> sizes;
    for (const Argument& item : items) {
      if (const auto* tensor = item.get_if(as_tensor)) {
        tensors.push_back(*tensor);
        optionals.emplace_back(as_tensor, *tensor);
      }
      if (item.is(as_none)) optionals.emplace_back(as_none, true);
      if (item.is(as_int)) sizes.emplace_back(as_int, item.get(as_int));
      if (item.is(as_sym_int)) sizes.push_back(item.get(as_sym_int));
    }
    if (tensors.size() == items.size()) return {as_tensors, tensors};
    if (optionals.size() == items.size()) return {as_optional_tensors, optionals};
    if (sizes.size() != items.size()) detail::fail(ErrorCode::invalid_argument, {"a list must hold tensors or sizes"});
    return {as_sym_ints, sizes};
  }

  NamedArgument named_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
