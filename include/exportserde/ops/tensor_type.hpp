// The type of a tensor, with its place in memory.
#pragma once

#include <cstddef>

#include "exportserde/ops/shapes.hpp"
#include "exportserde/tensor/dtype_kinds.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
Shape strides_of_contiguous(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i > 1; --i)
    strides[i - 2] = shape[i - 1] == 0 ? strides[i - 1] : strides[i - 1] * shape[i - 1];
  return strides;
}

struct TensorType {
  ScalarType dtype = ScalarType::UNKNOWN;
  Shape shape{};
  Device device{};
  Shape strides{};  ///< Empty if the tensor is contiguous, as most are.
  Expr offset{};

  [[nodiscard]] std::int64_t rank() const { return shape.count(); }
  [[nodiscard]] bool is_contiguous() const { return strides.empty(); }
};

using TensorTypes = CheckedList<TensorType>;

template <class = void>
Shape strides_of(const TensorType& type) {
  return type.is_contiguous() ? strides_of_contiguous(type.shape) : type.strides;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
