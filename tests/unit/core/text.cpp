#include <limits>

#include "support/test.hpp"

namespace text_test {

TEST_CASE("printable leaves a terminal nothing to obey") {
  CHECK(es::printable("caf\u00e9 \x1b[2J\n") == "caf\u00e9 \\x1b[2J\\x0a");
  CHECK(es::printable("a\xe2\x80\xae"
                      "b") == "a\\u202eb");  // NOLINT(misc-misleading-bidirectional)
  CHECK(es::printable("\xff\xc0\x80") == "\\xff\\xc0\\x80");
}

TEST_CASE("reals are spelled as Python's repr spells them") {
  using es::detail::real_text;
  CHECK(real_text(2.0) == "2.0");
  CHECK(real_text(-0.0) == "-0.0");
  CHECK(real_text(0.0001) == "0.0001");
  CHECK(real_text(0.00001) == "1e-05");
  CHECK(real_text(1e15) == "1000000000000000.0");
  CHECK(real_text(1e16) == "1e+16");
  CHECK(real_text(123.456) == "123.456");
  CHECK(real_text(5e-324) == "5e-324");
  CHECK(real_text(std::numeric_limits<double>::max()) == "1.7976931348623157e+308");
}

TEST_CASE("base64 has the vectors of RFC 4648") {
  for (const auto& [plain, coded] :
       es::Dict<std::string>{{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foobar", "Zm9vYmFy"}}) {
    CHECK(es::detail::encode_base64(es::bytes_of(plain)) == coded);
    CHECK(std::string(es::text_of(es::detail::decode_base64(coded).value())) == plain);
  }
  CHECK_FALSE(es::detail::decode_base64("Zg="));
  CHECK_FALSE(es::detail::decode_base64("Z=g="));
}

TEST_CASE("an error shows its entry, path and offset on one line") {
  es::Error error(es::ErrorCode::malformed, "bad\nnews", "[2].name", 17);
  error.prepend_path("nodes");
  error.set_entry("inner");
  error.set_entry("outer");
  CHECK(std::string(error.what()) == "inner: nodes[2].name: bad\\x0anews (at byte 17)");
}

TEST_CASE("the check for ASCII agrees with its portable twin") {
  for (std::size_t size = 0; size < 80; ++size) {
    for (std::size_t place = 0; place <= size; ++place) {
      std::string text(size + 1, '\x7f');
      text[place] = '\x80';
      const std::string_view part(text.data(), size);
      REQUIRE(es::detail::is_ascii(part) == es::detail::is_ascii_portable(part));
      es::Bytes copy(size);
      REQUIRE(es::detail::copy_checking_ascii(part, copy.data()) == es::detail::is_ascii_portable(part));
      REQUIRE(std::string(es::text_of(copy)) == part);
    }
  }
}

}  // namespace text_test
