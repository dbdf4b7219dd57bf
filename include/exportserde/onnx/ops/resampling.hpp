// Lowerings of upsampling, grid sampling and the detection operators of torchvision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/onnx/ops/creation.hpp"
#include "exportserde/onnx/ops/pooling.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// The factor for each spatial axis if the call has them. PyTorch then uses those rather than the ratio of the sizes.
List<double> scale_factors(auto& c) {
  List<double> factors;
  for (const Expr& factor : c.numbers("scale_factors")) factors.push_back(factor.literal());
  for (const char* name : {"scales", "scales_d", "scales_h", "scales_w"}) {
    if (c.has(name)) factors.push_back(c.real(name));
  }
  if (factors.count() != c.rank() - 2) factors.clear();
  return factors;
}

Val resized(auto& c, const List<double>& factors, const Attributes& attributes) {
  List<float> scales{1, 1};
  for (const double factor : factors) scales.push_back(static_cast<float>(factor));
  if (!factors.empty())
    return c.graph().op("Resize", {c.input(), {}, c.graph().constant(make_tensor<float>({c.rank()}, scales))},
                        attributes);
  // With `axes` and fewer sizes, the optimizer of ONNX Runtime 1.26 breaks a `Resize` that follows a `Transpose`.
  const Shape shape = chained(c.input().shape().before(2), c.shape().from(2));
  return c.graph().op("Resize", {c.input(), {}, {}, size_vector(c, shape)}, attributes);
}

/// The distance in the input between two output pixels. For an image that is small or has its channels last, PyTorch's
/// CPU kernel ignores the factor of an axis that keeps its size or doubles it.
Val pixel_step(auto& c, std::int64_t axis, const List<double>& factors) {
  const Expr& count = c.size(axis);
  const Expr size = c.input().size(axis);
  const auto by_sizes = scalar(c, size, float32) / count;
  if (factors.empty()) return by_sizes;
  const auto by_factor = scalar(c, Expr::real(1 / factors[axis - 2]), float32);
  if (c.name().find("exact") != std::string_view::npos || c.rank() < 4) return by_factor;
  const auto outputs = scalar(c, count, int64);
  const auto step = where(eq(outputs, size), by_sizes, where(eq(outputs, size * 2), by_sizes, by_factor));
  const Expr channel_stride = c.strides(0)[1];
  if (c.size(1).integer() > 3 && channel_stride == 1) return step;
  return c.rank() == 4 ? where(le(scalar(c, c.size(2) + c.size(3), int64), 128), step, by_factor) : by_factor;
}

/// Where output pixel `i` along an axis lies in the input, in the float32 arithmetic by which PyTorch picks.
Val source_places(auto& c, std::int64_t axis, const List<double>& factors, double centre) {
  return (cast(iota(c, c.size(axis)), float32) + centre) * pixel_step(c, axis, factors);
}

/// `Resize` rounds as PyTorch does only for whole factors, so any other is a choice of indices.
Val upsample_nearest(auto& c) {
  auto x = c.input();
  const List<double> factors = scale_factors(c);
  List<double> whole;
  for (std::int64_t axis = 2; axis < x.rank(); ++axis) {
    const auto size = x.size(axis).integer();
    const auto count = c.size(axis).integer();
    double factor = size && count ? static_cast<double>(*count) / static_cast<double>(*size) : 0;
    if (!factors.empty() && (factor == 0 || factor != factors[x.index(axis) - 2]))
      factor = factor == 0 ? factors[x.index(axis) - 2] : 0;
    if (factor >= 1 && factor == std::floor(factor)) whole.push_back(factor);
  }
  if (whole.count() == x.rank() - 2 && is_real(x.dtype())) {
    return resized(c, whole,
                   {{"coordinate_transformation_mode", "asymmetric"}, {"mode", "nearest"}, {"nearest_mode", "floor"}});
  }
  const double centre = c.name().find("exact") != std::string_view::npos ? 0.5 : 0;
  for (std::int64_t axis = 2; axis < x.rank(); ++axis) {
    x = gather(x, axis, minimum(cast(source_places(c, axis, factors, centre), int64), x.size(axis) - 1));
  }
  return x;
}

