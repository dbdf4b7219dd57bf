#include <algorithm>
#include <array>
#include <exportserde/symbolic.hpp>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "support/test.hpp"

namespace proofs_test {

using es::Expr;
using es::ExprKind;
using es::Truth;
using Ranges = es::Dict<es::RangeConstraint>;
using Order = std::vector<std::int64_t>;

std::string simplified(std::string_view text) { return to_string(simplify(es::parse_expr(text))); }
Truth decided(std::string_view text, const Ranges& ranges = {}) { return decide(es::parse_expr(text), ranges); }

std::vector<Expr> parsed(const std::vector<std::string>& texts) {
  std::vector<Expr> all;
  for (const std::string& text : texts) all.push_back(es::parse_expr(text));
  return all;
}

std::optional<Order> order_of(const std::vector<std::string>& sizes, const std::vector<std::string>& strides) {
  return es::detail::dense_order(parsed(sizes), parsed(strides), {});
}

TEST_CASE("the normal form collects terms and moves multiples out of divisions") {
  CHECK(simplified("s10 + 1 + s2*s1 + s10 - 3") == "s1*s2 + 2*s10 - 2");
  CHECK(simplified("(s0 + 1)*(s0 - 1) - s0**2") == "-1");
  CHECK(simplified("(4*s0)//2") == "2*s0");
  CHECK(simplified("(2*s0 + 3)//2") == "s0 + 1");
  CHECK(simplified("(2*s0 + 1)//4") == "s0//2");
  CHECK(simplified("((s0 - 1)//2)//2 + 1") == "(s0 + 3)//4");
  CHECK(simplified("(6*s0 + 5) % 3") == "2");
  CHECK(simplified("(2*s0 + 1) % 4") == "2*(s0 % 2) + 1");
  CHECK(simplified("(s0 % 3)//3") == "0");
  CHECK(simplified("max(s0, 0, min(s1 + 1, s1), s0 - 2)") == "max(s0, s1)");
  CHECK(simplified("max(u0, 0) + abs(s0)") == "s0 + max(0, u0)");
  CHECK(simplified("floor(s0/2 + 1/2)") == "(s0 + 1)//2");
  CHECK(simplified("s1 if s0 >= 0 else 7") == "s1");
  CHECK(simplified("(s0*max(1, s1))//max(1, s1)") == "s0");
}

TEST_CASE("what cannot be simplified safely stays as it is") {
  for (const char* text : {"(s0*s1)//s1", "zf0 + 1 - zf0", "0.1*s0*10", "s0//0", "(s0 + 4611686018427387904)*4",
                           "(s0 + s1 + s2 + s3 + 1)**60", "s0**4611686018427387904"}) {
    CHECK(simplify(es::parse_expr(text)) == es::parse_expr(text));
  }
  CHECK(decided("(s0 + s1 + s2 + s3 + 1)**60 == 7") == Truth::unknown);
}

TEST_CASE("substitution replaces all symbols at once") {
  const Expr swapped = substitute(es::parse_expr("s0//s1 + u0"), {{"s0", Expr::symbol("s1")}, {"s1", 3}});
  CHECK(to_string(swapped) == "s1//3 + u0");
}

TEST_CASE("conditions on sizes are proved, refuted or left open") {
  for (const char* text :
       {"4*(s0//4) <= s0", "s0 % 3 < 3", "min(s0, 5) <= s0", "s0*s1 >= 0", "(s0 + 1)//2 <= s0 + 1", "2*s0 != 2*s1 + 1",
        "s0//2 + (s0 + 1)//2 == s0", "s0 == 3*(s0//3) + s0 % 3", "min(s0, s1) + max(s0, s1) == s0 + s1",
        "4*(s0//4)*s1 <= s0*s1", "s0*max(1, s1) >= s0", "s0 < 3 or s0 > 2", "s0 % (s1 + 1) <= s1", "s0//s1 >= 0",
        "TruncToInt(1.5*ToFloat(s0)) >= 0", "(s0 if s0 > 4 else 4) >= 4", "s0*s0 >= s0 - s0*s0*s1 - s0"}) {
    CAPTURE(text);
    CHECK(decided(text) == Truth::yes);
    CHECK(decided("not (" + std::string(text) + ")") == Truth::no);
  }
  for (const char* text : {"4*(s0//4) == s0", "s0 >= 1", "u0 >= 0", "s0 == s1", "s0*s1 >= s0", "zf0 == zf0",
                           "s1 != 0 and s0 % s1 < s1", "max(1, s0) == s0"}) {
    CAPTURE(text);
    CHECK(decided(text) == Truth::unknown);
  }
}

TEST_CASE("a range that starts at 2 also admits 0 and 1") {
  const Ranges ranges{{"s0", {2, 64}}, {"s1", {3, {}}}, {"u0", {1, 9}}};
  const Expr s0 = Expr::symbol("s0");
  const Expr s1 = Expr::symbol("s1");
  CHECK(is_equal(s0, 1, ranges) == Truth::unknown);
  CHECK(is_less(0, s0, ranges) == Truth::unknown);
  CHECK(is_less(0, Expr::symbol("u0"), ranges) == Truth::unknown);
  CHECK(is_at_most(s0, 64, ranges) == Truth::yes);
  CHECK(is_equal(s1, 1, ranges) == Truth::no);
  CHECK(is_less(s1, s1, ranges) == Truth::no);
  CHECK(is_equal(s0 + s0, 2 * s0) == Truth::yes);
  CHECK(es::is_less(INT64_MIN, INT64_MAX) == Truth::yes);
  CHECK(decided("(s0*s1)//s1 == s0", ranges) == Truth::yes);
  CHECK(decided("s0*s1 >= 3*s0 and s0*s1 <= 64*s1", ranges) == Truth::yes);
  CHECK(bounds(s0, ranges).min_val == 2);
}

TEST_CASE("a linear size gives its slope and offset") {
  const auto linear = es::detail::linear_form(es::parse_expr("2*(s0 + 1) + s0 - 7"));
  REQUIRE(linear);
  CHECK((linear->symbol.name() == "s0" && linear->slope == 3 && linear->offset == -5));
  for (const char* text : {"4", "s0*s0", "s0 + s1", "s0//2", "s0 + s0 % 2", "s0 - s0"})
    CHECK_FALSE(es::detail::linear_form(es::parse_expr(text)));
}

TEST_CASE("a dense order is proved from the strides") {
  CHECK(order_of({"s0", "1", "s1", "3"}, {"3*s1", "77", "3", "1"}) == Order{0, 1, 2, 3});
  CHECK(order_of({"s0", "u0", "s1"}, {"Max(1, u0)*s1", "1", "Max(1, u0)"}) == Order{0, 2, 1});
  CHECK(order_of({"2", "s0 - 1", "s1//2"}, {"Max(1, s0 - 1)*Max(1, s1//2)", "Max(1, s1//2)", "1"}) == Order{0, 1, 2});
  CHECK(order_of({"2", "s0*s1"}, {"Max(1, s0*s1)", "1"}) == Order{0, 1});
  CHECK(order_of({"0", "5"}, {"9", "9"}) == Order{0, 1});
  CHECK(order_of({}, {}) == Order{});
  CHECK_FALSE(order_of({"s0", "4*(s1//4)"}, {"s1", "1"}));
  CHECK_FALSE(order_of({"s0", "s1"}, {"s2", "1"}));
  CHECK_FALSE(order_of({"s0", "3"}, {"0", "1"}));
  CHECK_FALSE(order_of({"2", "3"}, {"1"}));
}

TEST_CASE("strides are the same or differ by proof") {
  using es::detail::StrideMatch;
  using Texts = std::vector<std::string>;
  const auto match = [](const Texts& sizes, const Texts& a, const Texts& b) {
    return es::detail::match_strides(parsed(sizes), parsed(a), parsed(b), {});
  };
  CHECK(match({"s0", "1", "u0"}, {"Max(1, u0)", "5", "1"}, {"u0", "u0", "1"}) == StrideMatch::same);
  CHECK(match({"s0", "2", "3"}, {"6", "1", "2"}, {"6", "3", "1"}) == StrideMatch::different);
  CHECK(match({"s0", "s1"}, {"1", "s0"}, {"s1", "1"}) == StrideMatch::different_on_long_axes);
  CHECK(match({"2", "4*(s0//4)"}, {"s0", "1"}, {"4*(s0//4)", "1"}) == StrideMatch::unknown);
}

/// Random expressions over `s0`, `s1` and `u0`.
class RandomExprs {
 public:
  explicit RandomExprs(unsigned seed) : random_(seed) {}

