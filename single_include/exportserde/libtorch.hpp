// Generated from include/ by tools/scripts/amalgamate.py. Do not edit.
//
// MIT License
//
// Copyright (c) 2026 The exportserde authors
//
// Permission is hereby granted, free of charge, to any person obtaining a copy
// of this software and associated documentation files (the "Software"), to deal
// in the Software without restriction, including without limitation the rights
// to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
// copies of the Software, and to permit persons to whom the Software is
// furnished to do so, subject to the following conditions:
//
// The above copyright notice and this permission notice shall be included in all
// copies or substantial portions of the Software.
//
// THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
// IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
// FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
// AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
// LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
// OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
// SOFTWARE.
#ifndef EXPORTSERDE_LIBTORCH_HEADER
#define EXPORTSERDE_LIBTORCH_HEADER
#include "../exportserde.hpp"
#ifdef EXPORTSERDE_VERSION  // Otherwise the compiler lacks C++20, and has said so.

// ---- exportserde/libtorch/load.hpp
// Making a module from a file or from a model.

#include <torch/csrc/jit/serialization/pickle.h>

#include <algorithm>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>

// ---- exportserde/libtorch/module.hpp
// The module that runs a program, with the members of `torch::jit::Module` that make sense for one.

#include <c10/core/InferenceMode.h>
#include <unordered_set>

#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <vector>

// ---- exportserde/libtorch/bound_model.hpp
// A program that is ready to run. It holds no weights, and never changes.

#include <span>

// ---- exportserde/libtorch/binder.hpp
// Binding each call of a graph to its kernel.

// ---- exportserde/libtorch/feeds.hpp
// From the arguments of a graph to their feeds.

#include <cstdint>

// ---- exportserde/libtorch/bound_graph.hpp
// A graph whose calls are bound to their kernels, and running it.

#include <functional>
#include <limits>

// ---- exportserde/libtorch/values.hpp
// The schema's values as libtorch's, and Python's conversions of arguments.

#include <ATen/ScalarOps.h>
#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>

#include <array>

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

using c10::IValue;
using IValues = std::vector<IValue>;

inline c10::ScalarType in_libtorch(ScalarType dtype) {
  using enum c10::ScalarType;
  constexpr std::array in_order_of_dtypes{Byte,
                                          Char,
                                          Short,
                                          Int,
                                          Long,
                                          Half,
                                          Float,
                                          Double,
                                          ComplexHalf,
                                          ComplexFloat,
                                          ComplexDouble,
                                          Bool,
                                          BFloat16,
                                          UInt16,
                                          Float8_e4m3fn,
                                          Float8_e5m2,
                                          Float8_e4m3fnuz,
                                          Float8_e5m2fnuz,
                                          Float8_e8m0fnu,
                                          UInt32,
                                          UInt64};
  static_assert(in_order_of_dtypes.size() == dtypes.size());
  return in_order_of_dtypes[static_cast<std::size_t>(&dtype_info(dtype) - dtypes.data())];
}

inline c10::Layout in_libtorch(Layout layout) {
  using enum c10::Layout;
  constexpr std::array from_one{Sparse, SparseCsr, SparseCsc, SparseBsr, SparseBsc, Mkldnn, Strided};
  const std::size_t index = static_cast<std::size_t>(layout) - 1;
  if (index >= from_one.size()) unsupported({"unknown layout ", static_cast<int>(layout)});
  return from_one[index];
}

inline c10::MemoryFormat in_libtorch(MemoryFormat format) {
  using enum c10::MemoryFormat;
  constexpr std::array from_one{Contiguous, ChannelsLast, ChannelsLast3d, Preserve};
  const std::size_t index = static_cast<std::size_t>(format) - 1;
  if (index >= from_one.size()) unsupported({"unknown memory format ", static_cast<int>(format)});
  return from_one[index];
}

inline c10::Device in_libtorch(const Device& device) { return {to_string(device)}; }

/// Runs `work`, and throws an `Error` in the place of libtorch's. Running out of memory keeps its own type.
template <class Work>
decltype(auto) with_our_errors(Work work) {
  try {
    return work();
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::Error& error) {
    fail(ErrorCode::invalid_argument, {error.what_without_backtrace()});
  } catch (const std::runtime_error& error) {
    fail(ErrorCode::invalid_argument, {error.what()});
  } catch (const std::logic_error& error) {
    fail(ErrorCode::invalid_argument, {error.what()});
  }
}

/// What a value is, for a message.
inline std::string described(const IValue& value) {
  if (value.isTensor()) return value.toTensor().defined() ? "a tensor" : "an undefined tensor";
  if (value.isTuple()) return concat({"a tuple of ", value.toTupleRef().size()});
  if (value.isList()) return concat({"a list of ", value.toListRef().size()});
  if (value.isGenericDict()) return "a dict";
  if (value.isString()) return quote(value.toStringRef());
  return value.isScalar() || value.isNone() ? c10::str(value) : value.tagKind();
}

/// A number, or the one element of a tensor.
inline c10::Scalar scalar_of(const IValue& value) {
  return value.isTensor() ? value.toTensor().item() : value.toScalar();
}

/// The value as a parameter of this type gets it from Python. A number in the place of a tensor is wrapped, and so
/// does not widen the dtype of a result.
inline IValue converted(IValue value, const c10::Type& type) {
  switch (type.kind()) {
    case c10::TypeKind::TensorType:
      if (value.isNone()) return at::Tensor();
      return value.isScalar() ? at::native::wrapped_scalar_tensor(value.toScalar()) : std::move(value);
    case c10::TypeKind::IntType: return value.isDouble() ? std::move(value) : scalar_of(value).toLong();
    case c10::TypeKind::FloatType: return scalar_of(value).toDouble();
    case c10::TypeKind::BoolType: return scalar_of(value).toBool();
    case c10::TypeKind::ComplexType: return scalar_of(value).toComplexDouble();
    case c10::TypeKind::NumberType: return scalar_of(value);
    case c10::TypeKind::DeviceObjType: return value.isString() ? c10::Device(value.toStringRef()) : std::move(value);
    default: return value;
  }
}

inline Shape numbers_on(const IValues& stack) {
  Shape numbers;
  for (const IValue& each : stack)
    numbers.push_back(each.isInt()    ? Expr(each.toInt())
                      : each.isBool() ? Expr::boolean(each.toBool())
                                      : Expr::real(each.toDouble()));
  return numbers;
}

