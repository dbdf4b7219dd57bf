// Recognising the calls with which PyTorch pickles a plain tensor, and Python its bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/pickle/value.hpp"
#include "exportserde/schema/codecs.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/tensor/device.hpp"
#include "exportserde/tensor/meta.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle {

/// The dtype of a typed storage class, such as `torch.FloatStorage`.
inline std::optional<ScalarType> storage_dtype(const PyGlobal& type) {
  for (const DtypeInfo& info : dtypes) {
    if (type.module == "torch" && !type.name.empty() && type.name == info.storage_class) return info.dtype;
  }
  return {};
}

/// Turns a recipe into the value that it would make, where that is plain data. Any other recipe stays as it is, and
/// so does a tensor with more to it than `Tensor` holds, such as a conjugate view.
template <class = void>
class Rebuilder {
 public:
  /// `dropped` receives the names of Python attributes on plain tensors, which `Tensor` does not keep.
  explicit Rebuilder(NameSet& dropped) : dropped_(&dropped) {}

  [[EXPORTSERDE_COLD]] std::optional<PyValue> rebuild(const PyInstance& call) {
    if (call.calls_new || call.state || !call.items.empty() || !call.entries.empty()) return {};
    const std::string name = global_name(call.callable);
    if (name == "_codecs.encode" && call.args.size() == 2) return latin1_bytes(call.args);
    if (name == "__builtin__.bytes" && call.args.empty()) return PyValue{as_bytes, {}};
    std::optional<Tensor> made = tensor(name, call.args);
    if (!made) return {};
    return PyValue{as_tensor, std::move(*made)};
  }

 private:
  using Args = std::span<const PyValue>;

  [[EXPORTSERDE_COLD]] std::optional<Tensor> tensor(std::string_view name, Args args) {
    if (name == "torch._utils._rebuild_tensor_v2" && args.size() == 6) return view(args);
    if (name == "torch._utils._rebuild_tensor_v3" && args.size() == 7) return view(args);
    if (name == "torch._utils._rebuild_parameter" && args.size() == 3) return as_parameter(args);
    if (name == "torch._utils._rebuild_parameter_with_state" && args.size() == 4)
      return dropping(args[3], as_parameter(args));
    if (name == "torch._utils._rebuild_meta_tensor_no_storage" && args.size() == 4) return meta_tensor(args);
    if (name == "torch._export.serde.serialize._reconstruct_fake_tensor" && args.size() == 2) return fake_tensor(args);
    if (name == "executorch.exir.serde.export_serialize._reconstruct_fake_tensor" && args.size() == 2) {
      std::optional<Tensor> made = fake_tensor(args);
      if (made) made->dtype = from_executorch(static_cast<std::int64_t>(made->dtype));
      return made;
    }
    if (name == "torch._tensor._rebuild_from_type_v2" && args.size() == 4 && global_name(args[1]) == "torch.Tensor") {
      return dropping(args[3], tensor(global_name(args[0]), args[2].get(as_tuple)));
    }
    return {};
  }

  static std::optional<PyValue> latin1_bytes(Args args) {
    if (!args[0].is(as_string) || !args[1].is(as_string) || args[1].get(as_string) != "latin1") return {};
    Bytes bytes;
    for (std::string_view text = args[0].get(as_string); !text.empty();) {
      const auto [value, length] = decode_utf8(text);
      if (value > 0xFF) return {};
      bytes.push_back(static_cast<std::byte>(value));
      text.remove_prefix(length);
    }
    return PyValue{as_bytes, std::move(bytes)};
  }

  [[EXPORTSERDE_COLD]] static std::vector<std::int64_t> integers(const PyValue& tuple) {
    const auto* size = tuple.get_if(as_instance);
    const bool is_size = size != nullptr && global_name((*size)->callable) == "torch.Size" && (*size)->args.size() == 1;
    std::vector<std::int64_t> numbers;
    for (const PyValue& item : (is_size ? (*size)->args[0] : tuple).get(as_tuple)) numbers.push_back(item.get(as_int));
    return numbers;
  }

  static std::optional<ScalarType> named_dtype(const PyValue& value) {
    const PyGlobal& global = value.get(as_global);
    return global.module == "torch" ? dtype_named(global.name) : std::nullopt;
  }

  [[EXPORTSERDE_COLD]] static std::optional<Tensor> view(Args args) {
    const PyStorage& storage = args[0].get(as_storage);
    const std::optional<ScalarType> dtype = args.size() == 7 ? named_dtype(args[6]) : storage_dtype(storage.type);
    if (!dtype) return {};
    return Tensor{.dtype = *dtype,
                  .sizes = integers(args[2]),
                  .strides = integers(args[3]),
                  .storage_offset = args[1].get(as_int),
                  .device = parse_device(storage.location),
                  .requires_grad = args[4].get(as_bool),
                  .storage = storage.data};
  }

  static std::optional<Tensor> meta_tensor(Args args) {
    const std::optional<ScalarType> dtype = named_dtype(args[0]);
    if (!dtype) return {};
    return Tensor{.dtype = *dtype,
                  .sizes = integers(args[1]),
                  .strides = integers(args[2]),
                  .device = {.type = "meta"},
                  .requires_grad = args[3].get(as_bool)};
  }

  [[EXPORTSERDE_COLD]] static std::optional<Tensor> fake_tensor(Args args) {
    const auto meta = from_json<TensorMeta>(text_of(args[0].get(as_bytes)), {fixed_limits});
    for (const SymInt& size : meta.sizes) {
      if (!size.is(as_int)) return {};
    }
    Tensor made = tensor_like(meta);
    made.is_parameter = args[1].get(as_bool);
    return made;
  }

  static std::optional<Tensor> as_parameter(Args args) {
    if (!args[0].is(as_tensor)) return {};
    Tensor made = args[0].get(as_tensor);
    made.is_parameter = true;
    made.requires_grad = args[1].get(as_bool);
    return made;
  }

  std::optional<Tensor> dropping(const PyValue& state, std::optional<Tensor> made) {
    if (!made || !state.is(as_dict)) return {};
    for (const PyItem& attribute : state.get(as_dict)) {
      const std::string& name = attribute.key.get(as_string);
      const bool is_note_of_tracer = name.starts_with("_dynamo_") || name == "_specialize_on";
      if (!is_note_of_tracer) dropped_->insert(name);
    }
    return made;
  }

  NameSet* dropped_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle
