// The schema's values as libtorch's, and Python's conversions of arguments.
#pragma once

#include <ATen/ScalarOps.h>
#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/ops/size_ops.hpp"
#include "exportserde/symbolic/api.hpp"
#include "exportserde/tensor/device.hpp"
#include "exportserde/tensor/dtype.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

using c10::IValue;
using IValues = std::vector<IValue>;

inline c10::ScalarType in_libtorch(ScalarType dtype) {
  using enum c10::ScalarType;
  constexpr std::array in_order_of_dtypes{Byte,
                                          Char,
                                          Short,
                                          Int,
                                          Long,
                                          Half,
                                          Float,
                                          Double,
                                          ComplexHalf,
                                          ComplexFloat,
                                          ComplexDouble,
                                          Bool,
                                          BFloat16,
                                          UInt16,
                                          Float8_e4m3fn,
                                          Float8_e5m2,
                                          Float8_e4m3fnuz,
                                          Float8_e5m2fnuz,
                                          Float8_e8m0fnu,
                                          UInt32,
                                          UInt64};
  static_assert(in_order_of_dtypes.size() == dtypes.size());
  return in_order_of_dtypes[static_cast<std::size_t>(&dtype_info(dtype) - dtypes.data())];
}

inline c10::Layout in_libtorch(Layout layout) {
  using enum c10::Layout;
  constexpr std::array from_one{Sparse, SparseCsr, SparseCsc, SparseBsr, SparseBsc, Mkldnn, Strided};
  const std::size_t index = static_cast<std::size_t>(layout) - 1;
  if (index >= from_one.size()) unsupported({"unknown layout ", static_cast<int>(layout)});
  return from_one[index];
}

inline c10::MemoryFormat in_libtorch(MemoryFormat format) {
  using enum c10::MemoryFormat;
  constexpr std::array from_one{Contiguous, ChannelsLast, ChannelsLast3d, Preserve};
  const std::size_t index = static_cast<std::size_t>(format) - 1;
  if (index >= from_one.size()) unsupported({"unknown memory format ", static_cast<int>(format)});
  return from_one[index];
}

inline c10::Device in_libtorch(const Device& device) { return {to_string(device)}; }

/// Runs `work`, and throws an `Error` in the place of libtorch's. Running out of memory keeps its own type.
template <class Work>
decltype(auto) with_our_errors(Work work) {
  try {
    return work();
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const c10::Error& error) {
    fail(ErrorCode::invalid_argument, {error.what_without_backtrace()});
  } catch (const std::runtime_error& error) {
    fail(ErrorCode::invalid_argument, {error.what()});
  } catch (const std::logic_error& error) {
    fail(ErrorCode::invalid_argument, {error.what()});
  }
}

/// What a value is, for a message.
inline std::string described(const IValue& value) {
  if (value.isTensor()) return value.toTensor().defined() ? "a tensor" : "an undefined tensor";
  if (value.isTuple()) return concat({"a tuple of ", value.toTupleRef().size()});
  if (value.isList()) return concat({"a list of ", value.toListRef().size()});
  if (value.isGenericDict()) return "a dict";
  if (value.isString()) return quote(value.toStringRef());
  return value.isScalar() || value.isNone() ? c10::str(value) : value.tagKind();
}

/// A number, or the one element of a tensor.
inline c10::Scalar scalar_of(const IValue& value) {
  return value.isTensor() ? value.toTensor().item() : value.toScalar();
}

/// The value as a parameter of this type gets it from Python. A number in the place of a tensor is wrapped, and so
/// does not widen the dtype of a result.
inline IValue converted(IValue value, const c10::Type& type) {
  switch (type.kind()) {
    case c10::TypeKind::TensorType:
      if (value.isNone()) return at::Tensor();
      return value.isScalar() ? at::native::wrapped_scalar_tensor(value.toScalar()) : std::move(value);
    case c10::TypeKind::IntType: return value.isDouble() ? std::move(value) : scalar_of(value).toLong();
    case c10::TypeKind::FloatType: return scalar_of(value).toDouble();
    case c10::TypeKind::BoolType: return scalar_of(value).toBool();
    case c10::TypeKind::ComplexType: return scalar_of(value).toComplexDouble();
    case c10::TypeKind::NumberType: return scalar_of(value);
    case c10::TypeKind::DeviceObjType: return value.isString() ? c10::Device(value.toStringRef()) : std::move(value);
    default: return value;
  }
}

inline Shape numbers_on(const IValues& stack) {
  Shape numbers;
  for (const IValue& each : stack)
    numbers.push_back(each.isInt()    ? Expr(each.toInt())
                      : each.isBool() ? Expr::boolean(each.toBool())
                                      : Expr::real(each.toDouble()));
  return numbers;
}

/// Python's arithmetic on `count` numbers, which it takes from the stack.
inline auto arithmetic(std::string_view op, std::size_t count) {
  SymbolValues unset;
  Shape symbols;
  while (symbols.size() < count)
    symbols.push_back(Expr::symbol(unset.try_emplace(concat({"n", symbols.size()})).first->first));
  const auto common = count != 2             ? nullptr
                      : op == "operator.add" ? checked_add
                      : op == "operator.mul" ? checked_multiply
                                             : nullptr;
  return [op, unset, common, formula = size_arithmetic(op, symbols)](IValues& stack) {
    const auto on_integers = [&] {
      if (common != nullptr) return SymExprHint(as_int, common(stack[0].toInt(), stack[1].toInt()));
      SymbolValues values = unset;
      for (std::size_t i = 0; auto& item : values) item.second = stack[i++].toInt();
      return evaluate(formula, values);
    };
    const SymExprHint result =
        std::ranges::all_of(stack, &IValue::isInt) ? on_integers() : evaluate(size_arithmetic(op, numbers_on(stack)));
    stack.resize(1);
    stack[0] = result.is(as_int)    ? IValue(result.get(as_int))
               : result.is(as_bool) ? IValue(result.get(as_bool))
                                    : IValue(result.get(as_float));
  };
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running
