// A growable array of plain values for the millions of tasks in a schedule.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace hcclsim {
namespace internal {

// Untyped storage. Once large it is a mapping of huge pages, which grows by remapping: nothing is
// copied, and memory that was never written costs nothing.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Block();

  // Keeps the contents. Throws std::bad_alloc, as a vector does.
  void Grow(size_t least_bytes);
  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }

 private:
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace internal

// A vector without copies. Growth invalidates pointers into it.
template <typename T>
class Arena {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Arena() = default;
  Arena(Arena&& other) noexcept { *this = std::move(other); }
  Arena& operator=(Arena&& other) noexcept {
    block_ = std::move(other.block_);
    std::swap(size_, other.size_);
    return *this;
  }

  void push_back(T value) {
    reserve(size_ + 1);
    data()[size_++] = value;
  }
  // A large value is faster to fill in here than to copy from the stack.
  T& emplace_back() {
    reserve(size_ + 1);
    return *new (data() + size_++) T();
  }
  void append(std::span<const T> values) {
    if (values.empty()) return;
    reserve(size_ + values.size());
    std::memcpy(end(), values.data(), values.size_bytes());
    size_ += values.size();
  }
  template <typename Source, typename Convert>
  void append(std::span<Source> sources, Convert convert) {
    reserve(size_ + sources.size());
    std::ranges::transform(sources, end(), convert);
    size_ += sources.size();
  }
  void resize(size_t size, T value = T()) {
    reserve(size);
    if (size > size_) std::fill(end(), data() + size, value);
    size_ = size;
  }
  void reserve(size_t size) {
    if (size * sizeof(T) > block_.bytes()) [[unlikely]] {
      block_.Grow(size * sizeof(T));
    }
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return static_cast<T*>(block_.data()); }
  const T* data() const { return static_cast<const T*>(block_.data()); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

 private:
  internal::Block block_;
  size_t size_ = 0;
};

}  // namespace hcclsim
