// Sizes that PyTorch records wrongly where a dynamic size is 0 or 1.
//
// Export assumes that every dynamic size is at least 2, and so records the length 2 for `x[:2]`. The program accepts a
// shorter `x` all the same. Such a length becomes a symbol of its own, which the shapes of later values keep.
#pragma once

#include <string>
#include <string_view>

#include "exportserde/onnx/sizes.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

inline constexpr std::string_view corrected_kind = "corrected";

/// Whether a size depends on one that `corrected_size` has replaced.
template <class = void>
bool is_corrected(const Expr& size) {
  bool found = false;
  for_each_symbol(size, [&](std::string_view name) { found = found || name.substr(1).starts_with(corrected_kind); });
  return found;
}

/// `recorded` if it is proved to equal `exact` while any one symbol is 0 or 1, and else a symbol for `exact`. For
/// larger sizes the program's guards vouch for it.
template <class = void>
Expr corrected_size(Builder<>& graph, const Expr& recorded, const Expr& exact) {
  if (exact.integer()) return exact;
  bool agrees = !is_corrected(exact);
  for_each_symbol(exact, [&](const std::string& name) {
    if (!name.starts_with('s')) return;  // Export assumes nothing of a size that depends on data.
    for (const int small : {0, 1}) {
      const Dict<Expr> value{{name, small}};
      agrees = agrees && (graph.is_at_least(Expr::symbol(name), small + 1) ||
                          graph.is_same(substitute(recorded, value), substitute(exact, value)));
    }
  });
  SizeLowering<> sizes(graph);
  if (agrees || !sizes.is_computable(exact)) return recorded;
  const Expr normal = simplify(exact);
  Expr size = graph.new_size(corrected_kind, to_string(normal));
  sizes.define({sizes.value(normal), {}, size});
  return size;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
