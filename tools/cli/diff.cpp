// `exportserde diff`: where two files differ, by path.
#include <algorithm>
#include <exportserde.hpp>
#include <iostream>

#include "files.hpp"
#include "hasher.hpp"

namespace cli {
namespace {

using es::Json;

/// Of a long text, the part around a position.
std::string excerpt(const std::string& text, std::size_t position, std::size_t width = 120) {
  if (text.size() <= width) return text;
  const std::size_t start = std::min(position - std::min(position, width / 2), text.size() - width);
  return (start != 0 ? "..." : "") + text.substr(start, width) + (start + width < text.size() ? "..." : "");
}

void show_difference(const es::Difference& difference) {
  const std::string path(difference.path);
  const std::string left = difference.left != nullptr ? es::to_json(*difference.left) : "(absent)";
  const std::string right = difference.right != nullptr ? es::to_json(*difference.right) : "(absent)";
  const auto common = static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  std::cout << es::printable(excerpt(path, path.size(), 400) + ": " + excerpt(left, common) + " -> " +
                             excerpt(right, common))
            << '\n';
}

Json summary_of(const Input& input, bool is_canonical) try {
  es::Archive archive = load(input);
  if (is_canonical) {
    for (auto& item : archive.models) {
      es::canonicalize(item.second);
      item.second.program.torch_version.clear();
    }
  }
  Hasher hasher(archive, input.limits);
  return es::summarize(archive, input.limits, [&](const es::Tensor& tensor) { return hasher.digest(tensor); });
} catch (const es::Error& error) {
  if (error.code() == es::ErrorCode::io) throw;
  throw es::Error(error.code(), input.path + ": " + error.what());
}

}  // namespace

int diff(const DiffArguments& arguments) {
  Paths({arguments.input.path, arguments.other}).prints();
  Input other = arguments.input;
  other.path = arguments.other;
  const Json a = summary_of(arguments.input, arguments.canonical);
  const Json b = summary_of(other, arguments.canonical);
  int status = success;
  es::for_each_difference(a, b, [&](const es::Difference& difference) {
    show_difference(difference);
    status = bad_file;
  });
  return status;
}

}  // namespace cli
