// Which dtypes an ONNX operator takes. Others are cast to a wider one for it, and its results back.
#pragma once

#include <cstdint>
#include <string_view>

#include "exportserde/onnx/dtypes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

inline bool is_predicate(std::string_view type) {
  return is_among(type, {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"});
}

/// Two such nodes differ, even with the same inputs.
constexpr bool is_random(std::string_view type) { return type.starts_with("Random") || type == "Dropout"; }

/// The dtype in which the operator computes on `dtype`. For narrow integers ONNX allows more than its runtimes have
/// kernels for, so this goes by ONNX Runtime.
inline ScalarType working_dtype(std::string_view type, ScalarType dtype, std::int64_t opset) {
  if (dtype == float32 || dtype == float64) return dtype;
  if (is_among(type, {"Cast",     "Concat",   "DequantizeLinear", "Expand",    "Gather",     "GatherElements",
                      "GatherND", "Identity", "QuantizeLinear",   "Reshape",   "Shape",      "Slice",
                      "Split",    "Squeeze",  "Transpose",        "Unsqueeze", "And",        "Or",
                      "Xor",      "Not",      "BitwiseAnd",       "BitwiseOr", "BitwiseXor", "BitwiseNot",
                      "Dropout"})) {
    return dtype;
  }
  if (is_float8(dtype)) return float32;
  if (is_half(dtype)) {
    if (is_among(type, {"Range", "Einsum", "IsInf", "DFT"})) return float32;
    const bool has_bfloat16_from_22 =
        is_among(type, {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan"}) ||
        is_among(type,
                 {"Elu", "HardSigmoid", "HardSwish", "Mish", "Round", "Selu", "Softplus", "GRU", "LSTM", "RNN"}) ||
        is_among(type, {"AveragePool", "Conv", "ConvTranspose", "GlobalAveragePool", "GridSample",
                        "InstanceNormalization", "MaxPool", "RoiAlign"});
    const bool is_lacking = type == "TopK" || (opset < 22 && has_bfloat16_from_22);
    return dtype == ScalarType::BFLOAT16 && is_lacking ? float32 : dtype;
  }
  if (type == "MaxPool") return element_size(dtype) <= 2 ? float32 : float64;
  if (is_among(type, {"AveragePool", "Col2Im", "Conv", "ConvTranspose", "GlobalAveragePool"})) {
    fail(ErrorCode::unsupported, {"ONNX has no ", type, " for ", to_string(dtype)});
  }
  if (dtype == ScalarType::INT) return type == "Trilu" ? int64 : dtype;
  if (dtype == boolean && is_among(type, {"Equal", "NonZero", "Tile", "Trilu"})) return dtype;
  if ((dtype == ScalarType::BYTE || dtype == ScalarType::CHAR) && type == "Clip") return dtype;
  return dtype == ScalarType::UINT64 ? dtype : int64;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
