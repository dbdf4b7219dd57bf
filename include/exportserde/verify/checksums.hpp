// Checks the CRC of every entry, and reads each byte once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "exportserde/core/names.hpp"
#include "exportserde/core/rope.hpp"
#include "exportserde/model/archive.hpp"
#include "exportserde/verify/findings.hpp"
#include "exportserde/zip/crc32.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

template <class = void>
class ChecksumRules {
 public:
  explicit ChecksumRules(Findings& findings) : findings_(&findings) {}

  /// Tensors may lie in a nested archive. They come first, so that the entry around them need not read them again.
  void add(const Model& model) {
    const auto add_tensor = [&](const Tensor& tensor) {
      add(tensor.storage.value_or(tensor.pickled.value_or(Blob())));
    };
    for (const auto& weight : model.state_dict) add_tensor(weight.second);
    for (const auto& weight : model.constants) add_tensor(weight.second);
    if (model.example_inputs) for_each_tensor(*model.example_inputs, add_tensor);
  }

  void add(const Blob& data) {
    if (BlobAccess::source(data) != nullptr && seen_.insert(concat({data.id()}))) pending_.push_back(data);
  }

  void run(const Progress& progress = {}) {
    const auto admit_all = [&] {
      for (const Blob& data : pending_) admit(data);
    };
    if (!findings_->passes("unreadable", {}, admit_all)) return;
    ProgressCounter meter(progress, size_of(pending_));
    for (const Blob& data : pending_) {
      check(BlobAccess::source(data));
      meter.add(data.size());
    }
  }

 private:
  struct Part {
    std::size_t size;
    std::uint32_t crc;
  };

  void check(const BlobSource* source) {
    try {
      if (source->size_on_disk() < source->size()) return source->check();  // What that inflates is not kept.
      const std::optional<std::uint32_t> expected = source->crc();
      const ByteView bytes = source->unchecked_bytes();
      if (!expected || !has_sound_part(bytes) || crc_of(bytes) != *expected) source->check();
      if (expected && !bytes.empty()) sound_.try_emplace(bytes.data(), Part{bytes.size(), *expected});
    } catch (const Error& error) {
      findings_->error("checksum", {error.entry()}, {error.message()});
    }
  }

  [[nodiscard]] bool has_sound_part(ByteView bytes) const {
    const auto next = sound_.lower_bound(bytes.data());
    return next != sound_.end() && std::less()(next->first, bytes.data() + bytes.size());
  }

  [[nodiscard]] std::uint32_t crc_of(ByteView bytes) const {
    std::uint32_t crc = 0;
    while (has_sound_part(bytes)) {
      const auto& [start, part] = *sound_.lower_bound(bytes.data());
      const auto gap = static_cast<std::size_t>(start - bytes.data());
      if (part.size > bytes.size() - gap) break;
      crc = zip::crc32_joined(zip::crc32(bytes.first(gap), crc), part.crc, part.size);
      bytes = bytes.subspan(gap + part.size);
    }
    return zip::crc32(bytes, crc);
  }

  Findings* findings_;
  Rope pending_;
  NameSet seen_;
  std::map<const std::byte*, Part> sound_;
};

template <class = void>
void verify_checksums(const Archive& archive, const Progress& progress, Findings& findings) {
  ChecksumRules<> rules(findings);
  for (const auto& item : archive.models) rules.add(item.second);
  for (const auto& entry : archive.origin.internal.entries) rules.add(entry.second);
  rules.run(progress);
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
