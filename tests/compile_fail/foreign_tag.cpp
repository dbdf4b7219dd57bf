// error: the union has no case with this tag
#include <exportserde/reflect.hpp>

namespace es = exportserde;

inline constexpr es::Tag<"width"> width;
inline constexpr es::Tag<"height"> height;

struct Extent : es::Union<es::Case<width, int, 1>> {
  using Union::Union;
};

int main() {
#ifdef MISTAKE
  return Extent().get(height);
#else
  return Extent().get(width);
#endif
}
