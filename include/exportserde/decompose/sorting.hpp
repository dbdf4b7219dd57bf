// The operators that order elements, or look them up in an ordered sequence.
#pragma once

#include <cstdint>
#include <string_view>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// A result for each line, in the rank that the call's `keepdim` asks for.
Proxy per_line(auto& c, Proxy found) {
  if (c.flag("keepdim")) return in_rank(found, c.first_rank());
  return squeeze(found, {c.has("dim") ? c.axis() : 0});
}

/// The elements at an index for each line, and that index.
Proxies picked(auto& c, const AxisLines& lines, Proxy index) {
  return {per_line(c, gather(lines.values, lines.axis, index)), per_line(c, index)};
}

Proxies extreme_with_index(auto& c) {
  const AxisLines lines = lines_of(c);
  Proxies results = picked(c, lines, place_of(concat({"arg", c.name()}), lines.values, lines.axis));
  if (!c.needs(1)) results[0] = reduce(concat({"a", c.name()}), c.input(), c.axes(), axes_after(c));
  return results;
}

Proxies in_order(auto& c) {
  const Proxy x = with_an_axis(c.input());
  const std::int64_t axis = c.has("dim") ? c.axis() : 0;
  Proxies found = c.has("k") ? c.recorder().emit("aten.topk.default", {x, c["k"], axis, c["largest"], true})
                             : c.recorder().emit("aten.sort.stable", {x, true, axis, c.flag("descending")});
  for (Proxy& each : found) each = in_rank(each, c.first_rank());
  return found;
}

/// The lower of two in the middle. `median` gives the first NaN if there is one, and `nanmedian` passes over them.
Proxies median(auto& c) {
  AxisLines lines = lines_of(c);
  if (!c.has("dim"))
    lines.values = with_length(lines.values, 0, c.facts().at_least(lines.values.size(0), 1), std::nan(""));
  const auto [x, axis] = lines;
  const Proxy order = sorted(x, axis)[1];
  if (c.name() == "nanmedian") {
    const Proxy count = sum(~is_nan(x), {axis}, Axes::kept);
    return picked(c, lines, gather(order, axis, whole_quotient(maximum(count - 1, 0), 2)));
  }
  const Proxy middle = narrow(order, axis, quotient(x.size(axis) + 1, 2) - 1, 1);
  if (!is_real(x.dtype())) return picked(c, lines, middle);
  const Proxy largest = place_of("argmax", x, axis);
  return picked(c, lines, where(is_nan(gather(x, axis, largest)), largest, middle));
}

/// The smallest of the most frequent values, and its last index.
Proxies mode(auto& c) {
  const AxisLines lines = lines_of(c);
  const Proxy x = c.dtype() == boolean ? cast(lines.values, int64) : lines.values;
  const Proxies ordered = sorted(move_axis(x, lines.axis, -1), -1);
  const Proxy starts = aten("searchsorted.Tensor", {ordered[0], ordered[0]});
  const Proxy run_end = place_of("argmax", iota(c, starts.size(-1)) - starts, -1);
  return picked(c, lines, move_axis(gather(ordered[1], -1, run_end), -1, lines.axis));
}

/// `quantile` gives NaN for a line that has one, and `nanquantile` passes over them.
Proxy quantile(auto& c) {
  const AxisLines lines = lines_of(c);
  const Proxy x = sorted(move_axis(lines.values, lines.axis, -1), -1)[0];
  const Proxy count = sum(~is_nan(x), {x.rank() - 1}, Axes::kept);
  const Proxy ranks = with_an_axis(c.input("q")) * cast(maximum(count - 1, 0), x.dtype());
  const std::string_view method = c.text("interpolation");
  const auto at = [&](std::string_view rounding) { return gather(x, -1, aten(rounding, {ranks})); };
  Proxy found = at(method == "higher" ? "ceil" : method == "nearest" ? "round" : "floor");
  if (method == "linear") found = aten("lerp.Tensor", {found, at("ceil"), ranks - aten("floor", {ranks})});
  if (method == "midpoint") found = aten("lerp.Scalar", {found, at("ceil"), 0.5});
  if (c.name() == "quantile") found = where(lt(count, x.size(-1)), std::nan(""), found);
  Shape shape = shape_with(lines.values, lines.axis, {});
  if (c.flag("keepdim"))
    shape = c.has("dim") && c.first_rank() != 0 ? shape_with(lines.values, lines.axis, Shape(1, 1))
                                                : Shape(c.input().shape().size(), 1);
  return reshape(move_axis(found, -1, 0), chained(c.input("q").shape(), shape));
}

