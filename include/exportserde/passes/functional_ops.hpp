// In-place and `out=` operators, for the functional pass: their pure counterparts, and the dtypes that those give.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/graph/binding.hpp"
#include "exportserde/graph/signature_table.hpp"
#include "exportserde/passes/functional_views.hpp"
#include "exportserde/tensor/dtype.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

inline bool is_out_argument(const OpParameter& declared) { return declared.is_written && declared.is_keyword_only; }

/// Where a pure operator has an argument of its in-place twin. Dropout calls `self` `input`.
template <class = void>
std::optional<std::size_t> twin_position(const OpSignature& pure, const OpParameter& declared) {
  const auto spelled = [](std::string_view type) {
    std::string plain(type.substr(type.starts_with("Sym") ? 3 : 0));
    std::erase_if(plain, is_digit);
    std::ranges::replace(plain, 'I', 'i');
    return plain;
  };
  auto position = pure.position(declared.name);
  if (!position && declared.name == "self") position = pure.position("input");
  return position && spelled(pure.arguments[*position].type) == spelled(declared.type) ? position : std::nullopt;
}

/// Whether a pure operator takes all that a mutating one does but its `out`, and besides only a factory's options.
template <class = void>
bool is_twin(const OpSignature& pure, const OpSignature& mutating) {
  std::vector<bool> is_matched(pure.arguments.size());
  for (const OpParameter& declared : mutating.arguments) {
    if (is_out_argument(declared)) continue;
    const auto position = twin_position(pure, declared);
    if (!position) return false;
    is_matched[*position] = true;
  }
  for (std::size_t i = 0; i < is_matched.size(); ++i) {
    const OpParameter& extra = pure.arguments[i];
    if (!is_matched[i] && !(extra.default_value && is_among(extra.name, {"dtype", "layout", "device", "pin_memory"})))
      return false;
  }
  return !pure.is_mutating();
}

/// `aten.add.Tensor` for `aten.add_.Tensor` and for `aten.add.out`; null if there is none.
template <class = void>
const OpSignature* pure_twin(const OpSignature& mutating) {
  std::string stem(op_stem(mutating.op));
  if (stem.starts_with("__i") && stem.ends_with("__")) {
    stem.erase(2, 1);
  } else if (stem.ends_with('_') && !stem.ends_with("__")) {
    stem.pop_back();
  }
  const std::string base = concat({mutating.op.substr(0, mutating.op.find('.')), ".", stem});
  BuiltinSignatures<>& table = BuiltinSignatures<>::instance();
  for (const std::string& family : {base + "_functional", base}) {
    for (const std::string_view op : table.overloads(family)) {
      if (is_twin(*table.find(op), mutating)) return table.find(op);
    }
  }
  return nullptr;
}

inline bool gives_truth_values(std::string_view stem) {
  return stem.starts_with("logical_") ||
         is_among(stem, {"eq", "ne", "lt", "le", "gt", "ge", "not_equal", "less", "less_equal", "greater",
                         "greater_equal", "signbit", "isposinf", "isneginf"});
}

/// PyTorch's `result_type`: tensors with axes outweigh those without, unless those are of a higher category.
class Promotion {
 public:
  void add(const TensorMeta& tensor) {
    ScalarType& so_far = tensor.sizes.empty() ? without_axes_ : with_axes_;
    so_far = promoted(so_far, tensor.dtype);
  }

  /// Unknown if there was no tensor.
  [[nodiscard]] ScalarType result() const {
    if (with_axes_ == ScalarType::UNKNOWN) return without_axes_;
    const bool is_higher =
        without_axes_ != ScalarType::UNKNOWN && dtype_category(without_axes_) > dtype_category(with_axes_);
    return is_higher ? without_axes_ : with_axes_;
  }

 private:
  ScalarType with_axes_ = ScalarType::UNKNOWN;
  ScalarType without_axes_ = ScalarType::UNKNOWN;
};

/// The dtype in which a pure call gives what its twin would have cast to `target`. Of lists, it takes item `index`.
template <class = void>
ScalarType natural_dtype(const BoundNode& pure, ScalarType target, std::size_t index, const GraphWriter<>& out) {
  const std::string_view stem = aten_stem(pure);
  if (gives_truth_values(stem)) return ScalarType::BOOL;
  if (const Argument* told = pure.find("dtype"); told != nullptr && !told->is(as_none)) return target;
  const bool is_foreach = stem.starts_with("_foreach_");
  const bool joins = stem.ends_with("stack") || is_among(stem, {"cat", "concat", "concatenate"});
  // Many aliases lack the tag, but they have an in-place form. Other operators may give indices or counts.
  const bool computes =
      pure.signature->is_pointwise || !BuiltinSignatures<>::instance().overloads(concat({"aten.", stem, "_"})).empty();
  if (!computes && !joins && dtype_category(target) < 2) return target;

  Promotion promotion;
  bool has_float = false;
  for (std::size_t i = 0; i < pure.arguments.size(); ++i) {
    if (is_among(pure.signature->arguments[i].name,
                 {"index", "indices", "mask", "condition", "src", "source", "value", "p", "scalars"}))
      continue;
    has_float = has_float || pure.arguments[i]->is(as_float) || pure.arguments[i]->is(as_sym_float);
    const auto* items = pure.arguments[i]->get_if(as_tensors);
    if (is_foreach && items != nullptr && index < items->size()) {
      promotion.add(out.meta((*items)[index].name));
    } else {
      for (const std::string& tensor : tensor_names(*pure.arguments[i])) promotion.add(out.meta(tensor));
    }
  }
  const ScalarType common = promotion.result();
  if (common == ScalarType::UNKNOWN || dtype_category(common) > dtype_category(target)) return target;
  if (is_complex(target) && !is_complex(common) && !computes && !joins) return target;
  if (stem.starts_with("float_power")) return target;
  if (dtype_category(common) >= 2 || dtype_category(target) < 2 || joins) return common;
  if (has_float && computes) return ScalarType::FLOAT;
  fail(ErrorCode::unsupported, {"it computes on integers into a tensor of ", to_string(target)});
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
