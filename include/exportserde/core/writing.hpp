// Writing to an `Output` that destroys no other file, and replacing the files of an `OutputFiles` together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <ostream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "exportserde/core/atomic_file.hpp"
#include "exportserde/core/file.hpp"
#include "exportserde/core/output.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

/// Whether two files are one, or will be once they exist. Two hard links are not: a rename over one leaves the other.
inline bool are_one_file(const Location& a, const Location& b) {
  const bool is_same = is_same_file(a.facts, b.facts);
  if (a.name.empty() || b.name.empty()) return is_same;
  if (is_same && a.facts->name_count == 1) return true;
  return a.name.filename() == b.name.filename() &&
         is_same_file(facts_of(a.name.parent_path()), facts_of(b.name.parent_path()));
}

/// Whether writing to `output` would add a file below `folder`, or change one there.
inline bool is_inside(const Location& output, const Location& folder) {
  namespace fs = std::filesystem;
  for (fs::path above = output.name; above.has_relative_path() && above.has_parent_path();) {
    above = above.parent_path();
    if (is_same_file(facts_of(above), folder.facts)) return true;
  }
  // A descriptor has no name to go by. An empty file has nothing to lose, as when the shell has just made it.
  if (!output.name.empty() || !output.is(FileKind::regular) || output.facts->size == 0) return false;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder.given, unreadable); entry != fs::end(entry);
       entry.increment(unreadable)) {
    if (is_same_file(facts_of(entry->path()), output.facts)) return true;
  }
  return false;
}

/// Whether two inputs would take their bytes from one stream, which can be read only once.
inline bool share_a_stream(const Location& a, const Location& b) {
  if (a.given == standard_input && b.given == standard_input) return true;
  return a.is(FileKind::pipe) && is_same_file(a.facts, b.facts);
}

/// Whether two outputs would replace each other or be mixed. A device such as `/dev/null` may be named twice.
inline bool collide(const Location& a, const Location& b) {
  return a.is(FileKind::device) ? a.descriptor && a.descriptor == b.descriptor : are_one_file(a, b);
}

inline std::string shown(const Location& location) {
  if (location.given == standard_input) return "the standard input";
  return location.given == standard_output ? "the standard output" : path_text(location.given);
}

[[noreturn]] inline void refuse_output(const Location& output, Pieces harm) {
  fail(ErrorCode::io, {"writing to ", shown(output), " ", concat(harm), "; name another output"});
}

inline void check_spares(const Location& output, const Location& input, bool may_replace) {
  if (input.is(FileKind::folder) && is_inside(output, input))
    refuse_output(output, {"would destroy the input ", shown(input), ", a folder in which every file counts"});
  const bool is_renamed_over = may_replace && !output.name.empty();
  if (input.is(FileKind::regular) && !is_renamed_over && are_one_file(output, input))
    refuse_output(output, {"would destroy the input, ", shown(input)});
}

inline void replace_all(const std::vector<AtomicFile*>& files) {
  for (std::size_t i = 0; i + 1 < files.size(); ++i) files[i]->back_up();
  std::size_t done = 0;
  try {
    for (; done < files.size(); ++done) files[done]->replace();
  } catch (const Error& error) {
    std::string message = error.message();
    while (done-- > 0) {
      if (!files[done]->restore()) message += "; " + shown(files[done]->target()) + " is already replaced";
    }
    throw Error(error.code(), message);
  }
}

template <class>
void write_output(const Sink& sink, std::uint64_t size, FunctionRef<void(Write)> produce) {
  if (sink.memory != nullptr) {
    Bytes all;
    all.reserve(size);
    produce([&](ByteView bytes) { append(all, bytes); });
    *sink.memory = std::move(all);
  } else if (std::ostream* const stream = sink.stream) {
    produce([&](ByteView bytes) { stream->write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)); });
    if (!stream->flush()) fail(ErrorCode::io, {"cannot write to the stream"});
  } else if (AtomicFile* const file = sink.pending.file) {
    file->open();
    produce([&](ByteView bytes) { file->write(bytes); });
    file->close();
  } else {
    OutputFiles files;
    write_output({.pending = files.add(sink.path)}, size, produce);
    files.commit();
  }
}

}  // namespace detail

struct OutputFiles::Item {
  Item(detail::Location target, Item* before) : file(std::move(target)), older(before) {}
  detail::AtomicFile file;
  Item* older;
};

template <class>
void OutputFiles::protect(const std::filesystem::path& input) {
  detail::Location location = detail::locate(detail::without_nul(input));
  for (const detail::Location& other : inputs_) {
    if (share_a_stream(location, other))
      detail::fail(ErrorCode::io, {detail::shown(other), " can be read only once, but is named as two inputs"});
  }
  inputs_.push_back(std::move(location));
}

template <class>
detail::PendingFile OutputFiles::add(const std::filesystem::path& path, const std::filesystem::path& replaced) {
  detail::Location output = detail::locate_output(detail::without_nul(path));
  for (const detail::Location& input : inputs_) detail::check_spares(output, input, input.given == replaced);
  for (const auto& other : outputs_) {
    if (collide(output, other->file.target()))
      detail::refuse_output(output, {"would destroy the other output, ", detail::shown(other->file.target())});
  }
  newest_ = outputs_.emplace_back(std::make_shared<Item>(std::move(output), newest_.load())).get();
  return {this, &outputs_.back()->file};
}

template <class>
void OutputFiles::commit() {
  std::vector<detail::AtomicFile*> files;
  for (Item* item = newest_; item != nullptr; item = item->older) {
    if (item->file.is_open())
      detail::fail(ErrorCode::invalid_argument, {detail::shown(item->file.target()), " was not written to its end"});
    if (item->file.awaits_rename()) files.push_back(&item->file);
  }
  detail::replace_all(files);
  discard();
  for (const detail::AtomicFile* file : files) detail::sync_folder_of(file->target());
}

template <class>
void OutputFiles::discard() const noexcept {
  for (const Item* item = newest_; item != nullptr; item = item->older) item->file.discard();
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
