#include "info_json.hpp"

#include <exportserde.hpp>

#include "files.hpp"
#include "hasher.hpp"

namespace cli {
namespace {

using es::Json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// An expression that does not parse is shown as the file has it.
Json size_json(const es::SymInt& size) {
  if (const auto* number = size.get_if(es::as_int)) return *number;
  try {
    return to_string(to_expr(size));
  } catch (const es::Error&) {
    return size.get(es::as_expr).expr_str;
  }
}

/// `null` for `None`, and for what JSON has no word for.
Json literal_json(const es::Argument& argument) {
  const auto plain = [](const auto& value) { return Json(value); };
  const auto real = [](double value) { return es::from_json<Json>(es::to_json(value)); };  // NaN as a string.
  return visit(argument, on(es::as_int, plain), on(es::as_float, real), on(es::as_bool, plain),
               on(es::as_string, plain), es::otherwise([] { return Json(); }));
}

/// An input or output of the graph. One that is no tensor has no dtype and no shape, and a literal has no name.
Json value_json(const es::Argument& argument, const es::Graph& graph, const std::string& path) {
  Json::Object value{{"name", {}},  {"path", path}, {"kind", "literal"},
                     {"dtype", {}}, {"shape", {}},  {"value", literal_json(argument)}};
  for_each_name(argument, [&](const std::string& name, es::ValueKind kind) {
    value["name"] = name;
    value["kind"] = to_string(kind);
    if (const es::SymInt* size = graph.sym_int_values.find(name)) value["value"] = size_json(*size);
  });
  const auto* tensor = argument.get_if(es::as_tensor);
  if (const es::TensorMeta* meta = tensor != nullptr ? graph.tensor_values.find(tensor->name) : nullptr) {
    Json::List shape;
    for (const es::SymInt& size : meta->sizes) shape.push_back(size_json(size));
    value["dtype"] = to_string(meta->dtype);
    value["shape"] = shape;
  }
  return value;
}

void add_inputs_and_outputs(const es::GraphModule& module, Json::Object& facts) {
  std::vector<std::string> in_paths;
  std::vector<std::string> out_paths;
  for (const es::ModuleCallEntry& entry : module.module_call_graph) {
    if (!entry.fqn.empty() || !entry.signature) continue;
    in_paths = input_paths(entry.signature->in_spec);
    out_paths = leaf_paths(entry.signature->out_spec);
  }
  const auto add = [&](Json::List& list, const es::Argument& argument, const std::vector<std::string>& paths) {
    list.push_back(value_json(argument, module.graph, list.size() < paths.size() ? paths[list.size()] : ""));
  };
  Json::List inputs;
  for (const es::InputSpec& spec : module.signature.input_specs) {
    if (const auto* user = spec.get_if(es::user_input)) add(inputs, user->arg, in_paths);
    if (const auto* fixed = spec.get_if(es::constant_input)) {
      add(inputs, es::from_json<es::Argument>(es::to_json(fixed->value)), in_paths);  // The two share their tags.
      inputs.back().at("name") = fixed->name;
    }
  }
  Json::List mutations;
  Json::List outputs;
  const std::vector<es::OutputSpec>& specs = module.signature.output_specs;
  const std::vector<es::Argument>& returned = module.graph.outputs;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const es::OutputSpec& spec = specs[i];
    // ExecuTorch leaves stale names in the signature, and surplus specs in front, so the graph tells the value.
    const auto add_output = [&](const es::Argument& declared) {
      const bool is_aligned = specs.size() >= returned.size() && specs.size() - i <= returned.size();
      add(outputs, is_aligned ? returned[returned.size() - (specs.size() - i)] : declared, out_paths);
    };
    if (const auto* user = spec.get_if(es::user_output)) add_output(user->arg);
    if (const auto* loss = spec.get_if(es::loss_output)) add_output({es::as_tensor, loss->arg});
    if (const auto* held = spec.get_if(es::buffer_mutation)) mutations.emplace_back(held->buffer_name);
    if (const auto* held = spec.get_if(es::parameter_mutation)) mutations.emplace_back(held->parameter_name);
    if (const auto* held = spec.get_if(es::user_input_mutation)) mutations.emplace_back(held->user_input_name);
  }
  facts["inputs"] = inputs;
  facts["outputs"] = outputs;
  facts["mutations"] = mutations;
}

/// The guards of a program that does not resolve are all shown, since nothing can be proved of them.
es::InputGuards guards_of(const es::Model& model) {
  es::InputGuards all;
  if (model.program.guards_code.empty() && model.program.range_constraints.empty()) return all;
  try {
    return es::input_guards(es::resolve(model));
  } catch (const es::Error&) {
    for (const std::string& text : model.program.guards_code) all.narrowing.push_back({text});
    return all;
  }
}

void add_guards(const es::Model& model, Json::Object& facts) {
  const es::InputGuards found = guards_of(model);
  Json::List guards;
  for (const es::Guard& guard : found.narrowing) {
    guards.emplace_back(Json::Object{{"text", guard.text},
                                     {"condition", guard.condition ? Json(to_string(*guard.condition)) : Json()}});
  }
  Json::Object equal_symbols;
  for (const auto& [name, first] : found.equal_symbols) equal_symbols[name] = first.name();
  facts["guards"] = guards;
  facts["equal_symbols"] = equal_symbols;
}

class Describer {
 public:
  /// Without a hasher there are no digests.
  /// `unknown_keys` receives those of delegates.
  Describer(Hasher* hasher, const es::Limits& limits, Json::List& unknown_keys)
      : hasher_(hasher), limits_(limits), unknown_keys_(&unknown_keys) {}

