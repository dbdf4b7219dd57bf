// Evaluating the ONNX operators that compute. Real numbers are worked in doubles, and rounded after each node.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/onnx/fold_layout.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

/// `T` is `double` or `std::int64_t`.
template <class T>
struct MathFolder {
  static Folded fold(const ConstantNode& node) {
    if (node.type == "Cast") {
      return node.fits(node[0].sizes) ? Folded(tensor_of(node.dtype, node[0].sizes, elements<T>(node[0]))) : Folded();
    }
    if (node.type == "Where") return map(node, [](T a, T b, T c) { return a != 0 ? b : c; });
    if (node.type == "Clip") return clip(node);
    if (node.type == "Range") return range(node);
    if (node.type == "Trilu") return triangle(node);
    if (node.type == "CumSum") return running_sum(node);
    if (node.type == "MatMul") return matrix_product(node);
    if (node.type.starts_with("Reduce")) return reduce(node);
    if (node.type == "Div" || node.type == "Mod") return divide(node);
    if (const Operation operation = find(node.type)) return map(node, operation);
    return {};
  }

 private:
  static constexpr bool is_real = std::is_same_v<T, double>;
  using Operation = T (*)(T, T, T);
  using Named = std::pair<std::string_view, Operation>;
  /// Integers wrap around, as they do in a runtime.
  using Wrapping = std::conditional_t<is_real, double, std::uint64_t>;

