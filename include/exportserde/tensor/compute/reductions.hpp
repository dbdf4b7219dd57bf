// The kernels that go along lines: reductions, scans, softmax and the Fourier transform.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <string_view>
#include <vector>

#include "exportserde/tensor/compute/elementwise.hpp"
#include "exportserde/tensor/compute/lines.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// Combines the elements along some axes by the operation `add`, `mul`, `maximum` or `minimum`. The axes are kept.
template <class = void>
Tensor reduced(Meter& meter, std::string_view name, const Tensor& x, const Ints& axes) {
  if (is_complex(x.dtype) && name == "add") return from_parts(meter, reduced(meter, name, in_parts(x), axes));
  return with_number_type(x.dtype, [&]<class T>(T) {
    const auto function = operation(name).template of<T>();
    Lines<T> lines(meter, x, axes);
    require(lines.length() != 0 || is_among(name, {"add", "mul"}), "an empty axis has no largest or smallest element");
    std::vector<T> results(lines.count(), name == "mul" ? 1 : 0);
    for (std::size_t i = 0; i < results.size() && lines.length() != 0; ++i) {
      results[i] = lines[i][0];
      for (const T item : lines[i].subspan(1)) results[i] = function(results[i], item);
    }
    return lines.one_each(x.dtype, results);
  });
}

/// Each element combined with all before it along one axis.
template <class = void>
Tensor scanned(Meter& meter, std::string_view name, const Tensor& x, std::int64_t axis) {
  if (is_complex(x.dtype) && name == "add") return from_parts(meter, scanned(meter, name, in_parts(x), axis));
  return with_number_type(x.dtype, [&]<class T>(T) {
    const auto function = operation(name).template of<T>();
    Lines<T> lines(meter, x, {axis});
    std::vector<T>& items = lines.items();
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i % lines.length() != 0) items[i] = function(items[i - 1], items[i]);
    }
    return lines.in_place(x.dtype, items);
  });
}

/// Whether `a` is the better of two where the first in `order` is wanted. A NaN beats every number.
template <class T>
bool beats(T a, T b, Order order) {
  return !std::isnan(b) && (std::isnan(a) || (order == Order::rising ? a < b : a > b));
}

/// The first place of the element that comes first in `order`. The axis is kept.
template <class = void>
Tensor best_place(Meter& meter, const Tensor& x, std::int64_t axis, Order order) {
  return with_number_type(x.dtype, [&]<class T>(T) {
    Lines<T> lines(meter, x, {axis});
    require(lines.length() != 0, "an empty axis has no largest or smallest element");
    std::vector<std::size_t> places(lines.count());
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::span<T> line = lines[i];
      for (std::size_t k = 1; k < line.size(); ++k) places[i] = beats(line[k], line[places[i]], order) ? k : places[i];
    }
    return lines.one_each(int64, places);
  });
}

/// The best element so far, and the last place of it.
template <class = void>
WithIndices running_best(Meter& meter, const Tensor& x, std::int64_t axis, Order order) {
  return with_number_type(x.dtype, [&]<class T>(T) {
    Lines<T> lines(meter, x, {axis});
    std::vector<T>& items = lines.items();
    std::vector<std::size_t> places(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      const bool stays = i % lines.length() != 0 && beats(items[i - 1], items[i], order);
      places[i] = stays ? places[i - 1] : i % lines.length();
      if (stays) items[i] = items[i - 1];
    }
    return WithIndices{lines.in_place(x.dtype, items), lines.in_place(int64, places)};
  });
}

template <class = void>
Tensor softmax(Meter& meter, const Tensor& x, std::int64_t axis) {
  Lines<double> lines(meter, x, {axis});
  for (std::size_t i = 0; i < lines.count(); ++i) {
    double largest = -HUGE_VAL;
    double sum = 0;
    for (const double item : lines[i]) largest = Arithmetic<double>::maximum(largest, item);
    for (double& item : lines[i]) sum += item = std::exp(item - largest);
    for (double& item : lines[i]) item /= sum;
  }
  return lines.in_place(x.dtype, lines.items());
}

/// The discrete Fourier transform as it is defined, in quadratic time. `sign` is that of the exponent.
template <class = void>
Tensor fourier(Meter& meter, const Tensor& z, std::int64_t axis, double sign) {
  const Tensor parts = in_parts(z);
  const Ints axes{axis, rank_of(z)};
  Lines<double> lines(meter, parts, axes);
  meter.spend(chained(sizes_of(z), Ints(1, sizes_of(z)[axis])), Meter::steps_per_element);
  const std::size_t length = lines.items().empty() ? 0 : lines.length() / 2;
  std::vector<double> turns;
  for (std::size_t k = 0; k < length; ++k) {
    const double angle = sign * 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
    turns.insert(turns.end(), {std::cos(angle), std::sin(angle)});
  }
  std::vector<double> results(lines.items().size());
  for (std::size_t i = 0; i < results.size() / 2; ++i) {
    const std::span<double> line = lines[i / length];
    for (std::size_t k = 0; k < length; ++k) {
      const std::size_t turn = 2 * (i % length * k % length);
      results[2 * i] += line[2 * k] * turns[turn] - line[2 * k + 1] * turns[turn + 1];
      results[2 * i + 1] += line[2 * k] * turns[turn + 1] + line[2 * k + 1] * turns[turn];
    }
  }
  const Ints order = chained(other_axes(axes, rank_of(parts)), axes);
  const Tensor moved = tensor_of(parts.dtype, reordered(sizes_of(parts), order), results);
  return from_parts(meter, permuted(moved, inverse_order(order)));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
