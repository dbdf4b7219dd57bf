// The expected dtypes are those of `torch.promote_types` and `torch.result_type`.
#include <exportserde/ops/promotion.hpp>

#include "support/test.hpp"

namespace promotion_test {

using enum es::ScalarType;

void check_promoted(es::ScalarType a, es::ScalarType b, es::ScalarType expected) {
  CHECK(to_string(es::detail::promoted(a, b)) == to_string(expected));
  CHECK(to_string(es::detail::promoted(b, a)) == to_string(expected));
}

TEST_CASE("a complex dtype grows to hold a real one") {
  check_promoted(COMPLEXHALF, FLOAT, COMPLEXFLOAT);
  check_promoted(COMPLEXHALF, HALF, COMPLEXHALF);
  check_promoted(COMPLEXHALF, BFLOAT16, COMPLEXFLOAT);
  check_promoted(COMPLEXHALF, LONG, COMPLEXHALF);
  check_promoted(COMPLEXFLOAT, DOUBLE, COMPLEXDOUBLE);
  check_promoted(COMPLEXFLOAT, COMPLEXDOUBLE, COMPLEXDOUBLE);
}

TEST_CASE("real dtypes promote by category, and then by size") {
  check_promoted(BOOL, BYTE, BYTE);
  check_promoted(BYTE, CHAR, SHORT);
  check_promoted(INT, LONG, LONG);
  check_promoted(LONG, HALF, HALF);
  check_promoted(HALF, BFLOAT16, FLOAT);
}

TEST_CASE("a number or a tensor with no axes counts only if its category is higher") {
  es::detail::Promotion promotion;
  promotion.add_tensor(INT, 2);
  promotion.add_tensor(LONG, 0);
  CHECK(promotion.result() == INT);
  promotion.add_number(DOUBLE);
  CHECK(promotion.result() == FLOAT);
  promotion.add_tensor(HALF, 1);
  promotion.add_tensor(COMPLEXDOUBLE, 0);
  CHECK(promotion.result() == COMPLEXHALF);
}

}  // namespace promotion_test
