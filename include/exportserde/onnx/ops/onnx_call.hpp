// What a lowering sees of one call: its arguments as values of the draft, and the types of its results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/graph/resolved_graph.hpp"
#include "exportserde/onnx/draft/complex.hpp"
#include "exportserde/onnx/draft/loops.hpp"
#include "exportserde/ops/literals.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// Lowers a subgraph into the current scope, and returns its outputs.
using Inliner = std::function<Vals(const ResolvedGraph&, const Vals&)>;

template <class Deferred>
class GraphConverter;

/// An operator that is linear is lowered once for each part of a complex result.
enum class Part : std::uint8_t { whole, real, imag };

/// Lowerings take this as a template parameter, so that they are compiled only by those who export.
template <class Deferred = void>
class OnnxCall : public LiteralReader<OnnxCall<Deferred>> {
 public:
  OnnxCall(Builder<>& graph, const Call& call, std::string_view name, const Vals& frame, const Inliner& inliner,
           Part part = Part::whole)
      : graph_(&graph), call_(&call), name_(name), frame_(&frame), inliner_(&inliner), part_(part) {}

  operator Builder<>&() const { return *graph_; }  // NOLINT(*-explicit-*): it stands for the graph in every helper
  [[nodiscard]] Builder<>& graph() const { return *graph_; }
  [[nodiscard]] SizeFacts<>& facts() const { return graph_->facts(); }
  [[nodiscard]] const Call& call() const { return *call_; }
  /// Of the operator, without its overload.
  [[nodiscard]] std::string_view name() const { return name_; }

  // ---- Results

  [[nodiscard, EXPORTSERDE_NOINLINE]] ScalarType dtype(std::size_t result = 0) const {
    return part_dtype(call_->out(result).dtype);
  }
  [[nodiscard, EXPORTSERDE_NOINLINE]] Shape shape(std::size_t result = 0) const { return call_->out(result).shape; }
  [[nodiscard, EXPORTSERDE_NOINLINE]] const Expr& size(std::int64_t axis, std::size_t result = 0) const {
    const std::vector<Expr>& sizes = call_->out(result).shape;
    return sizes[static_cast<std::size_t>(axis_from_start(axis, std::ssize(sizes)))];
  }
  [[nodiscard]] std::int64_t rank() const { return std::ssize(call_->out().shape); }
  [[nodiscard]] bool needs(std::size_t result) const {
    return result < call_->results.size() && is_used(call_->results[result]);
  }

  // ---- Arguments

  [[nodiscard, EXPORTSERDE_NOINLINE]] const Operand& operand(Key key) const {
    return key.name().empty() ? (*call_)[key.position()] : (*call_)[key.name()];
  }

  /// Whether the overload has this argument, and it is not `None`.
  [[nodiscard, EXPORTSERDE_NOINLINE]] bool has(Key key) const {
    const bool exists =
        key.name().empty() ? key.position() < call_->arguments.size() : call_->find(key.name()) != nullptr;
    return exists && !operand(key).is_none();
  }

  /// A tensor, or a number where one stands for it.
  [[nodiscard]] ValOrNumber term(Key key) const {
    const Operand& given = operand(key);
    if (given.is_tensor()) return part_of(given, given.value());
    if (const ComplexValue* z = given.argument->get_if(as_complex)) return part_ == Part::imag ? z->imag : z->real;
    return part_ == Part::imag && is_data(given) ? ValOrNumber(0) : ValOrNumber(given.as<Expr>());
  }

  [[nodiscard, EXPORTSERDE_NOINLINE]] Val tensor(Key key) const {
    const ValOrNumber given = term(key);
    return given.value ? given.value : scalar(*graph_, given.number);
  }
  [[nodiscard, EXPORTSERDE_NOINLINE]] Val tensor(Key key, ScalarType wanted) const {
    return value_of(*graph_, term(key), wanted);
  }
  /// In the dtype of the result.
  [[nodiscard, EXPORTSERDE_NOINLINE]] Val input(Key key = 0) const { return tensor(key, dtype()); }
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

  [[nodiscard]] Shape numbers(Key key) const {
    if (!has(key)) return {};
    return operand(key).is_list() ? operand(key).template as<std::vector<Expr>>()
                                  : Shape(1, operand(key).template as<Expr>());
  }

  /// Empty unless the argument is a string.
  [[nodiscard, EXPORTSERDE_NOINLINE]] std::string_view text(Key key) const {
    return has(key) && operand(key).argument->is(as_string) ? operand(key).template as<std::string_view>() : "";
  }

  [[nodiscard]] std::int64_t first_rank() const {
    const Operand& first = operand(0);
    return first.values.empty() || first.values[0] == nullptr ? 0 : std::ssize(first.values[0]->shape);
  }

  [[nodiscard]] Vals run(Key subgraph, const Vals& inputs) const {
    return (*inliner_)(operand(subgraph).graph(), inputs);
  }

 private:
  /// Whether an argument holds elements of the result, rather than indices or a factor.
  static bool is_data(const Operand& given) {
    return is_among(given.name,
                    {"self", "input", "other", "tensors", "src", "source", "values", "value", "fill_value", "s"});
  }

  [[nodiscard]] Val part_of(const Operand& given, const Value& value) const {
    const Val whole = (*frame_)[value.index];
    if (!whole) unsupported({"the value ", quote(value.name), " is no tensor that ONNX can hold"});
    if (part_ == Part::whole) return whole;
    if (is_complex(value.dtype)) return part_ == Part::real ? unpack(whole).real : unpack(whole).imag;
    return part_ == Part::imag && is_data(given) ? full(*graph_, whole.shape(), 0, whole.dtype()) : whole;
  }

  Builder<>* graph_;
  const Call* call_;
  std::string_view name_;
  const Vals* frame_;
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

/// `Exp` for `exp`.
inline std::string capitalized(std::string_view name) {
  std::string text(name);
  text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