/// Python's arithmetic on `count` numbers, which it takes from the stack.
inline auto arithmetic(std::string_view op, std::size_t count) {
  SymbolValues unset;
  Shape symbols;
  while (symbols.size() < count)
    symbols.push_back(Expr::symbol(unset.try_emplace(concat({"n", symbols.size()})).first->first));
  const auto common = count != 2             ? nullptr
                      : op == "operator.add" ? checked_add
                      : op == "operator.mul" ? checked_multiply
                                             : nullptr;
  return [op, unset, common, formula = size_arithmetic(op, symbols)](IValues& stack) {
    const auto on_integers = [&] {
      if (common != nullptr) return SymExprHint(as_int, common(stack[0].toInt(), stack[1].toInt()));
      SymbolValues values = unset;
      for (std::size_t i = 0; auto& item : values) item.second = stack[i++].toInt();
      return evaluate(formula, values);
    };
    const SymExprHint result =
        std::ranges::all_of(stack, &IValue::isInt) ? on_integers() : evaluate(size_arithmetic(op, numbers_on(stack)));
    stack.resize(1);
    stack[0] = result.is(as_int)    ? IValue(result.get(as_int))
               : result.is(as_bool) ? IValue(result.get(as_bool))
                                    : IValue(result.get(as_float));
  };
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// Where an argument of a call comes from.
struct Feed {
  enum class From : std::uint8_t { constant, weight, slot, last_use_of_slot, items };
  From from = From::constant;
  bool is_tensor = false;
  IValue constant{};
  std::size_t index = 0;  ///< Of the weight or the slot.
  std::vector<Feed> items{};
  c10::TypePtr type{};  ///< Of the items, or what a value must be converted to, if anything.
};

inline Feed constant_feed(IValue value) { return {.constant = std::move(value)}; }
inline Feed slot_feed(std::size_t slot) { return {.from = Feed::From::slot, .index = slot}; }
inline Feed list_feed(std::vector<Feed> items) {
  return {.from = Feed::From::items, .items = std::move(items), .type = c10::AnyType::get()};
}

/// Replaces its arguments, which are all that the stack holds, by its results.
using StackKernel = std::function<void(IValues&)>;

/// Where the items of a stack go, with lists spread out.
using Targets = std::vector<std::size_t>;
inline constexpr std::size_t nowhere = (std::numeric_limits<std::size_t>::max)();

struct BoundCall {
  StackKernel kernel{};
  std::vector<Feed> arguments{};
  Targets results{};
  const Call* origin = nullptr;  ///< Null for a write that the signature declares.
};

struct BoundGraph {
  std::size_t slot_count = 0;
  Targets inputs{};
  std::vector<BoundCall> calls{};
  std::vector<Feed> outputs{};
};

/// The values of one run of a graph.
class Activation {
 public:
  explicit Activation(std::size_t slot_count = 0, std::span<const IValue> weights = {})
      : slots_(slot_count), weights_(weights) {}

  IValue take(const Feed& feed) {
    switch (feed.from) {
      case Feed::From::constant: return feed.constant;
      case Feed::From::items: return list(feed);
      default: return feed.type ? converted(stored(feed), *feed.type) : stored(feed);
    }
  }

  /// Empties the stack. As in Python, a list may be of another length than at export while each item that is used
  /// exists.
  void store(IValues& stack, const Targets& targets) {
    std::size_t next = 0;
    for (IValue& value : stack) {
      if (!value.isList()) {
        keep(std::move(value), targets, next++);
        continue;
      }
      for (const IValue& item : value.toListRef()) keep(item, targets, next++);
      if (&value == &stack.back()) break;
      if (!fits(stack, targets))
        fail(ErrorCode::invalid_argument, {"a list among its results has another length than at export"});
    }
    for (; next < targets.size(); ++next) {
      if (targets[next] != nowhere) fail(ErrorCode::invalid_argument, {"it gives no result ", next});
    }
    stack.clear();
  }

 private:
  IValue stored(const Feed& feed) {
    if (feed.from == Feed::From::weight) return weights_[feed.index];
    if (feed.from == Feed::From::slot) return slots_[feed.index];
    return std::move(slots_[feed.index]);
  }

  IValue list(const Feed& feed) {
    c10::impl::GenericList items(feed.type);
    items.reserve(feed.items.size());
    for (const Feed& item : feed.items) items.push_back(take(item));
    return items;
  }

  void keep(IValue value, const Targets& targets, std::size_t position) {
    if (position < targets.size() && targets[position] != nowhere) slots_[targets[position]] = std::move(value);
  }

  static bool fits(const IValues& stack, const Targets& targets) {
    std::size_t count = 0;
    for (const IValue& value : stack) count += value.isList() ? value.toListRef().size() : 1;
    return count == targets.size();
  }

  IValues slots_;
  std::span<const IValue> weights_;
};

/// Runs `work`, and names the call, its module and its line of source in any error.
template <class Work>
void at_call(const Call* call, Work work) {
  try {
    with_our_errors(work);
  } catch (const Error& error) {
    if (call == nullptr) fail_again(error, {"cannot write to a buffer or an input: "});
    const std::string module = call->module_path();
    const std::optional<SourceLocation> source = call->source();
    const bool checks_value = call->op == "aten._assert_tensor_metadata.default" && (*call)[0].is_value();
    fail_again(
        error,
        {call->op, " (", checks_value ? "of " + quote((*call)[0].value().name) : std::string(call->name()),
         module.empty() ? "" : " in ", module, source ? concat({" at ", source->file, ":", source->line}) : "", "): "});
  }
}

/// Replaces the inputs, which are all that the stack holds, by the outputs.
inline void run(const BoundGraph& graph, IValues& stack, std::span<const IValue> weights = {}) {
  if (stack.size() != graph.inputs.size())
    fail(ErrorCode::malformed, {"a graph takes ", graph.inputs.size(), " operands, not ", stack.size()});
  Activation values(graph.slot_count, weights);
  values.store(stack, graph.inputs);
  for (const BoundCall& call : graph.calls) {
    at_call(call.origin, [&] {
      for (const Feed& feed : call.arguments) stack.push_back(values.take(feed));
      call.kernel(stack);
      values.store(stack, call.results);
    });
  }
  for (const Feed& feed : graph.outputs) stack.push_back(values.take(feed));
}

/// Marks the last use of each slot, which then hands its value over, and drops the results that nothing uses.
inline void free_early(BoundGraph& graph) {
  std::vector<bool> is_needed(graph.slot_count);
  const auto mark = [&](const auto& self, std::vector<Feed>& feeds) -> void {
    for (auto feed = feeds.rbegin(); feed != feeds.rend(); ++feed) {
      self(self, feed->items);
      if (feed->from != Feed::From::slot || is_needed[feed->index]) continue;
      is_needed[feed->index] = true;
      feed->from = Feed::From::last_use_of_slot;
    }
  };
  const auto drop_unused = [&](Targets& targets) {
    for (std::size_t& slot : targets) slot = slot != nowhere && is_needed[slot] ? slot : nowhere;
  };
  mark(mark, graph.outputs);
  for (auto call = graph.calls.rbegin(); call != graph.calls.rend(); ++call) {
    drop_unused(call->results);
    mark(mark, call->arguments);
  }
  drop_unused(graph.inputs);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// Each value of a graph has the slot of its index, unless it is told to come from elsewhere.
class Feeds {
 public:
  explicit Feeds(const ResolvedGraph& graph) : graph_(&graph) {
    for (const Value& value : graph.values()) places_.emplace_back(Feed::From::slot, value.index);
  }

  void take_from_weight(const Value& value, std::size_t index) { places_[value.index] = {Feed::From::weight, index}; }
  void take_as(const Value& value, const Value& other) { places_[value.index] = places_[other.index]; }

  Feed operator()(const Value& value) const {
    return {.from = places_[value.index].first,
            .is_tensor = value.kind == ValueKind::tensor,
            .index = places_[value.index].second};
  }

  Feed operator()(const Argument& argument) const {
    Feed feed;
    if (!argument.is(as_none))
      with_case<Argument>(held_index(argument), [&](auto held) { feed = of(held.of(argument)); });
    return feed;
  }

 private:
  [[nodiscard]] Feed named(const std::string& name) const { return (*this)(graph_->value(name)); }

  template <class Part>
  [[nodiscard]] Feed of(const Part& part) const {
    if constexpr (OneOf<Part, bool, std::int64_t, double, std::string>) {
      return constant_feed(part);
    } else if constexpr (OneOf<Part, ScalarType, Layout, MemoryFormat, Device>) {
      return constant_feed(in_libtorch(part));
    } else if constexpr (OneOf<Part, ComplexValue>) {
      return constant_feed(c10::complex<double>(part.real, part.imag));
    } else if constexpr (OneOf<Part, TensorArgument, CustomObjArgument>) {
      return named(part.name);
    } else if constexpr (OneOf<Part, OptionalTensorArgument>) {
      return part.is(as_none) ? Feed() : of(part.get(as_tensor));
    } else if constexpr (OneOf<Part, SymIntArgument, SymFloatArgument, SymBoolArgument>) {
      Feed feed;
      with_case<Part>(held_index(part), [&](auto held) { feed = of(held.of(part)); });
      return part.is(as_name) ? named(part.get(as_name)) : feed;
    } else if constexpr (List<Part>) {
      std::vector<Feed> items;
      for (const typename Part::value_type& item : part) items.push_back(of(item));
      return list_feed(std::move(items));
    } else if constexpr (OneOf<Part, Dict<Argument>>) {
      c10::impl::GenericDict entries(c10::StringType::get(), c10::AnyType::get());
      for (const auto& [key, item] : part) {
        for_each_name(item,
                      [](const std::string&, ValueKind) { unsupported({"a dict among the arguments holds a value"}); });
        entries.insert(key, Activation().take((*this)(item)));
      }
      return constant_feed(entries);
    } else {
      unsupported({"a subgraph stands where no operator is known to take one"});
    }
  }

  const ResolvedGraph* graph_;
  std::vector<std::pair<Feed::From, std::size_t>> places_;
};

/// Appends a feed, or the items of a list.
inline void add_spread(std::vector<Feed>& feeds, Feed feed) {
  if (feed.from != Feed::From::items) return feeds.push_back(std::move(feed));
  for (Feed& item : feed.items) add_spread(feeds, std::move(item));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/higher_order.hpp
// The kernels of control flow, and of the wrappers for grad mode and autocast.

#include <ATen/autocast_mode.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <iterator>

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

using Body = std::shared_ptr<const BoundGraph>;

/// Removes the items from `first` on, and returns them.
inline IValues split_off(IValues& values, std::size_t first) {
  if (first > values.size())
    fail(ErrorCode::malformed, {"expected at least ", first, " values, found ", values.size()});
  const auto start = values.begin() + static_cast<std::ptrdiff_t>(first);
  IValues rest(std::make_move_iterator(start), std::make_move_iterator(values.end()));
  values.erase(start, values.end());
  return rest;
}

inline IValues called(const Body& body, IValues operands, const IValues& shared) {
  operands.insert(operands.end(), shared.begin(), shared.end());
  run(*body, operands);
  return operands;
}

/// What the turns of a loop give, to be stacked along a new first axis.
class TurnResults {
 public:
  void add(const IValues& row) {
    columns_.resize(row.size());
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].isNone()) columns_[i].push_back(row[i].toTensor());
    }
  }

  void stack_onto(IValues& results) const {
    for (const auto& column : columns_) results.push_back(column.empty() ? IValue() : IValue(at::stack(column)));
  }

 private:
  std::vector<std::vector<at::Tensor>> columns_;
};

/// The stack has the condition, and then the operands.
inline StackKernel cond(Body if_true, Body if_false) {
  return [if_true = std::move(if_true), if_false = std::move(if_false)](IValues& stack) {
    IValues operands = split_off(stack, 1);
    run(scalar_of(stack[0]).toBool() ? *if_true : *if_false, operands);
    stack = std::move(operands);
  };
}

enum class LoopGives : std::uint8_t { last_state, each_state };

/// The stack has the state, which is `carried` values, and then what all turns share.
inline StackKernel while_loop(Body condition, Body body, std::size_t carried, LoopGives gives) {
  return [condition = std::move(condition), body = std::move(body), carried, gives](IValues& state) {
    const IValues shared = split_off(state, carried);
    TurnResults rows;
    bool has_run = false;
    for (; scalar_of(called(condition, state, shared).at(0)).toBool(); has_run = true) {
      state = called(body, std::move(state), shared);
      if (gives == LoopGives::each_state) rows.add(state);
    }
    if (gives == LoopGives::each_state) {
      if (!has_run) rows.add(state);
      state.clear();
      return rows.stack_onto(state);
    }
    // The graph may write to a result, which must then be no operand.
    for (IValue& value : state) value = !has_run && value.isTensor() ? value.toTensor().clone() : std::move(value);
  };
}

inline std::int64_t turns_of(const IValues& sequences) {
  const std::int64_t count = sequences.at(0).toTensor().size(0);
  if (count == 0) fail(ErrorCode::invalid_argument, {"the sequence is empty"});
  return count;
}

