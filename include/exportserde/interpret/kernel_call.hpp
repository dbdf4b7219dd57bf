// What a kernel sees of its call.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "exportserde/graph/call.hpp"
#include "exportserde/interpret/numbers.hpp"
#include "exportserde/ops/literals.hpp"
#include "exportserde/tensor/compute/creation.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

using Tensors = CheckedList<Tensor>;

/// The tensors of one run of a graph, by `Value::index`. One that is not known, or no longer needed, is unset.
using Frame = std::vector<std::optional<Tensor>>;

/// The tensor or the number in each slot of an operand. A `None` has none.
template <class = void>
CheckedList<std::optional<Tensor>> slots_of(const Operand& operand, const Frame& frame) {
  CheckedList<std::optional<Tensor>> slots;
  const bool has_numbers = !operand.is_none() && !operand.argument->is(as_optional_tensors) &&
                           position_of(operand.values, nullptr) != operand.values.size();
  const Shape literals = !has_numbers        ? Shape()
                         : operand.is_list() ? Shape(operand.as<std::vector<Expr>>())
                                             : Shape(1, operand.as<Expr>());
  for (const Value* value : operand.values) {
    if (value != nullptr && !frame[value->index]) unsupported({"the value ", quote(value->name), " has no data"});
    if (value == nullptr && has_numbers) {
      slots.emplace_back(as_scalar(literals[slots.size()]));
    } else {
      slots.push_back(value != nullptr ? frame[value->index] : std::nullopt);
    }
  }
  return slots;
}

template <class Deferred = void>
class KernelCall : public LiteralReader<KernelCall<Deferred>> {
 public:
  KernelCall(const Call& call, const Frame& frame, compute::Meter& meter, compute::Generator<>& generator)
      : call_(&call), frame_(&frame), meter_(&meter), generator_(&generator) {}

  operator compute::Meter&() const { return *meter_; }  // NOLINT(*-explicit-*): it stands for that in kernels
  [[nodiscard]] compute::Generator<>& generator() const { return *generator_; }
  /// Of the operator, without its overload.
  [[nodiscard]] std::string_view name() const { return op_stem(call_->op); }

  [[nodiscard]] const Operand& operand(Key key) const {
    return key.name().empty() ? (*call_)[key.position()] : (*call_)[key.name()];
  }
  [[nodiscard]] bool has(Key key) const {
    return (key.name().empty() ? key.position() < call_->arguments.size() : call_->find(key.name()) != nullptr) &&
           !operand(key).is_none();
  }

  /// Without the slots that are `None`.
  [[nodiscard]] Tensors tensors(Key key) const {
    Tensors all;
    for (const std::optional<Tensor>& slot : slots_of(operand(key), *frame_)) {
      if (slot) all.push_back(*slot);
    }
    return all;
  }
  [[nodiscard]] Tensor tensor(Key key = 0) const { return tensors(key)[0]; }
  [[nodiscard]] std::int64_t first_rank() const { return compute::rank_of(tensor()); }

  [[nodiscard]] Shape numbers(Key key) const {
    Shape all;
    for (const Tensor& each : has(key) ? tensors(key) : Tensors()) all.push_back(as_literal(each));
    return all;
  }
  [[nodiscard]] std::string_view text(Key key) const {
    return has(key) && operand(key).argument->is(as_string) ? operand(key).template as<std::string_view>() : "";
  }
  [[nodiscard]] ScalarType dtype() const { return operand("dtype").template as<ScalarType>(); }

 private:
  const Call* call_;
  const Frame* frame_;
  compute::Meter* meter_;
  compute::Generator<>* generator_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
