// The option `--size`.
#pragma once

#include <exportserde.hpp>
#include <vector>

#include "commands.hpp"

namespace cli {

/// Fixes the sizes, if there are any, and prints the warnings.
void fix_sizes(exportserde::Model& model, const std::vector<SizeArgument>& sizes);

}  // namespace cli
