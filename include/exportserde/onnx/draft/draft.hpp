// An ONNX graph while it is being built: values that know their producer, their shape and their data, with no names.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/graph/call.hpp"
#include "exportserde/onnx/messages/attribute.hpp"
#include "exportserde/onnx/messages/dtypes.hpp"
#include "exportserde/ops/arranging.hpp"
#include "exportserde/ops/shapes.hpp"
#include "exportserde/tensor/elements.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

using Attributes = std::vector<onnx::Attribute>;

inline const onnx::AttributeProto* find_attribute(const Attributes& attributes, std::string_view name) {
  for (const onnx::Attribute& attribute : attributes) {
    if (attribute.proto().name == name) return &attribute.proto();
  }
  return nullptr;
}

struct Type {
  ScalarType dtype = ScalarType::UNKNOWN;
  std::optional<Shape> shape{};
};

template <class = void>
class Builder;
struct DraftNode;
struct Scope;

/// A value of the draft.
struct DraftValue {
  Builder<>* graph = nullptr;
  std::size_t id = 0;
  Type type{};
  DraftNode* producer = nullptr;
  const Scope* scope = nullptr;  ///< Null for an initializer, which every scope can see.
  std::optional<Tensor> data{};  ///< Set for an initializer.
  /// The names in the state dict that `data` comes from. With an empty `derivation` it is the first of those itself.
  std::vector<std::string_view> sources{};
  std::string_view derivation{};
  std::string name{};  ///< A wish at first, and unique once the graph is named.
  std::size_t uses = 0;
  bool is_named = false;
  bool is_graph_output = false;
  bool is_from_program = false;      ///< Its type is the one that PyTorch recorded.
  bool is_unfolded = false;          ///< A weight that folding would store more than once.
  bool is_in_nibbles = false;        ///< The file stores its bytes in four bits each.
  bool is_raw = false;               ///< It has numbers of an input that have passed no layer and no normalization.
  bool is_variable = false;          ///< It is proved to depend on an input, so that no runtime can fold it.
  bool may_differ_in_shape = false;  ///< From the recorded one, as where an assertion reads it.
  bool is_state = false;             ///< The model writes to it, so `data` is only its first value.
};

/// A handle to a wire, or to none: an optional input that is left out.
class Val {
 public:
  Val() = default;
  explicit Val(DraftValue* wire) : wire_(wire) {}

  explicit operator bool() const { return wire_ != nullptr; }
  friend bool operator==(Val a, Val b) = default;

  DraftValue* operator->() const {
    if (wire_ == nullptr) fail(ErrorCode::malformed, {"a tensor is missing"});
    return wire_;
  }
  [[nodiscard]] Builder<>& graph() const { return *(*this)->graph; }
  [[nodiscard]] ScalarType dtype() const { return (*this)->type.dtype; }
  [[nodiscard]] bool has_shape() const { return (*this)->type.shape.has_value(); }
  [[nodiscard, EXPORTSERDE_NOINLINE]] const Shape& shape() const {
    if (!has_shape()) fail(ErrorCode::unsupported, {"the shape of a value is not known"});
    return *wire_->type.shape;
  }
  [[nodiscard]] std::int64_t rank() const { return std::ssize(shape()); }
  /// Counts from the end if `axis` is negative.
  [[nodiscard]] std::int64_t index(std::int64_t axis) const { return axis_from_start(axis, rank()); }
  [[nodiscard, EXPORTSERDE_NOINLINE]] const Expr& size(std::int64_t axis) const { return shape()[index(axis)]; }

  /// Records the shape unless it is known already.
  [[nodiscard, EXPORTSERDE_NOINLINE]] Val shaped(std::optional<Shape> known) const {
    if (!has_shape()) wire_->type.shape = std::move(known);
    return *this;
  }

 private:
  DraftValue* wire_ = nullptr;
};

using Vals = CheckedList<Val>;
using Types = CheckedList<Type>;
using Bodies = std::vector<std::pair<std::string_view, Scope*>>;

/// A node of the draft.
struct DraftNode {
  std::string type{};  ///< `domain::Name` outside ONNX's own domain.
  Vals inputs{};
  Attributes attributes{};
  Bodies bodies{};
  Vals outputs{};
  const Call* origin = nullptr;
  std::string check{};     ///< The message of a step that is there to fail, and is live without a user.
  bool is_custom = false;  ///< A lowering of the user has made it.
  bool is_live = false;
};

/// The top graph, or the body of a control flow node.
struct Scope {
  Scope* parent = nullptr;
  Vals inputs{};
  std::vector<DraftNode*> steps{};
  Vals outputs{};
  Dict<Vals> made{};  ///< The results of its steps, by `step_key`.
};

/// A text that two steps with `count` results share exactly if they compute the same.
template <class = void>
std::string step_key(std::string_view type, const Vals& inputs, const Attributes& attributes, std::size_t count) {
  std::string key = concat({type, "/", count});
  for (const Val input : inputs) key += input ? concat({",", input->id}) : ",";
  for (const onnx::Attribute& attribute : attributes) {
    const onnx::AttributeProto& held = attribute.proto();
    key += concat({";", held.name, "=", held.i.value_or(0), ",", std::bit_cast<std::uint32_t>(held.f.value_or(0)), ",",
                   join(held.ints, ","), held.s.value_or(""), join(held.strings, ",")});
  }
  return key;
}

/// The step of this type that makes `value`, or null.
inline DraftNode* made_by(Val value, std::string_view type) {
  return value->producer != nullptr && value->producer->type == type ? value->producer : nullptr;
}

/// Appends the sources of `value` that are not there yet.
inline void add_sources(std::vector<std::string_view>& sources, Val value) {
  for (const std::string_view source : value->sources) {
    if (position_of(sources, source) == sources.size()) sources.push_back(source);
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
