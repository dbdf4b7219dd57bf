// A text file that names operators.
#pragma once

#include <string>
#include <vector>

namespace cli {

/// Its words, without the comments after `#`.
std::vector<std::string> read_operator_list(const std::string& path);

}  // namespace cli
