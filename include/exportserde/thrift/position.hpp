// Where a reader is in a Thrift document. It interprets tables that the reflection builds, so it is compiled once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/budget.hpp"
#include "exportserde/core/utf8.hpp"
#include "exportserde/reflect/filling.hpp"
#include "exportserde/reflect/options.hpp"
#include "exportserde/thrift/scanner.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::thrift {

/// The members of a record, or the cases of a union.
struct Members {
  std::string_view type;
  std::span<const std::string_view> names;
  std::span<const int> ids;
  std::span<const bool> required;
};

template <class T>
inline constexpr Members record_members{type_name<T>, member_names<T>, T::ids.values, required_members<T>};
template <class T>
inline constexpr Members union_members{{}, UnionAccess::names<T>, UnionAccess::ids<T>, {}};

/// It is at one value, whose wire type it knows. Each `open_` enters a container, and its `next_` moves to each part in
/// turn and then leaves it.
class Position {
 public:
  constexpr Position(ByteView bytes, const ReadOptions& options, CompactType root)
      : in_(bytes, options.limits),
        ignored_(options.ignored),
        budget_(options.limits, bytes.size(), Density::binary),
        wire_(root) {}

  [[nodiscard]] constexpr CompactType wire() const { return wire_; }
  [[noreturn]] void fail(Pieces message) const { in_.fail(message); }

  constexpr void expect_end() const {
    if (in_.remaining() != 0) fail({in_.remaining(), " bytes follow the end of the data"});
  }

  /// Gives an error the path of the place at which reading stopped.
  [[EXPORTSERDE_COLD]] void locate(Error& error) const {
    for (const Level* at = top_; at != levels_.data(); --at) {
      const Level& level = *at;
      if (!level.is_in_part) continue;
      if (level.members != nullptr) {
        error.prepend_path(level.members->names[level.index]);
      } else {
        error.prepend_path(level.is_map ? key_step(level.key) : index_step(level.index - 1));
      }
    }
  }

  constexpr void charge(std::size_t bytes) {
    if (!budget_.take(bytes)) fail_too_large(bytes);
  }

  // ---- Plain values

  /// A bool is in the header of its field, but follows in a container.
  [[EXPORTSERDE_NOINLINE]] constexpr bool boolean() {
    if (wire_ != CompactType::bool_false) expect(CompactType::boolean);
    return top_->members != nullptr ? wire_ == CompactType::boolean : in_.boolean();
  }

  constexpr unsigned byte() {
    expect(CompactType::i8);
    return in_.byte();
  }

  [[EXPORTSERDE_NOINLINE]] constexpr std::int64_t integer(CompactType expected) {
    expect(expected);
    return in_.zigzag();
  }

  [[EXPORTSERDE_NOINLINE]] constexpr double real() {
    expect(CompactType::real);
    return in_.real();
  }

  constexpr ByteView binary() {
    expect(CompactType::binary);
    return in_.binary();
  }

  [[EXPORTSERDE_NOINLINE]] std::string_view text() {
    const std::string_view text = text_of(binary());
    if (!is_ascii(text) && !is_utf8(text)) fail({"the string is not valid UTF-8"});
    return text;
  }

  // ---- Lists and maps

  /// Returns the number of items.
  [[EXPORTSERDE_NOINLINE]] constexpr std::size_t open_items(CompactType kind, std::size_t item_size) {
    expect(kind);
    const ContainerHeader header = kind == CompactType::map ? in_.map() : in_.list();
    charge(header.size * item_size);
    Level& level = enter(nullptr);
    level.items = header;
    level.is_map = kind == CompactType::map;
    return header.size;
  }

  [[EXPORTSERDE_NOINLINE]] constexpr bool next_item() {
    Level& level = *top_;
    if (level.index == level.items.size) return leave();
    ++level.index;
    if (level.is_map) {
      level.is_in_part = false;
      wire_ = level.items.key;
      level.key = text();
    }
    level.is_in_part = true;
    wire_ = level.items.item;
    return true;
  }

  [[nodiscard]] std::string_view key() const { return top_->key; }

  [[noreturn, EXPORTSERDE_COLD]] void fail_duplicate_key() {
    top_->is_in_part = false;
    fail({"duplicate key ", quote(key())});
  }

  // ---- Records that repeat

  struct Mark {
    std::string_view ahead;
    std::uint64_t memory_left;
  };
  [[nodiscard]] Mark mark() const { return {in_.ahead(), budget_.left()}; }

  void note_record(const Mark& start, const void* record, RecentRecords& recent) const {
    recent.add({start.ahead.substr(0, start.ahead.size() - in_.remaining()), record,
                static_cast<std::size_t>(start.memory_left - budget_.left())});
  }

  /// Passes over the next record if it is a recent one, and returns that.
  const void* take_repeated(RecentRecords& recent) {
    const RecentRecords::Item* known = recent.find(in_.ahead());
    if (known == nullptr) return nullptr;
    in_.pass(known->source.size());
    charge(known->memory);
    return known->record;
  }

  // ---- Records and unions

  [[EXPORTSERDE_NOINLINE]] constexpr void open_record(const Members& members) {
    expect(CompactType::record);
    enter(&members);
  }

