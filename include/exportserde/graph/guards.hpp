// What a program asks of the sizes of its inputs beyond their shapes and ranges.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/union_find.hpp"
#include "exportserde/graph/api.hpp"
#include "exportserde/graph/guard_sources.hpp"
#include "exportserde/symbolic/decide.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// What an assertion says. PyTorch's own message only repeats the condition in its symbols, and counts as none.
inline std::string_view assertion_message(const Call& call) {
  const bool has_text = call.arguments.size() > 1 && call[1].argument->is(as_string);
  const std::string_view text = has_text ? call[1].as<std::string_view>() : "";
  return text.starts_with("Runtime assertion failed") ? "" : text;
}

/// Translates the guards and the assertions of a program into conditions on the symbols of its inputs.
template <class = void>
class GuardReader {
 public:
  explicit GuardReader(const ResolvedModel& model) : model_(&model) {
    for (std::size_t position = 0; const Port& input : model.inputs()) add_input(input, position++);
  }

  /// The symbols of the inputs, in order, each with its position.
  [[nodiscard]] const Dict<std::size_t>& symbols() const { return symbols_; }

  /// Those that may bear on a dynamic size, each once.
  std::vector<Guard> run() {
    if (symbols_.empty()) return {};
    for (const std::string& text : model_->model().program.guards_code) add_guard(text);
    add_assertions(model_->graph());
    return std::move(guards_);
  }

 private:
  /// An input, or one of its sizes or strides. One that is no number has no value.
  struct Source {
    std::optional<Expr> value{};
    bool is_dynamic = false;
  };

  void add_input(const Port& input, std::size_t position) {
    const std::vector<std::string> spellings = guard_spellings(model_->model().program, input, position);
    const auto add = [&](std::string_view part, const std::optional<Expr>& value) {
      const Source source{value, value && has_symbol_in(*value, symbols_)};
      for (const std::string& spelling : spellings) sources_[concat({spelling, part})] = source;
    };
    const auto add_size = [&](std::string_view part, const Expr& size) {
      for_each_symbol(size, [&](const std::string& name) {
        if (const auto [item, is_new] = symbols_.try_emplace(name); is_new) item->second = symbols_.size();
      });
      add(part, size);
    };
    if (input.value == nullptr) return add("", literal(*input.argument));
    if (input.value->kind == ValueKind::object) return;
    if (input.value->kind != ValueKind::tensor) {
      has_number_input_ = true;
      return add_size("", input.value->expr);
    }
    for (std::size_t i = 0; const Expr& size : input.value->shape) add_size(concat({".size()[", i++, "]"}), size);
    for (std::size_t i = 0; const SymInt& stride : input.value->meta->strides)
      add(concat({".stride()[", i++, "]"}), parsed(stride));
    add(".storage_offset()", parsed(input.value->meta->storage_offset));
  }

  static std::optional<Expr> literal(const Argument& argument) {
    if (argument.is(as_int)) return argument.get(as_int);
    if (argument.is(as_float)) return Expr::real(argument.get(as_float));
    return argument.is(as_bool) ? std::optional(Expr::boolean(argument.get(as_bool))) : std::nullopt;
  }

  /// `resolve` does not read strides, so they need not parse.
  static std::optional<Expr> parsed(const SymInt& stride) {
    try {
      return to_expr(stride);
    } catch (const Error&) {
      return {};
    }
  }

  void add(const std::string& text, std::optional<Expr> condition, std::string_view message = {}) {
    if (seen_.insert(text)) guards_.push_back({text, std::move(condition), std::string(message)});
  }

  void add_guard(const std::string& text) {
    try {
      const Expr guard = parse_guard(text);
      Dict<Expr> values;
      bool is_understood = true;
      bool may_bear = false;
      for_each_symbol(guard, [&](const std::string& name) {
        const Source* source = find_guard_source(sources_, name);
        may_bear = may_bear || (source != nullptr ? source->is_dynamic : may_name_size(name));
        is_understood = is_understood && source != nullptr && source->value;
        if (is_understood) values[name] = *source->value;
      });
      if (may_bear) add(text, is_understood ? std::optional(substitute(guard, values)) : std::nullopt);
    } catch (const Error&) {
      if (may_name_size(text)) add(text, {});
    }
  }

  /// For text that is not understood.
  [[nodiscard]] bool may_name_size(std::string_view text) const {
    const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
    return has_number_input_ || has("size") || has("shape") || has("numel") || has("len(");
  }

  /// An assertion in a branch or a loop need not be reached, so only blocks that always run are entered.
  void add_assertions(const ResolvedGraph& graph) {
    for (const Call& call : graph.calls()) {
      if (call.op.starts_with("higher_order.wrap_with_")) {
        for (const Operand& operand : call.arguments) {
          if (operand.subgraph != nullptr) add_assertions(*operand.subgraph);
        }
      }
      const Value* asserted = asserted_by(call);
      if (asserted == nullptr || !asserted_.insert(asserted).second) continue;
      if (is_bound(asserted->expr, symbols_) && has_symbol_in(asserted->expr, symbols_))
        add(to_string(asserted->expr), asserted->expr, assertion_message(call));
    }
  }

