// Named tensors in the safetensors format: the size of a JSON header, that header, and then the elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/core/file.hpp"
#include "exportserde/core/ranges.hpp"
#include "exportserde/core/rope.hpp"
#include "exportserde/schema/codecs.hpp"
#include "exportserde/tensor/api.hpp"
#include "exportserde/tensor/expansion.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail::safetensors {

inline constexpr std::string_view metadata_key = "__metadata__";

/// Appends a tensor to a file whose elements so far take `size` bytes, and returns its entry in the header.
template <class = void>
Json place(const Tensor& tensor, Expansion<>& expansion, std::int64_t& size) {
  const std::string_view name = dtype_info(tensor.dtype).safetensors_name;
  if (name.empty()) fail(ErrorCode::unsupported, {"safetensors has no dtype ", to_string(tensor.dtype)});
  check_readable(tensor);
  expansion.add(tensor);
  const std::int64_t start = size;
  size = checked_add(size, static_cast<std::int64_t>(bytes_for(tensor.numel(), tensor.dtype)));
  return Json::Object{{"dtype", name},
                      {"shape", Json::List(tensor.sizes.begin(), tensor.sizes.end())},
                      {"data_offsets", Json::List{start, size}}};
}

template <class = void>
Tensor read_tensor(const Json& entry, ByteView data, const Blob& file) {
  const auto& name = entry.at("dtype").get<std::string>();
  const auto known = ranges::find(dtypes, name, &DtypeInfo::safetensors_name);
  if (name.empty() || known == dtypes.end()) fail(ErrorCode::unsupported, {"unknown dtype ", quote(name)});
  std::vector<std::int64_t> sizes;
  for (const Json& size : entry.at("shape").get<Json::List>()) sizes.push_back(size.get<std::int64_t>());
  const auto start = static_cast<std::size_t>(entry.at("data_offsets").at(0).get<std::int64_t>());
  const auto end = static_cast<std::size_t>(entry.at("data_offsets").at(1).get<std::int64_t>());
  if (start > end || end > data.size()) fail(ErrorCode::malformed, {"the elements lie outside the file"});
  return make_tensor(known->dtype, std::move(sizes), part_of(file, data.subspan(start, end - start)));
}

/// The format forbids tensors that overlap, but a header can give the same bytes to any number of them.
inline void check_overlap(const Dict<Tensor>& tensors, std::uint64_t file_size, const Limits& limits) {
  std::uint64_t size = 0;
  for (const auto& item : tensors) size = capped_sum(size, item.second.storage->size());
  const std::uint64_t excess = excess_over(size, file_size);
  if (excess > decoded_limit(limits))
    throw over_decoded_limit({"the overlap of the tensors"}, decoded_limit(limits), excess);
}

inline bool has_header(ByteView file) {
  return file.size() >= sizeof(std::uint64_t) &&
         load_le<std::uint64_t>(file.data()) <= file.size() - sizeof(std::uint64_t);
}

/// `metadata`, if it is set, receives that part of the header.
template <class = void>
Dict<Tensor> read_tensors(const Blob& file, const Limits& limits, Json* metadata = nullptr) {
  constexpr std::size_t start = sizeof(std::uint64_t);
  const ByteView bytes = file.bytes();
  if (!has_header(bytes)) fail(ErrorCode::malformed, {"not a safetensors file"});
  const std::size_t size = load_le<std::uint64_t>(bytes.data());
  const Json header = from_json<Json>(text_of(bytes.subspan(start, size)), {.limits = limits});
  Dict<Tensor> tensors;
  for (const auto& item : header.get<Json::Object>()) {
    if (item.first == metadata_key && metadata != nullptr) *metadata = item.second;
    if (item.first == metadata_key) continue;
    tensors[item.first] =
        at_path(key_step(item.first), [&] { return read_tensor(item.second, bytes.subspan(start + size), file); });
  }
  check_overlap(tensors, bytes.size(), limits);
  return tensors;
}

}  // namespace detail::safetensors

template <class>
void detail::write_safetensors(const Dict<Tensor>& tensors, const Sink& output, const SafetensorsOptions& options) {
  namespace format = safetensors;
  if (tensors.contains(format::metadata_key)) fail(ErrorCode::unsupported, {"no tensor can be named __metadata__"});
  Json::Object header{{std::string(format::metadata_key), Json::Object{{"format", "pt"}}}};
  std::vector<const Tensor*> order;
  Expansion<> expansion;
  std::int64_t size = 0;
  for (std::size_t width = 16; width != 0; width /= 2) {  // The widest first, which keeps all of them aligned.
    for (const auto& item : tensors) {
      if (element_size(item.second.dtype) != width) continue;
      header[item.first] = at_path(key_step(item.first), [&] { return format::place(item.second, expansion, size); });
      order.push_back(&item.second);
    }
  }
  expansion.check(options.limits);
  std::string text = to_json(Json(std::move(header)));
  text.append((8 - text.size() % 8) % 8, ' ');
  Bytes start;
  append_le(start, std::uint64_t{text.size()});
  append(start, bytes_of(text));
  ProgressCounter meter(options.progress, static_cast<std::uint64_t>(size));
  write_output(output, start.size() + static_cast<std::uint64_t>(size), [&](Write write) {
    write(start);
    for (const Tensor* tensor : order)
      for_each_block(*tensor, options.limits, [&](ByteView block) { stream_bytes(block, meter, write); });
    for (const Tensor* tensor : order) check_unchanged(*tensor->storage);
  });
}

template <class>
Dict<Tensor> load_safetensors(const Blob& file, const Limits& limits) {
  return detail::safetensors::read_tensors(file, limits);
}

template <class>
Dict<Tensor> load_safetensors(const std::filesystem::path& path, const Limits& limits) {
  const Blob file = detail::read_file(path);
  return detail::in_entry(detail::path_text(path), [&] { return load_safetensors(file, limits); });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
