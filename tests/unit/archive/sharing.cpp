// An archive that several threads read, and one whose file changes. tools/scripts/threads.sh runs these under TSan.
#include <array>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "support/findings.hpp"

namespace sharing_test {

TEST_CASE("threads read one const archive at once") {
  for (const char* name : {"torch-2.14/dynamic_shapes.pt2", "releases/weights-2.8.pt2"}) {
    const es::Archive archive = support::load(name);
    std::array<es::Bytes, 4> copies;
    std::array<bool, 4> verdicts{};
    std::vector<std::thread> threads;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      threads.emplace_back([&, i] {
        const es::ResolvedModel model = es::resolve(archive.model());
        for (const es::Weight& weight : model.weights()) (void)weight.tensor->packed();
        verdicts.at(i) = es::verify(archive, {.untrusted = true}).ok();
        copies.at(i) = support::saved(archive);
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(verdicts == std::array{true, true, true, true});
    for (const es::Bytes& copy : copies) CHECK((copy == support::saved(support::load(name))));
  }
}

TEST_CASE("a load that copies outlives any change to its file") {
  const support::Scratch scratch;
  std::filesystem::copy_file(support::fixture("torch-2.14/mlp.pt2"), scratch / "model.pt2");
  const es::Archive archive = es::load(scratch / "model.pt2", {.copy = true});
  std::ofstream(scratch / "model.pt2") << "shorter";
  CHECK(support::codes(archive).empty());
  CHECK((archive.model() == support::load("torch-2.14/mlp.pt2").model()));
}

}  // namespace sharing_test