  static T add(T a, T b, T /*unused*/) { return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b)); }
  static T sub(T a, T b, T /*unused*/) { return static_cast<T>(static_cast<Wrapping>(a) - static_cast<Wrapping>(b)); }
  static T mul(T a, T b, T /*unused*/) { return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b)); }
  static T larger(T a, T b, T /*unused*/) { return a > b || std::isnan(a) ? a : b; }
  static T smaller(T a, T b, T /*unused*/) { return a < b || std::isnan(a) ? a : b; }
  static T truth(bool holds) { return holds ? 1 : 0; }

  static T power(T base, T exponent, T /*unused*/) {
    if constexpr (is_real) {
      return std::pow(base, exponent);
    } else {
      if (exponent < 0) return base == 1 || base == -1 ? power(base, exponent & 1, 0) : 0;
      return exponent == 0 ? 1 : mul(power(mul(base, base, 0), exponent / 2, 0), exponent % 2 == 0 ? 1 : base, 0);
    }
  }

  static Operation find(std::string_view type) {
    static constexpr auto common = std::to_array<Named>({
        {"Add", add},
        {"Sum", add},
        {"Sub", sub},
        {"Mul", mul},
        {"Prod", mul},
        {"Max", larger},
        {"Min", smaller},
        {"Neg", [](T a, T, T) { return mul(a, -1, 0); }},
        {"Abs", [](T a, T, T) { return a <= 0 ? sub(0, a, 0) : a; }},
        {"Relu", [](T a, T, T) { return larger(a, 0, 0); }},
        {"Sign", [](T a, T, T) { return truth(a > 0) - truth(a < 0); }},
        {"Pow", power},
        {"Equal", [](T a, T b, T) { return truth(a == b); }},
        {"Less", [](T a, T b, T) { return truth(a < b); }},
        {"LessOrEqual", [](T a, T b, T) { return truth(a <= b); }},
        {"Greater", [](T a, T b, T) { return truth(a > b); }},
        {"GreaterOrEqual", [](T a, T b, T) { return truth(a >= b); }},
    });
    for (const Named& named : common) {
      if (named.first == type) return named.second;
    }
    for (const Named& named : own_operations()) {
      if (named.first == type) return named.second;
    }
    return nullptr;
  }

  static constexpr auto own_operations() {
    if constexpr (is_real) {
      return std::to_array<Named>({
          {"Sqrt", [](T a, T, T) { return std::sqrt(a); }},
          {"Reciprocal", [](T a, T, T) { return 1 / a; }},
          {"Exp", [](T a, T, T) { return std::exp(a); }},
          {"Log", [](T a, T, T) { return std::log(a); }},
          {"Sin", [](T a, T, T) { return std::sin(a); }},
          {"Cos", [](T a, T, T) { return std::cos(a); }},
          {"Tan", [](T a, T, T) { return std::tan(a); }},
          {"Atan", [](T a, T, T) { return std::atan(a); }},
          {"Tanh", [](T a, T, T) { return std::tanh(a); }},
          {"Erf", [](T a, T, T) { return std::erf(a); }},
          {"Sigmoid", [](T a, T, T) { return 1 / (1 + std::exp(-a)); }},
          {"Floor", [](T a, T, T) { return std::floor(a); }},
          {"Ceil", [](T a, T, T) { return std::ceil(a); }},
          {"Round", [](T a, T, T) { return std::nearbyint(a); }},
          {"IsNaN", [](T a, T, T) { return truth(std::isnan(a)); }},
      });
    } else {
      return std::to_array<Named>({
          {"Not", [](T a, T, T) { return truth(a == 0); }},
          {"And", [](T a, T b, T) { return truth(a != 0 && b != 0); }},
          {"Or", [](T a, T b, T) { return truth(a != 0 || b != 0); }},
          {"Xor", [](T a, T b, T) { return truth((a != 0) != (b != 0)); }},
          {"BitwiseNot", [](T a, T, T) { return ~a; }},
          {"BitwiseAnd", [](T a, T b, T) { return a & b; }},
          {"BitwiseOr", [](T a, T b, T) { return a | b; }},
          {"BitwiseXor", [](T a, T b, T) { return a ^ b; }},
      });
    }
  }

  /// Applies an operation to up to three inputs, which broadcast.
  static Folded map(const ConstantNode& node, Operation operation) {
    Ints sizes;
    for (const Tensor* input : node.inputs) sizes = input != nullptr ? broadcast_sizes(sizes, input->sizes) : sizes;
    if (!node.fits(sizes)) return {};
    std::array<std::vector<T>, 3> operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (node.has(i)) operands[i] = elements<T>(expanded(node[i], sizes));
    }
    const auto at = [&](std::size_t operand, std::size_t i) {
      return operands[operand].empty() ? 0 : operands[operand][i];
    };
    for (std::size_t i = 0; i < operands[0].size(); ++i) operands[0][i] = operation(at(0, i), at(1, i), at(2, i));
    return tensor_of(node.dtype, sizes, operands[0]);
  }

  static Folded clip(const ConstantNode& node) {
    if (!node.has(2)) return map(node, larger);
    if (!node.has(1)) return map(node, [](T a, T, T high) { return smaller(a, high, 0); });
    return map(node, [](T a, T low, T high) { return smaller(larger(a, low, 0), high, 0); });
  }

  static Folded divide(const ConstantNode& node) {
    if constexpr (is_real) {
      if (node.type == "Div") return map(node, [](T a, T b, T) { return a / b; });
      return map(node, [](T a, T b, T) { return std::fmod(a, b); });
    } else {
      if (std::ranges::any_of(elements<T>(node[1]), [](T divisor) { return divisor == 0; })) return {};
      if (node.type == "Div") return map(node, [](T a, T b, T) { return b == -1 ? sub(0, a, 0) : a / b; });
      return map(node, [](T a, T b, T) {
        const T rest = b == -1 ? 0 : a % b;
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      });
    }
  }

  static Folded range(const ConstantNode& node) {
    const T start = elements<T>(node[0]).at(0);
    const T step = elements<T>(node[2]).at(0);
    const double steps = static_cast<double>(sub(elements<T>(node[1]).at(0), start, 0)) / static_cast<double>(step);
    if (std::isnan(steps) || steps > static_cast<double>(node.most_bytes)) return {};
    const Ints sizes{static_cast<std::int64_t>(std::ceil((std::max)(steps, 0.0)))};
    if (!node.fits(sizes)) return {};
    std::vector<T> values(static_cast<std::size_t>(sizes[0]));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = add(start, mul(static_cast<T>(i), step, 0), 0);
    return tensor_of(node.dtype, sizes, values);
  }

  static Folded triangle(const ConstantNode& node) {
    const Ints& sizes = node[0].sizes;
    const std::int64_t rows = sizes[checked_axis(std::ssize(sizes) - 2, sizes.size())];
    const std::int64_t diagonal = elements<std::int64_t>(node[1]).at(0);
    const bool is_upper = node.integer("upper", 1) != 0;
    std::vector<T> values = elements<T>(node[0]);
    std::int64_t i = 0;
    for (T& value : values) {
      const std::int64_t offset = i % sizes.back() - i / sizes.back() % rows;
      if (is_upper ? offset < diagonal : offset > diagonal) value = 0;
      ++i;
    }
    return tensor_of(node.dtype, sizes, values);
  }

  static Folded running_sum(const ConstantNode& node) {
    const Ints& sizes = node[0].sizes;
    const std::size_t axis = checked_axis(elements<std::int64_t>(node[1]).at(0), sizes.size());
    const auto inner = static_cast<std::size_t>(contiguous_strides(sizes)[axis]);
    std::vector<T> values = elements<T>(node[0]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i / inner % static_cast<std::size_t>(sizes[axis]) != 0) values[i] = add(values[i], values[i - inner], 0);
    }
    return tensor_of(node.dtype, sizes, values);
  }

  static Folded reduce(const ConstantNode& node) {
    const std::string_view kind = node.type.substr(std::string_view("Reduce").size());
    const Operation operation = kind == "Mean" || kind == "L2" ? add : find(kind);
    if (operation == nullptr || node[0].numel() == 0) return {};
    const Ints axes = elements<std::int64_t>(node[1]);
    Ints order;
    Ints sizes;
    for (std::int64_t axis = 0; const std::int64_t size : node[0].sizes) {
      const bool is_kept = position_of(axes, axis) == axes.size();
      if (is_kept) order.push_back(axis);
      if (is_kept || node.integer("keepdims", 1) != 0) sizes.push_back(is_kept ? size : 1);
      ++axis;
    }
    order.insert(order.end(), axes.begin(), axes.end());
    const std::vector<T> values = elements<T>(permuted(node[0], order));
    std::vector<T> results(static_cast<std::size_t>(count_elements(sizes)));
    const std::size_t run = values.size() / results.size();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const T value = kind == "L2" ? mul(values[i], values[i], 0) : values[i];
      results[i / run] = i % run == 0 ? value : operation(results[i / run], value, 0);
    }
    for (T& result : results) {
      if (kind == "Mean") result /= static_cast<T>(run);
      if (kind == "L2") result = converted<T>(std::sqrt(static_cast<double>(result)));
    }
    return tensor_of(node.dtype, sizes, results);
  }

  static Folded matrix_product(const ConstantNode& node) {
    constexpr double most_products = 0x1p28;
    const Ints& left = node[0].sizes;
    const Ints& right = node[1].sizes;
    if (left.size() < 2 || right.size() < 2 || left.back() != right[right.size() - 2]) return {};
    const Ints batch = broadcast_sizes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
    const auto batched = [&](std::int64_t rows, std::int64_t columns) {
      Ints sizes = batch;
      sizes.insert(sizes.end(), {rows, columns});
      return sizes;
    };
    const Ints sizes = batched(left[left.size() - 2], right.back());
    const double products = static_cast<double>(count_elements(sizes)) * static_cast<double>(left.back());
    if (!node.fits(sizes) || products > most_products || products == 0) return {};
    const std::vector<T> a = elements<T>(expanded(node[0], batched(left[left.size() - 2], left.back())));
    const std::vector<T> b = elements<T>(expanded(node[1], batched(left.back(), right.back())));
    const auto rows = static_cast<std::size_t>(left[left.size() - 2]);
    const auto inner = static_cast<std::size_t>(left.back());
    const auto columns = static_cast<std::size_t>(right.back());
    std::vector<T> results(static_cast<std::size_t>(count_elements(sizes)));
    for (std::size_t i = 0; i < a.size(); ++i) {
      T* const into = &results[i / inner * columns];
      const T* const from = &b[(i / inner / rows * inner + i % inner) * columns];
      for (std::size_t j = 0; j < columns; ++j) into[j] = add(into[j], mul(a[i], from[j], 0), 0);
    }
    return tensor_of(node.dtype, sizes, results);
  }
};

/// The result of a node, or nothing if it is too large or the operator is not among those that can be evaluated.
template <class = void>
Folded fold(const ConstantNode& node) {
  if (Folded moved = LayoutFolder<>::fold(node)) return moved;
  bool has_reals = false;
  for (const Tensor* input : node.inputs) {
    if (input != nullptr && !has_plain_elements(input->dtype)) return {};
    has_reals = has_reals || (input != nullptr && is_real(input->dtype));
  }
  if (!has_plain_elements(node.dtype)) return {};
  return has_reals ? MathFolder<double>::fold(node) : MathFolder<std::int64_t>::fold(node);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
