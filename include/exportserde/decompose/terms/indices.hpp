// Operators that read or write the elements of a proxy at given indices.
#pragma once

#include <cstdint>
#include <string_view>

#include "exportserde/decompose/terms/layout.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// The slices of `x` at `indices`, whose axes take the place of `axis`.
template <class = void>
Proxy take(Proxy x, std::int64_t axis, Proxy indices) {
  if (indices.dtype() != ScalarType::INT) indices = cast(indices, int64);
  return emit("index.Tensor", {x, chained(Proxies(x.shape().before(axis_of(x, axis)).size()), {indices})});
}

/// `torch.gather`.
template <class = void>
Proxy gather(Proxy x, std::int64_t axis, Proxy indices) {
  return emit("gather", {x, axis_of(x, axis), cast(indices, int64)});
}

/// `torch.scatter`, or with a `reduction` such as `sum` `torch.scatter_reduce`. The updates broadcast.
template <class = void>
Proxy scatter(Proxy x, std::int64_t axis, Proxy indices, const Term& updates, std::string_view reduction = {}) {
  const Proxy source = full(recorder_of(x), indices.shape(), updates, x.dtype());
  if (reduction.empty()) return emit("scatter.src", {x, axis_of(x, axis), cast(indices, int64), source});
  return emit("scatter_reduce.two", {x, axis_of(x, axis), cast(indices, int64), source, reduction});
}

/// The same for whole slices, whose places along `axis` are a vector.
template <class = void>
Proxy scatter_slices(Proxy x, std::int64_t axis, Proxy places, const Term& updates, std::string_view reduction = {}) {
  const Proxy indices = expand(along(places, axis_of(x, axis), x.rank()), shape_with(x, axis, places.shape()));
  return scatter(x, axis, indices, updates, reduction);
}

/// How often each number below `count` is among `places`.
template <class = void>
Proxy tally(Proxy places, const Expr& count) {
  return scatter(full(recorder_of(places), Shape(1, count), 0, int64), 0, places, 1, "sum");
}

template <class = void>
Proxy running_sum(Proxy x, std::int64_t axis) {
  return emit("cumsum", {accumulating(x), axis_of(x, axis)});
}

/// For each of `count` places, how many of the rising `marks` are not after it.
template <class = void>
Proxy marks_up_to(Proxy marks, const Expr& count) {
  return narrow(running_sum(tally(marks, count + 1), 0), 0, 0, count);
}

/// The places at which a vector is true.
template <class = void>
Proxy true_places(Proxy mask) {
  return select(aten("nonzero", {mask}), 1, 0);
}

/// The first `count` of those, and the length of the vector for any that are missing. No size depends on data.
template <class = void>
Proxy first_true_places(Proxy mask, const Expr& count) {
  return marks_up_to(minimum(running_sum(cast(mask, int64), 0), count), count);
}

/// The places along an axis that windows cover: `count` rows of `size` each.
template <class = void>
Proxy window_places(Recorder<>& recorder, const Expr& count, const Expr& size, const Expr& step,
                    const Expr& dilation = 1) {
  return unsqueeze(iota(recorder, count) * step, {1}) + iota(recorder, size) * dilation;
}

/// A size that the data gives, in a tensor with no axes.
template <class = void>
Expr size_from(Proxy number) {
  const Proxy value = emit("_local_scalar_dense", {cast(number, int64)});
  facts_of(number).set_least(*value->number, 0);
  return *value->number;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