  /// The index of the next known field, or at the end the number of members. `seen` has a flag for each.
  [[EXPORTSERDE_NOINLINE]] constexpr std::size_t next_field(std::span<bool> seen) {
    Level& level = *top_;
    // Writers keep the order of the members. While they do, no field can occur twice.
    const Members& members = *level.members;
    const int id = in_.near_id(level.field);
    std::size_t due = level.in_order;
    while (due < seen.size() && members.ids[due] != id && !members.required[due]) ++due;
    if (due < seen.size() && members.ids[due] == id) {
      level.field = {id, wire_ = static_cast<CompactType>(in_.byte() & 15U)};
      seen[due] = level.is_in_part = true;
      level.in_order = due + 1;
      return level.index = due;
    }
    if (due == seen.size() && in_.take_stop()) return leave(), due;
    return any_next_field(seen);
  }

  /// The index of the case that is held.
  [[EXPORTSERDE_NOINLINE]] constexpr std::size_t open_union(const Members& cases) {
    expect(CompactType::record);
    Level& level = enter(&cases);
    if (!next_member(level)) fail_not_one_field();
    if (!level.is_in_part) fail({"unknown union member with ID ", level.field.id});
    return level.index;
  }

  [[EXPORTSERDE_NOINLINE]] constexpr void close_union() {
    Level& level = *top_;
    if (!in_.take_stop()) {
      level.is_in_part = false;
      in_.next(level.field);
      fail_not_one_field();
    }
    leave();
  }

 private:
  /// A container that is open.
  struct Level {
    const Members* members = nullptr;  ///< Null for a list or a map.
    FieldHeader field{};
    ContainerHeader items{};
    std::size_t index = 0;     ///< Of the member; or the number of items that were begun.
    std::size_t in_order = 0;  ///< How many members have come, as long as none has come out of its turn.
    std::string_view key{};
    bool is_map = false;
    bool is_in_part = false;  ///< Whether a fault is in a member or an item, and not in the container itself.
  };

  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr Level& enter(const Members* members) {
    in_.enter();
    if (top_ == &levels_.back()) add_levels();
    Level& level = *++top_;
    level.members = members;
    level.field.id = 0;
    level.index = level.in_order = 0;
    level.is_in_part = false;
    return level;
  }

  [[EXPORTSERDE_NOINLINE]] constexpr void add_levels() {
    const std::size_t count = levels_.size();
    levels_.resize(2 * count);
    top_ = &levels_[count - 1];
  }

  constexpr bool leave() {
    in_.leave();
    --top_;
    return false;
  }

  [[EXPORTSERDE_ALWAYS_INLINE]] constexpr bool next_member(Level& level) {
    // Writers keep the order of the members, so the next one is tried first.
    const std::size_t likely = level.is_in_part ? level.index + 1 : 0;
    level.is_in_part = false;
    if (!in_.next(level.field)) return false;
    const std::span<const int> ids = level.members->ids;
    level.index = likely < ids.size() && ids[likely] == level.field.id ? likely : position_of(ids, level.field.id);
    level.is_in_part = level.index != ids.size();
    wire_ = level.field.wire;
    return true;
  }

  [[EXPORTSERDE_NOINLINE]] constexpr std::size_t any_next_field(std::span<bool> seen) {
    Level& level = *top_;
    const Members& members = *level.members;
    level.in_order = seen.size() + 1;
    while (next_member(level)) {
      if (level.index == seen.size()) {
        ignore(level);
      } else {
        if (std::exchange(seen[level.index], true)) fail({"the field occurs twice"});
        return level.index;
      }
    }
    for (std::size_t i = 0; i < seen.size(); ++i) {
      if (!seen[i] && members.required[i]) fail_missing(members, i);
    }
    leave();
    return seen.size();
  }

  constexpr void expect(CompactType expected) const {
    if (expected != wire_) fail_wire(expected);
  }

  [[EXPORTSERDE_NOINLINE]] constexpr void ignore(const Level& level) {
    in_.skip_field(level.field.wire);
    if (ignored_ != nullptr) note_ignored_field(*ignored_, level.members->type, level.field.id);
  }

  [[noreturn, EXPORTSERDE_COLD]] void fail_wire(CompactType expected) const {
    fail({"wrong wire type: expected ", wire_name(expected), ", found ", wire_name(wire_)});
  }
  [[noreturn, EXPORTSERDE_COLD]] void fail_missing(const Members& members, std::size_t index) const {
    fail({"missing field ", quote(members.names[index]), " with ID ", members.ids[index]});
  }
  [[noreturn, EXPORTSERDE_COLD]] void fail_not_one_field() const { fail({"a union must have exactly one field"}); }
  [[noreturn, EXPORTSERDE_COLD]] void fail_too_large(std::size_t wanted) const {
    in_.refuse(budget_.refusal("the data", wanted, in_.remaining()));
  }

  Scanner in_;
  std::vector<std::string>* ignored_;
  Budget budget_;
  CompactType wire_;
  std::vector<Level> levels_{16};  ///< The first stands for the document.
  Level* top_ = levels_.data();
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::thrift
