// The memory of a graph, for the functional pass: which value has the current contents of each tensor and view.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/core/union_find.hpp"
#include "exportserde/ops/binding.hpp"
#include "exportserde/passes/functional/views.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Tensors form trees: a root owns memory, and each child is a view of its parent. A write becomes a new value of the
/// root, and a view is made anew when it is next read. A root keeps its strides, so every view of it stays valid.
template <class = void>
class Memory {
 public:
  explicit Memory(GraphWriter<>& out) : out_(&out), views_(out) {}

  /// Makes `name` a new root, whose contents are the value `contents`.
  void add_root(const std::string& name, const std::string& contents) {
    const std::size_t index = tensors_.size();
    tensors_.push_back({.current = contents, .parent = index, .root = index, .seen = clock_});
    indices_[name] = index;
  }

  /// Makes `name` a view of `source`, as `step` makes it. Its contents are the value `contents` for now.
  void add_view(const std::string& name, const std::string& contents, const std::string& source, Node step) {
    const std::size_t parent = index_of(source);
    const std::size_t root = tensors_[parent].root;
    ++tensors_[root].views;
    indices_[name] = tensors_.size();
    tensors_.push_back({.current = contents, .parent = parent, .root = root, .seen = clock_});
    tensors_.back().step = std::move(step);
    tensors_.back().depth = tensors_[parent].depth + 1;
  }

  /// Makes `name` another name of the same tensor, as the result of an in-place call is.
  void add_name(const std::string& name, const std::string& same) {
    const std::size_t index = index_of(same);
    indices_[name] = index;
  }

  /// Makes every name of a tensor stand for another tensor, after a call such as `t_` has changed its shape.
  void redirect(const std::string& name, const std::string& successor) {
    const std::size_t index = index_of(name);
    const std::size_t next = index_of(successor);
    if (index != next) tensors_[index].successor = next;
  }

  /// Notes that two tensors may share memory in an unknown way, so that a write to one leaves the other unknown.
  void may_alias(const std::string& a, const std::string& b, std::string_view op, Sharing sharing) {
    Aliases& kept = aliases_of(root_of(a));
    kept.cause = op;
    kept.on_long_axes |= sharing == Sharing::perhaps;
    Aliases* const joining = aliases_.join(concat({root_of(a)}), concat({root_of(b)}));
    if (joining == nullptr) return;
    kept.written = (std::max)(kept.written, joining->written);
    kept.on_long_axes |= joining->on_long_axes;
    for (auto& copy : std::exchange(joining->copies, {})) kept.copies.push_back(std::move(copy));
  }

  /// Notes that `copy` is `source` in another layout, unless so many axes have the length 1 that the two are one.
  void add_copy(const std::string& source, const std::string& copy) {
    aliases_of(root_of(copy)).copies.push_back({source, copy});
  }

  [[nodiscard]] bool knows(std::string_view name) const { return indices_.contains(name); }
  [[nodiscard]] bool is_root(const std::string& name) { return tensors_[index_of(name)].root == index_of(name); }
  [[nodiscard]] std::size_t root_of(const std::string& name) { return tensors_[index_of(name)].root; }
  [[nodiscard]] bool has_views(const std::string& name) { return tensors_[root_of(name)].views != 0; }
  [[nodiscard]] bool is_written(const std::string& name) { return tensors_[root_of(name)].written != 0; }
  /// Whether no write can have reached a tensor, unless a dynamic axis has the length 1.
  [[nodiscard]] bool is_unwritten_on_long_axes(const std::string& name) {
    return !is_written(name) && !aliases_of(root_of(name)).on_long_axes;
  }
  [[nodiscard]] TensorMeta meta(const std::string& name) { return out_->meta(tensors_[index_of(name)].current); }

  /// The value that has the current contents of a tensor.
  std::string read(const std::string& name) { return knows(name) ? read(index_of(name)) : name; }

  /// Gives a tensor new contents of its shape and dtype.
  void write(const std::string& name, const Replacement& contents) {
    const std::size_t index = index_of(name);
    const std::size_t root = tensors_[index].root;
    check_known(root);
    Updates fresh;
    if (tensors_[index].depth > deepest_carried) {
      read(index);
      fresh.push_back({index, laid_out(index, contents).name});
      tensors_[root].ahead = index;
    } else {
      catch_up(root);
      fresh = carried_up(index, contents, [&](std::size_t parent) { return read(parent); });
    }
    tensors_[root].seen = tensors_[root].written = aliases_of(root).written = ++clock_;
    apply(std::move(fresh));
  }

 private:
  /// A write to a view that is deeper stays there until something outside that view is read. So a loop that takes a
  /// view of a view and writes to it does not undo all the earlier views in each round.
  static constexpr std::size_t deepest_carried = 8;

