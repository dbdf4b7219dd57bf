// The calls that write, for the functional pass: each becomes pure calls and an update of the memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/ops/binding.hpp"
#include "exportserde/passes/functional/dtypes.hpp"
#include "exportserde/passes/functional/memory.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// One call that writes. Its arguments still have the names of the original graph.
template <class = void>
class WriteRewriter {
 public:
  WriteRewriter(const Node& node, const BoundNode& bound, GraphWriter<>& out, Memory<>& memory)
      : node_(&node), bound_(&bound), out_(&out), memory_(&memory), stem_(aten_stem(bound)) {}

  void run() {
    if (updates_statistics(*bound_)) return stem_ == "instance_norm" ? instance_norm() : batch_norm();
    if (stem_ == "fill_diagonal_") return fill_diagonal();
    if ((stem_.starts_with("resize_") && !resizes_in_order()) || is_among(stem_, {"set_", "set_data"}))
      fail(ErrorCode::unsupported, {"it gives a tensor other memory"});
    if (stem_.starts_with("_foreach_") && items_share_memory()) return item_by_item();
    if (const OpSignature* pure = pure_twin(*bound_->signature)) return call_twin(*pure);
    if (!stem_.empty()) fail(ErrorCode::unsupported, {"the operator has no functional form"});
    call_on_copies();
  }

 private:
  /// A result of the pure call: what the original returns in its place, and the argument that it is written to.
  struct Result {
    const Argument* returned = nullptr;
    const Argument* written = nullptr;
  };

  [[nodiscard]] Argument current(Argument argument) const {
    for_each_name(argument, [&](std::string& name, ValueKind) { name = memory_->read(name); });
    return argument;
  }
  [[nodiscard]] Argument current(std::string_view name) const { return current(*bound_->find(name)); }
  [[nodiscard]] const std::string& tensor(std::string_view name) const {
    return bound_->find(name)->get(as_tensor).name;
  }

  /// Whether the first elements in row-major order stay the first, as the pure `resize` has it.
  [[nodiscard]] bool resizes_in_order() const {
    const Argument* format = bound_->find("memory_format");
    return stem_ == "resize_" && (format == nullptr || format->is(as_none)) && !memory_->has_views(tensor("self")) &&
           out_->is_plain(memory_->meta(tensor("self")));
  }

  /// A pure twin returns what the original does, and then each written argument that is not among that.
  [[nodiscard]] std::vector<Result> results() const {
    const OpSignature& signature = *bound_->signature;
    if (!signature.results.empty() && node_->outputs.size() != signature.results.size())
      fail(ErrorCode::malformed, {"it has the wrong number of results"});
    std::vector<Result> all;
    for (std::size_t i = 0; i < signature.results.size(); ++i) all.push_back({.returned = &node_->outputs[i]});
    for (std::size_t i = 0; i < signature.arguments.size(); ++i) {
      if (!signature.arguments[i].is_written) continue;
      const auto same = ranges::find(signature.results, signature.arguments[i].alias, &OpParameter::alias);
      const auto position = static_cast<std::size_t>(same - signature.results.begin());
      (same == signature.results.end() ? all.emplace_back() : all[position]).written = bound_->arguments[i];
    }
    return all;
  }

  /// The twin's arguments. One that can be told the dtype or the device gets those of the tensor that is written.
  [[nodiscard]] Node twin_node(const OpSignature& pure, const TensorMeta& target) const {
    Dict<Argument> given;
    for (std::size_t i = 0; i < bound_->arguments.size(); ++i) {
      const OpParameter& declared = bound_->signature->arguments[i];
      if (!is_out_argument(declared))
        given[pure.arguments[*twin_position(pure, declared)].name] = current(*bound_->arguments[i]);
    }
    const bool takes_dtype = pure.position("dtype") && pure.results.size() == 1 && !stem_.starts_with("linalg_");
    if (takes_dtype && given["dtype"].is(as_none)) given["dtype"] = {as_scalar_type, target.dtype};
    if (pure.position("device") && given["device"].is(as_none)) given["device"] = {as_device, target.device};
    GraphWriter<>::Arguments arguments;
    for (const auto& [name, argument] : given) arguments.push_back({name, argument});
    return out_->call(pure.op, arguments);
  }

