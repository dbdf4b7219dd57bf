// A value on the heap, for types that contain themselves.
#pragma once

#include <utility>

#include "exportserde/core/version.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {

/// Holds one `T`, which may be incomplete where the box is declared. Copies are deep, and codecs see only the `T`.
/// A box that was moved from may only be assigned to or destroyed.
// It owns a raw pointer and has no constexpr member: Clang would instantiate those before `T` is complete.
template <class T>
class Box {
 public:
  using value_type = T;

  Box() : value_(new T{}) {}
  Box(const T& value) : value_(new T(value)) {}        // NOLINT(*-explicit-*): a box stands for its value
  Box(T&& value) : value_(new T(std::move(value))) {}  // NOLINT(*-explicit-*)
  Box(const Box& other) : value_(new T(*other)) {}
  Box(Box&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
  ~Box() { delete value_; }

  Box& operator=(const Box& other) {
    if (this != &other) *this = Box(other);
    return *this;
  }
  Box& operator=(Box&& other) noexcept {
    delete std::exchange(value_, std::exchange(other.value_, nullptr));
    return *this;
  }

  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_; }
  const T* operator->() const { return value_; }

  friend bool operator==(const Box& a, const Box& b) { return *a == *b; }

 private:
  T* value_;
};

}  // namespace exportserde::inline EXPORTSERDE_ABI