Val upsample_smooth(auto& c) {
  const bool aligns = c.flag("align_corners");
  const bool is_cubic = c.name().find("cubic") != std::string_view::npos;
  const bool antialiases = c.name().ends_with("_aa");
  if (!is_real(c.dtype())) unsupported({"an input of integers"});
  if (aligns && antialiases) unsupported({"antialiasing with aligned corners"});
  Attributes attributes{{"coordinate_transformation_mode", aligns ? "align_corners" : "half_pixel"},
                        {"mode", is_cubic ? "cubic" : "linear"}};
  if (antialiases)
    attributes.insert(attributes.end(), {{"antialias", 1}, {"cubic_coeff_a", -0.5}, {"exclude_outside", 1}});
  List<double> factors = aligns ? List<double>() : scale_factors(c);
  // ONNX works out a size in float32, and PyTorch in float64. So a factor is rounded up, and a spare pixel cut off.
  bool may_overshoot = false;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const auto size = c.input().size(static_cast<std::int64_t>(i) + 2).integer();
    const auto count = c.size(static_cast<std::int64_t>(i) + 2).integer();
    if (size && size == count && !is_cubic) factors[i] = 1;  // PyTorch copies an axis that keeps its size.
    const auto nearest = static_cast<float>(factors[i]);
    const float above = nearest < factors[i] ? std::nextafter(nearest, HUGE_VALF) : nearest;
    may_overshoot |= size ? static_cast<std::int64_t>(static_cast<float>(*size) * above) != count : above != factors[i];
    factors[i] = above;
  }
  if (c.shape() == c.input().shape() && std::ranges::any_of(factors, [](double factor) { return factor != 1; }))
    unsupported({"a factor that changes no size, which ONNX Runtime ignores"});
  const auto y = resized(c, factors, attributes);
  if (!may_overshoot) return y;
  return c.graph().op("Slice", {y, c.graph().ints(Ints(c.shape().size(), 0)), size_vector(c, c.shape())});
}

Val grid_sample(auto& c) {
  const bool has_new_names = c.graph().opset() >= 20;
  if (c.rank() != 4 && !has_new_names) unsupported({"three spatial axes before opset 20"});
  const List<std::string_view> modes{has_new_names ? "linear" : "bilinear", "nearest",
                                     has_new_names ? "cubic" : "bicubic"};
  const List<std::string_view> paddings{"zeros", "border", "reflection"};
  const Attributes attributes{{"align_corners", c.flag("align_corners")},
                              {"mode", modes[c.integer("interpolation_mode")]},
                              {"padding_mode", paddings[c.integer("padding_mode")]}};
  return c.graph().op("GridSample", {c.input(), c.input("grid")}, attributes);
}

Val affine_grid(auto& c) {
  const Shape spatial = c.shape().between(1, c.rank() - 1);
  const std::int64_t rank = spatial.count();
  Vals coordinates;
  for (std::int64_t axis = rank; axis-- > 0;) {
    const Expr& count = spatial[axis];
    const auto doubled = cast(iota(c, count) * 2 - (count - 1), c.dtype());
    const Expr span = c.flag("align_corners") ? at_least(count - 1, 1) : count;
    coordinates.push_back(expand(along(doubled / span, axis, rank), spatial));
  }
  coordinates.push_back(full(c, spatial, 1, c.dtype()));
  const auto points = reshape(stack(coordinates, rank), {product(spatial), rank + 1});
  return reshape(matmul(points, swap_axes(c.input("theta"), 1, 2)), c.shape());
}

Val suppress_non_maxima(auto& c) {
  const Vals inputs{unsqueeze(c.tensor("dets", float32), {0}), unsqueeze(c.tensor("scores", float32), {0, 1}),
                    c.graph().ints({to_the_end}), reshape(c.tensor("iou_threshold", float32), {1})};
  return select(measured(c.graph().op("NonMaxSuppression", inputs, {}, {int64}), {0, 3}, 0), 1, 2);
}

Val align_regions(auto& c) {
  const auto regions = c.input("rois");
  const Attributes attributes{
      {"coordinate_transformation_mode", c.flag("aligned") ? "half_pixel" : "output_half_pixel"},
      {"output_height", c.integer("pooled_height")},
      {"output_width", c.integer("pooled_width")},
      {"sampling_ratio", std::max<std::int64_t>(c.integer("sampling_ratio"), 0)},
      {"spatial_scale", c.real("spatial_scale")}};
  return c.graph().op("RoiAlign", {c.input(), narrow(regions, 1, 1, 4), cast(select(regions, 1, 0), int64)},
                      attributes);
}

template <class C>
void add_resampling(Table<C>& table) {
  table.add(
      "upsample_nearest1d upsample_nearest1d.vec upsample_nearest2d upsample_nearest2d.vec upsample_nearest3d "
      "upsample_nearest3d.vec _upsample_nearest_exact1d _upsample_nearest_exact1d.vec _upsample_nearest_exact2d "
      "_upsample_nearest_exact2d.vec _upsample_nearest_exact3d _upsample_nearest_exact3d.vec",
      upsample_nearest<C>);
  table.add(
      "upsample_linear1d upsample_linear1d.vec upsample_bilinear2d upsample_bilinear2d.vec upsample_trilinear3d "
      "upsample_trilinear3d.vec upsample_bicubic2d upsample_bicubic2d.vec _upsample_bilinear2d_aa "
      "_upsample_bilinear2d_aa.vec _upsample_bicubic2d_aa _upsample_bicubic2d_aa.vec",
      upsample_smooth<C>);
  table.add("grid_sampler grid_sampler_2d grid_sampler_3d", grid_sample<C>);
  table.add("affine_grid_generator", affine_grid<C>);
  table.add("torchvision::nms", suppress_non_maxima<C>);
  table.add("torchvision::roi_align", align_regions<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
