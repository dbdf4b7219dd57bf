// Reading JSON in one pass, straight into annotated types.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/base64.hpp"
#include "exportserde/core/bits.hpp"
#include "exportserde/core/budget.hpp"
#include "exportserde/core/compiler.hpp"
#include "exportserde/core/function_ref.hpp"
#include "exportserde/core/names.hpp"
#include "exportserde/json/keys.hpp"
#include "exportserde/json/scanner.hpp"
#include "exportserde/json/value.hpp"
#include "exportserde/reflect/filling.hpp"
#include "exportserde/reflect/kinds.hpp"
#include "exportserde/reflect/options.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::json {

class Reader {
 public:
  /// A case of a union whose tag is `unit_tag` holds `[]` in the place of `true`.
  [[EXPORTSERDE_NOINLINE]] Reader(std::string_view text, const ReadOptions& options, std::string_view unit_tag = {})
      : in_(text, options.limits),
        listed_(options.ignored),
        budget_(options.limits, text.size(), Density::json),
        unit_tag_(unit_tag) {}

  template <class T>
  void read_document(T& out) {
    read(out);
    in_.expect_end();
  }

 private:
  using Names = std::span<const std::string_view>;

  /// A record that is being read.
  struct Members {
    Names names;
    std::span<const bool> required;
    const bool* seen;  ///< A flag for each name.
    const char* start;
  };

  static constexpr std::size_t no_field = ~std::size_t{0};

  struct Position {
    std::size_t found = no_field;  ///< The field whose key has just been read.
    std::size_t due = 0;           ///< The field after the one that has just been read.
    std::size_t count = 0;         ///< How many fields have been read.
  };

  template <class T>
  void read(T& out) {
    if constexpr (Stored<T>) {
      read_stored(out);
    } else if constexpr (std::is_same_v<T, bool>) {
      out = in_.boolean();
    } else if constexpr (Integer<T>) {
      out = in_.integer<T>();
    } else if constexpr (Enum<T>) {
      out = static_cast<T>(in_.integer<std::underlying_type_t<T>>());
    } else if constexpr (Real<T>) {
      out = read_real<T>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      read_string(out);
    } else if constexpr (std::is_same_v<T, Bytes>) {
      read_bytes(out);
    } else if constexpr (Optional<T>) {
      if (!in_.null()) {
        read(engage(out));
      } else if (out) {
        make_empty(out);
      }
    } else if constexpr (Boxed<T>) {
      charge(sizeof(*out));
      read(*out);
    } else if constexpr (List<T>) {
      read_list(out);
    } else if constexpr (Map<T>) {
      read_map(out);
    } else if constexpr (Record<T>) {
      read_record(out, FieldList<T>{});
    } else if constexpr (TaggedUnion<T>) {
      read_union(out, CaseList<T>{});
    } else if constexpr (std::is_same_v<T, Json>) {
      read_any(out);
    } else {
      reject_type<T>();
    }
  }

  template <class T>
  T read_real() {
    const char* const start = in_.position();
    const double value = in_.real();
    const auto narrowed = static_cast<T>(value);
    if (is_infinite(narrowed) && !is_infinite(value)) in_.fail_at(start, {"the number is too large for a float"});
    return narrowed;
  }

  [[EXPORTSERDE_NOINLINE]] void read_string(std::string& out) { assign(out, in_.string()); }

  template <class = void>
  void read_bytes(Bytes& out) {
    const char* const start = in_.position();
    std::optional<Bytes> bytes = decode_base64(in_.string());
    if (!bytes) in_.fail_at(start, {"the string is not base64"});
    out = std::move(*bytes);
  }

  template <class Item>
  [[EXPORTSERDE_NOINLINE]] void read_list(std::vector<Item>& out) {
    if (!out.empty()) make_empty(out);
    if (!open_items<'[', ']'>()) return;
    make_room(out, sizeof(Item) <= 128 ? 4 : 1);
    charge(out.capacity() * sizeof(Item));
    do {
      if (out.size() == out.capacity()) charge(out.size() * sizeof(Item));
      if constexpr (std::is_same_v<Item, bool>) {
        out.push_back(in_.boolean());
      } else {
        read(out.emplace_back());
      }
    } while (in_.more(']'));
  }

