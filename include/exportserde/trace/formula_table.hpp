// The built-in formulas by operator, each with what is to be known of its dtypes and its layout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/ops/aliases.hpp"
#include "exportserde/ops/op_lists.hpp"
#include "exportserde/trace/tracer.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

using Proxies = CheckedList<Proxy>;

/// A set of the flags below. With none, a call computes in the dtype that it is given, or else in that of its first
/// tensor, and its results are contiguous unless PyTorch tags it as pointwise.
using Traits = std::uint32_t;

namespace traits {
inline constexpr Traits promotes = 1U << 0U;        ///< The dtype is PyTorch's `result_type` of the operands.
inline constexpr Traits to_real = 1U << 1U;         ///< Integers become float32.
inline constexpr Traits to_int64 = 1U << 2U;        ///< Integers become int64, as in a sum.
inline constexpr Traits widens = 1U << 3U;          ///< Halves are computed in float32, and rounded at the end.
inline constexpr Traits complex_too = 1U << 4U;     ///< The formula is right for complex numbers as well.
inline constexpr Traits keeps_layout = 1U << 5U;    ///< The result has the first tensor's order of axes in memory.
inline constexpr Traits keeps_format = 1U << 6U;    ///< It has its channels last if the first tensor has.
inline constexpr Traits has_own_layout = 1U << 7U;  ///< It has the strides that the formula gives.
inline constexpr Traits real_math = promotes | to_real | widens;
}  // namespace traits

/// Each overload is named, so that one with another meaning is reported as missing and not decomposed wrongly. `C` is
/// a `TracedCall`; as a template parameter, it leaves the formulas to be compiled by those who use them.
template <class C>
class FormulaTable {
 public:
  struct Entry {
    Traits traits = 0;
    Proxy (*one)(C&) = nullptr;
    Proxies (*many)(C&) = nullptr;
    std::string op{};
    std::string_view name{};
  };

  /// A formula may give more results than an overload declares. Those are dropped.
  void add(std::string_view ops, Traits traits, Proxy (*formula)(C&)) { put(ops, traits, formula, nullptr); }
  void add(std::string_view ops, Traits traits, Proxies (*formula)(C&)) { put(ops, traits, nullptr, formula); }
  void add(std::string_view ops, Proxy (*formula)(C&)) { add(ops, 0, formula); }
  void add(std::string_view ops, Proxies (*formula)(C&)) { add(ops, 0, formula); }

  /// That of the operator, or of the one that it is an alias of. Null if there is none.
  [[nodiscard]] const Entry* find(std::string_view op) const {
    const Entry* entry = entries_.find(op);
    return entry != nullptr ? entry : entries_.find(aliased_op(op));
  }

  [[nodiscard]] const Dict<Entry>& entries() const { return entries_; }

 private:
  [[EXPORTSERDE_NOINLINE]] void put(std::string_view ops, Traits traits, Proxy (*one)(C&), Proxies (*many)(C&)) {
    for_each_listed_op(
        ops, [&](const std::string& op, std::string_view name) { entries_[op] = {traits, one, many, op, name}; });
  }

  Dict<Entry> entries_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
