// A graph while it is being traced: its values and nodes, and the nodes that compute its sizes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/ops/size_ops.hpp"
#include "exportserde/trace/traced_call.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

struct TracedNode {
  std::string_view op{};
  const OpSignature* signature = nullptr;  ///< Null for arithmetic on sizes, and for a copy.
  TracedArguments arguments{};
  /// Each value that it takes. For a copy they are in the order of its node, and else in that of `arguments`.
  Proxies operands{};
  Proxies results{};
  const Call* origin = nullptr;           ///< The call of the old graph that it was made for.
  bool is_copy = false;                   ///< It is that call itself.
  std::vector<Graph> subgraphs{};         ///< Those of a copy, as they have been rewritten.
  std::optional<std::string> why_left{};  ///< Set for a copy that was not wanted.
  bool is_observable = false;             ///< It stays even if nothing uses its results.
};

/// Nothing is ever taken back: what a formula adds before it fails is dead, and is not written.
template <class = void>
class TracedGraph {
 public:
  TracedGraph(Tracer& tracer, SizeFacts<>& facts) : tracer_(&tracer), facts_(&facts) {}

  [[nodiscard]] std::deque<TracedNode>& nodes() { return nodes_; }
  [[nodiscard]] std::size_t value_count() const { return values_.size(); }
  [[nodiscard]] const Call* origin() const { return origin_; }
  void set_origin(const Call* call) { origin_ = call; }

  Proxy add_value(TensorType type, ValueKind kind = ValueKind::tensor, std::optional<Expr> number = {}) {
    Traced& added = values_.emplace_back(Traced{tracer_, values_.size(), kind, std::move(type), std::move(number)});
    added.base = &added;
    return Proxy(&added);
  }

  Proxy add_number(const Expr& number) {
    const ScalarType dtype = number_dtype(number);
    const ValueKind kind = dtype == int64     ? ValueKind::sym_int
                           : dtype == boolean ? ValueKind::sym_bool
                                              : ValueKind::sym_float;
    return add_value({dtype}, kind, number);
  }

  /// Adds a node, after those that compute the symbolic numbers among its arguments.
  TracedNode& add_node(TracedNode node) {
    for (const ProxyArgument& argument : node.arguments) {
      for (const Proxy each : argument.tensors) {
        if (each) node.operands.push_back(each);
      }
      for (const Expr& each : argument.numbers) {
        if (!is_literal(each)) node.operands.push_back(value_of(each));
      }
    }
    node.origin = origin_;
    TracedNode& added = nodes_.emplace_back(std::move(node));
    for (const Proxy result : added.results) {
      if (result) result->producer = &added;
      if (result) offer_sizes(result);
    }
    return added;
  }

  /// Notes the sizes that can be read from a value. With `Offer::symbols`, only those that are a plain symbol.
  enum class Offer : std::uint8_t { symbols, all };
  void offer_sizes(Proxy value, Offer offer = Offer::all) {
    const auto add = [&](const Expr& size, std::optional<std::int64_t> axis) {
      if (is_literal(size) || (offer == Offer::symbols && size.kind() != ExprKind::symbol)) return;
      for_each_symbol(size, [&](const std::string& name) { facts_->reserve(name); });
      sources_.define({value, axis, facts_->normal(size)});
    };
    if (value->kind != ValueKind::tensor && value->number) {
      add(*value->number, {});
      Proxy& known = numbers_[to_string(facts_->normal(*value->number))];
      if (!known) known = value;
    }
    for (std::int64_t axis = 0; const Expr& size : value.shape()) add(size, axis++);
  }

  static bool is_literal(const Expr& number) { return number.kind() < ExprKind::symbol; }
  [[nodiscard]] bool is_computable(const Expr& number) const { return sources_.is_computable(number); }

  /// The value of a symbolic number, which is computed unless the graph has it already.
  Proxy value_of(const Expr& given) {
    const Expr number = facts_->normal(given);
    const std::string text = to_string(number);
    if (const Proxy* known = numbers_.find(text)) return *known;
    if (const Source* source = sources_.find(text))
      return source->expr == number ? read(*source) : solved(number, *source);
    if (number.operands().empty()) unsupported({"no input or result shows the size ", text});
    const auto operands = number.operands();
    if (operands.size() == 1) return add_arithmetic(size_op_for(number), {operands[0]}, number);
    const std::vector<Expr> most(operands.begin(), operands.end() - 1);
    return add_arithmetic(size_op_for(number),
                          {most.size() == 1 ? most[0] : Expr::apply(number.kind(), most), operands.back()}, number);
  }

  /// Asserts a comparison of two numbers exactly as it is given, even if it is proved.
  void add_assertion(const Expr& comparison, std::string_view message) {
    const Shape sides(comparison.operands().begin(), comparison.operands().end());
    const Proxy holds =
        add_arithmetic(size_op_for(comparison), {facts_->normal(sides[0]), facts_->normal(sides[1])}, comparison);
    const OpSignature* signature = OpSignatures().find("aten._assert_scalar.default");
    add_node({signature->op, signature, {holds, message}}).is_observable = true;
  }

 private:
  /// `expr` is `value`, or the length of its `axis`.
  struct Source {
    Proxy value{};
    std::optional<std::int64_t> axis{};
    Expr expr{};
  };

  Proxy add_arithmetic(std::string_view op, const Shape& operands, const Expr& number) {
    TracedArguments arguments;
    for (const Expr& operand : operands) arguments.push_back({arguments.empty() ? "a" : "b", operand});
    return add_node({.op = op, .arguments = arguments, .results = {add_number(number)}}).results[0];
  }

  Proxy read(const Source& source) {
    if (!source.axis) return source.value;
    const OpSignature* signature = OpSignatures().find("aten.sym_size.int");
    return add_node({signature->op, signature, {source.value, *source.axis}, {}, {add_number(source.expr)}}).results[0];
  }

  /// The symbol of a source that is linear in it.
  Proxy solved(const Expr& symbol, const Source& source) {
    const Linear linear = *linear_form(source.expr);
    if (!numbers_.contains(to_string(source.expr))) read(source);
    const Expr multiple = symbol * linear.slope;
    const Proxy shifted =
        linear.offset == 0 ? Proxy() : add_arithmetic("operator.add", {source.expr, -Expr(linear.offset)}, multiple);
    return linear.slope == 1 ? shifted : add_arithmetic("operator.floordiv", {multiple, linear.slope}, symbol);
  }

  Tracer* tracer_;
  SizeFacts<>* facts_;
  std::deque<Traced> values_;
  std::deque<TracedNode> nodes_;
  const Call* origin_ = nullptr;
  SizeSources<Source> sources_;
  Dict<Proxy> numbers_;  ///< By the text of their normal form.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
