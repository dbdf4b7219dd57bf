// The integer results of a model that are places of its best scores, which rounding may change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "exportserde/passes/evaluate/differences.hpp"
#include "exportserde/passes/moves.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A call such as `argmax` or `topk` that a value comes from.
struct Choice {
  const Call* call = nullptr;
  bool is_direct = false;  ///< Whether the value has the indices of the call, in their order.
};

template <class = void>
Choice selection_behind(const Value& value) {
  constexpr std::size_t most_visited = 64;
  std::vector<const Value*> reached{&value};
  bool is_direct = true;
  for (std::size_t i = 0; i < reached.size() && i < most_visited; ++i) {
    const Call* call = reached[i]->producer;
    if (call == nullptr) continue;
    const bool selects =
        is_call_of(call, "argmax argmin argsort kthvalue max median min sort topk") && (*call)[0].is_tensor();
    if (selects && is_float((*call)[0].value())) return {call, is_direct};
    is_direct = is_direct && is_call_of(call, OpKind::identity | OpKind::copy | OpKind::cast | OpKind::reshape);
    for (const Value* each : tensor_operands(*call)) {
      if (!is_real(each->dtype)) reached.push_back(each);
    }
  }
  return {};
}

/// The scores that `indices` pick, where those are a result of `call`. Nothing if one is out of range.
template <class = void>
std::optional<Tensor> picked_scores(const Call& call, const Tensor& scores, const Tensor& indices) {
  const Ints sizes = scores.sizes;
  const Operand* dim = call.find("dim");
  const bool has_axis = dim != nullptr && !dim->is_none() && !sizes.empty();
  const std::int64_t axis = has_axis ? wrapped_axis(dim->as<std::int64_t>(), sizes.count()) : 0;
  const std::int64_t length = has_axis ? sizes[axis] : scores.numel();
  const std::int64_t inner = has_axis ? count_elements(sizes.from(axis + 1)) : 1;
  const CheckedList<double> all = elements<double>(scores, counted_before);
  if (all.empty()) return {};
  const std::int64_t per_row = indices.numel() / (all.count() / (length * inner));
  std::vector<double> picked;
  for (std::int64_t i = 0; const std::int64_t index : elements<std::int64_t>(indices, counted_before)) {
    if (index < 0 || index >= length || per_row == 0) return {};
    picked.push_back(all[(i / per_row * length + index) * inner + i % inner]);
    ++i;
  }
  return tensor_of(float64, indices.sizes, picked);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
