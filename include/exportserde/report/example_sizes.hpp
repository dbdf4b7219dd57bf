// The shapes that values had when a model was exported.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "exportserde/core/checked_list.hpp"
#include "exportserde/graph/sizes.hpp"
#include "exportserde/tensor/dtype.hpp"
#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
class ExampleSizes {
 public:
  /// A file has the size of the example beside each dynamic one.
  explicit ExampleSizes(const ResolvedModel& model) {
    const auto note = [&](const Expr& size, const SymInt* recorded) {
      const SymExpr* expr = recorded != nullptr ? recorded->get_if(as_expr) : nullptr;
      if (expr != nullptr && expr->hint && expr->hint->is(as_int))
        solve_linear(size, expr->hint->get(as_int), sizes_.symbols);
    };
    for (const Port& input : model.inputs()) {
      const Value* value = input.value;
      if (value == nullptr) continue;
      note(value->expr, model.model().program.graph_module.graph.sym_int_values.find(value->name));
      for (std::size_t i = 0; i < value->shape.size(); ++i) note(value->shape[i], &value->meta->sizes[i]);
    }
  }

  /// Nothing for what is no tensor, or has a size that depends on data.
  [[nodiscard]] std::optional<Ints> shape(const Value* value) const {
    if (value == nullptr || value->kind != ValueKind::tensor) return {};
    return sizes_.shape(*value);
  }

  /// Whether the elements lie in order and without gaps, as far as that is known.
  [[nodiscard]] bool is_contiguous(const Value& value) const {
    const Ints lengths = shape(&value).value_or(Ints());
    if (lengths.empty() || value.meta->strides.size() != lengths.size()) return true;
    std::int64_t expected = 1;
    for (std::size_t i = lengths.size(); i-- > 0;) {
      const Expr stride = to_expr(value.meta->strides[i]);
      if (lengths[i] > 1 && is_bound(stride, sizes_.symbols) && evaluate_size(stride, sizes_.symbols) != expected)
        return false;
      expected = checked_multiply(expected, lengths[i]);
    }
    return true;
  }

  /// Zero if the shape is not known.
  [[nodiscard]] std::int64_t elements(const Value& value) const {
    const std::optional<Ints> known = shape(&value);
    return known ? count_elements(*known) : 0;
  }
  [[nodiscard]] std::int64_t bytes(const Value& value) const {
    const std::int64_t count = elements(value);
    return count == 0 ? 0 : checked_multiply(count, static_cast<std::int64_t>(element_size(value.dtype)));
  }

  /// As `type_text`, with numbers where they are known.
  [[nodiscard]] std::string text(const Value& value) const {
    const std::optional<Ints> known = shape(&value);
    return known ? concat({to_string(value.dtype), "[", join(*known, ", "), "]"}) : type_text(value);
  }

 private:
  Sizes sizes_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
