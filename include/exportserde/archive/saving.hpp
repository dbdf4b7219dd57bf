// What the writers of all layouts share during one save.
#pragma once

#include <string>
#include <vector>

#include "exportserde/archive/options.hpp"
#include "exportserde/model/archive.hpp"

namespace exportserde::detail {

struct Saving {
  SaveOptions options;
  Format format;
  SchemaVersion schema_version;
  std::vector<std::string> warnings{};

  void warn(Pieces message) { warnings.push_back(concat(message)); }
};

}  // namespace exportserde::detail
