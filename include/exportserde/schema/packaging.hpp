// The records of PyTorch's export schema that describe the rest of a package: payloads and compiled code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/schema/graph.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

struct PayloadMeta {
  std::string path_name{};
  bool is_param{};
  bool use_pickle{};  ///< For a tensor subclass or a custom object.
  std::optional<TensorMeta> tensor_meta{};
  static constexpr Ids<10, 20, 30, 40> ids{};
};

/// The index of a model's weights, or of its constants, by name.
struct PayloadConfig {
  Dict<PayloadMeta> config{};
  static constexpr Ids<10> ids{};
};

struct AOTInductorModelPickleData {
  std::string library_basename{};
  std::vector<std::string> input_names{};
  std::vector<std::string> output_names{};
  std::optional<std::int64_t> floating_point_input_dtype{};
  std::optional<std::int64_t> floating_point_output_dtype{};
  std::optional<bool> aot_inductor_model_is_cpu{};
  static constexpr Ids<1, 2, 3, defaulted(4), defaulted(5), defaulted(6)> ids{};
};

struct ExternKernelNode {
  std::string name{};
  Node node{};
  static constexpr Ids<10, 20> ids{};
};

struct ExternKernelNodes {
  std::vector<ExternKernelNode> nodes{};
  static constexpr Ids<10> ids{};
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
