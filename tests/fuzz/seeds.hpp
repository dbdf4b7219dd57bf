// The inputs that fuzzing starts from, taken from the fixtures.
#pragma once

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "fuzz/targets.hpp"

namespace fuzz {

/// By the name of the target.
using Seeds = es::Dict<std::set<std::string>>;

inline std::string deflated(std::string_view data, int level) {
  const auto data_size = static_cast<uLong>(data.size());
  uLongf size = compressBound(data_size);
  std::string out(size, '\0');
  compress2(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(data.data()), data_size, level);
  return out.substr(2, size - 6);  // Without zlib's header and checksum.
}

inline void add_texts(const es::ExportedProgram& program, std::set<std::string>& to) {
  to.insert(program.guards_code.begin(), program.guards_code.end());
  for (const auto& range : program.range_constraints) to.insert(range.first);
  for (const auto& item : program.graph_module.graph.sym_int_values) to.insert(es::to_sympy(es::to_expr(item.second)));
  for (const auto& item : program.graph_module.graph.sym_bool_values) to.insert(es::to_sympy(es::to_expr(item.second)));
  if (const auto* call = es::detail::root_signature(program))
    to.insert(es::StoredAs<es::TreeSpec>::store(call->in_spec));
  if (program.graph_module.graph.nodes.empty()) return;
  for (const auto& item : program.graph_module.graph.nodes.back().metadata) to.insert(item.second);
}

inline void add_archive(const es::Archive& archive, Seeds& seeds) {
  seeds["archive"].insert(flattened(archive.origin.internal.entries));
  for (const auto& [name, data] : archive.origin.internal.entries) {
    if (es::detail::zip::looks_like_zip(data.bytes())) {
      if (data.size() < 2000) seeds["zip"].emplace(data.text());
      seeds["pickle"].emplace(es::detail::zip::Opener().open(data).begin()->second.text());
    } else if (data.text().starts_with('\x80') && name.starts_with("re")) {
      seeds["pickle"].emplace(data.text());
    }
  }
  const es::ExportedProgram& program = archive.models.begin()->second.program;
  const std::string json = es::to_json(program);
  add_texts(program, seeds["texts"]);
  seeds["zip"].insert(deflated(json.substr(0, json.size() % 4000), static_cast<int>(json.size() % 10)));
  if (json.size() > 8000) return;
  const std::string thrift(es::text_of(es::to_binary(program)));
  seeds["codecs"].insert({"j" + json, "v" + json, "t" + thrift});
  if (json.size() < 3000) seeds["archive"].insert({json, thrift});
}

inline std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

/// `tests/fuzz/inputs/TARGET/` has the kinds of input that no fixture has, and each that once was a finding.
inline Seeds seeds(const std::filesystem::path& fixtures) {
  Seeds all;
  for (const auto& path : files_below(fixtures)) {
    const bool is_archive = path.extension() == ".pt2" || path.extension() == ".etrecord";
    if (is_archive && std::filesystem::file_size(path) < 80'000) add_archive(es::load(path), all);
  }
  for (std::size_t row = 0; row < es::detail::op_table.size(); row += 60) {
    const std::string_view text = es::detail::op_table.at(row);
    all["texts"].insert(es::detail::concat({"op", text.substr(text.find('('))}));
  }
  std::mt19937 random(1);
  for (int count = 0; count < 40; ++count) {  // Any bytes make a program.
    std::string bytes(300, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    for (const char* target : {"passes", "evaluate", "onnx"}) all[target].insert(bytes);
    if (count % 8 == 0) all["deploy"].insert(bytes);  // Each of its runs takes far longer.
  }
  for (const auto& path : files_below(fixtures / "../fuzz/inputs"))
    all[path.parent_path().filename().string()].emplace(es::detail::read_file(path).text());
  return all;
}

}  // namespace fuzz