  template <class Value>
  [[EXPORTSERDE_NOINLINE]] void read_map(Dict<Value>& out) {
    constexpr std::size_t item_size = sizeof(typename Dict<Value>::value_type);
    if (!out.empty()) make_empty(out);
    if (!open_items<'{', '}'>()) return;
    charge(4 * item_size);
    [[maybe_unused]] std::conditional_t<Repeatable<Value>, RecentRecords, bool> recent{};
    do {
      if (out.size() >= 4) charge(2 * item_size);
      const char* const start = in_.position();
      const auto [item, is_new] = out.try_emplace(in_.key());
      if (!is_new) fail_duplicate(start, item->first);
      if constexpr (Repeatable<Value>) {
        read_or_repeat(item->second, recent);
      } else {
        read(item->second);
      }
    } while (in_.more('}'));
  }

  template <class T>
  void read_or_repeat(T& out, RecentRecords& recent) {
    const char* const start = in_.position();
    if (const RecentRecords::Item* known = recent.find(in_.ahead())) {
      in_.pass(known->source.size());
      charge(known->memory);
      out = *static_cast<const T*>(known->record);
    } else {
      const std::uint64_t left = budget_.left();
      read(out);
      recent.add({{start, in_.last_taken() + 1}, &out, static_cast<std::size_t>(left - budget_.left())});
    }
  }

  /// Each field is first expected after the one before it and with Python's spacing, which takes one comparison for its
  /// key. Whatever else comes goes through `next_field`, which all records share.
  template <class T, class... F>
  [[EXPORTSERDE_NOINLINE]] void read_record(T& out, Sequence<F...> /*fields*/) {
    std::array<bool, sizeof...(F)> seen{};
    const Members members{member_names<T>, required_members<T>, seen.data(), open_object()};
    Position at;
    do {
      ((comes_next(F::index, field_key<F>, at, seen.data()) ? read(F::of(out)) : void()), ...);
      if (at.count == sizeof...(F) && in_.close('}')) break;
      at.found = next_field(members, at.count == 0);
      at.due = no_field;
    } while (at.found != sizeof...(F));
    if constexpr (HasAfterRead<T>) blaming(members.start, [&] { out.after_read(); });
  }

  template <class F>
  static constexpr std::string_view field_key = key_text<F, F::index == 0>;

  /// Whether the value of this field comes next. If so, it counts as read.
  [[EXPORTSERDE_ALWAYS_INLINE]] bool comes_next(std::size_t index, std::string_view key, Position& at, bool* seen) {
    const bool is_due = at.due == index && !seen[index];
    if (at.found != index && !(is_due && in_.take_exactly(key))) return false;
    seen[index] = true;
    at.due = index + 1;
    ++at.count;
    return true;
  }

  /// Returns false if the container is empty, and so has ended.
  template <char Open, char Close>
  [[EXPORTSERDE_NOINLINE]] bool open_items() {
    in_.open(Open);
    return !in_.close(Close);
  }

  [[EXPORTSERDE_NOINLINE]] const char* open_object() {
    in_.open('{');
    return in_.last_taken();
  }

  /// Reads up to the value of the next known field and returns its index, or else ends the record.
  template <class = void>
  [[EXPORTSERDE_NOINLINE]] std::size_t next_field(const Members& members, bool is_first) {
    const std::size_t count = members.names.size();
    for (bool go = is_first ? !in_.close('}') : in_.more('}'); go; go = in_.more('}')) {
      const char* const start = in_.position();
      const std::string_view key = in_.key();
      const std::size_t index = position_of(members.names, key);
      if (index != count && members.seen[index]) fail_duplicate(start, key);
      if (index != count) return index;
      note_ignored(members.names, key);
      in_.skip_value();
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (members.required[i] && !members.seen[i])
        in_.fail_at(members.start, {"missing key ", quote(members.names[i])});
    }
    return count;
  }

