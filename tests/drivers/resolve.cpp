// resolve FILE [SHAPES]: prints the resolved calls as JSON, with their shapes for inputs given as {"name": [sizes]}.
// signatures: prints the signature of each operator that the standard input names.
// expressions: for each line "EXPRESSION\tVALUES" of the standard input, prints both spellings and the value.
#include <exportserde/archive.hpp>
#include <exportserde/graph.hpp>
#include <iostream>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace resolve_driver {

using es::Json;

template <class T>
Json json_of(const T& value) {
  return es::from_json<Json>(es::to_json(value));
}

Json call_json(const es::Call& call, const es::Sizes& sizes) {
  Json::List arguments;
  for (const es::Operand& operand : call.arguments)
    arguments.emplace_back(Json::List{operand.name, json_of(*operand.argument)});
  Json::Object shapes;
  for (const es::Value* result : call.results) {
    if (result == nullptr || result->kind != es::ValueKind::tensor) continue;
    const auto shape = sizes.shape(*result);
    shapes[result->name] = shape ? Json(Json::List(shape->begin(), shape->end())) : Json();
  }
  return Json::Object{{"op", call.op},
                      {"has_signature", call.signature != nullptr},
                      {"arguments", arguments},
                      {"shapes", shapes},
                      {"module", call.module_path()},
                      {"code", call.source().value_or(es::SourceLocation{}).code}};
}

void resolve(const support::Arguments& arguments) {
  const es::Archive archive = es::load(arguments.at(0));
  const es::ResolvedModel model = es::resolve(archive.model());
  es::Sizes sizes;
  if (arguments.size() > 1) sizes = bind_sizes(model, es::from_json<es::Dict<std::vector<std::int64_t>>>(arguments[1]));
  Json::List calls;
  for_each_call(model.graph(), [&](const es::Call& call) { calls.push_back(call_json(call, sizes)); });
  const Json::List unchecked(sizes.unchecked_guards.begin(), sizes.unchecked_guards.end());
  std::cout << es::to_json(Json(Json::Object{{"calls", calls}, {"unchecked_guards", unchecked}}));
}

Json parameters_json(const std::vector<es::OpParameter>& parameters) {
  Json::List all;
  for (const es::OpParameter& each : parameters) {
    all.emplace_back(Json::List{each.name, each.is_keyword_only, each.is_written, each.alias,
                                each.default_value ? json_of(*each.default_value) : Json()});
  }
  return all;
}

void signatures(const support::Arguments& /*none*/) {
  for (std::string op; std::getline(std::cin, op);) {
    const es::OpSignature* found = es::OpSignatures().find(op);
    const Json both =
        found != nullptr ? Json::List{parameters_json(found->arguments), parameters_json(found->results)} : Json();
    std::cout << es::to_json(both) << '\n';
  }
}

void expressions(const support::Arguments& /*none*/) {
  for (std::string text, values; std::getline(std::cin, text, '\t') && std::getline(std::cin, values);) {
    const es::Expr expr = es::parse_expr(text);
    const Json value = json_of(evaluate(expr, es::from_json<es::SymbolValues>(values)));
    std::cout << es::to_json(Json(Json::List{to_string(expr), to_sympy(expr), value})) << '\n';
  }
}

const bool is_added = support::add_driver("resolve", resolve) && support::add_driver("signatures", signatures) &&
                      support::add_driver("expressions", expressions);

}  // namespace resolve_driver