inline void add_row(IValues& operands, const IValues& sequences, std::int64_t turn) {
  for (const IValue& each : sequences) operands.emplace_back(each.toTensor().select(0, turn));
}

/// The stack has the state, the sequences, and what all turns share. `map` is a scan without a state.
inline StackKernel scan(Body body, std::size_t carried, std::size_t scanned) {
  return [body = std::move(body), carried, scanned](IValues& state) {
    const IValues shared = split_off(state, carried + scanned);
    const IValues sequences = split_off(state, carried);
    TurnResults rows;
    for (std::int64_t turn = 0; turn < turns_of(sequences); ++turn) {
      add_row(state, sequences, turn);
      state = called(body, std::move(state), shared);
      rows.add(split_off(state, carried));
    }
    rows.stack_onto(state);
  };
}

/// The stack has the sequences, and what all turns share.
inline StackKernel associative_scan(Body body, std::size_t scanned) {
  return [body = std::move(body), scanned](IValues& sequences) {
    const IValues shared = split_off(sequences, scanned);
    IValues state;
    TurnResults rows;
    for (std::int64_t turn = 0; turn < turns_of(sequences); ++turn) {
      add_row(state, sequences, turn);
      if (turn != 0) state = called(body, std::move(state), shared);
      rows.add(state);
    }
    sequences.clear();
    rows.stack_onto(sequences);
  };
}

inline StackKernel plain_call(Body body) {
  return [body = std::move(body)](IValues& stack) { run(*body, stack); };
}

inline StackKernel with_grad_mode(Body body, bool is_enabled) {
  return [body = std::move(body), is_enabled](IValues& stack) {
    const c10::AutoGradMode mode(is_enabled);
    run(*body, stack);
  };
}

/// The arguments of `torch.autocast`. What is unset stays as the caller has it.
struct AutocastBlock {
  c10::DeviceType device{};
  std::optional<c10::ScalarType> dtype{};
  bool is_enabled = true;
  std::optional<bool> caches{};
};

