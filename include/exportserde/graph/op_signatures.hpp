// Finding an operator's signature, and matching the arguments of a node with it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/graph/op_signature.hpp"
#include "exportserde/graph/op_table.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// The built-in table, by operator. A row is parsed when it is first asked for.
template <class = void>
class BuiltinSignatures {
 public:
  static BuiltinSignatures& instance() {
    static BuiltinSignatures table;
    return table;
  }

  const OpSignature* find(std::string_view op) {
    Entry* entry = entries_.find(op);
    if (entry == nullptr) return nullptr;
    const std::scoped_lock lock(mutex_);
    if (!entry->parsed) {
      const std::string_view text = entry->text.substr(0, entry->text.find(" #"));
      const std::string_view tags = entry->text.substr(text.size());
      entry->parsed = std::make_shared<OpSignature>(parse_op_signature(concat({"op", text})));
      entry->parsed->op = op;
      entry->parsed->is_random = tags.find("#random") != std::string_view::npos;
      entry->parsed->is_pointwise = tags.find("#pointwise") != std::string_view::npos;
    }
    return entry->parsed.get();
  }

  /// `aten.add.Tensor` and the others for `aten.add`.
  [[nodiscard]] std::vector<std::string_view> overloads(std::string_view base) const {
    static const auto families = [this] {
      Dict<std::vector<std::string_view>> all;
      for (const auto& entry : entries_) {
        const std::string_view op = entry.first;
        all[op.substr(0, op.rfind('.'))].push_back(op);
      }
      return all;
    }();
    const auto* known = families.find(base);
    return known != nullptr ? *known : std::vector<std::string_view>();
  }

 private:
  struct Entry {
    std::string_view text;
    std::shared_ptr<OpSignature> parsed;
  };

  BuiltinSignatures() {
    entries_.reserve(2 * op_table.size());
    for (const std::string_view row : op_table) {
      const std::size_t open = row.find('(');
      for (std::size_t start = 0; start < open;) {
        const std::size_t end = (std::min)(row.find(' ', start), open);
        entries_[dotted_op_name(row.substr(start, end - start))].text = row.substr(open);
        start = end + 1;
      }
    }
  }

  Dict<Entry> entries_;
  std::mutex mutex_;
};

}  // namespace detail

/// The signatures of ATen, prims, the quantized decomposed operators and ExecuTorch's dim order operators, and any
/// that are added.
class OpSignatures {
 public:
  /// Adds a signature or replaces one.
  template <class = void>
  void add(OpSignature signature) {
    auto& slot = added_[signature.op];
    slot = std::make_shared<const OpSignature>(std::move(signature));
  }
  /// The same, from text as `parse_op_signature` takes it.
  template <class = void>
  void add(std::string_view text) {
    add(parse_op_signature(text));
  }

  /// The signature of a target in any dialect, or null. An added one lives as long as this object or a copy of it.
  template <class = void>
  [[nodiscard]] const OpSignature* find(std::string_view target) const {
    const auto* added = added_.find(op_name(target));
    return added != nullptr ? added->get() : detail::BuiltinSignatures<>::instance().find(op_name(target));
  }

 private:
  Dict<std::shared_ptr<const OpSignature>> added_;
};

namespace detail {

/// A node's arguments in the order of its signature, with defaults for those that it leaves out.
struct BoundNode {
  const OpSignature* signature = nullptr;
  std::vector<const Argument*> arguments{};

  /// The argument of this name, or null.
  [[nodiscard]] const Argument* find(std::string_view name) const {
    const auto position = signature != nullptr ? signature->position(name) : std::nullopt;
    return position ? arguments[*position] : nullptr;
  }
};

/// Empty if there is no signature, or if the node does not fit it, as when another release has changed the operator.
template <class = void>
BoundNode bind_node(const Node& node, const OpSignature* signature) {
  if (signature == nullptr) return {};
  std::vector<const Argument*> bound(signature->arguments.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const NamedArgument& input = node.inputs[i];
    const std::size_t position = input.name.empty() ? i : signature->position(input.name).value_or(bound.size());
    if (position >= bound.size() || bound[position] != nullptr) return {};
    bound[position] = &input.arg;
  }
  for (std::size_t i = 0; i < bound.size(); ++i) {
    const std::optional<Argument>& fallback = signature->arguments[i].default_value;
    if (bound[i] == nullptr && !fallback) return {};
    if (bound[i] == nullptr) bound[i] = &*fallback;
  }
  return {signature, std::move(bound)};
}

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
