// Binding the arguments of a traced call, and spelling them out for a call that stays whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "exportserde/trace/traced_call.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// An argument that refers to no value.
template <class = void>
ProxyArgument literal_argument(const Argument& given) {
  if (given.is(as_none)) return {};
  if (given.is(as_int)) return given.get(as_int);
  if (given.is(as_float)) return given.get(as_float);
  if (given.is(as_bool)) return given.get(as_bool);
  if (given.is(as_ints)) return given.get(as_ints);
  if (given.is(as_floats)) return given.get(as_floats);
  return given;
}

/// In the order of the signature, with the defaults filled in. Throws if they do not fit it.
template <class = void>
TracedArguments bound_arguments(const OpSignature& signature, const Tracer::Arguments& given) {
  TracedArguments bound(signature.arguments.size());
  std::vector<bool> is_given(bound.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::size_t place =
        given[i].keyword.empty() ? i : signature.position(given[i].keyword).value_or(bound.size());
    if (place >= bound.size() || is_given[place])
      fail(ErrorCode::invalid_argument, {"the arguments do not fit ", signature.op});
    bound[place] = given[i];
    bound[place].keyword = {};
    is_given[place] = true;
  }
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const OpParameter& declared = signature.arguments[i];
    if (is_given[i]) continue;
    if (!declared.default_value) fail(ErrorCode::invalid_argument, {signature.op, " needs ", quote(declared.name)});
    bound[i] = literal_argument(*declared.default_value);
  }
  return bound;
}

/// The rank from which the axes of a call count back, or -1 if that is not plain.
std::int64_t rank_for_axes(const auto& c) {
  const std::string_view name = c.name();
  if (is_among(name, {"unsqueeze", "stack", "diag_embed"})) return c.first_rank() + 1;
  const bool has_other_meaning = is_listed(name,
                                           "tile _weight_norm _weight_norm_interface norm_except_dim cosine_similarity "
                                           "cross linalg_cross linalg_vecdot trapezoid cumulative_trapezoid");
  return has_other_meaning || c.first_rank() == 0 ? -1 : c.first_rank();
}

/// No axis is negative, and each list that describes a window has an item for each spatial axis.
TracedArguments normal_arguments(const auto& c) {
  TracedArguments all = c.arguments();
  const bool has_kernel = c.has("kernel_size") || (c.has("dilation") && c.has_tensor("weight"));
  for (std::size_t i = 0; i < all.size(); ++i) {
    const OpParameter& declared = c.signature().arguments[i];
    if (all[i].kind == TracedArgument::Kind::none || all[i].literal || !all[i].tensors.empty()) continue;
    if (is_listed(declared.name, "dim dims dim0 dim1 dim2 start_dim end_dim dimension axis0 axis1")) {
      const std::int64_t rank = rank_for_axes(c);
      for (Expr& axis : all[i].numbers) axis = rank < 0 ? axis : wrapped_axis(fixed(axis), rank);
    } else if (has_kernel && is_listed(declared.name, "kernel_size stride padding dilation output_padding")) {
      const auto declared_size = static_cast<std::int64_t>(fixed_list_size(declared.type));
      const std::int64_t count = declared_size != 0 ? declared_size : c.tensor("weight").rank() - 2;
      all[i] = c.per_axis(std::string_view(declared.name), count,
                          declared.name == "stride" ? c.integers("kernel_size") : Ints());
    } else if (const std::size_t count = fixed_list_size(declared.type);
               count != 0 && all[i].kind == TracedArgument::Kind::one) {
      all[i] = Shape(count, all[i].numbers[0]);
    }
  }
  return all;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
