// A place in a peer's memory: `addr` and `token`.
#pragma once

#include "ccu_address.hpp"

namespace AscendC {
namespace ccu {

class RemoteAddr final : public detail::Place {
 public:
  RemoteAddr() : Place(CcuRemoteAddrAlloc) {}
};

}  // namespace ccu
}  // namespace AscendC
