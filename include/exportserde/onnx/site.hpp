// What a lowering sees of one call: its arguments as values of the draft, and the types of its results.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/resolved_graph.hpp"
#include "exportserde/onnx/complex.hpp"
#include "exportserde/onnx/loops.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::lower {

/// An argument's name or position.
struct Key {
  Key(const char* text) : name(text) {}                          // NOLINT(*-explicit-*): keys are written bare
  Key(std::string_view text) : name(text) {}                     // NOLINT(*-explicit-*)
  Key(int index) : position(static_cast<std::size_t>(index)) {}  // NOLINT(*-explicit-*)
  std::string_view name{};
  std::size_t position = 0;
};

/// What is known of each value of one graph of the program, by its index.
struct Frame {
  Vals values;
  std::vector<bool> is_needed;
};

/// Lowers a subgraph into the current scope, and returns its outputs.
using Inliner = std::function<Vals(const ResolvedGraph&, const Vals&)>;

template <class Deferred>
class GraphLowering;

/// An operator that is linear is lowered once for each part of a complex result.
enum class Part : std::uint8_t { whole, real, imag };

/// Lowerings take this as a template parameter, so that they are compiled only by those who export.
template <class = void>
class Site {
 public:
  Site(Builder<>& graph, const Call& call, std::string_view name, const Frame& frame, const Inliner& inliner,
       Part part = Part::whole)
      : graph_(&graph), call_(&call), name_(name), frame_(&frame), inliner_(&inliner), part_(part) {}

  operator Builder<>&() const { return *graph_; }  // NOLINT(*-explicit-*): it stands for the graph in every helper
  [[nodiscard]] Builder<>& graph() const { return *graph_; }
  [[nodiscard]] const Call& call() const { return *call_; }
  /// Of the operator, without its overload; for an alias, that of the operator that it stands for.
  [[nodiscard]] std::string_view name() const { return name_; }

  // ---- Results

  [[nodiscard]] ScalarType dtype(std::size_t result = 0) const { return part_dtype(call_->out(result).dtype); }
  [[nodiscard]] Shape shape(std::size_t result = 0) const { return call_->out(result).shape; }
  [[nodiscard]] const Expr& size(std::int64_t axis, std::size_t result = 0) const {
    const std::vector<Expr>& sizes = call_->out(result).shape;
    return sizes[checked_axis(axis < 0 ? axis + std::ssize(sizes) : axis, sizes.size())];
  }
  [[nodiscard]] std::int64_t rank() const { return std::ssize(call_->out().shape); }
  [[nodiscard]] bool needs(std::size_t result) const {
    const auto& results = call_->results;
    return result < results.size() && results[result] != nullptr && frame_->is_needed[results[result]->index];
  }

  // ---- Arguments

  [[nodiscard]] const Operand& operand(Key key) const {
    return key.name.empty() ? (*call_)[key.position] : (*call_)[key.name];
  }

  /// Whether the overload has this argument, and it is not `None`.
  [[nodiscard]] bool has(Key key) const {
    const bool exists = key.name.empty() ? key.position < call_->arguments.size() : call_->find(key.name) != nullptr;
    return exists && !operand(key).is_none();
  }

  /// A tensor, or a number where one stands for it.
  [[nodiscard]] Term term(Key key) const {
    const Operand& given = operand(key);
    if (given.is_tensor()) return part_of(given, given.value());
    if (const ComplexValue* z = given.argument->get_if(as_complex)) return part_ == Part::imag ? z->imag : z->real;
    return part_ == Part::imag && is_data(given) ? Term(0) : Term(given.as<Expr>());
  }

  [[nodiscard]] Val tensor(Key key) const {
    const Term given = term(key);
    return given.value ? given.value : scalar(*graph_, given.number);
  }
  [[nodiscard]] Val tensor(Key key, ScalarType wanted) const { return value_of(*graph_, term(key), wanted); }
  /// In the dtype of the result.
  [[nodiscard]] Val input(Key key = 0) const { return tensor(key, dtype()); }
  /// The same, or no value if the argument is absent.
  [[nodiscard]] Val optional(Key key) const { return has(key) ? input(key) : Val(); }

  /// The items of a list of tensors and numbers, with no value for each `None`.
  [[nodiscard]] Vals tensors(Key key) const {
    const Operand& given = operand(key);
    const bool has_literals = !given.argument->is(as_optional_tensors) && !given.is_none();
    Vals items;
    for (const Value* item : given.values) {
      if (item != nullptr) {
        items.push_back(item->kind == ValueKind::tensor ? part_of(given, *item) : scalar(*graph_, item->expr));
      } else {
        items.push_back(has_literals ? scalar(*graph_, numbers(key)[items.size()]) : Val());
      }
    }
    return items;
  }

  /// Of a tensor, as the program records them.
  [[nodiscard]] Shape strides(Key key) const {
    if (!operand(key).is_tensor()) fail(ErrorCode::malformed, {"a number stands where a tensor must"});
    Shape found;
    for (const SymInt& stride : operand(key).value().meta->strides) found.push_back(to_expr(stride));
    return found;
  }

