// RMS norm and layer norm, written out: a tensor over the root of its mean square or its variance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "exportserde/core/ranges.hpp"
#include "exportserde/passes/fuse/algebra.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion {

/// The axes that a reduction keeps with the size 1, in rising order. Their sizes must be fixed.
template <class = void>
std::optional<Ints> kept_axes(const Call& call) {
  const Operand* dims = call.find("dim");
  if (dims == nullptr || !dims->argument->is(as_ints) || call.find("keepdim") == nullptr ||
      is_false(call["keepdim"].argument) || !call[0].is_tensor() || !is_float(call[0].value()) ||
      call.out().dtype != call[0].value().dtype)
    return {};
  const Shape shape = call[0].value().shape;
  Ints axes;
  for (const std::int64_t axis : dims->argument->get(as_ints)) {
    if (shape.empty() || shape[axes.emplace_back(wrapped_axis(axis, shape.count()))].integer().value_or(0) <= 0)
      return {};
  }
  ranges::sort(axes);
  return axes.empty() ? std::nullopt : std::optional(axes);
}

template <class = void>
Shape sizes_along(const Value& x, const Ints& axes) {
  Shape sizes;
  for (const std::int64_t axis : axes) sizes.push_back(Shape(x.shape)[axis]);
  return sizes;
}

/// What a sum must be multiplied by to be a mean; 1 for any other reduction.
template <class = void>
double share_of(const Call& reduction, const Ints& axes) {
  return is_call_of(&reduction, "sum") ? 1 / product(sizes_along(reduction[0].value(), axes)).literal() : 1;
}

/// The `x` of `x - mean(x)`, or null.
template <class = void>
const Value* centred_from(const Value& value, const Ints& axes) {
  const Call* difference = made_by(uncopied(value), "sub");
  if (difference == nullptr || !(*difference)[0].is_tensor() || !(*difference)[1].is_tensor() ||
      number_in((*difference)["alpha"]) != 1)
    return nullptr;
  const Value& x = exact_source((*difference)[0].value());
  const Value& mean = uncopied((*difference)[1].value());
  const Call* scaling = made_by(mean, "mul div");
  const Value& reduced = scaling != nullptr && (*scaling)[0].is_tensor() ? uncopied((*scaling)[0].value()) : mean;
  const Call* reduction = made_by(reduced, "mean sum var_mean");
  if (reduction == nullptr || reduction->results.back() != &reduced || kept_axes(*reduction) != axes ||
      reduced.dtype != value.dtype)
    return nullptr;
  const std::optional<Cubic> line = polynomial(mean, reduced);
  const bool is_mean = line && ranges::equal(*line, Cubic{0, share_of(*reduction, axes)}, is_close);
  return is_mean && &exact_source((*reduction)[0].value()) == &x ? &x : nullptr;
}

/// The tensor of which a reduction gives the mean square, or null.
template <class = void>
const Value* squared_by(const Call& reduction, const Ints& axes) {
  const Value& operand = reduction[0].value();
  if (is_call_of(&reduction, "mean sum")) {
    const Call* square = made_by(uncopied(operand), "pow square mul");
    if (square == nullptr || !(*square)[0].is_tensor()) return nullptr;
    const Value& x = exact_source((*square)[0].value());
    return is_float(x) && polynomial(operand, x) == Cubic{0, 0, 1} ? &x : nullptr;
  }
  const Operand* unbiased = reduction.find("unbiased");
  if (unbiased != nullptr ? !is_false(unbiased->argument) : number_in(reduction["correction"]) != 0) return nullptr;
  if (centred_from(operand, axes) != nullptr) return &exact_source(operand);
  for (std::size_t i = 0; i < operand.users.size() && i < most_steps; ++i) {
    const Call* user = operand.users[i];
    if (is_call_of(user, "sub") && centred_from(user->out(), axes) == &exact_source(operand)) return &user->out();
  }
  return nullptr;
}

