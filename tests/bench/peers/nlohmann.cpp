// The yardstick of compile times: parses a JSON file and prints it again.
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ifstream file(argv[1]);
  std::cout << nlohmann::json::parse(file).dump() << '\n';
}