  [[nodiscard]] Expr number(Key key) const { return read<Expr>(key); }
  [[nodiscard]] Expr number(Key key, const Expr& fallback) const { return has(key) ? number(key) : fallback; }
  [[nodiscard]] Shape numbers(Key key) const { return has(key) ? read<std::vector<Expr>>(key) : std::vector<Expr>(); }
  [[nodiscard]] std::int64_t integer(Key key) const { return read<std::int64_t>(key); }
  [[nodiscard]] std::int64_t integer(Key key, std::int64_t fallback) const {
    return has(key) ? integer(key) : fallback;
  }
  [[nodiscard]] Ints integers(Key key) const { return has(key) ? Ints(read<std::vector<std::int64_t>>(key)) : Ints(); }
  [[nodiscard]] double real(Key key) const { return read<double>(key); }
  [[nodiscard]] double real(Key key, double fallback) const { return has(key) ? real(key) : fallback; }
  [[nodiscard]] bool flag(Key key) const { return has(key) && read<bool>(key); }
  [[nodiscard]] std::string text(Key key) const { return has(key) ? read<std::string>(key) : std::string(); }

  /// A list with an item for each of `count` axes, where one item stands for all and none for `fallback`.
  [[nodiscard]] Ints per_axis(Key key, std::int64_t count, const Ints& fallback) const {
    Ints items = integers(key);
    if (items.empty()) items = fallback;
    if (items.size() == 1) items = Ints(static_cast<std::size_t>(count), items[0]);
    if (std::ssize(items) != count) fail(ErrorCode::malformed, {quote(key.name), " needs ", count, " items"});
    for (const std::int64_t item : items) {  // Sums and products of a few of them must not overflow.
      if (!std::in_range<std::int32_t>(item)) unsupported({item, " in ", quote(key.name)});
    }
    return items;
  }

  /// An axis of the first argument, counted from the front.
  [[nodiscard]] std::int64_t axis(Key key = "dim") const { return wrapped_axis(integer(key), first_rank()); }

  /// Axes of the first argument, in rising order. A scalar has none.
  [[nodiscard]] Ints axes(Key key = "dim") const {
    Ints items = first_rank() == 0 ? Ints() : integers(key);
    for (std::int64_t& item : items) item = wrapped_axis(item, first_rank());
    std::ranges::sort(items);
    return items;
  }

  /// The axes of a reduction, which takes all of them unless it names some.
  [[nodiscard]] Ints reduced_axes(Key key = "dim") const {
    return integers(key).empty() ? axes_between(0, first_rank()) : axes(key);
  }

  /// `torch.result_type`: a number, and then a tensor with no axes, counts only if it is of a higher category.
  [[nodiscard]] ScalarType common_dtype(Key a, Key b) const {
    const auto rated = [&](const Operand& given) {
      if (given.is_tensor()) return std::pair(given.value().shape.empty() ? 1 : 2, given.value().dtype);
      const ScalarType own = scalar(*graph_, given.as<Expr>()).dtype();
      return std::pair(0, own == float64 ? float32 : own);
    };
    const auto [low, high] = std::minmax({rated(operand(a)), rated(operand(b))});
    const bool low_counts = low.first == high.first || dtype_category(low.second) > dtype_category(high.second);
    return low_counts ? promoted(low.second, high.second) : high.second;
  }

  [[nodiscard]] Vals run(Key subgraph, const Vals& inputs) const {
    return (*inliner_)(operand(subgraph).graph(), inputs);
  }

 private:
  template <class T>
  [[nodiscard]] T read(Key key) const {
    return operand(key).template as<T>();
  }

  [[nodiscard]] std::int64_t first_rank() const {
    const Operand& first = operand(0);
    return first.values.empty() || first.values[0] == nullptr ? 0 : std::ssize(first.values[0]->shape);
  }

  /// Whether an argument holds elements of the result, rather than indices or a factor.
  static bool is_data(const Operand& given) {
    return is_among(given.name,
                    {"self", "input", "other", "tensors", "src", "source", "values", "value", "fill_value", "s"});
  }

  [[nodiscard]] Val part_of(const Operand& given, const Value& value) const {
    const Val whole = frame_->values[value.index];
    if (!whole) unsupported({"the value ", quote(value.name), " is no tensor that ONNX can hold"});
    if (part_ == Part::whole) return whole;
    if (is_complex(value.dtype)) return part_ == Part::real ? unpack(whole).real : unpack(whole).imag;
    return part_ == Part::imag && is_data(given) ? full(*graph_, whole.shape(), 0, whole.dtype()) : whole;
  }

  Builder<>* graph_;
  const Call* call_;
  std::string_view name_;
  const Frame* frame_;
  const Inliner* inliner_;
  Part part_;
};

/// Gives `value` a shape in which the size of `axis` is only known when the graph runs.
template <class = void>
Val measured(Val value, Shape shape, std::int64_t axis) {
  const Expr size = value.graph().new_size("measured", concat({value->id}));
  shape[axis] = size;
  SizeLowering<>(value.graph()).define({value, axis, size});
  return value.shaped(shape);
}

/// The shape of a result that has the sizes of the first argument. Unlike the recorded one, it keeps corrected sizes.
Shape shape_like_input(auto& c) { return c.operand(0).is_tensor() ? c.tensor(0).shape().before(c.rank()) : c.shape(); }

/// For a value that differs from the result at most by axes of size 1.
Val in_result_rank(auto& c, Val value) {
  if (value.rank() == c.rank()) return value;
  return reshape(value, c.shape());
}

/// `Exp` for `exp`.
inline std::string capitalized(std::string_view name) {
  std::string text(name);
  text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::lower
