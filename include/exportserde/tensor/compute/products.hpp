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
#include "exportserde/tensor/compute/tiles.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::compute {

/// A batch of matrices in a tensor with any strides. Its first axes are the batch, the next ones the rows, and the
/// last ones the depth, so the windows of a convolution are such a matrix too.
template <class T>
class MatrixBatch {
 public:
  /// `x` has one of the dtypes that `for_products` gives.
  MatrixBatch(Meter& meter, const Tensor& x, std::int64_t batch_rank, std::int64_t depth_rank)
      : dtype_(x.dtype), storage_(x.storage.value_or(Blob())), loan_(loan_of(x)) {
    const auto offsets = [&](std::int64_t first, std::int64_t last) {
      return offsets_of(meter, sizes_of(x).between(first, last), strides_of(x).between(first, last));
    };
    require(std::is_same_v<T, double> ? dtype_ == float32 || dtype_ == float64 : dtype_ == int64,
            "the operands must have one dtype");
    starts_ = offsets(0, batch_rank);
    rows_ = offsets(batch_rank, rank_of(x) - depth_rank);
    steps_ = offsets(rank_of(x) - depth_rank, rank_of(x));
  }

  [[nodiscard]] std::size_t count() const { return starts_.size(); }
  [[nodiscard]] std::size_t rows() const { return rows_.size(); }
  [[nodiscard]] std::size_t depth() const { return steps_.size(); }
  void check_unchanged() const { detail::check_unchanged(storage_); }

  /// Copies up to `Width` rows of a matrix from `row` on, for a `Tile`.
  template <std::size_t Width>
  void pack(std::size_t matrix, std::size_t row, std::size_t first_step, std::size_t depth, Wrapping<T>* to) const {
    const std::span<const std::int64_t> steps = std::span(steps_).subspan(first_step, depth);
    if constexpr (std::is_same_v<T, double>) {
      if (dtype_ == float32) return pack_from<float, Width>(matrix, row, steps, to);
    }
    pack_from<Wrapping<T>, Width>(matrix, row, steps, to);
  }

 private:
  template <class Stored, std::size_t Width>
  void pack_from(std::size_t matrix, std::size_t row, std::span<const std::int64_t> steps, Wrapping<T>* to) const {
    constexpr auto size = static_cast<std::int64_t>(sizeof(Stored));
    const std::size_t count = (std::min)(Width, rows_.size() - row);
    std::array<const std::byte*, Width> from{};
    for (std::size_t i = 0; i < count; ++i) from[i] = loan_.bytes.data() + (starts_[matrix] + rows_[row + i]) * size;
    for (const std::int64_t step : steps) {
      if (count == Width) {
        EXPORTSERDE_UNROLL(16)
        for (std::size_t i = 0; i < Width; ++i) to[i] = load_le<Stored>(from[i] + step * size);
      } else {
        for (std::size_t i = 0; i < count; ++i) to[i] = load_le<Stored>(from[i] + step * size);
      }
      to += Width;
    }
  }

  ScalarType dtype_;
  Blob storage_;
  Loan loan_;
  Wholes starts_;
  Wholes rows_;
  Wholes steps_;
};

template <class = void>
Tensor for_products(Meter& meter, const Tensor& x) {
  if (is_complex(x.dtype)) fail(ErrorCode::unsupported, {"cannot compute with elements of ", to_string(x.dtype)});
  return cast(meter, x, is_real(x.dtype) ? precise_dtype(x.dtype) : int64);
}

/// What is summed over the depth for each pair of rows, and the steps that one term takes.
template <class T>
struct Factors {
  FunctionRef<void(const Tile<Wrapping<T>>&)> add_terms;
  std::uint64_t steps;
};

/// Gets the sums for a row of `a`, counted through the batch, and for the rows of `b` from `first` on.
template <class T>
using TakeSums = FunctionRef<void(std::size_t row, std::size_t first, std::span<T> sums)>;

