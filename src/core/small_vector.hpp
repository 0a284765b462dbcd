#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>

#include "core/recycler.hpp"

namespace runnel::detail {

/// A vector of plain values that holds a few inline and more in recycled blocks, so that the
/// submission path never calls the heap.
template <class T, std::uint32_t Inline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): that would zero the storage.
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      append(other);
    }
    return *this;
  }
  ~SmallVector() { release(); }

  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  void clear() { size_ = 0; }
  void push_back(T value) {
    if (size_ == capacity_) grow();
    new (data_ + size_++) T(value);
  }
  template <class Range>
  void append(const Range& values) {
    for (const T& value : values) push_back(value);
  }
  /// Drops the elements from `first` on.
  void truncate(const T* first) { size_ = static_cast<std::uint32_t>(first - data_); }
  template <class Predicate>
  void erase_if(Predicate predicate) {
    // The lists are short, and std::remove_if is unrolled for long ones.
    T* kept = begin();
    for (const T& value : *this) {
      if (!predicate(value)) *kept++ = value;
    }
    truncate(kept);
  }

  bool operator==(const SmallVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  static constexpr std::size_t element_bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  [[gnu::noinline]] void grow() {
    const std::uint32_t capacity = std::max<std::uint32_t>(2 * capacity_, 8);
    void* larger = take_block_without_fail(capacity * element_bytes);
    std::memcpy(larger, data_, size_ * element_bytes);
    release();
    data_ = static_cast<T*>(larger);
    capacity_ = capacity;
  }
  void release() {
    if (capacity_ > Inline) give_block(data_, capacity_ * element_bytes);
  }

  T* data_ = reinterpret_cast<T*>(inline_);
  std::uint32_t size_ = 0, capacity_ = Inline;
  alignas(T) std::byte inline_[Inline * element_bytes];
};

}  // namespace runnel::detail
