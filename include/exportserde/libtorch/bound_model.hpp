// A program that is ready to run. It holds no weights, and never changes.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "exportserde/libtorch/binder.hpp"
#include "exportserde/libtorch/input_checks.hpp"
#include "exportserde/libtorch/modes.hpp"
#include "exportserde/libtorch/nesting.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// What is known of a program beside its graph.
struct Background {
  bool is_trusted = false;
  bool is_decomposed = false;  ///< By us, for this libtorch.
};

class BoundModel {
 public:
  /// It cannot run if `operators` has noted any as missing.
  BoundModel(ExportedProgram program, OperatorFinder& operators, Background background)
      : model_{.program = std::move(program)},
        background_(background),
        resolved_(resolve(model_)),
        graph_(GraphBinder::bind(resolved_, operators)),
        inputs_(resolved_, background.is_decomposed ? NegativeNumbers::where_safe : NegativeNumbers::allowed),
        in_(signature().in_spec),
        out_(signature().out_spec) {
    if (const std::size_t count = leaf_count(signature().out_spec);
        count != resolved_.outputs().size() && count != graph_.outputs.size())
      fail(ErrorCode::malformed, {"the graph has ", resolved_.outputs().size(), " outputs, and its tree spec ", count});
  }
  BoundModel(const BoundModel&) = delete;
  BoundModel(BoundModel&&) = delete;
  BoundModel& operator=(const BoundModel&) = delete;
  BoundModel& operator=(BoundModel&&) = delete;
  ~BoundModel() = default;

  [[nodiscard]] const ExportedProgram& program() const { return model_.program; }
  [[nodiscard]] const ResolvedModel& resolved() const { return resolved_; }
  [[nodiscard]] Background background() const { return background_; }

  [[nodiscard]] IValue call(IValues args, const Keywords& keywords, std::span<const IValue> weights) const {
    IValues stack = in_.flatten_call(std::move(args), keywords);
    inputs_.check(stack);
    run(graph_, stack, weights);
    std::size_t next = 0;
    IValue result = out_.unflatten(stack, next);
    if (next == stack.size()) return result;
    IValues with_gradients = split_off(stack, next);
    with_gradients.insert(with_gradients.begin(), std::move(result));
    return c10::ivalue::Tuple::create(std::move(with_gradients));
  }

  /// A call that shows this mode, or null.
  [[nodiscard]] const Call* call_in(Mode mode) const {
    const Call* found = nullptr;
    for_each_call(resolved_,
                  [&](const Call& call) { found = found == nullptr && mode_of(call) == mode ? &call : found; });
    return found;
  }

 private:
  [[nodiscard]] const ModuleCallSignature& signature() const {
    const ModuleCallSignature* root = root_signature(model_.program);
    if (root == nullptr) fail(ErrorCode::malformed, {"the program does not say how it is called"});
    return *root;
  }

  Model model_;
  Background background_;
  ResolvedModel resolved_;
  BoundGraph graph_;
  InputChecker inputs_;
  Nesting in_;
  Nesting out_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running
