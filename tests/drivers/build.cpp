// build OUT: makes a small network from nothing. edit IN OUT: changes that network in every way.
#include <cmath>
#include <exportserde/archive.hpp>
#include <exportserde/graph.hpp>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace build_driver {

es::Tensor wave(const std::vector<std::int64_t>& sizes) {
  std::vector<float> values(static_cast<std::size_t>(es::detail::count_elements(sizes)));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
  return es::make_tensor(sizes, values);
}

void build(const support::Arguments& arguments) {
  es::Archive archive;
  es::Editor net(archive.models["model"]);
  const es::Expr batch = net.add_symbol(2, {1, 64});
  const auto image = net.add_input("image", {.shape = {batch, 1, 4, 4}});
  const auto extra = net.add_input("extra", {.shape = {2 * batch, 5}});
  const auto kernel = net.add_weight("conv.weight", wave({2, 1, 3, 3}));
  const auto scale = net.add_weight("scale", wave({5}), es::WeightKind::constant);
  const auto shift = net.add_weight("shift", wave({5}), es::WeightKind::non_persistent_buffer);
  const auto bias = net.add_weight("fc.bias", wave({5}), es::WeightKind::buffer);
  const auto matrix = net.add_weight("fc.weight", wave({5, 32}));

  auto x =
      net.add_call("aten.conv2d.default", {image, kernel, {"padding", std::vector{1, 1}}}, {.shape = {batch, 2, 4, 4}});
  x = net.add_call("aten.gelu.default", {x, {"approximate", "tanh"}}, net.type(x));
  const auto rows = net.add_call("aten.sym_size.int", {image, 0}, {.expr = batch});
  x = net.add_call("aten.reshape.default", {x, std::vector<es::Argument>{rows, {es::as_int, 32}}},
                   {.shape = {batch, 32}});
  x = net.add_call("aten.linear.default", {x, matrix, bias}, {.shape = {batch, 5}});
  x = net.add_call("aten.addcmul.default", {shift, x, scale, {"value", 0.5}}, net.type(x));
  x = net.add_call("aten.cat.default", {std::vector{x, extra}}, {.shape = {3 * batch, 5}});
  const auto parts = net.add_call_with_results("aten.split_with_sizes.default", {x, std::vector{2, 3}, 1},
                                               {{.shape = {3 * batch, 2}}, {.shape = {3 * batch, 3}}});
  const auto best = net.add_call_with_results(
      "aten.max.dim", {parts[1], -1}, {{.shape = {3 * batch}}, {.dtype = es::ScalarType::LONG, .shape = {3 * batch}}});
  for (const es::Argument& output : {parts[0], best[0], best[1]}) net.add_output(output);
  es::save(archive, arguments.at(0));
}

void edit(const support::Arguments& arguments) {
  es::Archive archive = es::load(arguments.at(0));
  es::Editor net(archive.model());
  net.replace_call(net.producer(net.value("gelu")).value(), "aten.relu.default", {net.value("conv2d")});

  const auto linear = net.rename(net.value("linear"), "logits");
  net.insert_before(net.producer(linear).value() + 1);
  const auto gain = net.add_input("gain", {.shape = {5}});
  net.replace_uses(linear, net.add_call("aten.mul.Tensor", {linear, gain}, net.type(linear)));

  net.replace_uses(net.value("addcmul"), net.value("mul"));
  net.erase_call(net.producer(net.value("addcmul")).value());
  net.remove_weight("scale");
  net.remove_weight("shift");
  net.replace_weight("fc.bias", es::make_tensor<float>({5}, {1, 2, 3, 4, 5}));
  net.rename(net.value("p_fc_weight"), "matrix");
  net.rename(net.value("image"), "picture");
  net.add_output(linear);
  es::save(archive, arguments.at(1));
}

const bool is_added = support::add_driver("build", build) && support::add_driver("edit", edit);

}  // namespace build_driver
