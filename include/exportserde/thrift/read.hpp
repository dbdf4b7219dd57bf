// Reading annotated types from Thrift's compact protocol.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/bits.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/reflect/filling.hpp"
#include "exportserde/reflect/options.hpp"
#include "exportserde/thrift/position.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::thrift {

/// Puts values where they belong. All that does not depend on their types is in `Position`.
class Reader {
 public:
  constexpr explicit Reader(Position& position) : at_(&position) {}

  template <class T>
  constexpr void read(T& out) const {
    if constexpr (Stored<T>) {
      read_stored(out);
    } else if constexpr (Boxed<T>) {
      at_->charge(sizeof(*out));
      read(*out);
    } else if constexpr (std::is_same_v<T, bool>) {
      out = at_->boolean();
    } else if constexpr (Integer<T>) {
      out = read_integer<T>();
    } else if constexpr (Enum<T>) {
      out = static_cast<T>(narrow<std::underlying_type_t<T>>(read_integer<std::int32_t>()));
    } else if constexpr (Real<T>) {
      const double value = at_->real();
      out = static_cast<T>(value);
      if (is_infinite(out) && !is_infinite(value)) at_->fail({"the number is too large for a float"});
    } else if constexpr (std::is_same_v<T, std::string>) {
      assign(out, at_->text());
    } else if constexpr (std::is_same_v<T, Bytes>) {
      const ByteView bytes = at_->binary();
      out.assign(bytes.begin(), bytes.end());
    } else if constexpr (List<T>) {
      read_list(out);
    } else if constexpr (Map<T>) {
      read_map(out);
    } else if constexpr (Record<T>) {
      read_record(out, FieldList<T>{});
    } else if constexpr (TaggedUnion<T>) {
      read_union(out, CaseList<T>{});
    } else if (!std::is_constant_evaluated()) {
      reject_value<T>();
    }
  }

 private:
  template <class T>
  [[nodiscard]] constexpr T read_integer() const {
    if constexpr (wire_of<T>() == CompactType::i8) {
      return static_cast<T>(at_->byte());
    } else if constexpr (sizeof(T) == 8) {
      return static_cast<T>(at_->integer(CompactType::i64));
    } else {
      return narrow<T>(at_->integer(wire_of<T>()));
    }
  }

  template <class T>
  [[nodiscard]] constexpr T narrow(std::int64_t value) const {
    if (!std::in_range<T>(value)) fail_range(value);
    return static_cast<T>(value);
  }

  template <class Item>
  [[EXPORTSERDE_NOINLINE]] constexpr void read_list(std::vector<Item>& out) const {
    if (!out.empty()) make_empty(out);
    make_room(out, at_->open_items(CompactType::list, sizeof(Item)));
    while (at_->next_item()) {
      if constexpr (std::is_same_v<Item, bool>) {
        out.push_back(at_->boolean());
      } else {
        read(out.emplace_back());
      }
    }
  }

  template <class Value>
  [[EXPORTSERDE_NOINLINE]] void read_map(Dict<Value>& out) const {
    if (!out.empty()) make_empty(out);
    out.reserve(at_->open_items(CompactType::map, sizeof(typename Dict<Value>::value_type)));
    [[maybe_unused]] std::conditional_t<Repeatable<Value>, RecentRecords, bool> recent{};
    while (at_->next_item()) {
      const auto [item, is_new] = out.try_emplace(at_->key());
      if (!is_new) at_->fail_duplicate_key();
      if constexpr (Repeatable<Value>) {
        read_or_repeat(item->second, recent);
      } else {
        read(item->second);
      }
    }
  }

  template <class T>
  void read_or_repeat(T& out, RecentRecords& recent) const {
    if (const void* known = at_->take_repeated(recent)) {
      out = *static_cast<const T*>(known);
    } else {
      const Position::Mark start = at_->mark();
      read(out);
      at_->note_record(start, &out, recent);
    }
  }

  template <class T, class... F>
  [[EXPORTSERDE_NOINLINE]] constexpr void read_record(T& out, Sequence<F...> /*fields*/) const {
    std::array<bool, sizeof...(F)> seen{};
    (unset(F::of(out)), ...);
    at_->open_record(record_members<T>);
    for (std::size_t index = 0; (index = at_->next_field(seen)) != sizeof...(F);)
      ((index == F::index ? read_field(F::of(out)) : void()), ...);
    if constexpr (HasAfterRead<T>) out.after_read();
  }

  /// Absence is how an unset optional is written, whatever its initializer.
  template <class T>
  static constexpr void unset(T& member) {
    if constexpr (Optional<T>) {
      if (member) make_empty(member);
    }
  }

  template <class T>
  constexpr void read_field(T& out) const {
    if constexpr (Optional<T>) {
      read(engage(out));
    } else {
      read(out);
    }
  }

  template <class T, class... C>
  [[EXPORTSERDE_NOINLINE]] constexpr void read_union(T& out, Sequence<C...> /*cases*/) const {
    const std::size_t index = at_->open_union(union_members<T>);
    ((index == C::index ? read(C::emplace(out)) : void()), ...);
    at_->close_union();
  }

  template <class T>
  [[EXPORTSERDE_NOINLINE]] constexpr void read_stored(T& out) const {
    if constexpr (HasTwoForms<T>) {
      if (at_->wire() == CompactType::record) return read_record(out, FieldList<T>{});
    }
    typename StoredAs<T>::Type stored{};
    read(stored);
    out = StoredAs<T>::load(std::move(stored));
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_range(std::int64_t value) const {
    at_->fail({"the integer ", value, " is out of range"});
  }

  Position* at_;
};

template <class T>
constexpr T read_document(ByteView bytes, const ReadOptions& options) {
  // Nothing tells the type of a whole document, so a record with two forms is known by the stop byte that ends it.
  const bool ends_in_stop = !bytes.empty() && bytes.back() == std::byte{0};
  Position position(bytes, options, wire_of<T>(ends_in_stop && HasTwoForms<T>));
  T value{};
  try {
    Reader(position).read(value);
  } catch (Error& error) {
    position.locate(error);
    throw;
  }
  position.expect_end();
  return value;
}

}  // namespace detail::thrift

/// Reads any annotated type from Thrift's compact protocol. Unknown fields of a record are skipped; an unknown member
/// of a union is an error, since there would be no value. Throws an `Error` with the path and offset of a fault.
///
///     const auto copy = from_binary<ExportedProgram>(bytes);
template <class T>
[[nodiscard]] constexpr T from_binary(ByteView bytes, const ReadOptions& options = {}) {
  return detail::thrift::read_document<T>(bytes, options);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
