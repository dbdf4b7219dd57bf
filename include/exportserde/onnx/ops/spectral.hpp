// Lowerings of Fourier transforms. A complex tensor has a last axis of its two parts, as ONNX's DFT wants.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "exportserde/onnx/ops/complex_math.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// Of `length` points along `axis`, with no scaling in either direction. `x` is cut or padded to that length.
template <class = void>
Val transform(Val x, std::int64_t axis, const Expr& length, bool is_inverse) {
  Builder<>& graph = x.graph();
  const Expr missing = at_least(length - x.size(axis), 0);
  if (length != x.size(axis)) {
    Shape after(x.shape().size(), 0);
    after[x.index(axis)] = missing;
    x = narrow(pad(x, Shape(after.size(), 0), after), axis, 0, length);
  }
  // The first axis of a DFT is a batch.
  // For other lengths than powers of two, ONNX Runtime's float32 keeps only five digits.
  const bool is_exact = length.integer() && std::has_single_bit(static_cast<std::uint64_t>(*length.integer()));
  const Val batch = unsqueeze(is_exact ? x : cast(x, float64), {0});
  const Type type{batch.dtype(), shape_with(batch, -1, {2})};
  const Val result = graph.opset() >= 20
                         ? graph.op("DFT", {batch, {}, scalar(graph, axis + 1)}, {{"inverse", is_inverse}}, type)
                         : graph.op("DFT", {batch}, {{"axis", axis + 1}, {"inverse", is_inverse}}, type);
  return cast(squeeze(result, {0}), x.dtype()) * (is_inverse ? length : Expr(1));
}

/// The whole spectrum of a real signal of `length`, from its first half.
template <class = void>
Val mirrored_spectrum(Val half, std::int64_t axis, const Expr& length) {
  Builder<>& graph = half.graph();
  Shape after(half.shape().size(), 0);
  after[half.index(axis)] = at_least(quotient(length, 2) + 1 - half.size(axis), 0);
  const Val places = iota(graph, length);
  const Complex z = unpack(gather(pad(half, Shape(after.size(), 0), after), axis, minimum(places, length - places)));
  return pack({z.real, where(along(lt(length - places, places), axis, z.imag.rank()), -z.imag, z.imag)});
}

/// The first argument with a last axis of one or two parts.
Val signal_of(auto& c) {
  return is_complex(c.operand(0).value().dtype) ? c.input() : unsqueeze(c.input(), {c.input().rank()});
}

/// 0 for no scaling, 1 for the root of the number of points, and 2 for that number.
std::int64_t scaling_of(auto& c, bool is_inverse) {
  if (c.has("normalization")) return c.integer("normalization");
  if (c.text("norm") == "ortho") return 1;
  return (c.text("norm") == "forward") != is_inverse ? 2 : 0;
}

template <class = void>
Val scaled_by_count(Val x, std::int64_t scaling, const Expr& count) {
  const Val divisor = scalar(x.graph(), count, x.dtype());
  if (scaling == 0) return x;
  return x / (scaling == 1 ? square_root(divisor) : divisor);
}

/// Every transform but the Hermitian ones: over one or more axes, from or to real numbers or not.
Val fourier(auto& c) {
  const std::string_view name = c.name();
  const bool is_to_real = !is_complex(c.call().out().dtype);
  const bool is_inverse = is_to_real || name.starts_with("fft_i") || (c.has("forward") && !c.flag("forward"));
  const bool is_halved = name.starts_with("fft_r") || c.flag("onesided");
  Ints axes = c.integers("dim");
  const Shape given = c.numbers(c.has("s") ? "s" : "n");
  if (!c.has("dim")) axes = axes_between(given.empty() ? 0 : c.rank() - given.count(), c.rank());

  auto x = is_to_real ? pack(complex_input(c)) : signal_of(c);
  Expr count = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = wrapped_axis(axes[i], c.rank());
    const bool is_last = i + 1 == axes.size();
    Expr length = c.size(axis);
    if (is_last && is_halved) length = given.empty() || given.back() == -1 ? x.size(axis) : given.back();
    if (is_last && is_to_real) x = mirrored_spectrum(x, axis, length);
    x = narrow(transform(x, axis, length, is_inverse), axis, 0, c.size(axis));
    count = count * length;
  }
  x = scaled_by_count(x, scaling_of(c, is_inverse), count);
  return is_to_real ? unpack(x).real : x;
}

Val short_time_fourier(auto& c) {
  const auto length = c.number("n_fft");
  auto x = signal_of(c);
  const std::int64_t axis = x.rank() - 2;
  if (c.flag("center")) {
    const Shape margins{quotient(length, 2), 0};
    const std::string mode = c.text("pad_mode");
    x = pad(x, margins, margins, 0, mode == "replicate" ? "edge" : mode);
  }
  if (c.flag("align_to_window") || (c.has("window") && is_complex(c.operand("window").value().dtype)))
    unsupported({"this window"});
  const auto window = c.has("window") ? c.input("window") : full(c, {c.number("win_length", length)}, 1, c.dtype());
  const Expr before = quotient(length - window.size(0), 2);
  const auto centred = pad(window, {before}, {length - window.size(0) - before});
  const auto places = window_indices(c, c.size(axis + 1), length, c.number("hop_length", quotient(length, 4)));
  const auto spectra = transform(gather(x, axis, places) * unsqueeze(centred, {1}), axis + 1, length, false);
  const auto kept = swap_axes(narrow(spectra, axis + 1, 0, c.size(axis)), axis, axis + 1);
  return scaled_by_count(kept, c.flag("normalized") ? 1 : 0, length);
}

template <class C>
void add_spectral(Table<C>& table) {
  table.add(
      "_fft_r2c _fft_c2r _fft_c2c fft_fft fft_ifft fft_rfft fft_irfft fft_fft2 fft_ifft2 fft_rfft2 fft_irfft2 fft_fftn "
      "fft_ifftn fft_rfftn fft_irfftn",
      fourier<C>);
  table.add("stft stft.center", short_time_fourier<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
