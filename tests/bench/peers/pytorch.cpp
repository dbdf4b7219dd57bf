// Times the structs that PyTorch generates for its own C++. Usage: pytorch json-{decode,encode} FILE
#include <torch/csrc/utils/generated_serialization_types.h>

#include <string_view>

#include "bench/timing.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string_view work = argv[1];
  const std::string text = bench::contents(argv[2]);
  const auto decode = [&] { return nlohmann::json::parse(text).get<torch::_export::ExportedProgram>(); };
  if (work == "json-decode") bench::measure(decode);
  if (work == "json-encode") bench::measure([program = decode()] { return nlohmann::json(program).dump(); });
}
