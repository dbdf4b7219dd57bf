// The types of the results of a node, from its decomposition and the descriptions of its arguments.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/decompose/all.hpp"
#include "exportserde/ops/twins.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class Deferred = void>
class TypeInference {
 public:
  enum class Strides : std::uint8_t { ignored, inferred };

  TypeInference(const ExportedProgram& program, const OpSignatures& signatures, Strides strides)
      : context_{.formulas = &formulas::builtin_formulas<Deferred>(),
                 .signatures = signatures,
                 .facts = SizeFacts<>(program.range_constraints),
                 .tracks_strides = strides == Strides::inferred} {}

  [[nodiscard]] SizeFacts<>& facts() { return context_.facts; }
  void allow_work(std::size_t calls) { context_.work_left += calls; }

  /// A type for each result, or none for one that the formula does not give. Throws `unsupported` if nothing is known
  /// of the call, and another error if its arguments do not fit together.
  const std::vector<std::optional<Traced>>& results(const Graph& graph, const Node& node) {
    Recorder<Deferred> recorder(context_);
    const BoundNode bound = bind_node(node, context_.signatures.find(node.target));
    Tracer::Arguments arguments;
    if (bound.signature == nullptr) {
      for (const NamedArgument& input : node.inputs) arguments.push_back(argument_in(graph, input.arg, recorder));
    }
    for (const Argument* each : bound.arguments) arguments.push_back(argument_in(graph, *each, recorder));
    const std::string key = key_of(node.target, arguments);
    if (const auto* known = known_.find(key); known != nullptr && !context_.tracks_strides) return *known;
    std::vector<std::optional<Traced>> found;
    for (const Proxy each : inferred(op_name(node.target), bound.signature, arguments, recorder))
      found.push_back(each ? std::optional(Traced{.kind = each->kind, .type = each->type, .number = each->number})
                           : std::nullopt);
    return known_[key] = std::move(found);
  }

 private:
  static Proxies inferred(std::string_view op, const OpSignature* signature, const Tracer::Arguments& arguments,
                          Recorder<Deferred>& recorder) {
    const TracedArguments given = arguments;
    if (op == "aten.sym_size.int")
      return {recorder.graph().add_number(given[0].tensors[0].size(fixed(given[1].numbers[0])))};
    if (is_size_arithmetic(op))
      return {recorder.graph().add_number(computed(op_stem(op), given[0].numbers[0], given.back().numbers[0]))};
    if (signature == nullptr) unsupported({"nothing is known of ", op});
    for (const ProxyArgument& each : arguments) {
      if (!each.tensors.empty() && each.tensors[0] && each.tensors[0].rank() != 0)
        recorder.set_device(each.tensors[0]->type.device);
    }
    const bool is_in_place =
        signature->is_mutating() && signature->results.size() == 1 && signature->arguments[0].is_written;
    if (!is_in_place) return recorder.infer(op, arguments, nullptr);
    const OpSignature* twin = pure_twin(*signature);
    if (twin == nullptr || is_view(*twin) || op_stem(op).starts_with("resize") || op_stem(op) == "set_")
      unsupported({op, " may change a shape"});
    return {given[0].tensors[0]};
  }

  static Expr computed(std::string_view name, const Expr& a, const Expr& b) {
    if (number_dtype(a) == int64 && number_dtype(b) == int64) {
      if (name == "add" || name == "sub") return name == "add" ? a + b : a - b;
      if (name == "mul" || name == "floordiv") return name == "mul" ? a * b : quotient(a, b);
      if (name == "mod") return combine(ExprKind::modulo, a, b);
      if (name == "sym_max" || name == "sym_min")
        return combine(name == "sym_max" ? ExprKind::max : ExprKind::min, a, b);
    }
    unsupported({"the result of ", name, " on these numbers is not worked out"});
  }

  ProxyArgument argument_in(const Graph& graph, const Argument& given, Recorder<Deferred>& recorder) {
    const auto tensor = [&](const TensorArgument& named) {
      return recorder.graph().add_value(recorder.type_of(graph.tensor_values.at(named.name)));
    };
    const auto size = [&](const SymIntArgument& each) {
      return each.is(as_int) ? Expr(each.get(as_int)) : context_.parse(graph.sym_int_values.at(each.get(as_name)));
    };
    if (given.is(as_tensor)) return tensor(given.get(as_tensor));
    if (given.is(as_sym_int)) return size(given.get(as_sym_int));
    Proxies tensors;
    Shape sizes;
    if (const auto* items = given.get_if(as_tensors)) {
      for (const TensorArgument& each : *items) tensors.push_back(tensor(each));
    } else if (const auto* optionals = given.get_if(as_optional_tensors)) {
      for (const OptionalTensorArgument& each : *optionals)
        tensors.push_back(each.is(as_tensor) ? tensor(each.get(as_tensor)) : Proxy());
    } else if (const auto* numbers = given.get_if(as_sym_ints)) {
      for (const SymIntArgument& each : *numbers) sizes.push_back(size(each));
    } else {
      for_each_name(
          given, [](const std::string&, ValueKind) { unsupported({"an argument is a symbolic float or an object"}); });
      return literal_argument(given);
    }
    return sizes.empty() ? ProxyArgument(tensors) : ProxyArgument(sizes);
  }

  /// The layers of a model repeat the same few calls.
  static std::string key_of(std::string_view target, const Tracer::Arguments& arguments) {
    std::string key(target);
    for (const ProxyArgument& each : arguments) {
      key += concat({";", static_cast<int>(each.kind), each.numbers.empty() ? "" : shape_text(each.numbers)});
      for (const Proxy tensor : each.tensors)
        key += tensor ? concat({",", static_cast<int>(tensor.dtype()), shape_text(tensor.shape())}) : ",";
      if (each.literal && each.literal->is(as_string)) key += quote(each.literal->get(as_string));
      if (each.literal && each.literal->is(as_scalar_type))
        key += concat({static_cast<int>(each.literal->get(as_scalar_type))});
    }
    return key;
  }

  TraceContext<Deferred> context_;
  Dict<std::vector<std::optional<Traced>>> known_;
};

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
extern template class TypeInference<>;
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
