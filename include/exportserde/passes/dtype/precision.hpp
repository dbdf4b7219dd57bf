// In which precision each operator may run.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/resolve.hpp"
#include "exportserde/ops/argument_types.hpp"
#include "exportserde/ops/higher_order.hpp"
#include "exportserde/ops/promotion.hpp"
#include "exportserde/ops/traits.hpp"
#include "exportserde/passes/straighten.hpp"
#include "exportserde/tensor/dtype_kinds.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

enum class Precision : std::uint8_t {
  original,  ///< Nothing is known of it, or it depends on the bits.
  view,      ///< It takes its operand in any dtype.
  low,       ///< A matrix product or a convolution.
  operands,  ///< Low if all its operands are.
  high,      ///< float32.
};

/// Whether `change_dtype` is concerned with a value.
inline bool is_plain_float(const Value* value) { return value != nullptr && is_float(*value); }

/// A product that sums nothing, as of positions and the frequencies of a rotary embedding, needs all its digits.
template <class = void>
bool is_outer_product(const Call& call) {
  if (op_stem(call.op) == "einsum") {
    const std::string equation = call[0].as<std::string>();
    const std::size_t arrow = equation.find("->");
    return arrow != std::string::npos && equation.find_first_not_of(equation.substr(arrow) + ", ") == std::string::npos;
  }
  return is_listed(op_stem(call.op), "matmul bmm mm") && call[0].is_tensor() && !call[0].value().shape.empty() &&
         call[0].value().shape.back() == 1;
}

/// Whether a call that only moves elements, or works on each alone, could lose too much in float16.
template <class = void>
bool needs_range(const Call& call) {
  const std::string_view stem = op_stem(call.op);
  const auto is_extreme = [&](const Operand& operand) {
    if (operand.is_tensor())
      return (call.signature->is_pointwise || stem == "type_as") && dtype_category(operand.value().dtype) == 1;
    const bool is_number = operand.parameter->type.starts_with("Tensor") ||
                           operand.parameter->type.starts_with("Scalar") ||
                           operand.parameter->type.starts_with("float");
    if (!is_number || !is_any(*operand.argument, as_int, as_float)) return is_number && operand.is_value();
    const double magnitude = std::abs(operand.as<double>());
    return std::isfinite(magnitude) && magnitude != 0 && (magnitude > 1e3 || magnitude < 1e-3);
  };
  if (std::ranges::any_of(call.arguments, is_extreme) || call.find("reduce") != nullptr) return true;
  if (const Operand* accumulates = call.find("accumulate")) return !is_false(accumulates->argument);
  if (stem == "mul") return call[0].values == call[1].values;
  if (stem == "div") return call[1].is_tensor();
  return is_listed(stem, "to _to_copy") && call[0].is_tensor() &&
         element_size(call.out().dtype) > element_size(call[0].value().dtype);
}

template <class = void>
Precision precision_of(const Call& call) {
  constexpr std::string_view products =
      "linear addmm addbmm addmv baddbmm bmm mm mv matmul linalg_matmul bilinear einsum tensordot conv1d conv2d conv3d "
      "convolution _convolution conv_transpose1d conv_transpose2d conv_transpose3d scaled_dot_product_attention lstm "
      "gru rnn_tanh rnn_relu lstm_cell gru_cell";
  constexpr std::string_view harmless =
      "clone to _to_copy type_as cat stack embedding index index_select gather index_put index_copy scatter "
      "slice_scatter select_scatter copy flip roll repeat repeat_interleave tile pad constant_pad_nd pixel_shuffle "
      "pixel_unshuffle channel_shuffle tril triu _unsafe_view where masked_fill add sub rsub mul div neg abs maximum "
      "minimum clamp relu relu6 gelu silu sigmoid tanh hardtanh hardswish hardsigmoid leaky_relu prelu elu mish glu "
      "max_pool1d max_pool2d max_pool3d max_pool2d_with_indices upsample_nearest2d zeros_like new_zeros";
  if (is_control_flow(call.op)) return Precision::high;
  const auto is_exotic = [](const Value* value) {
    return value != nullptr && (is_complex(value->dtype) || is_float8(value->dtype));
  };
  const auto has_exotic = [&](const Operand& operand) { return std::ranges::any_of(operand.values, is_exotic); };
  const std::string_view stem = op_stem(call.op);
  if (is_listed(call.op,
                "torchao.choose_qparams_affine.default torchao.quantize_affine.default "
                "torchao.dequantize_affine.default"))
    return Precision::high;
  if (call.signature == nullptr || !call.op.starts_with("aten.") || std::ranges::any_of(call.arguments, has_exotic) ||
      std::ranges::any_of(call.results, is_exotic) || call.op.ends_with("view.dtype") ||
      call.op.ends_with("view_copy.dtype") || call.find("out_dtype") != nullptr ||
      stem.find("quantize") != std::string_view::npos || is_listed(stem, "nextafter frexp"))
    return Precision::original;
  if (is_listed(stem, products)) return is_outer_product(call) ? Precision::high : Precision::low;
  if (is_listed(stem, harmless)) return needs_range(call) ? Precision::high : Precision::operands;
  const OpSignature* view =
      stem.ends_with("_copy")
          ? OpSignatures().find(concat({"aten.", stem.substr(0, stem.size() - 5), call.op.substr(call.op.rfind('.'))}))
          : call.signature;
  return (view != nullptr && is_view(*view)) || stem.starts_with("sym_") ? Precision::view : Precision::high;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
