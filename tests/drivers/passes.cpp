// passes LIST IN OUT [SIGNATURE...]: runs the passes in a comma-separated list, and prints those that changed the
// model.
#include <exportserde/archive.hpp>
#include <exportserde/passes.hpp>
#include <iostream>
#include <sstream>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace passes_driver {

bool run_pass(const std::string& name, es::Model& model, const es::OpSignatures& signatures) {
  if (name == "dead_code") return es::remove_dead_code(model, signatures);
  if (name == "no_ops") return es::remove_no_ops(model, signatures);
  if (name == "grad_mode") return es::inline_grad_mode(model);
  if (name == "functional") return es::make_functional(model, signatures);
  if (name == "canonical") return es::canonicalize(model, signatures);
  return es::move_to_device(model, es::parse_device(name));
}

void run(const support::Arguments& arguments) {
  es::OpSignatures signatures;
  for (std::size_t i = 3; i < arguments.size(); ++i) signatures.add(arguments[i]);
  es::Archive archive = es::load(arguments.at(1));
  std::istringstream names(arguments.at(0));
  for (std::string name; std::getline(names, name, ',');) {
    if (run_pass(name, archive.model(), signatures)) std::cout << name << '\n';
  }
  (void)es::resolve(archive.model());
  es::save(archive, arguments.at(2));
}

const bool is_added = support::add_driver("passes", run);

}  // namespace passes_driver
