// Times simdjson's DOM parse, with a parser that keeps its buffers. Usage: simdjson json-decode FILE, or simdjson
// kernel
#include <simdjson.h>

#include "bench/timing.hpp"

int main(int argc, char** argv) {
  if (argc == 2) {
    std::cout << simdjson::get_active_implementation()->name() << '\n';
    return 0;
  }
  if (argc != 3) return 2;
  const simdjson::padded_string text(bench::contents(argv[2]));
  simdjson::dom::parser parser;
  bench::measure([&] { return parser.parse(text).value(); });
}
