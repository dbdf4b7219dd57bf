// Times Apache Thrift's code for PyTorch's IDL. Usage: apache-thrift thrift-{decode,encode} FILE
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <memory>
#include <string_view>

#include "bench/timing.hpp"
#include "export_schema_types.h"

using Buffer = apache::thrift::transport::TMemoryBuffer;
using Protocol = apache::thrift::protocol::TCompactProtocolT<Buffer>;

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string_view work = argv[1];
  std::string bytes = bench::contents(argv[2]);
  const auto decode = [&] {
    Protocol protocol(std::make_shared<Buffer>(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()));
    auto program = std::make_unique<ExportedProgram>();
    program->read(&protocol);
    return program;
  };
  if (work == "thrift-decode") bench::measure(decode);
  if (work == "thrift-encode") {
    bench::measure([program = decode()] {
      auto buffer = std::make_shared<Buffer>();
      Protocol protocol(buffer);
      program->write(&protocol);
      return buffer;
    });
  }
}
