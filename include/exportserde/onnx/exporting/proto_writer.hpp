// Turning the live part of a draft into ONNX's messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/onnx/exporting/dimensions.hpp"
#include "exportserde/onnx/exporting/names.hpp"
#include "exportserde/onnx/patterns/nibbles.hpp"
#include "exportserde/tensor/derived.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// The elements in row-major order. They are read only when they are written out.
template <class = void>
Blob raw_data(const Tensor& tensor) {
  check_readable(tensor);
  return derived_blob(
      bytes_for(tensor.numel(), tensor.dtype), [tensor](Write take) { for_each_block(tensor, counted_before, take); },
      *tensor.storage);
}

/// Inputs, outputs and initializers must have their final names already.
template <class = void>
class ProtoWriter {
 public:
  ProtoWriter(NamePool& names, const DimensionNames<>& dimensions, std::int64_t opset)
      : names_(&names), dimensions_(&dimensions), opset_(opset) {}

  onnx::GraphProto graph(const Scope& scope, std::string_view name) {
    onnx::GraphProto proto{.name = std::string(name)};
    const bool is_top = scope.parent == nullptr;
    for (const Val input : scope.inputs) proto.input.push_back(description(named(input, "item")));
    for (const DraftNode* step : scope.steps) {
      if (!step->is_live) continue;
      proto.node.push_back(node(*step));
      for (const Val output : step->outputs) {
        if (is_top && output->is_from_program && !output->is_graph_output)
          proto.value_info.push_back(description(output));
      }
    }
    for (const Val output : scope.outputs) proto.output.push_back(description(output));
    return proto;
  }

  [[nodiscard]] onnx::ValueInfoProto description(Val value) const {
    onnx::TensorTypeProto type{data_type(value.dtype())};
    if (value.has_shape()) type.shape.emplace(onnx::TensorShapeProto());
    for (const Expr& size : value->type.shape.value_or(Shape())) {
      // A runtime would take a declared size for granted, and not read the real one.
      type.shape->dim.push_back(value->may_differ_in_shape && size.integer() ? onnx::Dimension()
                                                                             : dimensions_->dimension(size));
    }
    return {.name = value->name, .type = onnx::TypeProto{std::move(type)}};
  }

  [[nodiscard]] onnx::TensorProto initializer(Val value) const {
    const Tensor& data = *value->data;
    return at_path(value->name, [&] {
      onnx::TensorProto proto{.dims = data.sizes, .data_type = data_type(data.dtype), .name = value->name};
      if (value->is_in_nibbles)
        proto.data_type = data.dtype == ScalarType::CHAR ? onnx::DataType::INT4 : onnx::DataType::UINT4;
      proto.raw_data =
          value->is_in_nibbles ? packed_integers(data, 4, 0, bytes_for(data.numel(), data.dtype)) : raw_data(data);
      return proto;
    });
  }

  /// Of the nodes so far, besides ONNX's own.
  [[nodiscard]] const NameSet& domains() const { return domains_; }

 private:
  [[nodiscard]] onnx::DataType data_type(ScalarType dtype) const {
    if (is_float8(dtype) && opset_ < 19) unsupported({"ONNX has ", to_string(dtype), " from opset 19 on"});
    return onnx_dtype(dtype);
  }

  Val named(Val value, std::string_view fallback) {
    if (!std::exchange(value->is_named, true))
      value->name = names_->fresh(value->name.empty() ? fallback : value->name);
    return value;
  }

  onnx::NodeProto node(const DraftNode& step) {
    const std::size_t colons = step.type.rfind("::");
    const bool has_domain = colons != std::string::npos;
    onnx::NodeProto proto{.op_type = step.type.substr(has_domain ? colons + 2 : 0)};
    if (has_domain && colons != 0) domains_.insert(proto.domain = step.type.substr(0, colons));

    if (step.origin != std::exchange(last_origin_, step.origin))
      module_path_ = step.origin != nullptr ? step.origin->module_path() : "";
    proto.name = node_names_.fresh(
        concat({module_path_, module_path_.empty() ? "" : "/", step.check.empty() ? proto.op_type : step.check}));
    if (!module_path_.empty()) proto.metadata_props["module_path"] = module_path_;

    for (const Val input : step.inputs) proto.input.push_back(input ? input->name : "");
    for (const onnx::Attribute& attribute : step.attributes) proto.attribute.push_back(attribute.proto());
    for (const auto& [name, body] : step.bodies) {
      proto.attribute.push_back(
          {.name = std::string(name), .g = graph(*body, name), .type = onnx::AttributeType::GRAPH});
    }
    const std::string fallback = concat({step.origin != nullptr ? step.origin->name() : "", "/", proto.op_type});
    for (const Val output : step.outputs) proto.output.push_back(named(output, fallback)->name);
    return proto;
  }

  NamePool* names_;
  NamePool node_names_;
  const DimensionNames<>* dimensions_;
  std::int64_t opset_;
  NameSet domains_;
  const Call* last_origin_ = nullptr;
  std::string module_path_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
