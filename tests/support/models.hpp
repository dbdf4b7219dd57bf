// The models that tests sweep over, and short descriptions of a model.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <exportserde/graph.hpp>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/findings.hpp"

namespace support {

/// A comparison with this shows the text if it fails, which `empty()` does not.
inline constexpr std::string_view none;

inline es::Model model(std::string_view name) { return load(name).model(); }

/// The programs directly in a folder, sorted.
inline std::vector<std::filesystem::path> programs_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> all;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".pt2") all.push_back(entry.path());
  }
  std::ranges::sort(all);
  return all;
}

/// The folder that `EXPORTSERDE_ZOO` names, or else the few models of the zoo that are among the fixtures.
inline std::filesystem::path zoo() {
  const char* folder = std::getenv("EXPORTSERDE_ZOO");
  return folder != nullptr ? std::filesystem::path(folder) : fixture("zoo");
}

inline const es::Graph& graph_of(const es::Model& model) { return model.program.graph_module.graph; }

/// The operators of the top graph, in the order of its calls.
inline std::string operators(const es::Model& model) {
  return es::detail::join(graph_of(model).nodes, " ", [](const es::Node& node) { return es::op_name(node.target); });
}

/// What `verify` finds in a model, a line each.
inline std::string findings(const es::Model& model) {
  es::Archive archive;
  archive.models["model"] = model;
  return es::detail::join(es::verify(archive).findings, "\n", [](const es::Finding& each) { return to_string(each); });
}

}  // namespace support