  template <class T, class... C>
  [[EXPORTSERDE_NOINLINE]] void read_union(T& out, Sequence<C...> /*cases*/) {
    const char* const start = open_object();
    std::size_t index = 0;
    const bool is_expected = ((in_.take_exactly(key_text<C, true>) && (index = C::index, true)) || ...);
    if (!is_expected) index = read_tag(start, UnionAccess::names<T>);
    ((index == C::index ? read_held(C::emplace(out), C::name) : void()), ...);
    if (!in_.close('}') && in_.more('}')) fail_not_one_tag(start);
  }

  template <class T>
  void read_held(T& out, std::string_view /*tag*/) {
    read(out);
  }
  [[EXPORTSERDE_NOINLINE]] void read_held(bool& out, std::string_view tag) {
    if (tag != unit_tag_) return read(out);
    if (!in_.take_exactly("[]")) in_.fail_at(in_.position(), {"expected []"});
    out = true;
  }

  [[EXPORTSERDE_NOINLINE]] std::size_t read_tag(const char* start, Names names) {
    if (in_.peek() == '}') fail_not_one_tag(start);
    const std::string_view key = in_.key();
    const std::size_t index = position_of(names, key);
    if (index == names.size()) in_.fail_at(start, {"unknown tag ", quote(key)});
    return index;
  }

  template <class T>
  void read_stored(T& out) {
    using Form = typename StoredAs<T>::Type;
    if constexpr (HasTwoForms<T>) {
      if (in_.peek() == '{') return read_record(out, FieldList<T>{});
    }
    const char* const start = in_.position();
    Form stored{};
    read(stored);
    blaming(start, [&] { out = StoredAs<T>::load(std::move(stored)); });
  }

  template <std::same_as<Json> T>
  void read_any(T& out) {
    const char c = in_.peek();
    if (c == '{') {
      read((out = Json::Object()).template get<Json::Object>());
    } else if (c == '[') {
      read((out = Json::List()).template get<Json::List>());
    } else if (c == '"') {
      out = in_.string();
    } else if (c == 't' || c == 'f') {
      out = in_.boolean();
    } else if (in_.null()) {
      out = nullptr;
    } else if (in_.at_integer()) {
      out = in_.integer<std::int64_t>();
    } else {
      out = in_.real();
    }
  }

  /// Runs a step of the user's, and places its errors at the value that begins at `start`.
  void blaming(const char* start, FunctionRef<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      in_.fail_at(start, {error.path(), error.path().empty() ? "" : ": "}, error);
    }
  }

  void charge(std::size_t bytes) {
    if (!budget_.take(bytes)) [[unlikely]] {
      in_.fail_too_large(budget_, bytes);
    }
  }

  template <class = void>
  [[EXPORTSERDE_COLD]] void note_ignored(Names record, std::string_view key) {
    if (listed_ == nullptr || ignored_.size() == max_ignored_listed) return;
    if (ignored_.insert(concat({record.empty() ? "" : record.front(), ".", key}))) {
      listed_->push_back(in_.path_at(in_.position()));
    }
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_duplicate(const char* start, std::string_view key) const {
    in_.fail_at(start, {"duplicate key ", quote(key)});
  }
  [[noreturn, EXPORTSERDE_COLD]] void fail_not_one_tag(const char* start) const {
    in_.fail_at(start, {"a union must have exactly one key"});
  }

  Scanner in_;
  std::vector<std::string>* listed_;
  Budget budget_;
  NameSet ignored_;
  std::string_view unit_tag_;
};

}  // namespace detail::json

/// Reads any annotated type from JSON, in any key order and spacing, after an optional byte order mark.
/// Throws an `Error` with the path and offset of the first fault.
///
///     const auto device = from_json<Device>(R"({"type": "cuda", "index": 0})");
template <class T>
[[nodiscard]] T from_json(std::string_view text, const ReadOptions& options = {}) {
  T value{};
  detail::json::Reader(text, options).read_document(value);
  return value;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
