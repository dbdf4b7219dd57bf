// Evaluating the ONNX operators that only move elements. Most of them give a view, and copy nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/onnx/attribute.hpp"
#include "exportserde/onnx/dtypes.hpp"
#include "exportserde/ops/checked_list.hpp"
#include "exportserde/tensor/elements.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::draft {

using Attributes = std::vector<onnx::Attribute>;

inline const onnx::AttributeProto* find_attribute(const Attributes& attributes, std::string_view name) {
  for (const onnx::Attribute& attribute : attributes) {
    if (attribute.proto().name == name) return &attribute.proto();
  }
  return nullptr;
}

/// A node whose inputs are all known. Its axes are never negative.
struct ConstantNode {
  std::string_view type;
  std::vector<const Tensor*> inputs;  ///< Null where one is left out.
  const Attributes* attributes;
  ScalarType dtype;        ///< Of the result.
  std::size_t most_bytes;  ///< A larger result is not worth storing.

  const Tensor& operator[](std::size_t i) const { return *inputs.at(i); }
  [[nodiscard]] bool has(std::size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  [[nodiscard]] bool fits(const Ints& sizes) const { return bytes_for(count_elements(sizes), dtype) <= most_bytes; }

  [[nodiscard]] const onnx::AttributeProto* find(std::string_view name) const {
    return find_attribute(*attributes, name);
  }
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t fallback) const {
    return find(name) != nullptr ? *find(name)->i : fallback;
  }
};

using Folded = std::optional<Tensor>;

template <class = void>
Ints broadcast_sizes(Ints a, Ints b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t i = 0; i < b.size(); ++i) {
    std::int64_t& size = a[a.size() - b.size() + i];
    if (size != b[i] && size != 1 && b[i] != 1) fail(ErrorCode::malformed, {"two shapes do not broadcast"});
    if (size == 1) size = b[i];
  }
  return a;
}

/// A view with `sizes`, to which those of the tensor must broadcast.
template <class = void>
Tensor expanded(Tensor tensor, const Ints& sizes) {
  Ints strides(sizes.size(), 0);
  for (std::size_t i = 0; i < tensor.sizes.size(); ++i) {
    if (tensor.sizes[i] != 1) strides[sizes.size() - tensor.sizes.size() + i] = tensor.strides[i];
  }
  tensor.sizes = sizes;
  tensor.strides = std::move(strides);
  return tensor;
}

template <class = void>
Tensor reshaped(Tensor tensor, Ints sizes) {
  if (count_elements(sizes) != tensor.numel()) fail(ErrorCode::malformed, {"a constant does not fit its new shape"});
  if (!tensor.is_contiguous()) return make_tensor(tensor.dtype, std::move(sizes), Blob(tensor.packed()));
  tensor.strides = contiguous_strides(sizes);
  tensor.sizes = std::move(sizes);
  return tensor;
}

template <class = void>
Tensor permuted(const Tensor& tensor, const Ints& order) {
  Tensor result = tensor;
  for (std::size_t i = 0; i < order.size(); ++i) {
    result.sizes.at(i) = tensor.sizes[checked_axis(order[i], tensor.sizes.size())];
    result.strides.at(i) = tensor.strides[checked_axis(order[i], tensor.sizes.size())];
  }
  return result;
}

template <class = void>
struct LayoutFolder {
  static Folded fold(const ConstantNode& node) {
    if (node.type == "Reshape") return reshape(node);
    if (node.type == "Transpose") return permuted(node[0], node.find("perm")->ints);
    if (node.type == "Squeeze" || node.type == "Unsqueeze") return squeeze(node);
    if (node.type == "Expand") return expand(node);
    if (node.type == "Tile") return tile(node);
    if (node.type == "Slice") return slice(node);
    if (node.type == "Concat") return concatenate(node);
    if (node.type == "Gather") return gather(node);
    if (node.type == "GatherND") return gather_nd(node);
    if (node.type == "Pad") return pad(node);
    return {};
  }

