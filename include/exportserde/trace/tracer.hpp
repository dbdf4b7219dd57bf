// Writing formulas: calls on values that stand for tensors, with their types worked out on the way.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/graph/call.hpp"
#include "exportserde/ops/tensor_type.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

class Tracer;

namespace detail {

struct TracedNode;

namespace formulas {
/// As a base, it lets the helpers of `ops/arranging.hpp` find those of the formulas.
struct Operable {};
}  // namespace formulas

/// A value of the graph that is being traced.
struct Traced {
  Tracer* tracer = nullptr;
  std::size_t id = 0;  ///< Counts the values in the order in which they are made.
  ValueKind kind = ValueKind::tensor;
  TensorType type{};
  /// What a symbolic number is, or what each element of a tensor is if `full` has made it.
  std::optional<Expr> number{};
  TracedNode* producer = nullptr;  ///< Null for an input, and while only types are inferred.
  Traced* base = nullptr;          ///< What it may be a view of, or else itself.
  std::string name{};              ///< Empty until the graph is written, unless it stands for a value of the old graph.
  bool is_live = false;
};

}  // namespace detail

/// Stands for a tensor in a formula, as `torch.fx.Proxy` does. One made by default is `None`. The operators `+ - * /`
/// take proxies and numbers, and mean what they do in PyTorch.
class Proxy : detail::formulas::Operable {
 public:
  Proxy() = default;
  explicit Proxy(detail::Traced* value) : value_(value) {}

  /// False for `None`.
  explicit operator bool() const { return value_ != nullptr; }
  friend bool operator==(Proxy a, Proxy b) { return a.value_ == b.value_; }

  /// The dtype of the tensor. This and the next three throw for `None`.
  [[nodiscard]] ScalarType dtype() const { return (*this)->type.dtype; }
  /// A `std::vector<Expr>` that checks its indices.
  [[nodiscard]] const detail::Shape& shape() const { return (*this)->type.shape; }
  /// The number of axes.
  [[nodiscard]] std::int64_t rank() const { return shape().count(); }
  /// A negative axis counts from the end.
  [[nodiscard, EXPORTSERDE_NOINLINE]] const Expr& size(std::int64_t axis) const {
    return shape()[detail::axis_from_start(axis, rank())];
  }

  /// For the library's own use.
  detail::Traced* operator->() const {
    if (value_ == nullptr) detail::fail(ErrorCode::malformed, {"a tensor is missing"});
    return value_;
  }

 private:
  detail::Traced* value_ = nullptr;
};

namespace detail {

struct TracedArgument {
  enum class Kind : std::uint8_t { none, one, list, literal };

  Kind kind = Kind::none;
  CheckedList<Proxy> tensors{};
  Shape numbers{};
  std::shared_ptr<const Argument> literal{};  ///< A string, a dtype, a device or the like.
  std::string_view keyword{};
};

}  // namespace detail

/// An argument of a call in a formula: a proxy, a number, a size, a string, a dtype, `std::nullopt`, a list such as
/// `{a, b}` or `{x.size(0), -1}`, or any of those by keyword, as in `{"dim", -1}`.
class ProxyArgument : public detail::TracedArgument {
 public:
  // These are out of line, since formulas make thousands of arguments.
  ProxyArgument() = default;
  [[EXPORTSERDE_NOINLINE]] ProxyArgument(const ProxyArgument&) = default;
  ProxyArgument(ProxyArgument&&) noexcept = default;
  ProxyArgument& operator=(const ProxyArgument&) = default;
  ProxyArgument& operator=(ProxyArgument&&) noexcept = default;
  [[EXPORTSERDE_NOINLINE]] ~ProxyArgument() = default;

  // NOLINTBEGIN(*-explicit-*): arguments are written bare
  template <class T>
  [[EXPORTSERDE_NOINLINE]] ProxyArgument(const T& value) {
    if constexpr (std::is_same_v<T, std::nullopt_t>) {
      kind = Kind::none;
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      set_literal(Argument(as_string, std::string(value)));
    } else if constexpr (std::is_same_v<T, ScalarType>) {
      set_literal(Argument(as_scalar_type, value));
    } else if constexpr (std::is_same_v<T, MemoryFormat>) {
      set_literal(Argument(as_memory_format, value));
    } else if constexpr (std::is_same_v<T, Device>) {
      set_literal(Argument(as_device, value));
    } else if constexpr (std::is_same_v<T, Argument>) {
      set_literal(value);
    } else if constexpr (requires { value.begin(); }) {
      kind = Kind::list;
      for (const auto& item : value) append(item);
    } else {
      append(value);
      kind = tensors.empty() || tensors[0] ? Kind::one : Kind::none;
    }
  }
  template <class = void>
  ProxyArgument(std::initializer_list<Proxy> items) : TracedArgument{.kind = Kind::list, .tensors = items} {}
  template <class = void>
  ProxyArgument(std::initializer_list<Expr> items) : TracedArgument{.kind = Kind::list, .numbers = items} {}
  // NOLINTEND(*-explicit-*)