  using Updates = std::vector<std::pair<std::size_t, std::string>>;

  struct Entry {
    std::string current{};
    std::size_t parent = 0;
    std::size_t root = 0;
    Node step{};
    std::size_t depth = 0;
    std::size_t seen = 0;  ///< The time at which `current` was right.
    std::optional<std::size_t> successor{};
    // Of a root.
    std::size_t written = 0;
    std::size_t views = 0;
    /// A view that has been written to. The contents of those above it are right only outside of it.
    std::optional<std::size_t> ahead{};
  };

  /// What is known of some roots that may alias each other.
  struct Aliases {
    std::size_t written = 0;  ///< The time of the last write to any of them.
    std::string cause{};      ///< An operator that may have returned a view.
    bool on_long_axes = false;
    std::vector<std::pair<std::string, std::string>> copies{};  ///< Those of `add_copy` that nothing asserts yet.
  };

  std::size_t index_of(const std::string& name) {
    std::size_t& index = indices_.at(name);
    while (tensors_[index].successor) index = *tensors_[index].successor;
    return index;
  }

  Aliases& aliases_of(std::size_t root) { return aliases_[concat({root})]; }

  [[nodiscard]] BoundNode bind(const Node& step) const { return bind_node(step, out_->signatures().find(step.target)); }

  void check_known(std::size_t root) {
    Aliases& aliases = aliases_of(root);
    if (aliases.written <= tensors_[root].seen) return;
    const auto is_asserted = [&](const auto& copy) { return out_->assert_reordering(copy.first, copy.second); };
    if (!aliases.on_long_axes && ranges::all_of(std::exchange(aliases.copies, {}), is_asserted)) return;
    fail(ErrorCode::unsupported,
         {"a write may or may not have changed ", quote(tensors_[root].current), ", since ", aliases.cause,
          " may return a view of its argument", aliases.on_long_axes ? "" : " where a dynamic axis has the length 1"});
  }

  /// The new contents of the root after a view has got `contents`, and of the views on the way that keep their layout.
  Updates carried_up(std::size_t index, Replacement contents, FunctionRef<std::string(std::size_t)> old_contents) {
    const std::size_t root = tensors_[index].root;
    Updates fresh;
    for (; index != root; index = tensors_[index].parent) {
      const std::size_t parent = tensors_[index].parent;
      const BoundNode view = bind(tensors_[index].step);
      if (Views<>::reinterprets(view)) contents = laid_out(index, contents);
      if (contents.has_layout) fresh.push_back({index, contents.name});
      const std::string stale = tensors_[parent].current;
      contents = views_.invert(view, contents, stale, parent == root, [&] { return old_contents(parent); });
    }
    fresh.push_back({root, laid_out(root, contents).name});
    return fresh;
  }

  void apply(Updates fresh) {
    for (auto& [index, value] : fresh) {
      tensors_[index].current = std::move(value);
      tensors_[index].seen = tensors_[tensors_[index].root].written;
    }
  }

  void catch_up(std::size_t root) {
    if (const std::optional<std::size_t> view = std::exchange(tensors_[root].ahead, {}))
      apply(carried_up(*view, {tensors_[*view].current, true}, [&](std::size_t i) { return tensors_[i].current; }));
  }

  std::string read(std::size_t index) {
    const std::size_t root = tensors_[index].root;
    check_known(root);
    std::vector<std::size_t> stale;
    std::size_t above = index;
    for (; tensors_[above].seen < tensors_[root].written; above = tensors_[above].parent) stale.push_back(above);
    if (above == root && tensors_[root].ahead) {
      catch_up(root);
      return read(index);
    }
    for (; !stale.empty(); stale.pop_back()) {
      Entry& view = tensors_[stale.back()];
      const Argument source = tensor_named(tensors_[view.parent].current);
      BoundNode bound = bind(view.step);
      bound.arguments[0] = &source;
      Node again{.target = view.step.target,
                 .inputs = written_arguments(bound),
                 .metadata = out_->rationed(view.step.metadata)};
      view.current = out_->add(std::move(again), out_->meta(view.current));
      view.seen = clock_;
    }
    return tensors_[index].current;
  }

  /// `aten.copy` gives its second argument in the layout of its first.
  Replacement laid_out(std::size_t index, const Replacement& contents) {
    if (contents.has_layout) return contents;
    const std::string old = read(index);
    return {out_->add("aten.copy.default", {tensor_named(old), tensor_named(contents.name)}, out_->meta(old)), true};
  }

  GraphWriter<>* out_;

  Views<> views_;
  Dict<std::size_t> indices_;
  std::vector<Entry> tensors_;
  UnionFind<Aliases> aliases_;  ///< By the numbers of the roots.
  std::size_t clock_ = 0;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
