// Loading and saving for the commands. Only files.cpp compiles the library's readers and writers.
#pragma once

#include <exportserde/archive/options.hpp>
#include <exportserde/model.hpp>
#include <exportserde/verify/options.hpp>
#include <exportserde/verify/report.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "paths.hpp"

namespace cli {

namespace es = exportserde;

inline bool is_bare(es::Format format) { return format == es::Format::json || format == es::Format::thrift; }

/// The archive, with only the chosen model if one is chosen. It prints the warnings.
es::Archive load(const Input& input);

/// An archive that is to be written again.
struct Rewrite {
  es::Archive archive;  ///< A chosen model has the name that `torch.export.load` looks for.
  /// The input, if the archive has all its models and can be written in its own format, so that it may be replaced.
  std::filesystem::path replaceable;
};
Rewrite load_to_rewrite(const Input& input);

/// Saves and prints any warnings.
void save(const es::Archive& archive, const Destination& output, es::SaveOptions options);

/// The delegate that a node calls.
es::Delegate read_delegate(const es::Node& node, const es::Limits& limits);

/// `es::verify` and `es::sanitize`, which read and write delegates.
es::Report verify_file(const Input& input, const es::VerifyOptions& options);
std::vector<std::string> sanitize_archive(es::Archive& archive, const es::Limits& limits);

/// Prints a line on the standard error, with text from a file made harmless.
void warn(std::string_view message);

/// Draws the progress of a job that takes over half a second, if the standard error is a terminal.
es::Progress terminal_progress(std::string_view action);

}  // namespace cli
