// Elementwise operators on proxies, so that a decomposition reads like the formula that it stands for.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "exportserde/core/compiler.hpp"
#include "exportserde/trace/recorder.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

using namespace traits;  // NOLINT(*-using-namespace): each row of a table names them

/// A proxy, or a number that takes the dtype of the proxies beside it.
using Term = ProxyArgument;

template <class = void>
Recorder<>& recorder_of(Proxy x) {
  return static_cast<Recorder<>&>(*x->tracer);  // NOLINT(*-downcast): there is no other tracer
}

template <class = void>
SizeFacts<>& facts_of(Proxy x) {
  return recorder_of(x).facts();
}

/// Calls an operator that is spelled as in `add.Tensor` or `relu`. A proxy must be among the arguments.
template <class = void>
Proxies aten_results(std::string_view op, const Tracer::Arguments& arguments) {
  for (const Term& argument : arguments) {
    for (const Proxy each : argument.tensors) {
      if (each) return each->tracer->call_with_results(dotted_op_name(op), arguments);
    }
  }
  fail(ErrorCode::malformed, {"a tensor is missing"});
}

template <class = void>
Proxy aten(std::string_view op, const Tracer::Arguments& arguments) {
  return aten_results(op, arguments)[0];
}

/// The same for a braced list, which is then not made a vector by each caller.
template <class = void>
[[EXPORTSERDE_NOINLINE]] Proxy aten(std::string_view op, std::initializer_list<Term> arguments) {
  return aten_results(op, arguments)[0];
}

/// Adds a call of a core operator whose arguments are in normal form. The first must be a tensor.
template <class = void>
Proxy emit(std::string_view op, const Tracer::Arguments& normal) {
  return recorder_of(normal[0].tensors[0]).emit(dotted_op_name(op), normal)[0];
}

template <class = void>
Proxy cast(Proxy x, ScalarType dtype) {
  return recorder_of(x).cast(x, dtype);
}

/// PyTorch adds up and multiplies all integers in 64 bits.
template <class = void>
Proxy accumulating(Proxy x) {
  return is_integral(x.dtype()) ? cast(x, int64) : x;
}

/// A tensor with no axes.
template <class = void>
Proxy scalar(Recorder<>& recorder, const Term& number, ScalarType dtype) {
  return recorder.tensor_of(number, dtype);
}

/// The number that a term is, or that a tensor with no axes is known to hold.
template <class = void>
std::optional<Expr> number_in(const Term& term) {
  if (term.kind != Term::Kind::one) return {};
  if (term.tensors.empty()) return term.numbers[0];
  return term.tensors[0].rank() == 0 ? term.tensors[0]->number : std::nullopt;
}

template <class = void>
bool is_number(const Term& term, double wanted) {
  const std::optional<Expr> number = number_in(term);
  return number && number->kind() < ExprKind::symbol && number->literal() == wanted;
}

// These three take truth values.
template <class = void>
Proxy operator&(Proxy a, Proxy b) {
  return aten("bitwise_and.Tensor", {a, b});
}
template <class = void>
Proxy operator|(Proxy a, Proxy b) {
  return aten("bitwise_or.Tensor", {a, b});
}
template <class = void>
Proxy operator~(Proxy a) {
  return aten("bitwise_not", {a});
}

template <class = void>
Proxy where(Proxy condition, const Term& a, const Term& b) {
  return aten("where.self", {condition, a, b});
}
/// The bounds are numbers, and either may be `std::nullopt`.
template <class = void>
Proxy clip(Proxy x, const Term& low, const Term& high) {
  return aten("clamp", {x, low, high});
}

/// C's `a / b` of integers.
template <class = void>
Proxy whole_quotient(const Term& a, const Term& b) {
  return aten("div.Tensor_mode", {a, b, "trunc"});
}

/// An operator that is called like a function, as in `sqrt(x)`.
struct UnaryOperator {
  std::string_view op;

  template <class = void>
  Proxy operator()(Proxy x) const {
    return aten(op, {x});
  }
};

/// The same for two terms, as in `lt(x, 0)`.
struct BinaryOperator {
  std::string_view op;

  template <class = void>
  Proxy operator()(const Term& a, const Term& b) const {
    return aten(op, {a, b});
  }
};

inline constexpr UnaryOperator magnitude{"abs"};
inline constexpr UnaryOperator sqrt{"sqrt"};
inline constexpr UnaryOperator exp{"exp"};
inline constexpr UnaryOperator log{"log"};
inline constexpr UnaryOperator sigmoid{"sigmoid"};
inline constexpr UnaryOperator softplus{"softplus"};
inline constexpr UnaryOperator is_nan{"isnan"};
inline constexpr UnaryOperator is_infinite{"isinf"};

inline constexpr BinaryOperator eq{"eq.Tensor"};
inline constexpr BinaryOperator lt{"lt.Tensor"};
inline constexpr BinaryOperator le{"le.Tensor"};
inline constexpr BinaryOperator maximum{"maximum"};
inline constexpr BinaryOperator minimum{"minimum"};
inline constexpr BinaryOperator power{"pow.Tensor_Tensor"};
inline constexpr BinaryOperator modulo{"remainder.Tensor"};  ///< Python's `a % b`.

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
