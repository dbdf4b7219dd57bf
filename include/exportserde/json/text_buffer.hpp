// A growing text that is written through a bare pointer.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/core/bytes.hpp"
#include "exportserde/core/compiler.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::json {

class TextBuffer {
 public:
  TextBuffer() = default;
  TextBuffer(const TextBuffer&) = delete;
  TextBuffer(TextBuffer&&) = delete;
  TextBuffer& operator=(const TextBuffer&) = delete;
  TextBuffer& operator=(TextBuffer&&) = delete;
  ~TextBuffer() = default;

  /// A place with room for `count` characters at the end of the text. `grow_to` keeps what was written there.
  [[EXPORTSERDE_ALWAYS_INLINE]] char* room_for(std::size_t count) {
    if (static_cast<std::size_t>(limit_ - end_) < count) [[unlikely]] {
      expand(count);
    }
    return end_;
  }
  void grow_to(char* end) { end_ = end; }

  [[EXPORTSERDE_ALWAYS_INLINE]] void append(char c) { append({&c, 1}); }
  [[EXPORTSERDE_ALWAYS_INLINE]] void append(std::string_view text) {
    char* const at = room_for(text.size());
    std::memcpy(at, text.data(), text.size());
    end_ = at + text.size();
  }

  /// Appends a copy of an earlier part of the text.
  void repeat(std::size_t offset, std::size_t count) {
    room_for(count);
    append({text_.data() + offset, count});
  }

  void clear() { end_ = text_.data(); }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - text_.data()); }
  [[nodiscard]] std::string_view view() const { return {text_.data(), size()}; }
  [[nodiscard]] std::string release() && {
    text_.resize(size());
    return std::move(text_);
  }

 private:
  [[EXPORTSERDE_NOINLINE]] void expand(std::size_t count) {
    const std::size_t used = size();
    text_.resize(reserve_ahead(text_, used + count));
    end_ = text_.data() + used;
    limit_ = text_.data() + text_.size();
  }

  std::string text_;
  char* end_ = text_.data();
  char* limit_ = end_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::json
