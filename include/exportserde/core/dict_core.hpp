// All of a `Dict` that does not depend on its type of value, so that it is compiled once.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// It has a seed, so that a file cannot choose names that collide.
inline std::uint64_t hash(std::string_view text, std::uint64_t seed) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  std::uint64_t state = folded_product(seed + text.size(), golden_ratio);
  std::uint64_t tail = 0;
  if (text.size() >= 8) {
    tail = load_le<std::uint64_t>(text.data() + text.size() - 8);
    for (; text.size() > 8; text.remove_prefix(8)) {
      state = folded_product(state ^ load_le<std::uint64_t>(text.data()), golden_ratio);
    }
  } else {
    for (const char c : text) tail = (tail << 8U) | static_cast<unsigned char>(c);
  }
  return folded_product(state ^ tail, golden_ratio);
}

/// Room for items of one size, in segments that never move. Each later segment holds as many as all those before it.
class Segments {
 public:
  [[nodiscard]] std::byte* at(std::size_t position, std::size_t item_size) const {
    if (position >> first_bits_ == 0) return first_.get() + position * item_size;
    // Without the `| 1`, g++ 15 warns of a position of zero.
    const std::size_t segment = static_cast<std::size_t>(std::bit_width(position | 1U)) - 1;
    return (*later_)[segment].get() + (position - (std::size_t{1} << segment)) * item_size;
  }

  /// Makes the first segment, with room for at least `count` items, unless there is one.
  void reserve(std::size_t count, std::size_t item_size) {
    if (first_ != nullptr || count == 0) return;
    first_ = allocate(std::bit_ceil(count), item_size);
    first_bits_ = static_cast<std::uint8_t>(std::bit_width(count - 1));
  }

  /// Like `at`, where all earlier positions have room but this one may lack it.
  std::byte* room_at(std::size_t position, std::size_t item_size) {
    reserve(4, item_size);
    if (position >> first_bits_ != 0 && std::has_single_bit(position)) {
      if (later_ == nullptr) later_ = std::make_unique<Table>();
      Segment& segment = later_->at(static_cast<std::size_t>(std::countr_zero(position)));
      if (segment == nullptr) segment = allocate(position, item_size);
    }
    return at(position, item_size);
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { ::operator delete(memory); }
  };
  using Segment = std::unique_ptr<std::byte, Free>;
  /// Segment `n` starts at position 2 to the `n`.
  using Table = std::array<Segment, 32>;

  static Segment allocate(std::size_t count, std::size_t item_size) {
    if (count > UINT32_MAX) throw std::bad_array_new_length();
    return Segment(static_cast<std::byte*>(::operator new(count * item_size)));
  }

  Segment first_;
  std::unique_ptr<Table> later_;
  std::uint8_t first_bits_ = 0;
};

/// Room for items that each start with their key, and a hash table of their positions once there are many. The table
/// uses open addressing. A slot keeps its hash, so a search reads hardly any key but the one that it finds, and growing
/// reads none. The owner constructs and destroys the items, and passes their size.
class DictCore {
 public:
  /// Where a key is, or where its item is to be constructed.
  struct Place {
    std::byte* item;
    std::uint32_t hash;
    bool is_new;
  };

  DictCore() = default;
  DictCore(const DictCore&) = delete;
  [[EXPORTSERDE_NOINLINE]] DictCore(DictCore&& other) noexcept
      : items_(std::move(other.items_)),
        size_(std::exchange(other.size_, 0)),
        slots_(std::move(other.slots_)),
        seed_(other.seed_) {}
  DictCore& operator=(const DictCore&) = delete;
  DictCore& operator=(DictCore&&) = delete;
  [[EXPORTSERDE_NOINLINE]] ~DictCore() = default;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::byte* at(std::size_t position, std::size_t item_size) const {
    return items_.at(position, item_size);
  }
  [[EXPORTSERDE_NOINLINE]] void reserve(std::size_t count, std::size_t item_size) {
    items_.reserve(count, item_size);
    if (count > searched_linearly) make_room_in_table(count, item_size);
  }

  /// The item with this key, or null.
  [[nodiscard, EXPORTSERDE_NOINLINE]] std::byte* find(std::string_view key, std::size_t item_size) const {
    return search(key, item_size).item;
  }

