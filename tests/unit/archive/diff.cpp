#include <exportserde.hpp>

#include "support/archives.hpp"

namespace diff_test {

template <class Side>
std::vector<std::string> differences(const Side& left, const Side& right) {
  const auto text = [](const es::Json* side) { return side != nullptr ? es::to_json(*side) : "absent"; };
  std::vector<std::string> all;
  es::for_each_difference(left, right, [&](const es::Difference& each) {
    all.push_back(std::string(each.path) + " " + text(each.left) + " " + text(each.right));
  });
  return all;
}

TEST_CASE("two archives differ exactly where their summaries do") {
  std::vector<es::Archive> all;
  for (const std::string name : {"mlp", "hop_cond", "multi_model", "namedtuple_io", "dynamic_shapes"})
    all.push_back(support::load("torch-2.14/" + name + ".pt2"));
  all.push_back(all[1]);
  es::for_each_graph(support::graph_of(all.back()), [](es::Graph& graph) { graph.nodes.back().target += "_"; });
  for (const es::Archive& left : all) {
    for (const es::Archive& right : all) {
      const std::vector<std::string> found = differences(left, right);
      CHECK(found == differences(es::summarize(left), es::summarize(right)));
      CHECK(found.empty() == (&left == &right));
    }
  }
}

}  // namespace diff_test
