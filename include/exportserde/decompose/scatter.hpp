// The operators that write elements by index or by mask.
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

#include "exportserde/core/ranges.hpp"
#include "exportserde/decompose/division.hpp"
#include "exportserde/decompose/indexing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

Proxy index_put(auto& c) {
  const Proxy x = c.input();
  const Proxy values = c.input("values");
  const bool adds = c.flag("accumulate");
  const Proxies given = c.tensors("indices");
  const auto is_given = [](Proxy each) { return static_cast<bool>(each); };
  const auto first = ranges::find_if(given, is_given);
  if (ranges::count_if(given, is_given) == 1 && first->dtype() == boolean && product(values.shape()) == 1) {
    const Proxy mask = along(*first, std::distance(given.begin(), first), x.rank());
    return where(mask, adds ? x + reshape(values, {}) : reshape(values, {}), x);
  }
  const Subscript subscript = subscript_of(given);
  const Ints order = chained(subscript.axes, other_axes(subscript.axes, x.rank()));
  const Proxy rows = transpose(x, order);
  const Shape shape = chained(subscript.shape, rows.shape().from(subscript.axes.count()));
  const Proxy updates = transpose(in_rank(values, shape.count()), inverse_order(subscript.result_order(shape.count())));
  return transpose(emit("index_put", {rows, subscript.expanded(), expand(updates, shape), adds}), inverse_order(order));
}

/// Writes with the call's reduction, if it has one. `indices` has the rank of `x`.
Proxy scatter_as_told(auto& c, Proxy x, Proxy indices, Proxy updates) {
  std::string_view kind = c.name().ends_with("_add") ? "sum" : c.text("reduce");
  if (kind == "add" || kind == "multiply") kind = kind == "add" ? "sum" : "prod";
  if (!kind.empty() && is_complex(x.dtype())) unsupported({"on complex numbers"});
  const bool includes_self = !c.has("include_self") || c.flag("include_self");
  const Expr neutral = kind == "amax"   ? lowest(x.dtype())
                       : kind == "amin" ? highest(x.dtype())
                                        : Expr(kind == "prod" ? 1 : 0);
  const Proxy start = includes_self ? x : scatter(x, c.axis(), indices, neutral);
  const Proxy total = scatter(start, c.axis(), indices, updates, kind == "mean" ? "sum" : kind);
  if (kind != "mean") return total;
  const Proxy count =
      maximum(scatter(full(c, x.shape(), includes_self ? 1 : 0, x.dtype()), c.axis(), indices, 1, "sum"), 1);
  return is_real(x.dtype()) ? total / count : floor_quotient(total, count);
}

Proxy scatter_elements(auto& c) {
  const Proxy indices = with_an_axis(c.tensor("index"));
  if (product(indices.shape()) == 0) return c.input();
  Proxy updates = c.input(3);
  for (const std::int64_t axis : all_axes(updates)) updates = narrow(updates, axis, 0, indices.size(axis));
  return reshape(scatter_as_told(c, with_an_axis(c.input()), indices, updates), c.input().shape());
}

/// `index_add` and its like, whose index is a vector along one axis.
Proxy write_slices(auto& c) {
  const Proxy x = with_an_axis(c.input());
  const Proxy given = with_an_axis(c.tensor("index"));
  const Proxy places = c.name() == "index_fill" ? wrapped(given, x.size(c.axis())) : given;
  const Proxy indices = expand(along(places, c.axis(), x.rank()), shape_with(x, c.axis(), places.shape()));
  const Proxy updates = c.has("alpha") ? c.input(3) * c.input("alpha") : c.input(3);
  return reshape(scatter_as_told(c, x, indices, updates), c.input().shape());
}

Proxy bincount(auto& c) {
  const Proxy x = c.tensor(0, int64);
  const Proxy least = full(c, Shape(1, 1), c["minlength"], int64);
  const Expr length = size_from(reduce("amax", concatenate({x + 1, least}, 0), {0}, Axes::dropped));
  if (!c.has("weights")) return tally(x, length);
  const Proxy weights = c.tensor("weights");
  return scatter(full(c, Shape(1, length), 0, weights.dtype() == float32 ? float32 : float64), 0, x, weights, "sum");
}

Proxy histogram(auto& c) {
  const Proxy x = flattened(c.tensor(0, promoted(c.dtype(), float32)));
  const bool has_range = c.real("min") != c.real("max");
  Proxy low = has_range ? c.tensor("min", x.dtype()) : reduce("amin", x, {0}, Axes::dropped);
  Proxy high = has_range ? c.tensor("max", x.dtype()) : reduce("amax", x, {0}, Axes::dropped);
  const Proxy margin = cast(eq(low, high), x.dtype());
  low = low - margin;
  high = high + margin;
  const Expr bins = c.number("bins");
  const Proxy is_inside = le(low, x) & le(x, high);
  const Proxy places = cast(where(is_inside, (x - low) * bins / (high - low), 0), int64);
  return cast(scatter(full(c, Shape(1, bins), 0, int64), 0, minimum(places, bins - 1), is_inside, "sum"), c.dtype());
}

template <class C>
void add_scatter(FormulaTable<C>& table) {
  constexpr Traits writes = complex_too | keeps_layout;
  table.add("index_put _index_put_impl", writes, index_put<C>);
  table.add("_unsafe_masked_index_put_accumulate", writes, [](C& c) {
    if (product(c.input().shape()) == 0) return c.input();
    return aten("index_put", {c.input(), indices_in_range(c),
                              where(c.tensor("mask"), c.input("values"), scalar(c, 0, c.dtype())), true});
  });
  table.add("scatter.src scatter.value scatter.reduce scatter.value_reduce scatter_add scatter_reduce.two", writes,
            scatter_elements<C>);
  table.add("index_add index_copy index_fill.int_Scalar index_fill.int_Tensor index_reduce", writes, write_slices<C>);
  table.add("masked_scatter", complex_too, [](C& c) {
    const Shape shape = broadcast_shape({c.input(), c.tensor("mask")});
    const Proxy places = true_places(flattened(expand(c.tensor("mask"), shape)));
    const Proxy updates = narrow(flattened(c.input("source")), 0, 0, places.size(0));
    return reshape(scatter(flattened(expand(c.input(), shape)), 0, places, updates), shape);
  });
  table.add("put", writes, [](C& c) {
    const Proxies places{flattened(c.tensor("index"))};
    return reshape(aten("index_put", {flattened(c.input()), places, flattened(c.input("source")), c["accumulate"]}),
                   c.input().shape());
  });
  table.add("bincount", bincount<C>);
  table.add("histc", histogram<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
