// Running a pickle's opcodes into a graph of plain cells. Nothing is imported and nothing is called.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/bits.hpp"
#include "exportserde/core/budget.hpp"
#include "exportserde/core/bytes.hpp"
#include "exportserde/core/error.hpp"
#include "exportserde/pickle/opcodes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle {

enum class Kind : std::uint8_t {
  none,
  boolean,
  integer,
  big_integer,
  real,
  text,
  bytes,
  tuple,
  list,
  dict,
  global,
  persistent,
  call,
  new_object
};

/// One object. Cells refer to each other freely, so they may be shared or form a cycle.
struct Cell {
  Kind kind = Kind::none;
  std::int64_t number = 0;       ///< A bool, an integer, or the bits of a float.
  std::string_view text{};       ///< A string, bytes, a big integer, or the name of a global.
  std::string_view module{};     ///< Of a global.
  std::vector<Cell*> items{};    ///< Of a tuple, or appended to a list or an object.
  std::vector<Cell*> entries{};  ///< Keys and values in turn.
  Cell* callable = nullptr;
  Cell* args = nullptr;  ///< The tuple of a call or of a persistent ID.
  Cell* state = nullptr;
};

/// Counts the memory that a pickle of `size` bytes takes.
class PickleBudget {
 public:
  PickleBudget(const Limits& limits, std::size_t size, Budget::Scope scope = Budget::Scope::document)
      : budget_(limits, size, Density::pickle, scope), size_(size) {}

  [[nodiscard]] bool take(std::size_t bytes) { return budget_.take(bytes); }

  void charge(std::size_t bytes) {
    if (!take(bytes)) refuse(bytes);
  }

  [[noreturn, EXPORTSERDE_COLD]] void refuse(std::uint64_t wanted) const {
    throw budget_.refusal("the pickle", wanted, size_);
  }

 private:
  Budget budget_;
  std::size_t size_;
};

template <class = void>
class Machine {
 public:
  Machine(ByteView pickle, PickleBudget& budget) : rest_(pickle), size_(pickle.size()), budget_(&budget) {}

  /// The root object. Cells live as long as the machine, and their texts as long as the pickle.
  const Cell& run() {
    std::size_t start = 0;
    try {
      for (Op op{}; (op = number<Op>()) != Op::stop; start = offset()) {
        const bool is_framed = start < frame_end_;
        step(op);
        // Python's two unpicklers differ in what they read next after either of these.
        if (is_framed && (op == Op::frame || offset() > frame_end_)) damaged("an opcode crosses the end of its frame");
      }
      if (offset() < frame_end_) damaged("it ends within a frame");
      return *pop();
    } catch (const Error& error) {
      fail_again(error, {}, {}, start);
    }
  }

  /// Every object that was made, whether or not the root holds it.
  [[nodiscard]] const std::deque<Cell>& cells() const { return cells_; }

  /// How many bytes have been read.
  [[nodiscard]] std::size_t offset() const { return size_ - rest_.size(); }

 private:
  void step(Op op) {
    switch (op) {
      case Op::protocol: take(1); break;
      case Op::frame: open_frame(); break;
      case Op::mark: open_mark(); break;
      case Op::pop: pop(); break;
      case Op::pop_mark: pop_marked(); break;

      case Op::none: push({}); break;
      case Op::new_true: push({Kind::boolean, 1}); break;
      case Op::new_false: push({Kind::boolean, 0}); break;
      case Op::int1: push({Kind::integer, number<std::uint8_t>()}); break;
      case Op::int2: push({Kind::integer, number<std::uint16_t>()}); break;
      case Op::int4: push({Kind::integer, number<std::int32_t>()}); break;
      case Op::long1: push_long(sized<std::uint8_t>()); break;
      case Op::long4: push_long(sized<std::uint32_t>()); break;
      case Op::real: push({Kind::real, static_cast<std::int64_t>(byte_swapped(number<std::uint64_t>()))}); break;
      case Op::text1: push_text(sized<std::uint8_t>()); break;
      case Op::text4: push_text(sized<std::uint32_t>()); break;
      case Op::text8: push_text(sized<std::uint64_t>()); break;
      case Op::bytes1: push({.kind = Kind::bytes, .text = sized<std::uint8_t>()}); break;
      case Op::bytes4: push({.kind = Kind::bytes, .text = sized<std::uint32_t>()}); break;
      case Op::bytes8: push({.kind = Kind::bytes, .text = sized<std::uint64_t>()}); break;

      case Op::empty_list: push({Kind::list}); break;
      case Op::empty_dict: push({Kind::dict}); break;
      case Op::empty_tuple: push({Kind::tuple}); break;
      case Op::tuple1: push({.kind = Kind::tuple, .items = pop_many(1)}); break;
      case Op::tuple2: push({.kind = Kind::tuple, .items = pop_many(2)}); break;
      case Op::tuple3: push({.kind = Kind::tuple, .items = pop_many(3)}); break;
      case Op::tuple: push({.kind = Kind::tuple, .items = pop_marked()}); break;
      case Op::append: add_to(Kind::list, pop_many(1)); break;
      case Op::appends: add_to(Kind::list, pop_marked()); break;
      case Op::set_item: add_to(Kind::dict, pop_many(2)); break;
      case Op::set_items: add_to(Kind::dict, pop_marked()); break;

      case Op::global: read_global(); break;
      case Op::stack_global: pop_global(); break;
      case Op::persistent_id: push({.kind = Kind::persistent, .args = pop_a(Kind::tuple, "a tuple")}); break;
      case Op::reduce: push_object(Kind::call); break;
      case Op::new_object: push_object(Kind::new_object); break;
      case Op::build: set_state(); break;

      case Op::put1: remember(number<std::uint8_t>()); break;
      case Op::put4: remember(number<std::uint32_t>()); break;
      case Op::memoize: remember(memo_.size()); break;
      case Op::get1: recall(number<std::uint8_t>()); break;
      case Op::get4: recall(number<std::uint32_t>()); break;
      default: fail(ErrorCode::unsupported, {"unknown pickle opcode ", static_cast<unsigned>(op)});
    }
  }

