// A growing text that is written through a bare pointer.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "exportserde/json/string_scan.hpp"

namespace exportserde::detail::json {

class TextBuffer {
 public:
  /// A place with room for `count` characters at the end of the text. `grow_to` keeps what was written there.
  char* room_for(std::size_t count) {
    if (text_.size() - size_ < count) [[unlikely]] {
      expand(count);
    }
    return text_.data() + size_;
  }
  void grow_to(const char* end) { size_ = static_cast<std::size_t>(end - text_.data()); }

  void append(char c) {
    *room_for(1) = c;
    ++size_;
  }
  void append(std::string_view text) {
    std::memcpy(room_for(text.size()), text.data(), text.size());
    size_ += text.size();
  }

  /// Appends plain characters from `at` on, and returns the first that is not plain, or `end`.
  const char* append_plain(const char* at, const char* end) {
    while (static_cast<std::size_t>(end - at) >= block_size) {
      std::memcpy(room_for(block_size), at, block_size);
      const std::size_t count = plain_prefix(at);
      if (count < block_size) {
        size_ += count;
        return at + count;
      }
      size_ += block_size;
      at += block_size;
    }
    char* out = room_for(block_size);
    while (at != end && is_plain(*at)) *out++ = *at++;
    grow_to(out);
    return at;
  }

  void clear() { size_ = 0; }
  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }
  [[nodiscard]] std::string release() && {
    text_.resize(size_);
    return std::move(text_);
  }

 private:
  /// The string grows geometrically by itself; small steps keep the zeros that it writes in the cache.
  [[gnu::noinline]] void expand(std::size_t count) { text_.resize(size_ + count + (size_ < 8192 ? size_ + 64 : 8192)); }

  std::string text_;
  std::size_t size_ = 0;
};

}  // namespace exportserde::detail::json
