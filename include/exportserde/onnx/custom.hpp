// What a user's lowering of a custom operator works with.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/onnx/site.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::onnx {

class Site;

/// A tensor in the ONNX graph that is being built. One made by default is an optional input that is left out.
class Wire {
 public:
  Wire() = default;

 private:
  friend Site;
  explicit Wire(detail::lower::Val value) : value_(value) {}
  detail::lower::Val value_;
};

/// Returns a wire for each result of a call, which must have the result's dtype and shape.
using Lowering = std::function<std::vector<Wire>(Site&)>;

/// One call, and the graph to which its nodes are added.
class Site {
 public:
  /// With the call's literal arguments, and the dtypes and shapes of its values.
  [[nodiscard]] const Call& call() const { return inner_->call(); }
  [[nodiscard]] std::int64_t opset() const { return inner_->graph().opset(); }

  /// An argument as a tensor. A number is an int64, float64 or bool with no axes, and `None` is left out.
  template <class = void>
  [[nodiscard]] Wire input(std::string_view name) const {
    const bool is_none = call()[name].is_none();
    return is_none ? Wire() : Wire(inner_->tensor(name));
  }

  /// The items of an argument that is a list.
  template <class = void>
  [[nodiscard]] std::vector<Wire> inputs(std::string_view name) const {
    return wrapped(inner_->tensors(name));
  }

  template <class = void>
  [[nodiscard]] Wire constant(const Tensor& data) const {
    return Wire(inner_->graph().constant(data));
  }

  /// Adds a node exactly as given and returns its results. A `type` outside ONNX's own domain is written as in
  /// `com.microsoft::Gelu`.
  template <class = void>
  std::vector<Wire> node(std::string_view type, const std::vector<Wire>& inputs, std::vector<Attribute> attributes = {},
                         std::size_t result_count = 1) {
    const std::vector<detail::lower::Type> unknown(result_count);
    // With a domain in its type, if only an empty one, the node is not taken for a built-in one and rewritten.
    const std::string full = detail::concat({type.find("::") == std::string_view::npos ? "::" : "", type});
    return wrapped(inner_->graph().verbatim(full, unwrapped(inputs), std::move(attributes), unknown));
  }

 private:
  template <class>
  friend class detail::lower::GraphLowering;

  explicit Site(const detail::lower::Site<>& inner) : inner_(&inner) {}

  template <class = void>
  static std::vector<Wire> wrapped(const detail::lower::Vals& values) {
    std::vector<Wire> wires;
    for (const detail::lower::Val value : values) wires.push_back(Wire(value));
    return wires;
  }

  template <class = void>
  static detail::lower::Vals unwrapped(const std::vector<Wire>& wires) {
    detail::lower::Vals values;
    for (const Wire& wire : wires) values.push_back(wire.value_);
    return values;
  }

  const detail::lower::Site<>* inner_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::onnx
