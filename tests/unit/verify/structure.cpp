// Each finding of a plain `verify`, provoked by one change to a sound file.
#include <exportserde/archive/delegates.hpp>
#include <string>

#include "support/findings.hpp"

namespace verify_structure_test {

using es::Archive;
using support::codes;
using support::codes_after;
using support::graph_of;
using support::module_of;

constexpr const char* mlp = "torch-2.14/mlp.pt2";
constexpr const char* sized = "torch-2.14/dynamic_shapes.pt2";

es::Node& first_call(Archive& archive) { return graph_of(archive).nodes.at(0); }
es::Tensor& first_weight(Archive& archive) { return archive.model().state_dict.begin()->second; }
es::TensorMeta& last_meta(Archive& archive) {
  es::Dict<es::TensorMeta>& table = graph_of(archive).tensor_values;
  return std::next(table.begin(), std::ssize(table) - 1)->second;
}

TEST_CASE("a file that does not load is a finding, unless the system cannot read it") {
  CHECK(es::verify(support::fixture("torch-2.14/mlp.pt2"), {.untrusted = true}).findings.empty());
  CHECK(es::verify(es::bytes_of(std::vector<char>{'P', 'K'})).findings.at(0).code == "unreadable");
  CHECK_FAILS(io, "cannot open", es::verify("no such file"));
}

TEST_CASE("the files of real writers have no errors") {
  for (const auto& file : std::filesystem::recursive_directory_iterator(support::fixture(""))) {
    if (file.path().extension() != ".pt2" || file.path().stem() == "fake_weights") continue;
    CHECK_MESSAGE(es::verify(es::load(file.path())).ok(), file.path().string());
  }
  CHECK(codes(support::load(mlp)).empty());
  CHECK(codes(support::load("torch-2.14/fake_weights.pt2")) == "no-data");
  CHECK(codes(support::load("torch-2.14/meta_weights.pt2")) == "meta-weight?");
  CHECK(codes(support::load("executorch/mutable_buffer_executorch.pt2")) == "stale-mutation?");
}

TEST_CASE("a flipped bit is found in a weight, also within a nested archive and in the bytes around it") {
  for (const char* name : {mlp, "releases/weights-2.8.pt2"}) {
    const Archive sound = support::load(name);
    const std::byte* start = sound.origin.internal.file.bytes().data();
    const std::byte* weight = sound.model().state_dict.begin()->second.storage->bytes().data();
    const std::byte* example = sound.origin.internal.entries.at("data/sample_inputs/model.pt").bytes().data();
    for (const std::byte* place : {weight, example + 12}) {
      es::Bytes bytes(start, start + sound.origin.internal.file.size());
      bytes.at(static_cast<std::size_t>(place - start)) ^= std::byte{1};
      CHECK(codes(es::load(bytes)) == "checksum");
      CHECK(codes(es::load(bytes, {.check_crc = false})) == "checksum");
    }
  }
}

TEST_CASE("values are defined once, before their use, and described") {
  CHECK(codes_after(mlp, [](Archive& a) { graph_of(a).nodes.push_back(first_call(a)); }) == "redefined-value");
  CHECK(codes_after(mlp, [](Archive& a) { std::swap(first_call(a), graph_of(a).nodes.back()); }) == "undefined-value");
  CHECK(codes_after(mlp, [](Archive& a) { graph_of(a).tensor_values.erase("linear"); }) == "undescribed-value");
  CHECK(codes_after(mlp, [](Archive& a) {
          first_call(a).inputs[0].arg = {es::as_sym_int,
                                         {es::as_name, first_call(a).inputs[0].arg.get(es::as_tensor).name}};
        }) == "value-kind");
  CHECK(codes_after(mlp, [](Archive& a) { last_meta(a).strides.clear(); }) == "bad-tensor");
  CHECK(codes_after(mlp, [](Archive& a) { last_meta(a).sizes[0] = {es::as_int, -1}; }) == "bad-tensor");
  CHECK(codes_after(mlp, [](Archive& a) { last_meta(a).dtype = es::ScalarType::UNKNOWN; }) == "bad-tensor");
}

TEST_CASE("a subgraph cannot use the values around it, and the path leads into it") {
  Archive archive = support::load("torch-2.14/hop_cond.pt2");
  es::Node& cond = support::node_with(archive, "cond");
  cond.inputs[1].arg.get(es::as_graph).graph->nodes[0].inputs[0].arg = cond.inputs[0].arg;
  const es::Report report = es::verify(archive);
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].code == "undefined-value");
  CHECK(report.findings[0].path.starts_with(R"(models["model"].program.graph_module.graph.nodes[)"));
  CHECK(report.findings[0].path.ends_with(R"(].subgraphs["true_graph_0"].nodes[0].inputs[0])"));
}

