// Products with quantized matrices, in the forms for which runtimes have integer kernels. They are found in the
// arithmetic, so it does not matter whether the program has an operator of torchao or writes the steps out.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#include "exportserde/core/ranges.hpp"
#include "exportserde/onnx/draft/layout.hpp"
#include "exportserde/onnx/runtimes/optimizer_faults.hpp"
#include "exportserde/tensor/nibbles.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// For uint8, the int8 that is 128 less.
template <class = void>
Val as_signed(Val x) {
  return cast(apply("BitwiseXor", {x, 128}), ScalarType::CHAR);
}

/// For int8, the uint8 that is 128 more, and anything else as it is. With a signed factor, the integer products of
/// ONNX Runtime either saturate at 16 bits or are 50 times slower, on processors without VNNI.
template <class = void>
Val as_unsigned(Val x) {
  if (x.dtype() != ScalarType::CHAR) return x;
  const Val bytes = made_by(x, "Cast") != nullptr ? x->producer->inputs[0] : x;
  const DraftNode* shift = bytes.dtype() == ScalarType::BYTE ? made_by(bytes, "BitwiseXor") : nullptr;
  if (shift != nullptr && shift->inputs[1] == scalar(x.graph(), 128, ScalarType::BYTE)) return shift->inputs[0];
  return apply("BitwiseXor", {cast(x, ScalarType::BYTE), 128});
}

/// The 8-bit integers of which `x` is a cast, in its shape, or no value.
template <class = void>
Val integers_in(Val x, int steps = 4) {
  const DraftNode* step = x->producer;
  if (steps == 0 || step == nullptr || !x.has_shape() ||
      !is_among(step->type, {"Cast", "Transpose", "Reshape", "Unsqueeze"}))
    return {};
  const Val input = step->inputs[0];
  if (!input.has_shape() || is_float8(x.dtype()) || element_size(x.dtype()) == 1) return {};
  if (step->type == "Cast" && !is_real(x.dtype()) && is_unsigned(x.dtype())) return {};
  const Val found = is_byte_integer(input.dtype()) ? input : integers_in(input, steps - 1);
  if (!found || step->type == "Cast") return found;
  return step->type == "Transpose" ? transpose(found, step->attributes[0].proto().ints) : reshape(found, x.shape());
}

/// A matrix that is `(integers - zero) * scale`. All three are matrices, and the last two have an item for each block.
template <class = void>
struct Dequantization {
  Val integers{};
  Val scale{};
  Val zero{};
  bool is_transposed = false;

  [[nodiscard]] Dequantization transposed() const { return {integers, scale, zero, !is_transposed}; }

  static std::optional<Dequantization> of(Val matrix, int steps = 4) {
    const DraftNode* step = matrix->producer;
    if (steps == 0 || step == nullptr || !matrix.has_shape() || matrix.rank() != 2 ||
        precise_dtype(matrix.dtype()) != float32 || is_float8(matrix.dtype()) || product(matrix.shape()).integer() <= 0)
      return {};
    if (step->type == "Cast") return of(step->inputs[0], steps - 1);
    if (step->type == "Transpose") {
      const std::optional<Dequantization> before = of(step->inputs[0], steps - 1);
      return before ? std::optional(before->transposed()) : std::nullopt;
    }
    const DraftNode* scaling = made_by(step->type == "Reshape" ? step->inputs[0] : matrix, "Mul");
    if (scaling == nullptr) return {};
    const std::optional<Dequantization> found = of_product(scaling->inputs[0], scaling->inputs[1], matrix.shape());
    return found ? found : of_product(scaling->inputs[1], scaling->inputs[0], matrix.shape());
  }

  /// The second factor of a matrix product as a `DequantizeLinear`, or no value. ONNX Runtime merges the two into
  /// `MatMulNBits` if the scale is one number, or has one for each column, or for each block of a power of two from 16
  /// rows on. It would compute any other anew in each run, and does better with the formula.
  [[nodiscard]] Val as_second_factor(ScalarType dtype) const {
    const auto upright = [&](Val x) { return is_transposed ? swap_axes(x, 0, 1) : x; };
    const std::int64_t rows = is_transposed ? 1 : 0;
    const std::int64_t blocks = fixed(scale.size(rows));
    const std::int64_t block = fixed(integers.size(rows)) / blocks;
    const bool is_per_column = scale.size(1 - rows) == integers.size(1 - rows);
    Builder<>& graph = integers.graph();
    if (blocks != 1 && (!is_per_column || block < 16 || !std::has_single_bit(static_cast<std::uint64_t>(block))))
      return {};
    if (blocks != 1 && graph.opset() < 21) {
      graph.warn("weights that are quantized in blocks are computed in floats; from opset 21 on they are not");
      return {};
    }
    const auto shaped = [&](Val items) {
      return blocks != 1 ? upright(items) : is_per_column ? flattened(items) : reshape(items, {});
    };
    Attributes attributes{{"axis", blocks == 1 ? 1 : 0}};
    if (blocks != 1) attributes.push_back({"block_size", block});
    const Vals inputs{upright(integers), shaped(cast(scale, dtype)), zero ? shaped(zero) : Val()};
    return graph.op("DequantizeLinear", inputs, attributes, {dtype, inputs[0].shape()});
  }

