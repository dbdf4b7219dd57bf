// Loading fixtures, saving to memory, and making archives with an entry changed.
#pragma once

#include <algorithm>
#include <exportserde/zip/read.hpp>
#include <exportserde/zip/write.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive.hpp"

#include "support/test.hpp"

namespace support {

inline es::Archive load(std::string_view name, const es::LoadOptions& options = {}) {
  return es::load(fixture(name), options);
}

inline es::Bytes saved(const es::Archive& archive, const es::SaveOptions& options = {}) {
  es::Bytes bytes;
  es::save(archive, bytes, options);
  return bytes;
}

/// What `load` finds in a saved copy.
inline es::Archive copied(const es::Archive& archive, std::optional<es::Format> format = {}) {
  return es::load(saved(archive, {.format = format}));
}

/// The warnings of a save, a line each.
inline std::string save_warnings(const es::Archive& archive, es::Format format) {
  es::Bytes bytes;
  return es::detail::join(es::save(archive, bytes, {.format = format}), "\n");
}

inline es::Blob zipped(const es::Dict<es::Blob>& entries) {
  es::detail::zip::Writer out;
  for (const auto& [name, data] : entries) out.add(name, data);
  return es::Blob(es::detail::joined(std::move(out).finish()));
}

inline std::string program_entry(const es::Archive& archive) {
  return archive.origin.internal.entries.contains("archive_format") ? "models/model.json"
                                                                    : "serialized_exported_program.json";
}

inline std::string program_text(const es::Archive& archive) {
  return std::string(archive.origin.internal.entries.at(program_entry(archive)).text());
}

/// A fixture in whose program the first `before` has become `after`.
inline es::Blob edited(std::string_view name, std::string_view before, std::string_view after) {
  es::Archive archive = load(name);
  std::string text = program_text(archive);
  REQUIRE(text.find(before) != std::string::npos);
  archive.origin.internal.entries[program_entry(archive)] =
      es::Blob(text.replace(text.find(before), before.size(), after));
  return zipped(archive.origin.internal.entries);
}

inline es::Graph& graph_of(es::Archive& archive) { return archive.model().program.graph_module.graph; }

/// The first node whose target has `word` in it.
inline es::Node& node_with(es::Archive& archive, std::string_view word) {
  std::vector<es::Node>& nodes = graph_of(archive).nodes;
  const auto found =
      std::ranges::find_if(nodes, [&](const es::Node& node) { return node.target.find(word) != std::string::npos; });
  REQUIRE(found != nodes.end());
  return *found;
}

template <class Value>
std::string keys_of(const es::Dict<Value>& items) {
  return es::detail::join(items, " ", [](const auto& item) { return item.first; });
}

}  // namespace support