  /// An `out=` tensor of the wrong size takes that of the result.
  [[nodiscard]] TensorMeta target_meta(const Result& result, const std::string& written) const {
    const bool is_returned = result.returned != nullptr && result.returned->is(as_tensor);
    return is_returned ? out_->meta(result.returned->get(as_tensor).name) : memory_->meta(written);
  }

  /// Whether the call is sure to give a result in the layout of the tensor that it stands for.
  [[nodiscard]] bool keeps_layout(const BoundNode& pure, const TensorMeta& target, bool is_in_place) const {
    if (aten_stem(pure) == "copy" && is_in_place) return true;
    bool is_sure = out_->is_plain(target) && (is_in_place || pure.signature->is_pointwise);
    for (const Argument* argument : pure.arguments) {
      for (const std::string& name : tensor_names(*argument))
        is_sure = is_sure && out_->is_contiguous(out_->meta(name));
    }
    return is_sure;
  }

  void call_twin(const OpSignature& pure) {
    const std::vector<Result> all = results();
    const auto first = ranges::find_if(all, [](const Result& result) { return result.written != nullptr; });
    const std::vector<std::string> firsts = tensor_names(*first->written);
    if (all.size() != pure.results.size()) fail(ErrorCode::unsupported, {"the operator has no functional form"});
    if (firsts.empty()) return;
    Node call = twin_node(pure, memory_->meta(firsts[0]));
    const BoundNode bound = bind_node(call, &pure);
    const bool is_in_place = ranges::none_of(bound_->signature->arguments, is_out_argument);
    std::vector<Argument> outputs;

    std::vector<Replacement> computed;
    for (const Result& result : all) {
      Argument& output = outputs.emplace_back(result.written != nullptr ? *result.written : *result.returned);
      if (result.written == nullptr) continue;
      std::size_t index = 0;
      for_each_name(output, [&](std::string& name, ValueKind) {
        const TensorMeta target = target_meta(result, name);
        const ScalarType dtype = all.size() == 1 ? natural_dtype(bound, target.dtype, index++, *out_) : target.dtype;
        const bool has_layout = keeps_layout(bound, target, is_in_place);
        name = out_->new_tensor(out_->result_stem(call, all.size()),
                                has_layout && dtype == target.dtype ? target : out_->contiguous(dtype, target));
        computed.push_back({name, has_layout});
      });
    }
    out_->keep(out_->finished(std::move(call), std::move(outputs)));
    store_all(all, computed);
  }

  void store_all(const std::vector<Result>& all, const std::vector<Replacement>& computed) {
    auto next = computed.begin();
    for (const Result& result : all) {
      const auto returned = result.returned != nullptr ? tensor_names(*result.returned) : std::vector<std::string>();
      if (result.written == nullptr) {
        for (const std::string& name : returned) memory_->add_root(name, name);
        continue;
      }
      const std::vector<std::string> written = tensor_names(*result.written);
      for (std::size_t i = 0; i < written.size(); ++i) {
        store(written[i], *next++, target_meta(result, written[i]));
        if (i < returned.size()) memory_->add_name(returned[i], written[i]);
      }
    }
  }

  /// Only `resize_` and an `out=` call can change the shape of a tensor, so only they need a proof that they keep it.
  [[nodiscard]] bool keeps_shape(const TensorMeta& old, const TensorMeta& target) const {
    const bool may_resize = stem_ == "resize_" || ranges::any_of(bound_->signature->arguments, is_out_argument);
    return ranges::equal(old.sizes, target.sizes, [&](const SymInt& a, const SymInt& b) {
      const Truth is_same = out_->are_equal(a, b);
      return is_same == Truth::yes || (is_same == Truth::unknown && !may_resize);
    });
  }

