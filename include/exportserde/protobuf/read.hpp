// Reading annotated types from Protocol Buffers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/budget.hpp"
#include "exportserde/protobuf/scanner.hpp"
#include "exportserde/reflect/filling.hpp"
#include "exportserde/reflect/options.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::protobuf {

class Reader {
 public:
  Reader(std::size_t size, const ReadOptions& options)
      : options_(options), budget_(options.limits, size, Density::binary) {}

  template <class T>
  void read_message(T& out, Scanner in) {
    const std::size_t limit = options_.limits.max_depth;
    if (++depth_ > limit) in.refuse(over_depth_limit(limit));
    if constexpr (TaggedUnion<T>) {
      read_union(out, in);
    } else {
      read_record(out, in);
    }
    --depth_;
  }

 private:
  template <class T>
  void read_record(T& out, Scanner& in) {
    std::array<bool, field_count<T>> seen{};
    while (!in.at_end()) {
      const FieldKey key = in.key();
      bool is_known = false;
      for_each_field<T>([&]<class F>(F) {
        if (key.id != F::id) return;
        if constexpr (List<typename F::Type> || Map<typename F::Type>) {
          if (!seen[F::index]) F::of(out).clear();
        }
        at_path(F::name, [&] { read_field(F::of(out), key.wire, in); });
        is_known = seen[F::index] = true;
      });
      if (!is_known) ignore(type_name<T>, key, in);
    }
    for_each_field<T>([&]<class F>(F) {
      using Type = typename F::Type;
      if (seen[F::index]) return;
      if constexpr (Optional<Type> || List<Type> || Map<Type>) {
        F::of(out) = {};  // Absence is how an unset or empty one is written.
      } else if (F::is_required) {
        in.fail({"missing field ", quote(F::name), " with ID ", F::id});
      }
    });
    if constexpr (HasAfterRead<T>) out.after_read();
  }

  template <class T>
  void read_union(T& out, Scanner& in) {
    bool is_set = false;
    while (!in.at_end()) {
      const FieldKey key = in.key();
      const std::size_t index = position_of(UnionAccess::ids<T>, key.id > max_id ? 0 : static_cast<int>(key.id));
      if (index == case_count<T>) in.fail({"unknown union member with ID ", key.id});
      with_case<T>(index,
                   [&](auto each) { at_path(each.name, [&] { read_single(each.emplace(out), key.wire, in); }); });
      is_set = true;
    }
    if (!is_set) in.fail({"a union must have a field"});
  }

  template <class T>
  void read_field(T& out, WireType wire, Scanner& in) {
    if constexpr (Optional<T>) {
      read_single(engage(out), wire, in);
    } else if constexpr (List<T>) {
      constexpr WireType own = wire_of<typename T::value_type>();
      if (own == WireType::delimited || wire != WireType::delimited) return read_item(out, wire, in);
      for (Scanner packed = in.delimited(); !packed.at_end();) read_item(out, own, packed);
    } else if constexpr (Map<T>) {
      read_entry(out, wire, in);
    } else {
      read_single(out, wire, in);
    }
  }

  template <class Item>
  void read_item(std::vector<Item>& out, WireType wire, Scanner& in) {
    charge(2 * sizeof(Item), in);
    Item item{};
    try {
      read_single(item, wire, in);
    } catch (Error& error) {
      error.prepend_path(index_step(out.size()));
      throw;
    }
    out.push_back(std::move(item));
  }

  template <class Value>
  void read_entry(Dict<Value>& out, WireType wire, Scanner& in) {
    expect(WireType::delimited, wire, in);
    std::pair<std::string, Value> item;
    charge(2 * sizeof item, in);
    for (Scanner entry = in.delimited(); !entry.at_end();) {
      const FieldKey key = entry.key();
      if (key.id == key_id) read_single(item.first, key.wire, entry);
      if (key.id == value_id) read_single(item.second, key.wire, entry);
      if (key.id > value_id) entry.skip(key.wire);
    }
    if (out.contains(item.first)) in.fail({"duplicate key ", quote(item.first)});
    out[item.first] = std::move(item.second);
  }

  template <class T>
  void read_single(T& out, WireType wire, Scanner& in) {
    check_single<T>();
    if constexpr (Stored<T>) {
      typename StoredAs<T>::Type stored{};
      read_single(stored, wire, in);
      out = StoredAs<T>::load(std::move(stored));
    } else if constexpr (Boxed<T>) {
      charge(sizeof(*out), in);
      read_single(*out, wire, in);
    } else {
      expect(wire_of<T>(), wire, in);
      read_value(out, in);
    }
  }

  template <class T>
  void read_value(T& out, Scanner& in) {
    if constexpr (std::is_same_v<T, bool>) {
      out = in.varint() != 0;
    } else if constexpr (Enum<T>) {
      out = static_cast<T>(integer<std::underlying_type_t<T>>(in));
    } else if constexpr (Integer<T>) {
      out = integer<T>(in);
    } else if constexpr (Real<T>) {
      out = load_le<T>(in.take(sizeof(T)).data());
    } else if constexpr (std::is_same_v<T, std::string>) {
      out = text_of(in.take(in.varint()));
    } else if constexpr (OneOf<T, Bytes, Blob>) {
      const ByteView bytes = in.take(in.varint());
      out = T(Bytes(bytes.begin(), bytes.end()));
    } else if constexpr (Record<T> || TaggedUnion<T>) {
      read_message(out, in.delimited());
    } else if constexpr (!List<T> && !Map<T> && !Optional<T>) {
      reject_type<T>();
    }
  }

  template <class T>
  static T integer(Scanner& in) {
    const auto value = static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(in.varint());
    if (!std::in_range<T>(value)) in.fail({"the integer ", value, " is out of range"});
    return static_cast<T>(value);
  }

  static void expect(WireType expected, WireType found, const Scanner& in) {
    if (expected == found) return;
    in.fail({"wrong wire type: expected ", static_cast<unsigned>(expected), ", found ", static_cast<unsigned>(found)});
  }

  void charge(std::size_t size, const Scanner& in) {
    if (!budget_.take(size)) in.refuse(budget_.refusal("the data", size, in.unread()));
  }

  void ignore(std::string_view record, FieldKey key, Scanner& in) const {
    in.skip(key.wire);
    if (options_.ignored != nullptr) note_ignored_field(*options_.ignored, record, static_cast<std::int64_t>(key.id));
  }

  ReadOptions options_;
  Budget budget_;
  std::size_t depth_ = 0;
};

}  // namespace detail::protobuf

/// Reads what `to_protobuf` writes, and packed lists too. Unknown fields of a record are skipped, and of a field that
/// occurs twice the last one counts. Throws an `Error` with the path and offset of a fault.
///
///     const auto message = from_protobuf<onnx::ModelProto>(bytes);
template <class T>
  requires Record<T> || TaggedUnion<T>
[[nodiscard]] T from_protobuf(ByteView bytes, const ReadOptions& options = {}) {
  T value{};
  detail::protobuf::Reader(bytes.size(), options).read_message(value, detail::protobuf::Scanner(bytes));
  return value;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
