// What is built from copied headers: loads a model, saves it, and loads the copy. Usage: consumer IN.pt2 OUT.pt2
#include <exportserde.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const exportserde::Archive archive = exportserde::load(argv[1]);
  exportserde::save(archive, argv[2]);
  const exportserde::Archive copy = exportserde::load(argv[2]);
  std::cout << EXPORTSERDE_VERSION << " copied " << copy.model().state_dict.size() << " weights\n";
  return 0;
}
