// Kernels that give the dispatcher's results for less: on small tensors, most of a call's time is not arithmetic.
#pragma once

#include <ATen/TensorSubclassLikeUtils.h>
#include <c10/core/InferenceMode.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "exportserde/libtorch/operators.hpp"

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
