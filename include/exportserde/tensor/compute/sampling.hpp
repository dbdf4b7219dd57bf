// The kernel of `grid_sampler`, which reads images and volumes between their elements.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "exportserde/tensor/compute/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// The enumerators have PyTorch's numbers.
enum class Interpolation : std::uint8_t { linear, nearest, cubic };
enum class Outside : std::uint8_t { zeros, border, reflection };

template <class = void>
struct GridSampler {
  Interpolation interpolation;
  Outside outside;
  bool aligns_corners;

  [[nodiscard]] Tensor sampled(Meter& meter, const Tensor& x, const Tensor& grid) const {
    const Ints plane = sizes_of(x).from(2);
    require(rank_of(grid) == rank_of(x) && grid.sizes[0] == x.sizes[0] && grid.sizes.back() == plane.count() &&
                plane.count() <= 3 && count_elements(plane) != 0,
            "the grid does not fit the input");
    const Ints counts = sizes_of(grid).between(1, rank_of(grid) - 1);
    const Ints sizes = chained(sizes_of(x).before(2), counts);
    std::vector<double> results = large_vector<double>(meter.admit(sizes));
    meter.spend(sizes, 32 * Meter::steps_per_element);
    const std::vector<double> items = numbers<double>(meter, x);
    const std::vector<double> points = numbers<double>(meter, grid);
    const auto channels = static_cast<std::size_t>(x.sizes[1]);
    const auto positions = static_cast<std::size_t>(count_elements(counts));
    const auto plane_size = static_cast<std::size_t>(count_elements(plane));
    std::array<Shares, 3> lists;
    for (std::size_t point = 0; channels != 0 && point < results.size() / channels; ++point) {
      const Shares& shares = shares_of(std::span(points).subspan(point * plane.size(), plane.size()), plane, lists);
      const std::size_t position = point % positions;
      const std::size_t first = point / positions * channels;
      for (std::size_t image = first; image < first + channels; ++image) {
        double sum = 0;
        for (const auto& [offset, weight] : shares) sum += weight * items[image * plane_size + offset];
        results[image * positions + position] = sum;
      }
    }
    return from_numbers(meter, x.dtype, sizes, results);
  }

 private:
  /// Elements by their offsets, each with its weight.
  using Shares = std::vector<std::pair<std::size_t, double>>;

  /// The first coordinate is for the last axis. The lists only lend their memory.
  const Shares& shares_of(std::span<const double> point, const Ints& plane, std::array<Shares, 3>& lists) const {
    auto& [all, next, on_axis] = lists;
    all.assign(1, {0, 1.0});
    for (std::size_t axis = 0; axis < plane.size(); ++axis) {
      next.clear();
      along(point[plane.size() - 1 - axis], static_cast<double>(plane[axis]), on_axis);
      for (const auto& [index, share] : on_axis) {
        for (const auto& [offset, weight] : all)
          next.push_back({offset * static_cast<std::size_t>(plane[axis]) + index, weight * share});
      }
      std::swap(all, next);
    }
    return all;
  }

  void along(double coordinate, double size, Shares& shares) const {
    shares.clear();
    const auto add = [&](double index, double weight) {
      if (index >= 0 && index < size) shares.push_back({static_cast<std::size_t>(index), weight});
    };
    double place = aligns_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
    if (interpolation != Interpolation::cubic) place = brought_inside(place, size);
    const double below = std::floor(place);
    if (interpolation == Interpolation::nearest) add(std::nearbyint(place), 1);
    for (const double index : {below - 1, below, below + 1, below + 2}) {
      const double gap = std::abs(index - place);
      if (interpolation == Interpolation::cubic) add(brought_inside(index, size), cubic_weight(gap));
      if (interpolation == Interpolation::linear && index >= below && index <= below + 1) add(index, 1 - gap);
    }
  }

  /// Keys' kernel, with the parameter that PyTorch has.
  static double cubic_weight(double gap) {
    constexpr double a = -0.75;
    return gap <= 1 ? ((a + 2) * gap - (a + 3)) * gap * gap + 1 : a * (((gap - 5) * gap + 8) * gap - 4);
  }

  [[nodiscard]] double brought_inside(double place, double size) const {
    if (outside == Outside::zeros) return place;
    const double edge = aligns_corners ? 0 : -0.5;
    const double span = size - 1 - 2 * edge;
    if (outside == Outside::reflection && span > 0) place = edge + std::abs(std::remainder(place - edge, 2 * span));
    return std::clamp(place, 0.0, size - 1);
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
