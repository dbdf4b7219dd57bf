// The assertions in a program's graph as checks of the ONNX model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/guards.hpp"
#include "exportserde/onnx/checks/checks.hpp"
#include "exportserde/onnx/ops/onnx_call.hpp"
#include "exportserde/ops/size_ops.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// Export describes each value as if all assertions held: after `torch._check(n == 5)`, `n` is recorded as 5 and the
/// condition as `True`. So a condition is put together from the calls that compute it, and what they read is measured.
template <class = void>
class AssertionLowering {
 public:
  AssertionLowering(Builder<>& graph, Checks<>& checks, const Vals& frame)
      : graph_(&graph), checks_(&checks), frame_(&frame) {}

  void run(const Call& call) {
    if (call[0].is_tensor()) {
      const Val holds = traced(call[0].value());
      return checks_->check(holds, with_origins(call[1].as<std::string_view>()));
    }
    const Expr condition = number(call[0]);
    checks_->require(condition, with_origins(assertion_message(call)));
  }

 private:
  Expr number(const Operand& operand) { return operand.is_value() ? number(operand.value()) : operand.as<Expr>(); }

  Expr number(const Value& value) {
    if (calls_left_-- == 0) unsupported({"its condition is too long"});
    const Call* call = value.producer;
    if (call != nullptr && is_size_arithmetic(call->op)) return arithmetic(*call);
    if (call != nullptr && call->op == "aten.sym_size.int")
      return size((*call)[0].value(), (*call)[1].as<std::int64_t>());
    const bool is_item = call != nullptr && call->op == "aten._local_scalar_dense.default";
    const Value& holder = is_item ? (*call)[0].value() : value;
    const Val given = (*frame_)[holder.index];
    if (!given) return value.expr;
    const std::string name = is_input(given)                                 ? given->name
                             : value.name.starts_with("_local_scalar_dense") ? "item"
                                                                             : std::string(value.name);
    const Expr read = checks_->measure(is_input(given) ? given : traced(holder), {}, name);
    return value.kind == ValueKind::sym_bool ? Expr::apply(ExprKind::not_equal, {read, 0}) : read;
  }

  Expr arithmetic(const Call& call) {
    Shape operands;
    for (const Operand& operand : call.arguments) {
      if (!operand.is_list()) operands.push_back(number(operand));
      for (std::size_t i = 0; operand.is_list() && i < operand.values.size(); ++i)
        operands.push_back(operand.values[i] != nullptr ? number(*operand.values[i])
                                                        : Shape(operand.as<std::vector<Expr>>())[i]);
    }
    return size_arithmetic(call.op, operands);
  }

  Expr size(const Value& value, std::int64_t axis) {
    const Val tensor = (*frame_)[value.index];
    axis = wrapped_axis(axis, std::ssize(value.shape));
    if (is_input(tensor) || tensor->data) return tensor.size(axis);
    tensor->may_differ_in_shape = true;
    return checks_->measure(traced(value), axis, std::string(value.name));
  }

  [[nodiscard]] bool is_input(Val value) const { return value->producer == nullptr && value->scope == &graph_->top(); }

  /// Notes the inputs that a value comes from, as far as a short search finds them.
  Val traced(const Value& value) {
    constexpr std::size_t most_visited = 256;
    Vals reached{(*frame_)[value.index]};
    std::set<std::size_t> seen;
    for (std::size_t i = 0; i < reached.size() && i < most_visited; ++i) {
      const Val each = reached[i];
      if (!each || !seen.insert(each->id).second) continue;
      if (is_input(each)) origins_.insert(each->name);
      if (each->producer != nullptr) reached = chained(reached, each->producer->inputs);
    }
    return reached[0];
  }

  [[nodiscard]] std::string with_origins(std::string_view message) const {
    if (origins_.empty()) return std::string(message);
    return concat({message, message.empty() ? "" : "; ", "this depends on the data in ", join(origins_, ", ")});
  }

  Builder<>* graph_;
  Checks<>* checks_;
  const Vals* frame_;
  std::set<std::string> origins_;
  std::size_t calls_left_ = 200;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
