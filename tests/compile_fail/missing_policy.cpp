// error: a member that holds text or arguments needs a row in verify/policies.hpp
#include <exportserde/verify/policy_walk.hpp>

namespace es = exportserde;

/// A part of the schema, as a later release might add it.
struct Annotation {
  es::TensorArgument value{};
#ifdef MISTAKE
  std::optional<std::vector<std::string>> notes{};
#else
  std::optional<std::vector<std::int64_t>> notes{};
#endif
  static constexpr es::Ids<10, 20> ids{};
};

struct Judge {
  void see(const auto& /*part*/, const es::detail::WalkPosition& /*at*/) {}
  void check(std::string_view /*text*/, const es::detail::WalkPosition& /*at*/) {}
};

int main() {
  Judge judge;
  es::detail::PolicyWalk(judge).walk(Annotation{}, {});
}
