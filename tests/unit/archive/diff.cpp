#include <exportserde.hpp>
#include <exportserde/archive/diff.hpp>

#include "support/archives.hpp"

namespace diff_test {

using Report = std::function<void(const es::Difference&)>;

std::vector<std::string> differences(const std::function<void(const Report&)>& compare) {
  const auto text = [](const es::Json* side) { return side != nullptr ? es::to_json(*side) : "absent"; };
  std::vector<std::string> all;
  compare([&](const es::Difference& each) {
    all.push_back(std::string(each.path) + " " + text(each.left) + " " + text(each.right));
  });
  return all;
}

/// With its programs too as JSON.
es::Json whole_document(const es::Archive& archive) { return es::detail::Summarizer<>(archive, {}, {}).run({}); }

TEST_CASE("two archives differ exactly where their JSON does") {
  std::vector<es::Archive> all;
  for (const std::string name : {"mlp", "hop_cond", "multi_model", "namedtuple_io", "dynamic_shapes"})
    all.push_back(support::load("torch-2.14/" + name + ".pt2"));
  all.push_back(all[1]);
  es::for_each_graph(support::graph_of(all.back()), [](es::Graph& graph) { graph.nodes.back().target += "_"; });
  for (const es::Archive& left : all) {
    for (const es::Archive& right : all) {
      const std::vector<std::string> found =
          differences([&](const Report& report) { es::for_each_difference(left, right, report); });
      CHECK(found == differences([&](const Report& report) {
              es::detail::Comparison<>(report).compare(whole_document(left), whole_document(right));
            }));
      CHECK(found.empty() == (&left == &right));
    }
  }
}

}  // namespace diff_test
