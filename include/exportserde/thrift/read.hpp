// Reading annotated types from Thrift's compact protocol.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/assign.hpp"
#include "exportserde/core/budget.hpp"
#include "exportserde/core/utf8.hpp"
#include "exportserde/reflect/options.hpp"
#include "exportserde/thrift/scanner.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::thrift {

class Reader {
 public:
  constexpr Reader(ByteView bytes, const ReadOptions& options)
      : in_(bytes, options.limits), options_(options), budget_(options.limits, bytes.size(), Density::binary) {}

  /// Nothing tells the type of a whole document, so a record with two forms is known by the stop byte that ends it.
  template <class T>
  constexpr void read_document(T& out, bool ends_in_stop) {
    read(out, wire_of<T>(ends_in_stop && HasTwoForms<T>));
    if (in_.remaining() != 0) in_.fail({in_.remaining(), " bytes follow the end of the data"});
  }

 private:
  using Names = std::span<const std::string_view>;

  /// A bool is in the header of its field, but follows in a container.
  enum class Place : std::uint8_t { field, container };

  template <class T>
  constexpr void read(T& out, Wire wire, Place place = Place::container) {
    if constexpr (Stored<T>) {
      read_stored(out, wire, place);
    } else if constexpr (Boxed<T>) {
      charge(1, sizeof(*out));
      read(*out, wire, place);
    } else if constexpr (std::is_same_v<T, bool>) {
      if (wire != Wire::bool_false) expect(Wire::boolean, wire);
      out = place == Place::field ? wire == Wire::boolean : in_.boolean();
    } else {
      expect(wire_of<T>(), wire);
      read_value(out);
    }
  }

  template <class T>
  constexpr void read_value(T& out) {
    if constexpr (Integer<T>) {
      out = read_integer<T>();
    } else if constexpr (Enum<T>) {
      out = static_cast<T>(narrow<std::underlying_type_t<T>>(narrow<std::int32_t>(in_.zigzag())));
    } else if constexpr (Real<T>) {
      const double value = in_.real();
      out = static_cast<T>(value);
      if (__builtin_isinf(out) && !__builtin_isinf(value)) in_.fail({"the number is too large for a float"});
    } else if constexpr (std::is_same_v<T, std::string>) {
      assign(out, text());
    } else if constexpr (std::is_same_v<T, Bytes>) {
      const ByteView bytes = in_.binary();
      out.assign(bytes.begin(), bytes.end());
    } else if constexpr (List<T>) {
      read_list(out);
    } else if constexpr (Map<T>) {
      read_map(out);
    } else if constexpr (Record<T>) {
      read_record(out);
    } else if constexpr (TaggedUnion<T>) {
      read_union(out);
    } else if (!std::is_constant_evaluated()) {
      reject_value<T>();
    }
  }

  template <class T>
  constexpr T read_integer() {
    if constexpr (wire_of<T>() == Wire::i8) {
      return static_cast<T>(in_.byte());
    } else if constexpr (sizeof(T) == 8) {
      return static_cast<T>(in_.zigzag());
    } else {
      return narrow<T>(in_.zigzag());
    }
  }

  template <class T>
  [[nodiscard]] constexpr T narrow(std::int64_t value) const {
    if (!std::in_range<T>(value)) fail_range(value);
    return static_cast<T>(value);
  }

  [[gnu::noinline]] std::string_view text() {
    const std::string_view text = text_of(in_.binary());
    if (!is_ascii(text) && !is_utf8(text)) in_.fail({"the string is not valid UTF-8"});
    return text;
  }

  template <class Item>
  [[gnu::noinline]] constexpr void read_list(std::vector<Item>& out) {
    const ContainerHeader header = in_.list();
    charge(header.size, sizeof(Item));
    out.clear();
    out.reserve(header.size);
    in_.enter();
    std::size_t index = 0;
    try {
      for (; index < header.size; ++index) {
        if constexpr (std::is_same_v<Item, bool>) {
          bool item = false;
          read(item, header.item);
          out.push_back(item);
        } else {
          read(out.emplace_back(), header.item);
        }
      }
    } catch (Error& error) {
      error.prepend_path(index_step(index));
      throw;
    }
    in_.leave();
  }

  template <class Value>
  [[gnu::noinline]] void read_map(Dict<Value>& out) {
    const ContainerHeader header = in_.map();
    charge(header.size, sizeof(typename Dict<Value>::value_type));
    out.clear();
    out.reserve(header.size);
    in_.enter();
    for (std::size_t i = 0; i < header.size; ++i) {
      expect(Wire::binary, header.key);
      const auto [item, is_new] = out.try_emplace(text());
      if (!is_new) in_.fail({"duplicate key ", quote(item->first)});
      try {
        read(item->second, header.item);
      } catch (Error& error) {
        error.prepend_path(key_step(item->first));
        throw;
      }
    }
    in_.leave();
  }