  [[noreturn, EXPORTSERDE_COLD]] static void damaged(std::string_view cause) {
    fail(ErrorCode::malformed, {"the pickle is damaged: ", cause});
  }

  [[EXPORTSERDE_NOINLINE]] std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) damaged("it is truncated");
    return text_of(std::exchange(rest_, rest_.subspan(count)).first(count));
  }
  template <class Number>
  Number number() {
    return load_le<Number>(take(sizeof(Number)).data());
  }
  template <class Length>
  std::string_view sized() {
    return take(number<Length>());
  }
  std::string_view line() {
    const std::string_view text = take(text_of(rest_).find('\n'));
    take(1);
    if (!is_utf8(text)) damaged("a name is not valid UTF-8");
    return text;
  }

  [[EXPORTSERDE_NOINLINE]] void push(Cell&& cell) {
    budget_->charge(sizeof(Cell) + 4 * sizeof(void*));
    stack_.push_back(&cells_.emplace_back(std::move(cell)));
  }
  [[nodiscard]] std::size_t available() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }
  Cell& top() {
    if (available() == 0) damaged("the stack is empty");
    return *stack_.back();
  }
  Cell* pop() {
    Cell* const cell = &top();
    stack_.pop_back();
    return cell;
  }
  Cell* pop_a(Kind kind, std::string_view name) {
    if (top().kind != kind) damaged(concat({"expected ", name}));
    return pop();
  }
  std::vector<Cell*> pop_many(std::size_t count) {
    if (available() < count) damaged("the stack is empty");
    std::vector<Cell*> cells(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return cells;
  }
  void open_frame() {
    const auto size = number<std::uint64_t>();
    if (size > rest_.size()) damaged("it is truncated");
    frame_end_ = offset() + size;
  }
  void open_mark() {
    budget_->charge(2 * sizeof(std::size_t));
    marks_.push_back(stack_.size());
  }
  std::vector<Cell*> pop_marked() {
    if (marks_.empty()) damaged("a mark is missing");
    std::vector<Cell*> cells = pop_many(available());
    marks_.pop_back();
    return cells;
  }

  void push_text(std::string_view text) {
    if (!is_utf8(text)) damaged("a string is not valid UTF-8");
    push({.kind = Kind::text, .text = text});
  }
  void push_long(std::string_view digits) {
    if (digits.size() > 8) return push({.kind = Kind::big_integer, .text = digits});
    std::int64_t value = !digits.empty() && static_cast<signed char>(digits.back()) < 0 ? -1 : 0;
    std::memcpy(&value, digits.data(), digits.size());
    push({Kind::integer, value});
  }
  void read_global() {
    const std::string_view module = line();
    push({.kind = Kind::global, .text = line(), .module = module});
  }
  void pop_global() {
    const std::string_view name = pop_a(Kind::text, "a name")->text;
    push({.kind = Kind::global, .text = name, .module = pop_a(Kind::text, "a module")->text});
  }
  void push_object(Kind kind) {
    Cell* const args = pop_a(Kind::tuple, "a tuple of arguments");
    push({.kind = kind, .callable = pop(), .args = args});
  }

  static bool is_object(const Cell& cell) { return cell.kind == Kind::call || cell.kind == Kind::new_object; }

  void add_to(Kind container, const std::vector<Cell*>& cells) {
    Cell& target = top();
    if (target.kind != container && !is_object(target)) damaged("items are added to something that takes none");
    if (container == Kind::dict && cells.size() % 2 != 0) damaged("a key has no value");
    std::vector<Cell*>& list = container == Kind::dict ? target.entries : target.items;
    list.insert(list.end(), cells.begin(), cells.end());
  }
  void set_state() {
    Cell* const state = pop();
    if (!is_object(top()) || top().state != nullptr) damaged("a state is set on something that takes none");
    top().state = state;
  }

  void remember(std::size_t slot) {
    budget_->charge(8 * sizeof(void*));
    memo_[slot] = &top();
  }
  void recall(std::size_t slot) {
    const auto found = memo_.find(slot);
    if (found == memo_.end()) damaged("it refers to an object that it has not stored");
    budget_->charge(4 * sizeof(void*));
    stack_.push_back(found->second);
  }

  ByteView rest_;
  std::size_t size_;
  std::size_t frame_end_ = 0;
  PickleBudget* budget_;
  std::deque<Cell> cells_;
  std::vector<Cell*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::size_t, Cell*> memo_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle
