// The values of a graph that a fuzzer builds: inputs, weights with data, symbolic numbers, and their descriptions.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exportserde/model.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/choices.hpp"

namespace fuzz {

struct Type {
  es::ScalarType dtype = es::ScalarType::FLOAT;
  Shape shape{};
};

struct TensorValue {
  std::string name{};
  Type type{};

  [[nodiscard]] es::Argument argument() const { return {es::as_tensor, {name}}; }
};

class Values {
 public:
  /// `model` is null for a subgraph, which has no weights and gets no further inputs.
  Values(Choices& choices, es::Graph& graph, es::Model* model) : choose_(&choices), graph_(&graph), model_(model) {}

  [[nodiscard]] const std::vector<TensorValue>& tensors() const { return tensors_; }

  /// Describes a tensor that the caller makes an input or a result.
  TensorValue define(const Type& type) {
    es::TensorMeta meta{.dtype = type.dtype, .device = {.type = "cpu"}};
    for (const es::Expr& size : type.shape) meta.sizes.push_back(described(size));
    for (const es::Expr& stride : strides(type.shape)) meta.strides.push_back(described(stride));
    if (choose_->one_in(24)) meta.storage_offset = described(choose_->size());
    graph_->tensor_values[tensors_.emplace_back(TensorValue{fresh_name(), type}).name] = std::move(meta);
    return tensors_.back();
  }

  es::SymIntArgument define_integer(const es::Expr& value) {
    const std::string name = fresh_name();
    graph_->sym_int_values[name] = described(value);
    return {es::as_name, name};
  }

  es::Argument define_float() {
    const std::string name = fresh_name();
    graph_->sym_float_values[name] = {es::as_expr, {choose_->among({"zuf0", "0.5*s0", "FloatTrueDiv(1.0, s1)"})}};
    return {es::as_sym_float, {es::as_name, name}};
  }

  es::Argument define_truth() {
    const std::string name = fresh_name();
    graph_->sym_bool_values[name] = {es::as_expr, {choose_->among({"s0 > 4", "Eq(u0, 1)", "Eq(s0, s1)", "True"})}};
    return {es::as_sym_bool, {es::as_name, name}};
  }

  /// A tensor that no chosen call makes: an input, a weight, or in a subgraph the result of `ones`.
  TensorValue source(const Type& type) {
    const TensorValue value = define(type);
    if (model_ == nullptr) {
      graph_->nodes.push_back({"torch.ops.aten.ones.default", {{"size", sizes(type.shape)}}, {value.argument()}});
    } else if (choose_->one_in(2) && is_fixed(type.shape)) {
      add_weight(value);
    } else {
      add_input(value.argument(), {es::user_input, {value.argument()}});
    }
    return value;
  }

  /// A number as a literal, or as a value that a call on sizes gives.
  es::SymIntArgument integer(const es::Expr& value) {
    if (value.integer()) return {es::as_int, *value.integer()};
    const es::Argument result{es::as_sym_int, define_integer(value)};
    if (model_ != nullptr && choose_->one_in(4)) {
      add_input(result, {es::user_input, {result}});
    } else {
      computed(result);
    }
    return result.get(es::as_sym_int);
  }

  /// Adds a call that gives a symbolic number. Only the number's description says what it is.
  es::Argument computed(const es::Argument& result) {
    graph_->nodes.push_back({"_operator.add", {{"a", {es::as_int, 1}}, {"b", {es::as_int, 1}}}, {result}});
    return result;
  }

  es::Argument sizes(const Shape& shape) {
    std::vector<es::SymIntArgument> items;
    std::vector<std::int64_t> fixed;
    for (const es::Expr& size : shape) {
      items.push_back(integer(size));
      fixed.push_back(size.integer().value_or(0));
    }
    return is_fixed(shape) ? es::Argument(es::as_ints, fixed) : es::Argument(es::as_sym_ints, items);
  }

 private:
  static bool is_fixed(const Shape& shape) {
    return std::ranges::all_of(shape, [](const es::Expr& size) { return size.integer().has_value(); });
  }

  static es::SymInt described(const es::Expr& size) {
    return size.integer() ? es::SymInt(es::as_int, *size.integer()) : es::SymInt(es::as_expr, {to_sympy(size)});
  }

  std::string fresh_name() { return "v" + std::to_string(count_++); }

  /// Mostly those of a contiguous tensor.
  Shape strides(const Shape& shape) {
    if (choose_->one_in(16)) return choose_->shape_near(shape);
    Shape all(shape.size(), 1);
    for (std::size_t i = shape.size(); i > 1; --i)
      all[i - 2] = simplify(es::Expr::apply(es::ExprKind::multiply, {all[i - 1], shape[i - 1]}));
    if (choose_->one_in(12)) std::ranges::reverse(all);
    return all;
  }

  void add_input(const es::Argument& argument, es::InputSpec spec) {
    graph_->inputs.push_back(argument);
    model_->program.graph_module.signature.input_specs.push_back(std::move(spec));
  }

  void add_weight(const TensorValue& value) {
    const std::string name = "layer." + value.name;
    const std::size_t kind = choose_->below(4);
    if (kind == 0) add_input(value.argument(), {es::tensor_constant, {{value.name}, name}});
    if (kind == 1) add_input(value.argument(), {es::parameter, {{value.name}, name}});
    if (kind >= 2) add_input(value.argument(), {es::buffer, {{value.name}, name, kind == 2}});
    if (!choose_->one_in(32))
      (kind == 1 || kind == 2 ? model_->state_dict : model_->constants)[name] = data(value.type);
  }

  /// A large tensor repeats one element, as a small file can have it.
  es::Tensor data(const Type& type) {
    constexpr std::int64_t most = 512;
    es::Tensor tensor{.dtype = type.dtype, .strides = std::vector<std::int64_t>(type.shape.size())};
    std::int64_t count = 1;
    for (const es::Expr& size : type.shape) {
      tensor.sizes.push_back(*size.integer());
      count = std::min(count * std::clamp<std::int64_t>(*size.integer(), 1, most), most);
    }
    if (count < most) tensor.strides = es::detail::contiguous_strides(tensor.sizes);
    if (last_storage_ && choose_->one_in(8)) {
      tensor.storage = last_storage_;
    } else if (!choose_->one_in(32)) {
      tensor.storage = last_storage_ = es::Blob(elements(type.dtype, static_cast<std::size_t>(count)));
    }
    return tensor;
  }

  /// Three numbers in turn.
  es::Bytes elements(es::ScalarType dtype, std::size_t count) {
    const es::detail::DtypeInfo* info = es::detail::find_dtype(dtype);
    const std::size_t width = info != nullptr ? info->size : 1;
    es::Bytes bytes(width * count);
    for (std::size_t first = 0; first < 3; ++first) {
      std::int64_t bits = choose_->integer(0, 3);
      if (dtype == es::ScalarType::DOUBLE) bits = std::bit_cast<std::int64_t>(choose_->real());
      if (dtype == es::ScalarType::FLOAT) bits = std::bit_cast<std::int32_t>(static_cast<float>(choose_->real()));
      for (std::size_t i = first; i < count; i += 3)
        std::memcpy(&bytes[i * width], &bits, std::min(width, sizeof bits));
    }
    return bytes;
  }

  Choices* choose_;
  es::Graph* graph_;
  es::Model* model_;
  std::vector<TensorValue> tensors_;
  std::optional<es::Blob> last_storage_;
  std::size_t count_ = 0;
};

}  // namespace fuzz
