// error: only a member of a record can be optional
#include <exportserde/thrift.hpp>

namespace es = exportserde;

#ifdef MISTAKE
using Item = std::optional<int>;
#else
using Item = int;
#endif

int main() { return es::to_binary(std::vector<Item>(1)).empty() ? 1 : 0; }
