// error: unsupported member type
#include <exportserde/json.hpp>

namespace es = exportserde;

struct Label {
#ifdef MISTAKE
  const char* text{};
#else
  std::string text{};
#endif
  static constexpr es::Ids<1> ids{};
};

int main() { return es::to_json(Label{}).empty() ? 1 : 0; }
