// error: an ID must be between 1 and 32767
#include <exportserde/json.hpp>

namespace es = exportserde;

struct Point {
  int x{};
  int y{};
#ifdef MISTAKE
  static constexpr es::Ids<1, 40000> ids{};
#else
  static constexpr es::Ids<1, 2> ids{};
#endif
};

int main() { return es::to_json(Point{}).empty() ? 1 : 0; }
