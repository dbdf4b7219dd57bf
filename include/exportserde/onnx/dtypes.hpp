// PyTorch's dtypes in ONNX, and the kinds of them that lowerings tell apart.
#pragma once

#include "exportserde/onnx/messages.hpp"
#include "exportserde/tensor/promotion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

inline constexpr ScalarType boolean = ScalarType::BOOL;
inline constexpr ScalarType int64 = ScalarType::LONG;
inline constexpr ScalarType float32 = ScalarType::FLOAT;
inline constexpr ScalarType float64 = ScalarType::DOUBLE;

inline onnx::DataType onnx_dtype(ScalarType dtype) {
  using onnx::DataType;
  switch (dtype) {
    case ScalarType::BYTE: return DataType::UINT8;
    case ScalarType::CHAR: return DataType::INT8;
    case ScalarType::SHORT: return DataType::INT16;
    case ScalarType::INT: return DataType::INT32;
    case ScalarType::LONG: return DataType::INT64;
    case ScalarType::HALF: return DataType::FLOAT16;
    case ScalarType::FLOAT: return DataType::FLOAT;
    case ScalarType::DOUBLE: return DataType::DOUBLE;
    case ScalarType::BOOL: return DataType::BOOL;
    case ScalarType::BFLOAT16: return DataType::BFLOAT16;
    case ScalarType::UINT16: return DataType::UINT16;
    case ScalarType::UINT32: return DataType::UINT32;
    case ScalarType::UINT64: return DataType::UINT64;
    case ScalarType::FLOAT8E4M3FN: return DataType::FLOAT8E4M3FN;
    case ScalarType::FLOAT8E5M2: return DataType::FLOAT8E5M2;
    case ScalarType::FLOAT8E4M3FNUZ: return DataType::FLOAT8E4M3FNUZ;
    case ScalarType::FLOAT8E5M2FNUZ: return DataType::FLOAT8E5M2FNUZ;
    default: fail(ErrorCode::unsupported, {"ONNX has no dtype for ", to_string(dtype)});
  }
}

constexpr bool is_real(ScalarType dtype) {
  return dtype == float32 || dtype == float64 || is_half(dtype) || is_float8(dtype);
}
constexpr bool is_unsigned(ScalarType dtype) {
  return dtype == ScalarType::BYTE || dtype == boolean || dtype == ScalarType::UINT16 || dtype == ScalarType::UINT32 ||
         dtype == ScalarType::UINT64;
}

/// The dtype of the two parts of a complex number; any other dtype itself.
constexpr ScalarType part_dtype(ScalarType dtype) {
  if (dtype == ScalarType::COMPLEXHALF) return ScalarType::HALF;
  if (dtype == ScalarType::COMPLEXFLOAT) return float32;
  return dtype == ScalarType::COMPLEXDOUBLE ? float64 : dtype;
}

/// What PyTorch accumulates in.
constexpr ScalarType precise_dtype(ScalarType dtype) { return is_half(dtype) || is_float8(dtype) ? float32 : dtype; }

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
