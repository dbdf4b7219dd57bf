// The operators that make a tensor from numbers, and those that read a number from a tensor.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "exportserde/core/ranges.hpp"
#include "exportserde/decompose/terms/indices.hpp"
#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// `count` evenly spaced doubles. As in PyTorch, each half counts from its own end, so that both ends are exact.
template <class = void>
Proxy evenly_spaced(Proxy first, Proxy last, const Expr& count) {
  const Proxy start = cast(first, float64);
  const Proxy end = cast(last, float64);
  if (count == 1) return unsqueeze(start, {0});
  SizeFacts<>& facts = facts_of(first);
  const Proxy step = (end - start) / facts.at_least(count - 1, 1);
  const Proxy places = iota(recorder_of(first), count);
  return where(lt(places, facts.at_least(quotient(count, 2), 1)), start + cast(places, float64) * step,
               end - cast((count - 1) - places, float64) * step);
}

/// The dtype that the call names, or else `fallback`.
ScalarType dtype_or(auto& c, ScalarType fallback) { return c.has("dtype") ? c.given_dtype("dtype") : fallback; }

/// Where the call names a device, what it makes goes there.
void use_given_device(auto& c) {
  c.recorder().set_device(c.has("device") || !c.has_tensor(0) ? c.given_device() : c.type(0).device);
}

/// The doubles of a range, rounded to `dtype` as PyTorch's kernel for x86 does. That fills pairs of whole vectors of 32
/// bytes, in each of which it counts on from the rounded first item, and then rounds the rest one by one.
template <class = void>
Proxy rounded_by_vectors(Proxy exact, const Expr& start, const Expr& step, ScalarType dtype) {
  const auto lanes = static_cast<std::int64_t>(32 / element_size(dtype));
  const Proxy places = cast(aten("round", {(exact - start) / step}), int64);  // No call may compute a dynamic length.
  const Proxy count = sum(le(0, places), {0});
  const Proxy lane = where(lt(places, count - modulo(count, 2 * lanes)), modulo(places, lanes), 0);
  return cast(cast(cast(take(exact, 0, places - lane), dtype), float64) + cast(lane, float64) * step, dtype);
}

Proxy arange(auto& c) {
  use_given_device(c);
  Shape bounds{c.number("start", 0), c.number("end"), c.number("step", 1)};
  const auto is_whole = [](const Expr& number) { return number_dtype(number) != float64; };
  const ScalarType dtype = dtype_or(c, ranges::all_of(bounds, is_whole) ? int64 : float32);
  for (Expr& each : bounds) {  // For int64, PyTorch cuts the fractions off first.
    if (each.kind() == ExprKind::boolean || (dtype == int64 && each.kind() == ExprKind::real))
      each = *scalar(c, each, int64)->number;
  }
  const ScalarType own = is_whole(bounds[0]) && is_whole(bounds[2]) ? int64 : float64;
  const Tracer::Arguments normal{
      bounds[0], bounds[1], bounds[2], {"dtype", is_whole(bounds[1]) ? own : float64}, {"device", c.given_device()}};
  const Proxy exact = c.recorder().emit("aten.arange.start_step", normal)[0];
  const auto is_short = [&](const Expr& number) {
    return is_whole(number) || (number.kind() == ExprKind::real && std::fmod(number.literal(), 0.125) == 0);
  };
  const bool is_rounded =
      precise_dtype(dtype) == float32 && is_real(dtype) && !(is_short(bounds[0]) && is_short(bounds[2]));
  return is_rounded ? rounded_by_vectors(exact, bounds[0], bounds[2], dtype) : cast(exact, dtype);
}

/// With the size that the call gives, or else that of its first argument.
Proxy filled(auto& c, const Term& value) {
  use_given_device(c);
  const bool is_untyped = c.name() == "full" && !c.has("dtype");
  const ScalarType own = is_untyped ? c.tensor("fill_value").dtype() : c.dtype();
  const ScalarType dtype =
      is_untyped && part_dtype(own) == float64 ? (is_complex(own) ? ScalarType::COMPLEXFLOAT : float32) : own;
  return full(c, c.has("size") ? c.numbers("size") : c.tensor(0).shape(), value, dtype);
}

Proxy window(auto& c) {
  use_given_device(c);
  const Expr length = c.number(0);
  const bool is_periodic = !c.has("periodic") || c.flag("periodic");
  const Proxy angle = cast(iota(c, length), float64) * (2 * std::numbers::pi) / (is_periodic ? length : length - 1);
  const auto cosine = [&](int times) { return aten("cos", {angle * times}); };
  Proxy values = 0.42 - 0.5 * cosine(1) + 0.08 * cosine(2);
  if (c.name() == "hann_window") values = 0.5 - 0.5 * cosine(1);
  if (c.name() == "hamming_window") values = c.real("alpha", 0.54) - c.real("beta", 0.46) * cosine(1);
  if (c.name() == "bartlett_window") values = 1 - magnitude(angle / std::numbers::pi - 1);
  return cast(where(eq(scalar(c, length, int64), 1), 1, values), c.dtype());
}

