// Finding the parameters that only matrix products and lookups read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/ops/permutations.hpp"
#include "exportserde/ops/shapes.hpp"
#include "exportserde/passes/moves.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::quantization {

/// How a weight is read. The axes are those that a product sums over, and that a lookup takes whole.
struct Use {
  std::optional<std::size_t> summed_axis{};
  std::optional<std::size_t> row_axis{};
};

template <class = void>
class Uses {
 public:
  explicit Uses(const ResolvedGraph& graph) : uses_(graph.values().size()), has_other_(graph.values().size()) {
    for (const Call& call : graph.calls()) note(call);
    for (std::size_t i = graph.calls().size(); i-- > 0;) {
      const Call& call = graph.calls()[i];
      const bool is_idle = is_kind(op_stem(call.op), OpKind::size) || op_stem(call.op) == "_assert_tensor_metadata";
      const auto is_other = [&](const Value* result) { return result != nullptr && has_other_use(*result); };
      for (const Operand& operand : call.arguments) {
        for (const Value* const& value : operand.values) {
          const bool passes_on = &operand == call.arguments.data() && passes_.contains(&call);
          if (value != nullptr && !is_idle && !ends_.contains(&value) &&
              (!passes_on || ranges::any_of(call.results, is_other)))
            has_other_[value->index] = true;
        }
      }
    }
  }

  [[nodiscard]] const Use& of(const Value& weight) const { return uses_[weight.index]; }
  /// Whether its elements also reach anything but those products and lookups.
  [[nodiscard]] bool has_other_use(const Value& value) const { return value.is_output || has_other_[value.index]; }

 private:
  static constexpr int most_steps = 16;

  void note(const Call& call) {
    const auto summed = [&](std::size_t operand, std::int64_t axis) {
      follow(call[operand].values, 0, axis, &Use::summed_axis);
    };
    if (is_call_of(&call, "linear")) summed(1, -1);
    if (is_call_of(&call, "_grouped_mm addbmm addmm addmv baddbmm bmm linalg_matmul matmul mm mv")) {
      const std::size_t left = call.find("beta") != nullptr ? 1 : 0;
      summed(left, -1);
      summed(left + 1, -2);
    }
    if (is_call_of(&call, "tensordot")) {
      for (const std::size_t side : {0U, 1U}) {
        const auto axes = call[2 + side].as<std::vector<std::int64_t>>();
        if (!axes.empty())
          summed(side, axes.back() < 0 ? axes.back() : axes.back() - std::ssize(call[side].value().shape));
      }
    }
    if (is_call_of(&call, "einsum")) note_einsum(call);
    const bool takes_rows =
        (is_call_of(&call, "index_select") && call[1].argument->is(as_int) && call[1].as<std::int64_t>() == 0) ||
        (is_call_of(&call, "index") && call[1].values.size() == 1);
    if (is_call_of(&call, "embedding embedding_bag _embedding_bag _embedding_bag_forward_only") ||
        (takes_rows && call[0].is_tensor() && call[0].value().shape.size() == 2))
      follow(call[0].values, 0, -1, &Use::row_axis);
  }

  void note_einsum(const Call& call) {
    const auto equation = call[0].as<std::string_view>();
    const std::size_t arrow = equation.find("->");
    if (arrow == std::string_view::npos || call[1].values.size() < 2) return;
    std::size_t operand = call[1].values.size() - 1;
    std::int64_t axis = 0;
    for (std::size_t i = arrow; i-- > 0;) {
      if (equation[i] == ',' && operand-- == 0) return;
      axis = equation[i] == ',' ? 0 : axis - (equation[i] == ' ' ? 0 : 1);
      if (is_word_character(equation[i]) && equation.find(equation[i], arrow) == std::string_view::npos)
        follow(call[1].values, operand, axis, &Use::summed_axis);
    }
  }

  /// Goes from an operand back through views and casts. `axis` counts from the end.
  void follow(const std::vector<const Value*>& slots, std::size_t slot, std::int64_t axis,
              std::optional<std::size_t> Use::* kind) {
    const Value* value = slot < slots.size() ? slots[slot] : nullptr;
    for (int step = 0; step < most_steps && value != nullptr && -axis <= std::ssize(value->shape) && axis < 0; ++step) {
      if (value->producer == nullptr) {
        std::optional<std::size_t>& known = uses_[value->index].*kind;
        if (!known) known = static_cast<std::size_t>(axis + std::ssize(value->shape));
        ends_.insert(&slots[slot]);
        return;
      }
      const Call& view = *value->producer;
      if (view.arguments.empty() || !view[0].is_tensor() || !is_float(*value)) return;
      axis = axis_before(view, *value, axis);
      passes_.insert(&view);
      value = &view[0].value();
    }
  }

  /// The axis of its source that a view has as `axis`, or 0 if there is none.
  static std::int64_t axis_before(const Call& view, const Value& result, std::int64_t axis) {
    const Shape from = view[0].value().shape;
    const Shape to = result.shape;
    if (!is_move(view)) return 0;
    if (is_call_of(&view, OpKind::permutation))
      return Ints(permutation_of(bind_node(*view.node, view.signature), to.count()))[to.count() + axis] - to.count();
    if (is_call_of(&view, OpKind::identity | OpKind::copy | OpKind::cast | OpKind::split) ||
        is_call_of(&view, "narrow slice")) {
      if (from.size() == to.size()) return axis;
    }
    if (!is_call_of(&view, OpKind::reshape | OpKind::expansion) && !is_call_of(&view, "select unbind")) return 0;
    // It is the axis of the same size with as many elements after it.
    const Expr after = product(to.from(to.count() + axis + 1));
    for (std::int64_t i = from.count(); i-- > 0;) {
      if (from[i] == to[to.count() + axis] && product(from.from(i + 1)) == after) return i - from.count();
    }
    return 0;
  }

  std::vector<Use> uses_;
  std::vector<bool> has_other_;
  std::set<const Call*> passes_;
  std::set<const Value* const*> ends_;  ///< The operands of products and lookups that lead to an input.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::quantization
