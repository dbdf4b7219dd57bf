// What the editor refuses, because PyTorch could not load the result or a use would be passed over.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "exportserde/graph/rewrite.hpp"
#include "exportserde/model/model.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

[[noreturn]] inline void refuse_edit(Pieces message) { fail(ErrorCode::invalid_argument, message); }

/// In PyTorch, a step of a path is a module or a tensor, never both.
inline void check_weight_name(const Model& model, std::string_view name) {
  const auto is_below = [](std::string_view inner, std::string_view outer) {
    return inner.starts_with(outer) && inner.substr(outer.size()).starts_with('.');
  };
  for (const Dict<Tensor>* table : {&model.state_dict, &model.constants}) {
    for (const auto& [other, tensor] : *table) {
      if (other == name || is_below(other, name) || is_below(name, other))
        refuse_edit({"there is a weight ", quote(other), " already"});
    }
  }
}

inline bool returns_list(const OpSignature* signature) {
  return signature != nullptr && signature->results.size() == 1 && signature->results[0].type == "Tensor[]";
}

/// `signature` is that of `op`, if it has one.
template <class = void>
void check_operator(const ExportedProgram& program, std::string_view op, const OpSignature* signature,
                    std::size_t result_count) {
  const bool is_dotted = op.find('.') != std::string_view::npos && op.find(':') == std::string_view::npos;
  if (signature == nullptr && (!is_dotted || op_name(op).starts_with("aten.")))
    refuse_edit({"there is no operator ", quote(op), "; spell it like aten.relu.default"});
  if (signature == nullptr) return;
  if (!returns_list(signature) && signature->results.size() != result_count)
    refuse_edit({op, " has ", signature->results.size(), " results, not ", result_count});
  if (signature->is_mutating() && std::ranges::count(program.verifiers, "ATEN") != 0)
    refuse_edit({op, " writes to an argument, which the ATEN dialect of this program forbids"});
}

/// Up to the call at `last`, which gives `to`, only calls that `to` is computed from may use `from`.
template <class = void>
void check_no_earlier_use(const Graph& graph, const std::string& from, const std::string& to, std::size_t last) {
  Dict<bool> sources{{to, true}};
  for (std::size_t i = last + 1; i-- > 0;) {
    const Node& node = graph.nodes[i];
    bool is_source = false;
    for_each_name_in(node.outputs, [&](const std::string& name) { is_source |= sources.contains(name); });
    for_each_use(node, [&](const std::string& name) {
      if (is_source) sources.try_emplace(name);
      if (!is_source && name == from)
        refuse_edit({"call ", i, " uses ", quote(from), " before ", quote(to), " is defined"});
    });
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
