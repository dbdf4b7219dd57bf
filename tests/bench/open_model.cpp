// What an importer does before its own work: it loads, resolves and verifies. Usage: open-model FILE
#include <exportserde/archive.hpp>
#include <exportserde/graph.hpp>
#include <exportserde/verify.hpp>
#include <iostream>

namespace es = exportserde;

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const es::Archive archive = es::load(argv[1]);
  const es::ResolvedModel graph = es::resolve(archive.model());
  std::cout << graph.calls().size() << " calls\n";
  return es::verify(archive).ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
