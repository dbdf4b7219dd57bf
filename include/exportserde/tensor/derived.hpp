// Tensors that are computed when their elements are read, and not before.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "exportserde/tensor/tensor.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail {

/// The bytes are made for each pass over them, so those of a whole model are never in memory together.
template <class = void>
class DerivedSource final : public BlobSource {
 public:
  DerivedSource(std::size_t size, std::function<Bytes()> make) : size_(size), make_(std::move(make)) {}

  [[nodiscard]] std::size_t size() const override { return size_; }

  [[nodiscard]] ByteView unchecked_bytes() const override {
    const std::scoped_lock lock(mutex_);
    if (!kept_.owner) kept_ = made();
    return kept_.bytes;
  }

  [[nodiscard]] Loan borrow() const override {
    const std::scoped_lock lock(mutex_);
    return kept_.owner ? kept_ : made();
  }

 private:
  [[nodiscard]] Loan made() const {
    const auto all = std::make_shared<const Bytes>(make_());
    return {*all, all};
  }

  std::size_t size_;
  std::function<Bytes()> make_;
  mutable std::mutex mutex_;
  mutable Loan kept_;
};

/// A contiguous tensor, of which `make` gives all the bytes.
template <class = void>
Tensor derived_tensor(ScalarType dtype, const std::vector<std::int64_t>& sizes, std::function<Bytes()> make) {
  const std::size_t size = bytes_for(count_elements(sizes), dtype);
  return make_tensor(dtype, sizes, BlobAccess::make(std::make_shared<const DerivedSource<>>(size, std::move(make))));
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail
