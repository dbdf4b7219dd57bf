// What the readers of all layouts share during one load.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exportserde/archive/options.hpp"
#include "exportserde/core/rope.hpp"
#include "exportserde/model/archive.hpp"
#include "exportserde/pickle/read.hpp"
#include "exportserde/upgrade/releases.hpp"
#include "exportserde/zip/read.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Builds an `Archive` from entries. Those that no reader takes are carried through.
template <class = void>
class Loading {
 public:
  /// `options` must outlive this. `input_size` is in bytes on disk. Limits that come from another load go on with its
  /// allowance.
  [[EXPORTSERDE_NOINLINE]] explicit Loading(const LoadOptions& options, std::uint64_t input_size = 0)
      : options_(&options), opener_(options.limits, options.check_crc, input_size) {
    LoadedFile& file = archive_.origin.internal;
    file.size = input_size;
    file.limits = options.limits;
    file.limits.internal = {};
    file.reads_example_inputs = options.example_inputs;
  }

  [[nodiscard]] const LoadOptions& options() const { return *options_; }
  /// Those of the options, with the ledger of this load.
  [[nodiscard]] const Limits& limits() const { return opener_.limits(); }
  [[nodiscard]] zip::Opener& opener() { return opener_; }
  [[nodiscard]] Archive& archive() { return archive_; }
  [[nodiscard]] const Dict<Blob>& entries() const { return archive_.origin.internal.entries; }

  /// An entry, or null.
  const Blob* take_if_there(std::string_view name) {
    const Blob* entry = entries().find(name);
    if (entry != nullptr) taken_.insert(name);
    return entry;
  }

  const Blob& take(std::string_view name) {
    const Blob* entry = take_if_there(name);
    if (entry == nullptr) fail(ErrorCode::malformed, {"the entry ", quote(name), " is missing"});
    return *entry;
  }

  /// Takes every entry below `folder` as an extra file.
  [[EXPORTSERDE_COLD]] void take_extra_files(std::string_view folder) {
    for (const auto& [name, data] : entries()) {
      if (name.starts_with(folder)) archive_.extra_files[name.substr(folder.size())] = take(name).text();
    }
  }

  /// Calls `read(options)` for the document in `entry`, and notes the keys that it ignored.
  [[EXPORTSERDE_NOINLINE]] void decode(std::string_view entry, FunctionRef<void(const ReadOptions&)> read) {
    std::vector<std::string> ignored;
    in_entry(entry, [&] { read({limits(), &ignored}); });
    for (const std::string& key : ignored)
      archive_.origin.ignored.push_back(concat({entry, entry.empty() ? "" : ": ", key}));
  }

  /// The object in a `torch.save` file.
  PyValue unpickle(const Blob& file, std::string_view entry) {
    unpickled_ += file.size();
    return pickle::read_torch_save(file, entry, opener_, dropped_attributes_);
  }

  /// A copy of bytes that come from the file. Many objects may share one storage there, so the copies have a limit.
  /// There are `sharers` of them at most.
  [[EXPORTSERDE_COLD]] Blob keep(const Rope& bytes, std::size_t sharers) {
    const std::uint64_t allowed = decoded_limit(limits());
    for (const Blob& piece : bytes) admit(piece);
    copied_ += size_of(bytes);
    if (copied_ > allowed && copied_ - allowed > unpickled_)
      throw over_decoded_limit({"copying the shared storages"}, allowed,
                               capped_sum(copied_, capped_product(unpickled_, sharers)));
    return Blob(joined(bytes));
  }

  /// The archive has the version of its newest program.
  void note_version(const ExportedProgram& program, bool is_executorch) {
    const SchemaVersion& version = program.schema_version;
    SchemaVersion& noted = archive_.origin.schema_version;
    if (!writer_ || is_before(noted, version)) noted = version;
    if (may_have_old_forms(version)) archive_.origin.internal.was_upgraded = true;
    const Format release = release_for(version, program.torch_version);
    writer_ = is_executorch ? Format::executorch : (std::max)(writer_.value_or(release), release);
  }

  /// The release that wrote the programs, as far as their schema tells.
  [[nodiscard]] Format writer() const { return writer_.value_or(newest_torch); }

  [[nodiscard, EXPORTSERDE_COLD]] Archive finish() && {
    archive_.origin.writer = writer();
    for (const auto& [name, data] : entries()) {
      if (!taken_.contains(name)) archive_.other_entries[name] = data;
    }
    if (!dropped_attributes_.empty())
      archive_.origin.warnings.push_back(
          concat({"Python attributes of tensors are not kept: ", join(dropped_attributes_, ", ")}));
    return std::move(archive_);
  }

 private:
  const LoadOptions* options_;
  zip::Opener opener_;
  Archive archive_;
  NameSet taken_;
  NameSet dropped_attributes_;
  std::uint64_t unpickled_ = 0;
  std::uint64_t copied_ = 0;
  std::optional<Format> writer_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
