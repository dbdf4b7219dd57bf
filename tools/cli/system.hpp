// What differs between systems. Inside the program, arguments and output are UTF-8 and lines end in `\n`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cli {

/// The arguments of `main`, without the name of the program.
std::vector<std::string> arguments_of(int argc, char** argv);

/// The file that an argument names.
std::filesystem::path path_of(const std::string& argument);

/// Makes the standard streams pass bytes on unchanged, until the program ends.
void prepare_streams();

/// Whether the standard error is a terminal that obeys escape sequences.
bool has_terminal();

}  // namespace cli
