// The tracer at work: each call is recorded whole, or is decomposed by its formula down to the core.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/core/work_budget.hpp"
#include "exportserde/graph/graph_resolver.hpp"
#include "exportserde/ops/argument_types.hpp"
#include "exportserde/ops/core.hpp"
#include "exportserde/ops/extremes.hpp"
#include "exportserde/trace/normal_arguments.hpp"
#include "exportserde/trace/traced_graph.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// What the recorders of a program's graphs share.
template <class Deferred = void>
struct TraceContext {
  const FormulaTable<TracedCall<Deferred>>* formulas = nullptr;
  const OpSignatures* signatures = nullptr;
  WorkBudget* budget = nullptr;
  SizeFacts<> facts{{}};
  /// Whether a call stays whole, under the name `op`. Without it, all is decomposed.
  std::function<bool(const TracedCall<Deferred>& call, std::string_view op)> keeps{};
  bool tracks_strides = true;
  bool asserts = true;          ///< Whether formulas add the assertions on sizes that they rely on.
  bool checks_indices = false;  ///< Whether they assert what PyTorch's kernels check, and ONNX's operators do not.
  bool merges_views = false;    ///< Whether a view of a view may be taken from the source of that one.
  std::set<const Value*> preserved{};  ///< The values that are needed although no call and no output uses them.
  std::vector<LeftCall> left{};
  ExprCache<> parse{};
};

template <class Deferred = void>
class Recorder final : public Tracer {
  using C = TracedCall<Deferred>;
  using Entry = typename FormulaTable<C>::Entry;
  using Kind = TracedArgument::Kind;

 public:
  using Tracer::operator[];

  explicit Recorder(TraceContext<Deferred>& context) : context_(&context), graph_(*this, context.facts) {}

  [[nodiscard]] TraceContext<Deferred>& context() const { return *context_; }
  [[nodiscard]] SizeFacts<>& facts() const { return context_->facts; }
  [[nodiscard]] TracedGraph<>& graph() { return graph_; }
  /// Where new tensors are made.
  [[nodiscard]] const Device& device() const { return device_; }
  void set_device(const Device& device) { device_ = device; }
  /// Whether only the types of the results are wanted, so that nothing is recorded.
  [[nodiscard]] bool is_inferring() const { return inferring_ != 0; }

  Expr new_data_size() { return facts().add_symbol("u", {.min_val = 0}); }

  // ---- The old graph

  void bind(const Value& value, Proxy proxy) { proxies_[&value] = proxy; }

  Proxy operator[](const Value& value) override {
    const auto found = proxies_.find(&value);
    if (found == proxies_.end() || !found->second)
      fail(ErrorCode::invalid_argument, {"the value ", quote(value.name), " is not defined before this call"});
    return found->second;
  }

  ProxyArgument argument(const Operand& operand) override {
    const Argument& given = *operand.argument;
    if (operand.is_none()) return {};
    if (operand.is_tensor()) return (*this)[operand.value()];
    if (given.is(as_tensors) || given.is(as_optional_tensors)) {
      Proxies items;
      for (const Value* item : operand.values) items.push_back(item != nullptr ? (*this)[*item] : Proxy());
      return items;
    }
    if (is_any(given, as_int, as_float, as_bool, as_sym_int, as_sym_float, as_sym_bool)) return operand.as<Expr>();
    if (is_any(given, as_ints, as_floats, as_bools, as_sym_ints, as_sym_floats, as_sym_bools))
      return operand.as<std::vector<Expr>>();
    if (!operand.is_constant())
      unsupported({"the argument ", quote(operand.name), " is of a kind that no formula takes"});
    return given;
  }

  [[nodiscard]] bool is_needed(const Value* value) const {
    return is_used(value) || context_->preserved.contains(value);
  }

  [[nodiscard]] TensorType recorded_type(const Value& value) const {
    return described(*value.meta, /*wants_strides=*/true);
  }

  [[nodiscard]] TensorType type_of(const TensorMeta& meta) const { return described(meta, context_->tracks_strides); }

  [[nodiscard]] TensorType described(const TensorMeta& meta, bool wants_strides) const {
    if (meta.layout != Layout::Strided) unsupported({"a tensor that is not dense"});
    const auto parsed = [&](const std::vector<SymInt>& sizes) {
      Shape all;
      for (const SymInt& size : sizes) all.push_back(context_->parse(size));
      return all;
    };
    TensorType type{meta.dtype, parsed(meta.sizes), meta.device, {}, context_->parse(meta.storage_offset)};
    if (!wants_strides) return type;
    return Layouts<>(facts()).strided(type, parsed(meta.strides));
  }

