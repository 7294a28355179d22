// A place in this device's memory: `addr` and `token`.
#pragma once

#include "ccu_address.hpp"

namespace AscendC {
namespace ccu {

class LocalAddr final : public detail::Place {
 public:
  LocalAddr() : Place(CcuLocalAddrAlloc) {}
};

}  // namespace ccu
}  // namespace AscendC