/// The results that the call does not ask for are empty, unless it names an axis.
Proxies as_asked(auto& c, Proxies found) {
  if (c.has("dim")) return found;
  if (!c.flag("return_inverse")) found[1] = full(c, Shape(1, 0), 0, int64);
  if (!c.flag("return_counts")) found[2] = full(c, Shape(1, 0), 0, int64);
  return found;
}

Proxies unique(auto& c) {
  if (c.has("dim")) return c.recorder().emit("aten.unique_dim.default", {c.input(), c.axis(), true, true, true});
  return as_asked(c, c.recorder().emit("aten._unique2.default", {c.input(), true, true, true}));
}

Proxies unique_runs(auto& c) {
  if (c.source() != nullptr && std::ssize(c.source()->out().shape) != (c.has("dim") ? c.first_rank() : 1))
    unsupported({"PyTorch records a wrong shape for it; flatten the tensor, or count its axis from the front"});
  const auto [x, axis] = lines_of(c);
  const Proxy places = iota(c, x.size(axis));
  const Proxy is_first =
      eq(places, 0) | ~all_of(eq(x, take(x, axis, maximum(places - 1, 0))), other_axes({axis}, x.rank()));
  const Proxy starts = true_places(is_first);
  const Proxy runs = running_sum(cast(is_first, int64), 0) - 1;
  return as_asked(
      c, {take(x, axis, starts), c.has("dim") ? runs : reshape(runs, c.input().shape()), tally(runs, starts.size(0))});
}

Proxy search_sorted(auto& c) {
  Proxy sequence = c.input(c.name() == "bucketize" ? "boundaries" : "sorted_sequence");
  if (c.has("sorter")) sequence = gather(sequence, -1, c.tensor("sorter"));
  const Proxy places =
      emit("searchsorted.Tensor", {sequence, c.input("self"), {"right", c.flag("right") || c.text("side") == "right"}});
  return cast(places, c.flag("out_int32") ? ScalarType::INT : int64);
}

/// A few candidates are each compared with all the values. More are sorted and searched, with no tensor of all pairs.
template <class = void>
Proxy is_in(Proxy values, Proxy candidates) {
  constexpr std::int64_t most_compared = 8;
  if (candidates.size(0).integer().value_or(most_compared + 1) <= most_compared) {
    Proxy found = full(recorder_of(values), values.shape(), false, boolean);
    for (const std::int64_t i : axes_between(0, fixed(candidates.size(0)))) {
      const Proxy matches = eq(values, select(candidates, 0, i));
      found = i == 0 ? matches : found | matches;
    }
    return found;
  }
  if (is_real(candidates.dtype())) candidates = take(candidates, 0, true_places(~is_nan(candidates)));
  const Proxy sequence = sorted(candidates, 0)[0];
  const Proxy places = aten("searchsorted.Tensor", {sequence, values});
  return lt(places, sequence.size(0)) & eq(take(pad(sequence, Shape(1, 0), Shape(1, 1)), 0, places), values);
}

template <class C>
void add_sorting(FormulaTable<C>& table) {
  table.add("argmax argmin",
            [](C& c) { return per_line(c, place_of(c.name(), lines_of(c).values, lines_of(c).axis)); });
  table.add("max.dim min.dim", extreme_with_index<C>);
  table.add("topk", in_order<C>);
  table.add("sort sort.stable msort", keeps_layout, in_order<C>);
  table.add("argsort argsort.stable", keeps_layout, [](C& c) { return in_order(c)[1]; });
  table.add("kthvalue", [](C& c) {
    const AxisLines lines = lines_of(c);
    return picked(c, lines, narrow(sorted(lines.values, lines.axis)[1], lines.axis, c.number("k") - 1, 1));
  });
  table.add("median median.dim nanmedian nanmedian.dim", median<C>);
  table.add("mode", mode<C>);
  table.add("quantile quantile.scalar nanquantile nanquantile.scalar", quantile<C>);
  table.add("_unique _unique2 unique_dim", unique<C>);
  table.add("unique_consecutive", unique_runs<C>);
  table.add("bucketize.Tensor bucketize.Scalar searchsorted.Tensor searchsorted.Scalar", promotes, search_sorted<C>);
  table.add("isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor", promotes, [](C& c) {
    const Proxy found = is_in(c.input(0), flattened(c.input(1)));
    return c.flag("invert") ? ~found : found;
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
