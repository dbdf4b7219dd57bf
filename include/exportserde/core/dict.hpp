// A map from strings that keeps its insertion order, as Python's dict does.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/error.hpp"
#include "exportserde/core/hash.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// The hash table of a large `Dict`: positions of its items, found by open addressing.
class DictIndex {
 public:
  [[nodiscard]] bool has_room_for(std::size_t count) const { return 2 * count <= slots_.size(); }
  [[nodiscard]] bool empty() const { return slots_.empty(); }
  void clear() { slots_.clear(); }

  /// Forgets every position and makes room for well over `count`.
  void reset(std::size_t count) {
    slots_.assign(std::bit_ceil(4 * count), 0);
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data());  // The system randomises addresses.
  }

  /// The slot for `key`: the one whose position satisfies `matches`, or else a free one.
  template <class Matches>
  [[nodiscard]] std::size_t probe(std::string_view key, Matches matches) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = hash(key, seed_) & mask;
    while (!is_free(slot) && !matches(position(slot))) slot = (slot + 1) & mask;
    return slot;
  }

  [[nodiscard]] bool is_free(std::size_t slot) const { return slots_[slot] == 0; }
  [[nodiscard]] std::size_t position(std::size_t slot) const { return slots_[slot] - 1; }
  void set(std::size_t slot, std::size_t position) { slots_[slot] = static_cast<std::uint32_t>(position + 1); }

 private:
  std::vector<std::uint32_t> slots_;
  std::uint64_t seed_ = 0;
};

}  // namespace detail

/// Items are `std::pair<std::string, Value>` in one array. Lookup and insertion take constant time, erasure linear
/// time, and both changes invalidate references. Change a key only through `rename`, never through an iterator.
template <class Value>
class Dict {
 public:
  using mapped_type = Value;
  using value_type = std::pair<std::string, Value>;

  // Declared here and defined below, so that `Value` may be incomplete until a dict is used.
  Dict() noexcept;
  Dict(const Dict&);
  Dict(Dict&&) noexcept;
  Dict& operator=(const Dict&);
  Dict& operator=(Dict&&) noexcept;
  ~Dict();

  Dict(std::initializer_list<value_type> items) {
    for (const auto& [key, value] : items) (*this)[key] = value;
  }

  [[nodiscard]] value_type* begin() { return items_.data(); }
  [[nodiscard]] value_type* end() { return begin() + size(); }
  [[nodiscard]] const value_type* begin() const { return items_.data(); }
  [[nodiscard]] const value_type* end() const { return begin() + size(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] bool contains(std::string_view key) const { return position_of(key) != size(); }

  /// The value of `key`, or null.
  [[nodiscard]] Value* find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }
  [[nodiscard]] const Value* find(std::string_view key) const {
    const std::size_t position = position_of(key);
    return position == size() ? nullptr : &items_[position].second;
  }

  /// The value of `key`. Throws if there is none.
  [[nodiscard]] Value& at(std::string_view key) { return const_cast<Value&>(std::as_const(*this).at(key)); }
  [[nodiscard]] const Value& at(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) detail::fail(ErrorCode::invalid_argument, {"there is no ", detail::quote(key)});
    return *value;
  }

  /// The value of `key`, which is appended if it is new.
  Value& operator[](std::string_view key) { return try_emplace(key).first->second; }

  /// Appends `key` with a default value unless it is there. Returns its item, and whether that is new.
  std::pair<value_type*, bool> try_emplace(std::string_view key) {
    if (size() >= searched_linearly && !index_.has_room_for(size() + 1)) rebuild_index();
    const std::size_t slot = index_.empty() ? 0 : slot_of(key);
    const std::size_t position = index_.empty() ? search(key) : position_in(slot);
    if (position != size()) return {&items_[position], false};
    std::string copy(key);  // It may point into the array.
    items_.emplace_back().first = std::move(copy);
    if (!index_.empty()) index_.set(slot, position);
    return {&items_.back(), true};
  }

  /// Removes every item for which `condition(key, value)` holds, in one pass. Returns how many those were.
  template <class Condition>
  std::size_t erase_if(Condition condition) {
    const std::size_t erased = std::erase_if(items_, [&](auto& item) { return condition(item.first, item.second); });
    if (erased != 0) rebuild_index();
    return erased;
  }

  /// Returns whether `key` was there.
  bool erase(std::string_view key) {
    const std::size_t position = position_of(key);
    if (position == size()) return false;
    items_.erase(items_.begin() + static_cast<std::ptrdiff_t>(position));
    rebuild_index();
    return true;
  }

  /// Gives an item another key and keeps its place. Throws if `to` is taken; returns whether `from` was there.
  bool rename(std::string_view from, std::string_view to) {
    const std::size_t position = position_of(from);
    if (position == size()) return false;
    if (from != to && contains(to)) detail::fail(ErrorCode::invalid_argument, {detail::quote(to), " is taken"});
    items_[position].first = to;
    rebuild_index();
    return true;
  }

  void reserve(std::size_t count) { items_.reserve(count); }
  void clear() {
    items_.clear();
    index_.clear();
  }

  /// Equal dicts have equal items in the same order.
  friend bool operator==(const Dict& a, const Dict& b) { return a.items_ == b.items_; }

 private:
  static constexpr std::size_t searched_linearly = 8;

  [[nodiscard]] std::size_t search(std::string_view key) const {
    std::size_t position = 0;
    while (position != size() && items_[position].first != key) ++position;
    return position;
  }
  [[nodiscard]] std::size_t slot_of(std::string_view key) const {
    return index_.probe(key, [&](std::size_t position) { return items_[position].first == key; });
  }
  [[nodiscard]] std::size_t position_in(std::size_t slot) const {
    return index_.is_free(slot) ? size() : index_.position(slot);
  }
  /// Where `key` is, or `size()`.
  [[nodiscard]] std::size_t position_of(std::string_view key) const {
    return index_.empty() ? search(key) : position_in(slot_of(key));
  }

  void rebuild_index() {
    index_.clear();
    if (size() < searched_linearly) return;
    index_.reset(size());
    for (std::size_t i = 0; i < size(); ++i) {
      index_.set(index_.probe(items_[i].first, [](std::size_t) { return false; }), i);
    }
  }

  std::vector<value_type> items_;
  detail::DictIndex index_;
};

template <class Value>
Dict<Value>::Dict() noexcept = default;
template <class Value>
Dict<Value>::Dict(const Dict&) = default;
template <class Value>
Dict<Value>::Dict(Dict&&) noexcept = default;
template <class Value>
Dict<Value>& Dict<Value>::operator=(const Dict&) = default;
template <class Value>
Dict<Value>& Dict<Value>::operator=(Dict&&) noexcept = default;
template <class Value>
Dict<Value>::~Dict() = default;

}  // namespace exportserde::inline EXPORTSERDE_ABI
