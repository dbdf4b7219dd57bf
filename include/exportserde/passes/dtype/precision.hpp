// Which calls `change_dtype` may run in the new dtype, and which weights it may store so.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/autocast.hpp"
#include "exportserde/ops/extremes.hpp"
#include "exportserde/passes/dtype/products.hpp"
#include "exportserde/tensor/cast.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

enum class Precision : std::uint8_t {
  original,  ///< Nothing is known of it, or it depends on the bits. It gets its operands in their old dtypes.
  wide,      ///< As the author had it, or wider.
  exact,     ///< It rounds nothing, and so has the new dtype if all its operands have.
  narrow,    ///< A product that runs in the new dtype.
};

/// Whether `change_dtype` is concerned with a value.
inline bool is_plain_float(const Value* value) { return value != nullptr && is_float(*value); }

template <class = void>
class PrecisionPlan {
 public:
  PrecisionPlan(const ResolvedModel& model, ScalarType dtype) : dtype_(dtype) {
    for (const Mutation& mutation : model.mutations()) written_.insert(mutation.target);
    add(model.graph());
  }

  [[nodiscard]] ScalarType dtype() const { return dtype_; }
  [[nodiscard]] Precision of(const Call& call) const { return calls_.at(&call); }

  /// What becomes of a dtype outside the products. The other kind of 16 bits is widened, since few runtimes have both.
  [[nodiscard]] ScalarType wide(ScalarType old) const {
    return dtype_ != float32 && (old == float64 || old == dtype_) ? old : float32;
  }

  /// Whether only narrow products and lookups read a weight, and the model does not write to it.
  [[nodiscard]] bool may_store_narrow(const Value& weight) const {
    int visits_left = most_visits;
    return weight.dtype != float64 && !written_.contains(&weight) && is_rounded_anyway(weight, visits_left);
  }

  /// Whether a weight has no element that is too large for the new dtype, and is no matrix that is too small.
  bool fits(const Weight& weight) {
    const auto [item, is_new] = fits_.try_emplace(&weight, true);
    if (is_new && weight.tensor != nullptr && weight.tensor->has_data() && weight.value->dtype != dtype_)
      item->second = survives_cast(*weight.tensor, dtype_) &&
                     (dtype_ != ScalarType::HALF || !matrix_vanishes_in_half(*weight.tensor));
    return item->second;
  }

  /// The weights for whose sake a product is not narrow.
  [[nodiscard]] const std::vector<const Weight*>& too_large() const { return too_large_; }

 private:
  static constexpr int most_visits = 4096;
  static constexpr int most_steps = 8;
  static constexpr double largest_rounded_bias = 8;
  static constexpr double highest_fill = -1e4;

  void add(const ResolvedGraph& graph) {
    for (const Call& call : graph.calls()) {
      calls_[&call] = precision_of(call);
      for (const Operand& operand : call.arguments) {
        if (operand.subgraph == nullptr || !is_control_flow(call.op)) continue;
        link(call, *operand.subgraph);
        add(*operand.subgraph);
      }
    }
  }

  /// Notes the inputs of a body that are an operand of its call, or a row of one, throughout.
  void link(const Call& call, const ResolvedGraph& body) {
    const std::size_t carried = call.op == "higher_order.while_loop" ? 2 : call.op == "higher_order.scan" ? 1 : 0;
    for (std::size_t i = 0, next = 0; i < call.arguments.size(); ++i) {
      for (const Value* outer : is_subgraph_operand(*call.node, i) ? call[i].values : std::vector<const Value*>()) {
        const Value* inner = next < body.inputs().size() ? body.inputs()[next] : nullptr;
        ++next;
        if (outer == nullptr || inner == nullptr) continue;
        inner_[{&call, outer}].push_back(i != carried ? inner : nullptr);
        if (i != carried) outer_[inner] = outer;
      }
    }
  }

