// Random values of any annotated type, made from the reflection itself.
#pragma once

#include <array>
#include <bit>
#include <exportserde/schema.hpp>
#include <limits>
#include <random>
#include <set>
#include <string>

namespace support {

class RandomValues {
 public:
  explicit RandomValues(std::uint64_t seed) : random_(seed) {}

  template <class T>
  T make() {
    T value{};
    fill(value, 12);
    return value;
  }

  /// Every union case that was chosen, as `Argument.as_int`.
  [[nodiscard]] const std::set<std::string>& cases() const { return cases_; }

 private:
  template <class T>
  void fill(T& out, int depth) {
    namespace es = exportserde;
    if constexpr (std::is_same_v<T, es::TreeSpec>) {
      out = tree(depth > 3 ? 3 : depth);
    } else if constexpr (std::is_same_v<T, bool>) {
      out = below(2) == 0;
    } else if constexpr (std::is_enum_v<T>) {
      out = static_cast<T>(below(100));
    } else if constexpr (std::is_integral_v<T>) {
      using Range = std::numeric_limits<T>;
      out = std::array{Range::min(), Range::max(), static_cast<T>(below(3)),
                       static_cast<T>(random_() >> below(64))}[below(4)];
    } else if constexpr (std::is_floating_point_v<T>) {
      out = real<T>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      out = text();
    } else if constexpr (es::Record<T>) {
      es::for_each_field<T>([&](auto field) { fill(field.of(out), depth - 1); });
    } else if constexpr (es::TaggedUnion<T>) {
      es::detail::with_case<T>(depth <= 0 ? 0 : below(es::detail::case_count<T>), [&](auto chosen) {
        cases_.insert(es::detail::concat({es::detail::type_name<T>, ".", chosen.name}));
        fill(chosen.emplace(out), depth - 1);
      });
    } else {
      fill_container(out, depth);
    }
  }

  template <class T>
  void fill_container(T& out, int depth) {
    namespace detail = exportserde::detail;
    if constexpr (detail::Boxed<T>) {
      fill(*out, depth - 1);
    } else if constexpr (detail::Optional<T>) {
      if (below(2) == 0) fill(out.emplace(typename T::value_type{}), depth);
    } else {
      for (std::size_t left = depth <= 0 ? 0 : below(3); left > 0; --left) {
        if constexpr (detail::Map<T>) {
          fill(out[text()] = {}, depth - 1);
        } else {
          typename T::value_type item{};
          fill(item, depth - 1);
          out.push_back(std::move(item));
        }
      }
    }
  }

  template <class T>
  T real() {
    using Range = std::numeric_limits<T>;
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const std::array<T, 7> special{
        -0.0F, 1, Range::infinity(), -Range::infinity(), Range::max(), Range::denorm_min(), Range::quiet_NaN()};
    return below(2) == 0 ? special.at(below(special.size())) : std::bit_cast<T>(static_cast<Bits>(random_()));
  }

  std::string text() {
    const std::array<std::string_view, 10> pieces{
        "a",    "\"",     "\\",     "\n",         std::string_view("\0", 1),
        "\x7f", "\u00e9", "\u20ac", "\U0001F600", "a plain run of some length"};
    std::string result;
    for (std::size_t left = below(5); left > 0; --left) result += pieces.at(below(pieces.size()));
    return result;
  }

  /// Only what PyTorch's string can hold.
  exportserde::TreeSpec tree(int depth) {
    if (depth <= 0 || below(3) == 0) return {};
    exportserde::TreeSpec spec{.type = text(), .context = text()};
    for (std::size_t left = below(3); left > 0; --left) spec.children_spec.push_back(tree(depth - 1));
    return spec;
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::mt19937_64 random_;
  std::set<std::string> cases_;
};

}  // namespace support
