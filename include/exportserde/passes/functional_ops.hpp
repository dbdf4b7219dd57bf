// In-place and `out=` operators, for the functional pass: their pure counterparts, and the dtypes that those give.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exportserde/passes/functional_views.hpp"
#include "exportserde/tensor/dtype.hpp"

namespace exportserde::detail {

inline bool is_out_argument(const OpParameter& declared) { return declared.is_written && declared.is_keyword_only; }

/// Where a pure operator has an argument of its in-place twin. Dropout calls `self` `input`.
inline std::optional<std::size_t> twin_position(const OpSignature& pure, const OpParameter& declared) {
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

/// 0 for bool, 1 for integers, 2 for floats and 3 for complex numbers.
constexpr int dtype_category(ScalarType dtype) {
  if (dtype == ScalarType::BOOL) return 0;
  if (is_complex(dtype)) return 3;
  const bool is_unsigned = dtype == ScalarType::UINT16 || dtype == ScalarType::UINT32 || dtype == ScalarType::UINT64;
  return dtype <= ScalarType::LONG || is_unsigned ? 1 : 2;
}

/// PyTorch's `promote_types`.
inline ScalarType promoted(ScalarType a, ScalarType b) {
  if (a == b || b == ScalarType::UNKNOWN) return a;
  if (a == ScalarType::UNKNOWN) return b;
  if (dtype_category(a) < dtype_category(b)) std::swap(a, b);
  if (is_complex(a) && b == ScalarType::DOUBLE) return ScalarType::COMPLEXDOUBLE;
  if (dtype_category(a) != dtype_category(b)) return a;
  if (element_size(a) != element_size(b)) return element_size(a) > element_size(b) ? a : b;
  return dtype_category(a) == 1 ? ScalarType::SHORT : ScalarType::FLOAT;
}

inline bool gives_truth_values(std::string_view stem) {
  return stem.starts_with("logical_") ||
         is_among(stem, {"eq", "ne", "lt", "le", "gt", "ge", "not_equal", "less", "less_equal", "greater",
                         "greater_equal", "signbit", "isposinf", "isneginf"});
}

/// The dtype in which a pure call gives what its twin would have cast to `target`. Of lists, it takes item `index`.
template <class = void>
ScalarType natural_dtype(const BoundNode& pure, ScalarType target, std::size_t index, bool is_in_place,
                         const GraphWriter<>& out) {
  const std::string_view stem = aten_stem(pure);
  if (gives_truth_values(stem)) return ScalarType::BOOL;
  const bool joins = is_among(stem, {"cat", "concat", "concatenate", "stack", "hstack", "vstack", "dstack"});
  const bool promotes_all = !is_in_place && (joins || pure.signature->is_pointwise || stem.starts_with("_foreach_"));
  if (!is_in_place && !promotes_all) return target;

  ScalarType with_axes = ScalarType::UNKNOWN;  // These outweigh tensors without axes, and those outweigh numbers.
  ScalarType without_axes = ScalarType::UNKNOWN;
  bool has_float = false;
  for (std::size_t i = 0; i < pure.arguments.size(); ++i) {
    const std::string& name = pure.signature->arguments[i].name;
    if (!promotes_all && !is_among(name, {"self", "input", "other", "tensor1", "tensor2", "exponent", "min", "max"}))
      continue;
    has_float = has_float || pure.arguments[i]->is(as_float) || pure.arguments[i]->is(as_sym_float);
    std::vector<std::string> tensors = tensor_names(*pure.arguments[i]);
    if (!joins && index < tensors.size()) tensors = {tensors[index]};
    for (const std::string& tensor : tensors) {
      const TensorMeta meta = out.meta(tensor);
      ScalarType& so_far = meta.sizes.empty() ? without_axes : with_axes;
      so_far = promoted(so_far, meta.dtype);
    }
  }
  const bool axes_decide =
      with_axes != ScalarType::UNKNOWN &&
      (without_axes == ScalarType::UNKNOWN || dtype_category(without_axes) <= dtype_category(with_axes));
  const ScalarType common = axes_decide ? with_axes : without_axes;
  if (common == ScalarType::UNKNOWN || dtype_category(common) > dtype_category(target)) return target;
  if (dtype_category(common) >= 2 || dtype_category(target) < 2 || joins) return common;
  if (has_float) return ScalarType::FLOAT;
  fail(ErrorCode::unsupported, {"it computes on integers into a tensor of ", to_string(target)});
}

}  // namespace exportserde::detail
