// What PyTorch does with each string and each argument of a program, and so what an untrusted one may hold there.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The policies follow the loaders of PyTorch and ExecuTorch, and the Python source that `torch.fx` generates from a
/// graph. `untrusted_program.hpp` enforces them.
enum class Policy : std::uint8_t {
  undeclared,

  // The roles of an `Argument`. All that is below it has the same role.
  input,      ///< It becomes a parameter of the generated `forward`, or a guard on one.
  operand,    ///< It is passed to a call. Only here may a subgraph or an operator stand.
  result,     ///< It becomes a local variable.
  reference,  ///< It names values that are defined elsewhere, or is a literal.
  nested,     ///< It has the role of the argument that it is in.

  // Text that becomes source code.
  value_name,      ///< A variable.
  node_name,       ///< A variable that the node's result is assigned to. It may be empty.
  constant_name,   ///< The parameter of an input that export has fixed. It may be empty.
  parameter_name,  ///< A parameter of the `forward` that the user calls.
  keyword,         ///< The name of an argument in a call. It is empty for one that is passed by position.
  subgraph_name,   ///< An attribute of `self`, whose value is then called.
  weight_path,     ///< A chain of attributes of `self`.
  module_path,     ///< The same, in the modules that `unflatten` makes.
  literal,         ///< A string. That of an input is pasted into a guard, in which nothing is escaped.
  tree_context,    ///< JSON, in which an object names a module to import. The keys of an input are pasted.
  size,            ///< It is handed to `sympify`.
  guard,           ///< It is handed to `exec`.

  // Text that is looked up.
  target,    ///< A function, which is found attribute by attribute and called.
  callee,    ///< The same, for a higher-order operator to call.
  metadata,  ///< Its key tells whether it names functions or modules, or is data.
  backend,   ///< It chooses the native code that reads a delegate's bytes.
  object,    ///< It belongs to a custom object, which can only be had by unpickling.

  pickled,  ///< It comes from a pickle, which `untrusted_pickles.hpp` judges as a whole.
  data,     ///< It is only kept, compared, parsed as JSON, or used as the key of a table that the loader has.
};

/// The policy of a member of a record, or of a case of a union.
struct DeclaredPolicy {
  std::string_view type;
  std::string_view member;
  Policy policy;
};

