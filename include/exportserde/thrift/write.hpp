// Writing annotated types in Thrift's compact protocol.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/utf8.hpp"
#include "exportserde/reflect/options.hpp"
#include "exportserde/thrift/wire.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::thrift {

/// Each function writes at `at` and returns the end of what it wrote. As a member, that cursor would go through memory
/// for each byte, since a byte that is stored may alias it.
class Writer {
 public:
  constexpr explicit Writer(const WriteOptions& options) : structured_(options.structured) {}

  template <class T>
  constexpr Bytes write_document(const T& value) && {
    out_.resize(size_up_to(write(nullptr, value)));
    return std::move(out_);
  }

 private:
  using Cursor = std::byte*;

  // It comes before its callers, or Clang cannot evaluate them in a constant expression.
  template <class T>
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor put(Cursor at, T byte) {
    at = with_room(at, 1);
    *at = static_cast<std::byte>(byte);
    return at + 1;
  }

  template <class T>
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor write(Cursor at, const T& value) {
    if constexpr (Stored<T>) {
      return write_stored(at, value);
    } else if constexpr (std::is_same_v<T, bool>) {
      return put(at, value ? CompactType::boolean : CompactType::bool_false);
    } else if constexpr (Integer<T>) {
      return wire_of<T>() == CompactType::i8 ? put(at, value) : put_signed(at, static_cast<std::int64_t>(value));
    } else if constexpr (Enum<T>) {
      if (!std::in_range<std::int32_t>(static_cast<std::int64_t>(value))) fail_enum(static_cast<std::int64_t>(value));
      return put_signed(at, static_cast<std::int64_t>(value));
    } else if constexpr (Real<T>) {
      const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
      for (unsigned shift = 0; shift < 64; shift += 8) at = put(at, bits >> shift);
      return at;
    } else if constexpr (OneOf<T, std::string, Bytes>) {
      return write_binary(at, value);
    } else if constexpr (Boxed<T>) {
      return write(at, *value);
    } else if constexpr (List<T>) {
      return write_list(at, value);
    } else if constexpr (Map<T>) {
      return write_map(at, value);
    } else if constexpr (Record<T>) {
      return write_record(at, value, FieldList<T>{});
    } else if constexpr (TaggedUnion<T>) {
      return write_union(at, value);
    } else {
      if (!std::is_constant_evaluated()) reject_value<T>();
      return at;
    }
  }

  template <class T>
  constexpr Cursor write_stored(Cursor at, const T& value) {
    if constexpr (HasTwoForms<T>) {
      if (structured_) return write_record(at, value, FieldList<T>{});
    }
    return write<typename StoredAs<T>::Type>(at, StoredAs<T>::store(value));
  }

  template <class T>
  [[EXPORTSERDE_NOINLINE]] constexpr Cursor write_binary(Cursor at, const T& data) {
    at = with_room(put_size(at, data.size()), data.size());
    if constexpr (std::is_same_v<T, std::string>) {
      if (!copy_checking_ascii(data, at)) check_utf8(data);
    } else {
      std::copy(data.begin(), data.end(), at);
    }
    return at + data.size();
  }

  [[EXPORTSERDE_NOINLINE]] static void check_utf8(std::string_view text) {
    if (!is_utf8(text)) fail(ErrorCode::invalid_argument, {"the string is not valid UTF-8"});
  }

  template <class Item>
  [[EXPORTSERDE_NOINLINE]] constexpr Cursor write_list(Cursor at, const std::vector<Item>& items) {
    const std::size_t size = items.size();
    at = put_nibbles(at, size < 15 ? size : 15, wire_of<Item>(structured_));
    if (size >= 15) at = put_size(at, size);
    std::size_t index = 0;
    try {
      for (; index < size; ++index) at = write<Item>(at, items[index]);
    } catch (Error& error) {
      error.prepend_path(index_step(index));
      throw;
    }
    return at;
  }

  template <class Value>
  [[EXPORTSERDE_NOINLINE]] Cursor write_map(Cursor at, const Dict<Value>& items) {
    at = put_size(at, items.size());
    if (!items.empty())
      at = put_nibbles(at, static_cast<std::size_t>(CompactType::binary), wire_of<Value>(structured_));
    for (const auto& [key, value] : items) {
      try {
        at = write(write_binary(at, key), value);
      } catch (Error& error) {
        error.prepend_path(key_step(key));
        throw;
      }
    }
    return at;
  }

