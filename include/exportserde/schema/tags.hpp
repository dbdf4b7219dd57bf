// The tags of the unions in PyTorch's export schema.
#pragma once

#include "exportserde/reflect/union.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

// Of arguments, constants and sizes.
inline constexpr Tag<"as_bool"> as_bool;
inline constexpr Tag<"as_bools"> as_bools;
inline constexpr Tag<"as_complex"> as_complex;
inline constexpr Tag<"as_custom_obj"> as_custom_obj;
inline constexpr Tag<"as_device"> as_device;
inline constexpr Tag<"as_expr"> as_expr;
inline constexpr Tag<"as_float"> as_float;
inline constexpr Tag<"as_float_lists"> as_float_lists;
inline constexpr Tag<"as_floats"> as_floats;
inline constexpr Tag<"as_graph"> as_graph;
inline constexpr Tag<"as_int"> as_int;
inline constexpr Tag<"as_int_lists"> as_int_lists;
inline constexpr Tag<"as_ints"> as_ints;
inline constexpr Tag<"as_layout"> as_layout;
inline constexpr Tag<"as_memory_format"> as_memory_format;
inline constexpr Tag<"as_name"> as_name;
inline constexpr Tag<"as_nested_tensors"> as_nested_tensors;
inline constexpr Tag<"as_none"> as_none;
inline constexpr Tag<"as_operator"> as_operator;
inline constexpr Tag<"as_optional_tensor"> as_optional_tensor;
inline constexpr Tag<"as_optional_tensors"> as_optional_tensors;
inline constexpr Tag<"as_scalar_type"> as_scalar_type;
inline constexpr Tag<"as_string"> as_string;
inline constexpr Tag<"as_string_to_argument"> as_string_to_argument;
inline constexpr Tag<"as_strings"> as_strings;
inline constexpr Tag<"as_sym_bool"> as_sym_bool;
inline constexpr Tag<"as_sym_bools"> as_sym_bools;
inline constexpr Tag<"as_sym_float"> as_sym_float;
inline constexpr Tag<"as_sym_floats"> as_sym_floats;
inline constexpr Tag<"as_sym_int"> as_sym_int;
inline constexpr Tag<"as_sym_ints"> as_sym_ints;
inline constexpr Tag<"as_tensor"> as_tensor;
inline constexpr Tag<"as_tensors"> as_tensors;

// Of the inputs and outputs in a signature.
inline constexpr Tag<"buffer"> buffer;
inline constexpr Tag<"buffer_mutation"> buffer_mutation;
inline constexpr Tag<"constant_input"> constant_input;
inline constexpr Tag<"custom_obj"> custom_obj;
inline constexpr Tag<"gradient_to_parameter"> gradient_to_parameter;
inline constexpr Tag<"gradient_to_user_input"> gradient_to_user_input;
inline constexpr Tag<"loss_output"> loss_output;
inline constexpr Tag<"parameter"> parameter;
inline constexpr Tag<"parameter_mutation"> parameter_mutation;
inline constexpr Tag<"tensor_constant"> tensor_constant;
inline constexpr Tag<"token"> token;
inline constexpr Tag<"user_input"> user_input;
inline constexpr Tag<"user_input_mutation"> user_input_mutation;
inline constexpr Tag<"user_output"> user_output;

}  // namespace exportserde::inline EXPORTSERDE_ABI