/// Pairs each row of `a` with each of `b`, in blocks that stay in the caches.
template <class T>
void sum_pairs(Meter& meter, const MatrixBatch<T>& a, const MatrixBatch<T>& b, const Factors<T>& pairing,
               TakeSums<T> take) {
  static constexpr std::size_t most_rows = 86 * tile_height;
  static constexpr std::size_t most_columns = 16 * tile_width;
  static constexpr std::size_t most_steps = 192;
  require(a.count() == b.count() && a.depth() == b.depth(), "the matrices do not fit each other");
  const std::size_t thinnest = (std::max)((std::min)(a.rows(), b.rows()), std::size_t{1});
  const auto count = [](std::size_t size) { return static_cast<std::int64_t>(size); };
  meter.spend({count(a.count())}, 128 * Meter::steps_per_element);
  meter.spend({count(a.count()), count(a.rows()), count(b.rows()), count(a.depth())},
              pairing.steps + 32 / thinnest * pairing.steps);

  const auto rounded_up = [](std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; };
  const std::size_t width = rounded_up((std::min)(b.rows(), most_columns), tile_width);
  std::vector<Wrapping<T>> from_a((std::min)(a.depth(), most_steps) * tile_height);
  std::vector<Wrapping<T>> from_b((std::min)(a.depth(), most_steps) * width);
  std::vector<Wrapping<T>> sums;
  const auto sum_block = [&](std::size_t matrix, std::size_t top, std::size_t left) {
    const std::size_t rows = (std::min)(most_rows, a.rows() - top);
    const std::size_t columns = (std::min)(most_columns, b.rows() - left);
    sums.assign(rounded_up(rows, tile_height) * width, 0);
    for (std::size_t step = 0; step < a.depth(); step += most_steps) {
      const std::size_t depth = (std::min)(most_steps, a.depth() - step);
      for (std::size_t j = 0; j < columns; j += tile_width)
        b.template pack<tile_width>(matrix, left + j, step, depth, &from_b[j * depth]);
      for (std::size_t i = 0; i < rows; i += tile_height) {
        a.template pack<tile_height>(matrix, top + i, step, depth, from_a.data());
        for (std::size_t j = 0; j < columns; j += tile_width)
          pairing.add_terms({from_a.data(), &from_b[j * depth], depth, (std::min)(tile_width, columns - j),
                             &sums[i * width + j], width});
      }
    }
    // An integer may be read through its signed twin.
    for (std::size_t i = 0; i < rows; ++i)
      take(matrix * a.rows() + top + i, left, {reinterpret_cast<T*>(&sums[i * width]), columns});
  };
  for (std::size_t matrix = 0; matrix < a.count(); ++matrix) {
    for (std::size_t left = 0; left < b.rows(); left += most_columns) {
      for (std::size_t top = 0; top < a.rows(); top += most_rows) sum_block(matrix, top, left);
    }
  }
  a.check_unchanged();
  b.check_unchanged();
}

template <class T>
void multiply_rows(Meter& meter, const MatrixBatch<T>& a, const MatrixBatch<T>& b, TakeSums<T> take) {
  const auto add_products = [](const Tile<Wrapping<T>>& tile) {
    if constexpr (std::is_same_v<T, double>) {
      static const TileFunction<double> fastest = product_twins()[0];
      fastest(tile);
    } else {
      add_products_portable<Wrapping<T>>(tile);
    }
  };
  sum_pairs<T>(meter, a, b, {add_products, std::is_same_v<T, double> ? 1 : Meter::steps_per_element}, take);
}

/// Writes sums to their place in a new tensor whose rows have this length.
template <class T>
void store_sums(const Tensor& result, std::size_t length, std::size_t row, std::size_t first, std::span<const T> sums) {
  store_numbers(result.dtype, sums, data_of(result) + (row * length + first) * element_size(result.dtype));
}

/// The rows of two batches of matrices, which broadcast, and a tensor for a result of each pair.
template <class T>
struct RowPairs {
  MatrixBatch<T> a;
  MatrixBatch<T> b;
  Tensor result;
};

