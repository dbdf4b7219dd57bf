// The kernels that are no subgraph's, and that the dispatcher lacks or has in another form.
#pragma once

#include <ATen/ExpandUtils.h>
#include <ATen/core/class_type.h>
#include <ATen/core/function.h>
#include <c10/core/GradMode.h>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/libtorch/bound_graph.hpp"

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