  Expr number(int depth) {
    static constexpr std::array binary{ExprKind::add, ExprKind::add,          ExprKind::multiply, ExprKind::min,
                                       ExprKind::max, ExprKind::floor_divide, ExprKind::modulo};
    if (depth == 0 || below(6) == 0) return below(3) == 0 ? literal() : Expr::symbol(names.at(below(3)));
    const Expr a = number(depth - 1);
    switch (below(16)) {
      case 0: return Expr::apply(ExprKind::abs, {a});
      case 1: return Expr::apply(ExprKind::where, {condition(depth - 1), a, number(depth - 1)});
      case 2: return Expr::apply(ExprKind::ceil, {Expr::apply(ExprKind::divide, {a, number(0)})});
      case 3: return Expr::apply(ExprKind::trunc, {Expr::real(0.75) * a});
      case 4: return Expr::apply(ExprKind::power, {a, below(3)});
      default: return Expr::apply(binary.at(below(binary.size())), {a, below(2) == 0 ? literal() : number(depth - 1)});
    }
  }

  Expr condition(int depth) {
    if (depth > 0 && below(5) == 0) {
      return Expr::apply(below(2) == 0 ? ExprKind::logical_and : ExprKind::logical_or,
                         {condition(depth - 1), Expr::apply(ExprKind::logical_not, {condition(depth - 1)})});
    }
    const auto kind = static_cast<ExprKind>(static_cast<std::size_t>(ExprKind::equal) + below(6));
    return Expr::apply(kind, {number(depth), number(depth / 2)});
  }

