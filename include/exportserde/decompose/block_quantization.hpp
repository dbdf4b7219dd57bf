// The operators of torchao, which give each block of a tensor a scale and a zero point, and products of quantized
// matrices.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// A shape in which each axis that has several blocks is split in two.
template <class = void>
struct Blocks {
  Shape split{};
  Ints inner_axes{};  ///< Those of `split` that run along a block.
  Shape counts{};     ///< The number of blocks along each axis of the tensor.

  Blocks(Proxy x, const Shape& block) {
    if (block.count() != x.rank()) fail(ErrorCode::malformed, {"a block needs a size for each of ", x.rank(), " axes"});
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      const bool is_whole = facts_of(x).is_same(block[axis], x.size(axis));
      counts.push_back(is_whole ? Expr(1) : quotient(x.size(axis), block[axis]));
      if (block[axis] == 1 || !is_whole) split.push_back(counts.back());
      if (block[axis] == 1) continue;
      inner_axes.push_back(split.count());
      split.push_back(block[axis]);
    }
  }

  /// Gives a tensor with an item for each block a shape that broadcasts with `split`.
  [[nodiscard]] Proxy spread(Proxy items) const {
    Shape shape = split;
    for (const std::int64_t axis : inner_axes) shape[axis] = 1;
    return reshape(items, shape);
  }

  /// With no block of more than one element, PyTorch reduces over all axes.
  [[nodiscard]] Proxy reduced(std::string_view op, Proxy x) const { return aten(op, {reshape(x, split), inner_axes}); }
};

struct IntegerRange {
  double low = 0;
  double high = 0;
};

IntegerRange quantized_range(const auto& c, ScalarType dtype) {
  if (!is_integral(dtype)) unsupported({"the dtype ", to_string(dtype)});
  return {c.real("quant_min", lowest(dtype).literal()), c.real("quant_max", highest(dtype).literal())};
}

Proxy quantize_blocks(auto& c) {
  const Proxy x = c.tensor(0);
  const Blocks<> blocks(x, c.numbers("block_size"));
  const IntegerRange range = quantized_range(c, c.given_dtype("output_dtype"));
  // The extreme of a block lies midway between two integers, so a division would often round it the other way.
  const Proxy steps =
      aten("round", {reshape(x, blocks.split) * aten("reciprocal", {blocks.spread(c.tensor("scale"))})});
  const Proxy shifted = steps + blocks.spread(c.tensor("zero_point"));
  return cast(reshape(clip(shifted, range.low, range.high), x.shape()), c.given_dtype("output_dtype"));
}

Proxy dequantize_blocks(auto& c) {
  const Proxy x = c.tensor(0);
  const Blocks<> blocks(x, c.numbers("block_size"));
  const ScalarType dtype = c.given_dtype("output_dtype");
  Proxy steps = cast(reshape(x, blocks.split), dtype);
  if (c.has("zero_point")) steps = steps - cast(blocks.spread(c.tensor("zero_point")), dtype);
  return cast(reshape(steps * blocks.spread(c.tensor("scale")), x.shape()), dtype);
}

inline double smallest_normal(ScalarType dtype) {
  if (dtype == float64) return (std::numeric_limits<double>::min)();
  return dtype == ScalarType::HALF ? 0x1p-14 : (std::numeric_limits<float>::min)();
}

/// The scale and the zero point with which each block, widened to hold 0, fills the range of the integers.
Proxies choose_block_quantizer(auto& c) {
  const Proxy x = c.tensor(0);
  const Blocks<> blocks(x, c.numbers("block_size"));
  const auto [least, most] = quantized_range(c, c.given_dtype("target_dtype"));
  const Proxy low = minimum(blocks.reduced("amin", x), 0);
  const Proxy high = maximum(blocks.reduced("amax", x), 0);
  const std::string_view mapping = c.text("mapping_type");
  Proxy scale;
  if (mapping == "ASYMMETRIC") scale = (high - low) / (most - least);
  if (mapping == "SYMMETRIC") scale = maximum(-low, high) / ((most - least) / 2);
  if (mapping == "SYMMETRIC_NO_CLIPPING_ERR") {
    // For unsigned integers the first is 0/0, and loses.
    scale = where(lt(high / most, low / least), low / least, high / most);
  }
  if (!scale) unsupported({"the mapping ", quote(mapping)});
  scale = maximum(scale, c.real("eps", smallest_normal(x.dtype())));
  const bool is_shifted = mapping == "ASYMMETRIC";
  const Proxy zero = is_shifted ? clip(least - aten("round", {low / scale}), least, most)
                                : full(c, scale.shape(), static_cast<std::int64_t>((most + least + 1) / 2), x.dtype());
  const auto result = [&](Proxy items, const char* dtype, ScalarType fallback) {
    return cast(c.flag("keepdim") ? reshape(items, blocks.counts) : items,
                c.has(dtype) ? c.given_dtype(dtype) : fallback);
  };
  return {result(scale, "scale_dtype", x.dtype()),
          result(zero, "zero_point_dtype", is_shifted ? ScalarType::INT : x.dtype())};
}

