// Finding operators in libtorch's dispatcher, and fitting arguments to their schemas.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/libtorch/bound_graph.hpp"
#include "exportserde/ops/computing.hpp"
#include "exportserde/ops/op_signatures.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// The namespaces in which libtorch itself registers operators. Any other is the user's.
inline constexpr std::string_view built_in_namespaces =
    "_c10d_functional _c10d_functional_autograd _dtensor _quantized _test aten c10d cuda debugprims inductor "
    "inductor_prims metal mkl mkldnn mkldnn_prepacked onednn prepacked prim prims profiler quantization quantized "
    "sparse "
    "static_runtime symm_mem vulkan_prepack";

inline Remedy trust_remedy() { return {"trusted", "true", "if you trust the file, set trusted to true"}; }

/// Finds each operator once, and notes those that cannot run.
class OperatorFinder {
 public:
  explicit OperatorFinder(bool is_trusted) : is_trusted_(is_trusted) {}

  /// `op` is spelled as `op_name` does. Throws for a built-in operator that does more than compute.
  std::optional<c10::OperatorHandle> find(std::string_view op) {
    const auto [known, is_new] = handles_.try_emplace(op);
    if (is_new) known->second = looked_up(op);
    return known->second;
  }

  void note_missing(std::string_view op, std::string detail = {}) { missing_[op] = std::move(detail); }

  /// The operators that libtorch lacks, each with nothing or with the argument that it lacks.
  [[nodiscard]] const Dict<std::string>& missing() const { return missing_; }

  /// Those of the user's operators, so that a pass knows what they write to.
  [[nodiscard]] OpSignatures custom_signatures() const {
    OpSignatures signatures;
    for (const auto& [op, handle] : handles_) {
      if (handle && signatures.find(op) == nullptr) signatures.add(c10::toString(handle->schema()));
    }
    return signatures;
  }

 private:
  std::optional<c10::OperatorHandle> looked_up(std::string_view op) {
    const std::string_view space = op.substr(0, op.find('.'));
    const std::string_view overload = op.substr(op.rfind('.') + 1);
    const c10::OperatorName name(concat({space, "::", op_stem(op)}),
                                 std::string(overload == "default" ? "" : overload));
    auto handle = std::ranges::count(op, '.') == 2 ? c10::Dispatcher::singleton().findSchema(name) : std::nullopt;
    if (!handle) note_missing(op);
    if (!handle || is_trusted_ || !is_listed(space, built_in_namespaces)) return handle;
    if (space != "aten" || !only_computes(parse_op_signature(c10::toString(handle->schema()))))
      fail(ErrorCode::unsupported, {"it is not among the operators that only compute"}, {trust_remedy()});
    return handle;
  }

  bool is_trusted_;
  Dict<std::optional<c10::OperatorHandle>> handles_;
  Dict<std::string> missing_;
};

/// The feed for a parameter of this type. One number in the place of a list stands for `repeats` of them.
inline Feed for_parameter(Feed feed, c10::TypePtr type, std::size_t repeats = 1) {
  const auto is_constant = [](const Feed& each) { return each.from == Feed::From::constant; };
  if (const auto optional = type->cast<c10::OptionalType>()) {
    if (is_constant(feed) && feed.constant.isNone()) return feed;
    type = optional->getElementType();
  }
  if (const auto list = type->cast<c10::ListType>()) {
    if (feed.from != Feed::From::items) feed = list_feed(std::vector<Feed>(repeats, feed));
    feed.type = list->getElementType();
    for (Feed& item : feed.items) item = for_parameter(std::move(item), feed.type);
    return std::ranges::all_of(feed.items, is_constant) ? constant_feed(Activation().take(feed)) : std::move(feed);
  }
  if (is_constant(feed)) return constant_feed(converted(std::move(feed.constant), *type));
  const bool fits = feed.from == Feed::From::items || (feed.is_tensor && type->kind() == c10::TypeKind::TensorType);
  if (!fits) feed.type = std::move(type);
  return feed;
}

struct NamedFeed {
  std::string_view name{};  ///< Empty if it goes by its position.
  Feed feed{};
  bool is_default = false;  ///< A libtorch that lacks the parameter behaves so.
};

/// The arguments in the order of the schema, with its defaults. Nothing if libtorch's operator takes other ones.
inline std::optional<std::vector<Feed>> in_order_of(const c10::FunctionSchema& schema, std::vector<NamedFeed> given,
                                                    std::string& misfit) {
  const std::vector<c10::Argument>& parameters = schema.arguments();
  std::vector<NamedFeed*> placed(parameters.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto named = std::ranges::find(parameters, given[i].name, &c10::Argument::name);
    const std::size_t position = given[i].name.empty() ? i : static_cast<std::size_t>(named - parameters.begin());
    if (position < placed.size()) {
      placed[position] = &given[i];
    } else if (!given[i].is_default) {
      misfit = concat({"with the argument ", quote(given[i].name)});
      return {};
    }
  }
  std::vector<Feed> feeds;
  for (const c10::Argument& parameter : parameters) {
    NamedFeed* argument = placed[feeds.size()];
    if (argument == nullptr && !parameter.default_value()) {
      misfit = concat({"without the argument ", quote(parameter.name())});
      return {};
    }
    feeds.push_back(argument == nullptr ? constant_feed(*parameter.default_value())
                                        : for_parameter(std::move(argument->feed), parameter.type(),
                                                        static_cast<std::size_t>(parameter.N().value_or(1))));
  }
  return feeds;
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running
