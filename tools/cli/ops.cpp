// `exportserde ops`: the operators that a file uses, or those among them that a list lacks.
#include <exportserde.hpp>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <set>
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

/// Words, with comments after `#`. `aten::add.Tensor` and a whole target are as good as `aten.add.Tensor`.
std::set<std::string> read_list(const std::string& path) {
  std::istringstream lines(read_ascii(path));
  std::set<std::string> ops;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    for (std::string word; words >> word;) {
      if (const std::size_t colons = word.find("::"); colons != std::string::npos) word.replace(colons, 2, ".");
      ops.emplace(es::op_name(word));
    }
  }
  return ops;
}

/// A name without an overload, such as `aten.add`, stands for all of them.
bool is_listed(const std::set<std::string>& list, const std::string& op) {
  return list.contains(op) || list.contains(op.substr(0, op.rfind('.')));
}

}  // namespace

int ops(const OpsArguments& arguments) {
  Paths paths({arguments.input.path});
  paths.prints();
  if (arguments.not_in) paths.reads(input_path(*arguments.not_in));  // Last, so that `>> LIST` may add to the list.
  const std::set<std::string> known = arguments.not_in ? read_list(*arguments.not_in) : std::set<std::string>();
  const es::Archive archive = load_to_interpret(arguments.input);
  std::map<std::string, std::size_t> counts;
  for (const auto& item : archive.models) {
    for_each_graph(item.second.program.graph_module.graph, [&](const es::Graph& graph) {
      for (const es::Node& node : graph.nodes) ++counts[std::string(es::op_name(node.target))];
    });
  }
  std::multimap<std::size_t, std::string, std::greater<>> by_count;
  for (const auto& [op, count] : counts) {
    if (!is_listed(known, op)) by_count.emplace(count, op);
  }
  for (const auto& [count, op] : by_count) std::cout << std::setw(6) << count << "  " << es::printable(op) << '\n';
  return arguments.not_in && !by_count.empty() ? bad_file : success;
}

}  // namespace cli
