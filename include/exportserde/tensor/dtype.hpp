// The names and sizes of PyTorch's element types, and their C++ counterparts.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "exportserde/schema/tensor_meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

struct DtypeInfo {
  ScalarType dtype;
  std::string_view name;
  std::size_t size;
  std::string_view safetensors_name;  ///< Empty if that format lacks it.
  std::string_view storage_class{};   ///< Its name in pickles. Later dtypes have none, and use an untyped storage.
};

inline constexpr std::array<DtypeInfo, 21> dtypes{{
    {ScalarType::BYTE, "uint8", 1, "U8", "ByteStorage"},
    {ScalarType::CHAR, "int8", 1, "I8", "CharStorage"},
    {ScalarType::SHORT, "int16", 2, "I16", "ShortStorage"},
    {ScalarType::INT, "int32", 4, "I32", "IntStorage"},
    {ScalarType::LONG, "int64", 8, "I64", "LongStorage"},
    {ScalarType::HALF, "float16", 2, "F16", "HalfStorage"},
    {ScalarType::FLOAT, "float32", 4, "F32", "FloatStorage"},
    {ScalarType::DOUBLE, "float64", 8, "F64", "DoubleStorage"},
    {ScalarType::COMPLEXHALF, "complex32", 4, ""},
    {ScalarType::COMPLEXFLOAT, "complex64", 8, "C64", "ComplexFloatStorage"},
    {ScalarType::COMPLEXDOUBLE, "complex128", 16, "", "ComplexDoubleStorage"},
    {ScalarType::BOOL, "bool", 1, "BOOL", "BoolStorage"},
    {ScalarType::BFLOAT16, "bfloat16", 2, "BF16", "BFloat16Storage"},
    {ScalarType::UINT16, "uint16", 2, "U16"},
    {ScalarType::FLOAT8E4M3FN, "float8_e4m3fn", 1, "F8_E4M3"},
    {ScalarType::FLOAT8E5M2, "float8_e5m2", 1, "F8_E5M2"},
    {ScalarType::FLOAT8E4M3FNUZ, "float8_e4m3fnuz", 1, "F8_E4M3FNUZ"},
    {ScalarType::FLOAT8E5M2FNUZ, "float8_e5m2fnuz", 1, "F8_E5M2FNUZ"},
    {ScalarType::FLOAT8E8M0FNU, "float8_e8m0fnu", 1, "F8_E8M0"},
    {ScalarType::UINT32, "uint32", 4, "U32"},
    {ScalarType::UINT64, "uint64", 8, "U64"},
}};

constexpr const DtypeInfo* find_dtype(ScalarType dtype) {
  for (const DtypeInfo& info : dtypes) {
    if (info.dtype == dtype) return &info;
  }
  return nullptr;
}

constexpr std::optional<ScalarType> dtype_named(std::string_view name) {
  for (const DtypeInfo& info : dtypes) {
    if (info.name == name) return info.dtype;
  }
  return {};
}

inline const DtypeInfo& dtype_info(ScalarType dtype) {
  const DtypeInfo* info = find_dtype(dtype);
  if (info == nullptr) fail(ErrorCode::unsupported, {"unknown dtype ", static_cast<int>(dtype)});
  return *info;
}

template <class T>
constexpr ScalarType dtype_of() {
  static_assert(Integer<T> || OneOf<T, bool, float, double>, "exportserde: no dtype has this element type");
  constexpr bool is_signed = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return ScalarType::BOOL;
  if (Real<T>) return sizeof(T) == 4 ? ScalarType::FLOAT : ScalarType::DOUBLE;
  if (sizeof(T) == 1) return is_signed ? ScalarType::CHAR : ScalarType::BYTE;
  if (sizeof(T) == 2) return is_signed ? ScalarType::SHORT : ScalarType::UINT16;
  if (sizeof(T) == 4) return is_signed ? ScalarType::INT : ScalarType::UINT32;
  return is_signed ? ScalarType::LONG : ScalarType::UINT64;
}

}  // namespace detail

/// The bytes that one element takes. Throws for a dtype that is not known.
///
///     element_size(ScalarType::HALF)  // 2
[[nodiscard]] inline std::size_t element_size(ScalarType dtype) { return detail::dtype_info(dtype).size; }

/// The name after `torch.`, such as `float32`; `dtype(99)` for one that is not known.
///
///     to_string(ScalarType::HALF)  // "float16"
[[nodiscard]] inline std::string to_string(ScalarType dtype) {
  const detail::DtypeInfo* info = detail::find_dtype(dtype);
  return info != nullptr ? std::string(info->name) : detail::concat({"dtype(", static_cast<int>(dtype), ")"});
}

/// The inverse of `to_string`. Throws for any other text.
///
///     parse_dtype("float16")  // ScalarType::HALF
[[nodiscard]] inline ScalarType parse_dtype(std::string_view name) {
  const std::optional<ScalarType> dtype = detail::dtype_named(name);
  if (!dtype) detail::fail(ErrorCode::invalid_argument, {"unknown dtype ", detail::quote(name)});
  return *dtype;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
