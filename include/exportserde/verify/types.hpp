// Compares the types that a graph records with those that its operators give.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/edit/inference.hpp"
#include "exportserde/graph/value_names.hpp"
#include "exportserde/tensor/dtype_kinds.hpp"
#include "exportserde/verify/findings.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// A finding needs a proof that the two differ. Of several results, only those of a list count beyond the first, since
/// the others depend on the device.
template <class = void>
class TypeRules {
 public:
  TypeRules(const ExportedProgram& program, const OpSignatures& signatures, Findings& findings)
      : context_{signatures},
        inference_(program, context_, TypeInference<>::Strides::ignored),
        findings_(&findings),
        hides_autocast_(program.torch_version.starts_with("<=2.")) {}

  void check(const Graph& graph, const Node& node, const Place& place) {
    if (node.outputs.empty() || !node.target.starts_with("torch.ops.aten.")) return;
    const std::vector<std::string> names = tensor_names(node.outputs[0]);

    try {
      const std::vector<std::optional<Traced>>& found = inference_.results(graph, node);
      for (std::size_t i = 0; i < names.size() && i < found.size(); ++i) {
        if (found[i] && !compare(names[i], graph.tensor_values.at(names[i]), found[i]->type, place)) return;
      }
    } catch (const SizeMismatch& error) {
      findings_->warning("result-type", place,
                         {"the arguments of ", op_name(node.target), " do not fit: ", error.message()});
    } catch (const Error&) {
      return;  // Other rules report what is undefined or does not parse.
    }
  }

 private:
  bool compare(const std::string& name, const TensorMeta& meta, const TensorType& inferred, const Place& place) {
    Shape recorded;
    for (const SymInt& size : meta.sizes) recorded.push_back(parse_(size));
    const auto is_negative = [](const Expr& size) { return size.integer().value_or(0) < 0; };
    if (find_dtype(meta.dtype) == nullptr || ranges::any_of(recorded, is_negative)) return true;  // `bad-tensor`
    const auto may_agree = [&](const Expr& a, const Expr& b) { return inference_.facts().equality(a, b) != Truth::no; };
    const bool dtypes_agree =
        meta.dtype == inferred.dtype || (hides_autocast_ && is_real(meta.dtype) && is_real(inferred.dtype));
    if (dtypes_agree && ranges::equal(recorded, inferred.shape, may_agree)) return true;
    findings_->warning("result-type", place,
                       {quote(name), " is described as ", to_string(meta.dtype), shape_text(recorded),
                        ", but its call gives ", to_string(inferred.dtype), shape_text(inferred.shape)});
    return false;
  }

  PassContext context_;
  TypeInference<> inference_;
  ExprCache<> parse_;
  Findings* findings_;
  bool hides_autocast_;  ///< Up to PyTorch 2.4, autocast leaves no trace but the dtypes of results.
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
