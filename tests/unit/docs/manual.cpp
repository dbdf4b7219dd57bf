// The manual's fragments of code, word for word.
#include <exportserde.hpp>

#include "support/archives.hpp"

namespace manual_test {

TEST_CASE("manual: a signature of your own") {
  const es::Archive archive = support::load("torch-2.14/mlp.pt2");
  const es::Model& model = archive.model();

  es::OpSignatures signatures;
  signatures.add("mylib::blend(Tensor a, Tensor(b!) b, *, float weight=0.5) -> Tensor");
  const es::ResolvedModel graph = es::resolve(model, signatures);

  CHECK(graph.calls().size() == model.program.graph_module.graph.nodes.size());
  CHECK(signatures.find("mylib.blend.default")->arguments.at(1).is_written);
}

TEST_CASE("manual: binding sizes") {
  const es::Archive archive = support::load("zoo/transformer_encoder.pt2");
  const es::ResolvedModel graph = es::resolve(archive.model());

  const es::Sizes sizes = es::bind_sizes(graph, {{"words", {4, 16}}, {"padding", {4, 16}}});
  const auto shape = sizes.shape(*graph.outputs()[0].value);  // Empty if it depends on the data.

  CHECK(shape == std::vector<std::int64_t>{4, 16, 32});
}

TEST_CASE("manual: an upgrader") {
  es::LoadOptions options{.expected_opsets = {{"aten", 11}}};
  options.upgraders.push_back({"aten", 11, "torch.ops.aten.softmax.int", [](es::Node call, es::Graph&) {
                                 call.target = "torch.ops.aten.special_softmax.default";
                                 return std::vector{call};
                               }});

  es::Archive archive = support::load("torch-2.14/mlp.pt2", options);
  CHECK(support::graph_of(archive).nodes.back().target == "torch.ops.aten.special_softmax.default");
}

TEST_CASE("manual: a custom lowering") {
  es::Model model;
  es::Editor net(model);
  net.add_output(net.add_call("tests.scaled_gelu.default", {{"x", net.add_input("x", {})}, {"factor", 2.0}}, {}));

  es::OnnxOptions options;
  options.lowerings["tests.scaled_gelu.default"] = [](es::onnx::Site& site) {
    const auto factor = site.call()["factor"].as<float>();
    const es::onnx::Wire smooth = site.node("com.microsoft::Gelu", {site.input("x")})[0];
    return site.node("Mul", {smooth, site.constant(es::make_tensor<float>({}, {factor}))});
  };

  es::Bytes bytes;
  es::to_onnx(model, bytes, options);
  CHECK(es::from_protobuf<es::onnx::ModelProto>(bytes).graph.node.at(0).domain == "com.microsoft");
}

TEST_CASE("manual: progress") {
  const es::Archive archive = support::load("torch-2.14/mlp.pt2");
  const support::Scratch folder;
  const std::filesystem::path path = folder / "copy.pt2";
  std::uint64_t drawn = 0;
  const auto draw = [&](std::uint64_t done, std::uint64_t /*total*/) { drawn = done; };

  es::save(archive, path, {.progress = [&](std::uint64_t done, std::uint64_t total) { draw(done, total); }});

  CHECK(drawn == std::filesystem::file_size(path));
}

namespace v1 {
struct Config {
  std::string name{};
  static constexpr es::Ids<1> ids{};
};
}  // namespace v1
namespace v2 {
struct Config {
  std::string name{};
  std::optional<double> rate{};
  static constexpr es::Ids<1, 2> ids{};
};
}  // namespace v2

static_assert(es::can_read<v2::Config, v1::Config>);

}  // namespace manual_test
