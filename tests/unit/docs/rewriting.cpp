// The manual's patterns and decompositions, word for word.
#include <exportserde.hpp>

#include "support/test.hpp"

namespace manual_rewriting_test {

std::vector<std::string> ops_of(const es::Model& model) {
  const es::ResolvedModel graph = es::resolve(model);
  std::vector<std::string> ops;
  for (const es::Call& call : graph.calls()) ops.emplace_back(call.op);
  return ops;
}

TEST_CASE("manual: a pattern") {
  es::Model model;
  es::Editor net(model);
  const es::Argument a = net.add_input("a", {.shape = {2, 3}});
  const es::Argument b = net.add_input("b", {.shape = {2, 3}});
  net.add_output(net.add_call("aten.mul.Tensor", {a, net.add_call("aten.sigmoid.default", {a})}));
  net.add_output(net.add_call("aten.mul.Tensor", {a, net.add_call("aten.sigmoid.default", {b})}));
  net.add_output(net.add_call("aten.mul.Tensor", {a, 2}));

  // x * sigmoid(x) becomes silu(x).
  es::rewrite(model, [](const es::Call& call, es::Tracer& tracer) -> std::vector<es::Proxy> {
    if (call.op != "aten.mul.Tensor" || !call[0].is_tensor() || !call[1].is_tensor()) return {};
    const es::Value& x = call[0].value();
    const es::Call* gate = call[1].value().producer;
    if (gate == nullptr || gate->op != "aten.sigmoid.default" || &(*gate)[0].value() != &x) return {};
    if (x.dtype != call.out().dtype) return {};  // silu takes no integers.
    return {tracer.call("aten.silu.default", {tracer[x]})};
  });

  CHECK(ops_of(model) ==
        std::vector<std::string>{"aten.silu.default", "aten.sigmoid.default", "aten.mul.Tensor", "aten.mul.Tensor"});
}

TEST_CASE("manual: a decomposition of your own") {
  es::Model model;
  es::Editor net(model);
  const es::Argument a = net.add_input("a", {.shape = {2, 3}});
  net.add_output(net.add_call("mylib.scaled_tanh.default", {{"x", a}, {"factor", 2.0}}, net.type(a)));
  es::Bytes onnx;

  es::Dict<es::Formula> formulas;
  formulas["mylib.scaled_tanh.default"] = [](const es::Call& call, es::Tracer& tracer) {
    return std::vector{tracer.call("aten.tanh.default", {tracer[call["x"]]}) * call["factor"].as<double>()};
  };
  es::to_onnx(model, onnx, {.decompositions = formulas});
  const es::LowerResult result = es::lower(model, {.decompositions = formulas});

  CHECK(es::from_protobuf<es::onnx::ModelProto>(onnx).graph.node.at(0).op_type == "Tanh");
  CHECK(result.left.empty());
  CHECK(ops_of(model) == std::vector<std::string>{"aten.tanh.default", "aten.full.default", "aten.mul.Tensor"});
}

}  // namespace manual_rewriting_test
