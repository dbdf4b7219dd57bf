// error: two cases of a union have the same ID
#include <exportserde/reflect.hpp>

namespace es = exportserde;

inline constexpr es::Tag<"width"> width;
inline constexpr es::Tag<"height"> height;

#ifdef MISTAKE
constexpr int height_id = 1;
#else
constexpr int height_id = 2;
#endif

struct Extent : es::Union<es::Case<width, int, 1>, es::Case<height, int, height_id>> {
  using Union::Union;
};

int main() { return Extent(height, 0).get(height); }
