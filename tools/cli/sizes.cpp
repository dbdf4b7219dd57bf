#include "sizes.hpp"

#include "files.hpp"

namespace cli {
namespace {

es::FixedSizes fixed_sizes(const es::Model& model, const std::vector<SizeArgument>& sizes) {
  const es::ResolvedModel resolved = es::resolve(model);
  es::FixedSizes all;
  for (const auto& [name, axis, size] : sizes) {
    std::vector<std::optional<std::int64_t>>& shape = all[name];
    const es::Value* input = resolved.graph().find(name);
    if (input == nullptr) continue;  // `fix_sizes` says which inputs there are.
    shape.resize(input->kind == es::ValueKind::tensor ? input->shape.size() : 1);
    const std::string place = "axis " + std::to_string(axis) + " of " + name;
    if (axis >= shape.size()) throw es::Error(es::ErrorCode::invalid_argument, "there is no " + place);
    if (shape[axis].value_or(size) != size)
      throw es::Error(es::ErrorCode::invalid_argument, place + " is given two sizes");
    shape[axis] = size;
  }
  return all;
}

}  // namespace

void fix_sizes(es::Model& model, const std::vector<SizeArgument>& sizes) {
  if (!sizes.empty()) warn(es::fix_sizes(model, fixed_sizes(model, sizes)));
}

}  // namespace cli
