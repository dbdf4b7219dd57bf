// The kernel of each operator of the core, whose arguments are in normal form.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "exportserde/interpret/kernel_call.hpp"
#include "exportserde/ops/extremes.hpp"
#include "exportserde/ops/op_lists.hpp"
#include "exportserde/ops/windows.hpp"
#include "exportserde/tensor/compute/fourier.hpp"
#include "exportserde/tensor/compute/reductions.hpp"
#include "exportserde/tensor/compute/sampling.hpp"
#include "exportserde/tensor/compute/sorting.hpp"
#include "exportserde/tensor/compute/windows.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// `C` is a `KernelCall`.
template <class C>
class Kernels {
 public:
  /// It has one result, or any number.
  struct Kernel {
    Tensor (*one)(C&) = nullptr;
    Tensors (*many)(C&) = nullptr;
  };

  /// Null for an operator outside the core.
  static const Kernel* find(std::string_view op) {
    static const Kernels kernels;
    return kernels.table_.find(op);
  }

 private:
  using Order = compute::Order;

  void add(std::string_view ops, Tensor (*kernel)(C&)) { put(ops, {kernel, nullptr}); }
  void add(std::string_view ops, Tensors (*kernel)(C&)) { put(ops, {nullptr, kernel}); }
  void put(std::string_view ops, Kernel kernel) {
    for_each_listed_op(ops, [&](const std::string& op, std::string_view) { table_[op] = kernel; });
  }

  static Tensor fill(C& c, Key key, ScalarType dtype) { return compute::cast(c, c.tensor(key), dtype); }
  static Order falling_if(bool holds) { return holds ? Order::falling : Order::rising; }

  /// The operation with which a reduction or a scan combines two elements.
  static std::string_view combining(std::string_view name) {
    if (name == "logcumsumexp") return "logaddexp";
    if (name.ends_with("sum") || name.ends_with("prod")) return name.ends_with("sum") ? "add" : "mul";
    if (name == "amax" || name == "amin") return name == "amax" ? "maximum" : "minimum";
    return name;
  }

  /// The spatial sizes of the result.
  static Ints window_counts(C& c, const Window& window) {
    Ints counts;
    for (const std::int64_t size : compute::sizes_of(c.tensor()).from(2)) {
      const std::int64_t i = counts.count();
      counts.push_back(fixed(c.flag("transposed")
                                 ? transposed_window_count(window, i, size, c.numbers("output_padding")[i])
                                 : window_count(window, i, size)));
    }
    return counts;
  }

  static Tensor convolution(C& c) {
    const Tensor weight = c.tensor("weight");
    const Window window = window_of(c, compute::sizes_of(weight).from(2), {1});
    const auto slide = c.flag("transposed") ? compute::Slide::transposed : compute::Slide::plain;
    const std::optional<Tensor> bias = c.has("bias") ? std::optional(c.tensor("bias")) : std::nullopt;
    return compute::with_number_type(weight.dtype, [&]<class T>(T) {
      return compute::Convolver<T>::run(c, c.tensor(), weight, bias, window, c.integer("groups"),
                                        window_counts(c, window), slide);
    });
  }

  static Tensor pooling(C& c) {
    const Window window = pooling_window(c);
    const Tensor x = c.tensor();
    if (c.name().starts_with("max")) {
      const Tensor least =
          is_real(x.dtype) ? compute::scalar(x.dtype, -infinity) : compute::scalar(x.dtype, fixed(lowest(x.dtype)));
      return compute::pooled(c, "maximum", x, window, window_counts(c, window), least, x.dtype);
    }
    const auto divisor = c.has("divisor_override") ? std::optional(c.integer("divisor_override")) : std::nullopt;
    return compute::averaged(c, x, window, window_counts(c, window), {c.flag("count_include_pad"), divisor});
  }

