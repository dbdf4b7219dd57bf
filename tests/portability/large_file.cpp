// Saves and loads an archive with a tensor above 4 GiB, which no `long` of Windows can count. It takes 9 GB of disk
// and 5 GB of memory. Usage: large-file MODEL.pt2
#include <exportserde/archive.hpp>
#include <iostream>

namespace es = exportserde;

constexpr std::size_t table_size = (std::size_t{1} << 32U) + 4099;

/// Repeats after a prime number of bytes, so that an offset that has wrapped around finds others.
std::byte pattern(std::size_t at) { return static_cast<std::byte>(at % 251); }

void save_with_table(const std::filesystem::path& model, const std::filesystem::path& path) {
  es::Bytes table(table_size);
  for (std::size_t at = 0; at < table_size; ++at) table[at] = pattern(at);
  es::Archive archive = es::load(model);
  archive.model().constants["table"] = es::make_tensor(es::ScalarType::BYTE, {table_size}, es::Blob(std::move(table)));
  archive.extra_files["after.txt"] = "beyond 4 GiB";
  es::save(archive, path);
}

bool is_whole(const es::Archive& archive) {
  const es::ByteView table = archive.model().constants.at("table").bytes();
  for (std::size_t at = 0; at < table.size(); ++at) {
    if (table[at] != pattern(at)) return false;
  }
  return table.size() == table_size && archive.extra_files.at("after.txt") == "beyond 4 GiB";
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path path = "large.pt2";
  save_with_table(argv[1], path);
  es::save(es::load(path), path);
  const bool is_good = is_whole(es::load(path)) && is_whole(es::load(path, {.copy = true}));
  std::cout << std::filesystem::file_size(path) << " bytes, " << (is_good ? "whole" : "damaged") << '\n';
  std::filesystem::remove(path);
  return is_good ? 0 : 1;
}
