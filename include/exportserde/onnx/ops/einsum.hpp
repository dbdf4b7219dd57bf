// The lowering of `einsum`. ONNX's has only small letters, and neither broadcasts a label nor sums over an ellipsis.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "exportserde/onnx/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// A label for each of `rank` axes. A letter is its own code, and the axes of an ellipsis count up to -1.
template <class = void>
Ints einsum_labels(std::string_view text, std::int64_t rank) {
  Ints labels(text.begin(), text.end());
  if (const std::size_t dots = text.find("..."); dots != std::string_view::npos) {
    const auto first = static_cast<std::int64_t>(dots);
    labels = labels.spliced(first, first + 3, axes_between(labels.count() - 3 - rank, 0));
  }
  if (labels.count() != rank) fail(ErrorCode::malformed, {quote(text), " does not label ", rank, " axes"});
  return labels;
}

/// The result's labels where the equation has no arrow: the ellipsis, and then in their order those that occur once.
template <class = void>
Ints implied_labels(const List<Ints>& operands) {
  std::map<std::int64_t, int> counts;
  for (const Ints& labels : operands) {
    for (const std::int64_t label : labels) ++counts[label];
  }
  Ints result;
  for (const auto& [label, count] : counts) {
    if (label < 0 || count == 1) result.push_back(label);
  }
  return result;
}

/// Spells labels with small letters, in the order in which they first occur.
template <class = void>
class EinsumLetters {
 public:
  std::string operator()(const Ints& labels) {
    std::string text;
    for (const std::int64_t label : labels) {
      if (!has_axis(known_, label)) known_.push_back(label);
      if (known_.count() > 'z' - 'a' + 1) unsupported({"more labels than the alphabet has letters"});
      text += static_cast<char>('a' + position_of(known_, label));
    }
    return text;
  }

 private:
  Ints known_;
};

/// An operand's axis of size 1 is dropped where another operand has the label with another size.
template <class = void>
Val contraction(const Vals& operands, const List<Ints>& labels, const Ints& result_labels) {
  std::map<std::int64_t, Expr> sizes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    for (std::int64_t axis = 0; const std::int64_t label : labels[i]) {
      Expr& size = sizes.try_emplace(label, 1).first->second;
      if (size == 1) size = operands[i].size(axis);
      ++axis;
    }
  }
  EinsumLetters<> spelled;
  std::string equation;
  Vals inputs;
  Val factor = scalar(operands[0].graph(), 1, operands[0].dtype());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Ints dropped;
    Ints kept;
    for (std::int64_t axis = 0; const std::int64_t label : labels[i]) {
      const bool broadcasts = operands[i].size(axis) == 1 && sizes[label] != 1;
      broadcasts ? dropped.push_back(axis) : kept.push_back(label);
      ++axis;
    }
    const Val operand = squeeze(operands[i], dropped);
    if (kept.empty()) factor = factor * operand;
    if (!kept.empty()) equation += concat({inputs.empty() ? "" : ",", spelled(kept)});
    if (!kept.empty()) inputs.push_back(operand);
  }
  if (inputs.empty()) return factor;
  Shape shape;
  for (const std::int64_t label : result_labels) {
    if (!sizes.contains(label)) fail(ErrorCode::malformed, {"the result has a label that no operand has"});
    shape.push_back(sizes[label]);
  }
  const Val result =
      factor.graph().op("Einsum", inputs, {{"equation", equation + "->" + spelled(result_labels)}}).shaped(shape);
  return inputs.size() == operands.size() ? result : result * factor;
}

Val einsum(auto& c) {
  std::string equation = c.text("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string_view rest = std::string_view(equation).substr(0, arrow);
  Vals operands;
  List<Ints> labels;
  for (const Val each : c.tensors("tensors")) {
    const std::string_view own = rest.substr(0, rest.find(','));
    rest.remove_prefix((std::min)(own.size() + 1, rest.size()));
    operands.push_back(cast(each, c.dtype()));
    labels.push_back(einsum_labels(own, each.rank()));
  }
  if (arrow == std::string::npos) return contraction(operands, labels, implied_labels(labels));
  return contraction(operands, labels, einsum_labels(std::string_view(equation).substr(arrow + 2), c.rank()));
}

template <class C>
void add_einsum(Table<C>& table) {
  table.add("einsum", einsum<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