/// The rows and the columns of the elements on one side of a diagonal.
Proxy triangle_indices(auto& c) {
  use_given_device(c);
  const std::int64_t rows = c.per_axis("row", 1, {})[0];
  const std::int64_t columns = c.per_axis("col", 1, {})[0];
  const bool is_upper = c.name() == "triu_indices";
  const std::int64_t offset = c.per_axis("offset", 1, {})[0];
  // Row `i` has `i + shift` elements in the lower triangle, as far as there are columns. This is their sum.
  const std::int64_t shift = is_upper ? offset : offset + 1;
  const auto ramp = [](std::int64_t end) { return end <= 0 ? 0 : checked_multiply(end, end - 1) / 2; };
  const std::int64_t below = ramp(rows + shift) - ramp(shift) - ramp(rows + shift - columns) + ramp(shift - columns);
  const Proxy is_below = lt(iota(c, columns), unsqueeze(iota(c, rows), {1}) + shift);
  const Proxy places =
      first_true_places(flattened(is_upper ? ~is_below : is_below), is_upper ? rows * columns - below : below);
  const Expr width = std::max<std::int64_t>(columns, 1);
  return cast(stack({whole_quotient(places, width), modulo(places, width)}, 0), dtype_or(c, int64));
}

Proxy frequencies(auto& c) {
  use_given_device(c);
  const Expr count = c.number("n");
  const Proxy places = iota(c, c.name() == "fft_rfftfreq" ? quotient(count, 2) + 1 : count);
  const Proxy signed_places =
      c.name() == "fft_rfftfreq" ? places : where(lt(places, quotient(count + 1, 2)), places, places - count);
  return cast(cast(signed_places, float64) / count / c.real("d"), c.dtype());
}

Proxy one_hot(auto& c) {
  const Proxy x = c.tensor(0);
  const Expr count = c.number("num_classes") == -1 ? size_from(reduce("amax", x, all_axes(x), Axes::dropped) + 1)
                                                   : c.number("num_classes");
  if (c.recorder().context().asserts)
    c.recorder().emit("aten._assert_async.msg",
                      {all_of(le(0, x) & lt(x, count), all_axes(x)), "a class of one_hot is out of range"});
  return cast(eq(unsqueeze(x, {x.rank()}), iota(c, count)), int64);
}

template <class C>
void add_creation(FormulaTable<C>& table) {
  table.add("arange arange.start arange.start_step", arange<C>);
  table.add("linspace linspace.Tensor_Tensor linspace.Tensor_Scalar linspace.Scalar_Tensor", [](C& c) {
    const ScalarType dtype = dtype_or(c, float32);
    return cast(evenly_spaced(c.tensor("start", precise_dtype(dtype)), c.tensor("end", precise_dtype(dtype)),
                              c.number("steps")),
                dtype);
  });
  table.add("logspace logspace.Tensor_Tensor logspace.Tensor_Scalar logspace.Scalar_Tensor", [](C& c) {
    const ScalarType dtype = dtype_or(c, float32);
    const ScalarType of_ends = is_integral(dtype) ? dtype : float64;
    const Proxy exponents = evenly_spaced(c.tensor("start", of_ends), c.tensor("end", of_ends), c.number("steps"));
    return cast(power(c.real("base"), exponents), dtype);
  });
  table.add("eye eye.m", complex_too, [](C& c) {
    use_given_device(c);
    return cast(eq(unsqueeze(iota(c, c.number("n")), {1}), iota(c, c.number("m", c.number("n")))), c.dtype());
  });
  table.add("one_hot", one_hot<C>);
  table.add(
      "hann_window hann_window.periodic hamming_window hamming_window.periodic hamming_window.periodic_alpha "
      "hamming_window.periodic_alpha_beta blackman_window blackman_window.periodic bartlett_window "
      "bartlett_window.periodic",
      window<C>);
  table.add("tril_indices triu_indices", triangle_indices<C>);
  table.add("fft_fftfreq fft_rfftfreq", frequencies<C>);
  table.add("_local_scalar_dense item", [](C& c) { return emit("_local_scalar_dense", {reshape(c.input(), {})}); });
  table.add("is_nonzero", [](C& c) { return emit("_local_scalar_dense", {reshape(c.tensor(0, boolean), {})}); });
  table.add("_assert_async _assert_async.msg",
            [](C& c) { return c.recorder().emit("aten._assert_async.msg", {c.input(), c.text("assert_msg")}); });
  table.add("_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size", complex_too,
            [](C&) { return Proxies(); });

  table.add(
      "zeros new_zeros empty.memory_format empty_strided empty_permuted new_empty new_empty_strided "
      "_efficientzerotensor",
      complex_too, [](C& c) { return filled(c, 0); });
  table.add("zeros_like zero empty_like", complex_too | keeps_layout, [](C& c) { return filled(c, 0); });
  table.add("ones new_ones", complex_too, [](C& c) { return filled(c, 1); });
  table.add("ones_like", complex_too | keeps_layout, [](C& c) { return filled(c, 1); });
  table.add("full new_full", complex_too, [](C& c) { return filled(c, c["fill_value"]); });
  table.add("full_like fill.Scalar fill.Tensor", complex_too | keeps_layout, [](C& c) { return filled(c, c[1]); });
  table.add("scalar_tensor prims::scalar_tensor", complex_too, [](C& c) {
    use_given_device(c);
    return c.input();
  });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
