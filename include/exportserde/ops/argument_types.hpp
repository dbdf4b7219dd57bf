// Whether an argument is of the type that an operator's signature declares.
#pragma once

#include <string_view>

#include "exportserde/ops/op_signature.hpp"
#include "exportserde/ops/traits.hpp"
#include "exportserde/reflect/visit.hpp"
#include "exportserde/tensor/dtype.hpp"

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

/// Whether PyTorch, when it runs a call of `op`, takes a Python number where the signature has a tensor.
inline bool takes_numbers_as_tensors(std::string_view op) {
  std::string_view stem = op_stem(op);
  if (stem.ends_with('_')) stem.remove_suffix(1);
  return op.starts_with("prims.") ||
         (op.starts_with("aten.") &&
          is_listed(stem, "add sub subtract mul multiply div divide true_divide floor_divide to _to_copy copy _conj"));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