  void store(const std::string& name, Replacement value, const TensorMeta& target) {
    if (out_->meta(value.name).dtype != target.dtype) {
      value.name = out_->add("aten._to_copy.default", {tensor_named(value.name), {"dtype", target.dtype}},
                             out_->contiguous(target.dtype, target));
    }
    if (keeps_shape(memory_->meta(name), target)) return memory_->write(name, value);
    if (memory_->has_views(name)) fail(ErrorCode::unsupported, {"it may resize a tensor that has views"});
    memory_->add_root(value.name, value.name);
    memory_->redirect(name, value.name);
  }

  /// Whether the step of a `_foreach_` call for one item could see what the step for another has written.
  [[nodiscard]] bool items_share_memory() const {
    const std::vector<std::string> written = tensor_names(*bound_->arguments[0]);
    std::map<std::size_t, std::size_t> item_by_root;
    for (std::size_t i = 0; i < written.size(); ++i) item_by_root[memory_->root_of(written[i])] = i;
    bool shares = false;
    for (const Argument* argument : bound_->arguments) {
      std::size_t item = 0;
      for (const std::string& name : tensor_names(*argument)) {
        const auto owner = item_by_root.find(memory_->root_of(name));
        shares = shares || (owner != item_by_root.end() && (owner->second != item || argument->is(as_tensor)));
        ++item;
      }
    }
    return shares && written.size() > 1;
  }

  void item_by_item() {
    const std::size_t count = tensor_names(*bound_->arguments[0]).size();
    for (std::size_t item = 0; item < count; ++item) {
      std::vector<Argument> arguments;
      for (const Argument* argument : bound_->arguments) {
        with_case<Argument>(held_index(*argument), [&](auto held) {
          if constexpr (List<typename decltype(held)::Type>) {
            if (held.of(*argument).size() != count) fail(ErrorCode::malformed, {"its lists differ in length"});
            held.emplace(arguments.emplace_back()).push_back(held.of(*argument)[item]);
          } else {
            arguments.push_back(*argument);
          }
        });
      }
      BoundNode single{bound_->signature};
      for (const Argument& argument : arguments) single.arguments.push_back(&argument);
      if (single.find("scalars") != nullptr && single.find("scalars")->is(as_tensor))
        fail(ErrorCode::unsupported, {"the items of its lists share memory"});
      WriteRewriter(*node_, single, *out_, *memory_).run();
    }
  }

  /// `auto_functionalized` is PyTorch's way to run a custom operator on copies of what it writes.
  void call_on_copies() {
    const OpSignature& signature = *bound_->signature;
    GraphWriter<>::Arguments arguments{Argument(as_operator, node_->target)};
    std::vector<Argument> outputs = signature.results.empty() ? std::vector{Argument(as_none, true)} : node_->outputs;
    std::vector<std::pair<std::string, std::string>> copies;
    bool is_expressible = ranges::all_of(signature.results, [](const OpParameter& r) { return r.alias.empty(); });
    for (std::size_t i = 0; i < signature.arguments.size(); ++i) {
      const Argument& argument = *bound_->arguments[i];
      arguments.push_back({signature.arguments[i].name, current(argument)});
      if (!signature.arguments[i].is_written) continue;
      is_expressible = is_expressible && (argument.is(as_tensor) || argument.is(as_none));
      for_each_name(outputs.emplace_back(argument), [&](std::string& name, ValueKind) {
        copies.push_back({name, out_->new_tensor("getitem", memory_->meta(name))});
        name = copies.back().second;
      });
    }
    if (!is_expressible) fail(ErrorCode::unsupported, {"the operator writes to a list or returns its argument"});
    Node call = out_->finished(out_->call("higher_order.auto_functionalized", arguments), std::move(outputs));
    call.is_hop_single_tensor_return = false;
    out_->keep(std::move(call));
    add_results();
    for (const auto& [name, copy] : copies) memory_->write(name, {copy, true});
  }

  void add_results() {
    for (const Argument& output : node_->outputs) {
      for (const std::string& name : tensor_names(output)) memory_->add_root(name, name);
    }
  }

