// A map from strings that keeps its insertion order, as Python's dict does.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <new>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/dict_core.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/core/function_ref.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

[[noreturn, EXPORTSERDE_COLD]] inline void fail_no_key(std::string_view key) {
  fail(ErrorCode::invalid_argument, {"there is no ", quote(key)});
}

struct DictAccess;

}  // namespace detail

/// A map from strings that keeps the order of insertion. Lookup and insertion take constant time, and keep all
/// references valid, so `d["b"] = d.at("a")` is safe. Erasing and renaming take linear time and invalidate them.
/// `Value` may be incomplete until a dict is used.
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
  [[EXPORTSERDE_NOINLINE]] Dict(const Dict& other) : Dict() {
    reserve(other.size());
    for (const auto& [key, value] : other) emplace(key, value);
  }
  Dict(Dict&& other) noexcept = default;
  [[EXPORTSERDE_NOINLINE]] ~Dict() {
    for (std::size_t i = size(); i-- > 0;) item(i).~value_type();
  }

  Dict& operator=(const Dict& other) {
    Dict(other).core_.swap(core_);
    return *this;
  }
  [[EXPORTSERDE_NOINLINE]] Dict& operator=(Dict&& other) noexcept {
    if (empty()) {  // As when a vector shifts its items.
      core_.swap(other.core_);
    } else {
      Dict(std::move(other)).core_.swap(core_);
    }
    return *this;
  }

  [[nodiscard]] iterator begin() { return {this, 0}; }
  [[nodiscard]] iterator end() { return {this, size()}; }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size()}; }
  [[nodiscard]] std::size_t size() const { return core_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }

  /// The value of `key`, or null.
  [[nodiscard]] Value* find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }
  [[nodiscard]] const Value* find(std::string_view key) const {
    std::byte* const found = core_.find(key, sizeof(value_type));
    return found == nullptr ? nullptr : &item_in(found).second;
  }

  /// The value of `key`. Throws if there is none.
  [[nodiscard]] Value& at(std::string_view key) { return const_cast<Value&>(std::as_const(*this).at(key)); }
  [[nodiscard]] const Value& at(std::string_view key) const {
    const Value* value = find(key);
    if (value == nullptr) detail::fail_no_key(key);
    return *value;
  }

  /// The value of `key`, which is appended if it is new.
  Value& operator[](std::string_view key) { return try_emplace(key).first->second; }

  /// Appends `key` with a default value unless it is there. Returns its item, and whether that is new.
  std::pair<value_type*, bool> try_emplace(std::string_view key) { return emplace(key); }

  /// Removes every item for which `condition(key, value)` holds, in one pass. Returns how many those were.
  template <class Condition>
  std::size_t erase_if(Condition condition) {
    return erase_where([&](value_type& each) { return static_cast<bool>(condition(each.first, each.second)); });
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
    renamed.reserve(size());
    for (auto& [key, value] : *this) renamed.emplace(key == from ? to : key, std::move(value));
    core_.swap(renamed.core_);
    return true;
  }

  /// Gives a new dict room for `count` items in one piece.
  void reserve(std::size_t count) { core_.reserve(count, sizeof(value_type)); }
  void clear() {
    if (!empty()) *this = Dict();
  }

  /// Equal dicts have equal items in the same order.
  friend bool operator==(const Dict& a, const Dict& b) {
    bool same = a.size() == b.size();
    for (std::size_t i = 0; same && i < a.size(); ++i) same = a.item(i) == b.item(i);
    return same;
  }

 private:
  friend detail::DictAccess;

  void erase_out_of_order(std::string_view key) {
    std::byte* const hole = core_.find(key, sizeof(value_type));
    if (hole == nullptr) return;
    value_type& last = item(size() - 1);
    std::string last_key = last.first;
    core_.remove_last(sizeof(value_type));
    if (&item_in(hole) != &last) {
      core_.hand_over(key, last_key, sizeof(value_type));
      item_in(hole).~value_type();
      ::new (hole) value_type(std::move(last_key), std::move(last.second));
    }
    last.~value_type();
  }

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

  static value_type& item_in(std::byte* memory) { return *std::launder(reinterpret_cast<value_type*>(memory)); }
  [[nodiscard]] value_type& item(std::size_t position) const { return item_in(core_.at(position, sizeof(value_type))); }

  template <class... From>
  [[EXPORTSERDE_NOINLINE]] std::pair<value_type*, bool> emplace(std::string_view key, From&&... value) {
    static_assert(alignof(value_type) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__, "exportserde: the value is over-aligned");
    const detail::DictCore::Place place = core_.place_of(key, sizeof(value_type));
    if (place.is_new) {
      if constexpr (sizeof...(From) == 0) {
        ::new (place.item) value_type(std::piecewise_construct, std::tuple(key), std::tuple());
      } else {  // A tuple for each type of value would be much to compile.
        ::new (place.item) value_type(key, std::forward<From>(value)...);
      }
      core_.add(place);
    }
    return {&item_in(place.item), place.is_new};
  }

  std::size_t erase_where(detail::FunctionRef<bool(value_type&)> condition) {
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < size(); ++i) {
      if (!condition(item(i))) kept.push_back(i);
    }
    const std::size_t erased = size() - kept.size();
    if (erased == 0) return 0;
    Dict rest;
    rest.reserve(kept.size());
    for (const std::size_t i : kept) rest.emplace(item(i).first, std::move(item(i).second));
    core_.swap(rest.core_);
    return erased;
  }

  detail::DictCore core_;
};

namespace detail {

struct DictAccess {
  /// Erases in constant time, by moving the last item into the gap.
  template <class Value>
  static void erase_out_of_order(Dict<Value>& dict, std::string_view key) {
    dict.erase_out_of_order(key);
  }
};

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
