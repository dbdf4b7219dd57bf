// From concrete input shapes to the value of every symbol, with the checks that PyTorch makes before it runs a model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/accepted_ranges.hpp"
#include "exportserde/graph/api.hpp"
#include "exportserde/graph/guard_sources.hpp"
#include "exportserde/symbolic/evaluate.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// Gives a value to the one symbol of a size such as `2*s0 + 1`, unless it has one. Other sizes are left alone.
template <class = void>
void solve_linear(const Expr& size, std::int64_t given, SymbolValues& values) {
  const std::optional<Linear> linear = linear_form(size);
  if (!linear || values.contains(linear->symbol.name())) return;
  values[linear->symbol.name()] = floor_divide(checked_add(given, checked_multiply(linear->offset, -1)), linear->slope);
}

/// A size of an input, and the number that is given for it.
struct InputAxis {
  std::string label{};
  Expr size{};
  std::int64_t given = 0;

  template <class = void>
  void check_size(const SymbolValues& values) const {
    const std::int64_t expected = evaluate_size(size, values);
    if (expected == given) return;
    fail(ErrorCode::invalid_argument, {label, " is ", given, ", but must be ", to_string(size),
                                       size.integer() ? "" : concat({", which is ", expected})});
  }

  /// `ranges` are the accepted ones.
  template <class = void>
  void check_range(const SymbolValues& values, const Dict<RangeConstraint>& ranges) const {
    const auto check_part = [&](const std::string& text, std::int64_t value) {
      const RangeConstraint* range = ranges.find(text);
      if (range == nullptr) return;
      if (range->min_val > assumed_minimum && value < range->min_val)
        fail(ErrorCode::invalid_argument,
             {label, " makes ", text, " ", value, ", below its minimum of ", *range->min_val});
      if (range->max_val && value > range->max_val)
        fail(ErrorCode::invalid_argument,
             {label, " makes ", text, " ", value, ", above its maximum of ", *range->max_val});
    };
    check_part(to_string(size), given);
    for_each_symbol(size, [&](const std::string& name) {
      if (values.at(name) < 0 && given >= 0)
        fail(ErrorCode::invalid_argument, {label, " is ", given, ", which makes ", name, " negative"});
      check_part(name, values.at(name));
    });
  }
};

/// A symbolic number counts as one axis.
template <class = void>
std::vector<InputAxis> axes_of(const Port& input) {
  if (input.value == nullptr || input.value->kind == ValueKind::object) return {};
  if (input.value->kind != ValueKind::tensor) return {{quote(input.name), input.value->expr}};
  std::vector<InputAxis> axes;
  for (const Expr& size : input.value->shape)
    axes.push_back({concat({"axis ", axes.size(), " of ", quote(input.name)}), size});
  return axes;
}

/// What is given for an input. A symbolic number is one size. The strides are known if the offset is.
struct GivenLayout {
  std::span<const std::int64_t> sizes{};
  std::span<const std::int64_t> strides{};
  std::optional<std::int64_t> offset{};
};

/// For integers among the inputs; see `must_not_be_negative`.
enum class NegativeNumbers : std::uint8_t { where_safe, allowed };

/// Reads the axes and the guards of a model once, for any number of calls from any thread.
template <class = void>
class SizeBinder {
 public:
  SizeBinder(const ResolvedModel& model, NegativeNumbers negatives) : model_(&model) {
    const ExportedProgram& program = model.model().program;
    Dict<Part> sources;
    for (const Port& port : model.inputs()) {
      const bool is_tensor = port.value != nullptr && port.value->kind == ValueKind::tensor;
      const bool is_size =
          port.value != nullptr && negatives == NegativeNumbers::where_safe && must_not_be_negative(*port.value);
      const std::size_t position = inputs_.size();
      const std::size_t rank = inputs_.emplace_back(Input{axes_of(port), is_tensor || is_size}).axes.size();
      if (program.guards_code.empty()) continue;
      for (const std::string& source : guard_spellings(program, port, position)) {
        for (std::size_t i = 0; i < rank; ++i) {
          sources[is_tensor ? concat({source, ".size()[", i, "]"}) : source] = {position, i, &GivenLayout::sizes};
          if (is_tensor) sources[concat({source, ".stride()[", i, "]"})] = {position, i, &GivenLayout::strides};
        }
        if (is_tensor) sources[source + ".storage_offset()"] = {position};
      }
    }
    for (const std::string& text : program.guards_code) guards_.push_back({text, read_guard(text, sources)});
  }

  /// Whether each guard parses, and speaks only of what a `GivenLayout` has.
  [[nodiscard]] bool reads_every_guard() const {
    return ranges::all_of(guards_, [](const Guard& guard) { return guard.condition.has_value(); });
  }

  /// Takes a layout for each of `ResolvedModel::inputs`.
  [[nodiscard]] Sizes run(std::span<const GivenLayout> given) const {
    const std::vector<InputAxis> axes = open_axes(given);
    Sizes sizes;
    SymbolValues& symbols = sizes.symbols;
    for (const InputAxis& axis : axes) {
      if (axis.size.kind() == ExprKind::symbol && !symbols.contains(axis.size.name()))
        symbols[axis.size.name()] = axis.given;
    }
    for (const InputAxis& axis : axes) {
      if (!is_bound(axis.size, symbols)) solve_linear(axis.size, axis.given, symbols);
    }
    for (const InputAxis& axis : axes) axis.check_size(symbols);
    const bool is_small = ranges::any_of(symbols, [](const auto& item) { return item.second < assumed_minimum; });
    const Dict<RangeConstraint>& ranges =
        is_small ? ranges_for_small_sizes() : model_->model().program.range_constraints;
    for (const InputAxis& axis : axes) axis.check_range(symbols, ranges);
    check_guards(given, sizes.unchecked_guards);
    return sizes;
  }

