// The operators that cut tensors apart, or write to a part of one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "exportserde/decompose/terms/reducing.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas {

/// A bound of a slice as a place from 0 to `size`.
template <class = void>
Expr clamped_bound(SizeFacts<>& facts, const Expr& bound, const Expr& size) {
  if (bound == 0 || bound == to_the_end) return bound == 0 ? bound : size;
  if (facts.is_at_least(bound, 0)) return facts.at_most(bound, size);
  if (bound.integer() <= -to_the_end && bound.integer()) return 0;
  const Expr place = facts.at_least(from_start(facts, bound, size), 0);
  return facts.is_at_least(-1, bound) ? place : facts.at_most(place, size);
}

/// What the arguments of `slice` pick from an axis.
struct Cut {
  Expr start;
  Expr end;
  Expr step;
};

Cut cut_of(auto& c, const Expr& size) {
  const Expr start = clamped_bound(c.facts(), c.number("start", 0), size);
  const Expr end = clamped_bound(c.facts(), c.number("end", to_the_end), size);
  const Expr step = c.number("step");
  if (step.integer().value_or(1) < 1) fail(ErrorCode::malformed, {"the step of a slice must be positive"});
  constexpr std::int64_t longest_step = std::int64_t{1} << 31U;  // A longer one would overflow a stride.
  return {start, end == size ? end : c.facts().at_least(end, start), step.integer() > longest_step ? size + 1 : step};
}

/// `x` with `part` from the place `first` on.
template <class = void>
Proxy with_run(Proxy x, std::int64_t axis, const Expr& first, Proxy part) {
  const Expr end = first + part.size(axis);
  const Expr rest = facts_of(x).normal(x.size(axis) - end);
  return concatenate({narrow(x, axis, 0, first), part, narrow(x, axis, end, rest)}, axis);
}

Proxy slice_scatter(auto& c) {
  const Proxy x = c.input();
  const std::int64_t axis = c.axis();
  const Cut cut = cut_of(c, x.size(axis));
  const Expr length = c.facts().normal(quotient(cut.end - cut.start + cut.step - 1, cut.step));
  if (length == 0) return x;
  const Proxy part = expand(c.input("src"), shape_with(x, axis, Shape(1, length)));
  if (cut.step == 1) return with_run(x, axis, cut.start, part);
  return scatter_slices(x, axis, iota(c, length) * cut.step + cut.start, part);
}

/// The number of pieces. Where it depends on a dynamic size, the program's guards have fixed it.
std::int64_t piece_count(auto& c, const Expr& count) {
  const std::int64_t found = !count.integer() && c.source() != nullptr ? std::ssize(c.source()->results) : fixed(count);
  if (found < 0 || std::cmp_greater(found, c.recorder().context().budget->left())) unsupported({found, " pieces"});
  return found;
}

/// Pieces of `length`, and a last one with the rest.
Proxies split_evenly(auto& c, const Expr& length, std::int64_t count) {
  Shape lengths(static_cast<std::size_t>(count), length);
  const Expr last = lengths[count - 1] = c.input().size(c.axis()) - length * (count - 1);
  if (c.source() != nullptr && !last.integer() &&
      c.recorder().graph().is_computable(last)) {  // Before PyTorch 2.9, no guard says this.
    constexpr std::string_view message = "the number of pieces is fixed";
    c.recorder().require(Expr::apply(ExprKind::greater_equal, {last, count > 1 ? 1 : 0}), message);
    c.recorder().require(Expr::apply(ExprKind::greater_equal, {length, last}), message);
  }
  return split(c.input(), c.axis(), lengths);
}

Proxies chunk(auto& c) {
  const Expr size = c.input().size(c.axis());
  const Expr length = c.facts().normal(quotient(size + c.number("chunks") - 1, c.number("chunks")));
  const bool has_all = size == 0 || (!size.integer() && c.source() == nullptr);
  return split_evenly(c, length, piece_count(c, has_all ? c.number("chunks") : quotient(size + length - 1, length)));
}

Proxies split_with_sizes(auto& c) {
  constexpr std::size_t most_nodes =
      160;  // Each piece of a dynamic length adds a term to the starts of all later ones.
  Proxies pieces;
  Expr start = 0;
  for (const Expr& length : c.numbers(1)) {
    if (start.node_count() > most_nodes) unsupported({"too many pieces have dynamic lengths"});
    pieces.push_back(narrow(c.input(), c.axis(), start, length));
    start = c.facts().normal(start + length);
  }
  return pieces;
}

