// The operators that are other names for one.
#pragma once

#include <string>
#include <string_view>

#include "exportserde/ops/op_signatures.hpp"
#include "exportserde/ops/traits.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// An alias takes its arguments in the same order as its operator, and has overloads of the same names.
inline constexpr std::string_view alias_pairs =
    "__and__=bitwise_and __lshift__=bitwise_left_shift __or__=bitwise_or __rshift__=bitwise_right_shift "
    "__xor__=bitwise_xor _unsafe_index=index _unsafe_index_put=index_put absolute=abs arccos=acos arccosh=acosh "
    "arcsin=asin arcsinh=asinh arctan2=atan2 arctan=atan arctanh=atanh argwhere=nonzero clip=clamp concat=cat "
    "concatenate=cat det=linalg_det divide=div fix=trunc ger=outer greater=gt greater_equal=ge inverse=linalg_inv "
    "less=lt less_equal=le linalg_cross=cross linalg_diagonal=diagonal linalg_matmul=matmul "
    "matrix_power=linalg_matrix_power moveaxis=movedim multiply=mul negative=neg not_equal=ne row_stack=vstack "
    "slogdet=linalg_slogdet special_erf=erf special_erfc=erfc special_exp2=exp2 special_expit=sigmoid "
    "special_expm1=expm1 special_log1p=log1p special_logit=logit special_logsumexp=logsumexp special_sinc=sinc "
    "special_xlogy=xlogy subtract=sub trapz=trapezoid true_divide=div unsafe_chunk=chunk unsafe_split=split "
    "unsafe_split_with_sizes=split_with_sizes";

/// `aten.abs.default` for `aten.absolute.default`, and the view for an operator like `view_copy`. Any other operator
/// comes back as it is.
template <class = void>
std::string aliased_op(std::string_view op) {
  std::string found(op);
  if (!op.starts_with("aten.")) return found;
  const std::string_view stem = op_stem(op);
  const std::string_view overload = op.substr(op.rfind('.'));
  for_each_word(alias_pairs, [&](std::string_view pair) {
    const std::size_t equals = pair.find('=');
    if (pair.substr(0, equals) == stem) found = concat({"aten.", pair.substr(equals + 1), overload});
  });
  constexpr std::string_view copy = "_copy";
  if (!stem.ends_with(copy)) return found;
  const OpSignature* view = OpSignatures().find(concat({"aten.", stem.substr(0, stem.size() - copy.size()), overload}));
  return view != nullptr && is_view(*view) ? view->op : found;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
