#include "operator_list.hpp"

#include <fstream>
#include <iostream>
#include <sstream>

#include "files.hpp"

namespace cli {
namespace {

/// The names of operators are ASCII, so a text in UTF-16 or with a byte order mark only needs those bytes dropped.
std::string read_ascii(const std::string& path) {
  std::ifstream named;
  if (path != "-") named.open(path_of(path), std::ios::binary);
  std::istream& file = path == "-" ? std::cin : named;
  std::string text;
  for (char c = 0; file.get(c);) {
    if (c != '\0' && static_cast<unsigned char>(c) < 0x80) text += c;
  }
  if (!file.eof()) throw es::Error(es::ErrorCode::io, "cannot read " + path);
  return text;
}

}  // namespace

std::vector<std::string> read_operator_list(const std::string& path) {
  std::istringstream lines(read_ascii(path));
  std::vector<std::string> ops;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    for (std::string word; words >> word;) ops.push_back(word);
  }
  return ops;
}

}  // namespace cli