  /// A new value of the type that the old graph records. Strides that make no sense count as contiguous.
  Proxy add_like(const Value& value) {
    const bool is_number = value.kind != ValueKind::tensor && value.kind != ValueKind::object;
    const Proxy added =
        graph_.add_value({value.dtype, value.shape}, value.kind, is_number ? std::optional(value.expr) : std::nullopt);
    if (value.kind != ValueKind::tensor) return added;
    added->type.device = value.meta->device;
    if (context_->tracks_strides) attempt([&] { added->type = recorded_type(value); });
    return added;
  }

  // ---- Calls

  std::vector<Proxy> call_with_results(std::string_view op, const Arguments& arguments) override {
    return dispatch(op, arguments, nullptr);
  }

  /// `source` is the call of the old graph that this is, or null.
  Proxies dispatch(std::string_view op, const Arguments& arguments, const Call* source) {
    const OpSignature& own = signature_of(op);
    const Entry* entry = context_->formulas->find(op);
    if (entry == nullptr) unsupported({source != nullptr ? "" : op, source != nullptr ? "" : " has no decomposition"});
    C c = call_for(own, *entry, arguments, source);
    for (const OpSignature* name : {&own, &c.signature()}) {
      if (!is_inferring() && context_->keeps && context_->keeps(c, name->op)) return keep(c, *entry, *name);
      if (name == &c.signature()) break;
    }
    return decompose(c, *entry);
  }

  /// The types that a call has when PyTorch runs it whole.
  Proxies infer(std::string_view op, const Arguments& arguments, const Call* source) {
    const OpSignature& own = signature_of(op);
    const Entry* entry = context_->formulas->find(op);
    if (entry == nullptr) unsupported({op, " has no decomposition"});
    C c = call_for(own, *entry, arguments, source);
    return inferred(c, *entry, own);
  }

  /// Records a call of a core operator, whose arguments are in normal form.
  Proxies emit(std::string_view op, const Arguments& arguments) {
    context_->budget->spend();
    const OpSignature& signature = signature_of(op);
    C c(*this, signature, bound_arguments(signature, arguments));
    if (const TracedNode* same = earlier(signature, c.arguments())) return same->results;
    Proxies results;
    for (TensorType& type : (*Core<C>::instance().find(op))(c)) {
      for (Expr& size : type.shape) size = checked_size(size);
      if (!context_->tracks_strides) type.strides.clear();
      const bool is_number = signature.results[0].type == "Scalar";
      results.push_back(is_number ? number_from_data(type.dtype) : graph_.add_value(std::move(type)));
    }
    if (op == "aten.full.default") results[0]->number = c.number("fill_value");
    return record(signature, c.arguments(), results);
  }

  Proxies record(const OpSignature& signature, const TracedArguments& arguments, const Proxies& results) {
    for (const Proxy result : results) {
      if (result && is_view(signature)) result->base = arguments[0].tensors[0]->base;
    }
    if (!is_inferring()) graph_.add_node({signature.op, &signature, in_normal_numbers(arguments), {}, results});
    return results;
  }

  /// Records an assertion that two sizes compare by `!=` or `>=`, unless it is proved.
  void require(const Expr& condition, std::string_view message) {
    if (context_->asserts && !is_inferring() && facts().decided(condition) != Truth::yes)
      graph_.add_assertion(condition, message);
  }

  // ---- Casts and numbers, which every call needs

  Proxy cast(Proxy x, ScalarType dtype) {
    if (x.dtype() == dtype) return x;
    return emit("aten._to_copy.default", {x, {"dtype", dtype}})[0];
  }

  Proxy full(const Shape& shape, const Expr& number, ScalarType dtype) {
    if (is_float8(dtype)) return cast(full(shape, number, float32), dtype);
    return emit("aten.full.default", {shape, representable(number, dtype), {"dtype", dtype}, {"device", device_}})[0];
  }

