// A user's schema, in a namespace of its own, with every kind of member.
#pragma once

#include <cstdint>
#include <exportserde/reflect.hpp>
#include <optional>
#include <string>
#include <vector>

namespace sample {

namespace es = exportserde;
using exportserde::operator==;

enum class Colour : std::uint8_t { red, green = 5 };

struct Point {
  std::int32_t x{};
  std::int64_t y = 7;
  static constexpr es::Ids<1, es::defaulted(2)> ids{};
};

inline constexpr es::Tag<"number"> number;
inline constexpr es::Tag<"count"> count;
inline constexpr es::Tag<"negated"> negated;
inline constexpr es::Tag<"terms"> terms;

struct Formula : es::Union<es::Case<number, std::int64_t, 1>, es::Case<count, std::int64_t, 2>,
                           es::Case<negated, es::Box<Formula>, 3>, es::Case<terms, std::vector<Formula>, 40>> {
  using Union::Union;
};

struct Everything {
  bool flag{};
  std::int8_t tiny{};
  std::uint16_t port{};
  std::uint64_t huge{};
  float single{};
  double real{};
  std::string text{};
  es::Bytes raw{};
  Colour colour{};
  std::optional<bool> maybe{};
  std::vector<bool> bits{};
  std::vector<std::vector<Point>> rows{};
  es::Dict<Formula> formulas{};
  std::vector<Everything> children{};
  static constexpr es::Ids<1, 2, 3, 4, 5, 6, 7, 8, 9, 30, 20, 21, 300, 32767> ids{};
};

}  // namespace sample
