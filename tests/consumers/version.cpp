// What each build system builds. It is quick to compile, yet needs the headers and a function of the library.
#include <exportserde.hpp>
#include <iostream>

int main() {
  exportserde::OutputFiles files;
  files.commit();
  std::cout << EXPORTSERDE_VERSION << '\n';
}
