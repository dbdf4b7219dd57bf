// Memory for the items of a `Dict`, in segments that never move. It is no template, so it is compiled once.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// Room for items of one size. Each later segment holds as many as all those before it.
class Segments {
 public:
  [[nodiscard]] std::byte* at(std::size_t position, std::size_t item_size) const {
    if (position >> first_bits_ == 0) return first_.get() + position * item_size;
    // Without the `| 1`, g++ 15 warns of a position of zero.
    const std::size_t segment = static_cast<std::size_t>(std::bit_width(position | 1U)) - 1;
    return (*later_)[segment].get() + (position - (std::size_t{1} << segment)) * item_size;
  }

  /// Makes the first segment, with room for at least `count` items, unless there is one.
  void reserve(std::size_t count, std::size_t item_size) {
    if (first_ != nullptr || count == 0) return;
    first_ = allocate(std::bit_ceil(count), item_size);
    first_bits_ = static_cast<std::uint8_t>(std::bit_width(count - 1));
  }

  /// Like `at`, where all earlier positions have room but this one may lack it.
  std::byte* room_at(std::size_t position, std::size_t item_size) {
    reserve(4, item_size);
    if (position >> first_bits_ != 0 && std::has_single_bit(position)) {
      if (later_ == nullptr) later_ = std::make_unique<Table>();
      Segment& segment = later_->at(static_cast<std::size_t>(std::countr_zero(position)));
      if (segment == nullptr) segment = allocate(position, item_size);
    }
    return at(position, item_size);
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { ::operator delete(memory); }
  };
  using Segment = std::unique_ptr<std::byte, Free>;
  /// Segment `n` starts at position 2 to the `n`.
  using Table = std::array<Segment, 32>;

  static Segment allocate(std::size_t count, std::size_t item_size) {
    if (count > UINT32_MAX) throw std::bad_array_new_length();
    return Segment(static_cast<std::byte*>(::operator new(count * item_size)));
  }

  Segment first_;
  std::unique_ptr<Table> later_;
  std::uint8_t first_bits_ = 0;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