  Precision precision_of(const Call& call) {
    if (is_control_flow(call.op) || is_listed(call.op,
                                              "torchao.choose_qparams_affine.default torchao.quantize_affine.default "
                                              "torchao.dequantize_affine.default"))
      return Precision::wide;
    if (reads_bits(call) || (dtype_ != float32 && only_rounds(call))) return Precision::original;
    if (is_product(call)) return may_be_narrow(call) ? Precision::narrow : Precision::wide;
    return rounds_nothing(call) ? Precision::exact : Precision::wide;
  }

  static bool reads_bits(const Call& call) {
    const auto is_exotic = [](const Value* value) {
      return value != nullptr && (is_complex(value->dtype) || is_float8(value->dtype));
    };
    const auto has_exotic = [&](const Operand& operand) { return ranges::any_of(operand.values, is_exotic); };
    const Operand* out_dtype = call.find("out_dtype");
    return call.signature == nullptr || !(call.op.starts_with("aten.") || is_product(call)) ||
           ranges::any_of(call.arguments, has_exotic) || ranges::any_of(call.results, is_exotic) ||
           call.op.ends_with("view.dtype") || call.op.ends_with("view_copy.dtype") ||
           (out_dtype != nullptr && !out_dtype->is_none()) || call.op.find("quantize") != std::string_view::npos ||
           is_call_of(&call, "nextafter frexp");
  }

  /// Whether it is the first cast of `x.half().float()`, which is there to round.
  static bool only_rounds(const Call& call) {
    const auto widens = [](const Call* user) { return is_cast_call(*user) && element_size(user->out().dtype) > 2; };
    return is_cast_call(call) && is_half(call.out().dtype) && !call.out().is_output &&
           ranges::all_of(call.out().users, widens);
  }

  /// Both kinds of 16 bits hold the integers up to 256.
  static bool rounds_nothing(const Call& call) {
    const auto is_short = [&](const Operand& operand) {
      if (!is_listed(operand.name, "input max max_val min min_val other self source src tensors value values") ||
          operand.is_none())
        return true;
      if (!is_any(*operand.argument, as_int, as_float))
        return !operand.values.empty() && ranges::all_of(operand.values, is_plain_float);
      const double number = std::abs(operand.as<double>());
      return number == infinity || (number <= 256 && number == std::floor(number));
    };
    const bool picks = is_call_of(
        &call,
        "abs clamp hardtanh max_pool1d max_pool2d max_pool2d_with_indices max_pool3d maximum minimum neg relu relu6");
    const bool has_double = !call.results.empty() && call.results[0] != nullptr && call.out().dtype == float64;
    return op_stem(call.op).starts_with("sym_") ||
           ((picks || is_move(call)) && !has_double && ranges::all_of(call.arguments, is_short));
  }

  bool may_be_narrow(const Call& product) {
    if (dtype_ == float32 || product.out().dtype == dtype_) return is_float(product.out());
    if (!is_float(product.out()) || product.out().dtype == float64 || keeps_dtype(*product.node) ||
        !sums_terms(product) || gives_decomposed_scores(product))
      return false;
    // The error of a large number in a mask, such as ALiBi's, goes into an exponent. That of a fill does not matter.
    const bool is_attention = product.find("attn_mask") != nullptr;
    const auto is_in_range = [&](double number) {
      const bool loses_digits = is_attention && std::abs(number) > largest_rounded_bias && number > highest_fill;
      return (std::abs(number) <= largest_finite(dtype_) && !loses_digits) || !std::isfinite(number);
    };
    const auto is_narrow_already = [&](const Value& value) {
      return !(is_attention && outermost(value).weight != nullptr && value.dtype != dtype_) && has_known_range(value);
    };
    return ranges::all_of(product.arguments, [&](const Operand& operand) {
      return ranges::all_of(operand.values, [&](const Value* value) {
        if (!is_plain_float(value)) return true;
        return is_addend(product, operand) ? ElementProver<>(is_in_range, is_narrow_already).all_of(*value)
                                           : may_round(*value, most_steps);
      });
    });
  }

  bool has_known_range(const Value& value) {
    const Value& source = outermost(value);
    if (source.weight != nullptr) return is_float(source) && !written_.contains(&source) && is_small(*source.weight);
    return value.dtype == dtype_ || (value.producer != nullptr && of(*value.producer) == Precision::narrow);
  }

