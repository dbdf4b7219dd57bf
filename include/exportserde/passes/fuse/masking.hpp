// The masks of attention that is written out, as the one mask that the fused operator adds to its scores.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/passes/fuse/scores.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion {

/// The inputs of the linear layers that a head comes from by moves alone.
template <class = void>
std::vector<const Value*> projected_from(const Value& head) {
  std::vector<const Value*> sources;
  const Value* value = &head;
  for (int step = 0; step < 2 * most_steps && value->producer != nullptr; ++step) {
    const Call& call = *value->producer;
    const std::size_t input = is_call_of(&call, "addmm") ? 1 : 0;
    const bool projects = is_call_of(&call, "addmm linear matmul mm");
    if (call.arguments.empty() || !call[input].is_tensor()) break;
    const bool has_one_source = projects || scaling_in(*value) || (is_move(call) && moved_operands(call).size() == 1);
    if (!has_one_source) break;
    value = &call[input].value();
    if (projects || !sources.empty()) sources.push_back(value);
  }
  return sources;
}

/// Whether two heads are linear in one tensor. A NaN or an infinity in a row of one is then in the other too.
template <class = void>
bool have_one_source(const Value& a, const Value& b) {
  const std::vector<const Value*> first = projected_from(a);
  const std::vector<const Value*> second = projected_from(b);
  return &a == &b || ranges::any_of(first, [&](const Value* each) { return ranges::count(second, each) != 0; });
}

template <class = void>
struct Masking {
  std::vector<ScoreStep> steps{};
  /// A fill hides a NaN among the scores, and an added mask does not. That makes no difference where the values have
  /// the NaN too, since a weight of 0 does not hide it there.
  bool keys_spoil_values = false;
  bool queries_spoil_values = false;

  /// A fill gives the same weight of 0 as an added mask, as long as it is far below any score. It must come after the
  /// scaling, and there may be only one that a score could alter. A key that some queries see cannot be cleared.
  [[nodiscard]] bool can_be_added() const {
    std::size_t fills = 0;
    double highest_fill = -infinity;
    for (const ScoreStep& step : steps) {
      if (step.mask == nullptr && step.number != 1 && highest_fill != -infinity) return false;
      if (!is_fill(step)) continue;
      if (!(step.number <= highest_usable_fill) || !(keys_spoil_values || is_of_keys(step))) return false;
      highest_fill = (std::max)(highest_fill, step.number);
      ++fills;
    }
    return fills <= 1 || highest_fill <= highest_absorbing_fill;
  }

  /// The narrowest dtype from `dtype` on that holds the masks.
  [[nodiscard]] ScalarType holding(ScalarType dtype) const {
    for (const ScoreStep& step : steps) {
      if (step.mask != nullptr && is_float(*step.mask)) dtype = promoted(dtype, exact_source(*step.mask).dtype);
      if (is_fill(step) && step.number != -infinity && step.number < -largest_finite(dtype))
        dtype = promoted(dtype, float32);
    }
    return dtype;
  }

  /// A row that is filled throughout weighs all values alike. With a query of zeros, the added mask does so too.
  [[nodiscard]] Proxy queries(Tracer& tracer, Proxy query) const {
    for (const ScoreStep& step : steps) {
      if (!is_fill(step) || step.number == -infinity || (step.number <= highest_absorbing_fill && queries_spoil_values))
        continue;
      const Proxy sees = tracer.call("aten.any.dim", {formulas::with_an_axis(unfilled(tracer, step)), -1, true});
      query = tracer.call("aten.where.ScalarOther", {sees, query, 0});
    }
    return query;
  }

  /// With zeros for the keys that no query sees.
  [[nodiscard]] Proxy keys(Tracer& tracer, Proxy key) const {
    for (const ScoreStep& step : steps) {
      if (is_fill(step) && !keys_spoil_values)
        key = tracer.call("aten.where.ScalarOther", {swap_axes(with_two_axes(unfilled(tracer, step)), -2, -1), key, 0});
    }
    return key;
  }