/// For what a member holds, also within optionals, lists and maps.
inline constexpr auto member_policies = std::to_array<DeclaredPolicy>({
    {"ExportedProgram", "verifiers", Policy::data},
    {"ExportedProgram", "torch_version", Policy::data},
    {"ExportedProgram", "guards_code", Policy::guard},
    {"GraphModule", "metadata", Policy::data},
    {"NamedTupleDef", "field_names", Policy::data},

    {"Graph", "inputs", Policy::input},
    {"Graph", "outputs", Policy::reference},
    {"Node", "target", Policy::target},
    {"Node", "outputs", Policy::result},
    {"Node", "metadata", Policy::metadata},
    {"Node", "name", Policy::node_name},
    {"NamedArgument", "name", Policy::keyword},
    {"NamedArgument", "arg", Policy::operand},

    {"Argument", "as_string", Policy::literal},
    {"Argument", "as_strings", Policy::literal},
    {"Argument", "as_operator", Policy::callee},
    {"Argument", "as_string_to_argument", Policy::nested},
    {"GraphArgument", "name", Policy::subgraph_name},
    {"TensorArgument", "name", Policy::value_name},
    {"TokenArgument", "name", Policy::value_name},
    {"SymIntArgument", "as_name", Policy::value_name},
    {"SymFloatArgument", "as_name", Policy::value_name},
    {"SymBoolArgument", "as_name", Policy::value_name},
    {"CustomObjArgument", "name", Policy::value_name},
    {"CustomObjArgument", "class_fqn", Policy::object},
    {"SymExpr", "expr_str", Policy::size},
    {"Device", "type", Policy::data},  // `torch.device` takes only the types that it knows.

    {"GraphSignature", "input_specs", Policy::input},
    {"GraphSignature", "output_specs", Policy::reference},
    {"UserInputSpec", "arg", Policy::input},
    {"InputToConstantInputSpec", "name", Policy::constant_name},
    {"ConstantValue", "as_string", Policy::literal},
    {"InputToParameterSpec", "parameter_name", Policy::weight_path},
    {"InputToBufferSpec", "buffer_name", Policy::weight_path},
    {"InputToTensorConstantSpec", "tensor_constant_name", Policy::weight_path},
    {"InputToCustomObjSpec", "custom_obj_name", Policy::weight_path},
    {"UserOutputSpec", "arg", Policy::reference},
    {"BufferMutationSpec", "buffer_name", Policy::weight_path},
    {"ParameterMutationSpec", "parameter_name", Policy::weight_path},
    {"GradientToParameterSpec", "parameter_name", Policy::weight_path},
    {"GradientToUserInputSpec", "user_input_name", Policy::value_name},
    {"UserInputMutationSpec", "user_input_name", Policy::value_name},

    {"ModuleCallEntry", "fqn", Policy::module_path},
    {"ModuleCallSignature", "inputs", Policy::reference},
    {"ModuleCallSignature", "outputs", Policy::reference},
    {"ModuleCallSignature", "in_spec", Policy::input},
    {"ModuleCallSignature", "out_spec", Policy::reference},
    {"ModuleCallSignature", "forward_arg_names", Policy::parameter_name},
    {"TreeSpec", "type", Policy::data},
    {"TreeSpec", "context", Policy::tree_context},
    {"TreeSpec", "metadata", Policy::data},

    {"Model", "state_dict", Policy::pickled},
    {"Model", "constants", Policy::pickled},
    {"CustomObject", "pickle", Policy::object},
    {"ExampleInputs", "args", Policy::pickled},
    {"ExampleInputs", "kwargs", Policy::pickled},

    {"Delegate", "backend_id", Policy::backend},
    {"Delegate", "processed_bytes", Policy::data},
    {"Delegate", "other_keys", Policy::data},  // `verify` reports each as an unknown key.
    {"Delegate", "ignored", Policy::data},
    {"CompileSpec", "key", Policy::data},
    {"CompileSpec", "value", Policy::data},
    {"ScratchSpec", "label", Policy::data},
    {"NamedDataStore", "buffers", Policy::data},
});

/// For the keys of a member that is a map.
inline constexpr auto key_policies = std::to_array<DeclaredPolicy>({
    {"ExportedProgram", "opset_version", Policy::data},
    {"ExportedProgram", "range_constraints", Policy::size},
    {"GraphModule", "metadata", Policy::data},
    {"GraphModule", "treespec_namedtuple_fields", Policy::data},
    {"Graph", "tensor_values", Policy::value_name},
    {"Graph", "sym_int_values", Policy::value_name},
    {"Graph", "sym_bool_values", Policy::value_name},
    {"Graph", "sym_float_values", Policy::value_name},
    {"Graph", "custom_obj_values", Policy::value_name},
    {"Node", "metadata", Policy::data},
    {"Argument", "as_string_to_argument", Policy::literal},
    {"TreeSpec", "metadata", Policy::data},
    {"Model", "state_dict", Policy::weight_path},
    {"Model", "constants", Policy::weight_path},
    {"Model", "custom_objects", Policy::weight_path},
    {"ExampleInputs", "kwargs", Policy::pickled},
    {"Delegate", "other_keys", Policy::data},
    {"NamedDataStore", "pte_data", Policy::data},
    {"NamedDataStore", "external_data", Policy::data},
});

template <class Table>
constexpr Policy declared_policy(const Table& table, std::string_view type, std::string_view member) {
  for (const DeclaredPolicy& row : table) {
    if (row.type == type && row.member == member) return row.policy;
  }
  return Policy::undeclared;
}

constexpr bool is_role(Policy policy) { return policy >= Policy::input && policy <= Policy::reference; }

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
