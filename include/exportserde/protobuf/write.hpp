// Writing annotated types as Protocol Buffers.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/rope.hpp"
#include "exportserde/protobuf/wire.hpp"
#include "exportserde/reflect/equal.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::protobuf {

/// A message starts with its length, so the value is walked twice: to measure its messages, and to write them.
class Writer {
 public:
  /// A large `Blob` is a piece of its own in the result, and is neither copied nor read.
  template <class T>
  Rope write_document(const T& value) && {
    write_members(value);
    is_measuring_ = false;
    write_members(value);
    rope_.emplace_back(std::move(pending_));
    return std::move(rope_);
  }

 private:
  template <class T>
  void write_members(const T& value) {
    if constexpr (TaggedUnion<T>) {
      with_case<T>(held_index(value), [&](auto held) { write_single(held.id, held.of(value)); });
    } else {
      static const T initial{};
      AsWritten<T> record(value);
      for_each_field<T>([&]<class F>(F) {
        using Type = typename F::Type;
        if constexpr (F::is_defaulted && (std::is_scalar_v<Type> || std::is_same_v<Type, std::string>)) {
          if (exportserde::equal(F::of(record), F::of(initial))) return;
        }
        write_field(F::id, F::of(record));
      });
    }
  }

  template <class T>
  void write_field(int id, const T& value) {
    if constexpr (Optional<T>) {
      if (value) write_single(id, *value);
    } else if constexpr (List<T>) {
      for (const auto& item : value) write_single<typename T::value_type>(id, item);
    } else if constexpr (Map<T>) {
      for (const auto& item : value) {
        write_message(id, [&] {
          write_single(key_id, item.first);
          write_single(value_id, item.second);
        });
      }
    } else {
      write_single(id, value);
    }
  }

  template <class T>
  void write_single(int id, const T& value) {
    check_single<T>();
    if constexpr (Stored<T>) {
      write_single<typename StoredAs<T>::Type>(id, StoredAs<T>::store(value));
    } else if constexpr (Boxed<T>) {
      write_single(id, *value);
    } else if constexpr (wire_of<T>() == WireType::varint) {
      put_key(id, WireType::varint);
      put_varint(static_cast<std::uint64_t>(value));
    } else if constexpr (Real<T>) {
      put_key(id, wire_of<T>());
      put(bytes_at(&value, 1));
    } else if constexpr (OneOf<T, std::string, Bytes>) {
      put_length(id, value.size());
      put(bytes_at(value.data(), value.size()));
    } else if constexpr (std::is_same_v<T, Blob>) {
      put_length(id, value.size());
      put_blob(value);
    } else if constexpr (Record<T> || TaggedUnion<T>) {
      write_message(id, [&] { write_members(value); });
    } else if constexpr (!List<T> && !Map<T> && !Optional<T>) {
      reject_type<T>();
    }
  }

  template <class Members>
  void write_message(int id, Members members) {
    if (!is_measuring_) {
      put_length(id, lengths_[next_length_++]);
      return members();
    }
    const std::size_t slot = lengths_.size();
    lengths_.push_back(size_);
    members();
    lengths_[slot] = size_ - lengths_[slot];
    put_length(id, lengths_[slot]);
  }

  void put_key(int id, WireType wire) {
    put_varint((static_cast<std::uint64_t>(id) << 3U) | static_cast<unsigned>(wire));
  }

  void put_length(int id, std::uint64_t length) {
    put_key(id, WireType::delimited);
    put_varint(length);
  }

  void put_varint(std::uint64_t value) {
    size_ += (static_cast<std::size_t>(std::bit_width(value | 1U)) + 6) / 7;
    if (is_measuring_) return;
    for (; value >= 0x80; value >>= 7U) pending_.push_back(static_cast<std::byte>(value | 0x80U));
    pending_.push_back(static_cast<std::byte>(value));
  }

  void put(ByteView bytes) {
    size_ += bytes.size();
    if (!is_measuring_) append(pending_, bytes);
  }

  void put_blob(const Blob& blob) {
    constexpr std::size_t copied = 256;
    if (blob.size() <= copied) return put(blob.bytes());
    size_ += blob.size();
    if (is_measuring_) return;
    rope_.emplace_back(std::exchange(pending_, {}));
    rope_.push_back(blob);
  }

  bool is_measuring_ = true;
  std::uint64_t size_ = 0;
  std::vector<std::uint64_t> lengths_;
  std::size_t next_length_ = 0;
  Bytes pending_;
  Rope rope_;
};

}  // namespace detail::protobuf

/// Writes a record or a union as a Protocol Buffers message, with its IDs as field numbers. An integer is an `int64`
/// or a `uint64`, a list an unpacked repeated field, and a `Dict` a `map`; a `Blob` may stand for `bytes`. An unset
/// optional is left out, as is a `defaulted` number or string that has its default.
///
///     const Bytes encoded = to_protobuf(Device{"cuda", 0});
template <class T>
  requires Record<T> || TaggedUnion<T>
[[nodiscard]] Bytes to_protobuf(const T& value) {
  return detail::joined(detail::protobuf::Writer().write_document(value));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
