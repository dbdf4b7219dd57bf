// The functions that an untrusted graph may call. PyTorch would call any that it can reach from `torch` by name.
#pragma once

#include <cstddef>
#include <string_view>

#include "exportserde/core/ranges.hpp"
#include "exportserde/ops/builtin_functions.hpp"
#include "exportserde/ops/computing.hpp"
#include "exportserde/ops/higher_order.hpp"
#include "exportserde/ops/op_signatures.hpp"
#include "exportserde/verify/findings.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
class OperatorAllowlist {
 public:
  OperatorAllowlist(const OpSignatures& signatures, Findings& findings)
      : signatures_(&signatures), findings_(&findings) {}

  /// What a node may call.
  void check_target(std::string_view target, const Place& place) {
    if (find_higher_order_form(target) == nullptr && !is_builtin_function(target)) check_operator(target, place);
  }

  /// A call has a subgraph or an operator where its form calls one, and nowhere else. So no value is ever called, and
  /// no function is ever a value.
  void check_callees(const Node& node, const Place& place) const {
    const HigherOrderForm* form = find_higher_order_form(node.target);
    const std::size_t first = form != nullptr ? form->first : 0;
    const std::size_t end = form != nullptr ? first + form->count : 0;
    if (node.inputs.size() < end) findings_->error("untrusted-operator", place, {"the call lacks its function"});
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const NamedArgument& input = node.inputs[i];
      const bool is_called = i >= first && i < end;
      const bool is_positional = input.name.empty() || input.kind == ArgumentKind::POSITIONAL;
      if ((i < end && !is_positional) || (is_called && !is_function(input.arg))) {
        findings_->error("untrusted-operator", place.at("inputs", i),
                         {form->name, " must be given a subgraph or an operator to call, by position"});
      } else if (!is_called && holds_function(input.arg)) {
        findings_->error("untrusted-operator", place.at("inputs", i),
                         {quote(node.target), " is not known to take a subgraph or an operator here"});
      }
    }
  }

  /// What a higher-order operator may be given to call.
  void check_operator(std::string_view target, const Place& place) {
    const auto [known, is_new] = verdicts_.try_emplace(target);
    if (is_new) {
      const bool is_dispatched = target.starts_with("torch.ops.") || target.starts_with("executorch.exir.dialects.");
      const OpSignature* signature = is_dispatched ? signatures_->find(target) : nullptr;
      known->second = signature != nullptr && (signature != OpSignatures().find(target) || only_computes(*signature));
    }
    if (!known->second)
      findings_->error("untrusted-operator", place, {quote(target), " is not among the operators that only compute"});
  }

 private:
  static bool is_function(const Argument& argument) { return argument.is(as_graph) || argument.is(as_operator); }

  static bool holds_function(const Argument& argument) {
    const auto* members = argument.get_if(as_string_to_argument);
    if (members == nullptr) return is_function(argument);
    return ranges::any_of(*members, [](const auto& member) { return holds_function(member.second); });
  }

  const OpSignatures* signatures_;
  Findings* findings_;
  Dict<bool> verdicts_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