  template <class T, class... F>
  [[EXPORTSERDE_NOINLINE]] constexpr Cursor write_record(Cursor at, const T& value, Sequence<F...> /*fields*/) {
    AsWritten<T> record(value);
    int last_id = 0;
    try {
      ((at = write_field(at, last_id, F::id, F::of(record))), ...);
    } catch (Error& error) {
      error.prepend_path(member_names<T>[position_of(T::ids.values, last_id)]);
      throw;
    }
    return put(at, CompactType::stop);
  }

  template <class T>
  [[EXPORTSERDE_NOINLINE]] constexpr Cursor write_union(Cursor at, const T& value) {
    try {
      with_case<T>(held_index(value), [&](auto held) {
        int last_id = 0;
        at = write_present(at, last_id, held.id, held.of(value));
      });
    } catch (Error& error) {
      error.prepend_path(value.tag());
      throw;
    }
    return put(at, CompactType::stop);
  }

  template <class T>
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor write_field(Cursor at, int& last_id, int id, const T& value) {
    if constexpr (Optional<T>) {
      return value ? write_present(at, last_id, id, *value) : at;
    } else {
      return write_present(at, last_id, id, value);
    }
  }

  template <class T>
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor write_present(Cursor at, int& last_id, int id, const T& value) {
    if constexpr (wire_of<T>() == CompactType::boolean) {
      // The header holds the byte of a bool, and takes its place.
      if (wire_of<T>(structured_) == CompactType::boolean) {
        at = write(at, value) - 1;
        return put_header(at, last_id, id, static_cast<CompactType>(*at));
      }
    }
    return write(put_header(at, last_id, id, wire_of<T>(structured_)), value);
  }

  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor put_header(Cursor at, int& last_id, int id, CompactType wire) {
    const int step = id - std::exchange(last_id, id);
    if (step > 0 && step <= 15) return put_nibbles(at, static_cast<std::size_t>(step), wire);
    return put_signed(put_nibbles(at, 0, wire), id);
  }

  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor put_size(Cursor at, std::size_t size) {
    if (!std::in_range<std::int32_t>(size)) fail_size(size);
    return put_varint(at, size);
  }
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor put_signed(Cursor at, std::int64_t value) {
    return put_varint(at, (static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? ~std::uint64_t{0} : 0));
  }
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor put_varint(Cursor at, std::uint64_t value) {
    constexpr std::size_t longest = 10;
    at = with_room(at, longest);
    for (; value >= 0x80; value >>= 7U) *at++ = static_cast<std::byte>(value | 0x80U);
    *at = static_cast<std::byte>(value);
    return at + 1;
  }
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor put_nibbles(Cursor at, std::size_t high, CompactType low) {
    return put(at, (high << 4U) | static_cast<std::size_t>(low));
  }

  /// The same place in the output, which may have moved, with room for `count` bytes.
  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Cursor with_room(Cursor at, std::size_t count) {
    if (static_cast<std::size_t>(limit_ - at) < count) [[unlikely]] {
      return expand(at, count);
    }
    return at;
  }
  [[EXPORTSERDE_NOINLINE]] constexpr Cursor expand(Cursor at, std::size_t count) {
    const std::size_t used = size_up_to(at);
    const std::size_t ahead = reserve_ahead(out_, used + count);
    // With libstdc++ 12, Clang cannot evaluate a `resize` that value-initializes.
    std::is_constant_evaluated() ? out_.resize(ahead, std::byte{}) : out_.resize(ahead);
    limit_ = out_.data() + ahead;
    return out_.data() + used;
  }
  [[nodiscard]] constexpr std::size_t size_up_to(Cursor at) const { return static_cast<std::size_t>(at - out_.data()); }

  [[noreturn, EXPORTSERDE_COLD]] static void fail_size(std::size_t size) {
    fail(ErrorCode::unsupported, {"Thrift cannot hold a length of ", size});
  }
  [[noreturn, EXPORTSERDE_COLD]] static void fail_enum(std::int64_t value) {
    fail(ErrorCode::invalid_argument, {"the enum value ", value, " exceeds 32 bits"});
  }

  Bytes out_;
  Cursor limit_ = nullptr;
  bool structured_;
};

}  // namespace detail::thrift

/// Writes any annotated type in Thrift's compact protocol, keyed by its IDs. An unset optional is left out.
///
///     const Bytes encoded = to_binary(model.program);
template <class T>
[[nodiscard]] constexpr Bytes to_binary(const T& value, const WriteOptions& options = {}) {
  return detail::thrift::Writer(options).write_document(value);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
