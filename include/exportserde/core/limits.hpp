// Bounds on what an input may cost, and the words in which one refuses.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "exportserde/core/text.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

struct Ledger;

/// A default is its round base and these few bytes, by which it is told from any value that a caller would choose.
inline constexpr std::size_t default_mark = 467;

}  // namespace detail

/// Work stops with `ErrorCode::limit` when an input exceeds one of these; the message has a value that would do.
/// A limit on bytes that is left alone grows with the size of the input on disk. One that is set is absolute:
/// `load(path, {.limits = {.max_decoded_bytes = 1 << 30}})`.
struct Limits {
  /// Nesting of JSON and Thrift containers and of pickled objects. A subgraph takes seven levels.
  std::size_t max_depth = 256;
  /// Entries in one ZIP archive or folder.
  std::size_t max_entries = 1'000'000;
  /// Bytes that compressed entries may inflate to, beyond four times their compressed size, in one load.
  std::size_t max_inflated_bytes = (std::size_t{512} << 20U) + detail::default_mark;
  /// Memory for the lists and maps of one decoded document, and for the objects of all pickles in one load. Also what
  /// zero strides and overlapping views may add to the bytes that one operation writes or hashes.
  std::size_t max_decoded_bytes = (std::size_t{384} << 20U) + detail::default_mark;
  /// The work of one evaluation, loops included. A step is about one multiplication and addition of a matrix product.
  /// Left alone, this limit and the next grow with the bytes of the weights and the inputs.
  std::uint64_t max_steps = (std::uint64_t{1} << 33U) + detail::default_mark;
  /// Memory for the tensors that one evaluation holds at a time, and for the work on them.
  std::size_t max_working_bytes = (std::size_t{1} << 30U) + detail::default_mark;
  /// Not for callers: what the load that these limits belong to has spent.
  detail::Ledger* internal = nullptr;
};

namespace detail {

constexpr bool decoding_grows(const Limits& limits) { return limits.max_decoded_bytes == Limits{}.max_decoded_bytes; }

/// For text inside a document that has been counted, whose size must not earn an allowance a second time.
inline constexpr Limits fixed_limits{.max_decoded_bytes = Limits{}.max_decoded_bytes - default_mark};

/// Where sums of sizes stop, since a file can claim any.
inline constexpr std::uint64_t endless = ~std::uint64_t{0};

constexpr std::uint64_t capped_sum(std::uint64_t a, std::uint64_t b) { return a > endless - b ? endless : a + b; }
constexpr std::uint64_t capped_product(std::uint64_t a, std::uint64_t b) {
  return b != 0 && a > endless / b ? endless : a * b;
}
/// By how much `size` exceeds `allowed`.
constexpr std::uint64_t excess_over(std::uint64_t size, std::uint64_t allowed) {
  return size > allowed ? size - allowed : 0;
}

/// The end of a refusal. The command line knows a remedy by the words `set NAME to VALUE`.
inline std::string limit_text(std::string_view name, std::uint64_t limit, std::uint64_t enough) {
  const std::string remedy = enough == endless ? "no value would do" : concat({"set ", name, " to ", enough});
  return concat({"the limit ", name, " of ", limit, "; ", remedy});
}

/// The value to advise is round, and no less than the default, so that it also does for the rest of an ordinary file.
inline std::string byte_limit_text(std::string_view name, std::uint64_t limit, std::uint64_t standard,
                                   std::uint64_t needed) {
  const std::uint64_t enough = (std::max)(needed, standard);
  const std::uint64_t unit = std::uint64_t{1} << (enough >> 30U == 0 ? 27U : 30U);
  const std::uint64_t rounded = capped_product(enough / unit + (enough % unit != 0 ? 1 : 0), unit);
  return limit_text(name, limit == standard ? limit - default_mark : limit, rounded);
}

inline std::string decoded_limit_text(std::uint64_t limit, std::uint64_t needed) {
  return byte_limit_text("max_decoded_bytes", limit, Limits{}.max_decoded_bytes, needed);
}

inline std::string inflated_limit_text(std::uint64_t limit, std::uint64_t needed) {
  return byte_limit_text("max_inflated_bytes", limit, Limits{}.max_inflated_bytes, needed);
}

inline std::string entry_limit_text(std::uint64_t limit, std::uint64_t count) {
  return limit_text("max_entries", limit, (std::max)(count, std::uint64_t{Limits{}.max_entries}));
}

/// For a reader that cannot look ahead: far deeper than any honest file, and what an ordinary stack still holds.
inline constexpr std::size_t ample_depth = 2048;

inline std::string depth_limit_text(std::size_t limit, std::size_t depth = ample_depth) {
  const std::uint64_t enough = depth > limit ? (std::max)(depth, Limits{}.max_depth) : capped_product(limit, 2);
  return limit_text("max_depth", limit, enough) + (enough > ample_depth ? ", if the stack is large enough" : "");
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
