#include "files.hpp"

#include <chrono>
#include <cstdint>
#include <exportserde/archive.hpp>
#include <exportserde/verify.hpp>
#include <iostream>

namespace cli {

es::Archive load_quietly(const Input& input) {
  es::Archive archive = es::load(path_of(input.path), {.limits = input.limits, .check_crc = !input.skip_crc});
  if (input.model) {
    es::Model chosen = std::move(archive.model(*input.model));
    archive.models.clear();
    archive.models[*input.model] = std::move(chosen);
  }
  return archive;
}

es::Archive load(const Input& input) {
  es::Archive archive = load_quietly(input);
  for (const std::string& warning : archive.origin.warnings) warn(warning);
  for (const std::string& key : archive.origin.ignored) warn("ignored what a newer schema added: " + key);
  return archive;
}

void save(const es::Archive& archive, const std::string& path, es::SaveOptions options) {
  options.progress = terminal_progress("writing");
  for (const std::string& warning : es::save(archive, path_of(path), options)) warn(warning);
}

es::Delegate read_delegate(const es::Node& node, const es::Limits& limits) {
  return es::read_delegate(node, {.limits = limits});
}

es::Report verify_archive(const es::Archive& archive, const es::VerifyOptions& options) {
  return es::verify(archive, options);
}

std::vector<std::string> sanitize_archive(es::Archive& archive, const es::Limits& limits) {
  return es::sanitize(archive, limits);
}

void warn(std::string_view message) { std::cerr << "warning: " << es::printable(message) << '\n'; }

es::Progress terminal_progress(std::string_view action) {
  using Clock = std::chrono::steady_clock;
  using std::chrono::milliseconds;
  if (!has_terminal()) return {};
  return [action, next = Clock::now() + milliseconds(500)](std::uint64_t done, std::uint64_t total) mutable {
    constexpr std::string_view clear_line = "\r\x1b[K";
    if (done == total) {
      std::cerr << clear_line;
    } else if (Clock::now() >= next) {
      next = Clock::now() + milliseconds(100);
      std::cerr << clear_line << action << ' ' << 100 * done / total << "% of " << (total >> 20U) << " MiB\r";
    }
  };
}

}  // namespace cli