  /// A tensor, or a number as a tensor with no axes.
  Proxy tensor_of(const ProxyArgument& given, ScalarType dtype) {
    if (given.kind == Kind::one)
      return given.tensors.empty() ? full({}, given.numbers[0], dtype) : cast(given.tensors[0], dtype);
    const ComplexValue* z = given.literal ? given.literal->get_if(as_complex) : nullptr;
    if (z == nullptr) fail(ErrorCode::malformed, {"a tensor is missing"});
    const auto part = [&](double number) { return full({}, Expr::real(number), part_dtype(complex_dtype(dtype))); };
    return cast(call("aten.complex.default", {part(z->real), part(z->imag)}), dtype);
  }

  /// Runs `work`, and returns whether it ended without an error. One that says that a limit is reached is passed on.
  static bool attempt(FunctionRef<void()> work, std::string* reason = nullptr) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit || error.code() == ErrorCode::checksum) throw;
      if (reason != nullptr) *reason = error.message();
      return false;
    }
  }

 private:
  static constexpr std::size_t most_nested = 64;
  static constexpr std::size_t most_axes = 64;

  /// Counts a level for as long as it lives.
  class Level {
   public:
    explicit Level(std::size_t& count) : count_(&++count) {}
    Level(const Level&) = delete;
    Level(Level&&) = delete;
    Level& operator=(const Level&) = delete;
    Level& operator=(Level&&) = delete;
    ~Level() { --*count_; }

   private:
    std::size_t* count_;
  };

  [[nodiscard]] const OpSignature& signature_of(std::string_view op) const {
    const OpSignature* signature = context_->signatures->find(op);
    if (signature == nullptr) fail(ErrorCode::invalid_argument, {"there is no operator ", quote(op)});
    return *signature;
  }

  /// A call of an alias becomes one of the operator that it stands for.
  C call_for(const OpSignature& own, const Entry& entry, const Arguments& arguments, const Call* source) {
    context_->budget->spend();
    TracedArguments bound = bound_arguments(own, arguments);
    const OpSignature& meant = own.op == entry.op ? own : signature_of(entry.op);
    if (&meant != &own) bound = bound_arguments(meant, bound);
    return C(*this, meant, std::move(bound), entry.traits, source);
  }

  Proxies decompose(C& c, const Entry& entry) {
    const Level level(depth_);
    if (depth_ > most_nested) unsupported({"its formula does not end"});
    bool has_complex = is_complex(c.result_dtype());
    for (const TensorType* type : c.all_types()) {
      has_complex = has_complex || is_complex(type->dtype);
      if (type->shape.size() > most_axes) unsupported({"more than ", most_axes, " axes"});
    }
    if (has_complex && (entry.traits & traits::complex_too) == 0) unsupported({"on complex numbers"});
    Proxies results = entry.one != nullptr ? Proxies{entry.one(c)} : entry.many(c);
    const std::size_t declared = c.signature().results.size();
    if (results.size() > declared && !returns_list(&c.signature())) results.resize(declared);
    for (Proxy& result : results) {
      const bool is_widened = (entry.traits & traits::widens) != 0 && is_half(c.result_dtype());
      if (is_widened && result && result.dtype() == float32) result = cast(result, c.result_dtype());
    }
    return results;
  }

  Proxies inferred(C& c, const Entry& entry, const OpSignature& own) {
    const Level level(inferring_);
    Proxies results = decompose(c, entry);
    for (Proxy& result : results) {
      if (result)
        result = graph_.add_value(whole_layout(c, entry, own, result), result->kind,
                                  result->kind != ValueKind::tensor ? result->number : std::nullopt);
    }
    return results;
  }

  /// The steps of a formula may leave a result in another layout than the operator gives it.
  TensorType whole_layout(const C& c, const Entry& entry, const OpSignature& own, Proxy result) {
    TensorType plain{result.dtype(), result.shape(), result->type.device};
    const CheckedList<const TensorType*> operands = c.all_types();
    if (!context_->tracks_strides || operands.empty() || (is_view(c.signature()) && !is_view(own))) return plain;
    if (is_view(own) || (entry.traits & traits::has_own_layout) != 0) return result->type;
    if (plain.rank() < operands[0]->rank()) return plain;
    if ((entry.traits & traits::keeps_format) != 0) return c.layouts().in_format_of(plain, *operands[0]);
    if ((entry.traits & traits::keeps_layout) != 0) return c.layouts().like(plain, operands.before(1));
    return c.signature().is_pointwise ? c.layouts().like(plain, operands) : plain;
  }

  /// Where the formula does not cover the arguments, the types that the old graph records serve instead.
  Proxies keep(C& c, const Entry& entry, const OpSignature& name) {
    Proxies results;
    if (c.source() == nullptr) {
      results = inferred(c, entry, name);
    } else {
      attempt([&] { results = inferred(c, entry, name); });
      results.resize(c.source()->results.size());
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (!results[i] && c.source()->results[i] != nullptr) results[i] = add_like(*c.source()->results[i]);
      }
    }
    const bool is_whole = ranges::all_of(results, [](Proxy each) { return static_cast<bool>(each); });
    if (!is_whole || results.size() < name.results.size()) unsupported({"the types of its results are not all known"});
    return record(name, normal_arguments(c).before(static_cast<std::int64_t>(name.arguments.size())), results);
  }

  /// A formula may ask for the same cast or number several times.
  const TracedNode* earlier(const OpSignature& signature, const TracedArguments& arguments) {
    constexpr std::size_t most_searched = 24;
    if (signature.is_random || is_inferring()) return nullptr;
    const auto is_same_number = [](const Expr& a, const Expr& b) {
      return a == b && (a.kind() != ExprKind::real || std::signbit(a.literal()) == std::signbit(b.literal()));
    };
    const auto is_same = [&](const ProxyArgument& a, const ProxyArgument& b) {
      return a.kind == b.kind && a.tensors == b.tensors && ranges::equal(a.numbers, b.numbers, is_same_number) &&
             (a.literal == b.literal || *a.literal == *b.literal);
    };
    std::size_t searched = 0;
    for (TracedNode& node : ranges::reversed(graph_.nodes())) {
      if (searched++ == most_searched || node.origin != graph_.origin()) break;
      if (node.signature == &signature && ranges::equal(node.arguments, arguments, is_same)) return &node;
    }
    return nullptr;
  }

  Expr checked_size(const Expr& size) {
    constexpr std::size_t most_nodes = 2000;
    if (size.node_count() > most_nodes) unsupported({"a size grows too complicated"});
    Expr normal = facts().normal(size);
    if (normal.integer().value_or(0) < 0 || number_dtype(normal) != int64)
      fail(ErrorCode::malformed, {"a tensor would have the size ", to_string(normal)});
    return normal;
  }

  [[nodiscard]] TracedArguments in_normal_numbers(TracedArguments arguments) const {
    for (ProxyArgument& argument : arguments) {
      for (Expr& number : argument.numbers) number = facts().normal(number);
    }
    return arguments;
  }

  /// Export describes a truth value that depends on data by an integer that is 0 or 1.
  Proxy number_from_data(ScalarType dtype) {
    if (dtype == boolean) return graph_.add_number(Expr::apply(ExprKind::equal, {facts().add_symbol("u", {0, 1}), 1}));
    return graph_.add_number(facts().add_symbol(is_real(dtype) ? "zuf" : "u", {}));
  }

  /// `full` refuses a number that its dtype does not hold, where a cast would wrap around or overflow.
  static Expr representable(const Expr& number, ScalarType dtype) {
    if (!TracedGraph<>::is_literal(number)) return number;
    const double value = number.literal();
    if (dtype == boolean) return Expr::boolean(value != 0);
    if (!is_integral(dtype)) {
      const bool overflows = std::abs(value) > largest_finite(part_dtype(dtype));
      return overflows ? Expr::real(std::copysign(infinity, value)) : number.integer() ? number : Expr::real(value);
    }
    constexpr double least_too_large = 0x1p63;
    const std::int64_t whole =
        number.integer().value_or(std::abs(value) < least_too_large ? static_cast<std::int64_t>(value) : 0);
    const std::size_t spare_bits = 64 - 8 * element_size(dtype);
    const std::uint64_t raised = static_cast<std::uint64_t>(whole) << spare_bits;
    return is_unsigned(dtype) ? static_cast<std::int64_t>(raised >> spare_bits)
                              : static_cast<std::int64_t>(raised) >> spare_bits;
  }

  TraceContext<Deferred>* context_;
  TracedGraph<> graph_;
  std::unordered_map<const Value*, Proxy> proxies_;
  Device device_{.type = "cpu"};
  std::size_t inferring_ = 0;
  std::size_t depth_ = 0;
};

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
extern template class TracedCall<>;
extern template class Recorder<>;
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
