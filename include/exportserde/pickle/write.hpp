// Writing values as a `torch.save` file: pickle protocol 2, and the storages beside it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/bits.hpp"
#include "exportserde/core/rope.hpp"
#include "exportserde/pickle/opcodes.hpp"
#include "exportserde/pickle/value.hpp"
#include "exportserde/reflect/visit.hpp"
#include "exportserde/schema/codecs.hpp"
#include "exportserde/schema/executorch.hpp"
#include "exportserde/tensor/device.hpp"
#include "exportserde/tensor/meta.hpp"
#include "exportserde/tensor/tensor.hpp"
#include "exportserde/zip/write.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle {

/// The same for tensors that may share a stored storage. PyTorch gives each storage one dtype and one device when it
/// loads, so memory that is seen in two ways is written twice.
inline std::string storage_identity(const Blob& data, std::string_view type, std::string_view device) {
  return concat({data.id(), " ", type, " ", device});
}

/// A storage filled up with zeros to a whole number of elements, as PyTorch demands.
[[EXPORTSERDE_COLD]] inline Rope whole_elements(const Blob& data, ScalarType dtype) {
  const std::size_t spare = data.size() % element_size(dtype);
  return spare == 0 ? Rope{data} : Rope{data, Blob(Bytes(element_size(dtype) - spare))};
}

template <class = void>
class Writer {
 public:
  explicit Writer(bool is_for_executorch) : is_for_executorch_(is_for_executorch) {}

  [[EXPORTSERDE_COLD]] Rope write_file(const PyValue& root) && {
    put(Op::protocol, std::uint8_t{2});
    write(root);
    put(Op::stop);
    zip::Writer file("archive/");
    file.add("data.pkl", Blob(std::move(out_)));
    file.add("byteorder", "little");
    for (std::size_t key = 0; key < storages_.size(); ++key) file.add(concat({"data/", key}), storages_[key]);
    file.add("version", "3\n");
    return std::move(file).finish();
  }

 private:
  [[EXPORTSERDE_COLD]] void write(const PyValue& value) {
    visit(value, on(as_none, [&] { put(Op::none); }), on(as_bool, [&](bool flag) { write_bool(flag); }),
          on(as_int, [&](std::int64_t number) { write_integer(number); }),
          on(as_big_int, [&](const Bytes& digits) { write_long(digits); }),
          on(as_float, [&](double real) { put(Op::real, byte_swapped(std::bit_cast<std::uint64_t>(real))); }),
          on(as_string, [&](const std::string& text) { write_text(text); }),
          on(as_bytes, [&](const Bytes& bytes) { write_bytes(bytes); }),
          on(as_tensor, [&](const Tensor& tensor) { write_shared(tensor); }),
          on(as_tuple, [&](const auto& items) { write_tuple(items); }),
          on(as_list, [&](const auto& items) { put(Op::empty_list), add_items(items); }),
          on(as_dict, [&](const auto& entries) { put(Op::empty_dict), add_entries(entries); }),
          on(as_global, [&](const PyGlobal& global) { write_global(global.module, global.name); }),
          on(as_storage, [&](const PyStorage& storage) { write_storage(storage, {storage.data}); }),
          on(as_instance, [&](const Box<PyInstance>& instance) { write_instance(*instance); }));
  }

  template <class... Numbers>
  [[EXPORTSERDE_NOINLINE]] void put(Op op, Numbers... numbers) {
    append_le(out_, op);
    (append_le(out_, numbers), ...);
  }

  void put_sized(Op op, ByteView bytes) {
    if (!std::in_range<std::int32_t>(bytes.size())) fail(ErrorCode::unsupported, {"a pickled string exceeds 2 GiB"});
    put(op, static_cast<std::uint32_t>(bytes.size()));
    append(out_, bytes);
  }

  void write_bool(bool flag) { put(flag ? Op::new_true : Op::new_false); }

  [[EXPORTSERDE_COLD]] void write_integer(std::int64_t number) {
    if (std::in_range<std::uint8_t>(number)) return put(Op::int1, static_cast<std::uint8_t>(number));
    if (std::in_range<std::int32_t>(number)) return put(Op::int4, static_cast<std::int32_t>(number));
    put(Op::long1, std::uint8_t{8}, number);
  }

  void write_long(ByteView digits) {
    if (digits.size() > 0xFF) return put_sized(Op::long4, digits);
    put(Op::long1, static_cast<std::uint8_t>(digits.size()));
    append(out_, digits);
  }

  [[EXPORTSERDE_COLD]] void write_text(std::string_view text) {
    if (!is_utf8(text)) fail(ErrorCode::invalid_argument, {"the string ", quote(text), " is not valid UTF-8"});
    put_sized(Op::text4, bytes_of(text));
  }

  /// Protocol 2 has no bytes; Python writes a call that encodes a string.
  [[EXPORTSERDE_COLD]] void write_bytes(ByteView bytes) {
    std::string text;
    for (const std::byte byte : bytes) append_utf8(text, std::to_integer<char32_t>(byte));
    call("_codecs", "encode", [&] {
      write_text(text);
      write_text("latin1");
    });
  }

  [[EXPORTSERDE_COLD]] void write_global(std::string_view module, std::string_view name) {
    const std::string lines = concat({module, "\n", name, "\n"});
    if (lines.find('\n') != module.size() || name.find('\n') != std::string_view::npos) {
      fail(ErrorCode::invalid_argument, {"the name of a pickled global has a line break: ", quote(lines)});
    }
    put(Op::global);
    append(out_, bytes_of(lines));
  }

