// The weights of a model as libtorch's tensors, with their ties.
#pragma once

#include <ATen/MapAllocator.h>
#include <ATen/ops/empty.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "exportserde/core/file.hpp"
#include "exportserde/libtorch/values.hpp"
#include "exportserde/tensor/expansion.hpp"
#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::running {

/// A file whose pages are copied when they are first written to, so that no write reaches the file.
class PrivateMapping {
 public:
  PrivateMapping() = default;
  explicit PrivateMapping(const std::filesystem::path& path) {
    const std::size_t size = std::filesystem::file_size(path);
    owner_ = std::make_shared<c10::DataPtr>(at::MapAllocator::makeDataPtr(path_text(path), /*flags=*/0, size, nullptr));
    bytes_ = {static_cast<std::byte*>(owner_->get()), size};
  }

  [[nodiscard]] Blob blob() const { return {bytes_, owner_}; }

  /// The memory of a storage, if that lies in the file and is aligned as libtorch aligns its own.
  [[nodiscard]] std::optional<c10::DataPtr> share(const Blob& storage) const {
    if (!owner_ || storage.empty()) return {};
    const Loan loan = borrow(storage);
    const auto address = reinterpret_cast<std::uintptr_t>(loan.bytes.data());
    const std::size_t offset = address - reinterpret_cast<std::uintptr_t>(bytes_.data());
    if (offset >= bytes_.size() || address % c10::gAlignment != 0) return {};
    return c10::InefficientStdFunctionContext::makeDataPtr(&bytes_[offset], [owner = owner_](void*) {}, c10::kCPU);
  }

 private:
  std::shared_ptr<c10::DataPtr> owner_;
  std::span<std::byte> bytes_;
};

inline at::Tensor view_of(const c10::Storage& storage, c10::ScalarType dtype, std::int64_t offset,
                          c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  return at::empty({0}, at::dtype(dtype).device(storage.device())).set_(storage, offset, sizes, strides);
}

/// Copies tensors, and each storage once, so that those which share memory go on sharing it.
class TensorCopier {
 public:
  at::Tensor copy(const at::Tensor& tensor, c10::Device device) {
    auto& [original, result] = tensors_[tensor.unsafeGetTensorImpl()];
    if (result.defined()) return result;
    original = tensor;
    const c10::Storage& source = tensor.storage();
    c10::Storage& target = storages_[source.unsafeGetStorageImpl()];
    if (!target) {
      const at::Tensor bytes = view_of(source, c10::kByte, 0, static_cast<std::int64_t>(source.nbytes()), 1);
      target = bytes.to(device, c10::kByte, /*non_blocking=*/false, /*copy=*/true).storage();
    }
    result = view_of(target, tensor.scalar_type(), tensor.storage_offset(), tensor.sizes(), tensor.strides());
    return result.set_requires_grad(tensor.requires_grad());
  }

 private:
  std::map<const c10::TensorImpl*, std::pair<at::Tensor, at::Tensor>> tensors_;
  std::map<const c10::StorageImpl*, c10::Storage> storages_;
};

/// Reads each storage once, with its checksum. Weights that are the same view become the same tensor.
class WeightReader {
 public:
  /// Without a `device`, each weight goes where the file had it.
  WeightReader(PrivateMapping mapping, std::optional<c10::Device> device)
      : mapping_(std::move(mapping)), device_(device) {}

  at::Tensor read(const Tensor& stored) {
    const c10::Device device = device_ ? *device_ : in_libtorch(stored.device);
    const c10::ScalarType dtype = in_libtorch(stored.dtype);
    if (device.is_meta() && !stored.has_data() && !stored.pickled) {
      check_view(stored);
      return at::empty_strided(stored.sizes, stored.strides, at::dtype(dtype).device(device))
          .set_requires_grad(stored.requires_grad);
    }
    check_readable(stored);
    const std::string view = view_key(stored);
    at::Tensor& tensor =
        tensors_[concat({view.empty() ? concat({tensors_.size()}) : view, stored.requires_grad ? " learns" : ""})];
    if (!tensor.defined()) {
      const c10::Storage memory = stored.numel() == 0 ? at::empty({0}).storage() : storage_of(*stored.storage);
      tensor = view_of(memory, dtype, stored.numel() == 0 ? 0 : stored.storage_offset, stored.sizes, stored.strides)
                   .set_requires_grad(stored.requires_grad);
    }
    if (device.is_cpu()) return tensor;
    try {
      return with_our_errors([&] { return copier_.copy(tensor, device); });
    } catch (const Error& error) {
      fail(ErrorCode::unsupported,
           {"cannot put it on ", device.str(), ": ", error.cause().substr(0, error.cause().find(". "))},
           {{"device", "", "name another device"}});
    }
  }

 private:
  c10::Storage storage_of(const Blob& blob) {
    c10::Storage& storage = storages_[blob.id()];
    if (storage) return storage;
    c10::Allocator* const allocator = c10::GetCPUAllocator();
    std::optional<c10::DataPtr> memory = mapping_.share(blob);
    if (!memory) {
      memory = allocator->allocate(blob.size());
      auto* to = static_cast<std::byte*>(memory->get());
      stream(blob, [&](ByteView block) { to = std::copy_n(block.data(), block.size(), to); });
    }
    return storage = {c10::Storage::use_byte_size_t(), blob.size(), std::move(*memory), allocator, /*resizable=*/true};
  }

  PrivateMapping mapping_;
  std::optional<c10::Device> device_;
  std::map<std::uintptr_t, c10::Storage> storages_;
  Dict<at::Tensor> tensors_;
  TensorCopier copier_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::running
