// Cutting storages down to the bytes that tensors view.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "exportserde/core/ranges.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The bytes from a tensor's first element to the end of its last one.
struct Extent {
  Tensor* tensor;
  std::size_t begin;
  std::size_t end;
};

inline Extent extent_of(Tensor& tensor) {
  check_view(tensor);
  if (tensor.numel() == 0) return {&tensor, 0, 0};
  std::int64_t last = tensor.storage_offset;
  for (std::size_t i = 0; i < tensor.sizes.size(); ++i) last += (tensor.sizes[i] - 1) * tensor.strides[i];
  return {&tensor, bytes_for(tensor.storage_offset, tensor.dtype), bytes_for(last + 1, tensor.dtype)};
}

/// The axes that move through memory, from the largest stride down.
template <class = void>
std::vector<std::size_t> moving_axes(const Tensor& tensor) {
  std::vector<std::size_t> axes;
  for (std::size_t i = 0; i < tensor.sizes.size(); ++i) {
    if (tensor.sizes[i] > 1 && tensor.strides[i] != 0) axes.push_back(i);
  }
  ranges::sort(axes, [&](std::size_t a, std::size_t b) { return tensor.strides[a] > tensor.strides[b]; });
  return axes;
}

/// A view of the same memory whose runs are as long as they can be.
template <class = void>
Tensor in_memory_order(const Tensor& tensor) {
  Tensor view{.dtype = tensor.dtype, .storage_offset = tensor.storage_offset, .storage = tensor.storage};
  for (const std::size_t axis : moving_axes(tensor)) {
    view.sizes.push_back(tensor.sizes[axis]);
    view.strides.push_back(tensor.strides[axis]);
  }
  return view;
}

/// Gives each run of views that overlap a storage of its own, with only their elements in it. They keep their strides
/// and go on sharing memory, so a graph that writes to one of them, or relies on its layout, computes the same.
template <class = void>
class StorageTrimmer {
 public:
  explicit StorageTrimmer(bool zeroes) : zeroes_(zeroes) {}

  void add(Tensor& tensor) {
    if (!tensor.storage || tensor.storage->empty()) return;
    admit(*tensor.storage);
    storages_[tensor.storage->id()].push_back(extent_of(tensor));
  }

  /// Adds what `run` is going to copy.
  void count(Expansion<>& copies) {
    for_each_group([&](std::span<const Extent> views, std::size_t end) {
      if (is_tight(views, end)) return;
      std::uint64_t size = 0;
      for (const Tensor& view : distinct(views)) size = capped_sum(size, bytes_for(view.numel(), view.dtype));
      const std::uint64_t extent = end - views[0].begin;
      copies.add(*views[0].tensor->storage, concat({views[0].begin, " ", end}), (std::max)(size, extent));
    });
  }

  /// Returns whether any storage changed.
  bool run() && {
    for_each_group([&](std::span<const Extent> views, std::size_t end) { replace(views, end); });
    return has_changed_;
  }

 private:
  /// Calls `function` with each run of views that overlap, and with the end of their bytes.
  template <class Function>
  void for_each_group(Function function) {
    for (auto& item : storages_) {
      std::vector<Extent>& views = item.second;
      ranges::sort_by(views, &Extent::begin);
      for (std::size_t first = 0, next = 0; first < views.size(); first = next) {
        std::size_t end = views[first].end;
        for (next = first + 1; next < views.size() && views[next].begin <= end; ++next)
          end = (std::max)(end, views[next].end);
        function(ranges::span_of(views).subspan(first, next - first), end);
      }
    }
  }

  static bool is_whole(std::span<const Extent> views, std::size_t end) {
    return views[0].begin == 0 && end == views[0].tensor->storage->size();
  }

  /// Whether every byte of the storage belongs to an element.
  static bool is_tight(std::span<const Extent> views, std::size_t end) {
    const auto is_dense = [](const Extent& view) { return in_memory_order(*view.tensor).is_contiguous(); };
    return is_whole(views, end) && ranges::all_of(views, is_dense);
  }

  /// The views that have elements, in memory order and each once.
  static std::vector<Tensor> distinct(std::span<const Extent> views) {
    NameSet seen;
    std::vector<Tensor> all;
    for (const Extent& extent : views) {
      Tensor view = in_memory_order(*extent.tensor);
      if (extent.begin != extent.end && seen.insert(view_key(view))) all.push_back(std::move(view));
    }
    return all;
  }

  void replace(std::span<const Extent> views, std::size_t end) {
    const Blob old = *views[0].tensor->storage;
    std::size_t alignment = 1;
    for (const Extent& view : views) alignment = (std::max)(alignment, element_size(view.tensor->dtype));
    const std::size_t begin = views[0].begin / alignment * alignment;
    if (!zeroes_ && is_tight(views, end)) return;

    Bytes bytes(zeroes_ && views.size() == 1 ? close_gaps(*views[0].tensor, end - begin) : end - begin);
    if (!zeroes_) while_unchanged(old, [&] { copy_elements(views, begin, bytes); });
    if (is_whole(views, end) && text_of(bytes) == old.text()) return;
    const Blob storage(std::move(bytes));
    for (const Extent& view : views) {
      view.tensor->storage = storage;
      view.tensor->storage_offset = static_cast<std::int64_t>((view.begin - begin) / element_size(view.tensor->dtype));
    }
    has_changed_ = true;
  }

  static void copy_elements(std::span<const Extent> views, std::size_t begin, Bytes& to) {
    for (const Tensor& view : distinct(views)) {
      if (view.numel() == 0) continue;
      const std::byte* const start = view.storage->bytes().data() + begin;
      layout_of(view).for_each_run(checked_data(view).data(), [&](ByteView run) {
        std::copy_n(run.data(), run.size(), to.data() + (run.data() - start));
      });
    }
  }

  /// An example is never run on, so it keeps only the order of its strides. Returns the size that it then needs.
  static std::size_t close_gaps(Tensor& tensor, std::size_t extent) {
    const std::size_t size = bytes_for(in_memory_order(tensor).numel(), tensor.dtype);
    if (size >= extent) return extent;
    const std::vector<std::size_t> axes = moving_axes(tensor);
    std::int64_t stride = 1;
    for (const std::size_t axis : ranges::reversed(axes))
      tensor.strides[axis] = std::exchange(stride, stride * tensor.sizes[axis]);
    return size;
  }

  bool zeroes_;
  std::map<std::uintptr_t, std::vector<Extent>> storages_;
  bool has_changed_ = false;
};

/// Returns whether any storage changed.
template <class = void>
bool trim_together(const std::vector<Tensor*>& tensors, const Limits& limits) {
  StorageTrimmer<> trimmer(false);
  for (Tensor* tensor : tensors) trimmer.add(*tensor);
  Expansion<> copies;
  trimmer.count(copies);
  copies.check(limits);
  return std::move(trimmer).run();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
