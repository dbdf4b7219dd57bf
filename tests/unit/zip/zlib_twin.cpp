// CRC-32 and inflate, compared with zlib's.
#define ZLIB_CONST
#include <zlib.h>
#include <exportserde/zip/crc32.hpp>
#include <exportserde/zip/inflate.hpp>

#include <exportserde/zip.hpp>

#include "support/test.hpp"

namespace zlib_twin_test {

namespace zip = es::detail::zip;

const Bytef* for_zlib(es::ByteView bytes) { return reinterpret_cast<const Bytef*>(bytes.data()); }

/// Noise from an alphabet of `kinds` bytes, with repeats near and far.
es::Bytes sample_data(std::size_t size, unsigned kinds) {
  std::mt19937 random(kinds);
  es::Bytes data;
  while (data.size() < size) {
    data.push_back(static_cast<std::byte>(random() % kinds));
    if (random() % 50 != 0) continue;
    const std::size_t distance = 1 + random() % data.size();
    for (std::size_t left = random() % 300; left > 0; --left) data.push_back(std::byte{data[data.size() - distance]});
  }
  data.resize(size);
  return data;
}

es::Bytes deflated(es::ByteView data, int level, int strategy) {
  z_stream stream{};
  REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, -15, 8, strategy) == Z_OK);
  es::Bytes out(2 * data.size() + 64);
  stream.next_in = for_zlib(data);
  stream.avail_in = static_cast<uInt>(data.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

TEST_CASE("both CRCs agree with zlib at every length and alignment") {
  const es::Bytes data = sample_data(9000, 256);
  for (std::size_t size = 0; size < 8900; size += size < 400 ? 1 : 499) {
    const es::ByteView part = es::ByteView(data).subspan(size % 17, size);
    const uLong expected = ::crc32(0, for_zlib(part), static_cast<uInt>(size));
    REQUIRE(zip::crc32(part) == expected);
    REQUIRE(~zip::crc_update_portable(~0U, part) == expected);
    REQUIRE(zip::crc32(part.subspan(size / 3), zip::crc32(part.first(size / 3))) == expected);
  }
}

TEST_CASE("inflate restores what zlib deflates, with every kind of block") {
  for (const std::size_t size : {0U, 1U, 300U, 70'000U}) {
    for (const unsigned kinds : {1U, 5U, 256U}) {
      const es::Bytes data = sample_data(size, kinds);
      for (const auto& [level, strategy] :
           {std::pair{0, Z_DEFAULT_STRATEGY}, {9, Z_DEFAULT_STRATEGY}, {6, Z_FIXED}, {6, Z_HUFFMAN_ONLY}, {6, Z_RLE}}) {
        REQUIRE(zip::inflate(deflated(data, level, strategy), size) == data);
      }
    }
  }
}

TEST_CASE("inflate refuses a stream that is cut short or has another size") {
  const es::Bytes stream = deflated(sample_data(2000, 20), 9, Z_DEFAULT_STRATEGY);
  CHECK_THROWS_AS(zip::inflate(stream, 1999), es::Error);
  CHECK_THROWS_AS(zip::inflate(stream, 2001), es::Error);
  for (std::size_t size = 0; size < stream.size(); ++size) {
    REQUIRE_THROWS_AS(zip::inflate(es::ByteView(stream).first(size), 2000), es::Error);
  }
}

}  // namespace zlib_twin_test