template <class = void>
struct Norm {
  const Value* x = nullptr;
  Ints axes{};
  bool is_centred = false;
  double epsilon = 0;
  const Value* result = nullptr;
  const Value* weight = nullptr;
  const Value* bias = nullptr;
  Product<> rest{};

  /// Whether a tensor has an item for each place along the axes, and broadcasts along the others.
  [[nodiscard]] bool is_affine(const Value& value) const {
    if (!is_float(value) || value.shape.size() > x->shape.size()) return false;
    const Shape padded = chained(Shape(x->shape.size() - value.shape.size(), 1), Shape(value.shape));
    for (std::int64_t axis = 0; axis < padded.count(); ++axis) {
      if (padded[axis] != (has_axis(axes, axis) ? Shape(x->shape)[axis] : Expr(1))) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_weight(const Product<>& product) const {
    return product.factors.size() == 1 && product.factors[0].exponent == 1 && is_affine(*product.factors[0].value) &&
           is_close(product.coefficient, 1);
  }

  /// Takes in the weight and the bias that come after the normalization itself.
  void complete(const Gated& found) {
    result = found.result;
    rest = found.rest;
    if (is_weight(rest)) weight = &exact_source(*std::exchange(rest, {}).factors[0].value);
    if (!is_centred || !rest.factors.empty() || !is_close(rest.coefficient, 1)) return;
    const Value* last = chain_from(*result, "").back();
    const Call* sum = only_user(*last);
    if (!is_call_of(sum, "add") || !(*sum)[0].is_tensor() || !(*sum)[1].is_tensor() || number_in((*sum)["alpha"]) != 1)
      return;
    const Value& other = (*sum)[&(*sum)[0].value() == last ? 1U : 0U].value();
    if (&other == last || !is_affine(other) || sum->out().dtype != result->dtype) return;
    bias = &exact_source(other);
    result = &sum->out();
  }

  /// Axes that are not the last are moved there and back.
  Proxy operator()(Tracer& tracer) const {
    const ScalarType dtype = result->dtype;
    const Shape sizes = sizes_along(*x, axes);
    const auto affine = [&](const Value* each) {
      return each != nullptr ? formulas::reshape(formulas::cast(tracer[*each], dtype), sizes) : Proxy();
    };
    const Ints order = chained(other_axes(axes, std::ssize(x->shape)), axes);
    const Proxy input = formulas::transpose(formulas::cast(tracer[*x], dtype), order);
    Proxy output = is_centred
                       ? tracer.call("aten.layer_norm.default", {input, sizes, affine(weight), affine(bias), epsilon})
                       : tracer.call("aten.rms_norm.default", {input, sizes, affine(weight), epsilon});
    // For an input that is not contiguous, the layout of an RMS norm's result depends on the release of PyTorch.
    if (!is_centred && dense_order(input.shape(), strides_of(input->type), {}) != axes_between(0, input.rank()))
      output = tracer.call("aten.contiguous.default", {output});
    return rest.applied_to(formulas::transpose(output, inverse_order(order)), tracer);
  }
};

template <class = void>
std::optional<Fusion> match_norm(const Call& call) {
  const std::optional<Ints> axes = is_call_of(&call, "mean sum var var_mean") ? kept_axes(call) : std::nullopt;
  const Value* numerator = axes ? squared_by(call, *axes) : nullptr;
  if (numerator == nullptr) return {};
  const Value* uncentred = numerator->dtype == call.out().dtype ? centred_from(*numerator, *axes) : nullptr;
  Norm<> norm{.x = uncentred != nullptr ? uncentred : numerator, .axes = *axes, .is_centred = uncentred != nullptr};
  const auto is_under_the_root = [&](const Value& value, double slope, double offset) {
    if (!is_close(slope, share_of(call, *axes)) || !(offset >= 0)) return false;
    const std::optional<Gated> found =
        gated(*numerator, value, -0.5, [&](const Product<>& rest) { return norm.is_weight(rest); });
    norm.epsilon = offset;
    if (found) norm.complete(*found);
    return found.has_value();
  };
  if (linear_after(call.out(), is_under_the_root) == nullptr) return {};
  return Fusion{norm.result, norm};
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion
