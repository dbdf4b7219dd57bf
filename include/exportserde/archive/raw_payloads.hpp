// Weights as PyTorch stores them from 2.9: one entry for each storage, and an index in JSON for each model.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "exportserde/archive/loading.hpp"
#include "exportserde/pickle/write.hpp"
#include "exportserde/schema/packaging.hpp"
#include "exportserde/tensor/meta.hpp"
#include "exportserde/zip/write.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Where one of a model's two tables is stored.
struct PayloadFolder {
  std::string_view path;
  std::string_view index_ending;
  std::string_view tensor_prefix;

  [[nodiscard]] std::string index_of(std::string_view model) const { return concat({path, model, index_ending}); }
  /// The `torch.save` file that 2.8 has in the place of the index and its entries.
  [[nodiscard]] std::string pickle_of(std::string_view model) const { return concat({path, model, ".pt"}); }
};

inline constexpr PayloadFolder weights_folder{"data/weights/", "_weights_config.json", "weight_"};
inline constexpr PayloadFolder constants_folder{"data/constants/", "_constants_config.json", "tensor_"};
inline constexpr std::string_view custom_prefix = "custom_obj_";
inline constexpr std::string_view opaque_prefix = "opaque_obj_";

template <class = void>
[[EXPORTSERDE_COLD]] Tensor read_raw_tensor(const PayloadMeta& payload, const Blob& data) {
  if (!payload.tensor_meta) fail(ErrorCode::malformed, {"the tensor has no tensor_meta"});
  Tensor tensor = tensor_like(*payload.tensor_meta);
  tensor.is_parameter = payload.is_param;
  if (payload.use_pickle) {
    tensor.pickled = data;
  } else if (payload.tensor_meta->layout != Layout::Strided) {
    fail(ErrorCode::unsupported, {"the tensor's layout is not strided"});
  } else if (!data.empty() || (tensor.numel() == 0 && tensor.device.type != "meta")) {
    tensor.storage = data;
  }
  return tensor;
}

/// Reads one index. A custom object can only be among the constants, for which `objects` is set.
template <class = void>
[[EXPORTSERDE_COLD]] Dict<Tensor> read_raw_payloads(const PayloadFolder& folder, std::string_view model,
                                                    Dict<CustomObject>* objects, Loading<>& loading) {
  const std::string entry = folder.index_of(model);
  const Blob& text = loading.take(entry);
  PayloadConfig index;
  loading.decode(entry, [&](const ReadOptions& options) { index = from_json<PayloadConfig>(text.text(), options); });
  Dict<Tensor> tensors;
  for (const auto& [name, payload] : index.config) {
    try {
      const Blob& data = loading.take(concat({folder.path, payload.path_name}));
      const bool is_opaque = payload.path_name.starts_with(opaque_prefix);
      if (objects != nullptr && (is_opaque || payload.path_name.starts_with(custom_prefix))) {
        (*objects)[name] = {is_opaque, data};
      } else {
        tensors[name] = read_raw_tensor(payload, data);
      }
    } catch (Error& error) {
      error.prepend_path(concat({"config", key_step(name)}));
      error.set_entry(entry);
      throw;
    }
  }
  return tensors;
}

/// Writes the payloads of one folder, for all the models of an archive.
template <class = void>
class RawPayloadWriter {
 public:
  /// Names in `carried` are left to those entries.
  RawPayloadWriter(const PayloadFolder& folder, const Dict<Blob>& carried, zip::Writer& out)
      : folder_(folder), carried_(&carried), out_(&out) {}

  void write(std::string_view model, const Dict<Tensor>& tensors, const Dict<CustomObject>& objects) {
    PayloadConfig index;
    for (const auto& item : tensors) {
      const Tensor& tensor = item.second;
      const std::string path = at_path(key_step(item.first), [&] { return write_tensor(tensor); });
      index.config[item.first] = {path, tensor.is_parameter, tensor.pickled.has_value(), meta_of(tensor)};
    }
    for (const auto& [name, object] : objects) {
      if (tensors.contains(name))
        fail(ErrorCode::invalid_argument, {quote(name), " is both a tensor and a custom object"});
      index.config[name] = {add(object.is_opaque ? opaque_prefix : custom_prefix, {object.pickle}), false, true, {}};
    }
    out_->add(folder_.index_of(model), to_json(index));
  }

 private:
  std::string write_tensor(const Tensor& tensor) {
    if (tensor.pickled) return add_once(*tensor.pickled, "pickle", "", {*tensor.pickled});
    check_view(tensor);
    // PyTorch takes the shape of an empty entry from the first tensor that names it, so each gets its own.
    if (!tensor.storage || tensor.storage->empty()) return add(folder_.tensor_prefix, {});
    return add_once(*tensor.storage, to_string(tensor.dtype), to_string(tensor.device),
                    pickle::whole_elements(*tensor.storage, tensor.dtype));
  }

  std::string add_once(const Blob& source, std::string_view type, std::string_view device, const Rope& data) {
    const auto [known, is_new] = paths_.try_emplace(pickle::storage_identity(source, type, device));
    if (is_new) known->second = add(folder_.tensor_prefix, data);
    return known->second;
  }

  std::string add(std::string_view prefix, const Rope& data) {
    std::size_t& count = counts_[prefix];
    while (carried_->contains(concat({folder_.path, prefix, count}))) ++count;
    std::string name = concat({prefix, count++});
    out_->add(concat({folder_.path, name}), data);
    return name;
  }

  PayloadFolder folder_;
  const Dict<Blob>* carried_;
  zip::Writer* out_;
  Dict<std::string> paths_;
  Dict<std::size_t> counts_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
