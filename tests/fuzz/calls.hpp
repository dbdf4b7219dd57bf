// One call that a fuzzer makes from an operator's signature: arguments of the declared types, and recorded results.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exportserde/graph.hpp>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/values.hpp"

namespace fuzz {

/// Most choices fit the first tensor of the call, so that it gets past the first checks of a lowering or a pass.
class CallMaker {
 public:
  CallMaker(Choices& choices, Values& values) : choose_(&choices), values_(&values) {}

  es::Node make(const es::OpSignature& signature) {
    es::Node node{.target = "torch.ops." + signature.op};
    for (const es::OpParameter& declared : signature.arguments) {
      if (declared.default_value ? choose_->one_in(3) : choose_->one_in(200)) continue;
      const std::string_view type =
          choose_->one_in(100) ? choose_->among({"Tensor", "int", "float", "int[]", "Tensor[]", "str", "Generator"})
                               : std::string_view(declared.type);
      node.inputs.push_back({declared.name, argument(type, declared.name)});
    }
    for (const es::OpParameter& declared : signature.results) node.outputs.push_back(result(declared.type));
    if (choose_->one_in(100)) node.outputs.resize(choose_->below(3), {es::as_none, true});
    return node;
  }

  /// A tensor that the graph has already, or a new input or weight. `name` is that of the argument.
  TensorValue tensor(std::string_view name = {}) {
    const std::vector<TensorValue>& known = values_->tensors();
    const bool is_reused = !known.empty() && (first_ ? choose_->one_in(4) : !choose_->one_in(3));
    const TensorValue value =
        is_reused ? known[known.size() - 1 - choose_->below(known.size())] : values_->source(type_for(name));
    if (!first_) first_ = value.type;
    last_ = value.type;
    return value;
  }

 private:
  static bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

  [[nodiscard]] std::size_t rank() const { return first_ ? first_->shape.size() : 2; }

  Type type_for(std::string_view name) {
    if (!first_ || choose_->one_in(8)) return {choose_->dtype(), choose_->shape()};
    Type type{first_->dtype, choose_->shape_near(first_->shape)};
    if (has(name, "ind") || has(name, "offsets") || name == "target" || name == "repeats")
      type.dtype = es::ScalarType::LONG;
    if (has(name, "mask")) type.dtype = es::ScalarType::BOOL;
    const bool is_per_channel = name == "bias" || has(name, "running") || (name == "weight" && choose_->one_in(2));
    if (is_per_channel && rank() > 1) type.shape = Shape(1, first_->shape[1]);
    return type;
  }

  es::Argument argument(std::string_view type, std::string_view name) {
    if (type.ends_with('?')) {
      if (choose_->one_in(3)) return {es::as_none, true};
      type.remove_suffix(1);
    }
    if (type.ends_with(']')) return list(type, name);
    if (type == "Tensor") return name == "other" && choose_->one_in(4) ? scalar() : tensor(name).argument();
    if (type == "SymInt" && choose_->one_in(5)) return {es::as_sym_int, values_->integer(choose_->symbolic_size())};
    if (type == "int" || type == "SymInt") return {es::as_int, integer(name)};
    if (type == "float") return {es::as_float, choose_->real()};
    if (type == "bool" || type == "SymBool") return {es::as_bool, choose_->one_in(2)};
    if (type == "Scalar") return scalar();
    if (type == "str") return {es::as_string, word(name)};
    if (type == "ScalarType") return {es::as_scalar_type, *(told_dtype_ = choose_->dtype())};
    if (type == "MemoryFormat") return {es::as_memory_format, static_cast<es::MemoryFormat>(choose_->below(6))};
    if (type == "Layout") return {es::as_layout, choose_->one_in(8) ? es::Layout::SparseCoo : es::Layout::Strided};
    if (type == "Device") return {es::as_device, {.type = choose_->among({"cpu", "meta", "cuda"})}};
    return {es::as_none, true};
  }

  std::int64_t integer(std::string_view name) {
    if (has(name, "dim") || has(name, "axis")) return choose_->integer(-1, rank() + 1);
    return choose_->integer(has(name, "pad") || has(name, "start") || choose_->one_in(4) ? 0 : 1, 3);
  }

  es::Argument scalar() {
    switch (choose_->below(12)) {
      case 7: return {es::as_bool, choose_->one_in(2)};
      case 8: return {es::as_sym_int, values_->integer(choose_->symbolic_size())};
      case 9: return values_->computed(values_->define_float());
      case 10: return values_->computed(values_->define_truth());
      case 11: return {es::as_complex, {choose_->real(), choose_->real()}};
      default: break;
    }
    return choose_->one_in(2) ? es::Argument(es::as_float, choose_->real())
                              : es::Argument(es::as_int, choose_->integer(0, 6));
  }

