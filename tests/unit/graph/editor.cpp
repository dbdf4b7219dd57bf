#include <exportserde/archive.hpp>
#include <exportserde/graph.hpp>
#include <exportserde/verify.hpp>

#include "support/test.hpp"

namespace editor_test {

TEST_CASE("an edit that would break the graph is refused, and changes nothing") {
  es::Model model = es::load(support::fixture("torch-2.14/mlp.pt2")).model();
  const es::Model before = model;
  const std::string weight = model.state_dict.begin()->first;
  es::Editor editor(model);
  const es::Argument hidden = editor.value("linear");
  CHECK_FAILS("no operator \"aten.rleu.default\"", editor.add_call("aten.rleu.default", {hidden}, {}));
  CHECK_FAILS("do not fit aten.softmax.int(Tensor self, int dim,", editor.add_call("aten.softmax.int", {hidden}, {}));
  CHECK_FAILS("has 2 results, not 1", editor.add_call("aten.max.dim", {hidden, 0}, {}));
  CHECK_FAILS("no value \"ghost\"", editor.add_output({es::as_tensor, {"ghost"}}));
  CHECK_FAILS("defined after this call", editor.replace_call(0, "aten.relu.default", {hidden}));
  CHECK_FAILS("\"linear\" is still used", editor.erase_call(0));
  CHECK_FAILS("no call 99", editor.erase_call(99));
  CHECK_FAILS("is still used", editor.remove_weight(weight));
  CHECK_FAILS("already", editor.add_weight(weight, {}));
  CHECK_FAILS("not int32[1]", editor.replace_weight(weight, es::make_tensor<int>({1}, {1})));
  CHECK_FAILS("is taken", editor.rename(hidden, "x"));
  CHECK_FAILS("no identifier", editor.rename(hidden, "a b"));
  CHECK(model == before);
}

TEST_CASE("renaming reaches the signature and the tables") {
  es::Archive archive = es::load(support::fixture("torch-2.14/buffer_mutation.pt2"));
  es::Model& model = archive.model();
  const es::Model before = model;
  es::Editor editor(model);
  for (const auto& item : before.program.graph_module.graph.tensor_values)
    editor.rename(editor.value(item.first), "new_" + item.first);
  CHECK(es::verify(archive).ok());
  const es::ResolvedModel graph = es::resolve(model);
  const es::OutputSpec& spec = model.program.graph_module.signature.output_specs[0];
  CHECK(spec.get(es::buffer_mutation).arg.name == graph.mutations()[0].value->name);
  CHECK(graph.mutations()[0].target->name.starts_with("new_b_"));
}

TEST_CASE("a new input goes before the keywords, and into the examples") {
  es::Model model = es::load(support::fixture("torch-2.14/nested_io.pt2")).model();
  const std::size_t count = model.example_inputs->args.size();
  es::Editor(model).add_input("gain", {.shape = {2}});
  const es::ResolvedModel graph = es::resolve(model);
  const auto added = std::ranges::find(graph.inputs(), "gain", &es::Port::name);
  CHECK(added->path == "args[" + std::to_string(count) + "]");
  CHECK(graph.inputs().back().path.starts_with("kwargs"));
  CHECK(model.example_inputs->args.back().get(es::as_tensor).values<float>() == std::vector<float>{0, 0});
}

TEST_CASE("a subgraph can be edited") {
  es::Model model = es::load(support::fixture("zoo/early_exit.pt2")).model();
  es::Editor editor(model, *model.program.graph_module.graph.nodes.back().inputs[1].arg.get(es::as_graph).graph);
  const es::Argument result = editor.value("linear");
  editor.replace_uses(result, editor.add_call("aten.neg.default", {result}, editor.type(result)));
  CHECK_FAILS("only the top graph", editor.add_output(result));
  const es::ResolvedModel graph = es::resolve(model);
  const es::Value& negated = graph.calls().back()[1].graph().outputs()[0].value();
  CHECK(negated.producer->op == "aten.neg.default");
  CHECK(negated.meta->sizes == negated.producer->arguments[0].value().meta->sizes);
}

}  // namespace editor_test