 private:
  static constexpr std::array names{"s0", "s1", "u0"};

  std::size_t below(std::size_t count) { return random_() % count; }
  Expr literal() { return static_cast<std::int64_t>(below(10)) - 3; }

  std::mt19937 random_;
};

/// Nothing where the expression divides by zero.
std::optional<es::SymExprHint> value_at(const Expr& expr, const es::SymbolValues& values) {
  try {
    return evaluate(expr, values);
  } catch (const es::Error&) {
    return {};
  }
}

TEST_CASE("the normal form and every proof agree with evaluation") {
  const Ranges ranges{{"s0", {2, 11}}, {"s1", {3, {}}}, {"u0", {-4, 5}}};
  std::vector<es::SymbolValues> points;
  for (const int s0 : {0, 1, 2, 7, 11}) {
    for (const int s1 : {0, 1, 3, 4, 29}) {
      for (const int u0 : {-4, -1, 0, 5}) points.push_back({{"s0", s0}, {"s1", s1}, {"u0", u0}});
    }
  }
  RandomExprs random(15);
  int proved = 0;
  for (int round = 0; round < 400; ++round) {
    const Expr number = random.number(3);
    const Expr normal = simplify(number);
    const Expr condition = random.condition(2 + round % 2);
    const Truth anywhere = decide(condition);
    const Truth in_ranges = decide(condition, ranges);
    proved += in_ranges != Truth::unknown ? 1 : 0;
    const auto is_sound_at = [&](const es::SymbolValues& point) {
      const auto value = value_at(number, point);
      if (value && value != value_at(normal, point)) return false;
      const auto holds = value_at(condition, point);
      if (!holds) return true;
      const Truth wrong = holds->get(es::as_bool) ? Truth::no : Truth::yes;
      return anywhere != wrong && (point.at("s1") < 3 || in_ranges != wrong);
    };
    INFO(to_string(number), " became ", to_string(normal), "; the condition is ", to_string(condition));
    CHECK(std::ranges::all_of(points, is_sound_at));
    CHECK(simplify(normal) == normal);
  }
  CHECK(proved > 100);
}

}  // namespace proofs_test
