// Times one of our codecs on one program. Usage: codecs {json,thrift}-{decode,encode} FILE
#include <exportserde/json.hpp>
#include <exportserde/schema.hpp>
#include <exportserde/thrift.hpp>
#include <string>
#include <string_view>

#include "bench/timing.hpp"

namespace es = exportserde;

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const std::string_view work = argv[1];
  const std::string text = bench::contents(argv[2]);
  const auto from_json = [&] { return es::from_json<es::ExportedProgram>(text); };
  const auto from_binary = [&] { return es::from_binary<es::ExportedProgram>(es::bytes_of(text)); };
  if (work == "json-decode") bench::measure(from_json);
  if (work == "json-encode") bench::measure([program = from_json()] { return es::to_json(program); });
  if (work == "thrift-decode") bench::measure(from_binary);
  if (work == "thrift-encode") bench::measure([program = from_binary()] { return es::to_binary(program); });
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
