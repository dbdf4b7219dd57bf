// The kernels that sort and search.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/tensor/compute/indexing.hpp"
#include "exportserde/tensor/compute/lines.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// What an element of a sort costs beyond reading it, in steps.
inline constexpr std::uint64_t steps_per_sorted_element = 128 * Meter::steps_per_element;

/// An integer that sorts as the number does. As in PyTorch, NaN is larger than every number.
inline std::int64_t sort_key(std::int64_t number) { return number; }
inline std::int64_t sort_key(double number) {
  constexpr std::int64_t largest = (std::numeric_limits<std::int64_t>::max)();
  const auto bits = std::bit_cast<std::int64_t>(number + 0.0);  // The sum has no negative zero.
  return std::isnan(number) ? largest : bits ^ ((bits >> 63) & largest);
}

/// A key, and the place that it has come from, which settles ties.
using Ranked = std::pair<std::int64_t, std::int64_t>;

/// The first `count` elements of each line in `order`, and their places. Equal ones keep their order.
template <class = void>
CheckedList<Tensor> sorted(Meter& meter, const Tensor& x, std::int64_t axis, Order order, std::int64_t count) {
  const std::int64_t length = sizes_of(x)[axis];
  require(count >= 0 && count <= length, "more elements are wanted than the axis has");
  const bool wants_few = count < length / 16;
  meter.spend(x.sizes, steps_per_sorted_element / (wants_few ? 8 : 1));
  const Tensor indices = with_number_type(x.dtype, [&]<class T>(T) {
    Lines<T> lines(meter, x, {axis});
    auto writer = lines.template writer<std::int64_t>(int64, count);
    std::vector<Ranked> all(lines.line().size());
    const std::int64_t flip = order == Order::rising ? 0 : -1;
    for (Wholes places(static_cast<std::size_t>(count)); lines.next(); writer.write(places)) {
      for (std::size_t i = 0; i < all.size(); ++i) all[i] = {sort_key(lines.line()[i]) ^ flip, i};
      wants_few ? std::partial_sort(all.begin(), all.begin() + count, all.end()) : std::sort(all.begin(), all.end());
      for (std::size_t i = 0; i < places.size(); ++i) places[i] = all[i].second;
    }
    return lines.result_of(writer);
  });
  return {gathered(meter, x, axis, indices), indices};
}

/// The different slices along an axis in rising order, the place of each slice among those, and their counts.
template <class = void>
CheckedList<Tensor> unique(Meter& meter, const Tensor& x, std::int64_t axis) {
  meter.spend(x.sizes, steps_per_sorted_element);
  return with_number_type(x.dtype, [&]<class T>(T) {
    const std::vector<T> items = numbers<T>(meter, permuted(x, chained({axis}, other_axes({axis}, rank_of(x)))));
    std::vector<Ranked> all(meter.admit({sizes_of(x)[axis]}));
    const std::size_t length = all.empty() ? 0 : items.size() / all.size();
    const auto slice = [&](std::int64_t place) {
      return std::span(items).subspan(static_cast<std::size_t>(place) * length, length);
    };
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = {length == 0 ? 0 : sort_key(items[i * length]), i};
    std::sort(all.begin(), all.end(), [&](const Ranked& a, const Ranked& b) {
      for (std::size_t i = 1; i < length && a.first == b.first; ++i) {
        const Ranked keys{sort_key(slice(a.second)[i]), sort_key(slice(b.second)[i])};
        if (keys.first != keys.second) return keys.first < keys.second;
      }
      return a < b;
    });
    Wholes firsts;
    Wholes inverse(all.size());
    Wholes counts;
    for (const auto& [key, place] : all) {
      if (firsts.empty() || !ranges::equal(slice(place), slice(firsts.back()))) {
        firsts.push_back(place);
        counts.push_back(0);
      }
      inverse[static_cast<std::size_t>(place)] = std::ssize(firsts) - 1;
      ++counts.back();
    }
    const auto listed = [&](const Wholes& list) { return from_numbers(meter, int64, {std::ssize(list)}, list); };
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
    const std::span<T> row = rows.line();
    const std::size_t for_each_row = last == 0 ? wanted.size() : static_cast<std::size_t>(values.sizes.back());
    Wholes places;
    for (const T each : wanted) {
      if (places.size() % for_each_row == 0) rows.next();
      std::size_t place = 0;
      for (std::size_t end = row.size(); place < end;) {  // The row is a stranger's, and need not be sorted.
        const std::size_t middle = std::midpoint(place, end);
        const bool is_past = side == Side::left ? row[middle] >= each : row[middle] > each;
        is_past ? end = middle : place = middle + 1;
      }
      places.push_back(static_cast<std::int64_t>(place));
    }
    return from_numbers(meter, int64, values.sizes, places);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
