// The hash table of a large `Dict`. It is no template, so it is compiled once for all types of value.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/hash.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The keys of a dict, by position.
struct DictKeys {
  const void* dict;
  std::size_t count;
  std::string_view (*at)(const void* dict, std::size_t position);
};

/// Positions of keys, found by open addressing. A slot keeps its hash, so a search reads hardly any key but the one
/// that it finds, and growing reads none.
class DictIndex {
 public:
  struct Probe {
    std::size_t position;  ///< The number of keys, if the key is not there.
    std::uint32_t hash;
  };

  [[nodiscard]] bool empty() const { return slots_.empty(); }
  [[nodiscard, gnu::noinline]] Probe find(const DictKeys& keys, std::string_view key) const {
    const std::uint32_t wanted = hash_of(key);
    for (std::size_t at = wanted; slots_[at & mask()].place != 0; ++at) {
      const Slot slot = slots_[at & mask()];
      if (slot.hash == wanted && keys.at(keys.dict, slot.place - 1) == key) return {slot.place - 1, wanted};
    }
    return {keys.count, wanted};
  }

  /// Makes room for `count` keys, so that `add` cannot fail.
  [[gnu::noinline]] void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(std::bit_ceil(3 * count)))) {
      if (slot.place != 0) add({slot.place - 1, slot.hash});
    }
  }

  void add(Probe key) {
    std::size_t at = key.hash;
    while (slots_[at & mask()].place != 0) ++at;
    slots_[at & mask()] = {key.hash, static_cast<std::uint32_t>(key.position + 1)};
  }

  /// Fills an empty index.
  [[gnu::noinline]] void build(const DictKeys& keys) {
    reserve(keys.count);
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data());  // The system randomises addresses.
    for (std::size_t i = 0; i < keys.count; ++i) add({i, hash_of(keys.at(keys.dict, i))});
  }

 private:
  struct Slot {
    std::uint32_t hash;
    std::uint32_t place;  ///< One more than the position; 0 in a free slot.
  };

  [[nodiscard]] std::size_t mask() const { return slots_.size() - 1; }
  [[nodiscard]] std::uint32_t hash_of(std::string_view key) const {
    return static_cast<std::uint32_t>(hash(key, seed_));
  }

  std::vector<Slot> slots_;
  std::uint64_t seed_ = 0;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
