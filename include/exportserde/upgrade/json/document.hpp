// A program of another schema as a tree of JSON values, which the steps of an upgrade or a downgrade edit.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/core/function_ref.hpp"
#include "exportserde/model/model.hpp"
#include "exportserde/schema/codecs.hpp"
#include "exportserde/zip/read.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// Unlike `from_json<Json>`, this leaves out members that are null, of which schemas 1 and 2 have twenty for each
/// argument, and gives no container more room than it needs. An integer beyond 64 bits becomes a real number.
template <class = void>
class DocumentReader {
 public:
  DocumentReader(std::string_view text, const Limits& limits)
      : in_(text, limits), end_(text.data() + text.size()), budget_(limits, text.size(), Density::json) {}

  Json read() && {
    Json document = value();
    in_.expect_end();
    return document;
  }

 private:
  Json value() {
    switch (in_.peek()) {
      case '{': return object();
      case '[': return list();
      case '"': return in_.string();
      case 't':
      case 'f': return in_.boolean();
      default: return in_.null() ? Json() : number();
    }
  }

  Json number() {
    const char* const start = in_.position();
    const bool is_integer = in_.at_integer();
    const double real = in_.real();
    std::int64_t integer = 0;
    return is_integer && std::from_chars(start, end_, integer).ec == std::errc{} ? Json(integer) : Json(real);
  }

  Json list() {
    Json::List items;
    in_.open('[');
    for (bool go = !in_.close(']'); go; go = in_.more(']')) {
      charge(sizeof(Json));
      items.push_back(value());
    }
    items.shrink_to_fit();
    return items;
  }

  Json object() {
    const char* const start = in_.position();
    const std::size_t first = pending_.size();
    in_.open('{');
    for (bool go = !in_.close('}'); go; go = in_.more('}')) {
      std::string key(in_.key());
      if (in_.null()) continue;
      charge(sizeof(Json::Object::value_type));
      Json member = value();
      pending_.push_back({std::move(key), std::move(member)});
    }
    Json::Object members;
    members.reserve(pending_.size() - first);
    for (std::size_t i = first; i < pending_.size(); ++i) {
      const auto [member, is_new] = members.try_emplace(pending_[i].first);
      if (!is_new) in_.fail_at(start, {"duplicate key ", quote(member->first)});
      member->second = std::move(pending_[i].second);
    }
    while (pending_.size() > first) pending_.pop_back();
    return members;
  }

  void charge(std::size_t bytes) {
    if (!budget_.take(bytes)) in_.fail_too_large(budget_, bytes);
  }

  json::Scanner in_;
  const char* end_;
  Budget budget_;
  std::vector<Json::Object::value_type> pending_;  ///< The members of the objects that are still open.
};

template <class = void>
[[EXPORTSERDE_COLD]] Json read_document(std::string_view text, const Limits& limits) {
  return DocumentReader<>(text, limits).read();
}

/// What the steps of one upgrade work on.
struct OldProgram {
  Json json;
  SchemaVersion version;
  bool is_executorch;
  Model* model;  ///< Has the weights, which a step may rename or add to.
  zip::Opener* opener;
  std::vector<std::string> warnings{};
  /// The path of each module by its key, which schema 1 also uses in the names of weights.
  Dict<std::string> module_paths{};

  Json& module() { return json.at("graph_module"); }
  Json& graph() { return module().at("graph"); }
  void warn(Pieces message) { warnings.push_back(concat(message)); }
};

[[EXPORTSERDE_NOINLINE]] inline Json::List& items_of(Json& parent, std::string_view key) {
  return parent.at(key).get<Json::List>();
}
[[EXPORTSERDE_NOINLINE]] inline Json::Object& members_of(Json& parent, std::string_view key) {
  return parent.at(key).get<Json::Object>();
}
[[EXPORTSERDE_NOINLINE]] inline std::string& string_of(Json& parent, std::string_view key) {
  return parent.at(key).get<std::string>();
}
[[EXPORTSERDE_COLD]] inline void put(Json& parent, std::string_view key, Json value) {
  parent.get<Json::Object>()[key] = std::move(value);
}

/// Removes a member and returns it, or null.
template <class = void>
[[EXPORTSERDE_COLD]] Json take(Json& parent, std::string_view key) {
  Json* member = parent.find(key);
  if (member == nullptr) return {};
  Json value = std::move(*member);
  parent.get<Json::Object>().erase(key);
  return value;
}

