// The kernels that pair each row of one matrix with each of another: products and distances.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "exportserde/tensor/compute/elementwise.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// Rows of one length, one after another.
template <class T>
struct Rows {
  std::span<const T> items;
  std::size_t count;
};

/// Writes the dot product of the rows `i` of `a` and `j` of `b` to `out[i*step + j]`. It works on four rows of `b` at a
/// time, since one sum alone would wait for each addition.
template <class T>
void multiply_rows(Rows<T> a, Rows<T> b, std::span<T> out, std::size_t step) {
  const std::size_t depth = b.count == 0 ? 0 : b.items.size() / b.count;
  const auto wide = [](T number) { return static_cast<Wrapping<T>>(number); };
  for (std::size_t j = 0; j < b.count; j += 4) {
    const auto row = [&](std::size_t n) { return b.items.data() + (std::min)(j + n, b.count - 1) * depth; };
    const std::array<const T*, 4> right{row(0), row(1), row(2), row(3)};
    for (std::size_t i = 0; i < a.count; ++i) {
      const T* const left = a.items.data() + i * depth;
      std::array<Wrapping<T>, 4> sums{};
      for (std::size_t k = 0; k < depth; ++k) {
        sums = {sums[0] + wide(left[k]) * wide(right[0][k]), sums[1] + wide(left[k]) * wide(right[1][k]),
                sums[2] + wide(left[k]) * wide(right[2][k]), sums[3] + wide(left[k]) * wide(right[3][k])};
      }
      for (std::size_t n = 0; n < 4 && j + n < b.count; ++n) out[i * step + j + n] = static_cast<T>(sums[n]);
    }
  }
}

/// Runs a function like `multiply_rows` over two batches of matrices, which broadcast. The rows of `b` are read a block
/// at a time, so that a large weight is never held as doubles.
template <class T, class Function>
Tensor paired(Meter& meter, const Tensor& a, const Tensor& b, Function function) {
  constexpr std::int64_t block = 256;
  const Ints left = sizes_of(a).from(rank_of(a) - 2);
  const Ints right = sizes_of(b).from(rank_of(b) - 2);
  if (left[1] != right[1]) fail(ErrorCode::malformed, {"the sizes ", left[1], " and ", right[1], " must be equal"});
  const Ints batch = broadcast_sizes(sizes_of(a).before(rank_of(a) - 2), sizes_of(b).before(rank_of(b) - 2));
  const Ints sizes = chained(batch, {left[0], right[0]});
  std::vector<T> results(meter.admit(sizes));
  meter.spend(chained(sizes, Ints(1, left[1])), 1);
  if (results.empty() || left[1] == 0) return tensor_of(a.dtype, sizes, results);

  const auto matrices = [&](Tensor x, const Ints& own) {
    x = expanded(x, chained(batch, own));
    const Ints strides = x.strides;
    const Wholes starts = offsets_of(meter, batch, strides.before(batch.count()), x.storage_offset);
    x.sizes = own;
    x.strides = strides.from(batch.count());
    return std::pair(x, starts);
  };
  auto [first, first_starts] = matrices(a, left);
  auto [second, second_starts] = matrices(b, right);
  const auto rows = static_cast<std::size_t>(left[0]);
  const auto columns = static_cast<std::size_t>(right[0]);
  for (std::size_t n = 0; n < first_starts.size(); ++n) {
    meter.spend({}, 64 * Meter::steps_per_element);
    first.storage_offset = first_starts[n];
    second.storage_offset = second_starts[n];
    const std::vector<T> all = numbers<T>(meter, first);
    for (std::int64_t j = 0; j < right[0]; j += block) {
      const Tensor some = sliced(second, 0, j, (std::min)(j + block, right[0]));
      function(Rows<T>{all, rows}, Rows<T>{numbers<T>(meter, some), static_cast<std::size_t>(some.sizes[0])},
               std::span(results).subspan(n * rows * columns + static_cast<std::size_t>(j)), columns);
    }
  }
  return tensor_of(a.dtype, sizes, results);
}

/// Both tensors have at least two axes.
template <class = void>
Tensor matrix_product(Meter& meter, const Tensor& a, const Tensor& b) {
  const std::int64_t rank = rank_of(b);
  const Tensor columns = permuted(b, chained(axes_between(0, rank - 2), {rank - 1, rank - 2}));
  return with_number_type(a.dtype, [&]<class T>(T) { return paired<T>(meter, a, columns, multiply_rows<T>); });
}

inline double distance(std::span<const double> a, std::span<const double> b, double p) {
  double total = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double gap = std::abs(a[k] - b[k]);
    const double power = p == 0 ? (std::min)(std::ceil(gap), 1.0) : std::pow(gap, p);
    total = std::isinf(p) ? Arithmetic<double>::maximum(total, gap) : total + power;
  }
  return p == 0 || std::isinf(p) ? total : std::pow(total, 1 / p);
}

/// In the `p`-norm.
template <class = void>
Tensor distances(Meter& meter, const Tensor& a, const Tensor& b, double p) {
  return paired<double>(
      meter, a, b, [&](Rows<double> left, Rows<double> right, std::span<double> out, std::size_t step) {
        const std::size_t depth = left.items.size() / left.count;
        meter.spend({}, 64 * left.items.size() * right.count);
        for (std::size_t i = 0; i < left.count; ++i) {
          for (std::size_t j = 0; j < right.count; ++j)
            out[i * step + j] =
                distance(left.items.subspan(i * depth, depth), right.items.subspan(j * depth, depth), p);
        }
      });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
