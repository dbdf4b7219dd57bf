// The least that an importer compiles. Usage: load-and-resolve FILE
#include <exportserde.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const exportserde::Archive archive = exportserde::load(argv[1]);
  const exportserde::ResolvedModel model = exportserde::resolve(archive.model());
  std::cout << model.calls().size() << " calls\n";
}