  void batch_norm() {
    if ((stem_ != "batch_norm" && stem_ != "native_batch_norm") || node_->outputs.size() > 3)
      fail(ErrorCode::unsupported, {"the operator has no functional form"});
    GraphWriter<>::Arguments arguments;
    for (const char* name : {"input", "weight", "bias", "running_mean", "running_var", "training", "momentum", "eps"})
      arguments.emplace_back(current(name));
    std::vector<Argument> outputs = node_->outputs;
    const TensorMeta running = memory_->meta(tensor("running_mean"));
    while (outputs.size() < 5)
      outputs.push_back(tensor_named(out_->new_tensor("getitem", out_->contiguous(running.dtype, running))));
    out_->keep(out_->finished(out_->call("aten._native_batch_norm_legit_functional.default", arguments), outputs,
                              "batch_norm"));
    add_results();
    memory_->write(tensor("running_mean"), {outputs[3].get(as_tensor).name, out_->is_plain(running)});
    memory_->write(tensor("running_var"),
                   {outputs[4].get(as_tensor).name, out_->is_plain(memory_->meta(tensor("running_var")))});
  }

  /// The running statistics move towards the mean, over the batch, of each instance's mean and unbiased variance.
  void instance_norm() {
    const Argument input = current("input");
    Node call =
        out_->call("aten.instance_norm.default", {input, current("weight"), current("bias"), std::nullopt, std::nullopt,
                                                  true, current("momentum"), current("eps"), current("cudnn_enabled")});
    out_->keep(out_->finished(std::move(call), node_->outputs));
    add_results();
    TensorMeta instances = out_->meta(input.get(as_tensor).name);
    std::vector<std::int64_t> spatial(std::max<std::size_t>(instances.sizes.size(), 2) - 2);
    std::iota(spatial.begin(), spatial.end(), 2);
    instances.sizes.resize(2, {as_int, 1});
    instances = out_->contiguous(instances.dtype, instances);
    for (const auto& [name, op] : {std::pair{"running_mean", "aten.mean.dim"}, {"running_var", "aten.var.dim"}}) {
      const TensorMeta running = memory_->meta(tensor(name));
      const TensorMeta plain = out_->contiguous(running.dtype, running);
      const Argument each = tensor_named(out_->add(op, {input, spatial}, instances));
      const Argument batch =
          tensor_named(out_->add("aten.mean.dim", {each, std::vector{0}, {"dtype", running.dtype}}, plain));
      const std::string moved = out_->add("aten.lerp.Scalar", {current(name), batch, current("momentum")}, plain);
      memory_->write(tensor(name), {moved, out_->is_plain(running)});
    }
  }

  void fill_diagonal() {
    const TensorMeta matrix = memory_->meta(tensor("self"));
    const auto is_fixed = [](const SymInt& size) { return size.is(as_int); };
    if (matrix.sizes.size() != 2 || !is_false(bound_->find("wrap")) ||
        (matrix.sizes[0] != matrix.sizes[1] && !ranges::all_of(matrix.sizes, is_fixed)))
      fail(ErrorCode::unsupported, {"only the diagonal of a square or fixed matrix can be filled, without wrapping"});
    const bool is_tall = is_fixed(matrix.sizes[0]) && matrix.sizes[0].get(as_int) > matrix.sizes[1].get(as_int);
    const std::size_t shorter = is_tall ? 1 : 0;
    const Argument old = current("self");
    const Argument length = out_->size(old.get(as_tensor).name, shorter);
    const Argument shape =
        length.is(as_int) ? Argument(as_ints, {length.get(as_int)}) : Argument(as_sym_ints, {length.get(as_sym_int)});
    const std::string line = out_->add(
        "aten.full.default", {shape, current("fill_value"), {"dtype", matrix.dtype}, {"device", matrix.device}},
        out_->contiguous(matrix.dtype, {.sizes = {matrix.sizes[shorter]}, .device = matrix.device}));
    memory_->write(tensor("self"),
                   {out_->add("aten.diagonal_scatter.default", {old, tensor_named(line)}, matrix), true});
    for_each_name_in(node_->outputs, [&](const std::string& name) { memory_->add_name(name, tensor("self")); });
  }

  const Node* node_;
  const BoundNode* bound_;
  GraphWriter<>* out_;
  Memory<>* memory_;
  std::string_view stem_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
