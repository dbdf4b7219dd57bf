// Example inputs as a `torch.save` file of `(args, kwargs)`, or as no bytes at all when there are none.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/loading.hpp"
#include "exportserde/archive/saving.hpp"
#include "exportserde/pickle/write.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
[[EXPORTSERDE_COLD]] std::optional<ExampleInputs> read_example_inputs(const Blob* file, std::string_view entry,
                                                                      Loading<>& loading) {
  if (file == nullptr || file->empty() || !loading.options().example_inputs) return {};
  PyValue root = loading.unpickle(*file, entry);
  if (root.is(as_none)) return {};
  return in_entry(entry, [&] {
    std::vector<PyValue>* pair = root.get_if(as_tuple);
    const auto wrong_shape = [] { fail(ErrorCode::malformed, {"the example inputs are not a pair (args, kwargs)"}); };
    if (pair == nullptr || pair->size() != 2) wrong_shape();
    PyValue& args = pair->front();
    const PyValue& kwargs = pair->back();
    if (!args.is(as_tuple) && !args.is(as_list)) wrong_shape();
    ExampleInputs inputs{.args = std::move(args.is(as_tuple) ? args.get(as_tuple) : args.get(as_list))};
    if (kwargs.is(as_none)) return inputs;
    const std::vector<PyItem>* keywords = entries_of(kwargs);
    if (keywords == nullptr) wrong_shape();
    for (const PyItem& keyword : *keywords) {
      if (!keyword.key.is(as_string)) wrong_shape();
      inputs.kwargs[keyword.key.get(as_string)] = keyword.value;
    }
    return inputs;
  });
}

/// ExecuTorch unpickles only plain data, unless it is told of other classes.
template <class = void>
void warn_of_classes(const PyValue& inputs, Saving& saving) {
  NameSet names;
  for_each_part(inputs, [&](const PyValue& part) {
    const std::string name = global_name(part);
    if (!name.empty() && !name.starts_with("torch.") && name != "collections.OrderedDict") names.insert(name);
  });
  if (names.empty()) return;
  saving.warn(
      {"ExecuTorch loads these example inputs only after torch.serialization.add_safe_globals of ", join(names, ", ")},
      {{"example_inputs", "false"}});
}

template <class = void>
Rope write_example_inputs(const Model& model, Saving& saving) {
  if (!model.example_inputs || !saving.options.example_inputs) return {};
  std::vector<PyItem> keywords;
  for (const auto& [name, value] : model.example_inputs->kwargs) keywords.push_back({{as_string, name}, value});
  const PyValue root{as_tuple, {{as_tuple, model.example_inputs->args}, {as_dict, std::move(keywords)}}};
  if (saving.format == Format::executorch) warn_of_classes(root, saving);
  return at_path("example_inputs", [&] { return pickle::write_torch_save(root, saving.format == Format::executorch); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
