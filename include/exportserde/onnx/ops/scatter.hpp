// Lowerings of the operators that write elements by index or by mask.
#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include "exportserde/onnx/ops/binary.hpp"
#include "exportserde/onnx/ops/indexing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

Val index_put(auto& c) {
  const auto x = c.input();
  auto values = c.input("values");
  const bool adds = c.flag("accumulate");
  const auto given = c.tensors("indices");
  const auto is_given = [](Val each) { return static_cast<bool>(each); };
  const auto first = std::ranges::find_if(given, is_given);
  if (std::ranges::count_if(given, is_given) == 1 && first->dtype() == boolean && product(values.shape()) == 1) {
    const std::int64_t covered = std::distance(given.begin(), first) + first->rank();
    const auto mask = unsqueeze(*first, axes_between(first->rank(), first->rank() + x.rank() - covered));
    return where(mask, adds ? x + reshape(values, {}) : reshape(values, {}), x);
  }
  const Subscript subscript = subscript_of(c);
  const Ints order = chained(subscript.axes, other_axes(subscript.axes, x.rank()));
  const auto rows = transpose(x, order);
  const std::int64_t rank = subscript.shape.count() + x.rank() - subscript.axes.count();
  if (values.rank() > rank) values = reshape(values, values.shape().from(values.rank() - rank));
  values =
      transpose(unsqueeze(values, axes_between(0, rank - values.rank())), inverse_order(subscript.result_order(rank)));
  return transpose(scatter_rows(rows, index_tuples(subscript), values, adds ? "add" : "none"), inverse_order(order));
}

/// `kind` is PyTorch's name for the reduction, and empty for none.
template <class = void>
Val scatter_reduced(Val x, std::int64_t axis, Val indices, Val updates, std::string_view kind, bool includes_self) {
  std::string_view reduction = kind.empty() ? "none" : "add";
  Expr neutral = 0;
  if (kind == "prod" || kind == "multiply") {
    reduction = "mul";
    neutral = 1;
  } else if (kind == "amax" || kind == "amin") {
    reduction = kind.substr(1);
    neutral = extreme(x.dtype(), kind == "amin");
  }
  Builder<>& graph = x.graph();
  const Val start = includes_self ? x : scatter_elements(x, axis, indices, scalar(graph, neutral, x.dtype()));
  const Val total = scatter_elements(start, axis, indices, updates, reduction);
  if (kind != "mean") return total;
  const Val own = full(graph, x.shape(), includes_self ? 1 : 0, x.dtype());
  const Val count = maximum(scatter_elements(own, axis, indices, scalar(graph, 1), "add"), 1);
  return is_real(x.dtype()) ? total / count : floor_quotient(total, count);
}

Val scatter(auto& c) {
  const auto indices = with_an_axis(c.tensor("index"));
  if (product(indices.shape()) == 0) return c.input();
  auto updates = c.input(3);
  for (std::int64_t axis = 0; axis < updates.rank(); ++axis) updates = narrow(updates, axis, 0, indices.size(axis));
  const std::string kind = c.name() == "scatter_add" ? "sum" : c.text("reduce");
  const bool includes_self = !c.has("include_self") || c.flag("include_self");
  return in_result_rank(c, scatter_reduced(with_an_axis(c.input()), c.axis(), indices, updates, kind, includes_self));
}

/// `index_add` and its like, whose index is a vector along one axis.
Val scatter_slices(auto& c) {
  const auto x = with_an_axis(c.input());
  const auto vector = with_an_axis(c.tensor("index"));
  const auto indices = expand(along(vector, c.axis(), x.rank()), shape_with(x, c.axis(), {vector.size(0)}));
  const std::string kind = c.name() == "index_add" ? "sum" : c.text("reduce");
  const bool includes_self = !c.has("include_self") || c.flag("include_self");
  const auto updates = c.input(3) * c.number("alpha", 1);
  return in_result_rank(c, scatter_reduced(x, c.axis(), indices, updates, kind, includes_self));
}

Val masked_scatter(auto& c) {
  const Shape shape = exact_broadcast_shape({c.input(), c.tensor("mask")});
  const auto mask = flattened(expand(c.tensor("mask"), shape));
  const auto places = select(nonzero_coordinates(mask), 0, 0);
  const auto updates = narrow(flattened(c.input("source")), 0, 0, places.size(0));
  return reshape(scatter_elements(flattened(expand(c.input(), shape)), 0, places, updates), shape);
}

Val bincount(auto& c) {
  const auto x = c.tensor(0, int64);
  const Expr length = c.graph().new_size("bins", concat({x->id, "/", to_string(c.number("minlength"))}));
  const auto least = size_vector(c, {c.number("minlength")});
  SizeLowering<>(c).define({reduce("Max", concatenate({x + 1, least}, 0), {0}), {}, length});
  return scatter_elements(full(c, {length}, 0, c.dtype()), 0, x, c.has("weights") ? c.input("weights") : scalar(c, 1),
                          "add");
}

Val histogram(auto& c) {
  const auto x = flattened(c.tensor(0, promoted(precise_dtype(c.dtype()), float32)));
  const bool has_range = c.real("min") != c.real("max");
  auto low = has_range ? c.tensor("min", x.dtype()) : reduce("Min", x, {0});
  auto high = has_range ? c.tensor("max", x.dtype()) : reduce("Max", x, {0});
  const auto margin = cast(eq(low, high), x.dtype());
  low = low - margin;
  high = high + margin;
  const auto bins = c.number("bins");
  const auto is_inside = le(low, x) & le(x, high);
  const auto places = cast(where(is_inside, (x - low) * bins / (high - low), 0), int64);
  return scatter_elements(full(c, {bins}, 0, int64), 0, minimum(places, bins - 1), is_inside, "add");
}

template <class C>
void add_scatter(Table<C>& table) {
  table.add_linear("index_put _unsafe_index_put _index_put_impl", index_put<C>);
  table.add("scatter.src scatter.value scatter.reduce scatter.value_reduce scatter_add scatter_reduce.two", scatter<C>);
  table.add("index_add index_copy index_fill.int_Scalar index_fill.int_Tensor index_reduce", scatter_slices<C>);
  table.add_linear("masked_scatter", masked_scatter<C>);
  table.add("put", [](C& c) {
    const auto written = scatter_elements(flattened(c.input()), 0, flattened(c.tensor("index")),
                                          flattened(c.input("source")), c.flag("accumulate") ? "add" : "none");
    return reshape(written, c.input().shape());
  });
  table.add("bincount", bincount<C>);
  table.add("histc", histogram<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
