// The table of docs/core.md, which `unit-tests drive core-table` prints.
#include <exportserde.hpp>
#include <iostream>

#include "support/driver.hpp"
#include "support/test.hpp"

namespace core_page_test {

/// Neighbours that have the same normal form share a row.
std::string table() {
  const std::vector<es::CoreOperator> core = es::core_operators();
  std::string text = "| Operators | Normal form |\n|---|---|\n";
  std::string row;
  for (std::size_t i = 0; i < core.size(); ++i) {
    row += (row.empty() ? "`" : ", `") + core[i].op + "`";
    if (i + 1 < core.size() && core[i + 1].normal_form == core[i].normal_form) continue;
    text += "| " + row + " | " + core[i].normal_form + " |\n";
    row.clear();
  }
  return text + "\nThese are " + std::to_string(core.size()) + " overloads.\n";
}

TEST_CASE("manual: the page of the core has the table that the code gives") {
  const std::string page = support::contents(support::fixture("../../docs/core.md"));
  CHECK(page.substr(page.find("| Operators |")) == table());
}

void print_table(const support::Arguments& /*unused*/) { std::cout << table(); }

const bool added = support::add_driver("core-table", print_table);

}  // namespace core_page_test
