// What lowering does with each call: it is decomposed, kept whole, or left as it is.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/decompose/all.hpp"
#include "exportserde/edit/context.hpp"
#include "exportserde/graph/accepted_ranges.hpp"
#include "exportserde/graph/autocast.hpp"
#include "exportserde/passes/lower/vmap.hpp"
#include "exportserde/schema/executorch.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// What `lower` and the exporter to ONNX each want.
template <class Deferred = void>
struct LoweringGoal {
  Audience audience = Audience::pytorch;

  /// Whether the calls of an operator are wanted even without a formula. One that has a formula is asked of `keeps`.
  std::function<bool(std::string_view op)> takes{};
  /// Whether they are wanted exactly as they are written, formula or not.
  std::function<bool(std::string_view op)> takes_verbatim{};
  std::function<bool(const TracedCall<Deferred>& call, std::string_view op)> keeps{};
  /// Is asked of each call before any decomposition, and may replace it.
  Formula pattern{};
  /// Further calls that are wanted exactly as they are written.
  std::set<const Call*> verbatim{};
};

struct Lowered {
  GraphModule module;
  Dict<RangeConstraint> ranges;
  std::vector<LeftCall> left;

  template <class = void>
  std::vector<LeftCall> move_into(ExportedProgram& program) && {
    program.graph_module = std::move(module);
    program.range_constraints = std::move(ranges);
    return std::move(left);
  }
};

/// The calls that a lowered program keeps from ExecuTorch's dialects become those of PyTorch's own.
template <class = void>
void use_aten_dialect(ExportedProgram& program) {
  program.verifiers = {"TRAINING"};
  for_each_graph(program.graph_module.graph, [](Graph& graph) {
    for (Node& node : graph.nodes) {
      if (node.target.starts_with("executorch.exir.dialects."))
        node.target = target_of(std::string(op_name(node.target)));
    }
  });
}

template <class Deferred = void>
class Lowerer {
 public:
  /// `source` must have `Form::inlined`. If a `vmap` cannot be taken out, all of them stay.
  static Lowered run(const ResolvedModel& source, PassContext& pass, const LoweringGoal<Deferred>& goal) {
    Lowerer first(source, pass, goal, {});
    try {
      return first.lowered();
    } catch (const Error& error) {
      if (!first.is_in_vmap_) throw;
      return Lowerer(source, pass, goal, error.message()).lowered();
    }
  }

 private:
  using C = TracedCall<Deferred>;

  static constexpr std::string_view subclass_reason = "it takes a tensor subclass, whose meaning only PyTorch knows";

  Lowerer(const ResolvedModel& source, PassContext& pass, const LoweringGoal<Deferred>& goal,
          std::optional<std::string> vmap_obstacle)
      : source_(&source),
        pass_(&pass),
        goal_(&goal),
        vmap_obstacle_(std::move(vmap_obstacle)),
        context_{.formulas = &formulas::builtin_formulas<Deferred>(),
                 .signatures = &pass.signatures,
                 .budget = &pass.budget,
                 .facts = SizeFacts<>(accepted_ranges(source))} {
    context_.keeps = [&goal](const C& call, std::string_view op) {
      return !is_core(call.signature().op) && goal.keeps(call, op);
    };
    context_.tracks_strides = goal.audience == Audience::pytorch;
    context_.asserts = goal.audience != Audience::results;
    context_.checks_indices = goal.audience == Audience::exporter;
    // `torch.export.unflatten` lets no further value pass into a module whose signature is kept.
    context_.merges_views = context_.tracks_strides && preserved_names(source.model().program.graph_module).empty();
    for (const Port& input : source.inputs()) {
      if (input.value != nullptr && must_not_be_negative(*input.value)) counts_.insert(input.value);
    }
  }

  static bool is_core(std::string_view op) { return Core<C>::instance().find(op) != nullptr; }

  Lowered lowered() {
    Lowered all{Rewriter<Deferred>::run(*source_, *pass_, context_, goal_->audience,
                                        [&](const Call& call, Rewriter<Deferred>& rewriter) { step(call, rewriter); }),
                source_->model().program.range_constraints, std::move(context_.left)};
    add_new_ranges(all.module.graph, context_.facts, all.ranges);
    for_each_graph(all.module.graph, [](Graph& graph) {
      for (Node& node : graph.nodes) node.metadata.erase(autocast_key);
    });
    return all;
  }

