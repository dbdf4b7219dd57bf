// The root of PyTorch's export schema.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "exportserde/json/read.hpp"
#include "exportserde/json/write.hpp"
#include "exportserde/schema/graph.hpp"
#include "exportserde/schema/signature.hpp"
#include "exportserde/schema/tree_spec.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Inclusive bounds of a size; an unset one is no bound.
struct RangeConstraint {
  std::optional<std::int64_t> min_val{};
  std::optional<std::int64_t> max_val{};
  static constexpr Ids<10, 20> ids{};
};

/// How the caller of a module nests its inputs and outputs.
struct ModuleCallSignature {
  std::vector<Argument> inputs{};
  std::vector<Argument> outputs{};
  TreeSpec in_spec{};  ///< A tuple of the positional arguments and the keyword arguments.
  TreeSpec out_spec{};
  std::optional<std::vector<std::string>> forward_arg_names{};
  static constexpr Ids<10, 20, 30, 40, defaulted(50)> ids{};
};

/// A module of the original model. The root has an empty `fqn` and always a signature.
struct ModuleCallEntry {
  std::string fqn{};
  std::optional<ModuleCallSignature> signature{};
  static constexpr Ids<10, defaulted(30)> ids{};
};

struct NamedTupleDef {
  std::vector<std::string> field_names{};
  static constexpr Ids<10> ids{};
};

/// The graph, what its inputs and outputs stand for, and the modules that it came from.
struct GraphModule {
  Graph graph{};
  GraphSignature signature{};
  std::vector<ModuleCallEntry> module_call_graph{};
  Dict<std::string> metadata{};
  Dict<NamedTupleDef> treespec_namedtuple_fields{};
  static constexpr Ids<10, 50, 60, defaulted(40), defaulted(70)> ids{};

  /// Copies field names from `treespec_namedtuple_fields` into the tree specs.
  template <class = void>
  void after_read();
  /// Adds field names that only the tree specs have to `treespec_namedtuple_fields`. Throws if the two disagree.
  template <class = void>
  [[nodiscard]] std::optional<GraphModule> before_write() const;
};

/// By default, the version of the schema that these records follow.
struct SchemaVersion {
  std::int64_t major = 8;
  std::int64_t minor = 20;
  static constexpr Ids<10, 20> ids{};
};

/// A program without its weights: what an archive has in `models/NAME.json`.
struct ExportedProgram {
  GraphModule graph_module{};
  Dict<std::int64_t> opset_version{};
  Dict<RangeConstraint> range_constraints{};  ///< By symbol, or by an expression such as `2*s0`.
  SchemaVersion schema_version{};
  std::vector<std::string> verifiers{};
  std::string torch_version = "<=2.4";
  std::vector<std::string> guards_code{};  ///< Python source, which PyTorch runs and this library never does.
  static constexpr Ids<10, 20, 30, 60, defaulted(70), defaulted(80), defaulted(90)> ids{};
};

namespace detail {

[[EXPORTSERDE_NOINLINE]] inline void tree_nodes_in(const TreeSpec& spec, FunctionRef<void(const TreeSpec&)> function) {
  function(spec);
  for (const TreeSpec& child : spec.children_spec) tree_nodes_in(child, function);
}

/// Calls `function` with every node of every tree spec of a graph module, parents first.
template <class Module, class Function>
void for_each_tree_node(Module& module, Function function) {
  using Spec = std::conditional_t<std::is_const_v<Module>, const TreeSpec, TreeSpec>;
  const auto visit = [&](const TreeSpec& spec) { function(const_cast<Spec&>(spec)); };
  for (const ModuleCallEntry& entry : module.module_call_graph) {
    if (!entry.signature) continue;
    tree_nodes_in(entry.signature->in_spec, visit);
    tree_nodes_in(entry.signature->out_spec, visit);
  }
}

/// Whether `spec` is a namedtuple that is known by its registered name, which is then its context.
inline bool is_registered_namedtuple(const TreeSpec& spec) {
  return spec.type == namedtuple_type && !spec.metadata.contains(context_form_key);
}

template <class = void>
[[noreturn, EXPORTSERDE_COLD]] void fail_namedtuple_conflict(const TreeSpec& spec, const NamedTupleDef& known) {
  fail(ErrorCode::invalid_argument,
       {"the namedtuple ", quote(spec.context), " has the fields ", spec.metadata.at(namedtuple_fields_key),
        " in a tree spec, but ", to_json(known.field_names), " in treespec_namedtuple_fields"});
}

/// `treespec_namedtuple_fields`, with the field names that only the tree specs have. Throws if the two disagree.
template <class = void>
Dict<NamedTupleDef> namedtuple_table(const GraphModule& module) {
  Dict<NamedTupleDef> table = module.treespec_namedtuple_fields;
  for_each_tree_node(module, [&](const TreeSpec& spec) {
    const std::string* own = spec.metadata.find(namedtuple_fields_key);
    if (own == nullptr || !is_registered_namedtuple(spec)) return;
    const auto names = from_json<std::vector<std::string>>(*own, {fixed_limits});
    const auto [known, is_new] = table.try_emplace(spec.context);
    if (is_new) known->second.field_names = names;
    if (known->second.field_names != names) fail_namedtuple_conflict(spec, known->second);
  });
  return table;
}

/// What `before_write` gives, without a copy of the graph. That would take long to make, and long to compile.
template <std::same_as<GraphModule> Module>
class Replaced<Module> {
 public:
  explicit Replaced(const Module& module) : module_(&module), table_(namedtuple_table(module)) {}

  template <class F>
  [[nodiscard]] const typename F::Type& member() const {
    if constexpr (std::is_same_v<typename F::Type, Dict<NamedTupleDef>>) {
      return table_;
    } else {
      return F::of(*module_);
    }
  }

 private:
  const Module* module_;
  Dict<NamedTupleDef> table_;
};

}  // namespace detail
}  // namespace exportserde::inline EXPORTSERDE_ABI