  bool is_small(const Weight& weight) {
    const bool is_new = !fits_.contains(&weight);
    if (!fits(weight) && is_new) too_large_.push_back(&weight);
    return fits(weight);
  }

  /// Whether a factor is no weight or fill that would overflow, and is not cast up from integers or fewer bits. It
  /// may have been scaled since.
  bool may_round(const Value& factor, int steps) {
    const Value& value = outermost(factor);
    if (value.weight != nullptr) return !is_float(value) || is_small(*value.weight);
    const Call* call = value.producer;
    if (call == nullptr || steps == 0) return true;
    if (is_cast_call(*call)) {
      const Value& source = (*call)[0].value();
      if (source.dtype != boolean && (!is_float(source) || element_size(source.dtype) < element_size(value.dtype)))
        return false;
    }
    if (is_call_of(call, "sub") && (*call)[0].is_tensor() && (*call)[0].value().producer != nullptr &&
        is_cast_call(*(*call)[0].value().producer))
      return may_round((*call)[0].value(), steps - 1);  // Integers less their zero point.
    const auto is_number = [](const Operand& each) { return !each.is_tensor() || product(each.value().shape) == 1; };
    for (std::size_t i = 0; i < 2 && is_call_of(call, "div mul"); ++i) {
      if ((*call)[i].is_tensor() && is_number((*call)[1 - i])) return may_round((*call)[i].value(), steps - 1);
    }
    const std::vector<const Operand*> sources = is_move(*call) ? moved_operands(*call) : std::vector<const Operand*>();
    return ranges::all_of(sources, [&](const Operand* operand) {
      if (operand->argument->is(as_float)) return !(std::abs(operand->as<double>()) > largest_finite(dtype_));
      const int rest = operand->values.size() + sources.size() > 2 ? (std::min)(steps - 1, 2) : steps - 1;
      return ranges::all_of(operand->values,
                            [&](const Value* each) { return each == nullptr || may_round(*each, rest); });
    });
  }

  [[nodiscard]] const Value& outermost(const Value& value) const {
    const auto outer = outer_.find(&value);
    return outer != outer_.end() ? outermost(*outer->second) : value;
  }

  /// Recurrent layers and bags of embeddings compute in the wide dtype, but their weights are matrices like any other.
  bool is_rounded_anyway(const Value& value, int& visits_left) const {
    const auto all_are = [&](const std::vector<const Value*>& values) {
      return ranges::all_of(values, [&](const Value* each) {
        return each != nullptr && (!is_float(*each) || is_rounded_anyway(*each, visits_left));
      });
    };
    const auto is_in = [&](const Call& user, std::string_view names) {
      return ranges::any_of(user.arguments, [&](const Operand& operand) {
        return is_listed(operand.name, names) && position_of(operand.values, &value) != operand.values.size();
      });
    };
    return !value.is_output && visits_left-- > 0 && ranges::all_of(value.users, [&](const Call* user) {
      if (const auto inner = inner_.find({user, &value}); inner != inner_.end()) return all_are(inner->second);
      if (is_call_of(user, "_embedding_bag _embedding_bag_forward_only embedding embedding_bag"))
        return is_in(*user, "weight");
      if (is_call_of(user, "gru gru_cell lstm lstm_cell rnn_relu rnn_tanh"))
        return !keeps_dtype(*user->node) && is_in(*user, "params w_hh w_ih");
      const bool passes_on =
          of(*user) != Precision::original && (is_move(*user) || op_stem(user->op).starts_with("sym_"));
      return of(*user) == Precision::narrow || (passes_on && all_are(user->results));
    });
  }

  ScalarType dtype_;
  std::map<const Call*, Precision> calls_;
  std::set<const Value*> written_;
  std::map<const Weight*, bool> fits_;
  std::vector<const Weight*> too_large_;
  std::map<const Value*, const Value*> outer_;                                       ///< By an input of a body.
  std::map<std::pair<const Call*, const Value*>, std::vector<const Value*>> inner_;  ///< Null for one that is carried.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