  template <class T>
  [[gnu::noinline]] constexpr void read_record(T& out) {
    std::array<bool, field_count<T>> seen{};
    for_each_field<T>([&]<class F>(F) {
      if constexpr (Optional<typename F::Type>) F::of(out).reset();  // Absence is how an unset one is written.
    });
    in_.enter();
    for (FieldHeader header; in_.next(header);) {
      bool is_known = false;
      try {
        is_known = with_fields<T>([&]<class... F>(F...) {
          return ((header.id == F::id && (read_field(F::of(out), header.wire, seen[F::index]), true)) || ...);
        });
      } catch (Error& error) {
        error.prepend_path(member_names<T>[position_of(T::ids.values, header.id)]);
        throw;
      }
      if (!is_known) ignore(type_name<T>, header);
    }
    in_.leave();
    for_each_field<T>([&]<class F>(F) {
      if (F::is_required && !seen[F::index]) fail_missing(F::name, F::id);
    });
    if constexpr (HasAfterRead<T>) out.after_read();
  }

  template <class T>
  constexpr void read_field(T& out, Wire wire, bool& seen) {
    if (std::exchange(seen, true)) fail_repeated();
    if constexpr (Optional<T>) {
      read(out.emplace(typename T::value_type{}), wire, Place::field);
    } else {
      read(out, wire, Place::field);
    }
  }

  template <class T>
  [[gnu::noinline]] constexpr void read_union(T& out) {
    in_.enter();
    FieldHeader header;
    if (!in_.next(header)) fail_not_one_field();
    const std::size_t index = position_of(UnionAccess::ids<T>, header.id);
    if (index == case_count<T>) in_.fail({"unknown union member with ID ", header.id});
    try {
      with_case<T>(index, [&](auto alternative) { read(alternative.emplace(out), header.wire, Place::field); });
    } catch (Error& error) {
      error.prepend_path(UnionAccess::names<T>[index]);
      throw;
    }
    if (in_.next(header)) fail_not_one_field();
    in_.leave();
  }

  template <class T>
  constexpr void read_stored(T& out, Wire wire, Place place) {
    if constexpr (HasTwoForms<T>) {
      if (wire == Wire::record) return read_record(out);
    }
    typename StoredAs<T>::Type stored{};
    read(stored, wire, place);
    out = StoredAs<T>::load(std::move(stored));
  }

  constexpr void expect(Wire expected, Wire found) const {
    if (expected != found) fail_wire(expected, found);
  }

  constexpr void charge(std::size_t count, std::size_t size) {
    if (!budget_.take(count * size)) fail_too_large(count * size);
  }

  [[gnu::noinline]] constexpr void ignore(std::string_view record, FieldHeader header) {
    in_.skip_field(header.wire);
    if (options_.ignored != nullptr) note_ignored_field(*options_.ignored, record, header.id);
  }

  [[noreturn, gnu::cold]] void fail_wire(Wire expected, Wire found) const {
    in_.fail({"wrong wire type: expected ", wire_name(expected), ", found ", wire_name(found)});
  }
  [[noreturn, gnu::cold]] void fail_range(std::int64_t value) const {
    in_.fail({"the integer ", value, " is out of range"});
  }
  [[noreturn, gnu::cold]] void fail_missing(std::string_view name, int id) const {
    in_.fail({"missing field ", quote(name), " with ID ", id});
  }
  [[noreturn, gnu::cold]] void fail_repeated() const { in_.fail({"the field occurs twice"}); }
  [[noreturn, gnu::cold]] void fail_not_one_field() const { in_.fail({"a union must have exactly one field"}); }
  [[noreturn, gnu::cold]] void fail_too_large(std::size_t wanted) const {
    in_.fail({"the data exceeds ", budget_.refusal(wanted, in_.remaining())}, ErrorCode::limit);
  }

  Scanner in_;
  ReadOptions options_;
  Budget budget_;
};

}  // namespace detail::thrift

/// Reads any annotated type from Thrift's compact protocol. Unknown fields of a record are skipped; an unknown member
/// of a union is an error, since there would be no value. Throws an `Error` with the path and offset of a fault.
template <class T>
[[nodiscard]] constexpr T from_binary(ByteView bytes, const ReadOptions& options = {}) {
  T value{};
  detail::thrift::Reader(bytes, options).read_document(value, !bytes.empty() && bytes.back() == std::byte{0});
  return value;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