/// An object with one member, as a union is.
[[EXPORTSERDE_COLD]] inline Json tagged(std::string_view tag, Json value) {
  Json::Object object;
  object[tag] = std::move(value);
  return object;
}

// The walks below follow the schema rather than looking for keys, since a value may be named `dtype` or `as_none`.

using Visit = FunctionRef<void(Json&)>;

/// Visits a graph and then its subgraphs.
template <class = void>
[[EXPORTSERDE_COLD]] void each_graph(Json& graph, Visit visit) {
  visit(graph);
  for (Json& node : items_of(graph, "nodes")) {
    for (Json& input : items_of(node, "inputs")) {
      if (Json* subgraph = input.at("arg").find("as_graph")) each_graph(subgraph->at("graph"), visit);
    }
  }
}

template <class = void>
[[EXPORTSERDE_COLD]] void each_node(Json& root, Visit visit) {
  each_graph(root, [&](Json& graph) {
    for (Json& node : items_of(graph, "nodes")) visit(node);
  });
}

/// Visits the items of the `inputs` and `outputs` of a graph, a node or a module's signature.
template <class = void>
[[EXPORTSERDE_COLD]] void each_input_and_output(Json& owner, Visit visit) {
  for (const char* side : {"inputs", "outputs"}) {
    for (Json& item : items_of(owner, side)) visit(item.find("arg") != nullptr ? item.at("arg") : item);
  }
}

/// Visits the arguments of a graph and of its nodes, but not those within subgraphs.
template <class = void>
[[EXPORTSERDE_COLD]] void each_own_argument(Json& graph, Visit visit) {
  each_input_and_output(graph, visit);
  for (Json& node : items_of(graph, "nodes")) each_input_and_output(node, visit);
}

/// Visits each input spec that has the tag `kind`, or each such output spec.
template <class = void>
[[EXPORTSERDE_COLD]] void each_spec(Json& module, std::string_view side, std::string_view kind, Visit visit) {
  for (Json& spec : items_of(module.at("signature"), side)) {
    if (Json* body = spec.find(kind)) visit(*body);
  }
}

/// Visits every `Argument` of a graph module, and every `ConstantValue`, which has some of the same tags.
template <class = void>
[[EXPORTSERDE_COLD]] void each_argument(Json& module, Visit visit) {
  each_graph(module.at("graph"), [&](Json& graph) { each_own_argument(graph, visit); });
  each_spec(module, "input_specs", "user_input", [&](Json& spec) { visit(spec.at("arg")); });
  each_spec(module, "input_specs", "constant_input", [&](Json& spec) { visit(spec.at("value")); });
  each_spec(module, "output_specs", "user_output", [&](Json& spec) { visit(spec.at("arg")); });
  for (Json& entry : items_of(module, "module_call_graph")) {
    if (Json* signature = entry.find("signature")) each_input_and_output(*signature, visit);
  }
}

/// Visits each value in one table, such as `tensor_values`, of a graph and its subgraphs.
template <class = void>
[[EXPORTSERDE_COLD]] void each_value(Json& root, std::string_view table, Visit visit) {
  each_graph(root, [&](Json& graph) {
    for (auto& item : members_of(graph, table)) visit(item.second);
  });
}

/// Visits every `SymExpr`.
template <class = void>
[[EXPORTSERDE_COLD]] void each_expression(Json& root, Visit visit) {
  const auto if_symbolic = [&](Json& value) {
    if (Json* expression = value.find("as_expr")) visit(*expression);
  };
  each_value(root, "sym_int_values", if_symbolic);
  each_value(root, "sym_bool_values", if_symbolic);
  each_value(root, "tensor_values", [&](Json& meta) {
    for (Json& size : items_of(meta, "sizes")) if_symbolic(size);
    for (Json& stride : items_of(meta, "strides")) if_symbolic(stride);
    if_symbolic(meta.at("storage_offset"));
  });
}

/// The names of the tensors and numbers in one graph's tables are taken.
[[EXPORTSERDE_COLD]] inline void add_value_names(Json& graph, NamePool& names) {
  for (const char* table : {"tensor_values", "sym_int_values", "sym_bool_values"}) {
    for (const auto& item : members_of(graph, table)) names.take(item.first);
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
