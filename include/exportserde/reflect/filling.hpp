// Steps that every reader takes to fill a value. They are out of line, so that each is compiled once for a type.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/reflect/kinds.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The same as `out = text`, where `text` is not part of `out`. Assignment allows for overlap and for growth, in a
/// chain of calls; construction does neither.
[[EXPORTSERDE_FLATTEN, EXPORTSERDE_NOINLINE]] inline void assign(std::string& out, std::string_view text) {
  std::destroy_at(&out);
  try {
    std::construct_at(&out, text.begin(), text.end());
  } catch (...) {
    std::construct_at(&out);
    throw;
  }
}

/// Gives a list, a map or an optional no items.
template <class Container>
[[EXPORTSERDE_COLD]] constexpr void make_empty(Container& out) {
  out.~Container();  // Every container needs these two anyway, where `clear` would be more to compile.
  std::construct_at(&out);
}

template <class Item>
[[EXPORTSERDE_NOINLINE]] constexpr void make_room(std::vector<Item>& out, std::size_t count) {
  out.reserve(count);
}

/// Gives an optional a new default value, and returns that.
template <class T>
[[EXPORTSERDE_NOINLINE]] constexpr T& engage(std::optional<T>& out) {
  if constexpr (std::is_default_constructible_v<T>) {
    return out.emplace();
  } else {  // The trait is false for a record that it was asked about while the class around that was incomplete.
    return out.emplace(T{});
  }
}

template <class T>
concept Repeatable = Record<T> && !Stored<T> && !HasAfterRead<T>;

/// The last few records of one map, which must stay where they are. A table often has the same record again and again,
/// which is quicker to copy than to parse.
class RecentRecords {
 public:
  struct Item {
    std::string_view source{};
    const void* record = nullptr;
    std::size_t memory = 0;
  };

  /// The one with whose source `ahead` starts, or null.
  [[EXPORTSERDE_NOINLINE]] const Item* find(std::string_view ahead) {
    for (auto known = items_.begin(); known != items_.end() && known->record != nullptr; ++known) {
      if (!ahead.starts_with(known->source)) continue;
      std::rotate(items_.begin(), known, known + 1);
      return items_.data();
    }
    return nullptr;
  }

  [[EXPORTSERDE_NOINLINE]] void add(const Item& item) {
    std::copy_backward(items_.begin(), items_.end() - 1, items_.end());
    items_[0] = item;
  }

 private:
  std::array<Item, 12> items_{};  ///< The one that was last seen comes first.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