  void tuple(FunctionRef<void()> write_items) {
    put(Op::mark);
    write_items();
    put(Op::tuple);
  }

  void call(std::string_view module, std::string_view name, FunctionRef<void()> write_args) {
    write_global(module, name);
    tuple(write_args);
    put(Op::reduce);
  }

  void write_tuple(const std::vector<PyValue>& items) {
    tuple([&] {
      for (const PyValue& item : items) write(item);
    });
  }

  void write_integers(const std::vector<std::int64_t>& numbers) {
    tuple([&] {
      for (const std::int64_t number : numbers) write_integer(number);
    });
  }

  void add_items(const std::vector<PyValue>& items) {
    for (const PyValue& item : items) {
      write(item);
      put(Op::append);
    }
  }

  void add_entries(const std::vector<PyItem>& entries) {
    for (const PyItem& entry : entries) {
      write(entry.key);
      write(entry.value);
      put(Op::set_item);
    }
  }

  [[EXPORTSERDE_COLD]] void write_instance(const PyInstance& instance) {
    write(instance.callable);
    write_tuple(instance.args);
    put(instance.calls_new ? Op::new_object : Op::reduce);
    add_items(instance.items);
    add_entries(instance.entries);
    if (!instance.state) return;
    write(*instance.state);
    put(Op::build);
  }

  [[EXPORTSERDE_COLD]] void write_storage(const PyStorage& storage, const Rope& data) {
    const auto [key, is_new] =
        storage_keys_.try_emplace(storage_identity(storage.data, storage.type.name, storage.location));
    if (is_new) {
      key->second = storages_.size();
      storages_.push_back(data);
    }
    tuple([&, number = key->second] {
      write_text("storage");
      write_global(storage.type.module, storage.type.name);
      write_text(concat({number}));
      write_text(storage.location);
      write_integer(storage.count);
    });
    put(Op::persistent_id);
  }

  /// Equal views of one storage become one Python object, which is what ties weights.
  [[EXPORTSERDE_COLD]] void write_shared(const Tensor& tensor) {
    if (tensor.pickled)
      fail(ErrorCode::invalid_argument, {"a pickled tensor subclass cannot be a part of another pickle"});
    check_view(tensor);
    if (!tensor.storage || tensor.storage->empty()) return write_tensor(tensor);
    const std::string view = concat({to_json(meta_of(tensor)), tensor.is_parameter ? "parameter" : ""});
    const auto [slot, is_new] = memo_.try_emplace(storage_identity(*tensor.storage, view, ""));
    if (!is_new) return put(Op::get4, slot->second);
    slot->second = static_cast<std::uint32_t>(memo_.size());
    write_tensor(tensor);
    put(Op::put4, slot->second);
  }

  [[EXPORTSERDE_COLD]] void write_tensor(const Tensor& tensor) {
    if (!tensor.storage && tensor.device.type != "meta") {
      TensorMeta meta = meta_of(tensor);
      if (is_for_executorch_) meta.dtype = static_cast<ScalarType>(to_executorch(meta.dtype));
      const char* const module =
          is_for_executorch_ ? "executorch.exir.serde.export_serialize" : "torch._export.serde.serialize";
      return call(module, "_reconstruct_fake_tensor", [&] {
        write_bytes(bytes_of(to_json(meta)));
        write_bool(tensor.is_parameter);
      });
    }
    if (!tensor.is_parameter) return write_view(tensor, tensor.requires_grad);
    call("torch._utils", "_rebuild_parameter", [&] {
      write_view(tensor, false);
      write_bool(tensor.requires_grad);
      write_no_hooks();
    });
  }

  void write_no_hooks() {
    call("collections", "OrderedDict", [] {});
  }

  [[EXPORTSERDE_COLD]] void write_view(const Tensor& tensor, bool requires_grad) {
    const DtypeInfo& dtype = dtype_info(tensor.dtype);
    const auto write_shape = [&] {
      write_integers(tensor.sizes);
      write_integers(tensor.strides);
      write_bool(requires_grad);
    };
    if (!tensor.storage) {
      return call("torch._utils", "_rebuild_meta_tensor_no_storage", [&] {
        write_global("torch", dtype.name);
        write_shape();
      });
    }
    const bool is_typed = !dtype.storage_class.empty();
    const Rope data = is_typed ? whole_elements(*tensor.storage, tensor.dtype) : Rope{*tensor.storage};
    const PyStorage storage{
        is_typed ? PyGlobal{"torch", std::string(dtype.storage_class)} : PyGlobal{"torch.storage", "UntypedStorage"},
        to_string(tensor.device), static_cast<std::int64_t>(size_of(data) / (is_typed ? dtype.size : 1)),
        *tensor.storage};
    call("torch._utils", is_typed ? "_rebuild_tensor_v2" : "_rebuild_tensor_v3", [&] {
      write_storage(storage, data);
      write_integer(tensor.storage_offset);
      write_shape();
      write_no_hooks();
      if (!is_typed) write_global("torch", dtype.name);
    });
  }

  bool is_for_executorch_;
  Bytes out_;
  std::vector<Rope> storages_;
  Dict<std::size_t> storage_keys_;
  Dict<std::uint32_t> memo_;
};

/// A file that `torch.load` reads. It refers to the storages of `root` and copies none.
/// ExecuTorch has a function of its own for fake tensors.
template <class = void>
Rope write_torch_save(const PyValue& root, bool is_for_executorch = false) {
  return Writer<>(is_for_executorch).write_file(root);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::pickle