  /// If the key is new, the caller constructs its item there, and then calls `add`.
  [[nodiscard, EXPORTSERDE_NOINLINE]] Place place_of(std::string_view key, std::size_t item_size) {
    Place place = search(key, item_size);
    if (!place.is_new) return place;
    if (size_ >= searched_linearly) {
      const bool had_table = !slots_.empty();
      make_room_in_table(size_ + 1, item_size);
      if (!had_table) place.hash = hash_of(key);
    }
    place.item = items_.room_at(size_, item_size);
    return place;
  }

  void add(const Place& place) noexcept {
    ++size_;
    if (!slots_.empty()) enter({place.hash, static_cast<std::uint32_t>(size_)});
  }

  /// Forgets the last item, which the caller then destroys.
  void remove_last(std::size_t item_size) noexcept {
    if (!slots_.empty()) free_slot(slot_of(key_of(at(size_ - 1, item_size)), item_size));
    --size_;
  }

  /// Takes the item of `key` out of the table, and lets `other`, which is not in it, lead to that item's place.
  void hand_over(std::string_view key, std::string_view other, std::size_t item_size) noexcept {
    if (slots_.empty()) return;
    const std::size_t slot = slot_of(key, item_size);
    const std::uint32_t number = slots_[slot].number;
    free_slot(slot);
    enter({hash_of(other), number});
  }

  [[EXPORTSERDE_NOINLINE]] void swap(DictCore& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    slots_.swap(other.slots_);
    std::swap(seed_, other.seed_);
  }

 private:
  struct Slot {
    std::uint32_t hash;
    std::uint32_t number;  ///< One more than the position; 0 in a free slot.
  };

  static constexpr std::size_t searched_linearly = 8;

  static const std::string& key_of(const std::byte* item) {
    return *std::launder(reinterpret_cast<const std::string*>(item));
  }
  [[nodiscard]] std::size_t mask() const { return slots_.size() - 1; }
  [[nodiscard]] std::uint32_t hash_of(std::string_view key) const {
    return static_cast<std::uint32_t>(hash(key, seed_));
  }

  [[nodiscard, EXPORTSERDE_ALWAYS_INLINE]] Place search(std::string_view key, std::size_t item_size) const {
    if (slots_.empty()) {
      for (std::size_t position = 0; position != size_; ++position) {
        if (std::byte* const item = at(position, item_size); key_of(item) == key) return {item, 0, false};
      }
      return {nullptr, 0, true};
    }
    const std::uint32_t wanted = hash_of(key);
    for (std::size_t i = wanted; slots_[i & mask()].number != 0; ++i) {
      const Slot slot = slots_[i & mask()];
      if (slot.hash != wanted) continue;
      if (std::byte* const item = at(slot.number - 1, item_size); key_of(item) == key) return {item, wanted, false};
    }
    return {nullptr, wanted, true};
  }

  /// The key must be in the table.
  [[nodiscard]] std::size_t slot_of(std::string_view key, std::size_t item_size) const {
    std::size_t i = hash_of(key) & mask();
    while (key_of(at(slots_[i].number - 1, item_size)) != key) i = (i + 1) & mask();
    return i;
  }

  /// The slots after it are entered again, since a search stops at a free one.
  void free_slot(std::size_t slot) noexcept {
    slots_[slot] = {};
    for (std::size_t i = (slot + 1) & mask(); slots_[i].number != 0; i = (i + 1) & mask())
      enter(std::exchange(slots_[i], {}));
  }

  [[EXPORTSERDE_NOINLINE]] void enter(Slot slot) noexcept {
    std::size_t i = slot.hash;
    while (slots_[i & mask()].number != 0) ++i;
    slots_[i & mask()] = slot;
  }

  /// It makes the table if there is none.
  void make_room_in_table(std::size_t count, std::size_t item_size) {
    if (2 * count <= slots_.size()) return;
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count)));
    for (const Slot slot : old) {
      if (slot.number != 0) enter(slot);
    }
    if (!old.empty()) return;
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data());  // The system randomises addresses.
    for (std::uint32_t i = 0; i < size_; ++i) enter({hash_of(key_of(at(i, item_size))), i + 1});
  }

  Segments items_;
  std::size_t size_ = 0;
  std::vector<Slot> slots_;
  std::uint64_t seed_ = 0;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
