// Between a tensor and its description in the schema.
#pragma once

#include <cstdint>

#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline TensorMeta meta_of(const Tensor& tensor) {
  TensorMeta meta{.dtype = tensor.dtype,
                  .requires_grad = tensor.requires_grad,
                  .device = tensor.device,
                  .storage_offset = {as_int, tensor.storage_offset}};
  for (const std::int64_t size : tensor.sizes) meta.sizes.push_back({as_int, size});
  for (const std::int64_t stride : tensor.strides) meta.strides.push_back({as_int, stride});
  return meta;
}

/// A number, or the example value of an expression.
inline std::int64_t example_value(const SymInt& size) {
  if (const auto* number = size.get_if(as_int)) return *number;
  const SymExpr& expression = size.get(as_expr);
  const auto* hint = expression.hint ? expression.hint->get_if(as_int) : nullptr;
  if (hint == nullptr) fail(ErrorCode::unsupported, {"the size ", quote(expression.expr_str), " has no known value"});
  return *hint;
}

/// A tensor of that description, with no data.
inline Tensor tensor_like(const TensorMeta& meta) {
  Tensor tensor{.dtype = meta.dtype,
                .storage_offset = example_value(meta.storage_offset),
                .device = meta.device,
                .requires_grad = meta.requires_grad};
  for (const SymInt& size : meta.sizes) tensor.sizes.push_back(example_value(size));
  for (const SymInt& stride : meta.strides) tensor.strides.push_back(example_value(stride));
  return tensor;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
