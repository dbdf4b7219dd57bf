#include <exportserde.hpp>
#include <iostream>

namespace es = exportserde;

int main() {
  es::Archive archive = es::load("zoo/transformer_encoder.pt2");
  // The engine has kernels for these three. Every other call is decomposed into the core.
  const es::LowerOptions options{.keep = {"aten.linear", "aten.layer_norm", "aten.scaled_dot_product_attention"}};
  for (const es::LeftCall& call : es::lower(archive.model(), options).left) std::cout << call.op << " is left\n";
  const es::ResolvedModel graph = es::resolve(archive.model());

  for (const es::Symbol& size : graph.symbols()) {
    if (size.axis) std::cout << size.name << " is axis " << *size.axis << " of " << size.source->name << '\n';
  }
  for (const es::Port& input : graph.inputs()) {
    if (input.value != nullptr) std::cout << input.path << ": " << type_text(*input.value) << '\n';  // Else a literal.
  }
  for (const es::Call& call : graph.calls()) {
    if (call.op != "aten.layer_norm.default") continue;
    std::cout << call.module_path() << " gives " << type_text(call.out()) << ", eps " << call["eps"].as<float>();
    const es::Weight* scale = call["weight"].is_value() ? call["weight"].value().weight : nullptr;
    if (scale != nullptr) std::cout << ", " << scale->name << " has " << scale->tensor->packed().size() << " bytes";
    std::cout << '\n';
  }
  for (const es::Mutation& change : graph.mutations()) std::cout << change.target->name << " is written back\n";
  for (const es::Port& output : graph.outputs()) {
    if (output.value != nullptr) std::cout << "output" << output.path << ": " << type_text(*output.value) << '\n';
  }
}
