// Every built-in lowering.
#pragma once

#include <array>
#include <string_view>

#include "exportserde/onnx/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Of the operators with a lowering that are not PyTorch's own.
inline constexpr std::array<std::string_view, 3> library_signatures{
    "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, "
    "int sampling_ratio, bool aligned) -> Tensor",
    "transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor",
};

// The families are in two groups, each of which is a unit of its own under separate compilation.
template <class C>
void add_math_families(Table<C>& real, Table<C>& complex);
template <class C>
void add_layout_families(Table<C>& real, Table<C>& complex);

template <class C>
struct Lowerings {
  Table<C> real;
  /// For a call that takes or gives a complex tensor.
  Table<C> complex;

  static const Lowerings& builtin() {
    static const Lowerings all;
    return all;
  }

 private:
  Lowerings() {
    add_math_families(real, complex);
    add_layout_families(real, complex);
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
