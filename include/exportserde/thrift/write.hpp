// Writing annotated types in Thrift's compact protocol.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "exportserde/core/growth.hpp"
#include "exportserde/core/utf8.hpp"
#include "exportserde/reflect/options.hpp"
#include "exportserde/thrift/wire.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::thrift {

class Writer {
 public:
  constexpr explicit Writer(const WriteOptions& options) : structured_(options.structured) {}

  template <class T>
  constexpr Bytes write_document(const T& value) && {
    write(value);
    out_.resize(size());
    return std::move(out_);
  }

 private:
  template <class T>
  constexpr void write(const T& value) {
    if constexpr (Stored<T>) {
      if constexpr (HasTwoForms<T>) {
        if (structured_) return write_record(value);
      }
      write<typename StoredAs<T>::Type>(StoredAs<T>::store(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      put(value ? Wire::boolean : Wire::bool_false);
    } else if constexpr (Integer<T>) {
      wire_of<T>() == Wire::i8 ? put(value) : put_signed(static_cast<std::int64_t>(value));
    } else if constexpr (Enum<T>) {
      write_enum(static_cast<std::int64_t>(value));
    } else if constexpr (Real<T>) {
      const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
      for (unsigned shift = 0; shift < 64; shift += 8) put(bits >> shift);
    } else if constexpr (OneOf<T, std::string, Bytes>) {
      write_binary(value);
    } else if constexpr (Boxed<T>) {
      write(*value);
    } else if constexpr (List<T>) {
      write_list(value);
    } else if constexpr (Map<T>) {
      write_map(value);
    } else if constexpr (Record<T>) {
      write_record(value);
    } else if constexpr (TaggedUnion<T>) {
      write_union(value);
    } else if (!std::is_constant_evaluated()) {
      reject_value<T>();
    }
  }

  constexpr void write_enum(std::int64_t value) {
    if (!std::in_range<std::int32_t>(value))
      fail(ErrorCode::invalid_argument, {"the enum value ", value, " exceeds 32 bits"});
    put_signed(value);
  }

  template <class T>
  [[gnu::noinline]] constexpr void write_binary(const T& data) {
    put_size(data.size());
    std::byte* const at = room_for(data.size());
    end_ = at + data.size();
    if constexpr (std::is_same_v<T, std::string>) {
      if (!copy_checking_ascii(data, at)) check_utf8(data);
    } else {
      std::copy(data.begin(), data.end(), at);
    }
  }

  [[gnu::noinline]] static void check_utf8(std::string_view text) {
    if (!is_utf8(text)) fail(ErrorCode::invalid_argument, {"the string is not valid UTF-8"});
  }

  template <class Item>
  [[gnu::noinline]] constexpr void write_list(const std::vector<Item>& items) {
    put_nibbles(items.size() < 15 ? items.size() : 15, wire_of<Item>(structured_));
    if (items.size() >= 15) put_size(items.size());
    std::size_t index = 0;
    try {
      for (; index < items.size(); ++index) write<Item>(items[index]);
    } catch (Error& error) {
      error.prepend_path(index_step(index));
      throw;
    }
  }

  template <class Value>
  [[gnu::noinline]] void write_map(const Dict<Value>& items) {
    put_size(items.size());
    if (!items.empty()) put_nibbles(static_cast<std::size_t>(Wire::binary), wire_of<Value>(structured_));
    for (const auto& [key, value] : items) {
      try {
        write_binary(key);
        write(value);
      } catch (Error& error) {
        error.prepend_path(key_step(key));
        throw;
      }
    }
  }

  template <class T>
  [[gnu::noinline]] constexpr void write_record(const T& value) {
    with_prepared(value, [&](const T& record) {
      int last_id = 0;
      try {
        for_each_field<T>([&]<class F>(F) {
          if constexpr (!Optional<typename F::Type>) {
            write_field(last_id, F::id, F::of(record));
          } else if (const auto& member = F::of(record)) {
            write_field(last_id, F::id, *member);
          }
        });
      } catch (Error& error) {
        error.prepend_path(member_names<T>[position_of(T::ids.values, last_id)]);
        throw;
      }
      put(Wire::stop);
    });
  }

  template <class T>
  [[gnu::noinline]] constexpr void write_union(const T& value) {
    int last_id = 0;
    try {
      with_case<T>(held_index(value), [&](auto held) { write_field(last_id, held.id, held.of(value)); });
    } catch (Error& error) {
      error.prepend_path(value.tag());
      throw;
    }
    put(Wire::stop);
  }

  template <class T>
  [[gnu::always_inline]] constexpr void write_field(int& last_id, int id, const T& value) {
    if constexpr (wire_of<T>() == Wire::boolean) {
      if (wire_of<T>(structured_) == Wire::boolean) return put_header(last_id, id, take_bool(value));
    }
    put_header(last_id, id, wire_of<T>(structured_));
    write(value);
  }

  /// The byte of anything that is written as a bool: in a field, the header holds it.
  template <class T>
  constexpr Wire take_bool(const T& value) {
    write(value);
    return static_cast<Wire>(*--end_);
  }

  [[gnu::always_inline]] constexpr void put_header(int& last_id, int id, Wire wire) {
    const int step = id - std::exchange(last_id, id);
    const bool is_short = step > 0 && step <= 15;
    put_nibbles(is_short ? static_cast<std::size_t>(step) : 0, wire);
    if (!is_short) put_signed(id);
  }

  [[gnu::always_inline]] constexpr void put_size(std::size_t size) {
    if (!std::in_range<std::int32_t>(size)) fail_size(size);
    put_varint(size);
  }
  [[gnu::always_inline]] constexpr void put_signed(std::int64_t value) {
    put_varint((static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? ~std::uint64_t{0} : 0));
  }
  [[gnu::always_inline]] constexpr void put_varint(std::uint64_t value) {
    constexpr std::size_t longest = 10;
    std::byte* at = room_for(longest);
    for (; value >= 0x80; value >>= 7U) *at++ = static_cast<std::byte>(value | 0x80U);
    *at = static_cast<std::byte>(value);
    end_ = at + 1;
  }
  [[gnu::always_inline]] constexpr void put_nibbles(std::size_t high, Wire low) {
    put((high << 4U) | static_cast<std::size_t>(low));
  }

  template <class T>
  [[gnu::always_inline]] constexpr void put(T byte) {
    std::byte* const at = room_for(1);
    *at = static_cast<std::byte>(byte);
    end_ = at + 1;
  }

  [[gnu::always_inline]] constexpr std::byte* room_for(std::size_t count) {
    if (static_cast<std::size_t>(limit_ - end_) < count) [[unlikely]] {
      expand(count);
    }
    return end_;
  }
  [[gnu::noinline]] constexpr void expand(std::size_t count) {
    const std::size_t used = size();
    const std::size_t ahead = reserve_ahead(out_, used + count);
    // With libstdc++ 12, Clang cannot evaluate a `resize` that value-initializes.
    std::is_constant_evaluated() ? out_.resize(ahead, std::byte{}) : out_.resize(ahead);
    end_ = out_.data() + used;
    limit_ = out_.data() + ahead;
  }
  [[nodiscard]] constexpr std::size_t size() const { return static_cast<std::size_t>(end_ - out_.data()); }

  [[noreturn, gnu::cold]] static void fail_size(std::size_t size) {
    fail(ErrorCode::unsupported, {"Thrift cannot hold a length of ", size});
  }

  Bytes out_;
  std::byte* end_ = nullptr;
  std::byte* limit_ = nullptr;
  bool structured_;
};

}  // namespace detail::thrift

/// Writes any annotated type in Thrift's compact protocol, keyed by its IDs. An unset optional is left out.
template <class T>
[[nodiscard]] constexpr Bytes to_binary(const T& value, const WriteOptions& options = {}) {
  return detail::thrift::Writer(options).write_document(value);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
