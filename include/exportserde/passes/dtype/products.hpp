// The matrix products, convolutions and attention of a graph, and the parts that their operands play.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/ops/shapes.hpp"
#include "exportserde/passes/moves.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline bool is_product(const Call& call) {
  return is_call_of(&call, OpKind::product | OpKind::convolution) ||
         call.op == "transformers.grouped_mm_fallback.default";
}

/// Whether an operand of a product is added, as a bias or a mask is. The others are its factors.
inline bool is_addend(const Call& product, const Operand& operand) {
  return operand.name == "bias" || operand.name == "attn_mask" ||
         (operand.name == "self" && is_call_of(&product, "addbmm addmm addmv baddbmm"));
}

/// Whether a product gives the scores of PyTorch's attention operator, after that has been decomposed. The operator
/// keeps them in float32. Its softmax shows by the search for rows that are all `-inf`.
template <class = void>
bool gives_decomposed_scores(const Call& product) {
  constexpr int most_steps = 4;
  const Value* scores = &product.out();
  for (int step = 0; step < most_steps && scores->users.size() == 1; ++step) {
    const Call* user = scores->users[0];
    if (!is_call_of(user, "add") && !is_call_of(user, OpKind::reshape)) return is_call_of(user, "_safe_softmax");
    scores = &user->out();
  }
  return scores->users.size() == 2 && is_call_of(scores->users[0], "_softmax") && is_call_of(scores->users[1], "eq");
}

/// Whether a label that the result lacks stands for an axis that may be longer than 1.
template <class = void>
bool einsum_sums(const Call& call) {
  std::string equation = call[0].as<std::string>();
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string_view terms = std::string_view(equation).substr(0, arrow);
  for (const Value* operand : call[1].values) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix((std::min)(terms.size(), term.size() + 1));
    for (std::size_t i = 0; operand != nullptr && i < term.size(); ++i) {
      const bool is_summed = arrow != std::string::npos ? equation.find(term[i], arrow) == std::string::npos
                                                        : term[i] != '.' && ranges::count(equation, term[i]) > 1;
      const std::size_t axis = i < term.find('.') ? i : operand->shape.size() - (term.size() - i);
      if (is_summed && (axis >= operand->shape.size() || operand->shape[axis] != 1)) return true;
    }
  }
  return false;
}

/// Whether an element of the result is a sum of several terms. A product that sums nothing, as of positions and the
/// frequencies of a rotary embedding, needs all its digits.
template <class = void>
bool sums_terms(const Call& call) {
  if (is_call_of(&call, "einsum")) return call[1].values.size() > 1 && einsum_sums(call);
  std::vector<Shape> factors;
  for (const Operand& operand : call.arguments) {
    if (operand.is_tensor() && !is_addend(call, operand)) factors.emplace_back(operand.value().shape);
  }
  if (factors.size() < 2 || factors[0].empty() || factors[1].empty()) return false;
  const std::string_view stem = op_stem(call.op);
  if (stem == "tensordot") {
    return ranges::any_of(call["dims_self"].as<std::vector<std::int64_t>>(),
                          [&](std::int64_t axis) { return factors[0][wrapped_axis(axis, factors[0].count())] != 1; });
  }
  if (is_kind(stem, OpKind::convolution)) {
    const Expr taps = product(factors[1].from(2));
    return taps != 1 || (is_transposed(call) ? factors[1][0] != call["groups"].as<Expr>() : factors[1][1] != 1);
  }
  return factors[0].back() != 1 || stem.find("attention") != std::string_view::npos ||
         (stem == "bilinear" && factors[1].back() != 1);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
