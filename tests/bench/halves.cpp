// Times the reading of 16-bit floats as floats, and the plainest loop that does it for bfloat16.
// Usage: halves {bfloat16,float16,shift}
#include <bit>
#include <cstdint>
#include <exportserde/tensor.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "bench/timing.hpp"

namespace es = exportserde;

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const std::string_view work = argv[1];
  std::vector<std::uint16_t> bits(std::size_t{4} << 20U);
  for (std::uint16_t next = 0; std::uint16_t& each : bits) each = next++;
  if (work == "shift") {
    bench::measure([&] {
      std::vector<float> numbers(bits.size());
      for (std::size_t i = 0; i < bits.size(); ++i) numbers[i] = std::bit_cast<float>(std::uint32_t{bits[i]} << 16U);
      return numbers;
    });
  } else {
    const es::Blob data(std::as_bytes(std::span(bits)), nullptr);
    const es::Tensor tensor = es::make_tensor(es::parse_dtype(work), {std::ssize(bits)}, data);
    bench::measure([&] { return tensor.values<float>(); });
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
