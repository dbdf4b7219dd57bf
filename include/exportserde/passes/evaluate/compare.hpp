// Comparing the results of a model with those of another, or with given ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/path_names.hpp"
#include "exportserde/passes/api.hpp"
#include "exportserde/passes/evaluate/first_difference.hpp"
#include "exportserde/passes/evaluate/inputs.hpp"
#include "exportserde/passes/evaluate/nudging.hpp"
#include "exportserde/passes/evaluate/rounding.hpp"
#include "exportserde/passes/evaluate/selections.hpp"
#include "exportserde/tensor/cast.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace detail {

/// `inputs`, with each float in the dtype that the model takes.
template <class = void>
Dict<Tensor> in_dtypes_of(const ResolvedModel& model, Dict<Tensor> inputs) {
  for (const Port& port : model.inputs()) {
    Tensor* tensor = port.value != nullptr ? inputs.find(port.name) : nullptr;
    if (tensor != nullptr && is_float(*port.value) && is_real(tensor->dtype))
      *tensor = to_dtype(*tensor, port.value->dtype);
  }
  return inputs;
}

/// The outputs that are tensors or numbers, and then the updates. That is also their order in an ONNX model.
template <class = void>
std::vector<std::pair<std::string, Tensor>> results_in_order(const Evaluation& evaluation, const ResolvedModel& model) {
  std::vector<std::pair<std::string, Tensor>> all;
  for (const Port& port : model.outputs()) {
    const Argument& literal = *port.argument;
    if (port.value != nullptr) all.emplace_back(port.name, evaluation.outputs.at(port.name));
    if (literal.is(as_int)) all.emplace_back("", as_scalar(literal.get(as_int)));
    if (literal.is(as_float)) all.emplace_back("", as_scalar(Expr::real(literal.get(as_float))));
    if (literal.is(as_bool)) all.emplace_back("", as_scalar(Expr::boolean(literal.get(as_bool))));
  }
  for (const auto& [name, tensor] : evaluation.updates) all.emplace_back(name, tensor);
  return all;
}

template <class = void>
bool has_halves(const Model& model) {
  bool has = false;
  for_each_graph(model.program.graph_module.graph, [&](const Graph& graph) {
    for (const auto& item : graph.tensor_values) has = has || is_half(item.second.dtype);
  });
  return has;
}

/// The results of one model on some inputs, with which others are compared.
template <class Deferred>
class Reference {
 public:
  /// For each result in order, its counterpart if it has one.
  using Found = std::vector<std::optional<Tensor>>;

  Reference(const Model& model, const Dict<Tensor>& inputs, const EvaluateOptions& options)
      : model_(resolve(model, options.signatures)),
        options_(&options),
        inputs_(in_dtypes_of(model_, inputs)),
        evaluation_(evaluate<Deferred>(model, inputs_, options)),
        results_(results_in_order(evaluation_, model_)) {
    for (const Port& port : model_.outputs()) {
      if (port.value != nullptr || is_any(*port.argument, as_int, as_float, as_bool))
        aliases_.push_back(output_alias(port.path));
    }
  }

  [[nodiscard]] Found results_of(const Model& model) const {
    const ResolvedModel other = resolve(model, options_->signatures);
    if (other.outputs().size() < model_.outputs().size())
      fail(ErrorCode::invalid_argument, {"the second model has fewer outputs than the first"});
    const Evaluation evaluation = evaluate<Deferred>(model, in_dtypes_of(other, inputs_), *options_);
    Found found;
    const auto theirs = results_in_order(evaluation, other);
    for (std::size_t i = 0; i < output_count(); ++i)
      found.push_back(i < theirs.size() ? std::optional(theirs[i].second) : std::nullopt);
    for (const auto& item : evaluation_.updates) found.push_back(copy_of(evaluation.updates.find(item.first)));
    return found;
  }

  /// Throws if a result is missing. A literal need not be given.
  [[nodiscard]] Found results_in(const Dict<Tensor>& given) const {
    Found found;
    for (const auto& [name, tensor] : results_) {
      std::string key = given.contains("0")             ? concat({found.size()})
                        : found.size() < output_count() ? name
                                                        : name + "_updated";
      if (!key.empty() && !given.contains(key) && given.contains(alias_of(found.size()))) key = alias_of(found.size());
      if (!key.empty() && !given.contains(key))
        fail(ErrorCode::invalid_argument, {"the results lack ", quote(key)},
             {{"all_values", "true", "set all_values to judge only what is given"}});
      found.emplace_back(key.empty() ? tensor : given.at(key));
    }
    return found;
  }

