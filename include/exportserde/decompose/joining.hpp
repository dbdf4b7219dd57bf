// The operators that join tensors, or repeat, shift or turn one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/decompose/slicing.hpp"
#include "exportserde/symbolic/evaluate.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// The tensors of the first argument, in the dtype of the result.
Proxies pieces_of(auto& c) {
  Proxies pieces = c.tensors(0);
  const ScalarType dtype = c.dtype();
  for (Proxy& each : pieces) each = cast(each, dtype);
  return pieces;
}

/// PyTorch lets an empty vector stand among tensors of any shape.
Proxy cat(auto& c) {
  const Proxies all = pieces_of(c);
  Proxies pieces = all;
  std::erase_if(pieces, [](Proxy each) { return each.shape() == Shape(1, 0); });
  return pieces.empty() ? all[0] : concatenate(pieces, c.integer("dim"));
}

/// `hstack` and its like, which first give each piece enough axes.
Proxy stack_raised(auto& c) {
  Proxies pieces = pieces_of(c);
  for (Proxy& each : pieces) {
    if (c.name() == "column_stack" && each.rank() < 2) each = unsqueeze(with_an_axis(each), {1});
    each = aten(c.name() == "dstack" ? "atleast_3d" : c.name() == "vstack" ? "atleast_2d" : "atleast_1d", {each});
  }
  const std::int64_t axis = c.name() == "dstack" ? 2 : c.name() == "vstack" || pieces[0].rank() == 1 ? 0 : 1;
  return aten("cat", {pieces, axis});
}

/// Each vector along an axis of its own, repeated along the others.
template <class = void>
Proxies grids(Proxies vectors) {
  Shape shape;
  for (const Proxy each : vectors) shape.push_back(product(each.shape()));
  for (std::int64_t axis = 0; Proxy & each : vectors)
    each = expand(along(flattened(each), axis++, shape.count()), shape);
  return vectors;
}

Proxies meshgrid(auto& c) {
  Proxies vectors = c.tensors(0);
  if (c.text("indexing") != "xy" || vectors.size() < 2) return grids(vectors);
  std::swap(vectors[0], vectors[1]);
  vectors = grids(vectors);
  std::swap(vectors[0], vectors[1]);
  return vectors;
}

template <class = void>
Proxy cartesian_product(const Proxies& vectors) {
  Proxies columns = grids(vectors);
  for (Proxy& each : columns) each = flattened(each);
  return stack(columns, 1);
}

/// The tuples of indices that rise, or with replacement do not fall, are picked from all tuples.
Proxy combinations(auto& c) {
  const std::int64_t size = fixed(c.input().size(0));
  const std::int64_t length = piece_count(c, c.number("r"));
  if (length == 0) return full(c, Shape(1, 0), 0, c.dtype());
  const bool repeats = c.flag("with_replacement");
  std::int64_t count = 1;
  for (std::int64_t i = 0; i < length; ++i)
    count = checked_multiply(count, std::max<std::int64_t>(repeats ? size + i : size - i, 0)) / (i + 1);
  const Proxy tuples = cartesian_product(Proxies(static_cast<std::size_t>(length), iota(c, size)));
  const Proxy is_wanted = all_of(le(repeats ? 0 : 1, aten("diff", {tuples})), {1});
  return take(c.input(), 0, take(tuples, 0, first_true_places(is_wanted, count)));
}

Proxy block_diagonal(auto& c) {
  Proxies rows = pieces_of(c);
  Expr after = 0;
  for (Proxy& block : rows) {
    block = in_rank(block, 2);
    after = after + block.size(1);
  }
  Expr before = 0;
  for (Proxy& block : rows) {
    after = after - block.size(1);
    block = pad(block, Shape(1, std::exchange(before, before + block.size(1))), Shape(1, after));
  }
  return concatenate(rows, 0);
}

Proxy pad_sequence(auto& c) {
  Proxies sequences = pieces_of(c);
  Expr longest = 0;
  for (const Proxy each : sequences) longest = c.facts().at_least(longest, each.size(0));
  for (Proxy& each : sequences) {
    const Shape none(each.shape().size(), 0);
    const Shape missing = none.spliced(0, 1, Shape(1, longest - each.size(0)));
    const bool is_left = c.text("padding_side") == "left";
    each = pad(each, is_left ? missing : none, is_left ? none : missing, c["padding_value"]);
  }
  return stack(sequences, c.flag("batch_first") ? 0 : 1);
}

