// Bounds on what an input may cost, and the errors with which they refuse.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/checked.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

struct Ledger;

/// A share in the account of a load. Unlike a `std::shared_ptr`, an empty one may be part of a constant expression.
class LedgerShare {  // NOLINT(*-special-member-functions): one assignment serves for copies and moves
 public:
  constexpr LedgerShare() = default;
  explicit LedgerShare(const std::shared_ptr<Ledger>& ledger) : held_(new std::shared_ptr(ledger)) {}
  constexpr LedgerShare(const LedgerShare& other) {
    if (other.held_ != nullptr) *this = LedgerShare(*other.held_);
  }
  constexpr LedgerShare(LedgerShare&& other) noexcept : held_(std::exchange(other.held_, nullptr)) {}
  constexpr LedgerShare& operator=(LedgerShare other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  constexpr ~LedgerShare() {
    if (held_ != nullptr) release();
  }

  [[nodiscard]] constexpr Ledger* get() const { return held_ != nullptr ? held_->get() : nullptr; }

 private:
  [[EXPORTSERDE_NOINLINE]] void release() { delete held_; }

  std::shared_ptr<Ledger>* held_ = nullptr;
};

}  // namespace detail

/// Bounds on what an input may cost. Work stops with `ErrorCode::limit` when an input exceeds one of these, and the
/// error's remedy has a value that would do. A limit that is unset grows with the size of the input on disk. One that
/// is set is absolute: `load(path, {.limits = {.max_decoded_bytes = 1 << 30}})`.
struct Limits {
  /// Nesting of JSON and Thrift containers and of pickled objects. A subgraph takes seven levels.
  std::size_t max_depth = 256;
  /// Entries in one ZIP archive or folder.
  std::size_t max_entries = 1'000'000;
  /// Bytes that compressed entries may inflate to, beyond four times their compressed size, in one load. Unset, it
  /// starts at 512 MiB.
  std::optional<std::size_t> max_inflated_bytes{};
  /// Memory for the lists and maps of one decoded document, and for the objects of all pickles in one load. Also what
  /// zero strides and overlapping views may add to the bytes that one operation writes or hashes. Unset, it starts at
  /// 384 MiB.
  std::optional<std::size_t> max_decoded_bytes{};
  /// The work of one evaluation, loops included. A step is about one multiplication and addition of a matrix product.
  /// Unset, it starts at 2^36, and grows with the bytes of the weights and the inputs.
  std::optional<std::uint64_t> max_steps{};
  /// Memory for the tensors that one evaluation holds at a time, and for the work on them. Unset, it starts at 1 GiB.
  std::optional<std::size_t> max_working_bytes{};
  /// Not for callers: a share in what the load or the `SharedLimits` that these limits come from has spent.
  detail::LedgerShare internal{};
};

namespace detail {

// Where the limits that are unset start.
inline constexpr std::size_t usual_inflated_bytes = std::size_t{512} << 20U;
inline constexpr std::size_t usual_decoded_bytes = std::size_t{384} << 20U;
inline constexpr std::uint64_t usual_steps = std::uint64_t{1} << 36U;
inline constexpr std::size_t usual_working_bytes = std::size_t{1} << 30U;

constexpr std::size_t decoded_limit(const Limits& limits) {
  return limits.max_decoded_bytes.value_or(usual_decoded_bytes);
}

/// For text inside a document that has been counted, whose size must not earn an allowance a second time.
inline constexpr Limits fixed_limits{.max_decoded_bytes = usual_decoded_bytes};

/// For text that this library has just written.
inline constexpr Limits no_limits{.max_depth = ~std::size_t{0}, .max_decoded_bytes = ~std::size_t{0}};

/// Says that `what` exceeds the limit of this name, and that `enough` would do.
[[EXPORTSERDE_COLD]] inline Error over_limit(Pieces what, std::string_view name, std::uint64_t limit,
                                             std::uint64_t enough) {
  const std::string cause = concat({concat(what), " exceeds the limit ", name, " of ", limit});
  if (enough == endless) return {ErrorCode::limit, cause + "; no value would do"};
  return {ErrorCode::limit, cause, {}, {}, {{std::string(name), concat({enough})}}};
}

/// The bytes to advise are round, and no fewer than usual, so that they also do for the rest of an ordinary file.
inline std::uint64_t enough_bytes(std::uint64_t needed, std::uint64_t usual) {
  const std::uint64_t enough = (std::max)(needed, usual + 1);
  const std::uint64_t unit = std::uint64_t{1} << (enough >> 30U == 0 ? 27U : 30U);
  return capped_product(enough / unit + (enough % unit != 0 ? 1 : 0), unit);
}

inline Error over_decoded_limit(Pieces what, std::uint64_t limit, std::uint64_t needed) {
  return over_limit(what, "max_decoded_bytes", limit, enough_bytes(needed, usual_decoded_bytes));
}

inline Error over_entry_limit(std::string_view what, std::uint64_t limit, std::uint64_t count) {
  return over_limit({what}, "max_entries", limit, (std::max)(count, std::uint64_t{Limits{}.max_entries}));
}

/// For a reader that cannot look ahead: far deeper than any honest file, and what an ordinary stack still holds.
inline constexpr std::size_t ample_depth = 2048;

[[EXPORTSERDE_COLD]] inline Error over_depth_limit(std::size_t limit, std::size_t depth = ample_depth) {
  const std::uint64_t enough = depth > limit ? (std::max)(depth, Limits{}.max_depth) : capped_product(limit, 2);
  return over_limit({"the nesting", enough > ample_depth ? ", which needs a large stack," : ""}, "max_depth", limit,
                    enough);
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