  /// With a tolerance, indices may change places as long as the scores that they pick agree within it.
  [[nodiscard]] CheckResult compared_with(const Found& found, std::optional<double> tolerance) const {
    CheckResult result{.tolerance = tolerance.value_or(0)};
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const auto& [name, tensor] = results_[i];
      ResultDifference difference =
          found[i] ? difference_of(name, tensor, *found[i]) : ResultDifference{name, infinity, infinity};
      difference.alias = alias_of(i);
      const bool differs_in_places =
          difference.relative != 0 && difference.absolute != infinity && !is_real(tensor.dtype) && i < output_count();
      if (tolerance && differs_in_places && is_reordering(name, tensor, *found[i], *tolerance)) {
        result.warnings.push_back(concat({"in ", quote(name), ", indices of nearly equal scores have changed places"}));
        continue;
      }
      result.each.push_back(difference);
      if (difference.relative > result.difference.relative) result.difference = difference;
    }
    return result;
  }

  /// Judges each value that is given by its name. An output may go by its alias, and an update has its usual key.
  /// The options must have asked for all values.
  [[nodiscard]] CheckResult values_compared_with(const Dict<Tensor>& given, double tolerance) const {
    CheckResult result{.tolerance = tolerance};
    const Model inlined = without_grad_mode();
    const ResolvedModel view = resolve(inlined, options_->signatures);
    NameSet judged;
    for (std::size_t i = 0; i < aliases_.size(); ++i) {
      const std::string& alias = aliases_[i];
      if (alias == results_[i].first || !given.contains(alias) || view.graph().find(alias) == nullptr) continue;
      judged.insert(alias);
      result.warnings.push_back(
          concat({quote(alias), " is not judged, since it is both the name of a value and the alias of ",
                  quote(results_[i].first)}));
    }
    const auto judge = [&](const std::string& key, const std::string& name, const Tensor& ours) {
      if (!given.contains(key) || !judged.insert(key)) return;
      const ResultDifference& found = result.each.emplace_back(difference_but_for_fills(name, ours, given.at(key)));
      if (found.relative > result.difference.relative) result.difference = found;
      const Value* value = view.graph().find(name);
      if (!result.first && found.relative > tolerance && value != nullptr && value->producer != nullptr)
        result.first = located(*value, found);
    };
    for (const auto& [name, tensor] : evaluation_.values) {
      const Tensor* output = evaluation_.outputs.find(name);
      judge(name, name, output != nullptr ? *output : tensor);
    }
    for (std::size_t i = 0; const auto& [name, tensor] : results_) {
      for (const std::string& key : {i < output_count() ? name : name + "_updated", alias_of(i)})
        judge(key, name, tensor);
      ++i;
    }
    if (result.each.empty())
      fail(ErrorCode::invalid_argument, {"none of the results has the name of a value of the model"});
    for (const auto& item : given) {
      if (!judged.contains(item.first))
        result.warnings.push_back(concat({"the model has no value ", quote(item.first)}));
    }
    return result;
  }

  /// Where the values of another computation start to differ, on the way to the results that have failed.
  [[nodiscard]] std::optional<FirstDifference> first_difference(const Dict<Tensor>& theirs,
                                                                const CheckResult& found) const {
    const Model inlined = without_grad_mode();
    const ResolvedModel view = resolve(inlined, options_->signatures);
    const Dict<Tensor> ours = all_values_of(model_.model());
    NameSet failed;
    for (const ResultDifference& each : found.each) {
      if (each.relative > found.tolerance) failed.insert(each.name);
    }
    std::vector<bool> reached(view.graph().values().size());
    for (std::size_t i = 0; const Port& output : view.outputs()) {
      if (failed.contains(model_.outputs()[i++].name) && output.value != nullptr) reached[output.value->index] = true;
    }
    for (const Mutation& mutation : view.mutations()) reached[mutation.value->index] = true;
    const bool has_failed_update = std::any_of(evaluation_.updates.begin(), evaluation_.updates.end(),
                                               [&](const auto& item) { return failed.contains(item.first); });
    for (const Call& call : has_failed_update ? view.calls() : std::span<const Call>()) {
      if (call.signature != nullptr && call.signature->is_mutating() && !call.results.empty() &&
          call.results[0] != nullptr)
        reached[call.results[0]->index] = true;
    }
    // An infinity comes from an infinity, and not from whichever small value has lost its digits before.
    const double tolerance =
        found.difference.absolute == infinity ? (std::numeric_limits<double>::max)() : found.tolerance;
    return first_behind(view.graph(), reached, tolerance, [&](const Value& value) {
      const Tensor* a = ours.find(value.name);
      const Tensor* b = theirs.find(value.name);
      const bool has_both = a != nullptr && b != nullptr && (a->sizes == b->sizes || value.is_output);
      return has_both ? std::optional(difference_but_for_fills(value.name, *a, *b)) : std::nullopt;
    });
  }

  [[nodiscard]] Dict<Tensor> all_values_of(const Model& model) const {
    EvaluateOptions options = *options_;
    options.all_values = true;
    return evaluate<Deferred>(model, in_dtypes_of(resolve(model, options.signatures), inputs_), options).values;
  }

 private:
  /// The model whose top graph has `Evaluation::values`.
  [[nodiscard]] Model without_grad_mode() const {
    Model inlined = model_.model();
    inline_grad_mode(inlined);
    return inlined;
  }

  /// Of one of the results; empty for an update.
  [[nodiscard]] std::string alias_of(std::size_t result) const {
    return result < aliases_.size() ? aliases_[result] : "";
  }

  static std::optional<Tensor> copy_of(const Tensor* tensor) {
    return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
  }

  [[nodiscard]] std::size_t output_count() const { return results_.size() - evaluation_.updates.size(); }

  /// What is only computed from indices, such as the class of a detection, passes if the model also returns the scores
  /// that they pick, since those are compared themselves.
  [[nodiscard]] bool is_reordering(const std::string& name, const Tensor& ours, const Tensor& theirs,
                                   double tolerance) const {
    const Value* output = model_.graph().find(name);
    const Choice selection = output != nullptr ? selection_behind(*output) : Choice();
    if (selection.call == nullptr) return false;
    if (!selection.is_direct) {
      const Value* best = selection.call->results[0];
      return is_float(*best) && best->is_used();
    }
    Model with_scores = model_.model();
    add_outputs(with_scores, {std::string((*selection.call)[0].value().name)}, options_->signatures);
    const Evaluation more = evaluate<Deferred>(with_scores, inputs_, *options_);
    const ResolvedModel resolved = resolve(with_scores, options_->signatures);
    const Tensor& scores = more.outputs.at(resolved.outputs().back().name);
    const std::optional<Tensor> a = picked_scores(*selection.call, scores, ours);
    const std::optional<Tensor> b = picked_scores(*selection.call, scores, theirs);
    return a && b && difference_of(name, *a, *b).relative <= tolerance;
  }

  ResolvedModel model_;
  const EvaluateOptions* options_;
  Dict<Tensor> inputs_;
  Evaluation evaluation_;
  std::vector<std::pair<std::string, Tensor>> results_;
  std::vector<std::string> aliases_;
};

