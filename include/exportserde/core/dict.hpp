// A map from strings that keeps its insertion order, as Python's dict does.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/dict_index.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/core/segments.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Lookup and insertion take constant time, and keep all references valid, so `d["b"] = d.at("a")` is safe. Erasing and
/// renaming take linear time and invalidate them. `Value` may be incomplete until a dict is used.
template <class Value>
class Dict {
  template <class Item>
  class Iterator;

 public:
  using mapped_type = Value;
  using value_type = std::pair<const std::string, Value>;
  /// Forward iterators. They refer to the dict itself, so they do not follow its items when it is moved.
  using iterator = Iterator<value_type>;
  using const_iterator = Iterator<const value_type>;

  Dict() = default;
  Dict(std::initializer_list<value_type> items) : Dict() {
    for (const auto& [key, value] : items) (*this)[key] = value;
  }
  Dict(const Dict& other) : Dict() {
    reserve(other.size_);
    for (const auto& [key, value] : other) append(key, value);
    index_ = other.index_;
  }
  Dict(Dict&& other) noexcept { swap(other); }
  ~Dict() {
    while (size_ != 0) std::destroy_at(&item(--size_));
  }

  Dict& operator=(const Dict& other) {
    Dict(other).swap(*this);
    return *this;
  }
  Dict& operator=(Dict&& other) noexcept {
    Dict(std::move(other)).swap(*this);
    return *this;
  }

  [[nodiscard]] iterator begin() { return {this, 0}; }
  [[nodiscard]] iterator end() { return {this, size_}; }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool contains(std::string_view key) const { return probe(key).position != size_; }

  /// The value of `key`, or null.
  [[nodiscard]] Value* find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }
  [[nodiscard]] const Value* find(std::string_view key) const {
    const std::size_t position = probe(key).position;
    return position == size_ ? nullptr : &item(position).second;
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
    const detail::DictIndex::Probe found = probe(key);
    if (found.position != size_) return {&item(found.position), false};
    if (!index_.empty()) index_.reserve(size_ + 1);
    value_type& added = append(key);
    index_.empty() ? reindex() : index_.add(found);
    return {&added, true};
  }

  /// Removes every item for which `condition(key, value)` holds, in one pass. Returns how many those were.
  template <class Condition>
  std::size_t erase_if(Condition condition) {
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < size_; ++i) {
      if (!condition(item(i).first, item(i).second)) kept.push_back(i);
    }
    const std::size_t erased = size_ - kept.size();
    if (erased == 0) return 0;
    Dict rest;
    rest.reserve(kept.size());
    for (const std::size_t i : kept) rest.append(item(i).first, std::move(item(i).second));
    rest.reindex();
    swap(rest);
    return erased;
  }

  /// Returns whether `key` was there.
  bool erase(std::string_view key) {
    return contains(key) && erase_if([&](const std::string& each, const Value&) { return each == key; }) != 0;
  }

  /// Gives an item another key and keeps its place. Throws if `to` is taken; returns whether `from` was there.
  bool rename(std::string_view from, std::string_view to) {
    if (!contains(from)) return false;
    if (from != to && contains(to)) detail::fail(ErrorCode::invalid_argument, {detail::quote(to), " is taken"});
    Dict renamed;
    renamed.reserve(size_);
    for (auto& [key, value] : *this) renamed.append(key == from ? to : key, std::move(value));
    renamed.reindex();
    swap(renamed);
    return true;
  }

  /// Gives a new dict room for `count` items in one piece.
  void reserve(std::size_t count) { items_.reserve(count, sizeof(value_type)); }
  void clear() {
    if (!empty()) *this = Dict();
  }

  /// Equal dicts have equal items in the same order.
  friend bool operator==(const Dict& a, const Dict& b) {
    bool same = a.size_ == b.size_;
    for (std::size_t i = 0; same && i < a.size_; ++i) same = a.item(i) == b.item(i);
    return same;
  }

 private:
  template <class Item>
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;  // NOLINT(readability-identifier-naming): the standard's name
    using value_type = std::remove_const_t<Item>;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Dict* dict, std::size_t position) : dict_(dict), position_(position) {}

    Item& operator*() const { return dict_->item(position_); }
    Item* operator->() const { return &**this; }
    Iterator& operator++() { return ++position_, *this; }
    Iterator operator++(int) { return {dict_, position_++}; }
    bool operator==(const Iterator& other) const { return position_ == other.position_; }

   private:
    const Dict* dict_ = nullptr;
    std::size_t position_ = 0;
  };

  static constexpr std::size_t searched_linearly = 8;

  [[nodiscard]] value_type& item(std::size_t position) const {
    return *std::launder(reinterpret_cast<value_type*>(items_.at(position, sizeof(value_type))));
  }

  /// The index is left to the caller.
  template <class... From>
  value_type& append(std::string_view key, From&&... value) {
    static_assert(alignof(value_type) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__, "exportserde: the value is over-aligned");
    auto* const added = ::new (items_.room_at(size_, sizeof(value_type)))
        value_type(std::piecewise_construct, std::tuple(key), std::forward_as_tuple(std::forward<From>(value)...));
    ++size_;
    return *added;
  }

  [[nodiscard]] detail::DictKeys keys() const {
    return {this, size_, [](const void* dict, std::size_t position) -> std::string_view {
              return static_cast<const Dict*>(dict)->item(position).first;
            }};
  }

  [[nodiscard]] detail::DictIndex::Probe probe(std::string_view key) const {
    if (!index_.empty()) return index_.find(keys(), key);
    std::size_t position = 0;
    while (position != size_ && item(position).first != key) ++position;
    return {position, 0};
  }

  void reindex() {
    if (size_ > searched_linearly) index_.build(keys());
  }

  void swap(Dict& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(index_, other.index_);
  }

  detail::Segments items_;
  std::size_t size_ = 0;
  detail::DictIndex index_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
