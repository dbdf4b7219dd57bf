// The commands of the program. Each returns its exit status, or throws.
#pragma once

#include <exportserde/core.hpp>
#include <optional>
#include <string>

namespace cli {

inline constexpr int success = 0;
inline constexpr int bad_file = 1;
inline constexpr int bad_usage_or_io = 2;

/// What every command says about the file that it reads.
struct Input {
  std::string path;
  std::optional<std::string> model;
  exportserde::Limits limits;
  bool skip_crc = false;
};

struct InfoArguments {
  Input input;
  bool json = false;
  bool hashes = false;
};
int info(const InfoArguments& arguments);

struct VerifyArguments {
  Input input;
  bool json = false;
};
int verify(const VerifyArguments& arguments);

struct ConvertArguments {
  Input input;
  std::string output;
  std::optional<std::string> format;
  bool no_example_inputs = false;
  bool structured_treespec = false;
  bool plain_containers = false;
  bool drop_ignored = false;
};
int convert(const ConvertArguments& arguments);

}  // namespace cli
