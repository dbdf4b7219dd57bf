// Times our codecs on one program, beside simdjson's DOM parse. Usage: bench-codecs PROGRAM.json
#include <simdjson.h>

#include <exportserde.hpp>

#include "bench/timing.hpp"

namespace es = exportserde;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  bench::keep_heap();
  const std::string text = bench::contents(argv[1]);
  bench::measure("json decode", [&] { return es::from_json<es::ExportedProgram>(text); });

  const simdjson::padded_string padded(text);
  simdjson::dom::parser parser;
  bench::measure("simdjson", [&] { return parser.parse(padded).value(); });

  const auto program = es::from_json<es::ExportedProgram>(text);
  bench::measure("json encode", [&] { return es::to_json(program); });
  bench::measure("thrift encode", [&] { return es::to_binary(program); });
  const es::Bytes binary = es::to_binary(program);
  bench::measure("thrift decode", [&] { return es::from_binary<es::ExportedProgram>(binary); });
}