TEST_CASE("the signature fits the graph and the tree specs") {
  CHECK(codes_after(mlp, [](Archive& a) { graph_of(a).outputs.clear(); }) == "signature-count");
  CHECK(codes_after(mlp, [](Archive& a) { std::swap(graph_of(a).inputs[0], graph_of(a).inputs[1]); }) ==
        "signature-mismatch");
  CHECK(codes_after(mlp, [](Archive& a) { graph_of(a).outputs[0] = {es::as_int, 1}; }) == "signature-mismatch");
  CHECK(codes_after(mlp, [](Archive& a) { module_of(a).module_call_graph.clear(); }) == "missing-call-signature");
  CHECK(codes_after(mlp, [](Archive& a) {
          module_of(a).module_call_graph[0].signature->in_spec.children_spec.clear();
        }) == "tree-spec-mismatch");
  CHECK(codes_after("executorch/mutable_buffer_executorch.pt2", [](Archive& a) {
          module_of(a).signature.output_specs[0].get(es::buffer_mutation).buffer_name = "other";
        }) == "stale-mutation? unknown-target");
}

TEST_CASE("the weights fit their storages and the graph") {
  CHECK(codes_after(mlp, [](Archive& a) { first_weight(a).storage_offset = 1; }) == "bad-view");
  CHECK(codes_after(mlp, [](Archive& a) { a.model().example_inputs->args[0].get(es::as_tensor).strides[0] = 99; }) ==
        "bad-view");
  CHECK(codes_after(mlp, [](Archive& a) { a.model().state_dict.clear(); }) == "missing-weight");
  CHECK(codes_after(mlp, [](Archive& a) { first_weight(a).sizes[0] = 1; }) == "weight-mismatch");
  CHECK(codes_after(mlp, [](Archive& a) { first_weight(a).dtype = es::ScalarType::INT; }) == "weight-mismatch");
  CHECK(codes_after(mlp, [](Archive& a) { first_weight(a).is_parameter = false; }) == "weight-mismatch");
}

TEST_CASE("a list of tensors may hold a size, unless the operator takes only tensors") {
  const auto with_size_in = [](const char* target, const char* argument) {
    return codes_after(mlp, [&](Archive& a) {
      es::Graph& graph = graph_of(a);
      graph.sym_int_values["size"] = {es::as_int, 2};
      graph.nodes.push_back({"_operator.add", {}, {{es::as_sym_int, {es::as_name, "size"}}}});
      graph.nodes.push_back({target, {{argument, {es::as_tensors, {{"size"}}}}}});
    });
  };
  CHECK(with_size_in("torch.ops.higher_order.cond", "").empty());
  CHECK(with_size_in("torch.ops.aten.cat.default", "tensors") == "value-kind");
}

TEST_CASE("only ExecuTorch may have stale names of outputs") {
  const auto make_stale = [](Archive& a) {
    module_of(a).signature.output_specs.back().get(es::user_output).arg = {es::as_tensor, {"stale"}};
  };
  CHECK(codes_after(mlp, make_stale) == "signature-mismatch");
  CHECK(codes_after("executorch/dynamic_executorch.pt2", make_stale) == "stale-output?");
  Archive archive = support::load("executorch/dynamic_executorch.pt2");
  make_stale(archive);
  CHECK(codes(support::copied(archive, es::newest_torch)).empty());
}

TEST_CASE("a stack that PyTorch cannot split gets a warning") {
  const auto with = [](const char* key, const char* stack) {
    return codes_after(mlp, [&](Archive& a) { first_call(a).metadata[key] = stack; });
  };
  CHECK(with("nn_module_stack", "L__self__,,M;k,f(a,b),N").empty());
  for (const char* stack : {"L__self__,,M;k,a,b,N", "k,a;b,N", "k,a(,N"})
    CHECK(with("nn_module_stack", stack) == "unreadable-stack?");
  CHECK(with("source_fn_stack", "a,b,torch.relu") == "unreadable-stack?");
}

