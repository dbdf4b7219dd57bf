#include <algorithm>
#include <cmath>
#include <cstdint>
#include <exportserde.hpp>
#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <string_view>
#include <vector>

namespace es = exportserde;
using Index = std::vector<std::size_t>;

/// This engine holds everything as floats, in row-major order.
struct Array {
  Index shape;
  std::vector<float> data;

  /// The element at the last axes of `index`. An axis of size 1 broadcasts.
  float operator[](const Index& index) const {
    std::size_t offset = 0;
    for (std::size_t i = 0; i < shape.size(); ++i)
      offset = offset * shape[i] + (shape[i] == 1 ? 0 : index[index.size() - shape.size() + i]);
    return data[offset];
  }
};

Array to_array(const es::Tensor& tensor) {
  return {Index(tensor.sizes.begin(), tensor.sizes.end()), es::to_dtype(tensor, es::ScalarType::FLOAT).values<float>()};
}

/// `index` with another place along one axis, which is counted from the end.
Index with(Index index, std::size_t from_end, std::size_t place) {
  index[index.size() - from_end] = place;
  return index;
}

float sum(std::size_t count, const std::function<float(std::size_t)>& term) {
  float total = 0;
  for (std::size_t i = 0; i < count; ++i) total += term(i);
  return total;
}

/// A call, with the arrays that it takes.
struct Step {
  const es::Call* call;
  const std::vector<Array>* values;

  const Array& operator[](std::string_view name) const { return (*values)[(*call)[name].value().index]; }
  [[nodiscard]] std::size_t number(std::string_view name) const { return (*call)[name].as<std::size_t>(); }
  /// An element of an optional argument.
  [[nodiscard]] float get(std::string_view name, const Index& at, float otherwise) const {
    return (*call)[name].is_none() ? otherwise : (*this)[name][at];
  }
};

// Each kernel gives one element of the result.

float permute(const Step& step, const Index& at) {
  Index source(at.size());
  for (std::size_t i = 0; const std::size_t axis : (*step.call)["dims"].as<Index>()) source[axis] = at[i++];
  return step["self"][source];
}

float slice(const Step& step, const Index& at) {
  Index source = at;
  source[step.number("dim")] = step.number("start") + at[step.number("dim")] * step.number("step");
  return step["self"][source];
}

float embedding(const Step& step, const Index& at) {
  const float word = step["indices"][Index(at.begin(), at.end() - 1)];
  return step["weight"][{static_cast<std::size_t>(word), at.back()}];
}

float linear(const Step& step, const Index& at) {
  const Array& x = step["input"];
  const Array& weight = step["weight"];
  const auto product = [&](std::size_t k) { return x[with(at, 1, k)] * weight[{at.back(), k}]; };
  return sum(x.shape.back(), product) + step.get("bias", at, 0);
}

float layer_norm(const Step& step, const Index& at) {
  const Array& x = step["input"];
  const std::size_t count = x.shape.back();
  const float mean = sum(count, [&](std::size_t k) { return x[with(at, 1, k)]; }) / static_cast<float>(count);
  const float squares = sum(count, [&](std::size_t k) { return std::pow(x[with(at, 1, k)] - mean, 2.0F); });
  const float deviation = std::sqrt(squares / static_cast<float>(count) + (*step.call)["eps"].as<float>());
  return (x[at] - mean) / deviation * step.get("weight", at, 1) + step.get("bias", at, 0);
}

float attention(const Step& step, const Index& at) {
  const Array& query = step["query"];
  const Array& key = step["key"];
  const std::size_t depth = key.shape.back();
  const auto weight = [&](std::size_t row) {
    const auto product = [&](std::size_t k) { return query[with(at, 1, k)] * key[with(with(at, 2, row), 1, k)]; };
    const float score = sum(depth, product) / std::sqrt(static_cast<float>(depth));
    return std::exp(score + step.get("attn_mask", with(at, 1, row), 0));
  };
  const std::size_t rows = key.shape[key.shape.size() - 2];
  return sum(rows, [&](std::size_t row) { return weight(row) * step["value"][with(at, 2, row)]; }) / sum(rows, weight);
}

Array compute(const Step& step) {
  static const std::map<std::string_view, float (*)(const Step&, const Index&)> kernels{
      {"aten.add.Tensor", [](const Step& s, const Index& at) { return s["self"][at] + s["other"][at]; }},
      {"aten.relu.default", [](const Step& s, const Index& at) { return std::max(s["self"][at], 0.0F); }},
      {"aten.expand.default", [](const Step& s, const Index& at) { return s["self"][at]; }},
      {"aten.clone.default", [](const Step& s, const Index& at) { return s["self"][at]; }},
      {"aten.where.self",
       [](const Step& s, const Index& at) { return s[s["condition"][at] != 0 ? "self" : "other"][at]; }},
      {"aten.permute.default", permute},
      {"aten.slice.Tensor", slice},
      {"aten.embedding.default", embedding},
      {"aten.linear.default", linear},
      {"aten.layer_norm.default", layer_norm},
      {"aten.scaled_dot_product_attention.default", attention}};

  Array result;
  for (const es::Expr& size : step.call->out().shape)
    result.shape.push_back(static_cast<std::size_t>(es::evaluate_size(size, {})));
  if (step.call->op == "aten.reshape.default") return {result.shape, step["self"].data};
  result.data.resize(std::reduce(result.shape.begin(), result.shape.end(), std::size_t{1}, std::multiplies()));
  Index at(result.shape.size());
  for (float& element : result.data) {
    element = kernels.at(step.call->op)(step, at);
    for (std::size_t axis = at.size(); axis > 0; --axis) {  // On to the next index.
      at[axis - 1] = (at[axis - 1] + 1) % result.shape[axis - 1];
      if (at[axis - 1] != 0) break;
    }
  }
  return result;
}

int main() {
  es::Model model = es::load("zoo/transformer_encoder.pt2").model();
  const es::Dict<es::Tensor> inputs{{"words", es::make_tensor<std::int64_t>({1, 4}, {5, 17, 42, 0})},
                                    {"padding", es::make_tensor<bool>({1, 4}, {false, false, false, true})}};

  // Fix the sizes, decompose all that has no kernel here, and compute the tables and the masks now.
  es::fix_sizes(model, {{"words", {1, 4}}, {"padding", {1, 4}}});
  es::lower(model, {.keep = {"aten.relu", "aten.embedding", "aten.linear", "aten.layer_norm",
                             "aten.scaled_dot_product_attention"}});
  es::fold_constants(model);

  const es::ResolvedModel graph = es::resolve(model);
  std::vector<Array> values(graph.graph().values().size());
  for (const es::Weight& weight : graph.weights()) values[weight.value->index] = to_array(*weight.tensor);
  for (const es::Port& input : graph.inputs()) values[input.value->index] = to_array(inputs.at(input.name));

  // Compare each result with the reference, to find the first call that goes wrong.
  const es::Evaluation reference = es::evaluate(model, inputs, {.all_values = true});
  for (const es::Call& call : graph.calls()) {
    const Array& result = values[call.out().index] = compute({&call, &values});
    const auto is_close = [](float a, float b) { return a == b || std::abs(a - b) < 1e-4F; };
    if (!std::ranges::equal(result.data, to_array(reference.values.at(call.out().name)).data, is_close)) {
      std::cout << call.out().name << " in " << call.module_path() << " differs\n";
      return 1;
    }
  }
  std::cout << "every call agrees, and the output is " << type_text(*graph.outputs()[0].value) << '\n';
}
