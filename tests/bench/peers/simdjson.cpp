// Times simdjson's DOM parse, with a parser that keeps its buffers. Usage: simdjson json-decode FILE
#include <simdjson.h>

#include "bench/timing.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const simdjson::padded_string text(bench::contents(argv[2]));
  simdjson::dom::parser parser;
  bench::measure([&] { return parser.parse(text).value(); });
}