  [[nodiscard]] Json model(const es::Model& model) const {
    const es::ExportedProgram& program = model.program;
    Json::List targets;
    for (const es::Node& node : program.graph_module.graph.nodes) targets.emplace_back(node.target);
    Json::Object symbols;
    for (const auto& [name, range] : program.range_constraints) {
      if (name.find_first_of(" *+-/(") != std::string::npos) continue;  // A derived size, such as 2*s0.
      symbols[name] = Json::Object{{"min", or_null(range.min_val)}, {"max", or_null(range.max_val)}};
    }
    Json::Object facts{{"torch_version", program.torch_version}, {"targets", targets}};
    add_inputs_and_outputs(program.graph_module, facts);
    facts["symbols"] = symbols;
    add_guards(model, facts);
    facts["state_dict"] = table(model.state_dict);
    facts["constants"] = table(model.constants);
    facts["example_inputs"] = model.example_inputs ? examples(*model.example_inputs) : Json();
    facts["delegates"] = delegates(program.graph_module.graph);
    return facts;
  }

 private:
  [[nodiscard]] Json tensor(const es::Tensor& tensor) const {
    Json::Object facts{{"dtype", to_string(tensor.dtype)},
                       {"shape", Json::List(tensor.sizes.begin(), tensor.sizes.end())},
                       {"device", to_string(tensor.device)},
                       {"has_data", tensor.has_data()}};
    if (hasher_ != nullptr) facts["sha256"] = hasher_->digest(tensor);
    return facts;
  }

  [[nodiscard]] Json table(const es::Dict<es::Tensor>& tensors) const {
    Json::Object facts;
    for (const auto& [name, each] : tensors) facts[name] = tensor(each);
    for (const auto& [name, subclass] : subclasses_among(tensors)) {
      Json::Object inner;
      for (const auto& [path, each] : subclass.tensors) inner[path] = tensor(each);
      facts[name].get<Json::Object>()["subclass"] = Json::Object{{"class", subclass.class_name}, {"tensors", inner}};
    }
    return facts;
  }

  [[nodiscard]] es::Dict<es::TensorSubclass> subclasses_among(const es::Dict<es::Tensor>& tensors) const {
    try {
      return es::read_subclasses(tensors, limits_);
    } catch (const es::Error& error) {
      warn(std::string("the tensors in subclasses are not shown: ") + error.what());
      return {};
    }
  }

  [[nodiscard]] Json examples(const es::ExampleInputs& inputs) const {
    Json::List facts;
    for_each_tensor(inputs, [&](const es::Tensor& each) { facts.push_back(tensor(each)); });
    return facts;
  }

  [[nodiscard]] Json delegates(const es::Graph& graph) const {
    Json::List all;
    for (const es::Node& node : graph.nodes) {
      if (!is_delegate(node)) continue;
      const es::Delegate delegate = es::read_delegate(node, {.limits = limits_});
      const std::string place = node.inputs[0].name + ": ";
      for (const auto& item : delegate.other_keys) unknown_keys_->emplace_back(place + item.first);
      for (const std::string& key : delegate.ignored) unknown_keys_->emplace_back(place + key);
      Json::List keys;
      for (const es::CompileSpec& spec : delegate.compile_specs) keys.emplace_back(spec.key);
      Json::Object facts{{"backend_id", delegate.backend_id},
                         {"size", delegate.processed_bytes.size()},
                         {"calls", delegate.original.program.graph_module.graph.nodes.size()},
                         {"compile_specs", keys}};
      if (hasher_ != nullptr) facts["sha256"] = es::sha256(delegate.processed_bytes);
      all.emplace_back(facts);
    }
    return all;
  }

  Hasher* hasher_;
  es::Limits limits_;
  Json::List* unknown_keys_;
};

template <class Value>
Json names_of(const es::Dict<Value>& items) {
  Json::List names;
  for (const auto& item : items) names.emplace_back(item.first);
  return names;
}

}  // namespace

Json describe(const es::Archive& archive, bool with_hashes, const es::Limits& limits) {
  Hasher hasher(archive, limits);
  const es::Origin& origin = archive.origin;
  Json::List unknown_keys(origin.ignored.begin(), origin.ignored.end());
  const Describer describer(with_hashes ? &hasher : nullptr, limits, unknown_keys);
  Json::Object models;
  for (const auto& [name, model] : archive.models) models[name] = describer.model(model);
  const std::string family = to_string(is_bare(origin.format) ? origin.writer : origin.format);
  return Json::Object{{"format", family.substr(0, family.find('-'))},
                      {"file_format", to_string(origin.format)},
                      {"schema_version", Json::List{origin.schema_version.major, origin.schema_version.minor}},
                      {"extra_files", names_of(archive.extra_files)},
                      {"other_entries", names_of(archive.other_entries)},
                      {"ignored", unknown_keys},
                      {"models", models}};
}

}  // namespace cli