/// Each tensor is padded to a multiple of the number of chunks, and each row of the result has one chunk of each.
Proxy chunk_cat(auto& c) {
  Proxies pieces = pieces_of(c);
  const std::int64_t axis = c.axis();
  const Expr count = c.number("num_chunks");
  for (Proxy& each : pieces) {
    const Expr length = quotient(each.size(axis) + count - 1, count);
    const Shape row{count, length * product(each.shape().from(axis + 1))};
    each = reshape(with_length(each, axis, length * count), chained(each.shape().before(axis), row));
  }
  return concatenate(pieces, axis + 1);
}

Proxy repeat(auto& c) {
  const Shape repeats = c.numbers(1);
  if (repeats.count() != c.first_rank()) return aten("repeat", {in_rank(c.input(), repeats.count()), repeats});
  const Proxy x = c.input();
  Shape apart;
  Shape spread;
  Shape shape;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] != 1) apart.emplace_back(1);
    if (repeats[axis] != 1) spread.push_back(repeats[axis]);
    apart.push_back(spread.emplace_back(x.size(axis)));
    shape.push_back(repeats[axis] * x.size(axis));
  }
  return reshape(expand(reshape(x, apart), spread), shape);
}

template <class = void>
Proxy rolled(Proxy x, std::int64_t axis, const Expr& shift) {
  const Expr size = x.size(axis);
  if (size == 0 || shift == 0) return x;
  const Expr cut = combine(ExprKind::modulo, -shift, facts_of(x).at_least(size, 1));
  return concatenate({narrow(x, axis, cut, size - cut), narrow(x, axis, 0, cut)}, axis);
}

Proxy roll(auto& c) {
  Proxy x = c.input();
  const Shape shifts = c.numbers("shifts");
  const Ints axes = c.integers("dims");
  if (axes.empty()) return reshape(rolled(flattened(x), 0, shifts[0]), x.shape());
  for (std::size_t i = 0; i < axes.size(); ++i) x = rolled(x, axes[i], shifts[i]);
  return x;
}

template <class = void>
Proxy flipped(Proxy x, const Ints& axes) {
  return aten("flip", {x, axes});
}

Proxy rotate(auto& c) {
  const Ints axes = c.per_axis("dims", 2, {0, 1});
  const std::int64_t turns = floor_modulo(c.integer("k"), 4);
  if (turns % 2 == 0) return flipped(c.input(), turns == 0 ? Ints() : axes);
  return swap_axes(flipped(c.input(), {axes[turns == 1 ? 1 : 0]}), axes[0], axes[1]);
}

template <class C>
void add_joining(FormulaTable<C>& table) {
  constexpr Traits joins = promotes | complex_too;
  table.add("cat", joins | keeps_format, cat<C>);
  table.add("stack", joins,
            [](C& c) { return stack(pieces_of(c), wrapped_axis(c.integer("dim"), c.first_rank() + 1)); });
  table.add("hstack vstack dstack column_stack", joins, stack_raised<C>);
  table.add("meshgrid meshgrid.indexing", complex_too | has_own_layout, meshgrid<C>);
  table.add("cartesian_prod", complex_too,
            [](C& c) { return c.tensors(0).size() == 1 ? c.tensors(0)[0] : cartesian_product(c.tensors(0)); });
  table.add("combinations", complex_too, combinations<C>);
  table.add("block_diag", joins, block_diagonal<C>);
  table.add("pad_sequence", complex_too, pad_sequence<C>);
  table.add("_chunk_cat", complex_too, chunk_cat<C>);

  table.add("repeat", complex_too, repeat<C>);
  table.add("tile", complex_too, [](C& c) {
    const Shape ones(axes_between(c.numbers(1).count(), c.first_rank()).size(), 1);
    return aten("repeat", {c.input(), chained(ones, c.numbers(1))});
  });
  table.add("roll", complex_too | keeps_format, roll<C>);
  table.add("fft_fftshift fft_ifftshift", complex_too, [](C& c) {
    Proxy x = c.input();
    for (const std::int64_t axis : c.reduced_axes()) {
      const Expr half = quotient(x.size(axis), 2);
      x = rolled(x, axis, c.name() == "fft_fftshift" ? half : -half);
    }
    return x;
  });
  table.add("flip", complex_too | keeps_layout,
            [](C& c) { return c.axes("dims").empty() ? c.input() : c.emit({c.input(), c.axes("dims")}); });
  table.add("fliplr flipud", complex_too | keeps_layout,
            [](C& c) { return flipped(c.input(), {c.name() == "fliplr" ? 1 : 0}); });
  table.add("rot90", complex_too | has_own_layout, rotate<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
