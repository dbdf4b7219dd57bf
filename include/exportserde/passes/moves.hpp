// The calls that only pass elements on, and what can be proved of a tensor's elements by following them back.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/liveness.hpp"
#include "exportserde/graph/resolve.hpp"
#include "exportserde/ops/aliases.hpp"
#include "exportserde/ops/argument_types.hpp"
#include "exportserde/ops/extremes.hpp"
#include "exportserde/ops/promotion.hpp"
#include "exportserde/tensor/elements.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Whether it is a tensor of real floats with 16 bits or more. The fusions and the change of dtype concern only those.
inline bool is_float(const Value& value) {
  return value.kind == ValueKind::tensor && is_real(value.dtype) && !is_float8(value.dtype);
}

template <class = void>
std::vector<const Value*> float_operands(const Call& call) {
  std::vector<const Value*> all = tensor_operands(call);
  std::erase_if(all, [](const Value* value) { return !is_float(*value); });
  return all;
}

/// The `add` of a call of `aten.add.Tensor` that fits its signature and has a result. Else it is empty.
inline std::string_view aten_stem(const Call* call) {
  const bool is_sound = call != nullptr && call->signature != nullptr && call->op.starts_with("aten.") &&
                        !call->results.empty() && call->results[0] != nullptr;
  return is_sound ? op_stem(call->op) : "";
}

/// Whether it calls an ATen operator that `stems` lists, such as `add sub`.
inline bool is_call_of(const Call* call, std::string_view stems) { return is_listed(aten_stem(call), stems); }
inline bool is_call_of(const Call* call, OpKind kinds) { return is_kind(aten_stem(call), kinds); }

inline bool is_cast_call(const Call& call) { return is_call_of(&call, OpKind::cast) && call[0].is_tensor(); }

inline bool is_transposed(const Call& convolution) {
  const Operand* flag = convolution.find("transposed");
  return flag != nullptr ? flag->as<bool>() : op_stem(convolution.op).starts_with("conv_transpose");
}

/// Whether each element of the float results is an element of a float operand, or a number among the arguments.
template <class = void>
bool is_move(const Call& call) {
  if (call.signature == nullptr || !call.op.starts_with("aten.") || call.op.ends_with("view.dtype") ||
      call.op.ends_with("view_copy.dtype") || call.arguments.empty() || call.find("reduce") != nullptr)
    return false;
  if (const Operand* accumulates = call.find("accumulate")) return is_false(accumulates->argument);
  const OpSignature* meant = OpSignatures().find(aliased_op(call.op));
  return (meant != nullptr && is_view(*meant)) ||
         is_call_of(&call, OpKind::copy | OpKind::cast | OpKind::reshape | OpKind::gathering);
}

/// The operands of a move whose elements it passes on. The others are indices, conditions, or only give a shape.
template <class = void>
std::vector<const Operand*> moved_operands(const Call& call) {
  std::vector<const Operand*> all;
  for (const Operand& operand : call.arguments) {
    const bool is_data = is_listed(operand.name, "input self source src tensors value values weight") ||
                         (operand.name == "other" && op_stem(call.op) == "where");
    if (is_data && !operand.is_none()) all.push_back(&operand);
  }
  return all;
}

/// A proof that all elements of a tensor pass a test, by the literals and the stored tensors that they come from.
template <class = void>
class ElementProver {
 public:
  /// `passes` must hold of 0 and 1. A tensor of which `is_known` holds passes as it is.
  ElementProver(FunctionRef<bool(double)> passes, FunctionRef<bool(const Value&)> is_known)
      : passes_(passes), is_known_(is_known) {}

  bool all_of(const Value& value) {
    if (value.dtype == boolean || is_known_(value)) return true;
    if (visits_left_-- <= 0) return false;
    const Call* call = value.producer;
    if (value.weight != nullptr) return all_of(value.weight->tensor);
    if (is_call_of(call, "empty empty_like new_empty new_ones new_zeros ones ones_like zeros zeros_like")) return true;
    if (is_call_of(call, "full full_like new_full")) return all_of((*call)["fill_value"]);
    if (is_call_of(call, "scalar_tensor")) return all_of((*call)[0]);
    if (is_call_of(call, "mul") && (*call)[0].is_tensor() && (*call)[0].value().dtype == boolean)
      return all_of((*call)[1]);
    if (call == nullptr || !is_move(*call)) return false;
    const bool may_overflow = is_cast_call(*call) && promoted((*call)[0].value().dtype, value.dtype) != value.dtype;
    if (may_overflow && !(passes_(infinity) && passes_(-infinity))) return false;
    const std::vector<const Operand*> sources = moved_operands(*call);
    return !sources.empty() && ranges::all_of(sources, [&](const Operand* each) { return all_of(*each); });
  }

 private:
  static constexpr std::int64_t most_elements = 1 << 22;

  bool all_of(const Operand& operand) {
    if (is_any(*operand.argument, as_int, as_float)) return passes_(operand.as<double>());
    return !operand.values.empty() && ranges::all_of(operand.values, [&](const Value* each) {
      return each != nullptr && each->kind == ValueKind::tensor && all_of(*each);
    });
  }

  [[nodiscard]] bool all_of(const Tensor* tensor) const {
    return tensor != nullptr && tensor->has_data() && has_plain_elements(tensor->dtype) &&
           tensor->numel() <= most_elements && ranges::all_of(elements<double>(*tensor), passes_);
  }

  FunctionRef<bool(double)> passes_;
  FunctionRef<bool(const Value&)> is_known_;
  int visits_left_ = 32;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