  void step(const Call& call, Rewriter<Deferred>& rewriter) {
    if (!vmap_obstacle_ && unbatcher_.is_concerned(call)) {
      is_in_vmap_ = true;
      unbatcher_.rewrite(call, rewriter);
      is_in_vmap_ = false;
      return;
    }
    if (goal_->takes_verbatim(call.op) || goal_->verbatim.contains(&call)) return copy(call, rewriter, {});
    rule_out_negatives(call, rewriter.tracer());
    if (replace_by_pattern(call, rewriter)) return;
    if (goal_->audience == Audience::pytorch && takes_subclass(call))
      return rewriter.copy(call, goal_->takes(call.op) ? std::nullopt : std::optional<std::string>(subclass_reason));
    std::string reason = vmap_obstacle_ && Unbatcher<Deferred>::is_vmap_step(call.op) ? *vmap_obstacle_ : "";
    bool is_done = false;
    if (Recorder<Deferred>::attempt([&] { is_done = rewrite(call, rewriter); }, &reason) && is_done) return;
    rewriter.start_over();
    const bool is_wanted = reason.empty() && (goal_->takes(call.op) || is_structural(call));
    copy(call, rewriter, is_wanted ? std::nullopt : std::optional(reason));
  }

  /// At the first user of each integer input.
  void rule_out_negatives(const Call& call, Recorder<Deferred>& tracer) {
    for (const Operand& operand : call.arguments) {
      for (const Value* value : operand.values) {
        if (context_.asserts && value != nullptr && counts_.erase(value) != 0)
          tracer.graph().add_assertion(Expr::apply(ExprKind::greater_equal, {value->expr, 0}),
                                       "export has taken this integer for a size");
      }
    }
  }

  bool replace_by_pattern(const Call& call, Rewriter<Deferred>& rewriter) {
    if (!goal_->pattern || is_under_autocast(*call.node)) return false;
    Proxies results;
    const bool has_worked = Recorder<Deferred>::attempt([&] {
      results = goal_->pattern(call, rewriter.tracer());
      if (!results.empty()) rewriter.replace(call, results);
    });
    if (!has_worked) rewriter.start_over();
    return has_worked && !results.empty();
  }

  /// A subclass may give an operator any meaning, and need not know the ones that it would be decomposed into.
  static bool takes_subclass(const Call& call) {
    const auto is_subclass = [](const Value* value) {
      return value->weight != nullptr && value->weight->tensor != nullptr && value->weight->tensor->pickled;
    };
    return call.signature != nullptr && ranges::any_of(tensor_operands(call), is_subclass);
  }

  /// Control flow and arithmetic on sizes are part of every lowered program.
  static bool is_structural(const Call& call) {
    const auto* rule = Core<C>::instance().find(call.op);
    return (rule != nullptr && *rule == nullptr) || is_size_arithmetic(call.op) || is_control_flow(call.op);
  }

  /// Returns false if nothing is known of the operator.
  bool rewrite(const Call& call, Rewriter<Deferred>& rewriter) {
    Recorder<Deferred>& tracer = rewriter.tracer();
    if (const Formula* own = pass_->decompositions.find(call.op)) {
      const Proxies results = (*own)(call, tracer);
      if (!results.empty()) rewriter.replace(call, results);
      if (!results.empty()) return true;
    }
    if (is_higher_order(*call.node))
      return call.op == "higher_order.with_effects" && goal_->audience != Audience::pytorch &&
             drop_effect(call, rewriter);
    if (call.signature == nullptr) return rewrite_without_signature(call, rewriter);
    if (op_stem(call.op).starts_with("sym_") && call.results.size() == 1 && !is_core(call.op))
      return recompute(call, rewriter);
    if (context_.formulas->find(call.op) == nullptr) return false;
    if (depends_on_strides(call.op) && goal_->takes(call.op)) restore_layouts(call, tracer);
    with_autocast(call, tracer, [&] {
      Tracer::Arguments arguments;
      for (const Operand& operand : call.arguments) arguments.push_back(tracer.argument(operand));
      rewriter.replace(call, tracer.dispatch(call.op, arguments, &call));
    });
    return true;
  }

  /// The token only orders the effects. Those are dropped, unless they are assertions.
  static bool drop_effect(const Call& call, Rewriter<Deferred>& rewriter) {
    Recorder<Deferred>& tracer = rewriter.tracer();
    const std::string* target = call[1].argument->get_if(as_operator);
    if (target != nullptr && is_assertion(op_name(*target))) {
      Tracer::Arguments arguments;
      for (std::size_t i = 2; i < call.arguments.size(); ++i) {
        const bool is_keyword = call.node->inputs.at(i).kind == ArgumentKind::KEYWORD;
        arguments.push_back({is_keyword ? call[i].name : "", tracer.argument(call[i])});
      }
      tracer.dispatch(op_name(*target), arguments, nullptr);
    }
    rewriter.replace(call, {tracer[call[0]]});
    return true;
  }