/// Where `b` is one matrix, all of `a` counts as one too.
template <class T>
RowPairs<T> row_pairs(Meter& meter, const Tensor& a, const Tensor& b) {
  const Ints left = sizes_of(a).from(rank_of(a) - 2);
  const Ints right = sizes_of(b).from(rank_of(b) - 2);
  if (left[1] != right[1]) fail(ErrorCode::malformed, {"the sizes ", left[1], " and ", right[1], " must be equal"});
  const Ints batch = broadcast_sizes(sizes_of(a).before(rank_of(a) - 2), sizes_of(b).before(rank_of(b) - 2));
  const Ints shared = rank_of(b) == 2 ? Ints() : batch;
  Tensor result = meter.allocate(a.dtype, chained(batch, {left[0], right[0]}));
  return {{meter, expanded(for_products(meter, a), chained(batch, left)), shared.count(), 1},
          {meter, expanded(for_products(meter, b), chained(shared, right)), shared.count(), 1},
          std::move(result)};
}

/// Both tensors have at least two axes.
template <class = void>
Tensor matrix_product(Meter& meter, const Tensor& a, const Tensor& b) {
  const std::int64_t rank = rank_of(b);
  const Tensor columns = permuted(b, chained(axes_between(0, rank - 2), {rank - 1, rank - 2}));
  return with_number_type(a.dtype, [&]<class T>(T) {
    const RowPairs<T> pairs = row_pairs<T>(meter, a, columns);
    multiply_rows<T>(meter, pairs.a, pairs.b, [&](std::size_t row, std::size_t first, std::span<T> sums) {
      store_sums<T>(pairs.result, pairs.b.rows(), row, first, sums);
    });
    return pairs.result;
  });
}

/// Replaces each sum of a tile by `add` of it and the gap between its two numbers.
template <class Add>
void add_gaps(const Tile<double>& tile, Add add) {
  for (std::size_t i = 0; i < tile_height; ++i) {
    std::array<double, tile_width> sums{};
    std::copy_n(tile.sums + i * tile.row_step, tile_width, sums.data());
    for (std::size_t k = 0; k < tile.depth; ++k) {
      EXPORTSERDE_UNROLL(16)
      for (std::size_t j = 0; j < tile_width; ++j)
        sums[j] = add(sums[j], std::abs(tile.a[k * tile_height + i] - tile.b[k * tile_width + j]));
    }
    std::copy_n(sums.data(), tile_width, tile.sums + i * tile.row_step);
  }
}

/// In the `p`-norm.
template <class = void>
Tensor distances(Meter& meter, const Tensor& a, const Tensor& b, double p) {
  const auto add_terms = [p](const Tile<double>& tile) {
    if (p == 2) return add_gaps(tile, [](double sum, double gap) { return sum + gap * gap; });
    if (p == 1) return add_gaps(tile, [](double sum, double gap) { return sum + gap; });
    if (std::isinf(p))
      return add_gaps(tile, [](double most, double gap) { return Arithmetic<double>::maximum(most, gap); });
    add_gaps(tile, [p](double sum, double gap) {
      return sum + (p == 0 ? (std::min)(std::ceil(gap), 1.0) : RealFunctions::pow(gap, p));
    });
  };
  const RowPairs<double> pairs = row_pairs<double>(meter, a, b);
  meter.spend(pairs.result.sizes, 16 * Meter::steps_per_element);
  const std::uint64_t steps = p == 1 || p == 2 || std::isinf(p) ? 8 : 16 * Meter::steps_per_element;
  sum_pairs<double>(meter, pairs.a, pairs.b, {add_terms, steps},
                    [&](std::size_t row, std::size_t first, std::span<double> sums) {
                      for (double& sum : sums)
                        sum = p == 2 ? std::sqrt(sum) : p == 0 || p == 1 || std::isinf(p) ? sum : std::pow(sum, 1 / p);
                      store_sums<double>(pairs.result, pairs.b.rows(), row, first, sums);
                    });
  return pairs.result;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::compute
