// The paths of a command, which are all settled here before anything is written.
#pragma once

#include <exportserde.hpp>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "system.hpp"

namespace cli {

/// What an argument names, with `-` for a standard stream.
inline std::filesystem::path input_path(const std::string& argument) {
  return argument == "-" ? exportserde::standard_input : path_of(argument);
}
inline std::filesystem::path output_path(const std::string& argument) {
  return argument == "-" ? exportserde::standard_output : path_of(argument);
}

/// A command names its inputs, then its outputs, then writes, and then commits. Until then a signal that ends the
/// program removes the temporary files.
class Paths {
 public:
  explicit Paths(const std::vector<std::string>& inputs) {
    for (const std::string& input : inputs) reads(input_path(input));
  }

  void reads(const std::filesystem::path& input) { files_.protect(input); }

  /// The `Output` for an argument. Throws if it would destroy another output, or an input other than `replaced`.
  [[nodiscard]] auto writes(const std::string& output, const std::filesystem::path& replaced = {}) {
    return files_.add(output_path(output), replaced);
  }

  /// For a function of the library that names its outputs itself.
  [[nodiscard]] exportserde::OutputFiles& files() { return files_; }

  /// Throws if the standard output is redirected onto an input.
  void prints() { (void)writes("-"); }

  void commit() {
    cleanup_.hold_signals();
    files_.commit();
  }

 private:
  exportserde::OutputFiles files_;
  SignalCleanup cleanup_{files_};
};

/// What `Paths::writes` returns.
using Destination = decltype(std::declval<Paths&>().writes({}));

}  // namespace cli
