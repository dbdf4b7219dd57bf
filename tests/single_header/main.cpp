// Loads, edits and saves a model with the single header alone. Usage: single-header IN.pt2 OUT.pt2
#include <exportserde.hpp>

namespace es = exportserde;

void edit(es::Model& model);

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  es::Archive archive = es::load(argv[1]);
  edit(archive.model());
  es::save(archive, argv[2]);
  const auto bias = es::load(argv[2]).model().state_dict.at("layers.2.bias").values<float>();
  return bias == std::vector<float>{1, 2, 3} ? 0 : 1;
}
