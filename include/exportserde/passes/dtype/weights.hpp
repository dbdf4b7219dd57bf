// Storing the weights of a model in the dtypes that `change_dtype` has for them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/graph/storage_reads.hpp"
#include "exportserde/graph/ties.hpp"
#include "exportserde/passes/dtype/precision.hpp"
#include "exportserde/passes/prepared.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Tied weights get one dtype, and those of one storage and dtype go on sharing it.
template <class = void>
class WeightCaster {
 public:
  WeightCaster(Model& model, PrecisionPlan<>& plan, PassContext& context)
      : model_(&model), plan_(&plan), context_(&context) {}

  void run(const ResolvedModel& source) {
    for (const Weight* weight : plan_->too_large())
      warn(*weight, plan_->wide(weight->value->dtype),
           "since its values would overflow or vanish, and so are its products");
    Dict<std::vector<const Weight*>> ties;
    for (const Weight& weight : source.weights()) {
      const std::string key = weight.tensor != nullptr ? view_key(*weight.tensor) : "";
      if (is_plain_float(weight.value)) ties[key.empty() ? concat({":", weight.name}) : key].push_back(&weight);
    }
    for (const auto& item : ties) {
      const ScalarType dtype = dtype_for(item.second);
      for (const Weight* weight : item.second) cast(*weight, dtype);
    }
    const bool is_split = ranges::any_of(storages_, [](const auto& item) { return item.second.size() > 1; });
    if (is_split && !reaches_into_weights(model_->program.graph_module)) trim_storages(*model_, context_->limits);
  }

 private:
  ScalarType dtype_for(const std::vector<const Weight*>& tied) {
    const Weight& first = *tied[0];
    const ScalarType old = first.value->dtype;
    const auto may_be_narrow = [&](const Weight* each) { return plan_->may_store_narrow(*each->value); };
    const ScalarType dtype =
        ranges::all_of(tied, may_be_narrow) && plan_->fits(first) ? plan_->dtype() : plan_->wide(old);
    if (dtype == old || first.tensor == nullptr) return dtype;
    if (!first.tensor->pickled && (old != float64 || plan_->fits(first))) return dtype;
    warn(first, old, first.tensor->pickled ? "since only PyTorch can read it" : "since its values would overflow");
    return old;
  }

  void cast(const Weight& weight, ScalarType dtype) {
    model_->program.graph_module.graph.tensor_values.at(weight.value->name).dtype = dtype;
    Tensor* tensor = (is_in_state_dict(weight) ? model_->state_dict : model_->constants).find(weight.name);
    if (tensor == nullptr) return;
    const ScalarType old = std::exchange(tensor->dtype, dtype);
    if (old != weight.value->dtype)
      fail(ErrorCode::malformed,
           {quote(weight.name), " is ", to_string(old), ", not ", to_string(weight.value->dtype)});
    if (!tensor->has_data()) return;
    check_readable(*weight.tensor);
    const Blob storage = *tensor->storage;
    const auto [item, is_new] = storages_[{storage.id(), old}].try_emplace(dtype, storage);
    const Tensor whole{.dtype = old,
                       .sizes = {static_cast<std::int64_t>(storage.size() / element_size(old))},
                       .strides = {1},
                       .storage = storage};
    if (is_new && dtype != old) item->second = *cast_to(whole, dtype).storage;
    tensor->storage = item->second;
  }

  void warn(const Weight& weight, ScalarType dtype, std::string_view reason) {
    context_->warn({"the weight ", quote(weight.name), " is left in ", to_string(dtype), ", ", reason});
  }

  Model* model_;
  PrecisionPlan<>* plan_;
  PassContext* context_;
  /// By the old storage and dtype, and then by the new dtype.
  std::map<std::pair<std::uintptr_t, ScalarType>, std::map<ScalarType, Blob>> storages_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
