// Making a module from a file or from a model.
#pragma once

#include <torch/csrc/jit/serialization/pickle.h>

#include <algorithm>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "exportserde/archive/api.hpp"
#include "exportserde/graph/ties.hpp"
#include "exportserde/libtorch/module.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

namespace libtorch {

/// For `load`.
struct Options {
  /// Where the weights and the graph go. By default they stay on the devices that they had at export.
  std::optional<c10::Device> device{};
  /// The weights stay in the mapped file, and a page is copied only when it is written to. Another program must then
  /// not write into that file while the module or any of its weights lives.
  bool map_weights = false;
  /// Lets the file call any operator, such as `from_file`, and unpickles its objects of TorchScript classes.
  bool trusted = false;
  std::string model{};  ///< Its name, in an archive that has several.
  LoadOptions file{};
};

}  // namespace libtorch

namespace detail::running {

[[noreturn]] inline void fail_missing(const Dict<std::string>& missing, std::string_view reason) {
  const auto spelled = [](const auto& item) {
    return concat({item.first, item.second.empty() ? "" : " ", item.second});
  };
  const bool is_pythons =
      std::ranges::any_of(missing, [](const auto& item) { return item.first.starts_with("torch."); });
  const std::string_view remedy =
      missing.contains("higher_order.executorch_call_delegate") ? "only ExecuTorch runs a delegate"
      : is_pythons                                              ? "call run_decompositions() before saving the program"
                   : "load the library of a custom operator before the model. One that is written in Python cannot run";
  unsupported({"this libtorch lacks ", join(missing, ", ", spelled), reason, "; ", remedy});
}

/// Takes the model's program. If libtorch lacks some of its operators, those are decomposed first.
inline std::shared_ptr<const BoundModel> bind(Model& model, const libtorch::Options& options) {
  OperatorFinder found(options.trusted);
  auto bound = std::make_shared<const BoundModel>(std::move(model.program), found, Background{options.trusted});
  if (found.missing().empty()) return bound;
  model.program = bound->program();
  try {
    LowerOptions lowering{.signatures = found.custom_signatures(), .limits = options.file.limits};
    for (const auto& item : count_operators(model)) {
      if (!found.missing().contains(item.first)) lowering.keep.push_back(item.first);
    }
    lower(model, lowering);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    fail_missing(found.missing(), concat({", and decomposing fails (", error.cause(), ")"}));
  }
  OperatorFinder left(options.trusted);
  bound = std::make_shared<const BoundModel>(std::move(model.program), left, Background{options.trusted, true});
  if (!left.missing().empty()) fail_missing(left.missing(), "");
  return bound;
}

inline IValue read_object(const CustomObject& object, bool is_trusted) {
  if (object.is_opaque || object.is_torch_save) unsupported({"only Python can read this object"});
  if (!is_trusted) fail(ErrorCode::unsupported, {"reading this object runs code of its class"}, {trust_remedy()});
  return torch::jit::pickle_load_obj(object.pickle.text());
}

inline libtorch::Module make_module(Model model, const libtorch::Options& options, PrivateMapping mapping = {}) {
  const c10::InferenceMode is_off(false);  // What is made in that mode could never take part in a gradient.
  ModuleState state{with_our_errors([&] { return bind(model, options); })};
  if (options.device) state.model = with_our_errors([&] { return on_device(*state.model, *options.device); });
  const auto add = [&](std::string_view name, auto read) {
    state.weights.push_back(at_path(name, [&]() -> IValue { return with_our_errors(read); }));
  };
  WeightReader reader(std::move(mapping), options.device);
  for (const Weight& weight : state.model->resolved().weights()) {
    add(weight.name, [&]() -> IValue {
      const Tensor* stored = (is_in_state_dict(weight) ? model.state_dict : model.constants).find(weight.name);
      if (!weight.value->is_used() && (stored == nullptr || !stored->has_data())) return {};
      if (stored == nullptr) fail(ErrorCode::invalid_argument, {"the model lacks this weight"});
      return reader.read(*stored);
    });
  }
  for (const InputSpec& spec : state.model->program().graph_module.signature.input_specs) {
    if (!spec.is(custom_obj)) continue;
    const std::string& name = spec.get(custom_obj).custom_obj_name;
    add(name, [&] { return read_object(model.custom_objects.at(name), options.trusted); });
  }
  return libtorch::Module(std::move(state));
}

template <class File>
Model model_in(File&& file, const libtorch::Options& options) {
  LoadOptions reading = options.file;
  reading.example_inputs = false;
  Archive archive = exportserde::load(std::forward<File>(file), reading);
  return options.model.empty() ? std::move(archive).model() : std::move(archive).model(options.model);
}

}  // namespace detail::running

namespace libtorch {

/// Makes a module of a model that was loaded, and perhaps edited, before. The module has copies of the weights.
inline Module load(Model model, const Options& options = {}) {
  return detail::running::make_module(std::move(model), options);
}

/// Loads a file of any release. Throws one `Error` that names all the operators that are missing, if any are.
///
///     auto module = exportserde::libtorch::load("model.pt2");
inline Module load(const std::filesystem::path& path, const Options& options = {}) {
  namespace running = detail::running;
  std::error_code unknown;
  if (!options.map_weights || !std::filesystem::is_regular_file(path, unknown) ||
      std::filesystem::is_empty(path, unknown))
    return load(running::model_in(path, options), options);
  const auto mapping = running::with_our_errors([&] { return running::PrivateMapping(path); });
  return running::make_module(running::model_in(mapping.blob(), options), options, mapping);
}

inline Module load(const std::filesystem::path& path, c10::Device device) { return load(path, {.device = device}); }

inline Module load(const std::filesystem::path& path, std::nullopt_t /*device*/) { return load(path); }

/// Loads all that is left of a binary stream.
inline Module load(std::istream& stream, const Options& options = {}) {
  return load(detail::running::model_in(stream, options), options);
}

inline Module load(std::istream& stream, c10::Device device) { return load(stream, {.device = device}); }

}  // namespace libtorch

}  // namespace exportserde::inline EXPORTSERDE_ABI
