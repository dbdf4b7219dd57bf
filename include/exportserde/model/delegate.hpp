// A part of a model that an ExecuTorch backend has compiled.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exportserde/model/model.hpp"
#include "exportserde/schema/executorch.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// A graph holds a delegate as one string. `read_delegate` and `write_delegate` convert between the two.
struct Delegate {
  std::string backend_id{};  ///< Such as `XnnpackBackend`.
  Bytes processed_bytes{};   ///< What the backend made, in a format of its own.
  std::vector<CompileSpec> compile_specs{};
  /// What the backend was given, with the weights that it took over. It may call delegates in turn.
  Model original{};
  std::optional<NamedDataStore> named_data{};
  static constexpr Ids<10, 20, 30, 40, 50> ids{};
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