  std::string word(std::string_view name) {
    if (choose_->one_in(16)) return choose_->among({"", "?", "->", "...,...", "a->aa"});
    if (name == "equation") return choose_->among({"ij,jk->ik", "ii", "...a,...a", "ab->ba", "abc,acd->abd", "a,b,c"});
    if (has(name, "reduc")) return choose_->among({"sum", "prod", "mean", "amax", "amin", "add", "multiply", "max"});
    return choose_->among({"constant", "reflect", "replicate", "circular", "floor", "trunc", "none", "tanh", "same",
                           "valid", "left", "right", "ij", "xy", "ortho", "forward", "fro", "nuc", "linear"});
  }

  es::Argument list(std::string_view type, std::string_view name) {
    const std::size_t declared = es::detail::fixed_list_size(type);
    std::size_t count =
        declared != 0 ? declared : choose_->among<std::size_t>({2, 1, std::max<std::size_t>(rank(), 2) - 2, rank(), 4});
    if (choose_->one_in(8)) count = choose_->among<std::size_t>({0, 1, 3, 7, 70});
    if (type.starts_with("Tensor")) return tensors(type, name, std::min<std::size_t>(count, 9));
    if (type.starts_with("bool")) return {es::as_bools, std::vector<bool>(count, !choose_->one_in(2))};
    if (type.starts_with("float") || type.starts_with("Scalar"))
      return {es::as_floats, std::vector<double>(count, choose_->real())};
    if (declared == 0 && (name == "size" || has(name, "shape")) && !choose_->one_in(4)) {
      told_shape_ = first_ ? choose_->shape_near(first_->shape) : choose_->shape();
      return values_->sizes(*told_shape_);
    }
    Shape items;
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_symbolic = type.starts_with("Sym") && choose_->one_in(12);
      items.push_back(is_symbolic ? choose_->symbolic_size() : es::Expr(integer(name)));
    }
    if (has(name, "dim") && choose_->one_in(2)) std::iota(items.rbegin(), items.rend(), 0);
    return values_->sizes(items);
  }

  es::Argument tensors(std::string_view type, std::string_view name, std::size_t count) {
    std::vector<es::TensorArgument> all;
    std::vector<es::OptionalTensorArgument> with_gaps;
    while (with_gaps.size() < count) {
      if (has(type, "?") && choose_->one_in(3)) {
        with_gaps.emplace_back(es::as_none, true);
      } else {
        with_gaps.emplace_back(es::as_tensor, all.emplace_back(es::TensorArgument{tensor(name).name}));
      }
    }
    return all.size() == count ? es::Argument(es::as_tensors, all) : es::Argument(es::as_optional_tensors, with_gaps);
  }

  Type result_type() {
    const Type like = (choose_->one_in(6) ? last_ : first_).value_or(Type());
    const es::ScalarType dtype = choose_->one_in(5) ? choose_->dtype() : told_dtype_.value_or(like.dtype);
    if (choose_->one_in(12)) return {dtype, choose_->shape()};
    return {dtype, choose_->one_in(2) ? choose_->shape_near(like.shape) : told_shape_.value_or(like.shape)};
  }

  es::Argument result(std::string_view type) {
    if (choose_->one_in(100)) type = choose_->among({"Tensor", "Tensor[]", "int", "None"});
    if (type == "Tensor") return values_->define(result_type()).argument();
    if (type == "int" || type == "SymInt" || (type == "Scalar" && !choose_->one_in(2)))
      return {es::as_sym_int, values_->define_integer(choose_->symbolic_size())};
    if (type == "float" || type == "Scalar") return values_->define_float();
    if (type == "bool" || type == "SymBool") return values_->define_truth();
    if (type != "Tensor[]") return {es::as_none, true};
    std::vector<es::TensorArgument> pieces(choose_->among<std::size_t>({2, 1, 3, 4, 0}));
    for (es::TensorArgument& piece : pieces) piece.name = values_->define(result_type()).name;
    return {es::as_tensors, pieces};
  }

  Choices* choose_;
  Values* values_;
  std::optional<Type> first_;  ///< Of the tensors among the arguments.
  std::optional<Type> last_;
  std::optional<es::ScalarType> told_dtype_;  ///< What an argument says of the result.
  std::optional<Shape> told_shape_;
};

}  // namespace fuzz