  Kernels() {
    add("sym_size.int", [](C& c) { return as_scalar(compute::sizes_of(c.tensor())[c.axis()]); });
    add("_local_scalar_dense", [](C& c) { return as_scalar(c.number(0)); });
    add("_assert_scalar _assert_async.msg", [](C& c) {
      if (!c.flag(0)) fail(ErrorCode::invalid_argument, {"an assertion fails: ", c.text("assert_msg")});
      return Tensors();
    });
    add("full", [](C& c) { return compute::expanded(fill(c, "fill_value", c.dtype()), c.integers("size")); });
    add("rand", [](C& c) { return c.generator().uniform(c, c.dtype(), c.integers("size")); });
    add("randn", [](C& c) { return c.generator().normal(c, c.dtype(), c.integers("size")); });
    add("randint.low",
        [](C& c) { return c.generator().integers(c, c.integers("size"), c.integer("low"), c.integer("high")); });
    add("arange.start_step", [](C& c) {
      if (c.dtype() == int64) return compute::range(c, int64, c.integer("start"), c.integer("end"), c.integer("step"));
      return compute::range(c, c.dtype(), c.real("start"), c.real("end"), c.real("step"));
    });

    add("_to_copy", [](C& c) { return fill(c, 0, c.dtype()); });
    add("acos acosh asin asinh atan atanh ceil cos cosh erf exp floor isnan log round sigmoid sin sinh sqrt tan tanh "
        "abs bitwise_not",
        [](C& c) { return compute::mapped(c, c.name(), c.tensor()); });
    add("add.Tensor sub.Tensor mul.Tensor fmod.Tensor pow.Tensor_Tensor maximum minimum eq.Tensor lt.Tensor le.Tensor "
        "bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor div.Tensor div.Tensor_mode remainder.Tensor",
        [](C& c) { return compute::mapped(c, c.name(), c.tensor(0), c.tensor(1)); });
    add("where.self", [](C& c) { return compute::chosen(c, c.tensor(0), c.tensor(1), c.tensor(2)); });

    add("reshape", [](C& c) { return compute::reshaped(c, c.tensor(), c.integers(1)); });
    add("expand", [](C& c) { return compute::expanded(c.tensor(), c.integers(1)); });
    add("permute", [](C& c) { return compute::permuted(c.tensor(), c.integers(1)); });
    add("slice.Tensor", [](C& c) {
      return compute::sliced(c.tensor(), c.axis(), c.integer("start"), c.integer("end"), c.integer("step"));
    });
    add("cat", [](C& c) { return compute::joined(c, c.tensors(0), c.integer("dim")); });
    add("flip", [](C& c) { return compute::flipped(c, c.tensor(), c.axes("dims")); });
    add("clone", [](C& c) { return c.tensor(); });  // Nothing writes to a tensor that is still read.
    add("constant_pad_nd", [](C& c) {
      const Ints amounts = c.integers("pad");
      const Tensor x = c.tensor();
      std::array sides{Ints(x.sizes.size(), 0), Ints(x.sizes.size(), 0)};
      for (std::size_t i = 0; i < amounts.size(); ++i) sides[i % 2][x.sizes.size() - 1 - i / 2] = amounts[i];
      return compute::padded(c, x, sides[0], sides[1], fill(c, "value", x.dtype));
    });
    add("index.Tensor", [](C& c) {
      const Tensors indices = c.tensors("indices");
      return compute::indexed(c, c.tensor(), std::ssize(c.operand("indices").values) - indices.count(), indices);
    });
    add("index_put", [](C& c) {
      return compute::put(c, c.tensor(), c.tensors("indices"), c.tensor("values"), c.flag("accumulate") ? "add" : "");
    });
    add("gather", [](C& c) { return compute::gathered(c, c.tensor(), c.axis(), c.tensor("index")); });
    add("scatter.src scatter_reduce.two", [](C& c) {
      return compute::scattered(c, c.tensor(), c.axis(), c.tensor("index"), c.tensor("src"),
                                combining(c.text("reduce")));
    });
    add("nonzero", [](C& c) { return compute::nonzero(c, c.tensor()); });
    add("view_as_real", [](C& c) { return compute::in_parts(c.tensor()); });
    add("view_as_complex", [](C& c) { return compute::from_parts(c, c.tensor()); });

    add("sum.dim_IntList amax amin prod.dim_int", [](C& c) {
      const Tensor kept = compute::reduced(c, combining(c.name()), c.tensor(), c.axes());
      Ints sizes;
      for (const std::int64_t axis : other_axes(c.flag("keepdim") ? Ints() : c.axes(), c.first_rank()))
        sizes.push_back(compute::sizes_of(kept)[axis]);
      return compute::reshaped(c, kept, sizes);
    });
    add("argmax argmin",
        [](C& c) { return compute::best_place(c, c.tensor(), c.axis(), falling_if(c.name() == "argmax")); });
    add("cumsum cumprod logcumsumexp",
        [](C& c) { return compute::scanned(c, combining(c.name()), c.tensor(), c.axis()); });
    add("_softmax", [](C& c) { return compute::softmax(c, c.tensor(), c.axis()); });
    add("cummax cummin",
        [](C& c) { return compute::running_best(c, c.tensor(), c.axis(), falling_if(c.name() == "cummax")); });
    add("sort.stable topk", [](C& c) {
      const std::int64_t count = c.integer("k", compute::sizes_of(c.tensor())[c.axis()]);
      return compute::sorted(c, c.tensor(), c.axis(), falling_if(c.flag("descending") || c.flag("largest")), count);
    });
    add("unique_dim", [](C& c) { return compute::unique(c, c.tensor(), c.axis()); });
    add("_unique2", [](C& c) {
      Tensors found = compute::unique(c, compute::reshaped(c, c.tensor(), Ints(1, c.tensor().numel())), 0);
      found[1] = compute::reshaped(c, found[1], c.tensor().sizes);
      return found;
    });
    add("searchsorted.Tensor", [](C& c) {
      return compute::searched(c, c.tensor(0), c.tensor(1),
                               c.flag("right") ? compute::Side::right : compute::Side::left);
    });

    add("matmul", [](C& c) { return compute::matrix_product(c, c.tensor(0), c.tensor(1)); });
    add("_cdist_forward", [](C& c) { return compute::distances(c, c.tensor(0), c.tensor(1), c.real("p")); });
    add("convolution", convolution);
    add("max_pool2d max_pool3d avg_pool2d avg_pool3d", pooling);
    add("grid_sampler", [](C& c) {
      const compute::GridSampler<> sampler{static_cast<compute::Interpolation>(checked_axis(c.integer(2), 3)),
                                           static_cast<compute::Outside>(checked_axis(c.integer(3), 3)), c.flag(4)};
      return sampler.sampled(c, c.tensor(0), c.tensor(1));
    });
    add("_fft_c2c", [](C& c) { return compute::fourier(c, c.tensor(), c.axis(), c.flag("forward") ? -1 : 1); });
  }

  Dict<Kernel> table_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