inline StackKernel with_autocast(Body body, AutocastBlock inner) {
  namespace state = at::autocast;
  if (!state::is_autocast_available(inner.device)) return plain_call(std::move(body));
  return [body = std::move(body), inner](IValues& stack) {
    const auto enter = [](const AutocastBlock& block) {
      if (block.dtype) state::set_autocast_dtype(block.device, *block.dtype);
      if (block.caches) state::set_autocast_cache_enabled(*block.caches);
      // PyTorch switches a block on the CPU off unless its dtype has 16 bits.
      const bool is_narrow = c10::elementSize(state::get_autocast_dtype(block.device)) == 2;
      state::set_autocast_enabled(block.device, block.is_enabled && (is_narrow || block.device != c10::kCPU));
    };
    const AutocastBlock outer{inner.device, state::get_autocast_dtype(inner.device),
                              state::is_autocast_enabled(inner.device), state::is_autocast_cache_enabled()};
    enter(inner);
    state::increment_nesting();
    const auto leave = c10::make_scope_exit([&] {
      if (state::decrement_nesting() == 0) state::clear_cache();
      enter(outer);
    });
    run(*body, stack);
  };
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/operators.hpp
// Finding operators in libtorch's dispatcher, and fitting arguments to their schemas.

#include <ATen/core/dispatch/Dispatcher.h>

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// The namespaces in which libtorch itself registers operators. Any other is the user's.
inline constexpr std::string_view built_in_namespaces =
    "_c10d_functional _c10d_functional_autograd _dtensor _quantized _test aten c10d cuda debugprims inductor "
    "inductor_prims metal mkl mkldnn mkldnn_prepacked onednn prepacked prim prims profiler quantization quantized "
    "sparse "
    "static_runtime symm_mem vulkan_prepack";

inline Remedy trust_remedy() { return {"trusted", "true", "if you trust the file, set trusted to true"}; }

/// Finds each operator once, and notes those that cannot run.
class OperatorFinder {
 public:
  explicit OperatorFinder(bool is_trusted) : is_trusted_(is_trusted) {}

  /// `op` is spelled as `op_name` does. Throws for a built-in operator that does more than compute.
  std::optional<c10::OperatorHandle> find(std::string_view op) {
    const auto [known, is_new] = handles_.try_emplace(op);
    if (is_new) known->second = looked_up(op);
    return known->second;
  }

  void note_missing(std::string_view op, std::string detail = {}) { missing_[op] = std::move(detail); }

  /// The operators that libtorch lacks, each with nothing or with the argument that it lacks.
  [[nodiscard]] const Dict<std::string>& missing() const { return missing_; }

  /// Those of the user's operators, so that a pass knows what they write to.
  [[nodiscard]] OpSignatures custom_signatures() const {
    OpSignatures signatures;
    for (const auto& [op, handle] : handles_) {
      if (handle && signatures.find(op) == nullptr) signatures.add(c10::toString(handle->schema()));
    }
    return signatures;
  }

 private:
  std::optional<c10::OperatorHandle> looked_up(std::string_view op) {
    const std::string_view space = op.substr(0, op.find('.'));
    const std::string_view overload = op.substr(op.rfind('.') + 1);
    const c10::OperatorName name(concat({space, "::", op_stem(op)}),
                                 std::string(overload == "default" ? "" : overload));
    auto handle = std::ranges::count(op, '.') == 2 ? c10::Dispatcher::singleton().findSchema(name) : std::nullopt;
    if (!handle) note_missing(op);
    if (!handle || is_trusted_ || !is_listed(space, built_in_namespaces)) return handle;
    if (space != "aten" || !only_computes(parse_op_signature(c10::toString(handle->schema()))))
      fail(ErrorCode::unsupported, {"it is not among the operators that only compute"}, {trust_remedy()});
    return handle;
  }

  bool is_trusted_;
  Dict<std::optional<c10::OperatorHandle>> handles_;
  Dict<std::string> missing_;
};

/// The feed for a parameter of this type. One number in the place of a list stands for `repeats` of them.
inline Feed for_parameter(Feed feed, c10::TypePtr type, std::size_t repeats = 1) {
  const auto is_constant = [](const Feed& each) { return each.from == Feed::From::constant; };
  if (const auto optional = type->cast<c10::OptionalType>()) {
    if (is_constant(feed) && feed.constant.isNone()) return feed;
    type = optional->getElementType();
  }
  if (const auto list = type->cast<c10::ListType>()) {
    if (feed.from != Feed::From::items) feed = list_feed(std::vector<Feed>(repeats, feed));
    feed.type = list->getElementType();
    for (Feed& item : feed.items) item = for_parameter(std::move(item), feed.type);
    return std::ranges::all_of(feed.items, is_constant) ? constant_feed(Activation().take(feed)) : std::move(feed);
  }
  if (is_constant(feed)) return constant_feed(converted(std::move(feed.constant), *type));
  const bool fits = feed.from == Feed::From::items || (feed.is_tensor && type->kind() == c10::TypeKind::TensorType);
  if (!fits) feed.type = std::move(type);
  return feed;
}

struct NamedFeed {
  std::string_view name{};  ///< Empty if it goes by its position.
  Feed feed{};
  bool is_default = false;  ///< A libtorch that lacks the parameter behaves so.
};

/// The arguments in the order of the schema, with its defaults. Nothing if libtorch's operator takes other ones.
inline std::optional<std::vector<Feed>> in_order_of(const c10::FunctionSchema& schema, std::vector<NamedFeed> given,
                                                    std::string& misfit) {
  const std::vector<c10::Argument>& parameters = schema.arguments();
  std::vector<NamedFeed*> placed(parameters.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto named = std::ranges::find(parameters, given[i].name, &c10::Argument::name);
    const std::size_t position = given[i].name.empty() ? i : static_cast<std::size_t>(named - parameters.begin());
    if (position < placed.size()) {
      placed[position] = &given[i];
    } else if (!given[i].is_default) {
      misfit = concat({"with the argument ", quote(given[i].name)});
      return {};
    }
  }
  std::vector<Feed> feeds;
  for (const c10::Argument& parameter : parameters) {
    NamedFeed* argument = placed[feeds.size()];
    if (argument == nullptr && !parameter.default_value()) {
      misfit = concat({"without the argument ", quote(parameter.name())});
      return {};
    }
    feeds.push_back(argument == nullptr ? constant_feed(*parameter.default_value())
                                        : for_parameter(std::move(argument->feed), parameter.type(),
                                                        static_cast<std::size_t>(parameter.N().value_or(1))));
  }
  return feeds;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/own_kernels.hpp
// The kernels that are no subgraph's, and that the dispatcher lacks or has in another form.

#include <ATen/ExpandUtils.h>
#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

#include <iostream>

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// A write that the signature declares: the stack has the target and its new contents.
inline void write_to_input(IValues& stack) {
  stack[0].toTensor().copy_(stack[1].toTensor());
  stack.clear();
}

/// A model can write to a parameter only without gradients, which the graph no longer says.
inline void write_to_weight(IValues& stack) {
  const at::Tensor& target = stack[0].toTensor();
  const c10::AutoGradMode mode(c10::GradMode::is_enabled() && !(target.is_leaf() && target.requires_grad()));
  write_to_input(stack);
}

/// A copy with the same strides and the same offset, by which the views of `auto_functionalized_v2` are described.
inline void copy_with_layout(IValues& stack) {
  if (stack[0].isNone()) return;
  const at::Tensor& x = stack[0].toTensor();
  const auto count = static_cast<std::int64_t>(
      at::detail::computeStorageNbytes(x.sizes(), x.strides(), 1, static_cast<std::size_t>(x.storage_offset())));
  stack[0] = x.as_strided({count}, {1}, 0).clone().as_strided(x.sizes(), x.strides(), x.storage_offset());
}

/// The text is the file's, and so must not reach a terminal as it is.
inline void print_text(IValues& stack) {
  std::string_view text = stack.at(0).toStringRef();
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find('\n');
    std::cout << printable(text.substr(0, end)) << '\n';
  }
  stack.clear();
}

/// `out_dtype`: an operator computes in a dtype that holds its operands and the result.
inline StackKernel in_dtype(StackKernel kernel, c10::ScalarType wanted) {
  return [kernel = std::move(kernel), wanted](IValues& stack) {
    const auto is_operand = [](const IValue& value) {
      return value.isTensor() && !value.toTensor().unsafeGetTensorImpl()->is_wrapped_number();
    };
    c10::ScalarType common = wanted;
    for (const IValue& value : stack)
      common = is_operand(value) ? c10::promoteTypes(common, value.toTensor().scalar_type()) : common;
    for (IValue& value : stack) value = is_operand(value) ? value.toTensor().to(common) : std::move(value);
    kernel(stack);
    stack.at(0) = stack.at(0).toTensor().to(wanted);
  };
}

/// `call_torchbind`: the stack has an object of a TorchScript class, and the arguments of its method.
inline StackKernel method_call(std::string name) {
  return [name = std::move(name)](IValues& stack) {
    torch::jit::Function& method = stack.at(0).toObjectRef().type()->getMethod(name);
    const IValue result = method(std::exchange(stack, {}));
    stack = result.isTuple() ? result.toTupleRef().elements().vec() : IValues{result};
  };
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/shortcuts.hpp
// Kernels that give the dispatcher's results for less: on small tensors, most of a call's time is not arithmetic.

#include <ATen/TensorSubclassLikeUtils.h>

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// Whether it has no gradient and no subclass, and the very strides of a new tensor.
inline bool is_like_new(const at::Tensor& x) {
  if (x.requires_grad() || at::isTensorSubclassLike(x) || x.layout() != c10::kStrided || x.is_neg()) return false;
  std::int64_t stride = 1;
  for (std::int64_t axis = x.dim(); axis-- > 0; stride *= x.size(axis)) {
    if (x.stride(axis) != stride) return false;
  }
  return true;
}

/// Whether an elementwise call's result would be just like its first operand, whose memory nothing else can see.
/// Memory that libtorch does not own is never resizable.
inline bool can_hold_result(const IValues& stack) {
  const at::Tensor& x = stack[0].toTensor();
  if (x.use_count() != 1 || !x.has_storage() || x.storage().use_count() != 1 || !x.storage().resizable()) return false;
  if (!x.is_floating_point() || !is_like_new(x) || x.nbytes() != x.storage().nbytes()) return false;
  if (x.is_inference() != c10::InferenceMode::is_enabled()) return false;
  if (stack.size() < 2 || !stack[1].isTensor()) return true;
  const at::Tensor& y = stack[1].toTensor();
  if (y.unsafeGetTensorImpl()->is_wrapped_number()) return !y.is_complex();
  return y.dtype() == x.dtype() && y.device() == x.device() && (y.dim() == 0 || y.sizes() == x.sizes()) &&
         is_like_new(y);
}

/// Writes in place where it can. A literal operand is cast to float32 once, and not in each call.
inline StackKernel elementwise(const c10::OperatorHandle& plain, const c10::OperatorHandle& in_place,
                               const std::vector<Feed>& feeds) {
  const bool has_literal = feeds.size() > 1 && feeds[1].constant.isTensor() && feeds[1].constant.toTensor().defined();
  const at::Tensor literal = has_literal ? feeds[1].constant.toTensor() : at::Tensor();
  const bool is_real = has_literal && (literal.scalar_type() == c10::kDouble || literal.scalar_type() == c10::kLong);
  return [plain, in_place, narrow = is_real ? literal.to(c10::kFloat) : at::Tensor()](IValues& stack) {
    const at::Tensor& x = stack[0].toTensor();
    const bool is_in_place = x.defined() && can_hold_result(stack);
    if (narrow.defined() && x.dtype() == c10::kFloat) stack[1] = narrow;
    (is_in_place ? in_place : plain).callBoxed(stack);
  };
}

/// The kernel for an operator of the dispatcher, which gets these arguments.
inline StackKernel dispatched(std::string_view op, const c10::OperatorHandle& handle, const std::vector<Feed>& feeds) {
  if (op == "aten.sym_size.int") return [](IValues& stack) { stack = {stack[0].toTensor().size(stack[1].toInt())}; };
  if (is_listed(op,
                "aten.add.Tensor aten.sub.Tensor aten.mul.Tensor aten.div.Tensor aten.neg.default aten.relu.default "
                "aten.gelu.default aten.silu.default aten.sigmoid.default aten.tanh.default")) {
    const c10::OperatorName& name = handle.operator_name();
    if (const auto in_place = c10::Dispatcher::singleton().findSchema({name.name + "_", name.overload_name}))
      return elementwise(handle, *in_place, feeds);
  }
  return [handle](IValues& stack) { handle.callBoxed(stack); };
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

class GraphBinder {
 public:
  /// The graph takes `ResolvedModel::inputs`, and gives its outputs and then its gradients. Its weights are those of
  /// the model, and then the custom objects.
  static BoundGraph bind(const ResolvedModel& model, OperatorFinder& operators) {
    GraphBinder binder(model.graph(), operators);
    Feeds& feeds = binder.feeds_;
    std::size_t count = 0;
    for (const Weight& weight : model.weights()) feeds.take_from_weight(*weight.value, count++);
    for (const InputSpec& spec : model.model().program.graph_module.signature.input_specs) {
      if (spec.is(custom_obj)) feeds.take_from_weight(model.graph().value(spec.get(custom_obj).arg.name), count++);
    }
    for (const Port& input : model.inputs()) binder.bound_.inputs.push_back(slot_of(input.value));
    binder.add_calls(model.graph());
    for (const Mutation& write : model.mutations())
      binder.bound_.calls.push_back({write.target->weight != nullptr ? write_to_weight : write_to_input,
                                     {feeds(*write.target), feeds(*write.value)}});
    // As in eager PyTorch, a model that returns what it has written to returns that very tensor.
    for (const Mutation& write : model.mutations()) feeds.take_as(*write.value, *write.target);
    for (const Port& output : model.outputs()) binder.bound_.outputs.push_back(feeds(*output.argument));
    for (const Gradient& gradient : model.gradients()) binder.bound_.outputs.push_back(feeds(*gradient.value));
    free_early(binder.bound_);
    return std::move(binder.bound_);
  }

 private:
  using Operands = std::span<const Operand>;

  GraphBinder(const ResolvedGraph& graph, OperatorFinder& operators)
      : operators_(&operators), feeds_(graph), bound_{.slot_count = graph.values().size()} {}

  static std::size_t slot_of(const Value* value) { return value != nullptr ? value->index : nowhere; }

  static const Operand& at(Operands operands, std::size_t position) {
    if (position >= operands.size()) fail(ErrorCode::malformed, {"it lacks its argument ", position});
    return operands[position];
  }

  static std::string_view callee(Operands operands, std::size_t position) {
    return op_name(at(operands, position).argument->get(as_operator));
  }

  Body body(const Operand& operand) {
    const ResolvedGraph& graph = operand.graph();
    GraphBinder inner(graph, *operators_);
    for (const Value* input : graph.inputs()) inner.bound_.inputs.push_back(slot_of(input));
    inner.add_calls(graph);
    for (const Operand& output : graph.outputs()) add_spread(inner.bound_.outputs, inner.feeds_(*output.argument));
    free_early(inner.bound_);
    return std::make_shared<const BoundGraph>(std::move(inner.bound_));
  }

  void add_calls(const ResolvedGraph& graph) {
    bound_.calls.reserve(graph.calls().size());
    for (const Call& call : graph.calls()) {
      call_ = &call;
      Targets results;
      for (const Value* result : call.results) results.push_back(slot_of(result));
      at_call(call_, [&] { add_call(call.op, call.arguments, std::move(results)); });
    }
  }

  void add(StackKernel kernel, std::vector<Feed> arguments, Targets results) {
    bound_.calls.push_back({std::move(kernel), std::move(arguments), std::move(results), call_});
  }

  void add_call(std::string_view op, Operands operands, Targets results) {
    if (op.starts_with("higher_order.")) return add_higher_order(op, operands, std::move(results));
    if (op == "aten._print.default") return add(print_text, spread(operands), {});
    if (!is_size_arithmetic(op)) return void(add_operator(op, named(operands), std::move(results)));
    const std::vector<Feed> numbers = spread(operands);
    add(arithmetic(op, numbers.size()), numbers, std::move(results));
  }

  /// Returns false, and adds nothing, if libtorch lacks the operator in this form.
  bool add_operator(std::string_view op, std::vector<NamedFeed> arguments, Targets results) {
    const std::optional<c10::OperatorHandle> handle = operators_->find(op);
    if (!handle) return false;
    std::string misfit;
    std::optional<std::vector<Feed>> feeds = in_order_of(handle->schema(), std::move(arguments), misfit);
    if (!feeds) {
      operators_->note_missing(op, misfit);
      return false;
    }
    StackKernel kernel = dispatched(op, *handle, *feeds);
    add(std::move(kernel), std::move(*feeds), std::move(results));
    return true;
  }

  [[nodiscard]] std::vector<NamedFeed> named(Operands operands) const {
    std::vector<NamedFeed> all;
    all.reserve(operands.size());
    for (const Operand& operand : operands) {
      const bool is_default = operand.is_default() ||
                              (operand.parameter != nullptr && operand.parameter->default_value == *operand.argument);
      all.push_back({operand.name, feeds_(*operand.argument), is_default});
    }
    return all;
  }

  [[nodiscard]] std::vector<Feed> spread(Operands operands) const {
    std::vector<Feed> all;
    for (const Operand& operand : operands) add_spread(all, feeds_(*operand.argument));
    return all;
  }

  // ---- Higher-order operators

  void add_higher_order(std::string_view op, Operands operands, Targets results) {
    const std::string_view name = op_stem(op);
    if (name == "with_effects") {  // The calls run in order anyway, so a token stays `None`.
      if (!results.empty()) results.erase(results.begin());
      const std::string_view inner = callee(operands, 1);
      return add_call(inner, operands.subspan(2), std::move(results));
    }
    if (name == "out_dtype") {
      const c10::ScalarType dtype = in_libtorch(at(operands, 1).as<ScalarType>());
      if (add_operator(callee(operands, 0), named(operands.subspan(2)), std::move(results)))
        bound_.calls.back().kernel = in_dtype(bound_.calls.back().kernel, dtype);
      return;
    }
    if (name == "call_torchbind") {
      std::vector<Feed> arguments{feeds_(*at(operands, 0).argument)};
      StackKernel kernel = method_call(at(operands, 1).as<std::string>());
      for (const Operand& operand : operands.subspan(2)) arguments.push_back(feeds_(*operand.argument));
      return add(std::move(kernel), std::move(arguments), std::move(results));
    }
    if (name.starts_with("auto_functionalized")) return add_on_copies(operands, std::move(results));

    const HigherOrderForm* form = find_higher_order_form(target_of(op));
    StackKernel kernel = form != nullptr ? kernel_of(*form, operands) : nullptr;
    if (!kernel) return operators_->note_missing(op);
    std::vector<Feed> arguments = name == "cond" ? spread(operands.first(1)) : std::vector<Feed>();
    for (std::size_t i = form->operands; i < operands.size(); ++i) {
      if (operands[i].name.empty() && !operands[i].argument->is(as_string_to_argument))
        add_spread(arguments, feeds_(*operands[i].argument));
    }
    add(std::move(kernel), std::move(arguments), std::move(results));
  }

  StackKernel kernel_of(const HigherOrderForm& form, Operands operands) {
    const auto graph = [&](std::size_t k) { return body(at(operands, form.first + k)); };
    const auto count = [&](std::size_t position) { return at(operands, position).values.size(); };
    if (form.name == "cond") return cond(graph(0), graph(1));
    if (form.name == "while_loop") return while_loop(graph(0), graph(1), count(2), LoopGives::last_state);
    if (form.name == "while_loop_stack_output") return while_loop(graph(0), graph(1), count(2), LoopGives::each_state);
    if (form.name == "map_impl") return scan(graph(0), 0, count(1));
    if (form.name == "associative_scan") return associative_scan(graph(0), count(1));
    if (form.name == "scan") {
      if (call_->find("reverse") != nullptr || call_->find("dim") != nullptr)
        unsupported({"a direction or an axis as an argument"});
      return scan(graph(0), count(1), count(2));
    }
    if (form.name == "wrap_with_set_grad_enabled") return with_grad_mode(graph(0), at(operands, 0).as<bool>());
    if (form.name == "wrap_with_autocast") {
      const auto dtype = at(operands, 1).as<std::optional<ScalarType>>();
      return with_autocast(graph(0), {c10::Device(at(operands, 0).as<std::string>()).type(),
                                      dtype ? std::optional(in_libtorch(*dtype)) : std::nullopt,
                                      at(operands, 2).as<bool>(), at(operands, 3).as<std::optional<bool>>()});
    }
    return form.runs == Runs::once ? plain_call(graph(0)) : nullptr;
  }

  // ---- Operators that write, in a graph that does not

  /// `auto_functionalized` runs an operator on copies of what it writes to, and gives those after its results. The
  /// second version copies `_all_bases`, and describes each written argument as a view of one of them.
  void add_on_copies(Operands operands, Targets results) {
    const std::string_view op = callee(operands, 0);
    const std::optional<c10::OperatorHandle> handle = operators_->find(op);
    if (!handle) return;
    std::vector<NamedFeed> given = named(operands.subspan(1));
    const std::vector<c10::Argument>& parameters = handle->schema().arguments();
    for (std::size_t i = 0; i < given.size() && i < parameters.size(); ++i) {
      if (given[i].name.empty()) given[i].name = parameters[i].name();
    }
    std::optional<Feed> bases = taken(given, "_all_bases");
    std::vector<Feed*> copied;
    const auto copy = [&](Feed& feed) {
      if (feed.from != Feed::From::items) copied.push_back(&feed);
      for (Feed& item : feed.items) copied.push_back(&item);
    };
    if (bases) copy(*bases);
    for (const c10::Argument& parameter : parameters) {
      const auto argument = std::ranges::find(given, parameter.name(), &NamedFeed::name);
      if (!bases && is_written(parameter) && argument != given.end()) copy(argument->feed);
    }
    if (results.size() < copied.size()) fail(ErrorCode::malformed, {"it has fewer results than it writes to"});
    for (; !copied.empty(); copied.pop_back(), results.pop_back()) {
      const std::size_t slot = results.back() != nowhere ? results.back() : bound_.slot_count++;
      if (copied.back()->from != Feed::From::constant)
        add(copy_with_layout, {std::exchange(*copied.back(), slot_feed(slot))}, {slot});
    }
    for (const c10::Argument& parameter : parameters) {
      if (!bases || !is_written(parameter)) continue;
      Feed view = described_view(given, "_" + parameter.name(), bases->items);
      given.push_back({parameter.name(), std::move(view)});
    }
    add_operator(op, std::move(given), std::move(results));
  }

  static bool is_written(const c10::Argument& parameter) {
    const c10::AliasInfo* alias = parameter.alias_info();
    return alias != nullptr &&
           (alias->isWrite() || std::ranges::any_of(alias->containedTypes(), &c10::AliasInfo::isWrite));
  }

  /// Removes an argument, if there is one of this name.
  static std::optional<Feed> taken(std::vector<NamedFeed>& given, std::string_view name) {
    const auto found = std::ranges::find(given, name, &NamedFeed::name);
    if (found == given.end()) return {};
    Feed feed = std::move(found->feed);
    given.erase(found);
    return feed;
  }

  Feed described_view(std::vector<NamedFeed>& given, const std::string& prefix, const std::vector<Feed>& bases) {
    const auto part = [&](std::string_view suffix) { return taken(given, concat({prefix, suffix})); };
    if (const std::optional<Feed> length = part("_length")) {
      if (length->constant.isNone()) return {};
      std::vector<Feed> items;
      while (std::ssize(items) < length->constant.toInt())
        items.push_back(described_view(given, concat({prefix, "_", items.size()}), bases));
      return list_feed(std::move(items));
    }
    const std::optional<Feed> index = part("_base_index");
    if (!index) fail(ErrorCode::malformed, {"it lacks the argument ", quote(prefix + "_base_index")});
    if (index->constant.isNone()) return {};
    std::vector<NamedFeed> view{{.feed = bases.at(static_cast<std::size_t>(index->constant.toInt()))}};
    std::string_view op = part("_alias") ? "aten.alias.default" : "";
    for (const std::string_view suffix :
         {"_size", "_stride", "_storage_offset", "_slice_dim", "_slice_start", "_slice_end"}) {
      std::optional<Feed> argument = part(suffix);
      if (!argument) continue;
      view.push_back({.feed = std::move(*argument)});
      op = suffix.starts_with("_slice") ? "aten.slice.Tensor" : "aten.as_strided.default";
    }
    if (op.empty()) return view[0].feed;
    add_operator(op, std::move(view), {bound_.slot_count});
    return slot_feed(bound_.slot_count++);
  }

  OperatorFinder* operators_;
  Feeds feeds_;
  BoundGraph bound_;
  const Call* call_ = nullptr;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/input_checks.hpp
// The checks that PyTorch makes of the inputs before it runs a model.

#include <cmath>
#include <mutex>

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

class InputChecker {
 public:
  /// Throws if a guard that may matter is not understood.
  InputChecker(const ResolvedModel& model, NegativeNumbers negatives) : model_(&model), sizes_(model, negatives) {
    const Feeds feeds(model.graph());
    for (const Port& input : model.inputs())
      fixed_.push_back(input.value == nullptr ? Activation().take(feeds(*input.argument)) : IValue());
    if (sizes_.reads_every_guard()) return;
    for (const Guard& guard : input_guards(model).narrowing) {
      if (!guard.condition) unsupported({"this guard is not understood, and so cannot be checked: ", guard.text});
    }
  }

  void check(const IValues& leaves) const {
    if (leaves.size() != fixed_.size())
      fail(ErrorCode::malformed, {"the graph takes ", fixed_.size(), " inputs, and its tree spec has ", leaves.size()});
    std::vector<GivenLayout> layouts(leaves.size());
    std::vector<std::int64_t> numbers(leaves.size());
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const Port& input = model_->inputs()[i];
      const IValue& given = leaves[i];
      const auto expect = [&](bool holds, std::string_view expected) {
        if (!holds)
          fail(ErrorCode::invalid_argument,
               {"the input ", quote(input.name), " must be ", expected, ", not ", described(given)});
      };
      if (input.value == nullptr) {
        if (!is_same(given, fixed_[i])) expect(false, described(fixed_[i]) + ", as at export");
      } else if (input.value->kind == ValueKind::tensor) {
        expect(given.isTensor() && given.toTensor().defined(), "a tensor");
        const at::Tensor& tensor = given.toTensor();
        layouts[i].sizes = tensor.sizes();
        if (tensor.layout() == c10::kStrided) layouts[i] = {tensor.sizes(), tensor.strides(), tensor.storage_offset()};
      } else if (input.value->kind != ValueKind::object) {
        expect(given.isInt() || (given.isScalar() && input.value->kind != ValueKind::sym_int), "an integer");
        numbers[i] = given.isInt() ? given.toInt() : 0;
        layouts[i].sizes = {&numbers[i], 1};
      }
    }
    check_sizes(layouts);
  }

 private:
  static constexpr std::size_t most_shown = 8;
  using Numbers = c10::SmallVector<std::int64_t, 32>;

  /// Most calls have the layouts of the one before.
  void check_sizes(std::span<const GivenLayout> layouts) const {
    Numbers all;
    for (const GivenLayout& layout : layouts) {
      all.append({std::ssize(layout.sizes), layout.offset.value_or(-1)});
      all.append(layout.sizes.begin(), layout.sizes.end());
      all.append(layout.strides.begin(), layout.strides.end());
    }
    if (const std::scoped_lock lock(mutex_); all == accepted_) return;
    try {
      static_cast<void>(sizes_.run(layouts));
    } catch (const Error& error) {
      std::vector<std::string> shapes;
      for (std::size_t i = 0; i < layouts.size() && shapes.size() < most_shown; ++i) {
        const Port& input = model_->inputs()[i];
        if (input.value != nullptr) shapes.push_back(concat({input.name, " [", join(layouts[i].sizes, ", "), "]"}));
      }
      fail(error.code(), {error.cause(), "; the call has ", join(shapes, ", ", std::identity())});
    }
    const std::scoped_lock lock(mutex_);
    accepted_ = std::move(all);
  }

  /// Python's `==`, except that NaN is itself.
  static bool is_same(const IValue& a, const IValue& b) {
    if (a.isInt() && b.isInt()) return a.toInt() == b.toInt();
    if (!a.isScalar() || !b.isScalar()) return !a.isTensor() && a == b;
    const c10::complex<double> x = a.toScalar().toComplexDouble();
    const c10::complex<double> y = b.toScalar().toComplexDouble();
    return x == y || (std::isnan(x.real()) && std::isnan(y.real()));
  }

  const ResolvedModel* model_;
  SizeBinder<> sizes_;
  IValues fixed_;
  mutable std::mutex mutex_;
  mutable Numbers accepted_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/modes.hpp
// What a call shows of the mode in which its model was exported.

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

enum class Mode : std::uint8_t { either, training, evaluation };

/// Only dropping elements and updating statistics tell the modes apart.
inline Mode mode_of(const Call& call) {
  if (call.signature == nullptr) return Mode::either;
  const auto is_set = [&](std::string_view name) {
    const Operand* operand = call.find(name);
    return operand != nullptr && !operand->is_none() && !is_false(operand->argument) && !is_zero(operand->argument);
  };
  if (is_set("dropout_p")) return Mode::training;
  if (op_stem(call.op).ends_with("_no_training")) return Mode::evaluation;
  for (const std::string_view flag : {"train", "training", "use_input_stats"}) {
    if (call.find(flag) == nullptr) continue;
    const bool matters = is_set("p") || is_set("dropout") || is_set("running_mean") || is_set("lower");
    return !matters ? Mode::either : is_set(flag) ? Mode::training : Mode::evaluation;
  }
  // After decomposing, all that is left of some kinds of dropout is a draw, and the function that it has come from.
  const std::string* function = call.node->metadata.find("torch_fn");
  return call.signature->is_random && function != nullptr && function->find("dropout") != std::string::npos
             ? Mode::training
             : Mode::either;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/nesting.hpp
// Between a caller's nested values and the flat lists of a graph.

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

using Keywords = std::unordered_map<std::string, IValue>;

/// A tree spec whose keys are read once. A mapping or a dataclass is a dict, and a namedtuple is a tuple.
class Nesting {
 public:
  explicit Nesting(const TreeSpec& spec) : spec_(&spec) {
    for (const TreeSpec& child : spec.children_spec) children_.emplace_back(child);
    if (!spec.type) return;
    kind_ = spec.type == list_type || spec.type == "collections.deque" || spec.type->ends_with(".immutable_list")
                ? Kind::list
                : Kind::tuple;
    const auto names = spec.type == namedtuple_type ? std::nullopt : mapping_keys(spec);
    if (!names) return;
    kind_ = Kind::dict;
    const auto keys = dict_keys(spec);
    for (const std::string& name : *names) {
      const Json key = keys ? (*keys)[keys_.size()] : Json();
      keys_.push_back(key.is<std::int64_t>() ? IValue(key.get<std::int64_t>())
                      : key.is<bool>()       ? IValue(key.get<bool>())
                      : key.is<double>()     ? IValue(key.get<double>())
                                             : IValue(name));
    }
  }

  /// The leaves of a call. This must be an `in_spec`.
  [[nodiscard]] IValues flatten_call(IValues args, const Keywords& keywords) const {
    if (children_.size() != 2) fail(ErrorCode::malformed, {"the program does not say how it is called"});
    const Nesting& positional = children_[0];
    const Nesting& named = children_[1];
    if (args.size() != positional.children_.size() || keywords.size() != named.keys_.size()) wrong_call(args, keywords);
    IValues leaves;
    leaves.reserve(16);
    for (std::size_t i = 0; i < args.size(); ++i)
      at_path("args", [&] { positional.add_child(i, std::move(args[i]), leaves); });
    for (std::size_t i = 0; i < named.keys_.size(); ++i) {
      const auto found = named.keys_[i].isString() ? keywords.find(named.keys_[i].toStringRef()) : keywords.end();
      if (found == keywords.end()) wrong_call(args, keywords);
      at_path("kwargs", [&] { named.add_child(i, found->second, leaves); });
    }
    return leaves;
  }

  /// Takes its leaves from position `next` on.
  IValue unflatten(IValues& leaves, std::size_t& next) const {
    if (kind_ == Kind::leaf) {
      IValue& leaf = leaves[next++];
      return leaf.isTensor() && !leaf.toTensor().defined() ? IValue() : std::move(leaf);
    }
    IValues items;
    items.reserve(children_.size());
    for (const Nesting& child : children_) items.push_back(child.unflatten(leaves, next));
    if (kind_ == Kind::tuple) return c10::ivalue::Tuple::create(std::move(items));
    if (kind_ == Kind::list) {
      c10::impl::GenericList list(common_type(items, c10::TensorType::get()));
      for (IValue& item : items) list.push_back(std::move(item));
      return list;
    }
    c10::impl::GenericDict dict(common_type(keys_, c10::StringType::get()), common_type(items, c10::TensorType::get()));
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!dict.insert(keys_[i], std::move(items[i])).second)
        unsupported({"two keys are spelled alike in ", to_string(*spec_)});
    }
    return dict;
  }

 private:
  enum class Kind : std::uint8_t { leaf, tuple, list, dict };

  /// As in TorchScript, so that `toTensorList` and the like work.
  static c10::TypePtr common_type(const IValues& items, c10::TypePtr if_empty) {
    const auto all = [&](auto is) { return std::ranges::all_of(items, is); };
    if (items.empty()) return if_empty;
    if (all(&IValue::isTensor)) return c10::TensorType::get();
    const bool is_plain =
        all(&IValue::isString) || all(&IValue::isInt) || all(&IValue::isDouble) || all(&IValue::isBool);
    return is_plain ? items[0].type() : c10::AnyType::get();
  }

  [[noreturn]] void wrong_call(const IValues& args, const Keywords& keywords) const {
    const auto listed = [](std::size_t count, const std::string& names) {
      return concat({count, " by position and ", names.empty() ? "none" : names, " by keyword"});
    };
    fail(ErrorCode::invalid_argument,
         {"wrong arguments: the model takes ",
          listed(children_[0].children_.size(), join(children_[1].keys_, ", ", described)), ", but is given ",
          listed(args.size(), join(keywords, ", ", [](const auto& item) { return quote(item.first); }))});
  }

  void add_child(std::size_t position, IValue value, IValues& leaves) const {
    try {
      children_[position].add(std::move(value), leaves);
    } catch (Error& error) {
      error.prepend_path(child_steps(*spec_)[position]);
      throw;
    }
  }

  void add(IValue value, IValues& leaves) const {
    if (kind_ == Kind::leaf) return leaves.push_back(std::move(value));
    const auto mismatch = [&](const std::string& found) {
      fail(ErrorCode::invalid_argument, {"expected ", to_string(*spec_), ", found ", found});
    };
    if (!(kind_ == Kind::dict ? value.isGenericDict() : kind_ == Kind::list ? value.isList() : value.isTuple()))
      mismatch(described(value));
    if (kind_ != Kind::dict) {
      const c10::ArrayRef<IValue> items =
          value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef();
      if (items.size() != children_.size()) mismatch(described(value));
      for (std::size_t i = 0; i < items.size(); ++i) add_child(i, items[i], leaves);
      return;
    }
    const c10::impl::GenericDict dict = value.toGenericDict();
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (!dict.contains(keys_[i])) mismatch("a dict without the key " + described(keys_[i]));
      add_child(i, dict.at(keys_[i]), leaves);
    }
    if (dict.size() == keys_.size()) return;
    for (const auto& item : dict) {
      if (std::ranges::count(keys_, item.key()) == 0) mismatch("a dict with the key " + described(item.key()));
    }
  }

  const TreeSpec* spec_;
  Kind kind_ = Kind::leaf;
  std::vector<Nesting> children_;
  IValues keys_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// What is known of a program beside its graph.
struct Background {
  bool is_trusted = false;
  bool is_decomposed = false;  ///< By us, for this libtorch.
};

class BoundModel {
 public:
  /// It cannot run if `operators` has noted any as missing.
  BoundModel(ExportedProgram program, OperatorFinder& operators, Background background)
      : model_{.program = std::move(program)},
        background_(background),
        resolved_(resolve(model_)),
        graph_(GraphBinder::bind(resolved_, operators)),
        inputs_(resolved_, background.is_decomposed ? NegativeNumbers::where_safe : NegativeNumbers::allowed),
        in_(signature().in_spec),
        out_(signature().out_spec) {
    if (const std::size_t count = leaf_count(signature().out_spec);
        count != resolved_.outputs().size() && count != graph_.outputs.size())
      fail(ErrorCode::malformed, {"the graph has ", resolved_.outputs().size(), " outputs, and its tree spec ", count});
  }
  BoundModel(const BoundModel&) = delete;
  BoundModel(BoundModel&&) = delete;
  BoundModel& operator=(const BoundModel&) = delete;
  BoundModel& operator=(BoundModel&&) = delete;
  ~BoundModel() = default;

  [[nodiscard]] const ExportedProgram& program() const { return model_.program; }
  [[nodiscard]] const ResolvedModel& resolved() const { return resolved_; }
  [[nodiscard]] Background background() const { return background_; }

  [[nodiscard]] IValue call(IValues args, const Keywords& keywords, std::span<const IValue> weights) const {
    IValues stack = in_.flatten_call(std::move(args), keywords);
    inputs_.check(stack);
    run(graph_, stack, weights);
    std::size_t next = 0;
    IValue result = out_.unflatten(stack, next);
    if (next == stack.size()) return result;
    IValues with_gradients = split_off(stack, next);
    with_gradients.insert(with_gradients.begin(), std::move(result));
    return c10::ivalue::Tuple::create(std::move(with_gradients));
  }

  /// A call that shows this mode, or null.
  [[nodiscard]] const Call* call_in(Mode mode) const {
    const Call* found = nullptr;
    for_each_call(resolved_,
                  [&](const Call& call) { found = found == nullptr && mode_of(call) == mode ? &call : found; });
    return found;
  }

 private:
  [[nodiscard]] const ModuleCallSignature& signature() const {
    const ModuleCallSignature* root = root_signature(model_.program);
    if (root == nullptr) fail(ErrorCode::malformed, {"the program does not say how it is called"});
    return *root;
  }

  Model model_;
  Background background_;
  ResolvedModel resolved_;
  BoundGraph graph_;
  InputChecker inputs_;
  Nesting in_;
  Nesting out_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

// ---- exportserde/libtorch/weights.hpp
// The weights of a model as libtorch's tensors, with their ties.

#include <ATen/MapAllocator.h>
#include <ATen/ops/empty.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>

#include <map>

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// A file whose pages are copied when they are first written to, so that no write reaches the file.
class PrivateMapping {
 public:
  PrivateMapping() = default;
  explicit PrivateMapping(const std::filesystem::path& path) {
    const std::size_t size = std::filesystem::file_size(path);
    owner_ = std::make_shared<c10::DataPtr>(at::MapAllocator::makeDataPtr(path_text(path), /*flags=*/0, size, nullptr));
    bytes_ = {static_cast<std::byte*>(owner_->get()), size};
  }

  [[nodiscard]] Blob blob() const { return {bytes_, owner_}; }

  /// The memory of a storage, if that lies in the file and is aligned as libtorch aligns its own.
  [[nodiscard]] std::optional<c10::DataPtr> share(const Blob& storage) const {
    if (!owner_ || storage.empty()) return {};
    const Loan loan = borrow(storage);
    const auto address = reinterpret_cast<std::uintptr_t>(loan.bytes.data());
    const std::size_t offset = address - reinterpret_cast<std::uintptr_t>(bytes_.data());
    if (offset >= bytes_.size() || address % c10::gAlignment != 0) return {};
    return c10::InefficientStdFunctionContext::makeDataPtr(&bytes_[offset], [owner = owner_](void*) {}, c10::kCPU);
  }

 private:
  std::shared_ptr<c10::DataPtr> owner_;
  std::span<std::byte> bytes_;
};

inline at::Tensor view_of(const c10::Storage& storage, c10::ScalarType dtype, std::int64_t offset,
                          c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  return at::empty({0}, at::dtype(dtype).device(storage.device())).set_(storage, offset, sizes, strides);
}

/// Copies tensors, and each storage once, so that those which share memory go on sharing it.
class TensorCopier {
 public:
  at::Tensor copy(const at::Tensor& tensor, c10::Device device) {
    auto& [original, result] = tensors_[tensor.unsafeGetTensorImpl()];
    if (result.defined()) return result;
    original = tensor;
    const c10::Storage& source = tensor.storage();
    c10::Storage& target = storages_[source.unsafeGetStorageImpl()];
    if (!target) {
      const at::Tensor bytes = view_of(source, c10::kByte, 0, static_cast<std::int64_t>(source.nbytes()), 1);
      target = bytes.to(device, c10::kByte, /*non_blocking=*/false, /*copy=*/true).storage();
    }
    result = view_of(target, tensor.scalar_type(), tensor.storage_offset(), tensor.sizes(), tensor.strides());
    return result.set_requires_grad(tensor.requires_grad());
  }

 private:
  std::map<const c10::TensorImpl*, std::pair<at::Tensor, at::Tensor>> tensors_;
  std::map<const c10::StorageImpl*, c10::Storage> storages_;
};

/// Reads each storage once, with its checksum. Weights that are the same view become the same tensor.
class WeightReader {
 public:
  /// Without a `device`, each weight goes where the file had it.
  WeightReader(PrivateMapping mapping, std::optional<c10::Device> device)
      : mapping_(std::move(mapping)), device_(device) {}

  at::Tensor read(const Tensor& stored) {
    const c10::Device device = device_ ? *device_ : in_libtorch(stored.device);
    const c10::ScalarType dtype = in_libtorch(stored.dtype);
    if (device.is_meta() && !stored.has_data() && !stored.pickled) {
      check_view(stored);
      return at::empty_strided(stored.sizes, stored.strides, at::dtype(dtype).device(device))
          .set_requires_grad(stored.requires_grad);
    }
    check_readable(stored);
    const std::string view = view_key(stored);
    at::Tensor& tensor =
        tensors_[concat({view.empty() ? concat({tensors_.size()}) : view, stored.requires_grad ? " learns" : ""})];
    if (!tensor.defined()) {
      const c10::Storage memory = stored.numel() == 0 ? at::empty({0}).storage() : storage_of(*stored.storage);
      tensor = view_of(memory, dtype, stored.numel() == 0 ? 0 : stored.storage_offset, stored.sizes, stored.strides)
                   .set_requires_grad(stored.requires_grad);
    }
    if (device.is_cpu()) return tensor;
    try {
      return with_our_errors([&] { return copier_.copy(tensor, device); });
    } catch (const Error& error) {
      fail(ErrorCode::unsupported,
           {"cannot put it on ", device.str(), ": ", error.cause().substr(0, error.cause().find(". "))},
           {{"device", "", "name another device"}});
    }
  }

 private:
  c10::Storage storage_of(const Blob& blob) {
    c10::Storage& storage = storages_[blob.id()];
    if (storage) return storage;
    c10::Allocator* const allocator = c10::GetCPUAllocator();
    std::optional<c10::DataPtr> memory = mapping_.share(blob);
    if (!memory) {
      memory = allocator->allocate(blob.size());
      auto* to = static_cast<std::byte*>(memory->get());
      stream(blob, [&](ByteView block) { to = std::copy_n(block.data(), block.size(), to); });
    }
    return storage = {c10::Storage::use_byte_size_t(), blob.size(), std::move(*memory), allocator, /*resizable=*/true};
  }

  PrivateMapping mapping_;
  std::optional<c10::Device> device_;
  std::map<std::uintptr_t, c10::Storage> storages_;
  Dict<at::Tensor> tensors_;
  TensorCopier copier_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail::running {

struct ModuleState {
  std::shared_ptr<const BoundModel> model{};
  /// As `GraphBinder` numbers them. One that nothing uses, and of which the file has no elements, is `None`.
  IValues weights{};
};

inline std::shared_ptr<const BoundModel> on_device(const BoundModel& bound, c10::Device device) {
  Model moved{.program = bound.program()};
  move_to_device(moved, parse_device(device.str()));
  OperatorFinder operators(bound.background().is_trusted);
  return std::make_shared<const BoundModel>(std::move(moved.program), operators, bound.background());
}

}  // namespace detail::running

namespace libtorch {

/// A parameter or a buffer. The tensor is the module's own, and no copy.
struct NamedTensor {
  std::string name{};
  at::Tensor value{};
};

/// What `load` gives. It is a handle: copies share the weights, and `clone` makes new ones. Threads may call `forward`
/// of one module at the same time, unless the model writes to its buffers or parameters.
class Module {
 public:
  /// One to assign to. Its other members throw.
  Module() = default;
  explicit Module(detail::running::ModuleState state)
      : state_(std::make_shared<detail::running::ModuleState>(std::move(state))) {}

  /// Does what calling `torch.export.load(path).module()` does. Throws an `Error` that names the input or the call.
  ///
  ///     const at::Tensor logits = module.forward({ids}, {{"mask", mask}}).toTensor();
  c10::IValue forward(std::vector<c10::IValue> args, const std::unordered_map<std::string, c10::IValue>& kwargs = {})
      const {  // NOLINT(*-nodiscard): a call may only write
    return state().model->call(std::move(args), kwargs, state_->weights);
  }
  c10::IValue operator()(std::vector<c10::IValue> args,
                         const std::unordered_map<std::string, c10::IValue>& kwargs = {}) const {
    return forward(std::move(args), kwargs);
  }

  /// By their names in the state dict. Tied ones are one tensor under several names. Without `recurse`, those of
  /// submodules are left out.
  [[nodiscard]] std::vector<NamedTensor> named_parameters(bool recurse = true) const {
    return named({WeightKind::parameter}, recurse);
  }
  [[nodiscard]] std::vector<NamedTensor> named_buffers(bool recurse = true) const {
    return named({WeightKind::buffer, WeightKind::non_persistent_buffer}, recurse);
  }

  /// Each tensor once, as an optimizer needs them.
  [[nodiscard]] std::vector<at::Tensor> parameters(bool recurse = true) const {
    return distinct(named_parameters(recurse));
  }
  [[nodiscard]] std::vector<at::Tensor> buffers(bool recurse = true) const { return distinct(named_buffers(recurse)); }

  [[nodiscard]] bool hasattr(std::string_view name) const {
    return std::ranges::count(state().model->resolved().weights(), name, &Weight::name) != 0;
  }

  /// The parameter, buffer or constant of a name such as `fc.weight`. Throws if there is none.
  [[nodiscard]] c10::IValue attr(std::string_view name) const {
    const auto weights = state().model->resolved().weights();
    const auto found = std::ranges::find(weights, name, &Weight::name);
    if (found == weights.end())
      detail::fail(ErrorCode::invalid_argument, {"the model has no weight ", detail::quote(name)});
    return state_->weights[static_cast<std::size_t>(found - weights.begin())];
  }

  /// Moves the weights, and the devices that the graph names. After an error, nothing has changed.
  void to(c10::Device device, bool /*non_blocking*/ = false) {
    const c10::InferenceMode is_off(false);
    detail::running::with_our_errors([&] {
      detail::running::ModuleState moved{detail::running::on_device(*state().model, device), state_->weights};
      detail::running::TensorCopier copier;
      for (c10::IValue& weight : moved.weights) {
        if (weight.isTensor() && weight.toTensor().device() != device) weight = copier.copy(weight.toTensor(), device);
      }
      *state_ = std::move(moved);
    });
  }

  /// A module with copies of the weights, and so with a state of its own. Custom objects stay shared.
  [[nodiscard]] Module clone() const {
    const c10::InferenceMode is_off(false);
    detail::running::ModuleState copy = state();
    detail::running::TensorCopier copier;
    for (c10::IValue& weight : copy.weights) {
      if (weight.isTensor()) weight = copier.copy(weight.toTensor(), weight.toTensor().device());
    }
    return Module(std::move(copy));
  }

  /// Whether the program has dropout that is on, or a normalization that updates its statistics.
  [[nodiscard]] bool is_training() const { return state().model->call_in(detail::running::Mode::training) != nullptr; }

  /// Export has fixed the mode, so these change nothing. They throw if a call of the program is in the other mode. For
  /// `train`, it is enough that some call is in training mode, since a model may have layers that are frozen.
  void eval() const { train(false); }
  void train(bool on = true) const {
    using enum detail::running::Mode;
    const Call* call = on && is_training() ? nullptr : state().model->call_in(on ? evaluation : training);
    if (call == nullptr) return;
    detail::unsupported({"export has fixed the mode, and ", call->op, " (", call->name(), ") is ", on ? "not " : "",
                         "in training mode; call ", on ? "train()" : "eval()", " before exporting"});
  }

 private:
  [[nodiscard]] const detail::running::ModuleState& state() const {
    if (!state_) detail::fail(ErrorCode::invalid_argument, {"the module is empty; assign to it what load gives"});
    return *state_;
  }

  [[nodiscard]] std::vector<NamedTensor> named(std::initializer_list<WeightKind> kinds, bool recurse) const {
    std::vector<NamedTensor> all;
    for (std::size_t i = 0; const Weight& weight : state().model->resolved().weights()) {
      const c10::IValue& held = state_->weights[i++];
      const bool is_wanted =
          std::ranges::count(kinds, weight.kind) != 0 && (recurse || weight.name.find('.') == std::string_view::npos);
      if (held.isTensor() && is_wanted) all.push_back({std::string(weight.name), held.toTensor()});
    }
    return all;
  }

  static std::vector<at::Tensor> distinct(const std::vector<NamedTensor>& named) {
    std::vector<at::Tensor> tensors;
    std::unordered_set<const c10::TensorImpl*> seen;
    for (const NamedTensor& each : named) {
      if (seen.insert(each.value.unsafeGetTensorImpl()).second) tensors.push_back(each.value);
    }
    return tensors;
  }

  std::shared_ptr<detail::running::ModuleState> state_;
};

}  // namespace libtorch

}  // namespace exportserde::inline EXPORTSERDE_ABI

namespace exportserde::inline EXPORTSERDE_ABI {

namespace libtorch {

/// For `load`.
struct Options {
  /// Where the weights and the graph go. By default they stay on the devices that they had at export.
  std::optional<c10::Device> device{};
  /// The weights stay in the mapped file, and a page is copied only when it is written to. Another program must then
  /// not write into that file while the module or any of its weights lives.
  bool map_weights = false;
  /// Lets the file call any operator, such as `from_file`, and unpickles its objects of TorchScript classes.
  bool trusted = false;
  std::string model{};  ///< Its name, in an archive that has several.
  LoadOptions file{};
};

}  // namespace libtorch

namespace detail::running {

[[noreturn]] inline void fail_missing(const Dict<std::string>& missing, std::string_view reason) {
  const auto spelled = [](const auto& item) {
    return concat({item.first, item.second.empty() ? "" : " ", item.second});
  };
  const bool is_pythons =
      std::ranges::any_of(missing, [](const auto& item) { return item.first.starts_with("torch."); });
  const std::string_view remedy =
      missing.contains("higher_order.executorch_call_delegate") ? "only ExecuTorch runs a delegate"
      : is_pythons                                              ? "call run_decompositions() before saving the program"
                   : "load the library of a custom operator before the model. One that is written in Python cannot run";
  unsupported({"this libtorch lacks ", join(missing, ", ", spelled), reason, "; ", remedy});
}

/// Takes the model's program. If libtorch lacks some of its operators, those are decomposed first.
inline std::shared_ptr<const BoundModel> bind(Model& model, const libtorch::Options& options) {
  OperatorFinder found(options.trusted);
  auto bound = std::make_shared<const BoundModel>(std::move(model.program), found, Background{options.trusted});
  if (found.missing().empty()) return bound;
  model.program = bound->program();
  try {
    LowerOptions lowering{.signatures = found.custom_signatures(), .limits = options.file.limits};
    for (const auto& item : count_operators(model)) {
      if (!found.missing().contains(item.first)) lowering.keep.push_back(item.first);
    }
    lower(model, lowering);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    fail_missing(found.missing(), concat({", and decomposing fails (", error.cause(), ")"}));
  }
  OperatorFinder left(options.trusted);
  bound = std::make_shared<const BoundModel>(std::move(model.program), left, Background{options.trusted, true});
  if (!left.missing().empty()) fail_missing(left.missing(), "");
  return bound;
}

inline IValue read_object(const CustomObject& object, bool is_trusted) {
  if (object.is_opaque || object.is_torch_save) unsupported({"only Python can read this object"});
  if (!is_trusted) fail(ErrorCode::unsupported, {"reading this object runs code of its class"}, {trust_remedy()});
  return torch::jit::pickle_load_obj(object.pickle.text());
}

inline libtorch::Module make_module(Model model, const libtorch::Options& options, PrivateMapping mapping = {}) {
  const c10::InferenceMode is_off(false);  // What is made in that mode could never take part in a gradient.
  ModuleState state{with_our_errors([&] { return bind(model, options); })};
  if (options.device) state.model = with_our_errors([&] { return on_device(*state.model, *options.device); });
  const auto add = [&](std::string_view name, auto read) {
    state.weights.push_back(at_path(name, [&]() -> IValue { return with_our_errors(read); }));
  };
  WeightReader reader(std::move(mapping), options.device);
  for (const Weight& weight : state.model->resolved().weights()) {
    add(weight.name, [&]() -> IValue {
      const Tensor* stored = (is_in_state_dict(weight) ? model.state_dict : model.constants).find(weight.name);
      if (!weight.value->is_used() && (stored == nullptr || !stored->has_data())) return {};
      if (stored == nullptr) fail(ErrorCode::invalid_argument, {"the model lacks this weight"});
      return reader.read(*stored);
    });
  }
  for (const InputSpec& spec : state.model->program().graph_module.signature.input_specs) {
    if (!spec.is(custom_obj)) continue;
    const std::string& name = spec.get(custom_obj).custom_obj_name;
    add(name, [&] { return read_object(model.custom_objects.at(name), options.trusted); });
  }
  return libtorch::Module(std::move(state));
}

template <class File>
Model model_in(File&& file, const libtorch::Options& options) {
  LoadOptions reading = options.file;
  reading.example_inputs = false;
  Archive archive = exportserde::load(std::forward<File>(file), reading);
  return options.model.empty() ? std::move(archive).model() : std::move(archive).model(options.model);
}

}  // namespace detail::running

namespace libtorch {

/// Makes a module of a model that was loaded, and perhaps edited, before. The module has copies of the weights.
inline Module load(Model model, const Options& options = {}) {
  return detail::running::make_module(std::move(model), options);
}

/// Loads a file of any release. Throws one `Error` that names all the operators that are missing, if any are.
///
///     auto module = exportserde::libtorch::load("model.pt2");
inline Module load(const std::filesystem::path& path, const Options& options = {}) {
  namespace running = detail::running;
  std::error_code unknown;
  if (!options.map_weights || !std::filesystem::is_regular_file(path, unknown) ||
      std::filesystem::is_empty(path, unknown))
    return load(running::model_in(path, options), options);
  const auto mapping = running::with_our_errors([&] { return running::PrivateMapping(path); });
  return running::make_module(running::model_in(mapping.blob(), options), options, mapping);
}

inline Module load(const std::filesystem::path& path, c10::Device device) { return load(path, {.device = device}); }

inline Module load(const std::filesystem::path& path, std::nullopt_t /*device*/) { return load(path); }

/// Loads all that is left of a binary stream.
inline Module load(std::istream& stream, const Options& options = {}) {
  return load(detail::running::model_in(stream, options), options);
}

inline Module load(std::istream& stream, c10::Device device) { return load(stream, {.device = device}); }

}  // namespace libtorch

}  // namespace exportserde::inline EXPORTSERDE_ABI
#endif
#endif
