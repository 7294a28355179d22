// Variables, events or buffers with consecutive ids.
#pragma once

#include <vector>

#include "ccu_buffer.hpp"
#include "ccu_event.hpp"
#include "ccu_variable.hpp"

namespace AscendC {
namespace ccu {

template <typename T>
class Array final {
 public:
  explicit Array(uint32_t count) {
    if (count == 0) return;
    std::vector<uint64_t> handles(count);
    detail::Require(AllocatorFor(data())(handles.data(), count));
    for (const uint64_t handle : handles) items_.emplace_back(detail::Existing{handle});
  }
  Array(uint64_t reserved, uint32_t count) {
    for (uint32_t index = 0; index < count; ++index) items_.emplace_back(reserved, index);
  }
  Array(Array&&) noexcept = default;
  Array& operator=(Array&&) noexcept = default;

  T& operator[](uint32_t index) { return items_.at(index); }
  const T& operator[](uint32_t index) const { return items_.at(index); }
  T* data() { return items_.data(); }
  const T* data() const { return items_.data(); }
  uint32_t size() const { return static_cast<uint32_t>(items_.size()); }

 private:
  using Allocator = CcuResult (*)(uint64_t*, uint32_t);
  static Allocator AllocatorFor(Variable*) { return CcuBlockVariableAlloc; }
  static Allocator AllocatorFor(Event*) { return CcuBlockEventAlloc; }
  static Allocator AllocatorFor(CcuBuffer*) { return CcuBlockBufferAlloc; }

  std::vector<T> items_;
};

}  // namespace ccu
}  // namespace AscendC