/// Whether some element is finite and not zero. The first few usually tell, so the rest are not converted.
template <class = void>
bool has_signal(const Tensor& tensor) {
  const Tensor real = is_complex(tensor.dtype) ? compute::in_parts(tensor) : tensor;
  const std::size_t most = element_size(real.dtype) << 16U;
  bool is_found = false;
  for_each_block(real, {}, [&](ByteView block) {
    for (std::size_t at = 0; !is_found && at < block.size(); at += most) {
      const std::vector<double> batch = numbers_in(real.dtype, block.subspan(at, (std::min)(most, block.size() - at)));
      is_found = ranges::any_of(batch, [](double each) { return each != 0 && std::isfinite(each); });
    }
  });
  return is_found;
}

/// Zeros, as `sanitize` leaves them, hide most faults, and so do NaNs.
template <class = void>
Dict<Tensor> usable_examples(const Model& model) {
  const Dict<Tensor> examples = example_tensors(model);
  const auto is_blank = [](const auto& item) { return item.second.sizes.empty() || !has_signal(item.second); };
  const auto has_axes = [](const auto& item) { return !item.second.sizes.empty(); };
  if (std::any_of(examples.begin(), examples.end(), has_axes) &&
      std::all_of(examples.begin(), examples.end(), is_blank))
    fail(ErrorCode::invalid_argument, {"the example inputs are all zeros or not finite"},
         {{"inputs", "", "give it inputs"}});
  return examples;
}