 private:
  static Ints ints(const Tensor& tensor) { return elements<std::int64_t>(tensor); }

  /// The bytes of all that lies at and below `axis`.
  static std::size_t block_size(const Tensor& tensor, std::size_t axis) {
    return bytes_for(count_elements(std::span(tensor.sizes).subspan(axis)), tensor.dtype);
  }

  static std::size_t wrapped(std::int64_t index, std::int64_t size) {
    return checked_axis(index < 0 ? index + size : index, static_cast<std::size_t>(size));
  }

  /// The builder gives a constant a shape of plain sizes, with no 0 or -1 as a mark.
  static Folded reshape(const ConstantNode& node) {
    const Ints sizes = ints(node[1]);
    if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; })) return {};
    return reshaped(node[0], sizes);
  }

  static Folded squeeze(const ConstantNode& node) {
    Ints sizes = node[0].sizes;
    const Ints axes = ints(node[1]);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::int64_t axis = node.type == "Squeeze" ? axes[axes.size() - 1 - i] : axes[i];
      checked_axis(axis, sizes.size() + (node.type == "Squeeze" ? 0 : 1));
      node.type == "Squeeze" ? sizes.erase(sizes.begin() + axis) : sizes.insert(sizes.begin() + axis, 1);
    }
    return reshaped(node[0], sizes);
  }

  static Folded expand(const ConstantNode& node) {
    const Ints sizes = broadcast_sizes(node[0].sizes, ints(node[1]));
    return node.fits(sizes) ? Folded(expanded(node[0], sizes)) : std::nullopt;
  }

  static Folded tile(const ConstantNode& node) {
    const Ints repeats = ints(node[1]);
    Tensor spread = node[0];
    Ints sizes = spread.sizes;
    for (std::size_t i = sizes.size(); i-- > 0;) {
      sizes[i] = checked_multiply(sizes[i], repeats.at(i));
      spread.sizes.insert(spread.sizes.begin() + static_cast<std::ptrdiff_t>(i), repeats[i]);
      spread.strides.insert(spread.strides.begin() + static_cast<std::ptrdiff_t>(i), 0);
    }
    return node.fits(sizes) ? Folded(reshaped(spread, sizes)) : std::nullopt;
  }

  static Folded slice(const ConstantNode& node) {
    Tensor result = node[0];
    const Ints starts = ints(node[1]);
    const Ints ends = ints(node[2]);
    const Ints axes = ints(node[3]);
    const Ints steps = node.has(4) ? ints(node[4]) : Ints(axes.size(), 1);
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::size_t axis = checked_axis(axes[i], result.sizes.size());
      const std::int64_t size = result.sizes[axis];
      if (steps[i] == -1 && starts[i] == -1 && ends[i] < -size) {
        if (result.numel() == 0) continue;
        Ints backwards(static_cast<std::size_t>(size));
        std::ranges::generate(backwards, [next = size]() mutable { return --next; });
        result = take(result, axis, backwards, {size});
        continue;
      }
      if (steps[i] <= 0) return {};
      const auto inside = [&](std::int64_t at) { return std::clamp<std::int64_t>(at < 0 ? at + size : at, 0, size); };
      const std::int64_t span = inside(ends[i]) - inside(starts[i]);
      result.sizes[axis] = span <= 0 ? 0 : (span - 1) / steps[i] + 1;
      result.storage_offset += span <= 0 ? 0 : inside(starts[i]) * result.strides[axis];
      if (result.sizes[axis] > 1) result.strides[axis] *= steps[i];
    }
    return result;
  }

  static Tensor joined(const std::vector<const Tensor*>& parts, std::size_t axis) {
    Ints sizes = parts[0]->sizes;
    sizes[axis] = 0;
    std::vector<Bytes> packed;
    for (const Tensor* part : parts) {
      Ints others = part->sizes;
      others.at(axis) = sizes[axis];
      if (others != sizes || part->dtype != parts[0]->dtype) fail(ErrorCode::malformed, {"constants do not join"});
      sizes[axis] += part->sizes[axis];
      packed.push_back(part->packed());
    }
    const std::int64_t rows = count_elements(sizes) == 0 ? 0 : count_elements(std::span(sizes).first(axis));
    Bytes bytes;
    for (std::size_t row = 0; std::cmp_less(row, rows); ++row) {
      for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::size_t block = block_size(*parts[i], axis);
        append(bytes, ByteView(packed[i]).subspan(row * block, block));
      }
    }
    return make_tensor(parts[0]->dtype, sizes, Blob(std::move(bytes)));
  }

  static Folded concatenate(const ConstantNode& node) {
    std::int64_t count = 0;
    for (const Tensor* part : node.inputs) count = checked_add(count, part->numel());
    if (!node.fits({count})) return {};
    return joined(node.inputs, checked_axis(node.integer("axis", 0), node[0].sizes.size()));
  }

  static Ints replaced(Ints sizes, std::size_t axis, const Ints& by) {
    sizes.insert(sizes.erase(sizes.begin() + static_cast<std::ptrdiff_t>(axis)), by.begin(), by.end());
    return sizes;
  }

  static Tensor take(const Tensor& from, std::size_t axis, const Ints& indices, const Ints& index_sizes) {
    const Bytes source = from.packed();
    const std::size_t block = block_size(from, axis + 1);
    Bytes bytes;
    for (std::size_t row = 0; row < source.size(); row += block_size(from, axis)) {
      for (const std::int64_t index : indices) {
        append(bytes, ByteView(source).subspan(row + wrapped(index, from.sizes[axis]) * block, block));
      }
    }
    return make_tensor(from.dtype, replaced(from.sizes, axis, index_sizes), Blob(std::move(bytes)));
  }

  static Folded gather(const ConstantNode& node) {
    const std::size_t axis = checked_axis(node.integer("axis", 0), node[0].sizes.size());
    if (!node.fits(replaced(node[0].sizes, axis, node[1].sizes))) return {};
    return take(node[0], axis, ints(node[1]), node[1].sizes);
  }

  static Folded gather_nd(const ConstantNode& node) {
    const std::size_t depth = checked_axis(node[1].sizes.back(), node[0].sizes.size() + 1);
    const Ints tuples = ints(node[1]);
    Ints rows(tuples.size() / depth);
    for (std::size_t i = 0; i < tuples.size(); ++i) {
      const std::int64_t size = node[0].sizes[i % depth];
      rows[i / depth] = rows[i / depth] * size + static_cast<std::int64_t>(wrapped(tuples[i], size));
    }
    Ints flat(node[0].sizes.begin() + static_cast<std::ptrdiff_t>(depth) - 1, node[0].sizes.end());
    flat[0] = count_elements(std::span(node[0].sizes).first(depth));
    const Ints row_sizes(node[1].sizes.begin(), node[1].sizes.end() - 1);
    if (!node.fits(replaced(flat, 0, row_sizes))) return {};
    return take(reshaped(node[0], flat), 0, rows, row_sizes);
  }

  static Folded pad(const ConstantNode& node) {
    const Ints pads = ints(node[1]);
    if (!node.has(2) || std::ranges::any_of(pads, [](std::int64_t count) { return count < 0; })) return {};
    Tensor result = node[0];
    for (std::size_t axis = 0; axis < result.sizes.size(); ++axis) {
      const std::int64_t after = pads.at(result.sizes.size() + axis);
      if (!node.fits(replaced(result.sizes, axis, {checked_add(result.sizes[axis], checked_add(pads[axis], after))})))
        return {};
      const Tensor head = expanded(node[2], replaced(result.sizes, axis, {pads[axis]}));
      const Tensor tail = expanded(node[2], replaced(result.sizes, axis, {after}));
      result = joined({&head, &result, &tail}, axis);
    }
    return result;
  }
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::draft
