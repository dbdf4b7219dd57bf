// The kernels of control flow, and of the wrappers for grad mode and autocast.
#pragma once

#include <ATen/autocast_mode.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "exportserde/libtorch/bound_graph.hpp"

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