 private:
  /// `steps` has the shape of the matrix, or has one of its axes split into blocks.
  static std::optional<Dequantization> of_product(Val steps, Val scale, const Shape& shape) {
    const DraftNode* shift = made_by(steps, "Sub");
    const Val integers = integers_in(shift != nullptr ? shift->inputs[0] : steps);
    if (!integers || !scale.has_shape() || scale.rank() > integers.rank() ||
        product(integers.shape()) != product(shape))
      return {};
    const std::optional<Shape> grid = grid_of(scale, integers.shape(), shape);
    if (!grid) return {};
    Dequantization found{reshape(integers, shape), reshape(scale, *grid)};
    if (shift == nullptr || is_all_zero(shift->inputs[1])) return found;
    const Val zero = zero_point(shift->inputs[1], integers.dtype());
    if (!zero || zero.rank() > integers.rank() || grid_of(zero, integers.shape(), shape) != grid) return {};
    found.zero = reshape(zero, *grid);
    return found;
  }

  /// The number of blocks along each axis of a matrix of `shape`, if `items` has one for each block of `split`.
  static std::optional<Shape> grid_of(Val items, const Shape& split, const Shape& shape) {
    Shape own = chained(Shape(split.size() - items.shape().size(), 1), items.shape());
    if (split == shape) return own;
    if (split.size() != 3) return {};
    if (split[0] == shape[0] && own[2] == 1) return Shape{own[0], own[1]};
    return split[2] == shape[1] && own[1] == 1 ? std::optional(Shape{own[0], own[2]}) : std::nullopt;
  }

  static bool is_all_zero(Val zero) {
    const Val stored = integers_in(zero) ? integers_in(zero) : zero;
    return zero.graph().may_inspect(stored) &&
           ranges::all_of(elements<double>(*stored->data), [](double each) { return each == 0; });
  }

  static Val zero_point(Val zero, ScalarType dtype) {
    const Val stored = integers_in(zero);
    if (stored) return stored.dtype() == dtype ? stored : Val();
    const auto fits = [&](double each) {
      return each == std::floor(each) && each >= lowest(dtype).literal() && each <= highest(dtype).literal();
    };
    const bool is_fit = zero.graph().may_inspect(zero) && ranges::all_of(elements<double>(*zero->data), fits);
    return is_fit ? cast(zero, dtype) : Val();
  }
};

/// `x @ matrix` with the matrix as a `DequantizeLinear`, or no value unless it is quantized in a way that suits one.
template <class = void>
Val quantized_product(Val x, Val matrix) {
  const auto found = Dequantization<>::of(matrix);
  const Val made = found ? found->as_second_factor(matrix.dtype()) : Val();
  return made ? matmul(kept_from_quantizer(x), made) : Val();
}

/// `(x @ integers) * scale` with the scale of each column moved onto the integers, or no value for any other product.
template <class = void>
Val product_with_scaled_columns(Val unscaled, Val scale) {
  const DraftNode* reshaping = made_by(unscaled, "Reshape");
  const DraftNode* product_step = made_by(reshaping != nullptr ? reshaping->inputs[0] : unscaled, "MatMul");
  if (product_step == nullptr || precise_dtype(unscaled.dtype()) != float32 || !unscaled.has_shape() ||
      !product_step->outputs[0].has_shape() || !scale.has_shape() || unscaled.rank() == 0 ||
      scale.rank() > unscaled.rank())
    return {};
  const Val integers = integers_in(product_step->inputs[1]);
  if (!integers || integers.rank() != 2 || product(integers.shape()).integer() <= 0 ||
      unscaled.size(-1) != integers.size(1))
    return {};
  const Expr count = product(scale.shape());
  if (count != 1 && (count != integers.size(1) || scale.size(-1) != count)) return {};
  const Val matrix = Dequantization<>{integers, reshape(scale, {1, count})}.as_second_factor(unscaled.dtype());
  const Val result = scale.graph().op("MatMul", {kept_from_quantizer(product_step->inputs[0]), matrix}, {},
                                      product_step->outputs[0]->type);
  return reshape(result, unscaled.shape());
}

/// The int32 product of two casts of 8-bit integers, or no value for any other.
template <class = void>
Val integer_product(Val a, Val b, const Shape& shape) {
  if (a.dtype() != ScalarType::INT || b.rank() != 2 || product(b.shape()).integer() <= 0) return {};
  Vals inputs{integers_in(a), integers_in(b), {}, {}};
  if (!inputs[0] || !inputs[1]) return {};
  for (const std::size_t i : {0U, 1U}) {
    inputs[i + 2] = as_unsigned(scalar(a.graph(), 0, inputs[i].dtype()));
    inputs[i] = as_unsigned(inputs[i]);
  }
  return a.graph().op("MatMulInteger", inputs, {}, {ScalarType::INT, shape});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