 private:
  struct Input {
    std::vector<InputAxis> axes{};
    bool is_never_negative = false;
  };

  /// A number that guards speak of. Without a list it is the storage offset.
  struct Part {
    std::size_t input = 0;
    std::size_t axis = 0;
    std::span<const std::int64_t> GivenLayout::* list = nullptr;
  };

  std::optional<Expr> read_guard(const std::string& text, const Dict<Part>& sources) {
    try {
      const Expr guard = parse_guard(text);
      bool is_known = true;
      for_each_symbol(guard, [&](const std::string& name) {
        const Part* part = find_guard_source(sources, name);
        if (part != nullptr) parts_[name] = *part;
        is_known = is_known && part != nullptr;
      });
      return is_known ? std::optional(guard) : std::nullopt;
    } catch (const Error&) {
      return {};
    }
  }

  /// All but those that are fixed, and given so.
  [[nodiscard]] std::vector<InputAxis> open_axes(std::span<const GivenLayout> given) const {
    std::vector<InputAxis> open;
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      const std::vector<InputAxis>& axes = inputs_[k].axes;
      const std::span<const std::int64_t> sizes = given[k].sizes;
      if (sizes.size() != axes.size())
        fail(ErrorCode::invalid_argument,
             {quote(model_->inputs()[k].name), " takes ", axes.size(), " sizes, not ", sizes.size()});
      for (std::size_t i = 0; i < axes.size(); ++i) {
        if (sizes[i] < 0 && inputs_[k].is_never_negative)
          fail(ErrorCode::invalid_argument, {axes[i].label, " is negative"});
        if (axes[i].size.integer() != sizes[i]) open.push_back({axes[i].label, axes[i].size, sizes[i]});
      }
    }
    return open;
  }

  /// They take proofs, which most calls do not need.
  [[nodiscard]] const Dict<RangeConstraint>& ranges_for_small_sizes() const {
    const std::scoped_lock lock(mutex_);
    return accepted_ ? *accepted_ : accepted_.emplace(accepted_ranges(*model_));
  }

  void check_guards(std::span<const GivenLayout> given, std::vector<std::string>& unchecked) const {
    SymbolValues values;
    for (const auto& [name, part] : parts_) {
      const GivenLayout& layout = given[part.input];
      if (part.list == &GivenLayout::sizes || layout.offset)
        values[name] = part.list != nullptr ? (layout.*part.list)[part.axis] : *layout.offset;
    }
    for (const Guard& guard : guards_) {
      if (!guard.condition || (values.size() != parts_.size() && !is_bound(*guard.condition, values))) {
        unchecked.push_back(guard.text);
      } else if (evaluate(*guard.condition, values) == SymExprHint(as_bool, false)) {
        fail(ErrorCode::invalid_argument, {"the shapes break the guard ", guard.text});
      }
    }
  }

  const ResolvedModel* model_;
  std::vector<Input> inputs_;
  std::vector<Guard> guards_;  ///< Their conditions are in the names of `parts_`.
  Dict<Part> parts_;
  mutable std::mutex mutex_;
  mutable std::optional<Dict<RangeConstraint>> accepted_;
};

/// The shape that is given for an input, or else its fixed one.
template <class = void>
std::vector<std::int64_t> given_shape(const Port& input, const Dict<std::vector<std::int64_t>>& shapes) {
  const std::vector<InputAxis> axes = axes_of(input);
  const bool has_shape = input.value != nullptr && input.value->kind != ValueKind::object;
  if (const auto* given = has_shape ? shapes.find(input.name) : nullptr) return *given;
  std::vector<std::int64_t> fixed;
  for (const InputAxis& axis : axes) {
    if (!axis.size.integer())
      fail(ErrorCode::invalid_argument, {"no shape is given for the input ", quote(input.name)});
    fixed.push_back(*axis.size.integer());
  }
  return fixed;
}

}  // namespace detail

template <class>
Sizes bind_sizes(const ResolvedModel& model, const Dict<std::vector<std::int64_t>>& shapes) {
  for (const auto& item : shapes) {
    const Value* value = model.graph().find(item.first);
    if (value == nullptr || value->producer != nullptr || value->weight != nullptr)
      detail::fail(ErrorCode::invalid_argument, {"the model has no input ", detail::quote(item.first)});
  }
  std::vector<std::vector<std::int64_t>> sizes;
  for (const Port& input : model.inputs()) sizes.push_back(detail::given_shape(input, shapes));
  std::vector<detail::GivenLayout> layouts;
  for (const std::vector<std::int64_t>& each : sizes) layouts.push_back({each});
  return detail::SizeBinder<>(model, detail::NegativeNumbers::where_safe).run(layouts);
}

template <class>
std::optional<std::vector<std::int64_t>> Sizes::shape(const Value& value) const {
  std::vector<std::int64_t> sizes;
  for (const Expr& size : value.shape) {
    if (!detail::is_bound(size, symbols)) return {};
    sizes.push_back(evaluate_size(size, symbols));
  }
  return sizes;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
