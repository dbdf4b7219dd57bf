// Weights that are views of one storage: whether they overlap, and replacing some of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/core/rope.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The bytes of one storage that views read or write.
template <class = void>
class ByteClaims {
 public:
  /// Returns false if the view has a byte of an earlier one, and either of them writes, or if that is too much work to
  /// rule out.
  bool add(const Tensor& view, bool writes) {
    check_readable(view);
    const std::size_t size = view.storage->size();
    work_ = capped_sum(work_, bytes_for(view.numel(), view.dtype));
    if (work_ > 16 * size) return false;
    if (view.numel() == 0) return true;
    claims_.resize(size);
    bool is_free = true;
    const std::byte own = writes ? written : read;
    layout_of(view).for_each_run(&claims_[bytes_for(view.storage_offset, view.dtype)], [&](ByteView run) {
      for (std::byte& claim :
           ranges::span_of(claims_).subspan(static_cast<std::size_t>(run.data() - claims_.data()), run.size())) {
        is_free = is_free && (claim == std::byte() || (claim == read && !writes));
        claim = own;
      }
    });
    return is_free;
  }

 private:
  static constexpr std::byte read{1};
  static constexpr std::byte written{2};

  Bytes claims_;
  std::uint64_t work_ = 0;
};

/// Writes new elements into copies of the storages that other weights go on using, as PyTorch would. No replaced value
/// stays behind there, and views that overlap go on doing so.
template <class = void>
class SharedStorages {
 public:
  explicit SharedStorages(const Limits& limits) : limits_(limits) {}

  /// All the weights that keep their data come first.
  void keep(Tensor& weight) {
    if (!view_key(weight).empty()) storages_[weight.storage->id()].kept.push_back(&weight);
  }

  /// The storage is written to even if no weight in it is kept.
  void hold(const Tensor& weight) { storages_[weight.storage->id()]; }

  /// Returns false unless the storage is held, or a weight that is kept shares it.
  bool write(const std::string& name, Tensor& weight, const Tensor& fresh) {
    const auto shared = weight.storage && fresh.storage ? storages_.find(weight.storage->id()) : storages_.end();
    if (shared == storages_.end()) return false;
    Bytes& bytes = shared->second.bytes;
    check_readable(weight);
    if (bytes.empty()) bytes = joined({*weight.storage});
    shared->second.written.push_back({&name, &weight, fresh});
    if (weight.numel() == 0) return true;
    const Bytes elements = fresh.packed(limits_);
    ByteView rest = elements;
    layout_of(weight).for_each_run(&bytes[bytes_for(weight.storage_offset, weight.dtype)], [&](ByteView run) {
      std::copy_n(rest.data(), run.size(), bytes.data() + (run.data() - bytes.data()));
      rest = rest.subspan(run.size());
    });
    return true;
  }

  void finish() && {
    for (auto& item : storages_) {
      Storage& shared = item.second;
      if (shared.written.empty()) continue;
      const Blob storage(std::move(shared.bytes));
      for (Tensor* weight : shared.kept) weight->storage = storage;
      for (const auto& [name, weight, fresh] : shared.written) {
        weight->storage = storage;
        if (weight->packed(limits_) != fresh.packed(limits_))
          fail(ErrorCode::invalid_argument,
               {"the weight ", quote(*name), " overlaps one that is given other elements"});
      }
    }
  }

 private:
  struct Written {
    const std::string* name;
    Tensor* weight;
    Tensor fresh;
  };
  struct Storage {
    std::vector<Tensor*> kept{};
    std::vector<Written> written{};
    Bytes bytes{};
  };

  Limits limits_;
  std::map<std::uintptr_t, Storage> storages_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
