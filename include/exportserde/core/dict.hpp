// A map from strings that keeps its insertion order, as Python's dict does.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/dict_index.hpp"
#include "exportserde/core/error.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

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
    const detail::DictIndex::Probe probe = find_key(key);
    if (probe.position != size()) return {&items_[probe.position], false};
    if (!index_.empty()) index_.reserve(size() + 1);
    std::string copy(key);  // It may point into the array.
    items_.emplace_back().first = std::move(copy);
    if (!index_.empty()) {
      index_.add(probe);
    } else if (size() > searched_linearly) {
      index_.rebuild(keys());
    }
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

  [[nodiscard]] detail::DictKeys keys() const {
    return {items_.data(), size(), [](const void* items, std::size_t position) -> std::string_view {
              return static_cast<const value_type*>(items)[position].first;
            }};
  }

  [[nodiscard]] detail::DictIndex::Probe find_key(std::string_view key) const {
    if (!index_.empty()) return index_.find(keys(), key);
    std::size_t position = 0;
    while (position != size() && items_[position].first != key) ++position;
    return {position, 0};
  }
  /// Where `key` is, or `size()`.
  [[nodiscard]] std::size_t position_of(std::string_view key) const { return find_key(key).position; }

  void rebuild_index() { size() > searched_linearly ? index_.rebuild(keys()) : index_.clear(); }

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
