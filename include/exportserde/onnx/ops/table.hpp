// The lowerings by operator.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/onnx/ops/onnx_call.hpp"
#include "exportserde/ops/op_lists.hpp"
#include "exportserde/trace/recorder.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// From this opset on, the CPU provider of ONNX Runtime has no kernel for the random operators and those on regions.
inline constexpr std::int64_t first_opset_without_kernels = 22;

/// What a lowering does with a complex tensor, which is a real one with a last axis of its two parts.
enum class OnComplex : std::uint8_t {
  refused,
  by_parts,  ///< It only moves or adds elements, and so is run once for each part.
  whole,
};

/// Each operator of the core has an entry, and may rely on its normal form. Any other is one that ONNX has natively.
/// Its calls stay whole where `takes` holds of them, and are decomposed otherwise.
template <class C>
class LoweringTable {
 public:
  using Test = bool (*)(const TracedCall<>&, std::int64_t opset);

  struct Entry {
    Val (*one)(C&) = nullptr;
    Vals (*many)(C&) = nullptr;
    OnComplex complex = OnComplex::refused;
    Test takes = nullptr;
    std::string_view name{};

    Vals operator()(C& site) const { return one != nullptr ? Vals{one(site)} : many(site); }
  };

  void add(std::string_view ops, OnComplex complex, Val (*lowering)(C&), Test takes = nullptr) {
    put(ops, lowering, nullptr, complex, takes);
  }
  void add(std::string_view ops, OnComplex complex, Vals (*lowering)(C&), Test takes = nullptr) {
    put(ops, nullptr, lowering, complex, takes);
  }
  void add(std::string_view ops, Val (*lowering)(C&), Test takes = nullptr) { add(ops, {}, lowering, takes); }
  void add(std::string_view ops, Vals (*lowering)(C&), Test takes = nullptr) { add(ops, {}, lowering, takes); }

  /// Null if there is no lowering.
  [[nodiscard]] const Entry* find(std::string_view op) const { return entries_.find(op); }

  [[nodiscard]] std::vector<std::string> ops() const {
    std::vector<std::string> all;
    for (const auto& entry : entries_) all.push_back(entry.first);
    return all;
  }

 private:
  [[EXPORTSERDE_NOINLINE]] void put(std::string_view ops, Val (*one)(C&), Vals (*many)(C&), OnComplex complex,
                                    Test takes) {
    for_each_listed_op(
        ops, [&](const std::string& op, std::string_view name) { entries_[op] = {one, many, complex, takes, name}; });
  }

  Dict<Entry> entries_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
