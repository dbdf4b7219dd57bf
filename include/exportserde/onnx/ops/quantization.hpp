// Lowerings of quantize and dequantize operators, and of the fake ones that training for them leaves.
#pragma once

#include <cstdint>

#include "exportserde/onnx/ops/reduction.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The scale and zero point, which are scalars or have an item for each place of `axis`.
struct Quantizer {
  Val scale;
  Val zero_point;
  std::int64_t axis;
};

Quantizer quantizer_of(auto& c, ScalarType stored) {
  const bool is_per_channel = c.has("axis");
  const auto shaped = [&](Val x) { return is_per_channel ? x : reshape(x, {}); };
  const Val scale = shaped(c.tensor(1, float32));
  const Val zero_point = c.has(2) ? shaped(c.tensor(2, stored)) : full(c, scale.shape(), 0, stored);
  return {scale, zero_point, is_per_channel ? c.axis("axis") : 0};
}

/// Whether `QuantizeLinear` can give the dtype.
inline bool is_quantized_dtype(ScalarType dtype, std::int64_t opset) {
  return dtype == ScalarType::CHAR || dtype == ScalarType::BYTE ||
         (opset >= 21 && (dtype == ScalarType::SHORT || dtype == ScalarType::UINT16));
}

template <class = void>
Val broadcast_like(Val parameter, const Quantizer& quantizer, Val x) {
  return parameter.rank() == 0 ? parameter : along(parameter, quantizer.axis, x.rank());
}

Val quantize(auto& c, const Quantizer& quantizer) {
  const auto x = c.tensor(0, float32);
  const ScalarType stored = quantizer.zero_point.dtype();
  if (is_float8(stored)) unsupported({"the dtype ", to_string(stored)});
  const Term low = c.term("quant_min");
  const Term high = c.term("quant_max");
  if (!is_quantized_dtype(stored, c.graph().opset())) {
    const auto steps = apply("Round", {x * (1 / broadcast_like(quantizer.scale, quantizer, x))});
    const auto shifted = cast(steps, float64) + cast(broadcast_like(quantizer.zero_point, quantizer, x), float64);
    return cast(clip(shifted, low, high), stored);
  }
  const auto whole = c.graph().op("QuantizeLinear", {x, quantizer.scale, quantizer.zero_point},
                                  {{"axis", quantizer.axis}}, {stored, x.shape()});
  const bool is_full_range = !low.value && low.number == extreme(stored, false) && high.number == extreme(stored, true);
  return is_full_range ? whole : clip(whole, low, high);
}

template <class = void>
Val dequantize(Val x, const Quantizer& quantizer) {
  if (is_quantized_dtype(x.dtype(), x.graph().opset())) {
    return x.graph().op("DequantizeLinear", {x, quantizer.scale, quantizer.zero_point}, {{"axis", quantizer.axis}},
                        {float32, x.shape()});
  }
  const Val steps = cast(x, float32) - cast(broadcast_like(quantizer.zero_point, quantizer, x), float32);
  return steps * broadcast_like(quantizer.scale, quantizer, x);
}

Val fake_quantize(auto& c) {
  if (c.operand("zero_point").is_tensor() && is_real(c.tensor("zero_point").dtype()))
    unsupported({"a real zero point"});
  ScalarType stored = ScalarType::INT;
  for (const ScalarType narrow : {ScalarType::CHAR, ScalarType::BYTE}) {
    if (c.integer("quant_min") >= fixed(extreme(narrow, false)) &&
        c.integer("quant_max") <= fixed(extreme(narrow, true)))
      stored = narrow;
  }
  const Quantizer quantizer = quantizer_of(c, stored);
  return dequantize(quantize(c, quantizer), quantizer);
}

/// The scale and zero point with which the range of the input, widened to hold 0, fills that of the integers.
Vals choose_quantizer(auto& c) {
  const auto x = flattened(c.tensor(0, float32));
  const auto low = minimum(reduce("Min", x, {0}), 0);
  const auto high = maximum(reduce("Max", x, {0}), 0);
  const auto scale = maximum((high - low) / (c.real("quant_max") - c.real("quant_min")), c.real("eps"));
  const auto zero_point =
      clip(c.real("quant_min") - apply("Round", {low / scale}), c.real("quant_min"), c.real("quant_max"));
  return {reshape(scale, c.shape(0)), reshape(zero_point, c.shape(1))};
}

template <class C>
void add_quantization(Table<C>& table) {
  table.add(
      "quantized_decomposed::quantize_per_tensor quantized_decomposed::quantize_per_tensor.tensor "
      "quantized_decomposed::quantize_per_tensor.tensor2 quantized_decomposed::quantize_per_channel",
      [](C& c) { return quantize(c, quantizer_of(c, c.dtype())); });
  table.add(
      "quantized_decomposed::dequantize_per_tensor quantized_decomposed::dequantize_per_tensor.tensor "
      "quantized_decomposed::dequantize_per_tensor.tensor2 quantized_decomposed::dequantize_per_channel",
      [](C& c) { return dequantize(c.tensor(0), quantizer_of(c, c.tensor(0).dtype())); });
  table.add("quantized_decomposed::choose_qparams.tensor", choose_quantizer<C>);
  table.add(
      "fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine.tensor_qparams fake_quantize_per_channel_affine "
      "fake_quantize_per_tensor_affine_cachemask fake_quantize_per_channel_affine_cachemask",
      fake_quantize<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
