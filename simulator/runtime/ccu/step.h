// A move, a reduction or a wait, once the registers that it names have been read.
#pragma once

#include "simulator/runtime/ccu/host.h"
#include "simulator/runtime/ccu/kernel.h"

namespace hcclsim::ccu {

inline constexpr uint64_t kMostMoveBytes = uint64_t{256} << 20;

struct Place {
  Address address = 0;
  bool is_buffer = false;  // of the CCU
  uint32_t shift = 0;      // of memory: a loop's offsets count 2^shift times
};

struct Step {
  Op op = Op::kWait;
  SiteId site = 0;
  const Shared* signal = nullptr;
  uint16_t mask = 0;

  Place dst;
  std::vector<Place> sources;  // of a reduction of buffers, `dst` is the first
  uint64_t bytes = 0;          // of each source
  uint64_t result_bytes = 0;   // more where a reduction widens its type
  const Channel* channel = nullptr;
  bool reads = false;  // the source is the peer's
  std::optional<Reduction> reduction;
  DataType result_type = DataType::kInvalid;

  // Calls visit(place, bytes, written) for its sources, and then for its destination.
  template <typename Visit>
  void ForEachAccess(Visit visit) const {
    for (const Place& source : sources) visit(source, bytes, false);
    if (op != Op::kWait) visit(dst, result_bytes, true);
  }
};

// How one pass through a loop's body differs from the body as it was traced.
struct Pass {
  uint64_t memory_offset = 0;
  uint32_t event_offset = 0;
  uint64_t slices = 1;  // that it moves at once
  // The CCU's buffers from `first_buffer` on are at `stand_in`, and `stretch` times as far apart.
  Address first_buffer = 0;
  Address stand_in = 0;
  uint64_t stretch = 1;

  Address Of(const Place& place) const {
    return place.is_buffer ? stand_in + (place.address - first_buffer) * stretch
                           : place.address + (memory_offset << place.shift);
  }
};

}  // namespace hcclsim::ccu