  /// ExecuTorch's planned memory, its views, and its own arithmetic on sizes.
  bool rewrite_without_signature(const Call& call, Rewriter<Deferred>& rewriter) {
    Recorder<Deferred>& tracer = rewriter.tracer();
    if (call.op == allocation_target) {
      rewriter.replace(call, {tracer.full(call.out().shape, 0, call.out().dtype)});
    } else if (call.op == view_target || call.op == "executorch_prim.et_view.default") {
      rewriter.replace(call, {formulas::reshape(tracer[call[0]], call.out().shape)});
    } else if (pass_->signatures.find(call.op) != nullptr) {
      unsupported({"its arguments fit no known signature"});
    } else {
      return false;
    }
    return true;
  }

  /// A number such as `sym_numel` is worked out from the sizes that its expression has.
  static bool recompute(const Call& call, Rewriter<Deferred>& rewriter) {
    if (call.results[0] == nullptr) return true;
    rewriter.assign(call, {rewriter.tracer().graph().value_of(call.out().expr)});
    return true;
  }

  void copy(const Call& call, Rewriter<Deferred>& rewriter, const std::optional<std::string>& reason) {
    restore_layouts(call, rewriter.tracer());
    with_autocast(call, rewriter.tracer(), [&] { rewriter.copy(call, reason); });
  }

  static bool depends_on_strides(std::string_view op) {
    return !op.starts_with("aten.") || op_stem(op).starts_with("as_strided") ||
           is_kind(op_stem(op), OpKind::strict_view);
  }

  /// Formulas leave tensors in other layouts, and drop `contiguous`. A call that may notice gets what it had.
  void restore_layouts(const Call& call, Recorder<Deferred>& tracer) {
    if (!context_.tracks_strides || !depends_on_strides(call.op)) return;
    for (const Value* value : tensor_operands(call)) {
      if (value->meta->layout != Layout::Strided) continue;
      const Proxy now = tracer[*value];
      const TensorType wanted = tracer.recorded_type(*value);
      const bool was_copied = value->producer != nullptr && is_listed(op_stem(value->producer->op), "contiguous clone");
      const bool is_alike = match_strides(wanted.shape, strides_of(wanted), strides_of(now->type),
                                          tracer.facts().ranges()) == StrideMatch::same;
      const bool needs_offset = op_stem(call.op).starts_with("as_strided");
      if (is_alike && (!was_copied || now->name == value->name) && (!needs_offset || now->type.offset == wanted.offset))
        continue;
      const std::optional<Ints> order = dense_order(wanted.shape, strides_of(wanted), tracer.facts().ranges());
      if (needs_offset && (!order || wanted.offset != 0))
        unsupported({call.op, " (", call.name(), ") reads memory that lowering would lay out in another way"});
      tracer.bind(*value, formulas::packed_in_order(now, order.value_or(axes_between(0, wanted.rank()))));
    }
  }

  /// Under autocast, an operator casts its operands to the dtype of its result. That is made explicit while `work`
  /// runs.
  void with_autocast(const Call& call, Recorder<Deferred>& tracer, FunctionRef<void()> work) {
    const Value* result = call.results.empty() ? nullptr : call.results[0];
    if (!is_under_autocast(*call.node) || result == nullptr || !is_real(result->dtype) ||
        !call.op.starts_with("aten.") || !follows_autocast(call))
      return work();
    std::vector<std::pair<const Value*, Proxy>> before;
    for (const Value* value : tensor_operands(call)) {
      if (precise_dtype(value->dtype) != float32) continue;
      before.push_back({value, tracer[*value]});
      tracer.bind(*value, tracer.cast(before.back().second, result->dtype));
    }
    std::string reason;
    const bool has_worked = Recorder<Deferred>::attempt(work, &reason);
    for (const auto& [value, proxy] : ranges::reversed(before)) tracer.bind(*value, proxy);
    if (!has_worked) unsupported({reason});
  }

  /// Autocast narrows no elementwise operator and no normalization.
  static bool follows_autocast(const Call& call) {
    const Operand* dtype = call.find("dtype");
    if (call.signature == nullptr || (dtype != nullptr && !dtype->is_none()) || is_view(*call.signature)) return false;
    return !is_half(call.out().dtype) ||
           (!call.signature->is_pointwise && op_stem(call.op).find("norm") == std::string_view::npos);
  }

  const ResolvedModel* source_;
  PassContext* pass_;
  const LoweringGoal<Deferred>* goal_;
  std::optional<std::string> vmap_obstacle_;
  TraceContext<Deferred> context_;
  Unbatcher<Deferred> unbatcher_;
  std::set<const Value*> counts_;  ///< The integer inputs that are yet to be asserted not to be negative.
  bool is_in_vmap_ = false;
};

#ifdef EXPORTSERDE_SEPARATE_COMPILATION
extern template class Lowerer<>;
#endif

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