  /// The symbolic truth value that a call asserts, or null. Early releases wrap it in a tensor first.
  static const Value* asserted_by(const Call& call) {
    const auto first_value = [](const Call& user) {
      return !user.arguments.empty() && user.arguments[0].is_value() ? &user.arguments[0].value() : nullptr;
    };
    if (!call.op.starts_with("aten._assert_scalar.") && !call.op.starts_with("aten._assert_async.")) return nullptr;
    const Value* value = first_value(call);
    if (value != nullptr && value->producer != nullptr && value->producer->op == "aten.scalar_tensor.default")
      value = first_value(*value->producer);
    return value != nullptr && value->kind == ValueKind::sym_bool ? value : nullptr;
  }

  const ResolvedModel* model_;
  Dict<Source> sources_;  ///< By their names in guards.
  Dict<std::size_t> symbols_;
  bool has_number_input_ = false;
  NameSet seen_;
  std::set<const Value*> asserted_;
  std::vector<Guard> guards_;
};

/// Finds the symbols that guards make equal.
template <class = void>
class GuardAnalysis {
 public:
  explicit GuardAnalysis(const ResolvedModel& model) : reader_(model) {}

  /// With every guard that may bear on a dynamic size, whether or not it narrows one.
  InputGuards run() {
    InputGuards result{.narrowing = reader_.run()};
    for (Guard& guard : result.narrowing) {
      if (guard.condition && !can_afford(*guard.condition)) guard.condition.reset();
      if (guard.condition) join_equals(simplify(*guard.condition));
    }
    for (const auto& item : reader_.symbols()) {
      if (const std::string first = equal_.root(item.first); first != item.first)
        result.equal_symbols[item.first] = Expr::symbol(first);
    }
    return result;
  }

 private:
  /// A short guard can name a long size many times, so the work on all of them together has a limit.
  bool can_afford(const Expr& condition) {
    if (condition.node_count() > nodes_left_) return false;
    nodes_left_ -= condition.node_count();
    return true;
  }

  /// Finds `s0 == s1`, also where it is written as `2*s0 + 1 == 2*s1 + 1` or is one part of an `and`.
  void join_equals(const Expr& condition) {
    if (condition.kind() == ExprKind::logical_and) {
      for (const Expr& part : condition.operands()) join_equals(part);
    }
    if (condition.kind() != ExprKind::equal) return;
    const std::optional<Linear> a = linear_form(condition.operands()[0]);
    const std::optional<Linear> b = linear_form(condition.operands()[1]);
    if (!a || !b || a->slope != b->slope || a->offset != b->offset) return;
    const Dict<std::size_t>& positions = reader_.symbols();
    if (!positions.contains(a->symbol.name()) || !positions.contains(b->symbol.name())) return;
    std::string earlier = equal_.root(a->symbol.name());
    std::string later = equal_.root(b->symbol.name());
    if (positions.at(later) < positions.at(earlier)) std::swap(earlier, later);
    equal_.join(earlier, later);
  }

  GuardReader<> reader_;
  UnionFind<bool> equal_;  ///< The root of equal symbols is the one that the inputs have first.
  std::size_t nodes_left_ = 100'000;
};

/// The first of several equal symbols is in the ranges of them all.
template <class = void>
Dict<RangeConstraint> joined_ranges(Dict<RangeConstraint> ranges, const Dict<Expr>& equal_symbols) {
  for (const auto& [name, first] : equal_symbols) {
    const RangeConstraint added = ranges[name];
    RangeConstraint& range = ranges[first.name()];
    range.min_val = (std::max)(range.min_val, added.min_val);
    if (added.max_val) range.max_val = (std::min)(range.max_val.value_or(*added.max_val), *added.max_val);
  }
  return ranges;
}

/// Unlike `decide`, this takes a minimum of 1 or 2 as it is written.
template <class = void>
bool follows_from_ranges(const Expr& condition, const Dict<RangeConstraint>& ranges) {
  try {
    Prover<> prover(ranges);
    NameSet assumed;
    for_each_symbol(condition, [&](const std::string& name) {
      const RangeConstraint* range = ranges.find(name);
      if (range != nullptr && range->min_val > 0 && assumed.insert(name))
        prover.assume_at_least(Expr::symbol(name), *range->min_val);
    });
    return prover.decide(condition) == Truth::yes;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace detail

template <class>
InputGuards input_guards(const ResolvedModel& model) {
  InputGuards guards = detail::GuardAnalysis<>(model).run();
  const auto ranges = detail::joined_ranges(model.model().program.range_constraints, guards.equal_symbols);
  std::erase_if(guards.narrowing, [&](const Guard& guard) {
    return guard.condition && detail::follows_from_ranges(substitute(*guard.condition, guards.equal_symbols), ranges);
  });
  return guards;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
