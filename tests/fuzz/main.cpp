// The libFuzzer program. EXPORTSERDE_FUZZ names its target; EXPORTSERDE_FUZZ_SEEDS names a folder to write seeds to.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "fuzz/mutate.hpp"
#include "fuzz/seeds.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);  // NOLINT(*-naming)

namespace {

void write_seeds(const std::filesystem::path& folder) {
  for (const auto& [target, inputs] : fuzz::seeds(EXPORTSERDE_FIXTURES)) {
    std::filesystem::create_directories(folder / target);
    std::size_t count = 0;
    for (const std::string& input : inputs)
      std::ofstream(folder / target / ("seed-" + std::to_string(count++)), std::ios::binary) << input;
  }
}

const fuzz::Target& chosen_target() {
  if (const char* folder = std::getenv("EXPORTSERDE_FUZZ_SEEDS")) write_seeds(folder);
  const char* name = std::getenv("EXPORTSERDE_FUZZ");
  for (const fuzz::Target& target : fuzz::targets) {
    if (name != nullptr && target.name == name) return target;
  }
  std::cerr << "set EXPORTSERDE_FUZZ to codecs, texts, zip, pickle, archive, passes or onnx\n";
  std::exit(2);
}

}  // namespace

// NOLINTBEGIN(*-naming): libFuzzer's names
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const fuzz::Target& target = chosen_target();
  fuzz::attempt([&] { target.run({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  const std::string text(data, data + size);
  const bool has_json = text.find("\": ") != std::string::npos;
  if (!has_json || random() % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  return fuzz::mutated(text, random).copy(reinterpret_cast<char*>(data), most);
}
// NOLINTEND(*-naming)
