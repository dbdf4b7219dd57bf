// What each input and output of a graph stands for, as in PyTorch's export schema.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exportserde/schema/graph.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

struct UserInputSpec {
  Argument arg{};
  static constexpr Ids<10> ids{};
};

// clang-format off
struct ConstantValue : Union<Case<as_none, bool, 10>,
                             Case<as_int, std::int64_t, 20>,
                             Case<as_float, double, 30>,
                             Case<as_string, std::string, 40>,
                             Case<as_bool, bool, 50>> {
  using Union::Union;
};
// clang-format on

/// An input that must have the value that it had at export.
struct InputToConstantInputSpec {
  std::string name{};
  ConstantValue value{};
  static constexpr Ids<10, 20> ids{};
};

struct InputToParameterSpec {
  TensorArgument arg{};
  std::string parameter_name{};
  static constexpr Ids<10, 20> ids{};
};

/// The data of a buffer that is not persistent is among the constants, not in the state dict.
struct InputToBufferSpec {
  TensorArgument arg{};
  std::string buffer_name{};
  bool persistent{};
  static constexpr Ids<10, 20, 30> ids{};
};

struct InputToTensorConstantSpec {
  TensorArgument arg{};
  std::string tensor_constant_name{};
  static constexpr Ids<10, 20> ids{};
};

struct InputToCustomObjSpec {
  CustomObjArgument arg{};
  std::string custom_obj_name{};
  static constexpr Ids<10, 20> ids{};
};

struct InputTokenSpec {
  TokenArgument arg{};
  static constexpr Ids<10> ids{};
};

// clang-format off
struct InputSpec : Union<Case<user_input, UserInputSpec, 10>,
                         Case<parameter, InputToParameterSpec, 20>,
                         Case<buffer, InputToBufferSpec, 30>,
                         Case<tensor_constant, InputToTensorConstantSpec, 40>,
                         Case<custom_obj, InputToCustomObjSpec, 50>,
                         Case<token, InputTokenSpec, 70>,
                         Case<constant_input, InputToConstantInputSpec, 60>> {
  using Union::Union;
};
// clang-format on

struct UserOutputSpec {
  Argument arg{};
  static constexpr Ids<10> ids{};
};

struct LossOutputSpec {
  TensorArgument arg{};
  static constexpr Ids<10> ids{};
};

struct BufferMutationSpec {
  TensorArgument arg{};
  std::string buffer_name{};
  static constexpr Ids<10, 20> ids{};
};

struct ParameterMutationSpec {
  TensorArgument arg{};
  std::string parameter_name{};
  static constexpr Ids<10, 20> ids{};
};

struct GradientToParameterSpec {
  TensorArgument arg{};
  std::string parameter_name{};
  static constexpr Ids<10, 20> ids{};
};

struct GradientToUserInputSpec {
  TensorArgument arg{};
  std::string user_input_name{};
  static constexpr Ids<10, 20> ids{};
};

struct UserInputMutationSpec {
  TensorArgument arg{};
  std::string user_input_name{};
  static constexpr Ids<10, 20> ids{};
};

struct OutputTokenSpec {
  TokenArgument arg{};
  static constexpr Ids<10> ids{};
};

// clang-format off
struct OutputSpec : Union<Case<user_output, UserOutputSpec, 10>,
                          Case<loss_output, LossOutputSpec, 20>,
                          Case<buffer_mutation, BufferMutationSpec, 30>,
                          Case<gradient_to_parameter, GradientToParameterSpec, 40>,
                          Case<gradient_to_user_input, GradientToUserInputSpec, 50>,
                          Case<user_input_mutation, UserInputMutationSpec, 60>,
                          Case<token, OutputTokenSpec, 70>,
                          Case<parameter_mutation, ParameterMutationSpec, 80>> {
  using Union::Union;
};
// clang-format on

/// Parallel to the inputs and outputs of the graph.
struct GraphSignature {
  std::vector<InputSpec> input_specs{};
  std::vector<OutputSpec> output_specs{};
  static constexpr Ids<10, 20> ids{};
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
