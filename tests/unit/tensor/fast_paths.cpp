// The fast loops over tensors, each beside a plain twin.
#include <cmath>
#include <cstring>
#include <exportserde.hpp>
#include <exportserde/tensor/cast.hpp>
#include <random>

#include "support/test.hpp"

namespace fast_paths_test {

namespace halves = es::detail::halves;
using es::ScalarType;

/// Each of them with one byte in front, so that nothing is aligned, and with a count that no batch divides.
template <class Bits>
es::Bytes bytes_with(const std::vector<Bits>& all) {
  es::Bytes bytes(1);
  for (const Bits each : all) es::detail::append_le(bytes, each);
  for (int i = 0; i < 3; ++i) es::detail::append_le(bytes, all.back());
  return bytes;
}

template <class Convert>
es::Bytes converted(const es::Bytes& from, std::size_t size, Convert convert) {
  es::Bytes to(1 + size);
  convert(es::ByteView(from).subspan(1), to.data() + 1);
  return to;
}

TEST_CASE("every float of 16 bits widens as its format says, and the twins agree") {
  std::vector<std::uint16_t> all(1 << 16);
  for (std::uint16_t next = 0; std::uint16_t& each : all) each = next++;
  const es::Bytes from = bytes_with(all);
  const std::size_t size = 2 * (from.size() - 1);
  for (const ScalarType dtype : {ScalarType::HALF, ScalarType::BFLOAT16}) {
    const es::Bytes to = converted(from, size, [&](auto bytes, auto* room) { halves::widen(dtype, bytes, room); });
    const es::detail::NarrowFloat format(dtype);
    CHECK(std::ranges::all_of(all, [&](std::size_t bits) {
      const auto found = es::detail::load_le<float>(&to[1 + 4 * bits]);
      return es::equal<double>(found, format.decode(static_cast<std::uint32_t>(bits)));
    }));
    if (dtype == ScalarType::HALF) CHECK(to == converted(from, size, halves::widen_float16_portable<>));
  }
}

TEST_CASE("floats narrow as their format says, on and beside every tie, and the twins agree") {
  std::vector<std::uint32_t> all;
  for (std::uint32_t high = 0; high < (1U << 16U); ++high) {
    for (const std::uint32_t low : {0U, 1U, 0x1000U, 0x1001U, 0x3000U, 0x8000U, 0x8001U, 0xEFFFU, 0xF000U})
      all.push_back(high << 16U | low);
  }
  const es::Bytes from = bytes_with(all);
  const std::size_t size = (from.size() - 1) / 2;
  for (const ScalarType dtype : {ScalarType::HALF, ScalarType::BFLOAT16}) {
    const es::Bytes to = converted(from, size, [&](auto bytes, auto* room) { halves::narrow(dtype, bytes, room); });
    const es::detail::NarrowFloat format(dtype);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto found = es::detail::load_le<std::uint16_t>(&to[1 + 2 * i]);
      const auto number = std::bit_cast<float>(all[i]);
      wrong += (std::isnan(number) ? std::isnan(format.decode(found)) : found == format.encode(number)) ? 0U : 1U;
    }
    CHECK(wrong == 0);
    if (dtype == ScalarType::HALF) CHECK(to == converted(from, size, halves::narrow_to_float16_portable<>));
  }
}

TEST_CASE("one overflow anywhere is noticed, and an infinity is none") {
  for (const std::size_t place : {0U, 3U, 65'536U, 70'000U}) {
    std::vector<float> numbers(70'001, 65'519);
    numbers[1] = HUGE_VALF;
    CHECK(es::detail::survives_cast(es::make_tensor<float>({70'001}, numbers), ScalarType::HALF));
    numbers[1] = 0;
    numbers[place] = -65'520;
    CHECK_FALSE(es::detail::survives_cast(es::make_tensor<float>({70'001}, numbers), ScalarType::HALF));
  }
}

es::Bytes one_by_one(const es::Tensor& tensor) {
  const std::size_t size = es::element_size(tensor.dtype);
  const es::ByteView storage = tensor.storage->bytes();
  es::Bytes all(static_cast<std::size_t>(tensor.numel()) * size);
  for (std::int64_t i = 0; i < tensor.numel(); ++i) {
    std::int64_t offset = tensor.storage_offset;
    std::int64_t rest = i;
    for (std::size_t axis = tensor.sizes.size(); axis-- > 0; rest /= tensor.sizes[axis])
      offset += rest % tensor.sizes[axis] * tensor.strides[axis];
    std::memcpy(&all[static_cast<std::size_t>(i) * size], &storage[static_cast<std::size_t>(offset) * size], size);
  }
  return all;
}

TEST_CASE("views of any strides are copied in blocks as they are one element at a time") {
  using List = std::vector<std::int64_t>;
  const std::vector<std::pair<List, List>> views{
      {{301, 277}, {1, 301}}, {{2, 150, 300}, {9, 1, 150}},   {{40'001, 3}, {2, 1}}, {{3, 1, 4, 5}, {0, 7, 1, 0}},
      {{3, 5000}, {5001, 1}}, {{5, 3, 2, 9}, {1, 5, 15, 30}}, {{2, 40'000}, {1, 2}}, {{}, {}}};
  std::mt19937 random(1);  // NOLINT(*-msc*): the test is to repeat
  es::Bytes bytes(1'400'000);
  for (std::byte& each : bytes) each = static_cast<std::byte>(random());
  const es::Blob storage(std::move(bytes));
  for (const ScalarType dtype :
       {ScalarType::BYTE, ScalarType::HALF, ScalarType::FLOAT, ScalarType::LONG, ScalarType::COMPLEXDOUBLE}) {
    for (const auto& [sizes, strides] : views) {
      const es::Tensor view{
          .dtype = dtype, .sizes = sizes, .strides = strides, .storage_offset = 3, .storage = storage};
      es::Bytes blocks;
      es::detail::for_each_block(view, {}, [&](es::ByteView block) { es::detail::append(blocks, block); });
      CHECK(blocks == one_by_one(view));
      CHECK(blocks == view.packed());
    }
  }
}

TEST_CASE("a view of a cast has the elements of the whole cast") {
  std::vector<float> numbers(12);
  for (float next = 0; float& each : numbers) each = next++;
  es::Tensor view = es::detail::cast_to(es::make_tensor<float>({12}, numbers), ScalarType::HALF);
  view.sizes = {2, 2};
  view.strides = {1, 4};
  view.storage_offset = 5;
  CHECK(view.values<float>() == std::vector<float>{5, 9, 6, 10});
}

}  // namespace fast_paths_test
