#include <exportserde.hpp>
#include <filesystem>
#include <iostream>

namespace es = exportserde;

int main(int argc, char** argv) {
  es::Archive archive;
  es::Editor net(archive.models["model"]);
  const es::Expr batch = net.add_symbol(/*example=*/2, {.min_val = 1, .max_val = 64});
  const es::Argument x = net.add_input("x", {.shape = {batch, 3}});
  const es::Argument weight = net.add_weight("fc.weight", es::make_tensor<float>({2, 3}, {1, 0, 1, 0, 1, 0}));
  const es::Argument hidden = net.add_call("aten.linear.default", {x, weight});
  net.add_output(net.add_call("aten.softmax.int", {hidden, -1}));

  // Put an activation between the two calls.
  net.insert_before(*net.producer(hidden) + 1);
  net.replace_uses(hidden, net.add_call("aten.gelu.default", {hidden, {"approximate", "tanh"}}));

  std::cout << to_text(es::resolve(archive.model()));
  es::save(archive, std::filesystem::path(argc > 1 ? argv[1] : ".") / "net.pt2");
}
