// The files that each release has written, from tests/fixtures/make_written.sh, against those that they came from.
#include <exportserde.hpp>

#include "support/archives.hpp"

namespace written_test {

std::vector<std::filesystem::path> releases() {
  std::vector<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(support::fixture("written"))) folders.push_back(entry);
  return folders;
}

std::string facts_of(const es::Tensor& tensor) {
  return to_string(tensor.dtype) + "[" + es::detail::join(tensor.sizes, ",") + "] " + es::sha256(tensor) + "\n";
}

/// The weights and the example inputs, as text.
std::string data_of(const es::Model& model) {
  std::string text;
  for (const auto& [name, tensor] : model.state_dict) text += name + " " + facts_of(tensor);
  for (const auto& [name, tensor] : model.constants) text += name + " " + facts_of(tensor);
  if (model.example_inputs) es::for_each_tensor(*model.example_inputs, [&](const auto& x) { text += facts_of(x); });
  return text;
}

std::string code_of(const es::Model& model) { return to_text(es::resolve(model), {.defaults = true}); }

es::Delegate delegate_in(es::Archive archive) { return es::read_delegate(support::node_with(archive, "delegate")); }

TEST_CASE("this release has written its files") {
  CHECK(std::filesystem::exists(support::fixture("written/" EXPORTSERDE_VERSION)));
}

TEST_CASE("each program that a release has written opens whole") {
  for (const std::filesystem::path& release : releases()) {
    std::size_t count = 0;
    for (const auto& entry : std::filesystem::directory_iterator(release)) {
      const std::filesystem::path& path = entry.path();
      const std::string name = path.filename().string();
      if (name == "delegate.pt2" || name.ends_with(".safetensors") || name.ends_with(".onnx")) continue;
      CAPTURE(path);
      const std::string stem = name.substr(0, name.find('.'));
      const es::Archive source =
          support::load(stem == "weights" ? "releases/weights-2.11.pt2" : "torch-2.14/" + stem + ".pt2");
      const es::Archive archive = es::load(path);
      CHECK(es::verify(archive).findings.empty());
      CHECK(code_of(archive.model()) == code_of(source.model()));
      CHECK(archive.extra_files == source.extra_files);
      CHECK(data_of(archive.model()) == (name.ends_with(".pt2") ? data_of(source.model()) : ""));
      ++count;
    }
    CHECK(count >= 21);
  }
}

TEST_CASE("a delegate that a release has written opens whole") {
  es::Delegate source = delegate_in(support::load("executorch/delegate_named_data_edge.pt2"));
  es::remove_stack_traces(source.original);
  for (const std::filesystem::path& release : releases()) {
    const es::Delegate delegate = delegate_in(es::load(release / "delegate.pt2"));
    CHECK(delegate.processed_bytes == source.processed_bytes);
    CHECK(delegate.compile_specs == source.compile_specs);
    CHECK(delegate.named_data.value() == source.named_data.value());
    CHECK(code_of(delegate.original) == code_of(source.original));
    CHECK(data_of(delegate.original) == data_of(source.original));
  }
}

TEST_CASE("the safetensors and ONNX files that a release has written open whole") {
  const es::Model source = support::load("releases/weights-2.11.pt2").model();
  for (const std::filesystem::path& release : releases()) {
    const es::Dict<es::Tensor> tensors = es::load_safetensors(release / "weights.safetensors");
    CHECK(tensors.size() == source.state_dict.size() + source.constants.size());
    for (const auto& [name, tensor] : tensors)
      CHECK(facts_of(tensor) ==
            facts_of((source.constants.contains(name) ? source.constants : source.state_dict).at(name)));

    const std::string bytes = support::contents(release / "weights.onnx");
    std::vector<std::string> ignored;
    const auto model = es::from_protobuf<es::onnx::ModelProto>(es::bytes_of(bytes), {.ignored = &ignored});
    CHECK(ignored.empty());
    const es::onnx::TensorProto& first = model.graph.initializer.at(0);
    CHECK(first.raw_data.value() == es::Blob(source.state_dict.at(first.name).packed()));
    CHECK(es::text_of(es::to_protobuf(model)) == bytes);
  }
}

}  // namespace written_test
