// 4,096 bytes on the die, which peers cannot address.
#pragma once

#include "ccu_utils.hpp"

namespace AscendC {
namespace ccu {

class CcuBuffer final {
 public:
  CcuBuffer() { detail::Require(CcuBufferAlloc(&handle)); }
  explicit CcuBuffer(detail::Existing existing) : handle(existing.handle) {}
  CcuBuffer(const CcuBuffer&) = default;
  CcuBuffer(CcuBuffer&&) = default;
  CcuBuffer& operator=(CcuBuffer&&) = default;

  CcuBufferHandle handle = 0;
};

}  // namespace ccu
}  // namespace AscendC
