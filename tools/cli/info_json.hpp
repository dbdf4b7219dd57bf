// The facts that `info` prints, as JSON. The text form is made from them.
#pragma once

#include <exportserde.hpp>

namespace cli {

exportserde::Json describe(const exportserde::Archive& archive, bool with_hashes, const exportserde::Limits& limits);

}  // namespace cli
