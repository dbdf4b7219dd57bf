// Binding the sizes of a model, reading its guards, showing it, and replacing its weights.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "exportserde/graph/resolve.hpp"
#include "exportserde/symbolic/api.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// What `bind_sizes` finds.
struct Sizes {
  SymbolValues symbols{};
  /// Guards that speak of more than shapes, such as of strides, or that do not parse.
  std::vector<std::string> unchecked_guards{};

  /// The shape of any value of the model; nothing if it depends on the data.
  template <class = void>
  [[nodiscard]] std::optional<std::vector<std::int64_t>> shape(const Value& value) const;
};

/// Gives each symbol its value for inputs of these shapes, by the names of their values. An input of a fixed shape may
/// be left out, and a symbolic integer is given as a shape of one size. Throws where PyTorch would refuse the inputs:
/// on a wrong fixed size, sizes that disagree, a size outside its range, or a guard that does not hold. A minimum
/// does not count if it follows only from export's assumption that each dynamic size is at least 2.
///
///     const auto shape = bind_sizes(resolved, {{"ids", {4, 16}}}).shape(value);
template <class = void>
[[nodiscard]] Sizes bind_sizes(const ResolvedModel& model, const Dict<std::vector<std::int64_t>>& shapes);

/// A condition that tracing has put on the inputs. The graph may compute something else where it does not hold.
struct Guard {
  std::string text{};  ///< An item of `guards_code`, or the expression that a call of the graph asserts.
  /// The same in the symbols of the inputs' shapes. Unset if the text is not understood.
  std::optional<Expr> condition{};
  std::string message{};  ///< What an assertion says if it fails, unless that only repeats the condition.
};

/// What `input_guards` finds.
struct InputGuards {
  /// The guards that may rule out sizes within the ranges of the symbols.
  std::vector<Guard> narrowing{};
  /// For each symbol that guards make equal to that of an earlier axis, the earliest of those. `substitute` takes it.
  Dict<Expr> equal_symbols{};
};

/// What a model asks of the dynamic sizes of its inputs beyond their shapes and ranges, by its guards and by those of
/// its assertions that depend on no data. A guard is left out only if it is proved to follow from the ranges and the
/// equal symbols, or if it is about no dynamic size.
///
///     for (const Guard& guard : input_guards(resolved).narrowing) std::cerr << printable(guard.text) << '\n';
template <class = void>
[[nodiscard]] InputGuards input_guards(const ResolvedModel& model);

/// How often a model calls each operator that `except` does not name, subgraphs included. There, `aten.add` stands for
/// all its overloads, and `aten::add.Tensor` is as good as `aten.add.Tensor`.
///
///     for (const auto& [op, count] : count_operators(model, supported)) std::cerr << op << " is missing\n";
template <class = void>
[[nodiscard]] Dict<std::size_t> count_operators(const Model& model, const std::vector<std::string>& except = {});

/// Returns a warning for each name in a list of operators that has no signature and that the model does not call.
///
///     for (const std::string& warning : check_operator_names(model, supported)) std::cerr << printable(warning);
template <class = void>
[[nodiscard]] std::vector<std::string> check_operator_names(const Model& model, const std::vector<std::string>& names,
                                                            const OpSignatures& signatures = {});

/// For `to_text` and `to_dot`.
struct TextOptions {
  bool defaults = false;  ///< Also shows the arguments that the file leaves out.
  /// For `to_dot`: each module of this depth is one box, and so is a run of repeated blocks.
  std::optional<std::size_t> depth{};
  std::string module{};  ///< For `to_dot`: the path of the one module to draw, from which the depth counts.
};

/// Lines that read like Python, for people: each call with the types of its results, under the module and the line of
/// source that made it. Text from the file is made safe for a terminal.
///
///     std::cout << to_text(resolved);
template <class = void>
[[nodiscard]] std::string to_text(const ResolvedModel& model, const TextOptions& options = {});

/// Input for Graphviz's `dot`: calls are grouped by module, and edges show their dtype and shape.
///
///     std::ofstream("model.dot") << to_dot(resolved);
template <class = void>
[[nodiscard]] std::string to_dot(const ResolvedModel& model, const TextOptions& options = {});

}  // namespace exportserde::inline EXPORTSERDE_ABI
