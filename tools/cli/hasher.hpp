// The digests of an archive's tensors, which take seconds for a large one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exportserde.hpp>
#include <string>
#include <utility>

#include "files.hpp"

namespace cli {

/// Shows on a terminal how many of the weights have been hashed.
class Hasher {
 public:
  Hasher(const es::Archive& archive, const es::Limits& limits) : archive_(&archive), limits_(limits) {
    for (const auto& [name, model] : archive.models) {
      for (const auto& weight : model.state_dict) total_ += size_of(weight.second);
      for (const auto& weight : model.constants) total_ += size_of(weight.second);
    }
  }

  /// Null for a tensor without data. The first call throws if hashing the whole archive would exceed the limits.
  es::Json digest(const es::Tensor& tensor) {
    if (!tensor.has_data()) return {};
    if (!std::exchange(is_checked_, true)) check_expansion(*archive_, limits_);
    const std::string text = sha256(tensor, limits_);
    done_ = std::min(done_ + size_of(tensor), total_);
    if (progress_) progress_(done_, total_);
    return text;
  }

 private:
  static std::uint64_t size_of(const es::Tensor& tensor) {
    return tensor.has_data() ? static_cast<std::uint64_t>(tensor.numel()) * element_size(tensor.dtype) : 0;
  }

  const es::Archive* archive_;
  es::Limits limits_;
  bool is_checked_ = false;
  es::Progress progress_ = terminal_progress("hashing");
  std::uint64_t total_ = 0;
  std::uint64_t done_ = 0;
};

}  // namespace cli
