// Properties of both codecs over seeded random values.
#include <exportserde/json.hpp>
#include <exportserde/thrift.hpp>

#include "support/random_value.hpp"
#include "support/sample_schema.hpp"
#include "support/test.hpp"

namespace random_values_test {

template <class T>
void check_round_trips(support::RandomValues& values, int count) {
  for (int i = 0; i < count; ++i) {
    const T value = values.make<T>();
    const es::WriteOptions options{.structured = i % 2 == 0};
    const std::string text = es::to_json(value, options);
    CAPTURE(text);
    REQUIRE(es::equal(es::from_json<T>(text), value));
    REQUIRE(es::equal(es::from_binary<T>(es::to_binary(value, options)), value));
  }
}

template <class U>
void check_all_cases_met(const support::RandomValues& values) {
  es::for_each_case<U>([&](auto each) {
    const std::string name = es::detail::concat({es::detail::type_name<U>, ".", each.name});
    CHECK_MESSAGE(values.cases().contains(name), name);
  });
}

TEST_CASE("random programs survive both formats, with every union case") {
  support::RandomValues values(1);
  check_round_trips<es::ExportedProgram>(values, 200);
  check_all_cases_met<es::Argument>(values);
  check_all_cases_met<es::InputSpec>(values);
  check_all_cases_met<es::OutputSpec>(values);
  check_all_cases_met<es::ConstantValue>(values);
}

TEST_CASE("random values of a user's schema survive both formats") {
  support::RandomValues values(2);
  check_round_trips<sample::Everything>(values, 200);
}

TEST_CASE("every truncation of a document is an error") {
  sample::Everything value = support::RandomValues(3).make<sample::Everything>();
  value.children = {{}};
  const std::string text = es::to_json(value);
  for (std::size_t size = 0; size < text.size(); ++size) {
    const std::vector<char> copy(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(size));
    REQUIRE_THROWS_AS((void)es::from_json<sample::Everything>({copy.data(), size}), es::Error);
  }
  for (es::Bytes bytes = es::to_binary(value); !bytes.empty();) {
    bytes.pop_back();
    REQUIRE_THROWS_AS((void)es::from_binary<sample::Everything>(es::Bytes(bytes)), es::Error);
  }
}

}  // namespace random_values_test
