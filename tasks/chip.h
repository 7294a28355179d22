// What each chip can do: its task kinds, inline reduces and limits.
#pragma once

#include <cstdint>
#include <limits>

#include "tasks/enums.h"

namespace hcclsim {

struct Limits {
  static constexpr uint64_t kNone = std::numeric_limits<uint64_t>::max();

  uint64_t streams = kNone;     // on one device
  uint64_t notifies = kNone;    // binary notifies on one device
  uint64_t sdma_bytes = kNone;  // in one task or request
  uint64_t rdma_bytes = kNone;
  uint64_t ub_bytes = kNone;
  uint64_t reduce_alignment = 1;  // an inline reduce needs src and dst equal modulo this

  uint64_t TransferBytes(Transport transport) const;
};

Limits LimitsOf(Chip chip);

bool HasTask(Chip chip, TaskType type);

// Whether `transport` can reduce as it moves. Any reduce can be done by a local_reduce task.
bool CanReduceInline(Chip chip, Transport transport, DataType type, ReduceOp op);

}  // namespace hcclsim
