// 16 bits that moves and records set, and waits clear.
#pragma once

#include "ccu_utils.hpp"

namespace AscendC {
namespace ccu {

class Event final {
 public:
  Event() { detail::Require(CcuEventAlloc(&handle)); }
  explicit Event(CcuEventHandle reserved, uint32_t index = 0) {
    detail::Require(CcuEventGetByIndex(reserved, index, &handle));
  }
  explicit Event(detail::Existing existing) : handle(existing.handle) {}
  Event(const Event&) = default;
  Event(Event&&) = default;
  Event& operator=(Event&&) = default;

  CcuEventHandle handle = 0;
};

}  // namespace ccu
}  // namespace AscendC