TEST_CASE("calls fit their operators") {
  CHECK(codes_after(mlp, [](Archive& a) { first_call(a).inputs.push_back({"scale", {es::as_int, 1}}); }) ==
        "unknown-argument");
  CHECK(codes_after(mlp, [](Archive& a) { first_call(a).inputs.push_back(first_call(a).inputs[0]); }) ==
        "unknown-argument");
  CHECK(codes_after(mlp, [](Archive& a) { first_call(a).inputs.resize(1); }) == "missing-argument");
  CHECK(codes_after(mlp, [](Archive& a) { first_call(a).inputs[1].arg = {es::as_string, "w"}; }) == "argument-type");
  CHECK(codes_after(mlp, [](Archive& a) { first_call(a).outputs.push_back({es::as_none, true}); }) == "result-count");

  const auto custom = [](Archive& a) { first_call(a).target = "torch.ops.mine.dense.default"; };
  es::VerifyOptions options;
  CHECK(codes_after(mlp, custom, options) == "unknown-operator?");
  options.signatures.add("mine::dense(Tensor input, Tensor weight, Tensor bias, int mode) -> Tensor");
  CHECK(codes_after(mlp, custom, options) == "missing-argument");
}

TEST_CASE("sizes parse and have ranges") {
  const auto with_range = [](es::RangeConstraint range) {
    return codes_after(sized, [&](Archive& a) { a.model().program.range_constraints.begin()->second = range; });
  };
  CHECK(with_range({1000, 1}) == "bad-range hint-out-of-range?");
  CHECK(with_range({1000, {}}) == "hint-out-of-range?");
  CHECK(codes(es::load(support::edited(sized, "Symbol(", "Unknown("))) == "bad-expression");
  CHECK(codes_after(sized, [](Archive& a) { a.model().program.range_constraints["s0 +"] = {}; }) == "bad-expression");
}

TEST_CASE("a program keeps to its dialect") {
  const auto as_dialect = [](const char* name, const char* dialect) {
    return codes_after(name, [&](Archive& a) { a.model().program.verifiers = {dialect}; });
  };
  CHECK(codes_after(mlp, [](Archive& a) {
          a.model().program.verifiers = {"ATEN"};
          support::node_with(a, "gelu").target = "torch.ops.aten.gelu_.default";
        }) == "not-functional");
  CHECK(as_dialect("executorch/elementwise_edge.pt2", "TRAINING") == "wrong-dialect");
  CHECK(as_dialect(mlp, "MINE") == "unknown-dialect?");
  CHECK(codes_after("executorch/dynamic_executorch.pt2", [](Archive& a) {
          support::node_with(a, "alloc").inputs[0].arg = {es::as_string, "(2, x);7"};
        }) == "bad-allocation");
}

TEST_CASE("delegates are decoded and verified, to a fixed depth") {
  constexpr const char* name = "executorch/delegate_partitioned_executorch.pt2";
  CHECK(codes_after(name, [](Archive& a) {
          support::node_with(a, "call_delegate").inputs[0].arg = {es::as_string, "{}"};
        }) == "bad-delegate");
  CHECK(codes_after(name, [](Archive& a) {
          support::change_delegate(a, [](es::Delegate& d) { d.original.program.graph_module.graph.nodes.clear(); });
        }) == "undefined-value");
  Archive archive = support::load(name);
  CHECK_FAILS(limit, "nested more than 16",
              es::detail::read_counted_delegate(support::node_with(archive, "call_delegate"), {}, 16));
}

TEST_CASE("keys of a newer schema are a warning") {
  CHECK(codes(es::load(support::edited(mlp, "\"nodes\"", "\"later\": 1, \"nodes\""))) == "unknown-key?");
}

TEST_CASE("a long name above many faults does not make a huge report") {
  Archive archive = support::load(mlp);
  graph_of(archive).nodes.resize(1000, first_call(archive));
  archive.models.rename("model", std::string(60'000, 'm'));
  const es::Report report = es::verify(archive);
  CHECK(report.findings.size() < 300);
  CHECK(report.findings.back().code == "too-many-findings");
}

}  // namespace verify_structure_test
