// The core: the operators that every other is decomposed into, each with its normal form and its type rule.
#pragma once

#include <string_view>
#include <vector>

#include "exportserde/ops/core_types.hpp"
#include "exportserde/ops/op_lists.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// `C` is a call whose tensors have types.
template <class C>
class Core {
 public:
  using Rule = TensorTypes (*)(C&);

  /// A row of docs/core.md. Operators without a rule deal in symbolic numbers, and are copied as they are.
  struct Group {
    std::string_view ops;
    Rule rule;
    std::string_view form;
  };

  static const Core& instance() {
    static const Core core;
    return core;
  }

  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] const Rule* find(std::string_view op) const { return rules_.find(op); }

 private:
  void add(std::string_view ops, Rule rule, std::string_view form) {
    groups_.push_back({ops, rule, form});
    for_each_listed_op(ops, [&](const std::string& op, std::string_view) { rules_[op] = rule; });
  }

  Core() {
    using namespace core_types;
    add("sym_size.int _assert_scalar", nullptr, "They give a symbolic size, and assert a condition on sizes");
    add("_local_scalar_dense", same_shape<C>, "The tensor has no axes. The result is a symbolic number");
    add("_assert_async.msg", [](C&) { return TensorTypes(); }, "It asserts that a tensor of one element is not zero");
    add("full rand randn randint.low", made<C>,
        "`dtype` and `device` are given. `full` with no axes stands for a number");
    add("arange.start_step", range<C>, "`dtype` is int64 or float64");

    add("_to_copy", converted<C>, "`dtype` is given, and `device` if it changes. It is the only operator that casts");
    add("acos acosh asin asinh atan atanh ceil cos cosh erf exp floor isnan log round sigmoid sin sinh sqrt tan tanh",
        elementwise<C>, "The tensor is of a floating dtype");
    add("abs bitwise_not", elementwise<C>, "`bitwise_not` is also the negation of truth values");
    add("add.Tensor sub.Tensor mul.Tensor fmod.Tensor pow.Tensor_Tensor maximum minimum eq.Tensor lt.Tensor le.Tensor "
        "bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor",
        elementwise<C>, "Two tensors of one dtype broadcast. `alpha` is 1");
    add("div.Tensor", elementwise<C>, "The same, of a floating dtype");
    add("div.Tensor_mode remainder.Tensor", elementwise<C>, "The same, of integers. `rounding_mode` is `trunc`");
    add("where.self", elementwise<C>, "The condition is bool, and the other two have one dtype");

    add("reshape", reshaped<C>, "No size is -1");
    add("expand", expanded<C>, "No size is -1");
    add("permute", permuted<C>, "It lists every axis");
    add("slice.Tensor", sliced<C>, "`0 <= start <= end <= size`, and `step` is positive");
    add("cat", joined<C>, "There are at least two tensors, of one dtype and rank");
    add("flip", copied<C>, "The axes rise");
    add("clone", same_shape<C>,
        "The result is contiguous. It only keeps an output apart from an input, or gives a call that is kept the "
        "layout that it had");
    add("constant_pad_nd", padded<C>,
        "`pad` has two items for each axis, from the last one on. A dynamic item may be negative, and then crops");
    add("index.Tensor", indexed<C>,
        "One integer tensor follows a `None` for each axis before it, or several of one shape are for the first axes. "
        "An index may be negative");
    add("index_put", copied<C>,
        "The indices are int64 tensors of one shape for the first axes, and may be negative. `values` does not "
        "broadcast");
    add("gather", gathered<C>, "The indices are int64");
    add("scatter.src scatter_reduce.two", copied<C>,
        "`src` has the shape of the int64 indices. `reduce` is `sum`, `prod`, `amax` or `amin`, and `include_self` is "
        "true");
    add("nonzero", nonzero<C>, "The tensor is bool, and has an axis");
    add("view_as_real", in_parts<C>, "Complex tensors are only moved, added, summed and transformed");
    add("view_as_complex", from_parts<C>, "The tensor is contiguous");

    add("sum.dim_IntList amax amin", reduced<C>,
        "There is at least one axis, and they rise. A sum keeps the dtype of its tensor");
    add("prod.dim_int argmax argmin", reduced<C>, "`dim` is given, and `keepdim` is true");
    add("cumsum cumprod logcumsumexp _softmax", same_shape<C>, "The tensor has an axis, and keeps its dtype");
    add("cummax cummin", [](C& c) { return with_indices(same_shape(c)[0]); }, "The tensor has an axis");
    add("topk", topk<C>, "`sorted` is true");
    add("sort.stable", [](C& c) { return with_indices(copied(c)[0]); }, "`stable` is true");
    add("_unique2 unique_dim", unique<C>, "The result is sorted, and comes with the inverse and the counts");
    add(
        "searchsorted.Tensor", [](C& c) { return TensorTypes{{int64, c.type(1).shape, c.type(1).device}}; },
        "The two tensors have one dtype, and `right` is the only option");

    add(
        "matmul", [](C& c) { return TensorTypes{pairwise(c, 2)}; },
        "Both tensors have at least two axes, and those before broadcast");
    add("_cdist_forward", [](C& c) { return TensorTypes{pairwise(c, 1)}; }, "The same. `compute_mode` is given");
    add("convolution", convolved<C>, "The input is a batch, and each list has an item for each spatial axis");
    add("max_pool2d max_pool3d avg_pool2d avg_pool3d", pooled<C>, "The same");
    add("grid_sampler", sampled<C>, "There are two or three spatial axes");
    add("_fft_c2c", same_shape<C>, "It transforms one axis, and does not scale");
  }

  std::vector<Group> groups_;
  Dict<Rule> rules_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
