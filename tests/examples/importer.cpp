#include <exportserde.hpp>
#include <iostream>

namespace es = exportserde;

int main() {
  es::Archive archive = es::load("zoo/transformer_encoder.pt2");
  es::make_functional(archive.model());  // No call writes in place,
  es::remove_no_ops(archive.model());    // and dropout is gone.
  const es::ResolvedModel graph = es::resolve(archive.model());

  for (const es::Symbol& size : graph.symbols())
    std::cout << size.name << " is axis " << *size.axis << " of " << size.source->name << '\n';
  for (const es::Port& input : graph.inputs()) std::cout << input.path << ": " << type_text(*input.value) << '\n';
  for (const es::Call& call : graph.calls()) {
    if (call.op != "aten.layer_norm.default") continue;
    const es::Weight& scale = *call["weight"].value().weight;
    std::cout << call.module_path() << " gives " << type_text(call.out()) << ", eps " << call["eps"].as<double>()
              << ", " << scale.name << " has " << scale.tensor->packed().size() << " bytes\n";
  }
  for (const es::Mutation& change : graph.mutations()) std::cout << change.target->name << " is written back\n";
  for (const es::Port& output : graph.outputs())
    std::cout << "output" << output.path << ": " << type_text(*output.value) << '\n';
}
