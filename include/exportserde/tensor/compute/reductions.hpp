// The kernels that go along lines: reductions, scans and softmax.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "exportserde/tensor/compute/elementwise.hpp"
#include "exportserde/tensor/compute/lines.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// Combines the next `length` numbers into one. Whole blocks are combined first, and then the halves of what that
/// gives.
template <class T>
T folded(NumberReader<T>& reader, std::size_t length, BlockFunction<T> function) {
  NumberBlock<T> first;
  NumberBlock<T> other;
  std::span<T> all = reader.read(first, length);
  for (std::size_t done = all.size(); done < length; done += block_size)
    function(all.first(reader.read(other, length - done).size()), other.data());
  while (all.size() > 1) {
    const std::size_t half = all.size() / 2;
    function(all.first(half), &all[all.size() - half]);
    all = all.first(all.size() - half);
  }
  return all[0];
}

/// Whether the neighbours in memory of an element lie along one of these axes.
inline bool runs_along(const Tensor& x, const Ints& axes) {
  std::optional<std::size_t> nearest;
  for (std::size_t i = 0; i < x.sizes.size(); ++i) {
    if (x.sizes[i] > 1 && (!nearest || x.strides[i] <= x.strides[*nearest])) nearest = i;
  }
  return nearest && has_axis(axes, static_cast<std::int64_t>(*nearest));
}

/// Combines the elements along some axes by the operation `add`, `mul`, `maximum` or `minimum`. The axes are kept. It
/// goes through `x` in the order that suits its memory: one result after another, or all of them side by side.
template <class = void>
Tensor reduced(Meter& meter, std::string_view name, const Tensor& x, const Ints& axes,
               std::optional<ScalarType> dtype = {}) {
  if (is_complex(x.dtype) && name == "add") return from_parts(meter, reduced(meter, name, in_parts(x), axes));
  constexpr std::size_t long_line = 32;
  const Ints others = other_axes(axes, rank_of(x));
  const auto length =
      static_cast<std::size_t>(count_elements(reordered(sizes_of(x), chained(axes, others)).before(axes.count())));
  require(length != 0 || is_among(name, {"add", "mul"}), "an empty axis has no largest or smallest element");
  Ints sizes = x.sizes;
  for (const std::int64_t axis : axes) sizes[axis] = 1;
  return with_number_type(x.dtype, [&]<class T>(T) {
    const BlockFunction<T> function = operation(name).template on<T>(meter, x.sizes);
    std::vector<T> results = large_vector<T>(meter.admit(sizes), name == "mul" ? 1 : 0);
    const bool goes_by_lines = length >= long_line && (results.size() < long_line / 4 || runs_along(x, axes));
    NumberReader<T> reader(meter, permuted(x, goes_by_lines ? chained(others, axes) : chained(axes, others)));
    if (goes_by_lines) {
      for (T& result : results) result = folded(reader, length, function);
    } else if (length != 0 && !results.empty()) {
      reader.read(results);
      NumberBlock<T> block;
      for (std::size_t i = 1; i < length; ++i) {
        for (std::size_t done = 0; done < results.size(); done += block_size)
          function({&results[done], reader.read(block, results.size() - done).size()}, block.data());
      }
    }
    return from_numbers(meter, dtype.value_or(x.dtype), sizes, results);
  });
}

/// Each element combined with all before it along one axis.
template <class = void>
Tensor scanned(Meter& meter, std::string_view name, const Tensor& x, std::int64_t axis) {
  if (is_complex(x.dtype) && name == "add") return from_parts(meter, scanned(meter, name, in_parts(x), axis));
  meter.spend(x.sizes, 4 * Meter::steps_per_element);
  return with_number_type(x.dtype, [&]<class T>(T) {
    const BlockFunction<T> function = operation(name).template on<T>(meter, x.sizes);
    Lines<T> lines(meter, x, {axis});
    NumberWriter<T> writer = lines.writer(x.dtype);
    for (const std::span<T> line = lines.line(); lines.next(); writer.write(line)) {
      for (std::size_t i = 1; i < line.size(); ++i) function(line.subspan(i, 1), &line[i - 1]);
    }
    return lines.result_of(writer);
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
  require(sizes_of(x)[axis] != 0, "an empty axis has no largest or smallest element");
  meter.spend(x.sizes, 2 * Meter::steps_per_element);
  return with_number_type(x.dtype, [&]<class T>(T) {
    Lines<T> lines(meter, x, {axis});
    auto places = lines.template writer<std::int64_t>(int64, 1);
    for (const std::span<T> line = lines.line(); lines.next();) {
      std::int64_t place = 0;
      T best = line[0];
      for (const T& each : line) {
        if (!beats(each, best, order)) continue;
        best = each;
        place = &each - line.data();
      }
      places.write({&place, 1});
    }
    return lines.result_of(places);
  });
}

/// The best element so far, and the last place of it.
template <class = void>
CheckedList<Tensor> running_best(Meter& meter, const Tensor& x, std::int64_t axis, Order order) {
  return with_number_type(x.dtype, [&]<class T>(T) {
    Lines<T> lines(meter, x, {axis});
    NumberWriter<T> values = lines.writer(x.dtype);
    auto indices = lines.template writer<std::int64_t>(int64);
    const std::span<T> line = lines.line();
    for (Wholes places(line.size()); lines.next(); indices.write(places)) {
      for (std::size_t i = 1; i < line.size(); ++i) {
        const bool stays = beats(line[i - 1], line[i], order);
        places[i] = stays ? places[i - 1] : static_cast<std::int64_t>(i);
        if (stays) line[i] = line[i - 1];
      }
      values.write(line);
    }
    return CheckedList<Tensor>{lines.result_of(values), lines.result_of(indices)};
  });
}

template <class = void>
Tensor softmax(Meter& meter, const Tensor& x, std::int64_t axis) {
  const BlockFunction<double> exponential = operation("exp").on<double>(meter, x.sizes);
  Lines<double> lines(meter, x, {axis});
  NumberWriter<double> writer = lines.writer(x.dtype);
  for (const std::span<double> line = lines.line(); lines.next(); writer.write(line)) {
    double largest = -HUGE_VAL;  // A NaN reaches every result through the sum.
    double sum = 0;
    for (const double item : line) largest = (std::max)(largest, item);
    for (double& item : line) item -= largest;
    exponential(line, line.data());
    for (const double item : line) sum += item;
    for (double& item : line) item /= sum;
  }
  return lines.result_of(writer);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