// ---- float8

double largest_float8(const auto& c) {
  const ScalarType dtype = c.given_dtype("float8_dtype");
  if (!is_float8(dtype) || dtype == ScalarType::FLOAT8E8M0FNU) unsupported({"the dtype ", to_string(dtype)});
  return NarrowFloat(dtype).largest();
}

Proxy choose_float8_scale(auto& c) {
  if (c.given_dtype("scale_dtype") != float32) unsupported({"a scale of ", to_string(c.given_dtype("scale_dtype"))});
  const Blocks<> blocks(c.tensor(0), c.numbers("block_size"));
  Proxy largest = blocks.reduced("amax", magnitude(c.tensor(0)));
  if (c.has("hp_value_lb") || c.has("hp_value_ub")) largest = clip(largest, c["hp_value_lb"], c["hp_value_ub"]);
  return cast(reshape(largest / largest_float8(c), blocks.counts), float32);
}

/// Calls `op` with the input in float32 and its scale, whose shape says how large the blocks are.
Proxy with_float8_scale(auto& c, std::string_view op) {
  const Proxy x = c.tensor(0, float32);
  const Proxy scale = in_rank(c.tensor("scale"), x.rank());
  Shape block;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis)
    block.push_back(facts_of(x).is_same(x.size(axis), scale.size(axis)) ? Expr(1)
                                                                        : quotient(x.size(axis), scale.size(axis)));
  const Blocks<> blocks(x, block);
  return reshape(aten(op, {reshape(x, blocks.split), blocks.spread(scale)}), x.shape());
}

/// Only for a scale that is one number, or has one for each row of the first matrix or column of the second.
Proxy scaled_product(auto& c) {
  const Proxy a = c.tensor(0, float32);
  const Proxy b = c.tensor(1, float32);
  const auto scale = [&](const char* name, const Shape& shape) {
    const Proxy given = c.tensor(name);
    if (given.dtype() != float32 || (product(given.shape()) != 1 && given.shape() != shape))
      unsupported({"scales for blocks"});
    return given;
  };
  if (c.has("scale_result")) unsupported({"a scale for the result"});
  Proxy result = matmul(a, b) * scale("scale_a", {a.size(0), 1}) * scale("scale_b", {1, b.size(1)});
  if (c.has("bias")) result = result + c.tensor("bias", float32);
  return cast(result, c.has("out_dtype") ? c.given_dtype("out_dtype") : c.tensor(0).dtype());
}

template <class C>
void add_block_quantization(FormulaTable<C>& table) {
  table.add("torchao::choose_qparams_affine", choose_block_quantizer<C>);
  table.add("torchao::quantize_affine", keeps_layout, quantize_blocks<C>);
  table.add("torchao::dequantize_affine", keeps_layout, dequantize_blocks<C>);
  table.add("torchao::choose_scale_float8", choose_float8_scale<C>);
  table.add("torchao::quantize_affine_float8_non_decomposed", keeps_layout, [](C& c) {
    return cast(clip(with_float8_scale(c, "div.Tensor"), -largest_float8(c), largest_float8(c)),
                c.given_dtype("float8_dtype"));
  });
  table.add("torchao::dequantize_affine_float8_non_decomposed", keeps_layout,
            [](C& c) { return cast(with_float8_scale(c, "mul.Tensor"), c.given_dtype("output_dtype")); });
  table.add("_scaled_mm", scaled_product<C>);
  table.add("_weight_int8pack_mm", widens, [](C& c) { return matmul(c.input(0), mirrored(c.input(1))) * c.input(2); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
