// error: two members of a record have the same ID
#include <exportserde/json.hpp>

namespace es = exportserde;

struct Point {
  int x{};
  int y{};
#ifdef MISTAKE
  static constexpr es::Ids<1, 1> ids{};
#else
  static constexpr es::Ids<1, 2> ids{};
#endif
};

int main() { return es::to_json(Point{}).empty() ? 1 : 0; }
