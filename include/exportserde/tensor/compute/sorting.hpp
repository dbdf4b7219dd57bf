// The kernels that sort and search.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "exportserde/core/function_ref.hpp"
#include "exportserde/tensor/compute/indexing.hpp"
#include "exportserde/tensor/compute/lines.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// What an element of a sort costs beyond reading it, in steps.
inline constexpr std::uint64_t steps_per_sorted_element = 256;

/// As in PyTorch, NaN is larger than every number.
template <class T>
bool sorts_before(T a, T b) {
  return a < b || (!std::isnan(a) && std::isnan(b));
}

/// The numbers below `count`, ordered by `is_before`. Those that it does not tell apart keep their order.
template <class = void>
std::vector<std::size_t> stable_order(std::size_t count, FunctionRef<bool(std::size_t, std::size_t)> is_before) {
  std::vector<std::size_t> places(count);
  std::iota(places.begin(), places.end(), std::size_t{0});
  std::ranges::sort(places, [&](std::size_t a, std::size_t b) { return a < b ? !is_before(b, a) : is_before(a, b); });
  return places;
}

template <class = void>
WithIndices sorted(Meter& meter, const Tensor& x, std::int64_t axis, Order order) {
  meter.spend(x.sizes, steps_per_sorted_element);
  const Tensor indices = with_number_type(x.dtype, [&]<class T>(T) {
    Lines<T> lines(meter, x, {axis});
    std::vector<std::size_t> all;
    for (std::size_t i = 0; i < lines.count(); ++i) {
      const std::span<T> line = lines[i];
      const std::vector<std::size_t> places = stable_order(line.size(), [&](std::size_t a, std::size_t b) {
        return order == Order::rising ? sorts_before(line[a], line[b]) : sorts_before(line[b], line[a]);
      });
      all.insert(all.end(), places.begin(), places.end());
    }
    return lines.in_place(int64, all);
  });
  return {gathered(meter, x, axis, indices), indices};
}

/// The different slices along an axis in rising order, the place of each slice among those, and their counts.
template <class = void>
CheckedList<Tensor> unique(Meter& meter, const Tensor& x, std::int64_t axis) {
  meter.spend(x.sizes, steps_per_sorted_element);
  return with_number_type(x.dtype, [&]<class T>(T) {
    Lines<T> slices(meter, x, other_axes({axis}, rank_of(x)));
    const auto is_before = [&](std::size_t a, std::size_t b) {
      return std::ranges::lexicographical_compare(slices[a], slices[b], sorts_before<T>);
    };
    std::vector<std::size_t> firsts;
    std::vector<std::size_t> inverse(slices.count());
    std::vector<std::size_t> counts;
    for (const std::size_t place : stable_order(slices.count(), is_before)) {
      if (firsts.empty() || !std::ranges::equal(slices[place], slices[firsts.back()])) {
        firsts.push_back(place);
        counts.push_back(0);
      }
      inverse[place] = firsts.size() - 1;
      ++counts.back();
    }
    const auto listed = [](const std::vector<std::size_t>& all) { return tensor_of(int64, {std::ssize(all)}, all); };
    return CheckedList<Tensor>{indexed(meter, x, axis, {listed(firsts)}), listed(inverse), listed(counts)};
  });
}

enum class Side : std::uint8_t { left, right };

/// Where each value would go in its row of `sequence`, or in the only row.
template <class = void>
Tensor searched(Meter& meter, const Tensor& sequence, const Tensor& values, Side side) {
  const std::int64_t last = rank_of(sequence) - 1;
  require(last == 0 || sizes_of(sequence).before(last) == sizes_of(values).before(rank_of(values) - 1),
          "the values need a sorted row for each of theirs");
  meter.spend(values.sizes, steps_per_sorted_element);
  return with_number_type(sequence.dtype, [&]<class T>(T) {
    Lines<T> rows(meter, sequence, {last});
    const std::vector<T> wanted = numbers<T>(meter, values);
    std::vector<std::size_t> places(wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const std::span<T> row = rows[i / (wanted.size() / rows.count())];
      for (std::size_t end = row.size(); places[i] < end;) {  // The row is a stranger's, and need not be sorted.
        const std::size_t middle = std::midpoint(places[i], end);
        const bool is_past = side == Side::left ? row[middle] >= wanted[i] : row[middle] > wanted[i];
        is_past ? end = middle : places[i] = middle + 1;
      }
    }
    return tensor_of(int64, values.sizes, places);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
