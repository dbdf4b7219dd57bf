// Quantities such as `1G`, and the library's advice in the words of the command line.
#pragma once

#include <string>

namespace cli {

/// The plain number for `2K`, `512M`, `1G`, `1GiB` and their like, in powers of 1024. Any other text is returned as it
/// is.
std::string without_unit(const std::string& text);

/// A message in which each `set max_decoded_bytes to 1073741824` has become `pass --max-decoded-bytes 1G`.
std::string with_flags(std::string message);

}  // namespace cli
