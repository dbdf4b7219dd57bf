#include <exportserde.hpp>
#include <iostream>

namespace es = exportserde;

struct Layer {
  std::string name{};
  std::vector<std::int64_t> shape{};
  static constexpr es::Ids<10, 20> ids{};  // An ID for each member, which the compiler checks.
};

int main() {
  const es::Bytes binary = es::to_binary(Layer{"fc", {4, 3}});  // Thrift's compact protocol.
  std::cout << es::to_json(es::from_binary<Layer>(binary));     // {"name": "fc", "shape": [4, 3]}
}
