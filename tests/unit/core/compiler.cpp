// The standard fallbacks, against what the compiler has.
#include <cmath>
#include <cstdint>
#include <exportserde/reflect.hpp>
#include <limits>

#include "support/test.hpp"

namespace compiler_test {

namespace detail = es::detail;

TEST_CASE("the fallbacks for overflow agree with the compiler's") {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  constexpr auto numbers = std::to_array<std::int64_t>({0, 1, -1, 2, -2, 3037000499, 3037000500, -3037000500, most / 2,
                                                        most / 2 + 1, -most / 2 - 1, most, -most, -most - 1});
  for (const std::int64_t a : numbers) {
    for (const std::int64_t b : numbers) {
      std::int64_t ours = 0;
      std::int64_t theirs = 0;
      CHECK(detail::portable::add_overflows(a, b, ours) == __builtin_add_overflow(a, b, &theirs));
      CHECK(ours == theirs);
      CHECK(detail::portable::multiply_overflows(a, b, ours) == __builtin_mul_overflow(a, b, &theirs));
      CHECK(ours == theirs);
    }
  }
}

TEST_CASE("the fallback for a wide product agrees with the compiler's") {
  __extension__ using Wide = unsigned __int128;
  std::uint64_t a = ~std::uint64_t{0};
  std::uint64_t b = a;
  for (int i = 0; i < 1000; ++i) {
    const Wide product = Wide{a} * b;
    CHECK(detail::portable::folded_product(a, b) == static_cast<std::uint64_t>(product ^ (product >> 64U)));
    a = std::exchange(b, b * 6364136223846793005 + 1442695040888963407);
  }
}

TEST_CASE("numbers are classified as <cmath> does it") {
  using Limits = std::numeric_limits<double>;
  for (const double size : {0.0, Limits::denorm_min(), 1.0, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    for (const double value : {size, -size}) {
      CHECK(detail::is_nan(value) == std::isnan(value));
      CHECK(detail::is_infinite(value) == std::isinf(value));
      CHECK(detail::is_finite_real(value) == std::isfinite(value));
    }
  }
}

static_assert(detail::byte_swapped(std::uint16_t{0x0102}) == 0x0201);
static_assert(detail::byte_swapped(std::uint64_t{0x0102030405060708}) == 0x0807060504030201);

// In the form in which MSVC describes a function.
static_assert(detail::spelled_name("const char *__cdecl spell_type<struct app::Point>(void)") == "Point");
static_assert(detail::spelled_name("const char *__cdecl spell_type<struct app::Pair<int,int> >(void)") == "Pair");
static_assert(detail::spelled_name("const char *__cdecl spell_value<app::Colour::red>(void)") == "red");
static_assert(detail::spelled_name("const char *__cdecl spell_value<struct Address<int>{const int*:&specimen<struct "
                                   "app::Point>->value->x}>(void)") == "x");

}  // namespace compiler_test
