// A driver is a small program over the library that a test in `interop/` runs, as `unit-tests drive NAME ARGUMENT...`.
// Drivers share the executable of the unit tests, so that they are linked once.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace support {

using Arguments = std::vector<std::string>;
using Driver = void (*)(const Arguments&);

inline std::map<std::string, Driver>& drivers() {
  static std::map<std::string, Driver> all;
  return all;
}

/// Returns a value so that it can initialize a constant.
inline bool add_driver(const std::string& name, Driver driver) { return drivers().emplace(name, driver).second; }

}  // namespace support
