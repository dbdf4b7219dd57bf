// error: visit must handle every tag of the union
#include <exportserde/reflect.hpp>

namespace es = exportserde;

inline constexpr es::Tag<"width"> width;
inline constexpr es::Tag<"height"> height;

struct Extent : es::Union<es::Case<width, int, 1>, es::Case<height, int, 2>> {
  using Union::Union;
};

int main() {
  const auto same = [](int value) { return value; };
#ifdef MISTAKE
  return es::visit(Extent(), es::on(width, same));
#else
  return es::visit(Extent(), es::on(width, same), es::on(height, same));
#endif
}
