// Quantizing and dequantizing, and the fake forms that training for them leaves.
#pragma once

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// The scale or the zero point of a call, in a shape that broadcasts with its input.
Proxy quantization_parameter(auto& c, int position, ScalarType dtype) {
  const Proxy parameter = c.tensor(position, dtype);
  return c.has("axis") ? along(parameter, c.axis("axis"), c.first_rank()) : reshape(parameter, {});
}

/// The sum is taken in float64 where float32 would not hold the integers.
Proxy quantize(auto& c) {
  const ScalarType stored = c.given_dtype("dtype");
  if (!is_integral(stored)) unsupported({"the dtype ", to_string(stored)});
  const ScalarType wide = element_size(stored) > 2 ? float64 : float32;
  const Proxy steps = aten("round", {c.tensor(0, float32) * (1 / quantization_parameter(c, 1, float32))});
  return cast(clip(cast(steps, wide) + quantization_parameter(c, 2, wide), c["quant_min"], c["quant_max"]), stored);
}

Proxy dequantize(auto& c) {
  const Proxy steps = c.has(2) ? c.tensor(0, float32) - quantization_parameter(c, 2, float32) : c.tensor(0, float32);
  return cast(steps * quantization_parameter(c, 1, float32), c.has("out_dtype") ? c.given_dtype("out_dtype") : float32);
}

/// Through the narrowest integers that hold the range.
Proxy fake_quantize(auto& c) {
  if (c.has_tensor("zero_point") && is_real(c.tensor("zero_point").dtype())) unsupported({"a real zero point"});
  ScalarType stored = ScalarType::INT;
  for (const ScalarType each : {ScalarType::CHAR, ScalarType::BYTE}) {
    if (c.integer("quant_min") >= fixed(lowest(each)) && c.integer("quant_max") <= fixed(highest(each))) stored = each;
  }
  const std::string_view form = c.has("axis")           ? "per_channel"
                                : c.has_tensor("scale") ? "per_tensor.tensor"
                                                        : "per_tensor";
  const auto call = [&](std::string_view op, Proxy x) {
    Tracer::Arguments arguments{
        x, c[1], c[2], {"quant_min", c["quant_min"]}, {"quant_max", c["quant_max"]}, {"dtype", stored}};
    if (c.has("axis")) arguments.push_back({"axis", c.axis("axis")});
    return aten(concat({"quantized_decomposed::", op, form}), arguments);
  };
  const Proxy x = c.tensor(0, float32);
  Proxy codes = call("quantize_", x);
  // A NaN gets the lowest code. Where quantizing is kept whole, nothing may come between it and its inverse.
  const bool is_kept = codes->producer != nullptr && codes->producer->op.starts_with("quantized_decomposed");
  if (!is_kept) codes = where(is_nan(x), c["quant_min"], codes);
  return cast(call("dequantize_", codes), c.dtype());
}

/// The scale and zero point with which the range of the input, widened to hold 0, fills that of the integers.
Proxies choose_quantizer(auto& c) {
  const Proxy x = flattened(c.tensor(0, float32));
  const Proxy low = minimum(reduce("amin", x, {0}, Axes::kept), 0);
  const Proxy high = maximum(reduce("amax", x, {0}, Axes::kept), 0);
  const Proxy scale = maximum((high - low) / (c.real("quant_max") - c.real("quant_min")), c.real("eps"));
  const Proxy zero_point = clip(c.real("quant_min") - aten("round", {low / scale}), c["quant_min"], c["quant_max"]);
  return {cast(scale, float64), cast(zero_point, int64)};
}

template <class C>
void add_quantization(FormulaTable<C>& table) {
  table.add(
      "quantized_decomposed::quantize_per_tensor quantized_decomposed::quantize_per_tensor.tensor "
      "quantized_decomposed::quantize_per_tensor.tensor2 quantized_decomposed::quantize_per_channel",
      keeps_layout, quantize<C>);
  table.add(
      "quantized_decomposed::dequantize_per_tensor quantized_decomposed::dequantize_per_tensor.tensor "
      "quantized_decomposed::dequantize_per_tensor.tensor2 quantized_decomposed::dequantize_per_channel",
      keeps_layout, dequantize<C>);
  table.add("quantized_decomposed::choose_qparams.tensor", choose_quantizer<C>);
  table.add(
      "fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine.tensor_qparams fake_quantize_per_channel_affine "
      "fake_quantize_per_tensor_affine_cachemask fake_quantize_per_channel_affine_cachemask",
      keeps_layout, fake_quantize<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
