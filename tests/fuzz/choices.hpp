// Reading a fuzzer's bytes as choices among numbers, sizes and dtypes, with the awkward ones among them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exportserde/symbolic.hpp>
#include <exportserde/tensor.hpp>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <string_view>
#include <vector>

namespace fuzz {

namespace es = exportserde;

using Shape = std::vector<es::Expr>;

/// Each choice takes a byte or two. Past the end all bytes are zero, which always makes the most ordinary choice.
class Choices {
 public:
  explicit Choices(std::string_view bytes) : bytes_(bytes) {}

  std::size_t below(std::size_t count) {
    const std::size_t low = byte();
    return (count > 256 ? low + 256 * byte() : low) % count;
  }
  bool one_in(std::size_t count) { return below(count) == count - 1; }

  template <class Items>
  auto among(const Items& items) {
    return *std::next(items.begin(), static_cast<std::ptrdiff_t>(below(items.size())));
  }
  template <class Item>
  Item among(std::initializer_list<Item> items) {
    return among<std::initializer_list<Item>>(items);
  }

  std::int64_t edge_integer() {
    return among<std::int64_t>({0, -1, 1, -2, 5, -7, 64, 255, 4097, 100'000, 30'000'000, INT32_MAX, INT32_MIN,
                                std::int64_t{1} << 32, std::int64_t{1} << 62, INT64_MAX, -INT64_MAX, INT64_MIN});
  }

  /// Mostly one of the `count` integers from `first` on.
  std::int64_t integer(std::int64_t first, std::size_t count) {
    return one_in(10) ? edge_integer() : first + static_cast<std::int64_t>(below(count));
  }

  double real() {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    return among({1.0, 0.5, 2.0, 0.0, 1e-5, 3.0, -1.0, -0.0, 1e9, 1e300, -1e300, 1e-300, infinity, -infinity,
                  std::numeric_limits<double>::quiet_NaN()});
  }

  es::ScalarType dtype() {
    using es::ScalarType;
    if (one_in(32)) return among({ScalarType::UNKNOWN, static_cast<ScalarType>(99)});
    if (one_in(3)) return among(es::detail::dtypes).dtype;
    return among({ScalarType::FLOAT, ScalarType::FLOAT, ScalarType::LONG, ScalarType::BOOL});
  }

  es::Expr symbolic_size() {
    return es::parse_expr(among({"s0", "s1", "s0", "s1", "2*s0", "s0 + 1", "s0*s1", "s0//2", "s0 - 3", "u0", "s9",
                                 "Max(1, s1)", "s0 % s1", "s0//0", "s0/2", "2**s0", "4611686018427387904*s0", "zf0"}));
  }

  es::Expr size() {
    if (one_in(6)) return symbolic_size();
    return one_in(24) ? edge_integer() : among({2, 3, 4, 1, 2, 3, 4, 1, 6, 0});
  }

  Shape shape() {
    Shape sizes(among<std::size_t>({2, 4, 3, 1, 2, 4, 3, 1, 0, 5, 0, 9}));
    for (es::Expr& each : sizes) each = size();
    return sizes;
  }

  /// The same shape, or one that an operator might make of it.
  Shape shape_near(Shape sizes) {
    while (!sizes.empty() && one_in(2)) {
      const auto axis = sizes.begin() + static_cast<std::ptrdiff_t>(below(sizes.size()));
      switch (below(7)) {
        case 0: sizes.erase(axis); break;
        case 1: *axis = 1; break;
        case 2: *axis = size(); break;
        case 3: sizes.insert(axis, 1); break;
        case 4: std::iter_swap(axis, sizes.end() - 1); break;
        case 5: sizes = Shape(axis, axis + 1); break;
        default: sizes.push_back(size());
      }
    }
    return sizes;
  }

 private:
  std::size_t byte() { return position_ < bytes_.size() ? static_cast<unsigned char>(bytes_[position_++]) : 0; }

  std::string_view bytes_;
  std::size_t position_ = 0;
};

}  // namespace fuzz
