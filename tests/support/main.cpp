// Runs the unit tests, or one driver.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <exception>
#include <iostream>

#include "support/driver.hpp"

int main(int argc, char** argv) {
  const support::Arguments words(argv + 1, argv + argc);
  if (words.size() < 2 || words[0] != "drive") return doctest::Context(argc, argv).run();
  try {
    support::drivers().at(words[1])({words.begin() + 2, words.end()});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
