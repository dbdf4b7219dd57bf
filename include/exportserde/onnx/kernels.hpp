// Which dtypes an ONNX operator takes. Others are cast to a wider one for it, and its results back.
#pragma once

#include <cstdint>
#include <string_view>

#include "exportserde/onnx/dtypes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Whether `word` is among `words`, which have a space between them.
constexpr bool is_among(std::string_view word, std::string_view words) {
  for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

constexpr bool is_predicate(std::string_view type) {
  return is_among(type, "Equal Less LessOrEqual Greater GreaterOrEqual IsNaN IsInf");
}

/// Two such nodes differ, even with the same inputs.
constexpr bool is_random(std::string_view type) { return type.starts_with("Random") || type == "Dropout"; }

/// The dtype in which the operator computes on `dtype`. For narrow integers ONNX allows more than its runtimes have
/// kernels for, so this goes by ONNX Runtime.
inline ScalarType working_dtype(std::string_view type, ScalarType dtype, std::int64_t opset) {
  if (dtype == float32 || dtype == float64) return dtype;
  if (is_among(type,
               "Cast Concat DequantizeLinear Expand Gather GatherElements GatherND Identity QuantizeLinear Reshape "
               "Shape Slice Split Squeeze Transpose Unsqueeze And Or Xor Not BitwiseAnd BitwiseOr BitwiseXor "
               "BitwiseNot Dropout")) {
    return dtype;
  }
  if (is_float8(dtype)) return float32;
  if (is_half(dtype)) {
    if (is_among(type, "Range Einsum IsInf DFT")) return float32;
    constexpr std::string_view bfloat16_from_22 =
        "Acos Acosh Asin Asinh Atan Atanh AveragePool Conv ConvTranspose Cos Cosh Elu GRU GlobalAveragePool GridSample "
        "HardSigmoid HardSwish InstanceNormalization LSTM MaxPool Mish RNN RoiAlign Round Selu Sin Sinh Softplus Tan";
    const bool is_lacking = type == "TopK" || (opset < 22 && is_among(type, bfloat16_from_22));
    return dtype == ScalarType::BFLOAT16 && is_lacking ? float32 : dtype;
  }
  if (type == "MaxPool") return element_size(dtype) <= 2 ? float32 : float64;
  if (is_among(type, "AveragePool Col2Im Conv ConvTranspose GlobalAveragePool")) {
    fail(ErrorCode::unsupported, {"ONNX has no ", type, " for ", to_string(dtype)});
  }
  if (dtype == ScalarType::INT) return type == "Trilu" ? int64 : dtype;
  if (dtype == boolean && is_among(type, "Equal NonZero Tile Trilu")) return dtype;
  if ((dtype == ScalarType::BYTE || dtype == ScalarType::CHAR) && type == "Clip") return dtype;
  return dtype == ScalarType::UINT64 ? dtype : int64;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