/// Examples are often noise, such as a random cache of keys, at which a model magnifies any rounding. Says so if it
/// does so in each result that has failed.
template <class Deferred>
std::string unfairness(const Reference<Deferred>& reference, const Model& model, const CheckResult& found,
                       const Advice& advice) {
  constexpr double most_magnified = 16;
  Dict<double> moves;
  for (const ResultDifference& each : reference.compared_with(reference.results_of(nudged(model)), {}).each)
    moves[each.name] = each.relative;
  for (const ResultDifference& each : found.each) {
    if (each.relative > found.tolerance && moves[each.name] <= most_magnified * nudge) return {};
  }
  const std::string& name = found.difference.name;
  const std::vector<Remedy> remedies{{"inputs", "", "give it inputs"}};
  return advised(concat({"the example inputs are no fair test, since moving each weight by 0.1 % already moves ",
                         quote(name), " by ", static_cast<int>(100 * (std::min)(moves[name], 1.0)), " %"}),
                 remedies, advice);
}

/// `with_examples` is the model whose examples serve. An error is an obstacle unless it is a fault of the changed model
/// or of what the caller has given.
template <class Deferred>
CheckResult checked(const Model& original, const Model& with_examples, const CheckOptions& options, bool is_rough,
                    FunctionRef<CheckResult(const Reference<Deferred>&, double tolerance)> judge) {
  std::optional<Reference<Deferred>> reference;
  try {
    reference.emplace(original, options.inputs.empty() ? usable_examples(with_examples) : options.inputs,
                      options.evaluation);
    double usual = is_rough || has_halves(original) ? 0.05 : 0.001;
    if (options.quantized_to) usual = options.quantized_to == 4 ? 0.75 : 0.15;
    CheckResult result = judge(*reference, options.tolerance.value_or(usual));
    if (options.quantized_to && options.inputs.empty() && !options.tolerance && !result.passes() &&
        result.difference.absolute != infinity)
      result.obstacle = unfairness(*reference, original, result, options.evaluation.advice);
    return result;
  } catch (const Error& error) {
    const bool is_beyond_us = error.code() == ErrorCode::limit || error.code() == ErrorCode::unsupported;
    const bool is_of_examples = !reference && options.inputs.empty() && error.code() == ErrorCode::invalid_argument;
    if (!is_beyond_us && !is_of_examples) throw;
    return {.obstacle = advised(error.cause(), error.remedies(), options.evaluation.advice)};
  }
}

}  // namespace detail

template <class Deferred>
ResultDifference compare_results(const Model& first, const Model& second, const Dict<Tensor>& inputs,
                                 const EvaluateOptions& options) {
  const detail::Reference<Deferred> reference(first, inputs.empty() ? example_tensors(first) : inputs, options);
  return reference.compared_with(reference.results_of(second), {}).difference;
}

template <class Deferred>
CheckResult check_results(const Model& original, const Model& changed, const CheckOptions& options) {
  const auto judge = [&](const detail::Reference<Deferred>& reference, double tolerance) {
    std::optional<Model> rounding;
    if (options.rounds_activations)
      rounding = detail::with_rounded_activations<Deferred>(changed, options.evaluation.signatures);
    const Model& second = rounding ? *rounding : changed;
    CheckResult result = reference.compared_with(reference.results_of(second), tolerance);
    try {
      if (!result.passes()) result.first = reference.first_difference(reference.all_values_of(second), result);
    } catch (const Error& error) {  // All values at once may be beyond the limits, which must not hide the verdict.
      result.warnings.push_back("the first difference is not known: " + error.text(options.evaluation.advice));
    }
    return result;
  };
  // The changed model has no examples if they no longer fit, and else may have them in a narrower dtype.
  const Model& with_examples = original.example_inputs && changed.example_inputs ? original : changed;
  return detail::checked<Deferred>(original, with_examples, options, options.in_16_bits || detail::has_halves(changed),
                                   judge);
}

template <class Deferred>
CheckResult check_results(const Model& original, const Dict<Tensor>& results, const CheckOptions& options) {
  const auto judge = [&](const detail::Reference<Deferred>& reference, double tolerance) {
    return options.evaluation.all_values ? reference.values_compared_with(results, tolerance)
                                         : reference.compared_with(reference.results_in(results), tolerance);
  };
  return detail::checked<Deferred>(original, original, options, options.in_16_bits, judge);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
