// Lowerings of the operators that move, cut, join or pad tensors, or read and write them by index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "exportserde/core/ranges.hpp"
#include "exportserde/onnx/ops/table.hpp"
#include "exportserde/onnx/patterns/blocks.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// `Slice` clamps its bounds itself and counts negative ones from the end, which spares the nodes that would compute
/// them. `start` is the slice's own, below which an end may as well be.
template <class = void>
Expr unclamped(SizeFacts<>& facts, const Expr& bound, const Expr& size, const Expr& start) {
  if (bound.integer()) return bound;
  const Expr from_end = facts.normal(bound - size);
  if (from_end.integer() && from_end.integer() <= 0) return from_end == 0 ? Expr(to_the_end) : from_end;
  if (bound.kind() != ExprKind::min && bound.kind() != ExprKind::max) return bound;
  Shape rest(bound.operands().begin(), bound.operands().end());
  const bool has_floor = bound.kind() == ExprKind::max && std::erase(rest, Expr(0)) != 0;
  std::erase(rest, bound.kind() == ExprKind::min ? facts.normal(size) : start);
  if (rest.size() != 1) return bound;
  const Expr inner = unclamped(facts, rest[0], size, start);
  return has_floor && inner == rest[0] ? bound : inner;
}

Val sliced(auto& c) {
  const Val x = c.input();
  const auto bound = [&](const char* name) {
    return unclamped(c.facts(), c.number(name), x.size(c.axis()), c.number("start"));
  };
  const Val part = slice(x, c.axis(), bound("start"), bound("end"), c.size(c.axis()), c.number("step"));
  // Export records the length 1 for `x[:1]`, even if `x` may be empty.
  if (c.size(c.axis()) == 1 && c.facts().may_be_zero(x.size(c.axis()))) part->may_differ_in_shape = true;
  return part;
}

/// The amounts are in pairs, from the last axis backwards.
Val padded(auto& c, std::string_view mode) {
  const Shape amounts = c.numbers("pad");
  Shape before;
  Shape after;
  for (std::size_t i = amounts.size() / 2; i-- > 0;) {
    before.push_back(amounts[2 * i]);
    after.push_back(amounts[2 * i + 1]);
  }
  return pad(c.input(), before, after, c.has("value") ? c.term("value") : ValOrNumber(0), mode);
}

/// The indices with a last axis that has one for each indexed axis.
Val index_tuples(auto& c) { return stack(c.tensors("indices"), c.tensors("indices")[0].rank()); }

Val indexed(auto& c) {
  const Vals indices = c.tensors("indices");
  if (const Val rows = indices.size() == 1 ? quantized_rows(c.input(), indices[0]) : Val()) return rows;
  if (indices.size() == 1 || !indices[0]) return gather(c.input(), indices.count() - 1, indices.back());
  return c.graph().op("GatherND", {c.input(), index_tuples(c)}).shaped(c.shape());
}

template <class C>
void add_indexing(LoweringTable<C>& table) {
  constexpr OnComplex moves = OnComplex::by_parts;
  table.add("index.Tensor", moves, indexed<C>);
  table.add("index_put", moves, [](C& c) {
    return scatter_rows(c.input(), index_tuples(c), c.input("values"), c.flag("accumulate") ? "add" : "none");
  });
  table.add("gather", moves, [](C& c) { return gather_elements(c.input(), c.axis(), c.tensor("index")); });
  table.add("scatter.src", moves,
            [](C& c) { return scatter_elements(c.input(), c.axis(), c.tensor("index"), c.input("src")); });
  table.add("scatter_reduce.two", [](C& c) {
    const std::string_view kind = c.text("reduce");
    return scatter_elements(c.input(), c.axis(), c.tensor("index"), c.input("src"),
                            kind == "sum"    ? "add"
                            : kind == "prod" ? "mul"
                                             : kind.substr(1));
  });
  table.add("nonzero", [](C& c) {
    const Val rows = measured(c.graph().op("NonZero", {c.tensor(0)}, {}, {int64}), {c.first_rank(), 0}, 1);
    return transpose(rows, {1, 0});
  });
}

template <class C>
void add_native_moves(LoweringTable<C>& table) {
  using T = const TracedCall<>;
  constexpr OnComplex moves = OnComplex::by_parts;
  table.add("unsqueeze", moves, [](C& c) { return unsqueeze(c.input(), {c.integer("dim")}); });
  table.add(
      "squeeze.dims", moves, [](C& c) { return squeeze(c.input(), c.axes()); },
      [](T& c, std::int64_t) {
        return ranges::all_of(c.axes(), [&](std::int64_t axis) { return c.tensor(0).size(axis) == 1; });
      });
  table.add("select.int", moves, [](C& c) { return select(c.input(), c.axis(), c.number("index")); });
  table.add("split_with_sizes", moves, [](C& c) { return split(c.input(), c.axis(), c.numbers(1)); });
  table.add(
      "repeat", moves,
      [](C& c) { return c.graph().op("Tile", {c.input(), size_vector(c, c.numbers(1))}).shaped(c.shape()); },
      [](T& c, std::int64_t) {
        return c.numbers(1).count() == c.first_rank() && c.numbers(1) != Shape(c.numbers(1).size(), 1);
      });
  // `Pad` wraps only from opset 19 on, and runtimes differ in how it crops.
  table.add(
      "pad", moves, [](C& c) { return padded(c, c.text("mode") == "reflect" ? "reflect" : "edge"); },
      [](T& c, std::int64_t) {
        const auto crops = [](const Expr& amount) { return amount.integer().value_or(0) < 0; };
        return is_among(c.text("mode"), {"reflect", "replicate"}) && ranges::none_of(c.numbers("pad"), crops);
      });
  table.add("tril triu", moves, [](C& c) {
    return c.graph().op("Trilu", {c.input(), scalar(c, c.number("diagonal"), int64)}, {{"upper", c.name() == "triu"}},
                        c.input()->type);
  });
}

template <class C>
void add_moves(LoweringTable<C>& table) {
  constexpr OnComplex moves = OnComplex::by_parts;
  table.add("clone _to_copy", moves, [](C& c) { return c.input(); });
  table.add("view_as_real view_as_complex", OnComplex::whole, [](C& c) { return c.input(); });
  table.add("reshape", moves, [](C& c) { return reshape(c.input(), c.shape()); });
  table.add("expand", moves, [](C& c) { return expand(c.input(), c.shape()); });
  table.add("permute", moves, [](C& c) { return transpose(c.input(), c.integers("dims")); });
  table.add("slice.Tensor", moves, sliced<C>);
  table.add("cat", moves, [](C& c) { return concatenate(c.tensors(0), c.axis()); });
  table.add("constant_pad_nd", moves, [](C& c) { return padded(c, "constant"); });
  table.add("flip", moves, [](C& c) {
    Val x = c.input();
    for (const std::int64_t axis : c.axes("dims")) x = slice(x, axis, -1, -to_the_end, x.size(axis), -1);
    return x;
  });
  add_indexing(table);
  add_native_moves(table);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
