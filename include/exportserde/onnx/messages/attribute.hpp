// An attribute of an ONNX node, written as a name and a literal.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/onnx/messages/messages.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::onnx {

/// An attribute of an ONNX node, such as `{"axis", 1}`, `{"alpha", 0.2}`, `{"mode", "edge"}` or
/// `{"perm", std::vector<std::int64_t>{1, 0}}`.
class Attribute {
 public:
  template <std::integral Whole>
  Attribute(std::string_view name, Whole value) : Attribute(AttributeType::INT, name) {
    proto_->i = static_cast<std::int64_t>(value);
  }
  template <std::floating_point Real>
  Attribute(std::string_view name, Real value) : Attribute(AttributeType::FLOAT, name) {
    proto_->f = static_cast<float>(value);
  }
  template <class = void>
  Attribute(std::string_view name, std::string_view value) : Attribute(AttributeType::STRING, name) {
    proto_->s = value;
  }
  template <class = void>
  Attribute(std::string_view name, std::vector<std::int64_t> values) : Attribute(AttributeType::INTS, name) {
    proto_->ints = std::move(values);
  }
  template <class = void>
  Attribute(std::string_view name, std::vector<float> values) : Attribute(AttributeType::FLOATS, name) {
    proto_->floats = std::move(values);
  }
  template <class = void>
  Attribute(std::string_view name, std::vector<std::string> values) : Attribute(AttributeType::STRINGS, name) {
    proto_->strings = std::move(values);
  }

  /// The attribute as ONNX's message.
  [[nodiscard]] const AttributeProto& proto() const { return *proto_; }

 private:
  template <class = void>
  [[EXPORTSERDE_NOINLINE]] Attribute(AttributeType type, std::string_view name)
      : proto_(std::make_shared<AttributeProto>()) {
    proto_->name = name;
    proto_->type = type;
  }

  std::shared_ptr<AttributeProto> proto_;  ///< Only a constructor changes it, so copies share it.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::onnx