  template <class = void>
  ProxyArgument(std::string_view name, ProxyArgument value) : ProxyArgument(std::move(value)) {
    keyword = name;
  }

 private:
  template <class Literal>
  void set_literal(Literal value) {
    kind = Kind::literal;
    literal = std::make_shared<const Literal>(std::move(value));
  }

  template <class T>
  void append(const T& item) {
    if constexpr (std::is_same_v<T, Proxy>) {
      tensors.push_back(item);
    } else if constexpr (std::is_same_v<T, bool>) {
      numbers.push_back(Expr::boolean(item));
    } else if constexpr (std::is_floating_point_v<T>) {
      numbers.push_back(Expr::real(item));
    } else {
      static_assert(std::is_convertible_v<T, Expr>, "exportserde: a formula cannot pass this as an argument");
      numbers.push_back(item);
    }
  }
};

/// Records the calls of a formula. It works out the types of their results, and the values of the sizes that they take.
class Tracer {
 public:
  using Arguments = std::vector<ProxyArgument>;

  Tracer() = default;
  Tracer(const Tracer&) = delete;
  Tracer(Tracer&&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  Tracer& operator=(Tracer&&) = delete;
  virtual ~Tracer() = default;

  /// What stands for a tensor of the old graph. It must come before the call that is being replaced.
  ///
  ///     const Proxy input = tracer[call[0].value()];
  [[nodiscard]] virtual Proxy operator[](const Value& value) = 0;
  /// The same for an argument of an old call.
  [[nodiscard]] Proxy operator[](const Operand& operand) {
    return operand.is_none() ? Proxy() : (*this)[operand.value()];
  }
  /// Any argument of an old call, to pass on: a tensor, a number, a list or a string.
  ///
  ///     tracer.call("aten.softmax.int", {tracer[call[0]], tracer.argument(call["dim"])});
  [[nodiscard]] virtual ProxyArgument argument(const Operand& operand) = 0;

  /// Calls an operator that is in the core or has a decomposition, and returns its first result. Throws if the
  /// arguments do not fit.
  ///
  ///     const Proxy chances = tracer.call("aten.softmax.int", {tracer[call[0]] * 0.5, -1});
  Proxy call(std::string_view op, const Arguments& arguments) { return call_with_results(op, arguments).at(0); }
  /// The same for any number of results, be they a tuple or a list.
  ///
  ///     const std::vector<Proxy> halves = tracer.call_with_results("aten.chunk.default", {tracer[call[0]], 2});
  virtual std::vector<Proxy> call_with_results(std::string_view op, const Arguments& arguments) = 0;
};

/// A call that could be neither decomposed nor kept, and so is still in the graph.
struct LeftCall {
  std::string op{};
  std::string name{};         ///< As `Call::name` gives it.
  std::string module_path{};  ///< Empty for the root module.
  std::string reason{};       ///< Empty if nothing is known of the operator.
};

/// A function that gives what takes the place of each result of a call, or nothing to leave the call as it is.
using Formula = std::function<std::vector<Proxy>(const Call&, Tracer&)>;

namespace detail {

template <class A, class B>
concept EitherIsProxy = std::same_as<A, Proxy> || std::same_as<B, Proxy>;

template <class = void>
Proxy arithmetic(std::string_view op, const ProxyArgument& a, const ProxyArgument& b) {
  return (a.tensors.empty() ? b : a).tensors[0]->tracer->call(op, {a, b});
}

}  // namespace detail

/// Elementwise arithmetic on proxies and numbers, with the broadcasting and the promotion of PyTorch.
///
///     const Proxy y = 0.5 * tracer[call[0]] + 1;
template <class A, class B>
  requires detail::EitherIsProxy<A, B>
Proxy operator+(const A& a, const B& b) {
  return detail::arithmetic("aten.add.Tensor", a, b);
}
template <class A, class B>
  requires detail::EitherIsProxy<A, B>
Proxy operator-(const A& a, const B& b) {
  return detail::arithmetic("aten.sub.Tensor", a, b);
}
template <class A, class B>
  requires detail::EitherIsProxy<A, B>
Proxy operator*(const A& a, const B& b) {
  return detail::arithmetic("aten.mul.Tensor", a, b);
}
template <class A, class B>
  requires detail::EitherIsProxy<A, B>
Proxy operator/(const A& a, const B& b) {
  return detail::arithmetic("aten.div.Tensor", a, b);
}
template <std::same_as<Proxy> A>
Proxy operator-(const A& a) {
  return a->tracer->call("aten.neg.default", {a});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
