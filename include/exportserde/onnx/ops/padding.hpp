// Lowerings of padding, which with a negative amount crops.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/onnx/table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// One axis padded by a choice of indices. `mode` is ONNX's.
template <class = void>
Val pad_by_indices(Val x, std::int64_t axis, const Expr& before, const Expr& after, const Term& fill,
                   std::string_view mode) {
  const Expr& size = x.size(axis);
  const Val places = iota(x.graph(), size + before + after) - before;
  if (mode == "reflect") return gather(x, axis, (size - 1) - magnitude((size - 1) - magnitude(places)));
  if (mode == "edge") return gather(x, axis, clip(places, 0, size - 1));
  if (mode == "wrap") {  // It wraps what cropping leaves.
    const Expr first = at_least(-before, 0);
    return gather(x, axis, apply("Mod", {places - first, size - first - at_least(-after, 0)}) + first);
  }
  Shape one(static_cast<std::size_t>(x.rank() - axis), 0);
  one[0] = 1;
  return gather(pad(x, one, one, fill), axis, clip(places + 1, 0, size + 1));
}

/// ONNX's `Pad` wraps only from opset 19 on, and runtimes differ in how it crops.
Val padded(auto& c, std::string_view mode) {
  auto x = c.input();
  const Term fill = c.has("value") ? c.term("value") : Term(0);
  const Shape amounts = c.numbers(1);  // In pairs, from the last axis backwards.
  Shape before;
  Shape after;
  for (std::size_t i = amounts.size() / 2; i-- > 0;) {
    before.push_back(amounts[2 * i]);
    after.push_back(amounts[2 * i + 1]);
  }
  const bool crops = std::ranges::any_of(amounts, [](const Expr& amount) { return amount.integer().value_or(0) < 0; });
  if (!crops && mode != "wrap") return pad(x, before, after, fill, mode);
  std::int64_t axis = x.rank() - before.count();
  for (std::size_t i = 0; i < before.size(); ++i, ++axis) {
    if (before[i] != 0 || after[i] != 0)
      x = pad_by_indices(x, wrapped_axis(axis, x.rank()), before[i], after[i], fill, mode);
  }
  return x;
}

template <class C>
void add_padding(Table<C>& table) {
  table.add_linear("constant_pad_nd", [](C& c) { return padded(c, "constant"); });
  table.add_linear("reflection_pad1d reflection_pad2d reflection_pad3d", [](C& c) { return padded(c, "reflect"); });
  table.add_linear("replication_pad1d replication_pad2d replication_pad3d", [](C& c) { return padded(c, "edge"); });
  table.add_linear("pad", [](C& c) {
    const auto mode = c.text("mode");
    if (mode == "replicate") return padded(c, "edge");
    return padded(c, mode == "circular" ? "wrap" : mode);
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