  /// What the steps make of scores that are all 0.
  [[nodiscard]] Proxy mask(Tracer& tracer, ScalarType dtype) const {
    const auto masks = ranges::count_if(steps, [](const ScoreStep& step) { return step.mask != nullptr; });
    Proxy sum;
    for (const ScoreStep& step : steps) {
      if (is_fill(step) && masks == 1 && step.number == -infinity) return with_two_axes(unfilled(tracer, step));
      if (is_fill(step)) {
        const Proxy before =
            sum ? sum : tracer.call("aten.new_zeros.default", {tracer[*step.mask], Shape(), {"dtype", dtype}});
        sum = tracer.call("aten.where.ScalarOther", {unfilled(tracer, step), before, step.number});
      } else if (step.mask != nullptr) {
        const Proxy added = formulas::cast(tracer[exact_source(*step.mask)], dtype);
        const Proxy scaled = step.number == 1 ? added : added * step.number;
        sum = sum ? sum + scaled : scaled;
      } else if (sum && step.number != 1) {
        sum = sum * step.number;
      }
    }
    return sum ? with_two_axes(sum) : sum;
  }

  /// What attention without a mask gets for one. With none, and with fewer keys than a vector register holds, PyTorch's
  /// kernel for the CPU gives 0 for a row of scores that are all NaN.
  [[nodiscard]] Proxy stand_in(Tracer& tracer, Proxy keys) const {
    constexpr std::int64_t widest_register = 16;
    if ((keys_spoil_values && queries_spoil_values) || keys.size(-2).integer() >= widest_register) return {};
    return tracer.call("aten.new_zeros.default", {keys, Shape{1, 1}});
  }

  /// The fused operator gives 0 for a row of `-inf`, where the softmax gives NaN.
  [[nodiscard]] Proxy with_nans(Tracer& tracer, Proxy attended, Proxy added) const {
    const auto is_finite = [](double number) { return number != -infinity; };
    const auto is_known = [](const Value&) { return false; };
    const auto masks = ranges::count_if(steps, [](const ScoreStep& step) { return step.mask != nullptr; });
    const auto leaves_a_key = [&](const ScoreStep& step) {
      if (is_fill(step)) return step.number != -infinity;
      return step.mask == nullptr
                 ? step.number <= 1
                 : masks == 1 && step.number <= 1 && ElementProver<>(is_finite, is_known).all_of(*step.mask);
    };
    if (!added || ranges::all_of(steps, leaves_a_key)) return attended;
    const Proxy is_seen = added.dtype() == boolean ? added : tracer.call("aten.ne.Scalar", {added, -infinity});
    return tracer.call("aten.where.ScalarOther", {tracer.call("aten.any.dim", {is_seen, -1, true}), attended,
                                                  std::numeric_limits<double>::quiet_NaN()});
  }

 private:
  static constexpr double highest_usable_fill = -1e8;
  /// In float32, adding a score to this leaves it as it is.
  static constexpr double highest_absorbing_fill = -1e30;

  static bool is_fill(const ScoreStep& step) { return step.mask != nullptr && step.kind != ScoreStep::Kind::add; }
  /// Whether a mask is the same for all queries.
  static bool is_of_keys(const ScoreStep& step) {
    return step.mask->shape.size() < 2 || step.mask->shape.end()[-2] == 1;
  }

  /// Whether each place keeps its score.
  static Proxy unfilled(Tracer& tracer, const ScoreStep& step) {
    const Proxy condition = tracer[*step.mask];
    return step.kind == ScoreStep::Kind::fill_unless ? condition : tracer.call("aten.logical_not.default", {condition});
  }

  static Proxy with_two_axes(Proxy mask) { return formulas::in_rank(mask, std::max<std::int64_t>(mask.rank(), 2)); }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::fusion
