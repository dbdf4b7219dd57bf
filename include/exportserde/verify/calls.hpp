// Checks the arguments and results of a call against its operator's signature.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/op_signatures.hpp"
#include "exportserde/reflect/visit.hpp"
#include "exportserde/tensor/dtype.hpp"
#include "exportserde/verify/findings.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class... Tags>
bool is_any(const Argument& argument, Tags... tags) {
  return (argument.is(tags) || ...);
}

template <class = void>
bool is_empty_list(const Argument& argument) {
  return visit(argument, otherwise([]<class T>(const T& value) {
                 if constexpr (List<T>) return value.empty();
                 return false;
               }));
}

/// As lenient as PyTorch: a number may stand for a tensor, and a tensor for a number. Other types take anything.
template <class = void>
bool fits_type(const Argument& value, std::string_view type) {
  const std::string_view item = type.substr(0, type.find_first_of("?["));
  if (value.is(as_none)) return type.ends_with('?') || type == "Tensor";
  const bool is_number = is_any(value, as_int, as_float, as_bool, as_complex, as_sym_int, as_sym_float, as_sym_bool);
  const bool takes_numbers =
      item == "int" || item == "SymInt" || item == "float" || item == "bool" || item == "SymBool" || item == "Scalar";
  if (type.find('[') != std::string_view::npos) {
    if (is_empty_list(value)) return true;
    if (item == "Tensor") return is_any(value, as_tensors, as_optional_tensors, as_nested_tensors);
    return !takes_numbers || (is_number && fixed_list_size(type) != 0) ||
           is_any(value, as_ints, as_floats, as_bools, as_sym_ints, as_sym_floats, as_sym_bools, as_int_lists,
                  as_float_lists, as_tensors);
  }
  if (item == "Tensor" || takes_numbers) {
    const bool is_enum = item == "int" && is_any(value, as_scalar_type, as_layout, as_memory_format);
    return is_number || is_enum || is_any(value, as_tensor, as_optional_tensor);
  }
  if (item == "str") return value.is(as_string);
  if (item == "Device") return is_any(value, as_device, as_string, as_int);
  if (item == "ScalarType")
    return value.is(as_int) || (value.is(as_scalar_type) && find_dtype(value.get(as_scalar_type)) != nullptr);
  if (item == "Layout") return is_any(value, as_layout, as_int);
  return item != "MemoryFormat" || is_any(value, as_memory_format, as_int);
}

template <class = void>
void verify_call(const Node& node, const OpSignature& signature, const Place& place, Findings& findings) {
  const std::vector<OpParameter>& declared = signature.arguments;
  std::vector<bool> is_given(declared.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const NamedArgument& input = node.inputs[i];
    const std::size_t position = input.name.empty() ? i : signature.position(input.name).value_or(declared.size());
    if (position >= declared.size() || is_given[position]) {
      findings.error(
          "unknown-argument", place.at("inputs", i),
          {signature.op, position >= declared.size() ? " has no argument " : " is given twice ", quote(input.name)});
      continue;
    }
    is_given[position] = true;
    if (fits_type(input.arg, declared[position].type)) continue;
    findings.error("argument-type", place.at("inputs", i),
                   {signature.op, " takes ", declared[position].type, " as ", quote(declared[position].name)});
  }
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (!is_given[i] && !declared[i].default_value)
      findings.error("missing-argument", place, {signature.op, " needs the argument ", quote(declared[i].name)});
  }
  // A call whose results are unused may name none, or one `None`.
  const bool names_none = node.outputs.empty() || (node.outputs.size() == 1 && node.outputs[0].is(as_none));
  if (!names_none && node.outputs.size() != signature.results.size()) {
    findings.error(
        "result-count", place,
        {signature.op, " has ", signature.results.size(), " results, but the call has ", node.outputs.size()});
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