/// Into a number of sections, or at indices. Those need not rise, so the pieces may overlap.
Proxies tensor_split(auto& c, std::int64_t axis) {
  const Proxy x = c.input();
  if (c.has("sections")) {
    const std::int64_t count = piece_count(c, c.number("sections"));
    Shape lengths;
    for (std::int64_t i = 0; i < count; ++i) lengths.push_back(quotient(x.size(axis) + (count - 1 - i), count));
    return split(x, axis, lengths);
  }
  const Shape bounds = chained(chained(Shape(1, 0), c.numbers("indices")), Shape(1, to_the_end));
  Proxies pieces;
  for (std::size_t i = 1; i < bounds.size(); ++i) pieces.push_back(slice(x, axis, bounds[i - 1], bounds[i]));
  return pieces;
}

Proxy difference(auto& c) {
  if (c.integer("n") == 0) return c.input();
  Proxies pieces{c.optional("prepend"), c.input(), c.optional("append")};
  std::erase(pieces, Proxy());
  Proxy x = concatenate(pieces, c.axis());
  const Expr size = x.size(c.axis());
  const std::int64_t order = piece_count(c, (std::min)(c.integer("n"), size.integer().value_or(to_the_end)));
  for (std::int64_t done = 1; done <= order; ++done) {
    // From the first size, since a slice of a slice would nest its expression ever deeper.
    const Expr length = c.facts().at_least(c.facts().normal(size - done), 0);
    const Proxy later = narrow(x, c.axis(), c.facts().normal(x.size(c.axis()) - length), length);
    const Proxy earlier = narrow(x, c.axis(), 0, length);
    x = c.dtype() == boolean ? aten("bitwise_xor.Tensor", {later, earlier}) : later - earlier;
  }
  return x;
}

template <class C>
void add_slicing(FormulaTable<C>& table) {
  constexpr Traits views = complex_too | has_own_layout;
  table.add("slice.Tensor", views, [](C& c) {
    const Proxy x = c.input();
    const Cut cut = cut_of(c, x.size(c.axis()));
    if (cut.start == 0 && cut.end == x.size(c.axis()) && cut.step == 1) return x;
    return c.emit({x, c.axis(), cut.start, cut.end, cut.step});
  });
  table.add("narrow narrow.Tensor", views, [](C& c) {
    const Proxy x = c.input();
    if (c.has_tensor("start")) return take(x, c.axis(), iota(c, c.number("length")) + c.tensor("start", int64));
    return narrow(x, c.axis(), from_start(c.facts(), c.number("start"), x.size(c.axis())), c.number("length"));
  });
  table.add("select.int", views, [](C& c) {
    const Proxy x = c.input();
    const Proxy one = narrow(x, c.axis(), from_start(c.facts(), c.number("index"), x.size(c.axis())), 1);
    return reshape(one, shape_with(x, c.axis(), {}));
  });
  table.add("slice_scatter", complex_too | keeps_layout, slice_scatter<C>);
  table.add("select_scatter", complex_too | keeps_layout, [](C& c) {
    const Proxy x = c.input();
    const Proxy part = unsqueeze(expand(c.input("src"), shape_with(x, c.axis(), {})), {c.axis()});
    return with_run(x, c.axis(), from_start(c.facts(), c.number("index"), x.size(c.axis())), part);
  });
  table.add("split_with_sizes", views, split_with_sizes<C>);
  table.add("split.sizes", views, [](C& c) { return split(c.input(), c.axis(), c.numbers(1)); });
  table.add("split.Tensor", views, [](C& c) {
    const Expr size = c.input().size(c.axis());
    const Expr length = c.number(1);
    return split_evenly(c, length, size == 0 ? 1 : piece_count(c, quotient(size + length - 1, length)));
  });
  table.add("chunk", views, chunk<C>);
  table.add("tensor_split.sections tensor_split.indices", views, [](C& c) { return tensor_split(c, c.axis()); });
  table.add("vsplit.int vsplit.array", views, [](C& c) { return tensor_split(c, 0); });
  table.add("hsplit.int hsplit.array", views, [](C& c) { return tensor_split(c, c.first_rank() == 1 ? 0 : 1); });
  table.add("dsplit.int dsplit.array", views, [](C& c) { return tensor_split(c, 2); });
  table.add("unbind.int", views, [](C& c) {
    Proxies pieces;
    for (const std::int64_t i : axes_between(0, piece_count(c, c.input().size(c.axis()))))
      pieces.push_back(select(c.input(), c.axis(), i));
    return pieces;
  });
  table.add("diff", promotes | complex_too | has_own_layout, difference<C>);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::formulas
